//! Finding skills, routing tasks, and the contract's markers.

use serde_json::json;

use super::{Desk, assert_has, column};

fn with_skills() -> Desk {
    let desk = Desk::new();
    let skills = [
        (
            "processkit/skill-finder",
            "---\ndescription: Finds skills.\n---\n| Says | Skill |\n|---|---|\n| \"on fire\", \"outage\" | `incidents` |\n",
        ),
        (
            "ops/incidents",
            "\u{feff}---\r\ndescription: Restores a | b service.\r\nmetadata: {tags: [urgent]}\r\n---\r\n",
        ),
        ("ops/broken", "---\ndescription: [\n---\n"),
    ];
    for (name, text) in skills {
        desk.project.write(&format!("context/skills/{name}/SKILL.md"), text);
    }
    desk
}

#[test]
fn a_skill_is_found_by_a_trigger_or_by_its_words_and_never_for_nonsense() {
    let desk = with_skills();
    assert_has(
        &desk.ok("find_skill", json!({ "task_description": "The shop is ON FIRE!" })),
        json!({ "skill": "incidents", "confidence": 1.0 }),
    );
    assert_has(
        &desk.ok("find_skill", json!({ "task_description": "restore the service" })),
        json!({ "skill": "incidents", "trigger": null }),
    );
    desk.refused("find_skill", json!({ "task_description": "zzz qqq" }), "No skill matches");
    let listed = desk.ok("list_skills", json!({ "category": "ops" }));
    assert!(column(&listed, "name") == json!(["broken", "incidents"]) && listed[0]["problem"].is_string(), "{listed}");
    let table = desk.ok("catalog", json!({ "tag": "Urgent", "columns": ["name", "description"] }));
    assert_eq!(table["catalog"], "| name | description |\n| --- | --- |\n| incidents | Restores a \\| b service. |\n");
    assert_eq!(
        desk.ok("catalog", json!({ "keyword": "finds", "columns": ["name"], "output": "json" }))["catalog"],
        json!([{ "name": "skill-finder" }])
    );
}

#[test]
fn a_task_is_routed_to_a_listed_tool() {
    let desk = with_skills();
    let route = |task: &str| desk.ok("route_task", json!({ "task_description": task }));
    let tasks = [
        ("create a work item for the login bug", "create_workitem"),
        ("move the ticket to done", "transition_workitem"),
        ("record a decision about the database", "record_decision"),
        ("start a discussion on caching", "open_discussion"),
    ];
    for (task, tool) in tasks {
        assert_eq!(route(task)["tool"], tool, "{}", route(task));
    }
    assert_eq!(route("create a work item")["server"], "workitem-management");
    assert_has(&route("an outage"), json!({ "skill": "incidents", "tool": null }));
    desk.refused("route_task", json!({ "task_description": "zzz" }), "No tool or skill");
}

#[test]
fn an_acknowledgement_is_one_actors_and_ends_with_time_or_a_change_of_the_contract() {
    let desk = Desk::new();
    let is_acknowledged = || desk.ok("check_contract_acknowledged", json!({}))["acknowledged"] == true;
    desk.refused("acknowledge_contract", json!({ "version": "v1" }), "the version v2");
    desk.ok("acknowledge_contract", json!({ "version": "v2" }));
    assert!(is_acknowledged());
    assert_eq!(desk.project.call("check_contract_acknowledged", json!({})).ok()["acknowledged"], false);
    desk.project.write("context/contract.md", "<!-- ours v3 -->\nBe kind.");
    assert!(!is_acknowledged());
    let marker = desk.ok("acknowledge_contract", json!({ "version": "3" }));
    let path = marker["path"].as_str().unwrap();
    assert!(is_acknowledged());
    desk.project.write(path, desk.project.read(path).replace(marker["expires_at"].as_str().unwrap(), "2020-01-01"));
    assert!(!is_acknowledged());
    let skipped = desk.ok("skip_decision_record", json!({ "reason": "A typo.", "session_id": "../../x" }));
    let path = skipped["path"].as_str().unwrap();
    assert!(path.starts_with("context/.state/skill-gate/session-") && desk.project.read(path).contains("A typo."));
}

#[test]
fn a_contract_whose_version_has_capitals_can_be_acknowledged() {
    let desk = Desk::new();
    desk.project.write("context/contract.md", "<!-- v3-RC1 -->\nBe kind.");
    assert_eq!(desk.ok("acknowledge_contract", json!({ "version": "v3-RC1" }))["contract_version"], "v3-RC1");
}
