use serde_json::json;

use super::{Desk, assert_has, column, succeed};

#[test]
fn a_work_item_goes_from_the_backlog_to_the_done_folder_with_its_history() {
    let desk = Desk::new();
    let made = desk.ok("create_workitem", json!({ "title": "Größe: no", "labels": { "area": "pay" } }));
    let id = made["id"].as_str().unwrap();
    assert!(id.starts_with("BACK-") && id.ends_with("-grosse-no"), "{id}");
    let token = id.split('-').nth(2).unwrap().to_lowercase();
    desk.refused("transition_workitem", json!({ "id": id, "to_state": "done" }), &["in-progress, cancelled"]);
    for (state, note) in [("in-progress", "First."), ("review", "Second.")] {
        desk.ok("transition_workitem", json!({ "id": token, "to_state": state, "note": note }));
    }
    let done = desk.ok("transition_workitem", json!({ "id": token, "to_state": "done" }));
    assert_has(&done, json!({ "id": id, "from_state": "review", "archived": true }));
    assert!(done["path"].as_str().unwrap().starts_with("context/workitems/done/"));
    assert!(!desk.project.path(made["path"].as_str().unwrap()).exists());

    let item = desk.ok("get_workitem", json!({ "id": id }));
    assert_has(&item, json!({ "type": "task", "priority": "medium", "labels": { "area": "pay" }, "blocks": [] }));
    assert!(item["started_at"].is_string() && item["completed_at"].is_string());
    assert_eq!(item["body"].as_str().unwrap().matches("## Transition note (").count(), 2);
    let history = ["created", "transitioned", "transitioned", "transitioned", "archive-moved"];
    assert_eq!(desk.history(id), history.map(|event| format!("workitem.{event}")));
    assert_eq!(desk.ids("query_workitems", json!({ "state": "done" })), [id]);
}

#[test]
fn a_log_entry_names_the_caller_and_the_old_and_new_values() {
    let desk = Desk::new();
    let id = desk.id("create_workitem", json!({ "title": "One", "assignee": "ACTOR-ann" }));
    let bob = desk.project.serve(&["--actor", "bob"]);
    let changes = json!({ "id": id, "title": "Two", "assignee": "", "priority": "medium" });
    assert_eq!(succeed(&bob, "update_workitem", changes)["updated"], json!(["assignee", "title"]));
    let changes = json!({ "assignee": { "from": "ACTOR-ann", "to": null }, "title": { "from": "One", "to": "Two" } });
    let newest = desk.ids("recent_events", json!({ "limit": 1 }));
    assert_has(&desk.spec(&newest[0]), json!({ "actor": "bob", "subject": id, "details": { "changes": changes } }));

    let event = json!({ "event_type": "milestone", "summary": "Said", "actor": "ACTOR-ann" });
    succeed(&bob, "log_event", event);
    let events = desk.ok("index_management__query_events", json!({ "actor": "ACTOR-ann" }));
    assert_eq!(column(&events, "recorded_by"), ["bob"]);
}

#[test]
fn a_link_is_checked_is_on_both_records_and_can_be_removed() {
    let desk = Desk::new();
    let [first, second, third] = ["First", "Second", "Third"].map(|title| desk.workitem(title));
    let link = |from: &str, relation: &str, to: &str| json!({ "from_id": from, "to_id": to, "relation": relation });
    desk.ok("link_workitems", link(&first, "blocks", &second));
    desk.ok("link_workitems", link(&third, "blocked_by", &second));
    assert_has(&desk.spec(&second), json!({ "blocked_by": [first], "blocks": [third] }));
    desk.refused("link_workitems", link(&third, "blocks", &first), &["back to itself"]);
    desk.refused("link_workitems", link(&first, "parent", &first), &["back to itself"]);
    desk.refused("link_workitems", link(&first, "blocks", "BACK-none"), &["not found"]);
    desk.refused("create_workitem", json!({ "title": "Orphan", "parent": "BACK-none" }), &["not found"]);

    desk.ok("link_workitems", json!({ "from_id": second, "to_id": first, "relation": "blocked_by", "remove": true }));
    assert_eq!((&desk.spec(&first)["blocks"], &desk.spec(&second)["blocked_by"]), (&json!([]), &json!([])));

    desk.ok("link_workitems", link(&first, "children", &third));
    desk.ok("update_workitem", json!({ "id": third, "parent": second }));
    assert_eq!((&desk.spec(&first)["children"], &desk.spec(&second)["children"]), (&json!([]), &json!([third])));
    desk.refused("link_workitems", link(&third, "children", &second), &["back to itself"]);
    desk.ok("update_workitem", json!({ "id": third, "parent": "" }));
    assert_eq!((desk.spec(&third).get("parent"), &desk.spec(&second)["children"]), (None, &json!([])));
}

#[test]
fn a_malformed_link_or_an_unknown_state_does_not_block_a_record() {
    let desk = Desk::new();
    desk.put("WorkItem", "BACK-old", "{title: Old, state: completed, blocks: [nonsense]}");
    desk.ok("update_workitem", json!({ "id": "BACK-old", "priority": "low" }));
    desk.ok("transition_workitem", json!({ "id": "BACK-old", "to_state": "backlog" }));
    desk.ok(
        "link_workitems",
        json!({ "from_id": "BACK-old", "to_id": "nonsense", "relation": "blocks", "remove": true }),
    );
    assert_eq!(desk.spec("BACK-old"), json!({ "title": "Old", "state": "backlog", "blocks": [], "priority": "low" }));
}

#[test]
fn a_process_instance_is_created_whole_or_not_at_all() {
    let desk = Desk::new();
    let run =
        |last: &str| json!({ "title": "Release", "process_definition_artifact": "ART-x", "steps": ["Build", last] });
    desk.refused("create_process_instance", run(&"x".repeat(201)), &["title: has 201 characters"]);
    assert_eq!(desk.ok("stats", json!({}))["entities"], 0);
    assert!(!desk.project.path("context/workitems").exists());

    let made = desk.ok("create_process_instance", run("Sign"));
    let steps = column(&made["children"], "id");
    assert_eq!(desk.spec(made["id"].as_str().unwrap())["children"], json!(steps));
    assert_has(&desk.spec(steps[1]), json!({ "title": "Sign", "step_order": 2, "process_instance": made["id"] }));
}

#[test]
fn a_handoff_needs_a_payload() {
    let desk = Desk::new();
    let handoff = |payload| json!({ "title": "Yours", "source_actor": "ACTOR-a", "target": "ops", "payload": payload });
    desk.refused("create_sep_handoff", handoff(json!({})), &["payload"]);
    let id = desk.id("create_sep_handoff", handoff(json!({ "why": "no" })));
    assert_has(
        &desk.spec(&id),
        json!({ "type": "sep-handoff", "priority": "high", "handoff_payload": { "why": "no" } }),
    );
    assert_eq!(desk.history(&id), ["sep.handoff.created"]);
}
