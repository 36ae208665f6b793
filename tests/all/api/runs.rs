//! Runs and calls in doubt through the admin API.

use serde_json::json;

use super::{Server, each, order, shop, token};
use crate::support::{Answer, Mock, Project, assert_says};

#[test]
fn runs_are_listed_newest_first_shown_and_cancelled() {
    let project = shop();
    ["a", "b", "c/d"].iter().for_each(|run| drop(project.call("complete-slice", order(run, "tea")).ok()));
    let server = Server::start(&project, "");
    let admin = server.user(&token(&project, "--tenant-admin"));
    let ask = |line: &str| admin.ask(&line.replacen(' ', " /api/environments/default/runs", 1));
    assert_eq!(ask("GET /c%2Fd").is(200)["facts"], json!({ "item": "tea" }));
    assert_eq!(ask("POST /b/cancel").is(200)["status"], "cancelled");
    assert_says(&ask("POST /b/cancel").is(409).to_string(), &["nothing to cancel"]);
    ask("POST /absent/cancel").is(404);
    assert_eq!(each(&ask("GET ?status=waiting").is(200)["runs"], "sessionId"), json!(["c/d", "a"]));
    let page = ask("GET ?skip=1&limit=1").is(200);
    assert_eq!((each(&page["runs"], "sessionId"), &page["total"]), (json!(["b"]), &json!(3)));
    let cancellation = project.journal().into_iter().find(|entry| entry["tool"] == "run-cancel").unwrap();
    assert_eq!(cancellation["actor"], format!("token:{}", admin.ask("GET /api/me").is(200)["id"].as_str().unwrap()));
}

#[test]
fn a_call_in_doubt_is_resolved_and_its_failed_run_retried() {
    let mock = Mock::start(|request| if request.number == 0 { Answer::HangUp } else { Answer::text(200, "paid") });
    let project = Project::with_probe(&mock.grant());
    let job = json!({ "tool": "probe-post", "with": { "url": mock.url("/") }, "retries": 0 });
    project
        .slice("pay/ask", "role: any\nthen: asked")
        .slice("pay/send", &format!("given: asked\njobs: [{job}]\nthen: sent"));
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" })).ok();
    let server = Server::start(&project, "");
    let send = |line: &str, body| server.anyone().send(&line.replacen(' ', " /api/environments/default/runs", 1), body);
    let seq = send("GET ", json!({})).is(200)["inDoubt"][0]["seq"].take();
    send(&format!("POST /{seq}/resolve"), json!({ "failed": "No", "result": {} })).is(400);
    assert_eq!(
        send(&format!("POST /{seq}/resolve"), json!({ "failed": "No", "wait": 60 })).is(200)["status"],
        "failed"
    );
    assert_eq!(send("POST /r/retry?wait=60", json!({})).is(200)["status"], "completed");
    assert_eq!(mock.received().len(), 2);
}

#[test]
fn a_wait_for_a_run_ends_at_its_time_or_with_its_token() {
    let mock = Mock::start(|_| Answer::Silence);
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"120s\"\n", mock.grant()));
    let job = json!({ "tool": "probe-get", "with": { "url": mock.url("/") } });
    project
        .slice("slow/ask", "role: any\nthen: asked")
        .slice("slow/work", &format!("given: asked\njobs: [{job}]\nthen: done"));
    let (secret, server) = (token(&project, "--tenant-admin"), Server::start(&project, ""));
    let admin = server.user(&secret);
    admin
        .send("POST /api/environments/default/tools/complete-slice", json!({ "sessionId": "r", "sliceId": "ask" }))
        .is(200);
    assert_eq!(admin.ask("GET /api/environments/default/runs/r?wait=0.3").is(200)["status"], "running");
    let wait = std::thread::spawn(move || admin.ask("GET /api/environments/default/runs/r?wait=60"));
    project.run(&["token", "revoke", &secret]).success();
    wait.join().unwrap().is(401);
}
