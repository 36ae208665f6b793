//! What a slice becomes.

use serde_json::{Value, json};

use crate::facts::FactKind;
use crate::outcome::fixtures::*;
use crate::{Action, Condition, Kind, Rule, Slice};

/// Triggers as `a & b|c`, with ` if` after one that has a condition.
fn triggers(slice: &Slice) -> Vec<String> {
    let describe = |trigger: &crate::Trigger| {
        let items: Vec<String> = trigger.events.iter().map(|item| item.join("|")).collect();
        items.join(" & ") + if matches!(trigger.condition, Condition::Always) { "" } else { " if" }
    };
    slice.triggers.iter().map(describe).collect()
}

fn given(events: &[&str], rest: Value) -> Value {
    with(json!({ "given": events.iter().map(|event| json!({ "name": event })).collect::<Value>() }), rest)
}

fn form() -> Value {
    with(automation(), json!({ "interface": {}, "command": {} }))
}

#[test]
fn kind_and_role_follow_the_patterns() {
    for (written, kind, role) in [
        (with(form(), json!({ "role": " Clerk " })), Kind::Interface, Some("clerk")),
        (with(automation(), json!({ "interface": {}, "role": "" })), Kind::Interface, None),
        (json!({ "name": "show", "interface": {}, "command": null, "role": 7 }), Kind::View, Some("7")),
        (with(automation(), json!({ "interface": null, "surprise": [1] })), Kind::Automated, None),
    ] {
        let slice = second(written);
        assert_eq!((slice.kind, slice.role.as_deref()), (kind, role));
    }
}

#[test]
fn triggers_come_from_given_before_anything_else() {
    let rules = json!({ "givenBusinessRules": [{ "factId": "f-amount", "operator": "is not empty" }] });
    let both = json!({ "scenarios": [given(&["Ordered", "b"], rules), given(&["c"], json!({ "error": "no" }))] });
    let only_errors = json!({ "scenarios": [given(&["c"], json!({ "error": "no" })), {}] });
    let none = json!({ "scenarios": [], "queries": [{ "outcomes": [{ "name": "q" }, { "name": "r" }] }] });
    let view = json!({ "name": "price", "interface": {} });
    for (base, changes, from_prompt, expected) in [
        (automation(), &both, "x", vec!["ordered & b", "c"]),
        (form(), &both, "x", vec!["ordered & b if"]),
        (form(), &only_errors, "", vec!["c"]),
        (automation(), &none, "x | y", vec!["x|y"]),
        (automation(), &none, "", vec!["q|r"]),
        (view, &none, "", vec!["q|r"]),
        (form(), &none, "ordered | x", vec!["ordered"]),
        (form(), &none, "priced | x", vec![]),
    ] {
        let prompt = file("price/price.md", &format!("---\ntriggers_on_event: {from_prompt}\n---"));
        let process = process(&json!({ "slices": [entry(), with(base, changes.clone())] }), &[prompt]);
        assert_eq!(triggers(&process.slices[1]), expected, "{changes} with {from_prompt}");
    }
}

#[test]
fn a_linked_external_event_is_awaited_too() {
    let externals =
        json!([{ "id": "e", "name": "Paid", "facts": declare(&["receipt"]) }, { "id": "d", "name": "declined" }]);
    let link = |from| json!({ "type": "external", "fromId": from, "toId": "q" });
    let either = json!([given(&["paid"], json!({})), given(&["declined"], json!({}))]);
    for (scenarios, links, expected, first_given) in [
        (json!([given(&["ordered"], json!({}))]), json!([link("e")]), vec!["ordered & paid"], vec!["ordered", "paid"]),
        (json!([]), json!([link("e")]), vec!["ordered & paid"], vec!["paid"]),
        (either, json!([link("e"), link("d")]), vec!["paid", "declined"], vec!["paid"]),
    ] {
        let queries = json!([{ "id": "q", "outcomes": [{ "name": "ordered" }] }]);
        let slice = with(automation(), json!({ "scenarios": scenarios, "queries": queries, "outcomeLinks": links }));
        let process = process(&json!({ "slices": [entry(), slice], "externalOutcomes": externals }), &[]);
        assert_eq!(triggers(&process.slices[1]), expected);
        assert_eq!(process.slices[1].scenarios[0].given, first_given);
        assert_eq!(process.externals["paid"][0].name, "receipt");
        assert!(process.slices[1].scope.as_ref().unwrap().contains(&"receipt".into()));
    }
}

#[test]
fn scenarios_keep_their_rules_and_get_unique_ids() {
    let llm = json!({ "evaluationMode": "llm", "llmPrompt": "It is urgent", "operator": "nonsense" });
    let slice = second(with(
        automation(),
        json!({ "scenarios": [
            { "id": "s", "givenBusinessRule": "It is a weekday", "whenBusinessRules": [llm], "whenBusinessRuleLogic": "Or" },
            { "id": "s", "whenBusinessRules": [], "error": " ", "then": [{ "name": "Priced" }] },
            { "error": "no" },
        ] }),
    ));
    let [ruled, plain, failing] = slice.scenarios.as_slice() else { panic!("{slice:?}") };
    assert_eq!([&ruled.id, &plain.id, &failing.id], ["s", "s-2", "scenario-3"]);
    let [Condition::AllOf(free), Condition::AnyOf(asked)] = ruled.conditions.as_slice() else { panic!("{ruled:?}") };
    assert!(matches!(free.as_slice(), [Rule::Model(text)] if text == "It is a weekday"));
    assert!(matches!(asked.as_slice(), [Rule::Model(text)] if text == "It is urgent"));
    assert!(plain.conditions.is_empty() && plain.error.is_none());
    assert_eq!(plain.then[0].facts.iter().map(|fact| &fact.name).collect::<Vec<_>>(), ["amount", "price"]);
}

#[test]
fn a_default_is_a_formula_only_when_marked() {
    for (keys, expected) in [
        (json!({ "defaultValue": "$1,200", "valueType": "numeric" }), Some(json!("1200"))),
        (json!({ "defaultValue": "unknown", "valueType": "numeric" }), Some(json!("unknown"))),
        (json!({ "defaultValue": "@amount" }), Some(json!("@amount"))),
        (json!({ "defaultValue": "@amount", "defaultIsFormula": true }), Some(json!(4))),
        (json!({ "defaultValue": 3 }), Some(json!("3"))),
        (json!({ "defaultValue": " ", "calculatedValue": "" }), None),
    ] {
        let outcomes = json!([{ "name": "priced", "facts": [with(json!({ "name": "price" }), keys)] }]);
        let slice = second(with(automation(), json!({ "outcomes": outcomes })));
        let fact = &slice.scenarios[0].then[0].facts[0];
        let known = facts(json!({ "amount": 4 }));
        assert_eq!(fact.default.as_ref().and_then(|default| default.evaluate(&known, NOW).unwrap()), expected);
        assert!(fact.calculated.is_none());
    }
}

#[test]
fn an_actor_hands_in_only_what_has_no_other_source() {
    let calculated = |formula| json!({ "outcomes": [{ "name": "priced", "facts": [{ "name": "price", "calculatedValue": formula }] }] });
    let elsewhere = json!({ "name": "score", "outcomes": [outcome("scored", &["risk"])] });
    for (changes, expected) in [
        (json!({}), vec!["price"]),
        (json!({ "interface": { "facts": declare(&["customer", "note"]) } }), vec!["note", "price"]),
        (json!({ "command": { "facts": declare(&["amount"]) } }), vec!["amount", "price"]),
        (json!({ "facts": declare(&["customer", "risk", "note"]) }), vec!["price", "note"]),
        (json!({ "command": { "job": { "toolId": "quote" } } }), vec![]),
        (json!({ "command": { "job": { "toolId": "save", "inputMappings": { "a": "f-price" } } } }), vec!["price"]),
        (
            json!({ "command": { "job": { "toolId": "log" } }, "interface": { "facts": declare(&["price"]) } }),
            vec!["price"],
        ),
        (calculated("9"), vec![]),
        (calculated("price * 2"), vec!["price"]),
    ] {
        let process = process(&json!({ "slices": [entry(), with(form(), changes.clone()), elsewhere] }), &[]);
        assert_eq!(process.slices[1].facts.iter().map(|fact| &fact.name).collect::<Vec<_>>(), expected, "{changes}");
    }
}

#[test]
fn value_types_become_kinds() {
    let declared = json!([
        { "name": "a", "valueType": "Number" }, { "name": "b", "valueType": "date" },
        { "name": "c", "options": ["x", { "value": "y" }] }, { "name": "d", "valueType": "numeric", "collection": true },
        { "name": "e", "valueType": "identifier" },
    ]);
    let slice = second(with(form(), json!({ "interface": { "facts": declared } })));
    let kinds: Vec<&FactKind> = slice.facts.iter().map(|fact| &fact.kind).collect();
    use FactKind::{Any, Choice, Date, Numeric};
    assert!(matches!(kinds[..5], [Numeric, Date, Choice(options), Any, Any] if options == &["x", "y"]), "{kinds:?}");
    assert!(slice.facts.iter().all(|fact| !fact.required && fact.default.is_none()));
}

#[test]
fn scope_is_what_is_declared_named_or_given() {
    let rule = json!({ "factId": "f-risk", "operator": "is empty" });
    let scenario = given(&["ordered"], json!({ "whenBusinessRules": [rule], "then": [{ "name": "priced" }] }));
    let other = json!({ "name": "score", "facts": declare(&["risk", "secret"]) });
    let process =
        process(&json!({ "slices": [entry(), with(automation(), json!({ "scenarios": [scenario] })), other] }), &[]);
    assert_eq!(process.slices[1].scope.as_deref().unwrap(), ["amount", "price", "customer", "risk"]);
}

#[test]
fn jobs_are_the_queries_and_then_the_command() {
    let tool = |name| json!({ "toolId": name });
    let queries = json!([{ "job": tool("a"), "facts": declare(&["stock"]) }, {}, { "text": "Guess", "facts": declare(&["amount", "mood"]) }]);
    for (changes, expected) in [
        (json!({ "queries": queries, "command": { "job": tool("b") } }), vec!["?a>stock", "?Guess>mood", "b>price"]),
        (json!({ "command": { "mode": "Passthrough", "job": tool("b") } }), vec![]),
        (json!({ "command": { "mode": "instruction", "instruction": "Say", "job": tool("b") } }), vec!["Say>price"]),
        (json!({ "automation": { "job": tool("copy") } }), vec![]),
        (
            json!({ "automation": { "jobLink": { "job": tool("c") } }, "command": { "job": tool("b") } }),
            vec!["c>price"],
        ),
        (json!({ "automation": { "mode": "job" }, "command": { "job": tool("b") } }), vec!["b>price"]),
        (json!({ "automation": { "instruction": "Say", "outputFacts": declare(&["x", "y"]) } }), vec!["Say>x,y"]),
        (json!({ "command": { "job": tool("b") }, "scenarios": [] }), vec![]),
    ] {
        let describe = |job: &crate::Job| {
            let what = match &job.action {
                Action::Mapped(mapped) => &mapped.tool,
                Action::Instruction { text, .. } => text,
                Action::Tool { tool, .. } => tool,
            };
            format!("{}{what}>{}", if job.is_query { "?" } else { "" }, job.products().join(","))
        };
        let slice = second(with(automation(), changes.clone()));
        assert_eq!(slice.jobs.iter().map(describe).collect::<Vec<_>>(), expected, "{changes}");
    }
}
