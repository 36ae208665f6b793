//! The SDK's redirects, through `http-request`.

use serde_json::json;

use super::{Api, no_content};
use crate::support::{Answer, Mock, Received};

fn redirect(status: u16, location: &str) -> Answer {
    Answer::text(status, "").header("Location", location)
}

#[test]
fn a_redirect_keeps_or_changes_the_method_by_its_status() {
    let api = Api::start(|request| match request.path.strip_prefix("/from/") {
        Some(status) => redirect(status.parse().unwrap(), "../to?a=b c#part"),
        None => no_content(request),
    });
    for (method, status, becomes) in [
        ("POST", 301, "GET"),
        ("POST", 302, "GET"),
        ("PUT", 302, "PUT"),
        ("PUT", 303, "GET"),
        ("POST", 307, "POST"),
        ("PATCH", 308, "PATCH"),
    ] {
        let url = format!("/from/{status}");
        let arguments = json!({ "method": method, "url": url, "json": [1], "headers": { "X-Trace": "t" } });
        assert_eq!(api.call("http-request", arguments).ok()["status"], 204);
        let sent = api.last();
        assert_eq!((&*sent.method, &*sent.path, sent.header("x-trace")), (becomes, "/to?a=b%20c", Some("t")));
        let body = if becomes == "GET" { (None, "") } else { (Some("application/json"), "[1]") };
        assert_eq!((sent.header("content-type"), &*sent.body), body, "{method} {status}");
    }
}

#[test]
fn a_redirect_cannot_leave_the_grants() {
    let elsewhere = Mock::start(no_content);
    let target = elsewhere.url("/");
    let api = Api::start(move |_| redirect(302, &target));
    api.call("http-get", json!({})).refused(&["redirect", "may not reach", &elsewhere.url("")]);
    assert!(elsewhere.received().is_empty());
}

#[test]
fn credentials_do_not_follow_to_another_origin() {
    let elsewhere = Mock::start(no_content);
    let target = elsewhere.url("/file");
    let answer = move |request: &Received| match &*request.path {
        "/" => redirect(302, "/moved"),
        _ => redirect(302, target.trim_start_matches("http:")),
    };
    let api = Api::with(answer, |project, mock| {
        let both = json!([mock.url(""), elsewhere.url("")]);
        let grants = format!("[http]\nallow = {both}\n[secrets]\nTOKEN = {{ hosts = {both} }}");
        project.write("connectors/http-request.toml", grants).write(".env", "TOKEN=tok-4711");
    });
    let auth = json!({ "bearer": "TOKEN", "headers": { "X-Api-Key": "TOKEN" } });
    api.call("http-get", json!({ "auth": auth, "headers": { "Cookie": "a=b", "Accept": "text/csv" } })).ok();

    let names = ["authorization", "x-api-key", "cookie", "accept"];
    let (same, other) = (api.last(), &elsewhere.received()[0]);
    assert_eq!(names.map(|name| same.header(name)), ["Bearer tok-4711", "tok-4711", "a=b", "text/csv"].map(Some));
    assert_eq!(names.map(|name| other.header(name)), [None, None, None, Some("text/csv")]);
}

#[test]
fn a_loop_ends_after_ten_redirects() {
    let api = Api::start(|_| redirect(307, "/again"));
    api.call("http-get", json!({})).refused(&["over 10 redirects"]);
    assert_eq!(api.mock.received().len(), 11);
}

#[test]
fn a_redirect_is_the_result_if_it_is_not_to_be_followed_or_leads_nowhere() {
    let api = Api::start(|request| if request.number == 0 { redirect(302, "/next") } else { Answer::text(302, "") });
    assert_eq!(api.call("http-get", json!({ "followRedirects": false })).ok()["headers"]["location"], "/next");
    assert_eq!(api.call("http-get", json!({})).ok()["status"], 302);
    assert_eq!(api.mock.received().len(), 2);
}
