//! The example process in `skills/close-a-work-item`.

use std::path::Path;

use serde_json::json;

use super::{Desk, files_under, succeed};
use crate::support::Project;

/// The settings that the page gives for the example.
fn settings() -> &'static str {
    let page = include_str!("../../../docs/records.md");
    page[page.find("[gate]").unwrap()..].split("```").next().unwrap()
}

#[test]
fn a_work_item_cannot_be_closed_until_its_gate_has_passed() {
    let (project, root) = (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for file in files_under(&root.join("skills/close-a-work-item")) {
        project.write(file.strip_prefix(root).unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    project.write("stagehost.toml", settings()).run(&["init", "--records"]).success();
    let desk = Desk::of(project);
    let (dev, tess) = (desk.project.serve(&["--actor", "dev"]), desk.project.serve(&["--actor", "tess"]));
    let [item, other] = ["Mine", "Other"].map(|title| desk.workitem(title));
    let gate = json!({ "name": "tests", "description": "They pass", "kind": "manual", "validator": "Run them" });
    let gate = desk.id("create_gate", gate);
    let to = |id: &str, state: &str| dev.call("transition_workitem", json!({ "id": id, "to_state": state }));

    to(&item, "in-progress").refused(&["gated"]);
    dev.complete("r", "start", json!({ "workitem-id": item, "gate-id": gate })).ok();
    dev.complete("r", "work", json!({})).refused(&["to review first"]);
    to(&item, "in-progress").ok();
    to(&item, "review").ok();
    for (id, state) in [(&item, "done"), (&item, "cancelled"), (&other, "in-progress")] {
        to(id, state).refused(&["gated"]);
    }
    dev.call("update_workitem", json!({ "id": item, "state": "done" })).refused(&["`state`"]);
    dev.call("evaluate_gate", json!({ "id": gate, "outcome": "passed" })).refused(&["gated"]);
    desk.refused("transition_workitem", json!({ "id": item, "to_state": "done" }), &["gated"]);

    for (outcome, state) in [("failed", "review"), ("passed", "done")] {
        dev.complete("r", "work", json!({})).ok();
        let verdict = json!({ "outcome": outcome, "evidence": "Run 7" });
        assert!(dev.complete("r", "sign-off", verdict.clone()).is_error);
        tess.complete("r", "sign-off", verdict).ok();
        tess.settled("r");
        assert_eq!(succeed(&dev, "get_workitem", json!({ "id": item }))["state"], state);
    }
    assert_eq!(desk.ok("query_events", json!({ "event_type": "gate.passed" }))[0]["actor"], "tess");
}
