//! Which failures of a request leave its call in doubt, and which are plain errors.

use std::io::{Read, Write};

use serde_json::json;

use super::{await_doubt, in_doubt, refusing_port, run_job, silent_at, with_job};
use crate::support::{Answer, Mock, Project, assert_says};

#[test]
fn a_write_whose_answer_is_lost_is_in_doubt_and_a_read_is_an_error() {
    let mock = Mock::start(|request| match &*request.path {
        "/slow" => Answer::Silence,
        _ => Answer::HangUp,
    });
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"3s\"\n", mock.grant()));
    let client = project.serve(&[]);
    for (number, path) in ["/slow", "/dropped"].into_iter().enumerate() {
        let url = json!({ "url": mock.url(path) });
        let reply = client.call("probe-post", url.clone()).refused(&["in doubt", "do not repeat it", path]);
        assert!(client.call("probe-get", url).refused(&[]).get("inDoubt").is_none());
        assert_eq!(in_doubt(&project).len(), number + 1);
        assert!(in_doubt(&project).iter().any(|call| call["seq"] == reply["inDoubt"]));
    }
    assert_eq!(mock.received().iter().filter(|request| request.method == "POST").count(), 2);
}

#[test]
fn a_write_whose_answer_is_too_large_to_read_is_in_doubt() {
    let mock = Mock::start(|_| Answer::text(200, vec![b'x'; 33 << 20]));
    let project = Project::with_probe(&mock.grant());
    project.call("probe-post", json!({ "url": mock.url("/") })).refused(&["in doubt", "over 32MiB"]);
}

#[test]
fn a_write_that_finds_no_server_is_a_plain_error() {
    let (port, _sockets) = refusing_port();
    let url = format!("http://127.0.0.1:{port}");
    let project = Project::with_probe(&format!("[http]\nallow = [\"{url}\"]\n"));
    project.call("probe-post", json!({ "url": url })).refused(&["could not be sent"]);
    assert_eq!(in_doubt(&project).len(), 0);
}

#[test]
fn a_write_whose_tls_handshake_fails_is_a_plain_error() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(b"HTTP/1.1 400 -\r\n\r\n"));
        }
    });
    let project = Project::with_probe(&format!("[http]\nallow = [\"{url}\"]\n"));
    project.call("probe-post", json!({ "url": url })).refused(&["could not be sent"]);
    assert_eq!(in_doubt(&project).len(), 0);
}

#[test]
fn a_write_that_is_resolved_as_failed_fails_its_run_which_can_then_be_retried() {
    let mock = Mock::start(|request| if request.number == 0 { Answer::HangUp } else { Answer::text(200, "paid") });
    let project = Project::with_probe(&mock.grant());
    with_job(&project, "probe-post", json!({ "url": mock.url("/") }), 0);
    let client = project.serve(&[]);
    assert_eq!(run_job(&client)["status"], "waiting");
    let shown = project.run(&["run", "resolve", &await_doubt(&project).1, "--failed", "the bank has no record"]);
    assert_says(&shown.success().stdout, &["is failed", "the bank has no record"]);
    assert_eq!(mock.received().len(), 1);

    project.run(&["run", "retry", "r"]).success();
    assert_eq!(client.settled("r")["facts"]["answer"]["body"], "paid");
}

#[test]
fn a_retry_that_is_lost_too_is_in_doubt_again() {
    let mock = Mock::start(|_| Answer::HangUp);
    let project = Project::with_probe(&mock.grant());
    let first = project.call("probe-post", json!({ "url": mock.url("/") })).refused(&["in doubt"])["inDoubt"].take();
    assert_eq!(project.run(&["run", "retry", &first.to_string()]).code, 1);
    assert_ne!(await_doubt(&project).0["seq"], first);
    assert_eq!(mock.received().len(), 2);
}

#[test]
fn the_intent_is_in_the_journal_while_the_request_waits_and_other_calls_go_on() {
    let mock = silent_at(0);
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"1h\"\n", mock.grant()));
    let client = project.serve(&[]);
    super::send_call(&client, "probe-post", json!({ "url": mock.url("/pay"), "body": "40" }));
    mock.wait_for(1);
    let intent = project.journal().pop().unwrap();
    let request = &intent["effects"][0]["request"];
    assert_eq!(json!([intent["status"], request["ordinal"], request["body"]["text"]]), json!(["sending", 0, "40"]));
    assert_eq!(client.call("probe-count", json!({ "key": "k" })).ok()["count"], 1);
}
