//! `stagehost test`.

use serde_json::{Value, json};

use crate::support::{Answer, Mock, Project, assert_says};

const REFUNDS: &str = "skills/refund/examples/refunds.yaml";

/// For each example, its failures as `LINE WHAT: EXPECTED / GOT`.
fn failures(project: &Project) -> Vec<Vec<String>> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let one =
        |it: &Value| format!("{} {}: {} / {}", it["line"], text(&it["what"]), text(&it["expected"]), text(&it["got"]));
    let output = project.run(&["test", "--json"]);
    let answer = output.json();
    let examples = answer["examples"].as_array().unwrap().iter();
    let all: Vec<Vec<String>> =
        examples.map(|it| it["failures"].as_array().unwrap().iter().map(one).collect()).collect();
    assert_eq!(output.code, i32::from(all.iter().any(|failures| !failures.is_empty())), "{output:?}");
    all
}

#[test]
fn the_examples_of_the_example_processes_pass_and_reach_every_scenario() {
    let output = Project::new().run(&["test", "--every-scenario", "--project", env!("CARGO_MANIFEST_DIR")]).success();
    assert_says(&output.stdout, &["ok     refund: ", "ok     ship-a-change: ", " passed, 0 failed."]);
}

#[test]
fn examples_change_neither_the_files_nor_the_journal_nor_the_process() {
    let project = Project::example();
    let before = (project.journal(), project.read("data/refunds.json"));
    project.run(&["test"]).success();
    project.write(REFUNDS, format!("{}# More.\n", project.read(REFUNDS)));
    assert_eq!((project.journal(), project.read("data/refunds.json")), before);
}

#[test]
fn a_junit_report_has_every_reason_to_fail() {
    let (project, rules) = (Project::example(), "skills/refund/find-order/SKILL.md");
    project.write(rules, project.read(rules).replace("amount <= 50", "amount <= 5"));
    project.write("skills/refund/examples/broken.yaml", "- [");
    assert_eq!(project.run(&["test", "--every-scenario", "--junit", "out/examples.xml"]).code, 2);
    let failed = r#"<failure message="FAILED refund: A small refund is paid at once">"#;
    assert_says(&project.read("out/examples.xml"), &[failed, "broken.yaml", "<error ", "no example reached it"]);
}

#[test]
fn an_edited_rule_fails_its_example_at_the_line_of_the_expectation() {
    let (project, rules) = (Project::example(), "skills/refund/find-order/SKILL.md");
    project.write(rules, project.read(rules).replace("amount <= 50", "amount <= 5"));
    let output = project.run(&["test", "SMALL"]);
    assert_eq!(output.code, 1);
    let expected = "FAILED refund: A small refund is paid at once
  skills/refund/examples/refunds.yaml:21: events
    expected: [refund-requested, refund-approved, refund-paid]
    got:      [refund-requested, approval-needed]
  skills/refund/examples/refunds.yaml:23: file data/refunds.json
    expected: [{\"order\":\"A-1001\",\"amount\":39.9}]
    got:      []

0 passed, 1 failed.
";
    assert_eq!(output.stdout, expected);
    assert_eq!(project.run(&["test", "no such name"]).code, 2);
}

#[test]
fn scenarios_that_no_example_reached_are_listed() {
    let project = Project::new();
    project.slice("p/a", "role: any\nfacts: {n: integer}\nscenarios:\n  - {when: n > 1, then: big}\n  - then: small");
    project.slice("p/b", "given: big\nrole: any\nthen: seen\ndeadline: {after: 1h, then: late}");
    let example = "version: 1\nexamples:\n  - name: Big\n    steps: [{complete: a, facts: {n: 2}}, {complete: b}]";
    project.write("skills/p/examples/one.yml", format!("\u{feff}{}", example.replace('\n', "\r\n")));
    let listed = "No example reached 2 scenarios:
  skills/p/a/SKILL.md:8: a, otherwise
  skills/p/b/SKILL.md:7: b, its deadline";
    assert_says(&project.run(&["test"]).success().stdout, &[listed]);
    assert_eq!(project.run(&["test", "--every-scenario"]).code, 1);

    project.write("skills/p/examples/two.yaml", example.replace("facts", "fact"));
    let output = project.run(&["test"]);
    assert_eq!(output.code, 2);
    assert_says(&output.stderr, &["skills/p/examples/two.yaml:4: error", "Did you mean \"facts\"?"]);
}

#[test]
fn the_example_answers_for_hosts_and_servers_and_nothing_is_sent() {
    let (project, mock) = (Project::new(), Mock::start(|_| Answer::HangUp));
    let url = format!("http://127.0.0.1:{}", mock.port);
    project.write("stagehost.toml", format!("[servers.chat]\nurl = \"{url}/mcp\"\n"));
    project.write("connectors/http-request.toml", format!("[http]\nallow = [\"{url}\"]\n"));
    project.slice("p/a", "role: any\nthen: asked");
    let jobs = format!(
        "  - {{tool: http-get, with: {{url: \"{url}/rate\"}}, as: rate}}\n  \
         - {{tool: chat_post, with: {{text: \"${{rate.body.eur}}\"}}, retries: 1}}"
    );
    project.slice("p/b", &format!("given: asked\njobs:\n{jobs}\nthen: told"));
    let examples = r#"version: 1
examples:
  - name: The second try gets through
    answers:
      - &rate { request: "GET */rate", body: { eur: 1.1 } }
      - { tool: chat_post, error: Busy., times: 1 }
      - { tool: chat_post, with: { text: 1.1 } }
    steps: [{ complete: a, expect: { events: [asked, told], facts: { rate: { status: 200 } } } }]
  - name: An outage fails the run
    answers: [*rate, { tool: chat_post, error: Busy. }]
    steps: [{ complete: a, expect: { reason: busy } }]
  - name: A failure that is not expected
    answers: [*rate, { tool: chat_post, error: Busy. }]
    steps: [{ complete: a }]
  - name: No answer for the request
    steps: [{ complete: a }]
  - name: Other arguments
    answers: [*rate, { tool: chat_post, with: { text: 2 } }]
    steps: [{ complete: a }]
  - name: An answer that nothing asks for
    answers: [*rate, { tool: chat_post }, { model: anything, says: true }]
    steps: [{ complete: a }]
"#;
    project.write("skills/p/examples/all.yaml", examples);
    let expected = [
        vec![],
        vec![],
        vec!["14 the run: that it goes on / failed: chat_post failed in \"b\": Busy.".to_owned()],
        vec![format!("16 the outside: only what is under answers / GET {url}/rate")],
        vec!["19 the outside: only what is under answers / chat_post is called with {\"text\":1.1}".into()],
        vec!["21 calls that this answer fits: 1 or more / 0".into()],
    ];
    assert_eq!(failures(&project), expected);
    assert!(mock.received().is_empty());
}

#[test]
fn an_outcome_model_is_tested_with_what_the_model_says_and_outside_events() {
    let project = Project::new();
    let rule = json!({ "evaluationMode": "llm", "llmPrompt": "The note is polite" });
    let stamp = json!({ "name": "thanked", "facts": [{ "name": "day", "calculatedValue": "TODAY()" }] });
    let model = json!({ "externalOutcomes": [{ "name": "paid" }], "slices": [
        { "name": "ask", "interface": { "facts": [{ "id": "f", "name": "note" }] }, "command": {},
          "scenarios": [{ "whenBusinessRules": [rule], "then": [{ "name": "asked" }] }] },
        { "name": "thank", "scenarios": [{ "given": [{ "name": "asked" }, { "name": "paid" }], "then": [stamp] }] },
    ] });
    project.write("skills/p/p.json", model.to_string());
    let examples = "version: 1
now: 2026-06-01
examples:
  - name: Polite at the second try
    steps:
      - { complete: ask, answers: { model: polite, says: false }, expect: { refused: no scenario } }
      - { complete: ask, answers: { model: polite, says: true }, expect: { status: waiting } }
      - advance: 2d
      - { publish: paid, expect: { events: [paid, thanked], facts: { day: 2026-06-03 } } }
  - name: No word from the model
    steps: [{ complete: ask }]
";
    project.write("skills/p/examples/all.yaml", examples);
    let unanswered = "11 the outside: only what is under answers / the model is asked \"The note is polite\"";
    assert_eq!(failures(&project), [vec![], vec![unanswered.to_owned()]]);
}
