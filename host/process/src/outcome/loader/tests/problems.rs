//! What is reported, and where.

use serde_json::{Value, json};

use crate::Severity::{Error, Warning};
use crate::outcome::fixtures::*;
use crate::{Action, load_folder};

fn when(rule: Value) -> Value {
    json!({ "scenarios": [{ "given": [{ "name": "ordered" }], "whenBusinessRules": [rule], "error": "no" }] })
}

fn then(outcome: Value) -> Value {
    json!({ "scenarios": [{ "given": [{ "name": "ordered" }], "then": [outcome] }] })
}

#[test]
fn a_problem_points_at_the_text_that_caused_it() {
    let link = |from, to| json!({ "queries": [{ "id": "q" }], "outcomeLinks": [{ "type": "external", "fromId": from, "toId": to }] });
    let mistyped = json!({ "name": "priced", "facts": [{ "name": "sum", "calculatedValue": "amuont * 2" }] });
    for (changes, severity, message, on_line) in [
        (when(json!({ "factId": "f-amount", "operator": "equal" })), Error, "Did you mean \"equals\"?", "\"equal\""),
        (when(json!({ "factId": "f-amount" })), Error, "has no \"operator\"", "\"factId\""),
        (when(json!({ "evaluationMode": "LLM", "llmPrompt": " " })), Error, "has no \"llmPrompt\"", "LLM"),
        (when(json!({ "factId": "ghost", "operator": "is empty" })), Warning, "looked up as a name", "ghost"),
        (then(json!({ "name": "Slice Errored" })), Error, "Only the host publishes", "Slice Errored"),
        (then(json!({ "name": "Run Cancelled" })), Error, "Only the host publishes", "Run Cancelled"),
        (then(json!({ "id": "o1" })), Error, "An outcome has no name", "o1"),
        (then(Value::Null), Warning, "publishes nothing", "\"price\""),
        (then(mistyped), Warning, "cannot be read as a formula", "\"sum\""),
        (json!({ "name": "Order" }), Error, "Two slices are called", "Order"),
        (json!({ "name": null, "id": "s2" }), Error, "Slice number 2 has no name", "s2"),
        (json!({ "facts": "many" }), Error, "wrong shape", "many"),
        (json!({ "role": [], "index": 1 }), Error, "found a list, expected text", "role"),
        (json!({ "command": { "mode": "jobs" } }), Error, "Did you mean \"job\"?", "jobs"),
        (json!({ "command": { "mode": "job" } }), Warning, "there is no job", "mode"),
        (json!({ "command": { "job": { "name": "fetch" } } }), Error, "has no \"toolId\"", "fetch"),
        (json!({ "scenarios": [] }), Warning, "Nothing triggers", "\"price\""),
        (json!({ "externalOutcomes": [{ "name": "Ordered" }] }), Warning, "the outside may not", "Ordered"),
        (link("ghost", "q"), Error, "no external outcome", "ghost"),
        (link("x", "ghost"), Warning, "no query's id", "ghost"),
    ] {
        let model = json!({ "slices": [entry(), with(automation(), changes)] });
        let loaded = load(&model, &[]);
        let [problem] = loaded.problems.as_slice() else { panic!("{message}: {:#?}", loaded.problems) };
        let text = format!("{model:#}");
        let line = text.lines().nth(problem.line - 1).unwrap();
        assert!(problem.message.contains(message) && line.contains(on_line), "{problem}\n{line}");
        assert_eq!((problem.severity, loaded.process.is_some()), (severity, severity == Warning), "{problem}");
    }
}

#[test]
fn a_file_that_is_no_model_is_an_error() {
    let too_many = json!({ "slices": vec![json!({}); 501] }).to_string();
    let too_deep = format!("{{\"slices\": [{{\"command\": {}", "{\"job\": ".repeat(5000));
    for (text, line, message) in [
        ("", 1, "not valid JSON"),
        ("{\n\"slices\": [\n{},,\n]}", 3, "not valid JSON"),
        ("{\n\"slices\": {}}", 2, "wrong shape"),
        ("{}", 1, "has no \"slices\""),
        (&too_many, 1, "the limit is 500"),
        (&too_deep, 1, "recursion limit"),
    ] {
        let problem = load_folder("shop", &[file("shop.json", text)]).problems.remove(0);
        assert_eq!((problem.severity, problem.line), (Error, line), "{problem}");
        assert!(problem.message.contains(message), "{problem}");
    }
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all))
        }
        Value::Object(fields) => fields.iter().for_each(|(key, field)| pointers(field, format!("{at}/{key}"), all)),
        _ => {}
    }
    all.push(at);
}

#[test]
fn a_mutated_model_loads_or_says_why_not() {
    let job = json!({ "job": { "toolId": "json-read", "staticParams": { "a": "{{amount}}" } },
        "inputMappings": { "find": "f-customer" }, "outputMappings": { "cost": { "factId": "f-price", "fieldName": "x" } } });
    let price = with(automation(), json!({ "index": 1, "queries": [{ "id": "q", "jobLink": job }] }));
    let check =
        with(when(json!({ "factId": "f-price", "operator": "equals", "value": 1 })), json!({ "name": "check" }));
    let original = json!({
        "slices": [entry(), price, check],
        "externalOutcomes": [{ "id": "e", "name": "paid", "facts": [{ "name": "sum", "options": ["a"] }] }],
        "outcomeLinks": [{ "type": "external", "fromId": "e", "toId": "q" }],
    });
    let junk = [json!(null), json!(""), json!("@é."), json!(-1.5), json!(u64::MAX), json!(true), json!([]), json!({})];
    let mut places = Vec::new();
    pointers(&original, String::new(), &mut places);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..600 {
        let mut model = original.clone();
        for _ in 0..random.usize(1..4) {
            let moved = original.pointer(&places[random.usize(..places.len())]).unwrap();
            let new = if random.bool() { moved } else { &junk[random.usize(..junk.len())] };
            if let Some(old) = model.pointer_mut(&places[random.usize(..places.len())]) {
                *old = new.clone();
            }
        }
        let loaded = load(&model, &[]);
        assert!(loaded.process.is_some() || !loaded.problems.is_empty(), "{model}");
        assert!(loaded.problems.iter().all(|problem| problem.line > 0 && !problem.fix.is_empty()), "{model}");
        for job in loaded.process.iter().flat_map(|process| &process.slices).flat_map(|slice| &slice.jobs) {
            let Action::Mapped(job) = &job.action else { continue };
            assert!(job.arguments(&job.facts_from(&model)).is_object());
        }
    }
}
