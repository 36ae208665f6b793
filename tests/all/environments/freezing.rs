//! A frozen environment, as servers that were running already see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::support::{Answer, Company, Mock, eventually};

#[test]
fn a_frozen_environment_refuses_every_write_and_serves_reads() {
    let project = with_ledger(BOOKS, "");
    project.write("data/users.json", "[]").slice("chore/begin", "role: any\nthen: begun");
    project.slice("chore/end", "given: begun\nrole: any\nthen: ended");
    let company = Company::of(project);
    let (project, server) = (&company.project, &company.server);
    server.complete("r", "begin", json!({})).ok();
    let todo = server.call("list-todos", json!({})).ok()["todos"][0]["id"].take();
    assert_says(&env(project, "freeze default").stdout, &["frozen"]);
    let frozen = image(project, "default");

    assert_says(&server.call("ledger_add_entry", json!({ "text": "no" })).fails(403), &["frozen", "env thaw"]);
    project.call("ledger_audit_entry", json!({ "id": 1 })).fails(403);
    assert_says(
        &company.rest("qa", "POST /services/ledger/entries?text=no", Value::Null).is(403).to_string(),
        &["frozen"],
    );
    server.call("json-write", json!({ "collection": "users", "data": { "id": 1 } })).refused(&["frozen"]);
    server.complete("r", "end", json!({})).refused(&["frozen"]);
    server.complete("another", "begin", json!({})).refused(&["frozen"]);
    server.call("log-event-to-bus", json!({ "sessionId": "r", "type": "note" })).refused(&["frozen"]);
    server.call("claim-todo", json!({ "todoId": todo })).refused(&["frozen"]);
    assert_eq!(project.run(&["run", "cancel", "r"]).code, 1);

    assert_eq!(server.call("ledger_list_entries", json!({})).result()[1]["text"], "rent");
    company.rest("qa", "GET /services/ledger/entries", Value::Null).is(200);
    server.call("json-read", json!({ "collection": "users", "searchField": "id", "find": "1" })).ok();
    assert_eq!(company.actor("qa").settled("r")["open"], json!(["end"]));
    assert_says(&company.actor("qa").call("chore--end", json!({ "sessionId": "r" })).ok().to_string(), &["Do the end"]);
    assert_eq!((image(project, "default"), project.read("data/users.json")), (frozen, "[]".to_owned()));

    assert_eq!(env(project, "create copy --from default --json").json()["isFrozen"], false);
    env(project, "thaw default");
    server.call("ledger_add_entry", json!({ "text": "yes" })).ok();
    server.complete("r", "end", json!({})).ok();
}

#[test]
fn automation_pauses_after_the_request_that_is_under_way_and_goes_on_when_thawed() {
    let is_released = Arc::new(AtomicBool::new(false));
    let seen = is_released.clone();
    let mock =
        Mock::start(move |_| eventually("the release", || seen.load(Ordering::SeqCst).then(|| Answer::text(200, ""))));
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"120s\"", mock.grant()));
    let job = |path: &str| format!("{{tool: probe-post, with: {{url: \"{}\"}}}}", mock.url(path));
    project.slice("pay/ask", "role: any\nthen: asked");
    project.slice("pay/send", &format!("given: asked\njobs: [{}, {}]\nthen: sent", job("/first"), job("/second")));
    let server = project.serve(&[]);
    server.complete("r", "ask", json!({})).ok();
    mock.wait_for(1);

    env(&project, "freeze default");
    is_released.store(true, Ordering::SeqCst);
    let has_ended = |entry: &Value| entry["tool"] == "probe-post" && entry["status"] == "ok";
    eventually("the first job's end", || project.journal().iter().any(has_ended).then_some(()));
    assert_eq!((run_in(&project, "default", "r")["status"].take(), mock.received().len()), (json!("running"), 1));

    env(&project, "thaw default");
    assert_eq!((server.settled("r")["status"].take(), mock.received().len()), (json!("completed"), 2));
}
