//! Secrets, and `record --redact`.

use base64::Engine;

use super::*;

const SECRET: &str = "s3cr3t/Zq8+vT1xW9=";

#[test]
fn no_secret_is_in_a_recording_nor_after_an_update() {
    let mock = Mock::start(|request| {
        let sent = request.header("authorization").unwrap_or_default();
        Answer::json(200, json!({ "echo": sent, "padding": "-".repeat(600) })).header("x-echo", sent)
    });
    let project = errand(&mock);
    let secrets = format!("[secrets]\nTOKEN = {{ hosts = [\"{}\"] }}\n", mock.url(""));
    project.write("connectors/probe.toml", format!("{}{secrets}[files]\nread = [\"data\"]\n", mock.grant()));
    project.write("connectors/http-request.toml", mock.grant() + &secrets);
    project.connector(
        "signer",
        &guest("foreign"),
        &format!("{}[secrets]\nTOKEN = {{ expose = true }}\n", mock.grant()),
    );
    project.write(".env", format!("TOKEN='{SECRET}'\n")).write("data/leak.bin", [b"\xff", SECRET.as_bytes()].concat());
    project.write("data/leaks.json", json!([{ "id": "a", "pasted": SECRET }]).to_string());
    edit(&project, "skills/errand/fetch/SKILL.md", "with: {", "with: { secret: TOKEN,");
    run_errand(&project, "r", "cleo");
    let client = project.serve(&[]);
    client.call("http-get", json!({ "url": mock.url("/a"), "auth": { "bearer": "TOKEN" } })).ok();
    client.call("fetch", json!({ "url": mock.url("/b"), "header": "authorization: $TOKEN" })).ok();
    client.call("json-read", json!({ "collection": "leaks", "searchField": "id", "find": "a" })).ok();
    client.call("probe-read-file", json!({ "path": "data/leak.bin" })).ok();
    client.call("log-event-to-bus", json!({ "type": "pasted", "sessionId": "n", "payload": { "text": SECRET } })).ok();
    assert!(mock.received().iter().all(|request| request.header("authorization").unwrap().ends_with(SECRET)));
    let has_none = || {
        let binary =
            lines(&project).into_iter().filter_map(|it| Some(it["file"]["content"]["base64"].as_str()?.to_owned()));
        let binary: Vec<_> =
            binary.flat_map(|it| base64::engine::general_purpose::STANDARD.decode(it).unwrap()).collect();
        let text = project.read(FILE) + &String::from_utf8_lossy(&binary);
        assert!(!binary.is_empty() && !text.contains("vT1xW9") && text.contains("TOKEN-placeholder"), "{text}");
    };

    record(&project, &[]);
    has_none();
    replay(&elsewhere(&project)).success();

    edit(&project, "skills/errand/fetch/SKILL.md", "as: answer", "as: found");
    assert_says(&project.run(&["replay", "--update", FILE]).success().stdout, &["updated"]);
    has_none();
}

#[test]
fn a_redacted_value_is_masked_wherever_it_went_and_the_recording_still_replays() {
    let mock = Mock::start(|request| Answer::json(200, json!({ "path": request.path, "phone": "+44 20 7946 0958" })));
    let project = errand(&mock);
    edit(
        &project,
        "skills/errand/count/SKILL.md",
        "then: counted",
        "scenarios: [{ then: counted, set: { loud: \"${who.upperAscii()}\" } }]",
    );
    run_errand(&project, "r", "cleo.quill@example.com");
    run_errand(&project, "s", "dara.finch@example.com");
    project.call("events-dump", json!({})).ok();

    let lines = record(&project, &["--redact", "who,Phone"]);

    let text = project.read(FILE).to_lowercase();
    assert!(["quill", "finch", "7946"].iter().all(|it| !text.contains(it)), "{text}");
    let masks: Vec<_> = lines.iter().filter_map(|line| line["arguments"]["facts"]["who"].as_str()).collect();
    assert_eq!(masks, ["xxxx.xxxxx@xxxxxxx.xxy", "xxxx.xxxxx@xxxxxxx.xxz"]);
    replay(&elsewhere(&project)).success();
}

#[test]
fn a_number_is_masked_too_unless_a_rule_would_then_decide_otherwise() {
    let mock = Mock::start(|_| Answer::text(200, ""));
    let project = errand(&mock);
    run_errand(&project, "r", "cleo");
    assert_eq!(record(&project, &["--redact", "amount"])[2]["arguments"]["facts"]["amount"], 11);
    replay(&project).success();
    let typo = project.run(&["record", "-o", "other.jsonl", "--redact", "amuont"]);
    assert!(typo.code == 2 && typo.stderr.contains("amuont"), "{typo:?}");

    edit(&project, "skills/errand/ask/SKILL.md", "amount < 100", "amount > 20");
    run_errand(&project, "s", "cleo");
    let output = project.run(&["record", "-o", "other.jsonl", "--redact", "amount"]);

    assert_eq!(output.code, 1);
    assert_says(&output.stderr, &["Nothing was written", "slice \"ask\""]);
    assert!(!project.path("other.jsonl").exists());
}
