//! `stagehost check`. The analysis of rules has its own tests beside it.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Answer, Mock, Project, assert_says};

/// Each finding as `KIND FILE:LINE`, and the whole answer.
fn check(project: &Project, flags: &[&str]) -> (Vec<String>, Value) {
    let output = project.run(&[&["check", "--json"], flags].concat());
    let answer = output.json();
    let place =
        |it: &Value| format!("{} {}:{}", it["kind"].as_str().unwrap(), it["file"].as_str().unwrap(), it["line"]);
    let findings: Vec<String> = answer["findings"].as_array().unwrap().iter().map(place).collect();
    assert_eq!(output.code, i32::from(!findings.is_empty()), "{output:?}");
    (findings, answer)
}

fn check_folder(folder: &str) -> (Vec<String>, Value) {
    check(&Project::new(), &["--project", Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).to_str().unwrap()])
}

#[test]
fn the_example_processes_are_clean() {
    let processes = ["close-a-work-item", "refund", "ship-a-change"];
    assert_eq!(check_folder("").1, json!({ "processes": processes, "findings": [], "notes": [] }));
    assert_eq!(Project::example().run(&["check"]).success().stdout, "0 findings in 1 process.\n");
}

#[test]
#[ignore = "needs ../shared"]
fn the_samples_have_the_faults_that_they_are_known_for() {
    assert_eq!(check_folder("../shared/samples/ship-a-change").0, [""; 0]);
    let (_, answer) = check_folder("../shared/samples/mmc");
    let findings = answer["findings"].as_array().unwrap();
    let gap = findings.iter().find(|it| it["kind"] == "gap" && it["slice"] == "request-discount").unwrap();
    assert_eq!(gap["example"]["order-value"], 0);
    let names: Vec<_> = findings.iter().filter(|it| it["kind"] == "names-disagree").collect();
    assert!(names.iter().all(|it| it["file"].as_str().unwrap().contains("activity-1")), "{names:?}");
    assert_says(&json!(names).to_string(), &["general-channel-id-extracted", "general-channel-id-found"]);
}

#[test]
fn each_slip_in_a_process_is_found_at_its_line_with_a_hint() {
    let slips = [
        ("pay", "[refund-approved]", "[refund-aproved]", "unpublished-event", 4, "Did you mean \"refund-approved\"?"),
        ("pay", "json-write", "json-wrte", "unknown-tool", 6, "Did you mean \"json-write\"?"),
        ("pay", "${reason}", "${reasons}", "unknown-fact", 10, "Did you mean \"reason\"?"),
        ("pay", "${order_id}", "${order-id}", "unknown-fact", 10, "Did you mean \"order_id\"?"),
        ("pay", "${reason}", "${verdict}", "missing-fact", 10, "no value for \"verdict\""),
        ("pay", "collection:", "colection:", "type-error", 6, "needs the argument \"collection\""),
        ("pay", "upsert: false", "upsert: perhaps", "type-error", 9, "upsert"),
        ("approve", "role: manager", "role: manger", "unknown-role", 5, "Did you mean \"manager\"?"),
        ("approve", "role: manager", "role: support", "dead-end", 5, "only assistant"),
        ("approve", "== \"approve\"", "== \"aprove\"", "type-error", 10, "Did you mean \"approve\"?"),
        ("approve", "  - then: refund-declined\n", "", "gap", 10, "verdict is \"decline\""),
        ("approve", "not-by:", "allowed-tools: file-store\nnot-by:", "ungated-tool", 6, "[gate]"),
        ("find-order", "- then:", "- when: amount >= 50\n    then:", "overlap", 18, "amount is 50"),
        ("request", "amount <= 0", "reason <= 0", "type-error", 10, "Cannot compare text"),
        ("notify", "role:", "rol:", "load", 6, "Did you mean \"role\"?"),
    ];
    let project = Project::example();
    for (slice, good, bad, kind, line, words) in slips {
        let file = format!("skills/refund/{slice}/SKILL.md");
        let text = project.read(&file);
        assert!(text.contains(good), "{good}");
        project.write(&file, text.replace(good, bad));
        let (findings, answer) = check(&project, &[]);
        assert_eq!(findings.first(), Some(&format!("{kind} {file}:{line}")), "{answer:#}");
        assert!(findings.len() == 1 || kind == "load", "{answer:#}");
        let said = ["message", "fix"].map(|key| answer["findings"][0][key].as_str().unwrap());
        assert_says(&said.join(" "), &[words]);
        project.write(&file, text);
    }
}

#[test]
fn faulty_settings_and_examples_are_findings_too() {
    let project = Project::example();
    project.write("skills/refund/examples/new.yaml", "version: 1\nexample: []\n");
    project.write("stagehost.toml", "[gate]\ntools = [\"json-wrote\"]\n");
    assert_eq!(
        check(&project, &[]).0[1..],
        ["load skills/refund/examples/new.yaml:2", "unknown-tool stagehost.toml:2"]
    );
    project.write("stagehost.toml", "\n[gate\n");
    assert_eq!(check(&project, &[]).0, ["load stagehost.toml:2"]);
}

#[test]
fn checking_writes_nothing_and_reaches_no_server() {
    let (project, mock) = (Project::new(), Mock::start(|_| Answer::HangUp));
    let settings =
        format!("template = \"github_default\"\n[servers.chat]\nurl = \"http://127.0.0.1:{}/mcp\"\n", mock.port);
    project.write("stagehost.toml", settings);
    project.slice("p/a", "role: any\njobs:\n  - tool: chat_post\n  - tool: jira_get_issue\nthen: done");
    let (findings, answer) = check(&project, &[]);
    assert_eq!(findings, ["unknown-tool skills/p/a/SKILL.md:7"]);
    assert_says(answer["notes"][0]["message"].as_str().unwrap(), &["chat_post is not checked"]);
    assert!(mock.received().is_empty() && !project.path(".stagehost").exists());
}

#[test]
fn a_process_is_drawn_as_mermaid_and_given_as_data() {
    let project = Project::example();
    let drawn = project.run(&["check", "--graph"]).success().stdout;
    assert_says(&drawn, &["```mermaid\nflowchart TD\n", "n0[\"request<br>by support\"]", "-.->|\"after 48h\"|"]);
    let graph = check(&project, &["--graph"]).1["graphs"][0].take();
    assert_eq!(graph["nodes"][0], json!({ "id": "n0", "kind": "entry", "name": "request", "role": "support" }));
    assert_eq!(graph["edges"][0], json!({ "from": "n0", "to": "n1", "kind": "publishes", "label": "otherwise" }));
}
