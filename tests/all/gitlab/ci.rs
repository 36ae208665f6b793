//! Pipelines, and who may say how they end.

use serde_json::json;

use super::{Lab, NONE, assert_like, assert_refused, each};

#[test]
fn only_an_administrator_writes_a_verdict_and_no_agent_is_offered_the_tools() {
    let lab = Lab::start();
    lab.ask("qa", "POST /pipeline", json!({ "ref": "main" })).is(201);
    assert_refused(lab.complete("lead", 1, "success"), 403, "Administrator");
    assert_refused(lab.ask("lead", "POST /statuses/main", json!({ "state": "success" })), 403, "Administrator");

    let agent = lab.0.actor("director");
    let status = json!({ "project": "acme/product", "sha": "main", "state": "success", "name": "lint" });
    let verdict = json!({ "pipeline_id": 1, "status": "failed", "trace": "1 failed" });
    for (tool, arguments) in [("gitlab_set_commit_status", status), ("gitlab_complete_pipeline", verdict)] {
        assert!(!agent.tool_names().contains(&tool.to_owned()), "{tool}");
        agent.call(tool, arguments.clone()).refused(&["is not offered"]);
        lab.0.project.call(tool, arguments).ok();
    }
    let statuses = json!([{ "name": "test", "status": "failed" }, { "name": "lint", "status": "success" }]);
    assert_like(&lab.get("/repository/commits/main/statuses"), statuses);
    assert_eq!(each(&lab.get("/jobs"), "name"), json!(["test"]));
    assert_eq!(lab.ask("qa", "GET /jobs/1/trace", NONE).text, "1 failed");
    assert_refused(lab.complete("director", 1, "success"), 409, "finished");
}

#[test]
fn a_required_pipeline_has_to_succeed_on_the_last_commit() {
    let lab = Lab::with(json!({ "only_allow_merge_if_pipeline_succeeds": true }));
    lab.propose("fix", "Fix");
    lab.assert_held("ci_must_pass", "pipeline");
    lab.ask("qa", "POST /merge_requests/1/pipelines", NONE).is(200);
    lab.assert_held("ci_still_running", "not finished");
    lab.complete("director", 1, "failed").is(200);
    lab.assert_held("ci_must_pass", "pipeline");
    lab.ask("qa", "POST /pipelines/1/retry", NONE).is(201);
    lab.complete("director", 1, "success").is(200);
    assert_eq!(lab.get("/merge_requests/1")["detailed_merge_status"], "mergeable");

    let head = lab.add("fix", "untested");
    lab.assert_held("ci_must_pass", "last commit");
    for state in ["failed", "success"] {
        lab.ask("director", &format!("POST /statuses/{}", head.as_str().unwrap()), json!({ "state": state })).is(201);
    }
    assert_eq!(each(&lab.get("/merge_requests/1/pipelines"), "source"), json!(["external", "merge_request_event"]));
    assert_eq!(lab.merge(json!({ "auto_merge": true })).is(200)["head_pipeline"]["status"], "success");
}

#[test]
fn what_cannot_run_is_refused() {
    let lab = Lab::start();
    lab.propose("fix", "Fix");
    assert_refused(lab.ask("qa", "POST /pipeline", json!({ "ref": "none" })), 400, "Reference not found");
    lab.ask("qa", "POST /pipeline", json!({ "ref": "fix" })).is(201);
    assert_refused(lab.ask("qa", "POST /jobs/1/play", NONE), 400, "Unplayable");
    assert_refused(lab.ask("qa", "POST /jobs/1/retry", NONE), 403, "not retryable");
    assert_refused(lab.merge(json!({ "auto_merge": true })), 405, "auto_merge");
    assert_eq!(lab.get("/pipelines?status=failed"), json!([]));
    lab.api("lead", "POST /projects", json!({ "name": "Other one" })).is(201);
    lab.api("lead", "GET /projects/acme%2Fother-one/pipelines/1", NONE).is(404);
    lab.api("lead", "GET /projects/acme%2Fother-one/jobs/1", NONE).is(404);
}
