//! What `http-request` and `http-get` make of an answer.

use serde_json::{Value, json};

use super::Api;
use crate::support::Answer;

#[test]
fn a_body_is_json_text_or_base64_by_its_type() {
    let deep = "[".repeat(100) + &"]".repeat(100);
    let cases: Vec<(&str, Vec<u8>, Value, bool)> = vec![
        ("application/json", br#"{"a":[1]}"#.into(), json!({ "a": [1] }), false),
        ("Application/Problem+JSON; charset=UTF-8", b"\xEF\xBB\xBF[true]".into(), json!([true]), false),
        ("application/json", b"{cut".into(), json!("{cut"), false),
        ("application/json", deep.clone().into(), json!(deep), false),
        ("application/json", b"".into(), Value::Null, false),
        ("text/plain", b"007".into(), json!("007"), false),
        ("", "Grüße".into(), json!("Grüße"), false),
        ("text/csv; charset=\"ISO-8859-1\"", b"Gr\xFC\xDFe".into(), json!("Grüße"), false),
        ("text/plain;charset=shift_jis", b"\x93\xFA\x96\x7B".into(), json!("日本"), false),
        ("application/xml", b"\xFF\xFEh\0i\0".into(), json!("hi"), false),
        ("text/plain; charset=utf-8", b"\xFC".into(), json!("/A=="), true),
        ("application/pdf", b"%PDF".into(), json!("JVBERg=="), true),
        ("", b"\0\x01".into(), json!("AAE="), true),
    ];
    let served = cases.clone();
    let api = Api::start(move |request| match &served[request.number] {
        ("", bytes, ..) => Answer::text(200, bytes.clone()),
        (content_type, bytes, ..) => Answer::text(200, bytes.clone()).header("Content-Type", content_type),
    });
    for (content_type, _, body, is_base64) in cases {
        let answer = api.call("http-get", json!({})).ok();
        assert_eq!((&answer["body"], answer["bodyEncoding"] == "base64"), (&body, is_base64), "{content_type}");
    }
}

#[test]
fn headers_come_in_lower_case_and_joined() {
    let api = Api::start(|_| Answer::text(201, "").header("Link", "<a>").header("LINK", "<b>"));
    let answer = api.call("http-get", json!({})).ok();
    assert_eq!((&answer["status"], &answer["headers"]["link"]), (&json!(201), &json!("<a>, <b>")));
}

#[test]
fn a_status_of_400_or_more_is_an_error_unless_it_is_accepted() {
    let api = Api::start(|request| Answer::json(request.path[1..].parse().unwrap(), json!({ "why": "No stock" })));
    for (status, retryable) in [(400, false), (404, false), (408, true), (429, true), (500, true)] {
        let url = format!("/{status}");
        let arguments = json!({ "method": "PUT", "url": url, "acceptStatus": [409] });
        let error = api.call("http-request", arguments).refused(&["PUT", &format!("status {status}"), "No stock"]);
        let shown = [&error["status"], &error["body"]["why"], &error["retryable"]];
        assert_eq!(shown, [&json!(status), &json!("No stock"), &json!(retryable)]);
        let accepted = api.call("http-get", json!({ "url": url, "acceptStatus": [status.to_string()] })).ok();
        assert_eq!(accepted["status"], status);
    }
}
