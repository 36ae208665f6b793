//! Several hosts on one PostgreSQL database.

use serde_json::json;

use super::{Server, order, run, shop, token};
use crate::databases::server::{PASSWORD, Server as Postgres};
use crate::support::eventually;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_goes_on_at_any_host_as_who_it_was_and_where_it_was_until_it_is_ended_at_any() {
    let database = Postgres::start();
    let project = shop().on_postgres(&database.url(""));
    let [owner, other] = ["--actor owner", "--actor other"].map(|flags| token(&project, flags));
    let [first, second, third] = [(); 3].map(|()| Server::start(&project, ""));
    let [session, twin] = [(); 2].map(|()| first.user(&owner).in_a_session());
    assert_eq!(session.at(&second).status_on_mcp(), 200);
    for (user, run) in [(&session, "own"), (&twin, "twins")] {
        user.call("register-agent", json!({ "username": "clerk" })).ok();
        user.call("complete-slice", order(run, "tea")).ok();
    }
    for host in [&second, &third] {
        assert_eq!(session.at(host).call("get-run", json!({})).ok()["sessionId"], "own");
        session.at(host).call("register-agent", json!({ "username": "owner" })).refused(&["cannot become"]);
        assert_eq!(session.at(host).bearing(&other).status_on_mcp(), 403);
    }
    project.call("log-event-to-bus", json!({ "type": "paid", "sessionId": "own", "payload": { "amount": 1 } })).ok();
    let next = |host| session.at(host).call("get-next-event", json!({ "timeout": 0 })).ok()["event"].take();
    let mut heard = Vec::from_iter([&first, &second, &third, &first, &second, &third].map(next));
    heard.retain(|event| !event.is_null());
    assert!(!heard.is_empty() && heard.iter().skip(1).all(|event| *event != heard[0]), "{heard:?}");

    // Anywhere else its calls would be real.
    twin.call("register-agent", json!({ "username": "clerk", "testMode": true })).ok();
    assert_eq!([twin.at(&second).status_on_mcp(), twin.status_on_mcp()], [404, 200]);

    drop(first);
    session.at(&second).call("complete-slice", order("later", "tea")).ok();
    assert!(run(&project, "log --json --run later").contains(r#""actor":"clerk""#));
    session.at(&second).ask("DELETE /mcp").is(202);
    assert_eq!([&second, &third].map(|host| session.at(host).status_on_mcp()), [404; 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_outage_is_503_on_every_route_opens_nothing_and_heals() {
    let database = Postgres::start();
    let project = shop().on_postgres(&database.url(""));
    // It has not yet seen that there are tokens.
    let server = Server::start(&project, "");
    let [admin, clerk] = ["--tenant-admin", "--actor clerk"].map(|flags| server.user(&token(&project, flags)));
    let session = clerk.in_a_session();
    database.stop("immediate");
    let answers = [
        admin.ask("GET /api/environments"),
        session.try_call("list-todos", json!({})),
        clerk.ask("GET /services/github/user"),
        clerk.ask("GET /services/github/a/b.git/info/refs?service=git-upload-pack"),
        server.anyone().ask("GET /api/environments"),
        server.anyone().ask("GET /ready"),
    ];
    for answer in answers {
        assert_eq!((answer.status, answer.header("retry-after")), (503, "1"), "{answer:?}");
        assert!(!answer.text.contains(PASSWORD) && !answer.text.contains("127.0.0.1"), "{answer:?}");
    }
    server.anyone().ask("GET /health").is(503);

    database.resume("");
    eventually("the host to be ready", || (server.anyone().ask("GET /ready").status == 200).then_some(()));
    session.call("complete-slice", order("r", "tea")).ok();
}
