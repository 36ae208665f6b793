//! What is the project's data: whether there are records at all, ids, folders, schemas and state machines.

use serde_json::json;

use super::{Desk, assert_has, bare_project};
use crate::support::{Project, eventually};

#[test]
fn the_tools_are_there_while_the_folder_is() {
    let project = Project::new();
    let client = project.serve(&[]);
    let has_them = || client.tool_names().contains(&"event_log__reload_schemas".to_owned());
    assert!(!has_them());
    project.run(&["init", "--records"]).success();
    eventually("the record tools", || has_them().then_some(()));
    std::fs::remove_dir_all(project.path("context")).unwrap();
    eventually("the record tools to go", || (!has_them()).then_some(()));
}

#[test]
fn init_leaves_the_records_of_a_project_as_they_are() {
    let project = bare_project();
    project.run(&["init", "--records"]).success();
    assert_eq!(std::fs::read_dir(project.path("context")).unwrap().count(), 0);
}

#[test]
fn ids_and_folders_follow_the_settings_at_once() {
    let desk = Desk::of(bare_project());
    let path = || desk.ok("create_workitem", json!({ "title": "Do it" }))["path"].as_str().unwrap().to_owned();
    assert_eq!(path().strip_prefix("context/workitems/BACK-").unwrap().split(['-', '/']).count(), 2);
    let layout =
        "[context.directories]\r\nWorkItem = \"todo\"\r\n[context.sharding.workitem]\r\npattern = \"lifecycle-shard\"";
    desk.project
        .write("aibox.toml", format!("\u{feff}[context]\r\nid_format = \"uuid\"\r\nid_slug = true\r\n{layout}"));
    assert_eq!(path().strip_prefix("context/todo/backlog/BACK-").unwrap()[18..], *"-do-it.md");

    let settings = "context/skills/processkit/id-management/config/settings.toml";
    desk.project.write(settings, "word_style = \"camel\"\ndatetime_prefix = true\n");
    assert_has(&desk.ok("format_info", json!({})), json!({ "format": "word", "word_style": "camel", "slug": false }));
    let id = desk.id("generate_id", json!({ "kind": "gate", "slug_text": "Unused" }));
    let parts = desk.ok("validate_id", json!({ "id": id }));
    assert_has(&parts, json!({ "valid": true, "kind": "Gate", "slug": null, "datetime": id[5..18] }));
    assert_eq!(
        ["ROLE-cmo", "ROLE-", "NOPE-a"].map(|id| desk.ok("validate_id", json!({ "id": id }))["valid"] == true),
        [true, false, false]
    );
    assert_eq!(desk.ok("vocabulary_status", json!({ "kind": "WorkItem" }))["used"], 2);

    desk.project.write(settings, "slug = true\nformat = word\n");
    desk.refused("create_workitem", json!({ "title": "Do it" }), &[settings, "line 2"]);
}

#[test]
fn schemas_and_state_machines_are_the_projects_and_ours_stand_in_for_missing_ones() {
    let desk = Desk::of(bare_project());
    desk.refused("create_workitem", json!({ "title": "T", "priority": "urgent" }), &["priority:", "critical"]);
    desk.project
        .write("context/schemas/workitem.yaml", "spec:\n  id_prefix: JOB\n  spec_schema: {required: [assignee]}\n");
    let machine = "context/state-machines/workitem.yaml";
    desk.project.write(machine, "spec:\n  states:\n    open: {transitions: [{to: shut}]}\n    shut:\n");
    desk.refused("create_workitem", json!({ "title": "T" }), &["assignee: is required"]);
    let id = desk.id("create_workitem", json!({ "title": "T", "priority": "urgent", "assignee": "ann" }));
    assert!(id.starts_with("JOB-"));
    assert_eq!(desk.ok("transition_workitem", json!({ "id": id, "to_state": "shut" }))["from_state"], "open");
    assert!(desk.spec(&id)["completed_at"].is_string());

    assert_eq!(desk.ok("reload_schemas", json!({}))["ok"], true);
    desk.project.write(machine, "spec:\n  states: a: b\n");
    for tool in [
        "decision_record__reload_schemas",
        "event_log__reload_schemas",
        "note_management__reload_schemas",
        "workitem_management__reload_schemas",
    ] {
        desk.refused(tool, json!({}), &[machine, "line 2"]);
    }
}
