//! A run keeps the version of its process that it started on. Permissions are always the current ones.

use serde_json::json;

use super::*;

fn wait_for_tool(client: &Client, tool: &str, is_listed: bool) {
    eventually("the deployment", || (client.tool_names().iter().any(|it| it == tool) == is_listed).then_some(()));
}

#[test]
fn an_edit_reaches_new_runs_only() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    propose(&ann, "old");

    project.slice("change/merge", "given: assessed\nrole: author\nthen: fast-tracked");
    project.slice("change/audit", "given: assessed\nrole: author\nthen: audited");
    wait_for_tool(&ann, "change--audit", true);

    ann.complete("old", "merge", json!({})).refused(&["waits for approved"]);
    ann.complete("old", "audit", json!({})).refused(&["keeps the version"]);
    log_event(&ann, "old", "audited", json!({})).refused(&["keeps the version"]);
    log_event(&ann, "old", "fast-tracked", json!({})).refused(&[]);
    assert_eq!(propose(&ann, "new")["open"], json!(["audit", "merge", "review"]));
    review(&rob, "old", "approve").ok();
    assert_eq!(ann.complete("old", "merge", json!({})).ok()["eventsLogged"], json!(["merged"]));
}

#[test]
fn an_external_event_of_a_newer_version_does_not_move_an_old_run_onto_it() {
    let project = change_process();
    propose(&serve_as(&project, "ann"), "old");
    project.slice("change/waive", "given: waived\nexternal: {waived: {lines: integer}}\nthen: approved");
    let ann = serve_as(&project, "ann");

    log_event(&ann, "old", "waived", json!({ "lines": 1 })).refused(&["keeps the version"]);

    let run = ann.settled("old");
    assert_eq!((&run["open"], &run["facts"]["lines"]), (&json!(["review"]), &json!(500)));
}

#[test]
fn a_run_outlives_its_process_and_a_restart() {
    let project = change_process();
    propose(&serve_as(&project, "ann"), "r");
    std::fs::remove_dir_all(project.path("skills/change")).unwrap();
    let owner = project.serve(&[]);

    owner.complete("new", "propose", json!({})).refused(&["There is no slice"]);
    let brief = owner.call("get-slice", json!({ "sliceId": "review", "sessionId": "r" })).ok();
    assert!(brief.as_str().unwrap().contains("Do the review step."));
    review(&owner, "r", "approve").ok();

    assert_eq!(log_event(&owner, "r", "merged", json!({})).ok()["status"], "completed");
}

#[test]
fn a_role_that_is_taken_away_is_gone_for_old_runs_too() {
    let project = change_process();
    let rob = serve_as(&project, "rob");
    propose(&serve_as(&project, "ann"), "r");

    project.write("stagehost.toml", "[actors.rob]\nroles = []");
    wait_for_tool(&rob, "change--review", false);

    review(&rob, "r", "approve").refused(&["role \"reviewer\""]);
}
