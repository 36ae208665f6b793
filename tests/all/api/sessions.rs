//! Whose a session is, and where it goes on.

use serde_json::json;

use super::{Server, User, order, run, shop, token};
use crate::support::Project;

/// With the tenant's admin, and the owner of the environment `trial`.
fn serve_a_trial(project: &Project) -> (Server, [User; 2]) {
    run(project, "env create trial");
    let tokens = ["--tenant-admin", "--env trial --actor owner"].map(|flags| token(project, flags));
    let server = Server::start(project, "");
    let users = tokens.map(|token| server.user(&token));
    (server, users)
}

#[test]
fn a_session_id_grants_nothing_and_serves_only_the_caller_who_began_it() {
    let project = shop();
    run(&project, "env create trial");
    let [own, renewed, others @ ..] = ["--actor clerk", "--actor clerk", "--actor boss", "--actor clerk --env trial"]
        .map(|flags| token(&project, flags));
    let server = Server::start(&project, "");
    let session = server.user(&own).in_a_session();
    session.call("complete-slice", order("r", "tea")).ok();
    let strangers = others.iter().map(|other| (session.bearing(other), 403));
    for (stranger, status) in strangers.chain([(session.with("authorization", ""), 401)]) {
        let statuses = [stranger.status_on_mcp(), stranger.ask("GET /mcp").status, stranger.ask("DELETE /mcp").status];
        assert_eq!(statuses, [status; 3]);
    }
    assert_eq!(session.bearing(&renewed).call("get-run", json!({})).ok()["sessionId"], "r");
    session.ask("DELETE /mcp").is(202);
    assert_eq!(session.status_on_mcp(), 404);
}

#[test]
fn a_session_goes_on_in_an_environment_that_was_deleted_and_made_again() {
    let project = shop();
    let (_server, [admin, owner]) = serve_a_trial(&project);
    let session = owner.in_a_session();
    session.call("register-agent", json!({ "username": "clerk" })).ok();
    session.call("complete-slice", order("r", "tea")).ok();

    admin.ask("DELETE /api/environments/trial").is(200);
    assert_eq!(session.status_on_mcp(), 403);
    admin.send("POST /api/environments", json!({ "name": "trial" })).is(201);
    session.call("complete-slice", order("r", "coffee")).ok();
    assert_eq!(admin.ask("GET /api/environments/trial/log?run=r").is(200)["entries"][0]["actor"], "clerk");
}

/// Its task in the host is started again then, as it is after an idle minute, or on another host.
#[test]
fn requests_that_come_together_while_a_session_is_being_restored_are_all_answered() {
    let project = shop();
    let (_server, [admin, owner]) = serve_a_trial(&project);
    let sessions: Vec<_> = (0..20).map(|_| owner.in_a_session()).collect();
    admin.ask("DELETE /api/environments/trial").is(200);
    admin.send("POST /api/environments", json!({ "name": "trial" })).is(201);
    for session in &sessions {
        let together = std::sync::Barrier::new(8);
        let ask = || (together.wait(), session.call("list-todos", json!({})).ok());
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(ask))));
    }
}
