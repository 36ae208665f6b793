//! A secret reaches its host, and nothing else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::{SECRET, assert_nowhere};
use crate::support::{Answer, Client, Mock, Project, assert_says, eventually, guest};

const PLACEHOLDER: &str = "stagehost-secret-TOKEN-placeholder";

/// Both hosts may be reached, and the secret may go to the first.
fn grants(own: &Mock, other: &Mock, more: &str) -> String {
    let (own, other) = (own.url(""), other.url(""));
    format!("[http]\nallow = [\"{own}\", \"{other}\"]\n[secrets]\nTOKEN = {{ hosts = [\"{own}\"]{more} }}\n")
}

fn project(grants: &str) -> Project {
    let project = Project::with_probe(grants);
    project.connector("foreign", &guest("foreign"), grants).write("connectors/http-request.toml", grants);
    project.write(".env", format!("TOKEN='{SECRET}'\n"));
    project
}

fn verbose(project: &Project) -> Client {
    Client::connect(project.command(&["serve"]).env("STAGEHOST_LOG", "trace"))
}

/// Repeats the credentials in a header and in a body, which is long enough to be stored as a blob.
fn echo() -> Mock {
    Mock::start(|request| {
        let sent = request.header("authorization").or(request.header("x-api-key")).unwrap_or_default();
        Answer::text(200, format!("got {sent} {}", ".".repeat(600))).header("x-got", sent)
    })
}

#[test]
fn a_secret_reaches_its_host_in_any_header_and_its_echo_is_scrubbed() {
    let (own, other) = (echo(), echo());
    let project = project(&grants(&own, &other, ""));
    let (client, url) = (verbose(&project), own.url("/"));
    let replies = [
        client.call("probe-post", json!({ "url": url, "secret": "TOKEN" })),
        client.call("fetch", json!({ "url": url, "header": "authorization: Bearer $TOKEN" })),
        client.call("fetch", json!({ "url": url, "header": "x-api-key: $TOKEN" })),
        client.call("http-get", json!({ "url": url, "auth": { "headers": { "X-Api-Key": "TOKEN" } } })),
        client.call("http-get", json!({ "url": url, "auth": { "basic": "TOKEN", "user": "ada" } })),
    ];

    let (bearer, basic) = (format!("Bearer {SECRET}"), BASE64.encode(format!("ada:{SECRET}")));
    let received = own.received();
    let sent: Vec<_> = received.iter().filter_map(|it| it.header("authorization").or(it.header("x-api-key"))).collect();
    assert_eq!(sent, [&bearer, &bearer, SECRET, SECRET, &format!("Basic {basic}")]);
    replies[..4].iter().for_each(|reply| assert_says(&reply.text, &[PLACEHOLDER]));
    assert_eq!(replies[3].body["headers"]["x-got"], PLACEHOLDER);
    let (replies, log) = (format!("{replies:?}"), client.stderr());
    assert_nowhere(SECRET, &project, &[&replies, &log]);
    assert_nowhere(&basic, &project, &[&replies, &log]);
}

#[test]
fn a_secret_goes_to_no_other_host_and_in_no_url_or_body() {
    let (own, other) = (echo(), echo());
    let project = project(&grants(&own, &other, ""));
    let (client, url) = (verbose(&project), other.url("/"));
    let refusal = ["may not send TOKEN", &other.url("")];
    client.call("probe-get", json!({ "url": url, "secret": "TOKEN" })).refused(&refusal);
    client.call("fetch", json!({ "url": url, "header": "x-api-key: $TOKEN" })).refused(&refusal);
    client.call("http-get", json!({ "url": url, "auth": { "basic": "TOKEN" } })).refused(&refusal);
    assert_eq!(other.received().len(), 0);

    client.call("probe-post", json!({ "url": own.url(&format!("/{PLACEHOLDER}")), "body": PLACEHOLDER })).ok();
    assert_eq!((&own.received()[0].path[1..], &*own.received()[0].body), (PLACEHOLDER, PLACEHOLDER));
    assert_nowhere(SECRET, &project, &[&client.stderr()]);
}

#[test]
fn an_echo_is_scrubbed_as_json_and_url_libraries_spell_it() {
    let spellings =
        [r"s3cr3t\/Zq8+vT1xW9=", r"s3cr3t/Zq8+vT1xW9\u003d", "s3cr3t%2FZq8%2BvT1xW9%3D", "s3cr3t/Zq8%2BvT1xW9%3D"];
    let own = Mock::start(move |_| Answer::text(401, spellings.join(" ")));
    let project = project(&grants(&own, &own, ""));
    let reply = project.call("probe-get", json!({ "url": own.url("/"), "secret": "TOKEN" })).ok();
    assert_eq!(reply["body"], [PLACEHOLDER; 4].join(" "));
    assert_nowhere("vT1xW9", &project, &[]);
}

#[test]
fn a_secret_that_is_a_word_of_its_placeholder_is_scrubbed_once() {
    let own = echo();
    let project = project(&grants(&own, &own, ""));
    project.write(".env", "TOKEN=secret\n");
    let reply = project.call("probe-get", json!({ "url": own.url("/"), "secret": "TOKEN" }));
    assert_eq!(own.received()[0].header("authorization"), Some("Bearer secret"));
    assert_says(&reply.text, &[&format!("got Bearer {PLACEHOLDER} ")]);
}

#[test]
fn an_exposed_secret_is_the_components_to_send_but_is_still_not_written_down() {
    let (own, other) = (echo(), Mock::start(|_| Answer::HangUp));
    let project = project(&grants(&own, &other, ", expose = true"));
    let client = verbose(&project);
    // Only a component that holds the secret itself could get it to the other host.
    let lost = client.call("probe-post", json!({ "url": other.url("/"), "secret": "TOKEN" }));
    assert_eq!(other.received()[0].header("authorization"), Some(&*format!("Bearer {SECRET}")));
    assert_eq!(client.call("probe-variable", json!({ "name": "TOKEN" })).ok()["value"], PLACEHOLDER);
    assert_says(&client.call("variable", json!({ "name": "TOKEN" })).text, &[PLACEHOLDER]);
    assert_nowhere(SECRET, &project, &[&lost.text, &client.stderr()]);
}

#[test]
fn a_secret_that_no_header_can_hold_is_not_quoted_in_the_error() {
    let own = echo();
    let project = project(&grants(&own, &own, ""));
    let client = Client::connect(project.command(&["serve"]).env("TOKEN", "first-line\nsecond-line"));
    let reply = client.call("probe-get", json!({ "url": own.url("/"), "secret": "TOKEN" }));
    assert_nowhere("first-line", &project, &[&reply.text, &client.stderr()]);
    reply.refused(&["cannot be sent"]);
}

#[test]
fn the_process_environment_wins_over_dotenv_unless_it_is_blank() {
    let own = echo();
    let project = project(&grants(&own, &own, ""));
    for (number, (value, expected)) in [("from-the-process", "from-the-process"), (" ", SECRET)].iter().enumerate() {
        let client = Client::connect(project.command(&["serve"]).env("TOKEN", value));
        client.call("probe-get", json!({ "url": own.url("/"), "secret": "TOKEN" })).ok();
        assert_eq!(own.received()[number].header("authorization"), Some(&*format!("Bearer {expected}")));
    }
    assert_nowhere("from-the-process", &project, &[]);
}

#[test]
fn a_rotated_secret_takes_effect_without_a_restart() {
    let own = echo();
    let project = project(&grants(&own, &own, ""));
    let client = verbose(&project);
    let sent = || {
        client.call("probe-get", json!({ "url": own.url("/"), "secret": "TOKEN" })).ok();
        own.received().pop().unwrap().header("authorization").unwrap().to_owned()
    };
    assert_eq!(sent(), format!("Bearer {SECRET}"));
    project.write(".env", "\u{feff}TOKEN=\"rotated-value\"\r\n");
    eventually("the new secret", || (sent() == "Bearer rotated-value").then_some(()));
    assert_nowhere("rotated-value", &project, &[&client.stderr()]);
    assert_nowhere(SECRET, &project, &[]);
}
