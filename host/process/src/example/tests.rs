use serde_json::json;

use super::*;

const FILE: &str = "version: 1
now: 2026-06-01
actors: { Ann: [Support] }
files: { data/a.json: [{ id: 1 }] }
answers:
  - { request: get https://api.example.com/*, body: { ok: true } }
before:
  - { call: look, with: { id: 1 }, keep: found }
examples:
  - name: One
    answers:
      - { model: is late, says: true, times: 1 }
    steps:
      - complete: ask
        facts: { id: \"${found.id}\" }
        expect: { events: [asked], status: waiting, facts: { id: 1 } }
      - advance: 2d
";

#[test]
fn an_example_has_what_the_top_of_its_file_gives() {
    let [example] = &read("a.yaml", FILE).unwrap()[..] else { panic!("not one example") };
    assert_eq!(example.actors, [("ann".to_owned(), vec!["support".to_owned()])]);
    assert_eq!(example.steps.iter().map(|step| step.line).collect::<Vec<_>>(), [8, 14, 17]);
    assert!(example.answers[0].fits_call("model-judge", &json!({ "statement": "The claim IS LATE." })));
    assert!(example.answers[1].fits_request("GET https://api.example.com/a?b", b""));
    assert!(!example.answers[1].fits_request("POST https://api.example.com/a", b""));
}

#[test]
fn a_slip_is_reported_at_its_line() {
    let slips = [
        ("version: 1", "version: 2", 1),
        ("2026-06-01", "soon", 2),
        ("data/a.json", "../a.json", 4),
        ("says: true", "says: maybe", 12),
        ("complete:", "compleet:", 14),
        ("events:", "event:", 16),
        ("waiting", "wating", 16),
        ("2d", "2 moons", 17),
    ];
    for (good, bad, line) in slips {
        let problems = read("a.yaml", &FILE.replace(good, bad)).unwrap_err();
        assert_eq!(problems.iter().map(|problem| problem.line).collect::<Vec<_>>(), [line], "{problems:?}");
    }
}

#[test]
fn a_damaged_file_gives_examples_or_problems_with_a_fix() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1_000 {
        let (mut text, at) = (FILE.to_owned(), random.usize(..FILE.len() - 8));
        text.replace_range(
            at..at + random.usize(..8),
            random.choice(["", "\n", ": ", "[", "~", "- ", "*a", "é"]).unwrap(),
        );
        match read("a.yaml", &text) {
            Ok(examples) => assert!(!examples.is_empty() && examples.iter().all(|it| !it.steps.is_empty()), "{text}"),
            Err(problems) => assert!(problems.iter().all(|it| it.line >= 1 && !it.fix.is_empty()), "{text}"),
        }
    }
}

#[test]
fn a_value_may_have_more_keys_than_expected_but_not_more_items() {
    let got = json!({ "total": "50.0", "paid": "True", "lines": [{ "id": 1, "more": 2 }] });
    assert_eq!(difference(&json!({ "total": 50, "paid": true, "lines": [{ "id": 1.0 }], "note": null }), &got), None);
    assert_eq!(
        difference(&json!({ "lines": [{ "id": 2 }] }), &got),
        Some((".lines.0.id".into(), &json!(2), &json!(1)))
    );
    assert!(difference(&json!({ "lines": [] }), &got).is_some());
}
