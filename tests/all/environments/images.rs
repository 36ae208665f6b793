//! `env export`, and `env import` of what it writes.

use sha2::{Digest, Sha256};

use super::*;

/// A project whose environment `a` has something of every kind, and its image.
fn lived_in() -> (Project, String) {
    let project = Project::example();
    project.write("connectors/ledger.wasm", guest("ledger")).write("company.toml", BOOKS);
    env(&project, "create a --template company.toml --seed 3");
    let server = project.serve(&["--env", "a"]);
    server.call("ledger_add_entry", json!({ "text": "Grüße\r\n\u{2028}\"😀\"" })).ok();
    server.complete("small", "request", json!({ "order-id": "A-1001", "amount": 9.5, "reason": "Dim" })).ok();
    server.settled("small");
    server.complete("large", "request", large_refund()).ok();
    server.settled("large");
    server.call("get-next-event", json!({})).ok();
    env(&project, "advance a 1h");
    let image = image(&project, "a");
    (project, image)
}

/// The lines with a last one that fits them, as someone would write it who means to get past that.
fn sealed(lines: &[String]) -> String {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let sum: String = Sha256::digest(&text).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{text}{}\n", json!({ "end": lines.len(), "sha256": sum }))
}

#[test]
fn an_import_exports_the_same_bytes_and_goes_on_in_another_project() {
    let (original, exported) = lived_in();
    let project = Project::new();
    project.write("connectors/ledger.wasm", guest("ledger")).write("plain", &exported);
    project.write("windows", format!("\u{feff}{}\r\n", exported.replace('\n', "\r\n")));
    for name in ["plain", "windows"] {
        env(&project, &format!("import {name} {name}"));
        assert_eq!(image(&project, name), exported);
    }
    assert_eq!(run_in(&project, "plain", "large")["open"], json!(["approve"]));
    assert_eq!(image(&project, "plain"), exported);

    for (project, name) in [(&original, "a"), (&project, "plain")] {
        env(project, &format!("advance {name} 2d"));
        add_entry(project, name, "next");
        assert_eq!(run_in(project, name, "large")["open"], json!(["notify"]));
    }
    assert_eq!(image(&project, "plain"), image(&original, "a"));
}

#[test]
fn a_damaged_image_is_refused_at_its_line_and_leaves_nothing() {
    let (project, exported) = lived_in();
    let lines: Vec<_> = exported.split_inclusive('\n').collect();
    let (last, without) = (lines.len(), |number: usize| [&lines[..number - 1], &lines[number..]].concat().concat());
    let cases = [
        (lines[..5].concat(), 6, "cut short"),
        (lines[..5].concat() + &lines[5][..20], 6, "cut short"),
        (without(4), last - 1, "added or lost"),
        ([&lines[..4], &lines[3..]].concat().concat(), 5, "repeated or out of order"),
        (exported.replacen("rent", "bent", 1), last, "has been changed"),
        (exported.replacen(lines[2], "<<<<<<< HEAD\n", 1), 3, "expected value"),
        (exported.repeat(2), last + 1, "after the image's end"),
        (exported.replacen("\"version\":1", "\"version\":2", 1), 1, "Upgrade Stagehost"),
        (String::new(), 1, "Give an image"),
    ];
    for (text, line, why) in cases {
        project.write("bad", text);
        refused(&project, "import b bad", 2, &[&format!("bad:{line}: error"), why, "fix:"]);
    }
    project.write("bad", [lines[0].as_bytes(), b"\xff\xfe\n"].concat());
    refused(&project, "import b bad", 2, &["bad:2: error", "UTF-8"]);
    refused(&project, "import b missing", 2, &["missing"]);
    rusqlite::Connection::open(project.path("other.db")).unwrap().execute_batch("CREATE TABLE other (x)").unwrap();
    refused(&project, "import b other.db", 2, &["not mmc-mcp's events.db", "env export"]);
    assert_eq!(names(&project), ["a", "default"]);
}

#[test]
fn an_image_cannot_hold_what_no_environment_could() {
    let (project, exported) = lived_in();
    let line = |key: &str| exported.lines().find(|line| line.starts_with(&format!("{{\"{key}"))).unwrap().to_owned();
    let document = |key: &str, value: Value| json!({ "key": key, "text": value.to_string() }).to_string();
    let service = |id: &str, live: Value| json!([{ "id": id, "plugin": "ledger", "is_offered": true, "live": live }]);
    let cases = [
        (document("deployment", json!("abc")), 2, "no environment has the key"),
        (document("conditions", json!({ "isIsolated": false })), 2, "no environment has the key"),
        (document("files", json!([{ "path": "stagehost.toml" }])), 2, "no environment has the key"),
        (document("run/r", json!({ "id": "r" })), 2, "cannot be read"),
        (document("layout/notes", json!(-1)), 2, "cannot be read"),
        (document("services", service("../a", Value::Null)), 2, "is not an id"),
        (document("services", service("a", json!({ "url": "https://*" }))), 2, "its url"),
        (document("work/0/1", json!({ "call": 1 })), 2, "does not belong"),
        (line("key\":\"event/").replacen("event/0", "event/x", 1), 2, "does not belong"),
        (line("key\":\"run/small").replacen("run/small", "run/other", 1), 2, "does not belong"),
        (line("key\":\"run/small"), 3, "lacks its process"),
        (line("blob"), 2, "not the process of any run"),
        (json!({ "key": "data/a/b", "base64": "*" }).to_string(), 2, "base64"),
        (json!({ "key": "data/a/b", "text": "", "mode": 1 }).to_string(), 2, "unknown field"),
        (json!({ "key": "data/a/b" }).to_string(), 2, "no line of an image"),
    ];
    for (hostile, number, why) in cases {
        project.write("bad", sealed(&[line("format"), hostile]));
        refused(&project, "import b bad", 2, &[&format!("bad:{number}: error"), why]);
    }
    project.write("bad", exported.replace("\"now\":1767229200000", &format!("\"now\":{}", i64::MAX)));
    refused(&project, "import b bad", 2, &["its clock"]);

    project.write(".env", "KEY=sesame");
    project
        .write("nosy", sealed(&[line("format"), document("file/../.env", json!(1)), document("file/.env", json!(1))]));
    env(&project, "import b nosy");
    let shown = try_env(&project, "diff default b").stdout;
    assert!(shown.contains("+ file .env") && !shown.contains("sesame"), "{shown}");
}

#[test]
fn a_failed_export_leaves_the_file_that_was_there() {
    let project = Project::new();
    project.write("kept", "earlier");
    refused(&project, "export nothing -o kept", 2, &["no environment"]);
    refused(&project, "export default -o kept/under", 2, &["kept/under cannot be written"]);
    assert_eq!(project.read("kept"), "earlier");
    env(&project, "export default -o kept");
    assert_eq!(project.read("kept"), image(&project, "default"));
}
