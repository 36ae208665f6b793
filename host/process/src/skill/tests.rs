use serde_json::{Value, json};

use crate::expression::Scope;
use crate::facts::FactKind;
use crate::{Action, Facts, Kind, Loaded, Process, Prompt, Severity, SourceFile, load_folder};

const REQUEST: &str = "---
role: Customer
facts:
  order-value: { type: decimal, minimum: 0 }
  reason: { enum: [damaged, no], description: Why. }
  version: { type: text, default: 1.10 }
  photos: { type: list, items: text, optional: true }
then: [RefundRequested]
---
Ask for a refund.
";

const APPROVE: &str = r#"---
name: approve
description: Approve it.
license: MIT
x-team: payments
given:
  - refund_requested
  - any: [Goods Returned, slice-errored]
Role: any
notBy: Request
allowed_tools: pay_*, notify
guards:
  pay_out: args.amount <= order_value
external:
  goods-returned: { parcel: text }
jobs:
  - tool: look_up
    with: &shared { id: "31", n: 31, zip: 007, on: no, day: 2026-06-01, sum: "${1 + 1}", none: }
    as: order
    retries: 2
  - { tool: notify, with: *shared }
run-as: Clerk
scenarios:
  - when: order_value > 100
    error: Too much.
  - when: True
    then: refund-approved
    set: { fee: "${order_value * 0.1}" }
deadline: { after: 1h30m, then: refund-expired }
---
"#;

fn load(files: &[(&str, &str)]) -> Loaded {
    let files: Vec<_> =
        files.iter().map(|(path, text)| SourceFile { path: (*path).into(), text: (*text).into() }).collect();
    load_folder("refund", &files)
}

fn refund() -> Process {
    let loaded = load(&[("2-approve/skill.md", APPROVE), ("request/SKILL.md", REQUEST)]);
    assert_eq!(loaded.problems, []);
    loaded.process.unwrap()
}

/// Loads `keys` as the frontmatter of a slice beside `request`, so its first key is on line 2.
fn load_slice(keys: &str) -> Loaded {
    load(&[("request/SKILL.md", REQUEST), ("step/SKILL.md", &format!("---\n{keys}\n---\n"))])
}

#[track_caller]
fn assert_problem(loaded: &Loaded, severity: Severity, line: usize, part: &str) {
    let [problem] = &loaded.problems[..] else { panic!("wanted only {part:?}, got {:#?}", loaded.problems) };
    assert!(
        problem.severity == severity && problem.line == line && problem.message.contains(part),
        "{part}: {problem}"
    );
    assert_eq!(loaded.process.is_some(), severity == Severity::Warning);
}

#[test]
fn an_entry_slice_takes_its_name_from_its_folder() {
    let process = refund();
    let request = process.slice("request").unwrap();
    assert!(request.starts_a_run());
    assert_eq!((&*request.tool_name, &*request.prompt), ("refund--request", "Ask for a refund."));
    assert_eq!(request.role.as_deref(), Some("customer"));
    assert_eq!(Vec::from_iter(request.outcomes()), ["refund-requested"]);
    assert!(matches!(request.facts[1].kind, FactKind::Choice(_)));
    assert_eq!(
        Value::from_iter(request.facts.iter().map(|fact| json!([fact.name, fact.required, fact.schema()]))),
        json!([
            ["order-value", true, { "type": "number", "minimum": 0 }],
            ["reason", true, { "type": "string", "enum": ["damaged", "no"], "description": "Why." }],
            ["version", false, { "type": "string", "default": "1.10" }],
            ["photos", false, { "type": "array", "items": { "type": "string" } }],
        ])
    );
}

#[test]
fn every_key_reaches_the_model() {
    let process = refund();
    let slice = process.slice("2-approve").unwrap();
    assert_eq!((&*slice.name, &*slice.description, slice.kind), ("approve", "Approve it.", Kind::Interface));
    assert_eq!((slice.role.as_deref(), slice.run_as.as_deref()), (None, Some("clerk")));
    assert_eq!(slice.triggers[0].events, [vec!["refund-requested"], vec!["goods-returned", "slice-errored"]]);
    assert_eq!(slice.not_by, ["request"]);
    assert_eq!(slice.allowed_tools, ["pay_*", "notify"]);
    assert_eq!((&*slice.guards[0].0, slice.guards[0].1.source()), ("pay_out", "args.amount <= order_value"));
    assert_eq!(process.externals["goods-returned"][0].name, "parcel");
    assert_eq!(slice.scenarios[0].error.as_deref(), Some("Too much."));
    assert_eq!((slice.scenarios[1].conditions.len(), &*slice.scenarios[1].set[0].0), (1, "fee"));
    assert_eq!(Vec::from_iter(slice.publishes()), ["refund-approved", "refund-expired"]);
    assert_eq!(slice.deadline.as_ref().unwrap().after_ms, 5_400_000);
    assert_eq!(Vec::from_iter(slice.jobs.iter().map(|job| (&*job.name, job.retries))), [("look_up", 2), ("notify", 0)]);
}

#[test]
fn yaml_scalars_keep_the_type_that_they_seem_to_have() {
    for job in &refund().slice("approve").unwrap().jobs {
        let Action::Tool { with, .. } = &job.action else { panic!("{job:?} calls no tool") };
        assert_eq!(
            with.render(Scope { facts: &Facts::new(), args: None, now: 0 }),
            Ok(json!({ "id": "31", "n": 31, "zip": "007", "on": "no", "day": "2026-06-01", "sum": 2, "none": null }))
        );
    }
}

#[test]
fn a_slice_with_no_outcome_still_has_a_scenario() {
    let process = load_slice("given: refund-requested").process.unwrap();
    let slice = process.slice("step").unwrap();
    assert_eq!((slice.kind, slice.scenarios.len(), slice.publishes().count()), (Kind::Automated, 1, 0));
}

#[test]
fn an_ordinary_skill_is_a_prompt_and_may_have_references() {
    let skill = "---\ndescription: Style.\nallowed-tools: Bash(git:*)\nhooks: {a: b}\n---\nBe brief.";
    let loaded = load(&[("SKILL.md", skill), ("references/more.md", "More.")]);
    assert_eq!(
        loaded.prompts,
        [Prompt { name: "refund".into(), description: "Style.".into(), body: "Be brief.".into() }]
    );
    assert!(loaded.process.is_none() && loaded.problems.is_empty());
}

#[test]
fn each_mistake_is_one_error_on_its_line() {
    for (keys, line, part) in [
        ("name: step\nthen: done", 3, "neither role nor given"),
        ("role: a\nnot-bye: request", 3, "Did you mean \"not-by\"?"),
        ("role: a\nnot-by: [request]\nnot_by: []", 4, "appears twice"),
        ("role: a\nrole: b", 3, "appears twice"),
        ("role: a\nnot-by:\n  - requets", 4, "Did you mean \"request\"?"),
        ("role: a\nnot-by:\n\nthen: done", 3, "is empty"),
        ("role:\ngiven: a", 2, "is empty"),
        ("role: [a, b]", 2, "one piece of text"),
        ("role: a\nname: Request", 3, "also called"),
        ("role: a\nname: a--b", 3, "\"--\""),
        ("role: a\nallowed-tools: pay", 3, "only starts a run"),
        ("role: a\ndeadline: {after: 1h, then: late}", 3, "only starts a run"),
        ("given: []", 2, "would never run"),
        ("given: a, b", 2, "not an event's name"),
        ("given: [{any: []}]", 2, "names no event"),
        ("given: a\nfacts: {n: text}", 3, "automated"),
        ("given: a\nnot-by: request", 3, "automated"),
        ("given: a\nallowed-tools: pay", 3, "automated"),
        ("given: a\nrole: a\nallowed-tools: pay_out\nguards:\n  pay_otu: 'true'", 6, "Did you mean \"pay_out\"?"),
        ("given: a\nthen: SliceErrored", 3, "Only the host"),
        ("given: a\nthen: b\nscenarios: [{then: c}]", 3, "not both"),
        ("given: a\nscenarios: []", 3, "is empty"),
        ("given: a\nscenarios:\n  - when: a >\n    then: b", 4, "Syntax error"),
        ("given: a\nscenarios:\n  - when:\n    then: b", 4, "is empty"),
        ("given: a\nscenarios:\n  - when: !paid\n    then: b", 4, "leading !"),
        ("given: a\nscenarios:\n  - when: otherwise", 4, "name of a fact"),
        ("given: a\nscenarios:\n  - then: b\n    error: No.", 5, "publishes and sets nothing"),
        ("given: a\njobs:\n  - with: {}", 4, "names no tool"),
        ("given: a\njobs:\n  - tool: t\n    retries: 21", 5, "from 0 to 20"),
        ("given: a\njobs:\n  - tool: t\n    with:\n      a: 1\n      b: [x, '${nope(}']", 7, "Syntax error"),
        ("given: a\njobs:\n  - tool: t\n    with: { a: ${x} }", 5, "not valid YAML"),
        ("given: a\ndeadline: {after: 24, then: late}", 3, "not a duration"),
        ("given: a\ndeadline: {after: 0s, then: late}", 3, "at least 1ms"),
        ("given: a\nexternal: [refund-requested]", 3, "\"request\" publishes it"),
        ("role: a\nfacts:\n  n: decimel", 4, "Did you mean \"decimal\"?"),
        ("role: a\nfacts:\n  n: {type: text, optinal: true}", 4, "Did you mean \"optional\"?"),
        ("role: a\nfacts:\n  n: {type: integer, default: 1.5}", 4, "default is refused"),
        ("role: a\nfacts:\n  n: {type: text, pattern: '('}", 4, "not a valid JSON Schema"),
        ("role: a\nfacts:\n  a-b: text\n  aB: text", 5, "the same fact"),
        ("role: a\nx-loop: &a [*a]", 3, "alias"),
        ("- role", 2, "not a map"),
    ] {
        assert_problem(&load_slice(keys), Severity::Error, line, part);
    }
    assert_problem(&load(&[("a/SKILL.md", "Hello")]), Severity::Error, 1, "no frontmatter");
    assert_problem(&load(&[("a/SKILL.md", "---\nrole: a\n")]), Severity::Error, 1, "never closed");
}

#[test]
fn warnings_leave_the_process_usable() {
    let unreachable = load_slice("given: a\nscenarios:\n  - then: b\n  - when: x\n    then: c");
    assert_problem(&unreachable, Severity::Warning, 5, "never reached");
    assert_problem(&load(&[("a/SKILL.md", "---\ngiven: a\n---")]), Severity::Warning, 1, "Nothing can start");
    assert_problem(&load(&[("SKILL.md", REQUEST)]), Severity::Warning, 1, "top of the process's folder");
    let stray = load(&[("approve.md", APPROVE), ("request/SKILL.md", REQUEST), ("request/notes.md", "")]);
    assert_problem(&stray, Severity::Warning, 1, "ignored");
}

#[test]
fn all_problems_of_a_file_are_reported_in_line_order() {
    let loaded = load_slice("role: a\nnot-by: nobody\nfacts: {n: wat}\nthen: slice-errored\ncolour: red");
    assert_eq!(Vec::from_iter(loaded.problems.iter().map(|problem| problem.line)), [3, 4, 5, 6]);
}

#[test]
fn oversized_input_is_refused() {
    let doubling: String = (1..30).map(|n| format!(", &a{n} [*a{0}, *a{0}]", n - 1)).collect();
    let deepening: String = (1..40).map(|n| format!(", &a{n} [*a{}]", n - 1)).collect();
    for (keys, part) in [
        (format!("x-a: [&a0 x{doubling}]"), "over 1 MiB"),
        (format!("x-a: [&a0 x{deepening}]"), "nests more than"),
        (format!("x-a: {}{}", "[".repeat(100), "]".repeat(100)), "nests more than"),
        (format!("jobs: [{}]", "{tool: t}, ".repeat(101)), "more than 100 jobs"),
    ] {
        assert_problem(&load_slice(&format!("role: a\n{keys}")), Severity::Error, 3, part);
    }
    let paths: Vec<_> = (0..501).map(|n| format!("s{n}/SKILL.md")).collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "---\nrole: a\n---")).collect();
    assert_problem(&load(&files), Severity::Error, 1, "more than 500 slices");
}

#[test]
fn a_mutated_file_loads_or_says_where_it_is_wrong() {
    let alphabet: Vec<char> = "\n\t :-[]{},&*!|>'\"#$?é0".chars().collect();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..600 {
        let mut letters: Vec<char> = [REQUEST, APPROVE][round % 2].chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..letters.len());
            let end = letters.len().min(start + random.usize(..6));
            letters.splice(start..end, random.choice(&alphabet).copied());
        }
        let text = String::from_iter(letters);
        let loaded = load(&[("request/SKILL.md", REQUEST), ("step/SKILL.md", &text)]);
        assert_eq!(loaded.process.is_none(), loaded.problems.iter().any(|problem| problem.severity == Severity::Error));
        for problem in loaded.problems {
            assert!((1..=text.lines().count()).contains(&problem.line) && !problem.fix.is_empty(), "{problem}\n{text}");
        }
    }
}

#[test]
fn the_example_in_the_manual_loads() {
    let blocks = include_str!("../../../../docs/skills.md").split("```yaml\n").skip(1);
    let texts = blocks.filter_map(|block| block.split("```").next());
    let loaded =
        load(&Vec::from_iter(["request/SKILL.md", "triage/SKILL.md", "review/SKILL.md"].into_iter().zip(texts)));
    assert_eq!(loaded.problems, []);
    assert_eq!(loaded.process.unwrap().slices.len(), 3);
}
