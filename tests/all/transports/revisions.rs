//! What every protocol revision can do, on both transports.

use serde_json::json;

use super::refund_request;
use super::wire::{HttpServer, LAST_WITH_SESSIONS, REVISIONS, STATELESS, Session, handshake};
use crate::support::{Client, Project, assert_says, eventually};

/// Takes a refund that needs approval from its request to its end.
fn complete_a_refund(assistant: &Session<'_>, supervisor: &Session<'_>) {
    assert!(assistant.names_of("tools").contains(&"complete-slice".to_owned()));
    let prompt = assistant.names_of("prompts").into_iter().find(|name| name.ends_with("request")).unwrap();
    let prompt = assistant.request("prompts/get", json!({ "name": prompt }));
    assert_says(prompt["messages"][0]["content"]["text"].as_str().unwrap(), &["which order"]);

    let started = assistant.call("start-workflow", json!({})).ok();
    let run = started["sessionId"].as_str().unwrap();
    let slice = |name, facts| json!({ "sessionId": run, "sliceId": name, "facts": facts });
    let wait_until_open = |session: &Session<'_>, name: &str| {
        let look = || session.call("get-next-event", json!({ "sessionId": run })).ok();
        eventually(name, || (look()["open"] == json!([name])).then_some(()));
    };
    let (approve, notify) =
        (slice("approve", json!({ "verdict": "approve" })), slice("notify", json!({ "message": "Paid." })));

    assistant.call("complete-slice", refund_request(run, 900)).ok();
    wait_until_open(supervisor, "approve");
    assistant.call("complete-slice", notify.clone()).refused(&["notify"]);
    assistant.call("complete-slice", approve.clone()).refused(&["manager"]);
    supervisor.call("complete-slice", approve).ok();
    wait_until_open(assistant, "notify");
    assert_eq!(assistant.call("complete-slice", notify).ok()["status"], "completed");
}

fn payments(project: &Project) -> usize {
    serde_json::from_str::<Vec<serde_json::Value>>(&project.read("data/refunds.json")).unwrap().len()
}

#[test]
fn every_revision_completes_a_process_on_stdio() {
    let project = Project::example();
    for revision in REVISIONS {
        let [assistant, supervisor] =
            ["assistant", "supervisor"].map(|actor| Client::spawn(&mut project.command(&["serve", "--actor", actor])));
        complete_a_refund(&Session::on_stdio(&assistant, revision), &Session::on_stdio(&supervisor, revision));
    }
    assert_eq!(payments(&project), REVISIONS.len());
}

#[test]
fn every_revision_completes_a_process_over_http() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    for revision in REVISIONS {
        let [assistant, supervisor] = ["?actor=assistant", "?actor=supervisor"].map(|it| server.connect(revision, it));
        complete_a_refund(&assistant, &supervisor);
    }
    assert_eq!(payments(&project), REVISIONS.len());
    assert_eq!(server.process.untaken(), [""; 0]);
}

#[test]
fn one_server_serves_http_and_stdio_together() {
    let project = Project::example();
    let server = HttpServer::start(&project, &["--stdio"]);
    let assistant = Session::on_stdio(&server.process, LAST_WITH_SESSIONS);
    assistant.call("register-agent", json!({ "username": "assistant" })).ok();
    complete_a_refund(&assistant, &server.connect(STATELESS, "?actor=supervisor"));
}

#[test]
fn discovery_lists_the_revisions_that_these_tests_cover() {
    let project = Project::new();
    let server = HttpServer::start(&project, &["--stdio"]);
    for session in [Session::on_stdio(&server.process, STATELESS), server.connect(STATELESS, "")] {
        let discovered = session.request("server/discover", json!({}));
        assert_eq!(discovered["supportedVersions"], json!(REVISIONS));
        assert_eq!(discovered["capabilities"]["tools"]["listChanged"], true);
    }
}

#[test]
fn a_client_with_an_unknown_revision_is_offered_the_last_that_has_a_handshake() {
    let project = Project::new();
    let server = Client::spawn(&mut project.command(&["serve"]));
    let result = server.request("initialize", handshake("2024-01-01").0["params"].take());
    assert_eq!(result["protocolVersion"], LAST_WITH_SESSIONS);
    assert_eq!(result["serverInfo"]["name"], "stagehost");
}

#[test]
fn old_and_new_clients_hear_of_a_skill_that_is_added() {
    let project = Project::example();
    let (http, stdio) = (HttpServer::start(&project, &["--stdio"]), Client::spawn(&mut project.command(&["serve"])));
    let mut sessions = Vec::from(REVISIONS.map(|revision| http.connect(revision, "")));
    sessions.extend([Session::on_stdio(&http.process, REVISIONS[0]), Session::on_stdio(&stdio, STATELESS)]);
    let has_it = |session: &Session<'_>, kind| session.names_of(kind).iter().any(|name| name.ends_with("greet"));
    let listeners: Vec<_> = sessions.iter().map(Session::listen).collect();
    assert!(!sessions.iter().any(|session| has_it(session, "tools")));

    project.slice("welcome/greet", "role: any\nthen: greeted");

    for (session, mut heard) in sessions.iter().zip(listeners) {
        assert!(heard.any(|method| method == "notifications/tools/list_changed"));
        assert!(heard.any(|method| method == "notifications/prompts/list_changed"));
        assert!(has_it(session, "tools") && has_it(session, "prompts"));
    }
}

#[test]
fn a_client_that_becomes_an_actor_hears_that_its_tools_have_changed() {
    let project = Project::example();
    let server = HttpServer::start(&project, &["--stdio"]);
    for session in [Session::on_stdio(&server.process, LAST_WITH_SESSIONS), server.connect(LAST_WITH_SESSIONS, "")] {
        let may_approve = || session.names_of("tools").iter().any(|name| name.ends_with("approve"));
        let mut heard = session.listen();
        assert!(may_approve());
        session.call("register-agent", json!({ "username": "assistant" })).ok();
        assert!(heard.any(|method| method == "notifications/tools/list_changed"));
        assert!(!may_approve());
    }
}

#[test]
fn the_tools_flag_narrows_both_transports() {
    let project = Project::example();
    let server = HttpServer::start(&project, &["--stdio", "--tools", "get-r*", "--tools", "json-read"]);
    for session in [Session::on_stdio(&server.process, LAST_WITH_SESSIONS), server.connect(STATELESS, "")] {
        assert_eq!(session.names_of("tools"), ["get-run", "json-read"]);
        session.call("complete-slice", refund_request("hidden", 10)).refused(&["not offered"]);
    }
}
