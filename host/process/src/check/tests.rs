use serde_json::{Value, json};

use super::*;
use crate::engine::{Actor, Engine, Moment};
use crate::load_folder;
use crate::run::Run;

fn skill_files(slices: &[(&str, &str)]) -> Vec<SourceFile> {
    let file = |(name, keys): &(&str, &str)| SourceFile {
        path: format!("{name}/SKILL.md"),
        text: format!("---\n{keys}\n---\n"),
    };
    slices.iter().map(file).collect()
}

fn checked(files: &[SourceFile]) -> (Process, Report) {
    let loaded = load_folder("p", files);
    let process = loaded.process.unwrap_or_else(|| panic!("{:?}", loaded.problems));
    let tool = KnownTool {
        names: vec!["look".into()],
        input_schema: json!({}),
        writes: false,
        is_gated: false,
        is_a_job: true,
    };
    let report = check(&process, files, &Surroundings { tools: vec![tool], ..Surroundings::default() });
    (process, report)
}

/// Each finding as `KIND FILE:LINE EXAMPLE`.
fn brief(report: &Report) -> Vec<String> {
    let one = |it: &Finding| {
        let example = it.example.as_ref().map(|example| format!(" {}", json!(example))).unwrap_or_default();
        format!("{:?} {}:{}{example}", it.kind, it.problem.file.trim_end_matches("/SKILL.md"), it.problem.line)
    };
    report.findings.iter().map(one).collect()
}

#[track_caller]
fn assert_finds(slices: &[(&str, &str)], expected: &[&str]) -> Report {
    let (_, report) = checked(&skill_files(slices));
    assert_eq!(brief(&report), expected, "{report:#?}");
    report
}

/// An entry slice with one fact `x`, whose scenarios start on line 5.
fn rules(kind: &str, conditions: &[&str]) -> String {
    let scenarios = conditions.iter().enumerate().map(|(at, when)| format!("\n  - {{when: '{when}', then: e{at}}}"));
    format!("role: any\nfacts: {{x: {kind}}}\nscenarios:{}", scenarios.collect::<String>())
}

#[test]
fn gaps_and_overlaps_follow_the_type_of_the_fact() {
    let cases: [(&str, &[&str], &[&str]); 15] = [
        ("decimal", &["x < 50", "x > 50"], &[r#"Gap a:5 {"x":50}"#]),
        ("decimal", &["x <= 49", "x >= 50"], &[r#"Gap a:5 {"x":49.5}"#]),
        ("integer", &["x <= 49", "x >= 50"], &[]),
        ("{type: decimal, minimum: 0}", &["x >= 0 && x < 5", "x >= 5"], &[]),
        ("{enum: [a, b, c]}", &[r#"x == "a""#, r#"x in ["b"]"#], &[r#"Gap a:5 {"x":"c"}"#]),
        ("boolean", &["x", "!x"], &[]),
        ("date", &[r#"x < "2026-06-01""#, r#"x > "2026-06-01""#], &[r#"Gap a:5 {"x":"2026-06-01"}"#]),
        ("decimal", &["x <= 50", "x >= 50"], &[r#"Overlap a:6 {"x":50}"#]),
        ("decimal", &["x > 5", "x > 50", "x <= 5"], &[r#"Overlap a:6 {"x":51}"#]),
        ("decimal", &["x > 50", "x > 5", "x <= 5"], &[]),
        ("integer", &["x > 5 && x < 6", "true"], &["Unreachable a:5"]),
        ("{type: text, optional: true}", &[r#"x == "a""#, "true"], &["MissingFact a:5"]),
        ("{type: text, optional: true}", &[r#"has(facts.x) && x == "a""#, "true"], &[]),
        ("text", &["x > 5", "true"], &["TypeError a:5"]),
        ("{enum: [yes, no]}", &[r#"x == "Yes""#, "true"], &["TypeError a:5"]),
    ];
    for (kind, conditions, expected) in cases {
        assert_finds(&[("a", &rules(kind, conditions))], expected);
    }
}

#[test]
fn a_slice_is_tried_only_with_values_that_earlier_slices_let_through() {
    let first = rules("decimal", &["x <= 50", "x > 50"]);
    let small = "given: e0\nscenarios:\n  - {when: x <= 10, then: f}\n  - {when: x > 10 && x <= 50, then: g}";
    assert_finds(&[("a", &first), ("b", small)], &[]);
    assert_finds(&[("a", &first), ("b", &small.replace("e0", "e1"))], &[r#"Gap b:4 {"x":51}"#]);

    let tiers = "given: e0\nscenarios:\n  - {then: f, set: {tier: \"${x > 5 ? 'high' : 'low'}\"}}";
    let both = "given: f\nscenarios:\n  - {when: tier == 'high', then: g}\n  - {when: tier == 'low', then: h}";
    assert_finds(&[("a", &first), ("b", tiers), ("c", both)], &[]);
    assert_finds(&[("a", &first), ("b", tiers), ("c", &both.replace("'low'", "'lo'"))], &[r#"Gap c:4 {"tier":"low"}"#]);
}

#[test]
fn a_fact_from_one_branch_is_missing_after_either_and_there_after_both() {
    let (left, right) = ("given: go\nrole: any\nfacts: {x: text}\nthen: l", "given: go\nrole: any\nthen: r");
    let last = |given: &str| format!("given: {given}\njobs:\n  - tool: look\n    with:\n      id: ${{x}}\nthen: end");
    for (given, expected) in [("[l, r]", &[][..]), ("[{any: [l, r]}]", &["MissingFact d:6"])] {
        assert_finds(&[("a", "role: any\nthen: go"), ("b", left), ("c", right), ("d", &last(given))], expected);
    }
}

#[test]
fn a_rule_beyond_the_analysis_is_a_note_and_what_follows_it_is_still_checked() {
    let first = rules("text", &[r#"x.matches("^A[0-9]$")"#, r#"!x.matches("^A[0-9]$")"#]);
    let next = format!("given: e0\n{}", rules("boolean", &["y"]).replace("{x:", "{y:").replace("e0", "f"));
    let report = assert_finds(&[("a", &first), ("b", &next)], &[r#"Gap b:6 {"y":false}"#]);
    assert!(matches!(&report.notes[..], [note] if note.file == "a/SKILL.md" && note.message.contains("beyond")));
}

#[test]
fn a_scenario_that_could_not_be_tried_raises_no_false_alarm_after_it() {
    let first = rules("{type: text, optional: true}", &["has(facts.x) && size(x) > 20", "true"]);
    let then = "given: e0\njobs: [{tool: look, with: {id: '${x}'}}]\nthen: f";
    assert_finds(&[("a", &first), ("b", then)], &[]);
}

#[test]
fn the_last_slice_of_the_longest_process_is_checked() {
    let step = |at: usize| {
        let (given, last) =
            (if at == 0 { String::new() } else { format!("given: e{at}") }, if at == 499 { ">" } else { ">=" });
        let rules = format!("[{{when: x{at} < 5, then: e{}}}, {{when: x{at} {last} 5, then: end}}]", at + 1);
        (format!("s{at:03}"), format!("{given}\nrole: any\nfacts: {{x{at}: integer}}\nscenarios: {rules}"))
    };
    let slices: Vec<_> = (0..500).map(step).collect();
    let slices: Vec<_> = slices.iter().map(|(name, keys)| (name.as_str(), keys.as_str())).collect();
    assert_finds(&slices, &[r#"Gap s499:5 {"x499":5}"#]);
}

#[test]
fn faults_in_the_flow_of_events_are_found() {
    let choice = rules("boolean", &["x", "!x"]);
    let start = ("a", choice.as_str());
    assert_finds(&[start, ("b", "given: [e0, e1]\nthen: f")], &["Unreachable b:2"]);
    assert_finds(&[start, ("b", "given: e0\nthen: f"), ("c", "given: [f, e1]\nthen: g")], &["Unreachable c:2"]);
    assert_finds(
        &[start, ("b", "given:\n  - e0\n  - e7\nthen: f"), ("c", "given: f\nthen: g")],
        &["UnpublishedEvent b:4", "Unreachable c:2"],
    );
    assert_finds(&[start, ("b", "given: [e0, paid]\nexternal: [paid]\nthen: f")], &[]);
    let again = ("c", "given: f\nrole: any\nthen: g");
    assert_finds(&[start, ("b", "given: {any: [e0, g]}\nthen: f"), again], &["DeadEnd b:2"]);
    assert_finds(
        &[start, ("b", "given: {any: [e0, g]}\nrole: any\nthen: f\ndeadline: {after: 1d, then: late}"), again],
        &[],
    );
    assert_finds(&[start, ("b", "given: e0\nrole: any\nscenarios: [{error: No.}]")], &["DeadEnd b:2"]);
    assert_finds(&[start, ("b", "given: e0\nscenarios:\n  - {when: x, then: f}\n  - {}")], &["DeadEnd b:5"]);
}

#[test]
fn in_the_old_form_two_rules_that_fire_together_overlap() {
    let scenario = |operator: &str, event: &str| json!({ "whenBusinessRules": [{ "factId": "f", "operator": operator, "value": "50" }], "then": [{ "name": event }] });
    let model = json!({ "slices": [{
        "name": "ask", "interface": { "facts": [{ "id": "f", "name": "total", "valueType": "numeric" }] }, "command": {},
        "scenarios": [scenario("is less than or equal to", "small"), scenario("is greater than or equal to", "large")],
    }] });
    let (_, report) = checked(&[SourceFile { path: "p.json".into(), text: model.to_string() }]);
    assert_eq!(brief(&report), [r#"Overlap p.json:1 {"total":50}"#]);
}

#[test]
fn a_gap_is_reported_exactly_when_the_engine_refuses_some_facts() {
    let mut random = fastrand::Rng::with_seed(5);
    let actor = Actor { name: "ann".into(), roles: Vec::new(), has_every_role: true };
    let mut with_gaps = 0;
    for _ in 0..200 {
        let mut test = || {
            let (fact, sign) =
                (random.choice(["x", "y"]).unwrap(), random.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap());
            format!("{fact} {sign} {}", random.i8(-2..3))
        };
        let conditions = [test(), format!("{} && {}", test(), test()), format!("{} || {}", test(), test())];
        let keys = rules("integer, y: decimal", &conditions.each_ref().map(String::as_str));
        let (process, report) = checked(&skill_files(&[("a", &keys)]));
        let is_refused = |facts: &Value| {
            let mut run = Run::new("r", 0);
            let mut engine = Engine::new(&process, &mut run, Moment { now: 0, last_event: 0 });
            let refusal = engine.hand_in(&process.slices[0], &actor, facts.as_object().unwrap(), None).err();
            refusal.is_some_and(|refusal| refusal.to_string().contains("match no scenario"))
        };
        let mut all = (-3..=3).flat_map(|x| (-6..=6).map(move |y| json!({ "x": x, "y": f64::from(y) / 2.0 })));
        let gap = report.findings.iter().find(|it| it.kind == Fault::Gap);
        assert_eq!(gap.is_some(), all.any(|facts| is_refused(&facts)), "{keys}");
        if let Some(gap) = gap {
            let mut example = json!({ "x": 0, "y": 0 });
            example.as_object_mut().unwrap().extend(gap.example.clone().unwrap());
            assert!(is_refused(&example), "{keys}\n{example}");
            with_gaps += 1;
        }
    }
    assert!((20..180).contains(&with_gaps), "{with_gaps}");
}

#[test]
fn a_drawing_keeps_users_text_as_text() {
    let keys = rules("text", &[r#"x == "<b>|`%%#;]""#]);
    let (process, _) = checked(&skill_files(&[("a", &keys), ("b", "given: [e0, {any: [f, g]}]\nthen: end")]));
    let (graph, kinds) = (Graph::of(&process), [NodeKind::Entry, NodeKind::All, NodeKind::Any]);
    assert!(kinds.iter().all(|kind| graph.nodes.iter().any(|node| node.kind == *kind)));
    let drawing = graph.to_mermaid();
    assert!(drawing.contains(r#"n0 -->|"x == #34;#60;b#62;#124;#96;#37;#37;#35;#59;#93;#34;"| n1"#), "{drawing}");
}
