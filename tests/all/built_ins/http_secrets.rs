//! Secrets that `http-request` sends by name.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::{Api, assert_not_stored};
use crate::support::{Answer, Received};

const TOKEN: &str = "tok-4711-made-up";

/// The server echoes the headers that it is sent.
fn api() -> Api {
    let echo = |request: &Received| Answer::json(200, request.headers.iter().cloned().collect());
    Api::with(echo, |project, mock| {
        let here = format!("{{ hosts = [\"{}\"] }}", mock.url(""));
        let grants = format!("{}[secrets]\nTOKEN = {here}\nUNSET = {here}\nNOT_HERE = {{}}", mock.grant());
        project.write("connectors/http-request.toml", grants);
        project.write(".env", format!("TOKEN={TOKEN}\nNOT_HERE=other-4712\nUNGRANTED=other-4713"));
    })
}

#[test]
fn a_secret_reaches_its_host_and_is_in_no_result_or_journal() {
    let api = api();
    let [as_password, as_user] = [format!("zoë:{TOKEN}"), format!("{TOKEN}:")].map(|it| BASE64.encode(it));
    for (auth, header, value) in [
        (json!({ "bearer": "TOKEN" }), "authorization", format!("Bearer {TOKEN}")),
        (json!({ "bearer": "TOKEN", "scheme": "Token" }), "authorization", format!("Token {TOKEN}")),
        (json!({ "basic": "TOKEN", "user": "zoë" }), "authorization", format!("Basic {as_password}")),
        (json!({ "basic": "TOKEN" }), "authorization", format!("Basic {as_user}")),
        (json!({ "headers": { "X-Api-Key": "TOKEN" } }), "x-api-key", TOKEN.into()),
    ] {
        let answer = api.call("http-get", json!({ "auth": auth })).ok();
        assert_eq!(api.last().header(header), Some(&*value));
        assert_ne!(answer["body"][header].as_str().unwrap(), value);
    }
    for spelling in [TOKEN, &as_password, &as_user] {
        assert_not_stored(&api.project, spelling);
    }
}

#[test]
fn a_secret_that_cannot_be_sent_is_refused_with_the_line_to_add() {
    let api = api();
    for name in ["UNSET", "UNGRANTED", "NOT_HERE"] {
        let line = format!("[secrets]\n{name} = {{ hosts = [\"{}\"] }}", api.mock.url(""));
        api.call("http-get", json!({ "auth": { "bearer": name } })).refused(&["connectors/http-request.toml", &line]);
    }
    for (arguments, blame) in [
        (json!({ "auth": { "bearer": "sk-live.1" } }), "`auth.bearer` must be a secret's name"),
        (json!({ "auth": { "bearer": "TOKEN", "user": "a" } }), "not a mix"),
        (json!({ "auth": { "basic": "TOKEN", "user": "a:b" } }), "`auth.user`"),
        (json!({ "auth": { "bearer": "TOKEN" }, "headers": { "Authorization": "a" } }), "given twice"),
    ] {
        api.call("http-get", arguments).refused(&[blame]);
    }
    assert!(api.mock.received().is_empty());
}

#[test]
fn text_in_a_header_cannot_ask_for_a_secret() {
    let api = api();
    let echoed = api.call("http-get", json!({ "auth": { "headers": { "x-key": "TOKEN" } } })).ok();
    let placeholder = echoed["body"]["x-key"].as_str().unwrap();
    for text in [format!("Re: {placeholder}"), format!("Basic {}", BASE64.encode(placeholder))] {
        api.call("http-get", json!({ "headers": { "X-Title": text } })).refused(&["`headers.x-title`", "`auth`"]);
    }
    assert_eq!(api.mock.received().len(), 1);
}
