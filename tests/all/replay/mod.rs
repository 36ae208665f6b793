//! Recordings, and their replay.

mod bad_input;
mod circumstances;
mod forks;
#[cfg(unix)]
mod histories;
mod mutations;
mod privacy;
mod sources;
mod updates;
mod verify;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Answer, Mock, Output, Project, assert_says, guest};

const FILE: &str = "run.jsonl";

/// Records the `default` environment, and gives the lines.
#[track_caller]
fn record(project: &Project, flags: &[&str]) -> Vec<Value> {
    project.run(&[&["record", "-o", FILE], flags].concat()).success();
    lines(project)
}

fn lines(project: &Project) -> Vec<Value> {
    project.read(FILE).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn replay(project: &Project) -> Output {
    project.run(&["replay", FILE])
}

#[track_caller]
fn divergence(project: &Project) -> Value {
    let output = project.run(&["replay", "--json", FILE]);
    assert_eq!(output.code, 1, "{output:?}");
    output.json()["recordings"][0]["divergence"].take()
}

#[track_caller]
fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{file} has no {old:?}");
    project.write(file, text.replace(old, new));
}

/// Another folder with the skills, connectors and settings of `project`, and its recording if it has one.
fn elsewhere(project: &Project) -> Project {
    let copy = Project::new();
    for name in ["skills", "connectors", "stagehost.toml", FILE] {
        copy.copy(&project.path(name), name);
    }
    copy
}

/// The project that the committed recordings belong to, with today's build of the probe.
fn shop() -> Project {
    let project = Project::new();
    project.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/all/replay/shop"), "");
    project.write("connectors/probe.wasm", guest("probe"));
    project
}

/// A process of four steps: `ask`, then `fetch` from `mock` and `count`, and then `close` by a manager.
fn errand(mock: &Mock) -> Project {
    let project = Project::with_probe(&mock.grant());
    project.write("stagehost.toml", "[actors.ann]\nroles = [\"clerk\"]\n[actors.bob]\nroles = [\"manager\"]\n");
    let rules = "scenarios:\n  - { when: amount < 100, then: asked }\n  - then: declined";
    project.slice("errand/ask", &format!("role: clerk\nfacts: {{ who: text, amount: integer }}\n{rules}"));
    let job = format!("{{ tool: probe-get, with: {{ url: \"{}\" }}, as: answer }}", mock.url("/people/${who}"));
    project.slice("errand/fetch", &format!("given: [asked]\njobs: [{job}]\nthen: fetched"));
    let job = "{ tool: probe-count, with: { key: errands }, as: counted }";
    project.slice("errand/count", &format!("given: [fetched]\njobs: [{job}]\nthen: counted"));
    project.slice("errand/close", "given: [counted]\nrole: manager\nthen: closed");
    project
}

/// Takes a run of that process to its end.
fn run_errand(project: &Project, run: &str, who: &str) {
    let complete = |actor, slice, facts| {
        let arguments = json!({ "sessionId": run, "sliceId": slice, "facts": facts }).to_string();
        project.run(&["call", "complete-slice", &arguments, "--actor", actor]).success();
    };
    complete("ann", "ask", json!({ "who": who, "amount": 42 }));
    complete("bob", "close", json!({}));
}

fn recorded_errand() -> (Project, Mock) {
    let mock = Mock::start(|request| Answer::text(200, format!("You asked for {}.", request.path)));
    let project = errand(&mock);
    run_errand(&project, "r", "cleo");
    record(&project, &[]);
    (project, mock)
}

/// They were made by the first release that could record. Never update them: users have theirs too.
#[test]
fn the_committed_recordings_still_replay() {
    let report = shop().run(&["replay", "--json", "recordings"]).success().json();
    let entries = report["recordings"].as_array().unwrap().iter().map(|it| it["entries"].as_u64().unwrap());
    assert!(entries.sum::<u64>() > 100, "{report}");
}

#[test]
fn a_replay_needs_only_skills_and_connectors_and_touches_nothing() {
    let (project, mock) = recorded_errand();
    let copy = elsewhere(&project);
    std::fs::remove_file(copy.path("stagehost.toml")).unwrap();

    assert_eq!(replay(&copy).success().stdout, "run.jsonl: 6 entries replayed, no divergence.\n");

    assert_eq!(mock.received().len(), 1);
    assert_eq!(std::fs::read_dir(copy.path("")).unwrap().count(), 3);
}

#[test]
fn files_come_from_the_recording_and_only_an_edit_by_hand_takes_a_line() {
    let project = Project::example();
    let refund = |run: &str| {
        let facts = json!({ "order-id": "A-1001", "amount": 30, "reason": "Dim" });
        project.call("complete-slice", json!({ "sessionId": run, "sliceId": "request", "facts": facts })).ok();
    };
    refund("a");
    refund("b");
    edit(&project, "data/orders.json", "39.9", "19.9");
    refund("c");
    let lines = record(&project, &[]);
    let refunds = project.read("data/refunds.json");
    project.write("data/orders.json", "[]");

    replay(&project).success();

    let files: Vec<_> = lines.iter().filter_map(|line| line["file"]["path"].as_str()).collect();
    assert_eq!(files, ["data/orders.json", "data/refunds.json", "data/orders.json"]);
    assert_eq!(project.read("data/refunds.json"), refunds);
}

#[test]
fn equal_calls_under_a_seed_give_the_same_small_recording_in_any_folder_and_on_any_port() {
    let recording = || {
        let project = Project::new();
        project.run(&["env", "create", "trial", "--template", "github_default", "--seed", "7"]).success();
        let company = project.serve(&["--env", "trial", "--http", "127.0.0.1:0", "--stdio"]);
        company.wait_for_stderr("/mcp");
        company.call("github_create_issue", json!({ "owner": "acme", "repo": "product", "title": "Cart" })).ok();
        let lines = record(&project, &["--env", "trial"]);
        replay(&elsewhere(&project)).success();
        assert!(lines.len() < 8 && lines.iter().any(|line| line["services"][0]["seed"].is_object()), "{lines:?}");
        project.read(FILE)
    };
    let one = recording();
    assert_eq!(one, recording());
    assert!(!one.contains("127.0.0.1"), "{one}");
}

#[test]
fn a_recording_from_a_snapshot_on_starts_with_its_runs_and_checks_them_against_todays_process() {
    let mock = Mock::start(|_| Answer::text(200, "Here."));
    let project = errand(&mock);
    project
        .call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask", "facts": { "who": "cleo", "amount": 1 } }))
        .ok();
    project.run(&["env", "snapshot", "default", "asked"]).success();
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "close" })).ok();
    assert_eq!(project.call("probe-count", json!({ "key": "errands" })).ok()["count"], 2);

    record(&project, &["--from", "asked"]);
    assert_says(&replay(&elsewhere(&project)).success().stdout, &["2 entries"]);
    edit(&project, "skills/errand/close/SKILL.md", "then: closed", "then: shut");
    assert_eq!(divergence(&project)["slice"], "close");

    // Entry 3 is the request of `fetch`, whose answer is still to come.
    let output = project.run(&["record", "-o", FILE, "--from", "3"]).success();
    assert_says(&output.stderr, &["starts after entry 2"]);
    assert_eq!(project.run(&["record", "-o", FILE, "--from", "nowhere"]).code, 2);
}

#[test]
fn many_recordings_are_reported_in_order_as_text_json_and_junit() {
    let (project, _mock) = recorded_errand();
    project.write("all/a <&>.jsonl", project.read(FILE));
    project.run(&["record", "-o", "all/b.jsonl", "--from", "6"]).success();
    edit(&project, "skills/errand/ask/SKILL.md", "amount < 100", "amount < 10");

    let output = project.run(&["replay", "all", "--junit", "out/report.xml"]);

    assert_eq!(output.code, 1);
    let report = "all/a <&>.jsonl:3: entry 2 (run \"r\", slice \"ask\", tool complete-slice by ann) diverges: other events are \
                  published.\n  events[0].type\n    - recorded: \"asked\"\n    + replayed: \"declined\"\n";
    assert!(output.stdout.starts_with(report), "{}", output.stdout);
    assert!(output.stdout.ends_with("all/b.jsonl: 1 entry replayed, no divergence.\n"), "{}", output.stdout);
    let junit = project.read("out/report.xml");
    assert_says(&junit, &[r#"tests="2" failures="1" errors="0""#, "a &lt;&amp;&gt;.jsonl", "<failure message="]);
    let mut reader = quick_xml::Reader::from_str(&junit);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
    let json = project.run(&["replay", "--json", "all", "missing.jsonl"]);
    let statuses: Value = json.json()["recordings"].as_array().unwrap().iter().map(|it| it["status"].clone()).collect();
    assert_eq!((json.code, statuses), (2, json!(["diverged", "clean", "refused"])));
}
