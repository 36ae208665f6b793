//! Records, programs and tenants.

use super::*;

#[test]
fn project_records_are_replayed_with_their_edits_by_hand_and_from_a_warm_index() {
    let project = Project::new();
    project.write("context/.gitkeep", "");
    let client = project.serve(&[]);
    let made = client.call("create_workitem", json!({ "title": "Mend the cart" })).ok();
    let untouched = client.call("create_workitem", json!({ "title": "Sweep the floor" })).ok();
    let path = made["path"].as_str().unwrap();
    client.call("get_workitem", json!({ "id": made["id"] })).ok();
    let warm = project.journal().len().to_string();
    edit(&project, path, "Mend the cart", "Mend the till");
    assert_eq!(client.call("get_workitem", json!({ "id": made["id"] })).ok()["title"], "Mend the till");
    client.call("transition_workitem", json!({ "id": made["id"], "to_state": "in-progress" })).ok();
    // Only the index tells where it is.
    client.call("get_workitem", json!({ "id": untouched["id"] })).ok();

    for flags in [&[][..], &["--from", &warm]] {
        record(&project, flags);
        let copy = elsewhere(&project);
        replay(&copy).success();
        assert!(!copy.path("context").exists());
    }
}

#[test]
#[cfg(unix)]
fn a_program_answers_from_the_recording_and_is_not_started() {
    let project = Project::new();
    project.connector("runner", &guest("runner"), "[programs]\nrun = [\"sh -c *\"]\n");
    project.call("runner-run", json!({ "command": ["sh", "-c", "echo $$ | tee ran"] })).ok();
    record(&project, &[]);
    std::fs::remove_file(project.path("ran")).unwrap();

    replay(&project).success();

    assert!(!project.path("ran").exists());
    project.write("connectors/runner.toml", "");
    assert_eq!(divergence(&project)["tool"], "runner-run");
}

#[test]
fn a_tenants_history_replays_in_the_project_that_it_deployed() {
    let (host, project) = (Project::new(), Project::example());
    host.run(&["tenant", "create", "acme"]).success();
    let run = |arguments: &[&str]| host.run(&[arguments, &["--tenant", "acme"]].concat()).success();
    run(&["deploy", project.path("").to_str().unwrap()]);
    let facts = json!({ "order-id": "A-1001", "amount": 30, "reason": "Dim" });
    run(&["call", "complete-slice", &json!({ "sessionId": "r", "sliceId": "request", "facts": facts }).to_string()]);

    project.write(FILE, run(&["record", "-o", "-"]).stdout);

    replay(&elsewhere(&project)).success();
    edit(&project, "skills/refund/find-order/SKILL.md", "amount <= 50", "amount <= 5");
    assert_eq!(divergence(&project)["slice"], "find-order");
}
