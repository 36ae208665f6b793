//! CEL and its templates, an outcome model's formulas and comparisons, and the values of facts.

use std::sync::LazyLock;

use serde_json::{Value, json};
use stagehost_process::expression::{Expression, Scope, Template, parse_duration};
use stagehost_process::facts::{FactKind, FactSpec, parse_date, parse_number};
use stagehost_process::{Condition, Facts, Rule};

use crate::{NOW, processes};

static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let facts = json!({
        "n": 7, "low": i64::MIN, "amount": 0.1, "ok": true, "title": " Fix é, 😀", "due": "2026-06-01",
        "items": [1, "a", null, [2.5], { "k": 1 }], "order": { "id": "A1", "lines": [3, 4] }, "order-value": "$1,000.10",
    });
    serde_json::from_value(facts).unwrap()
});

pub fn expression(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let scope = Scope { facts: &FACTS, args: Some(&FACTS["order"]), now: NOW };
    let render = |text: &str| Template::parse(&text.into()).map(|template| template.render(scope));
    let _ = render(text);
    assert_eq!(render(&text.replace("${", "$${")), Ok(Ok(text.into())), "what is escaped is text");

    let Ok(expression) = Expression::parse(text) else { return };
    let value = expression.evaluate(scope).ok();
    assert_eq!(expression.holds(scope).ok(), value.as_ref().and_then(Value::as_bool));
    if let Ok(bracketed) = Expression::parse(&format!("({}\n)", expression.source())) {
        assert_eq!(bracketed.evaluate(scope).ok(), value, "brackets change nothing");
    }
    // A comment would take in the closing brace.
    if !text.contains("//") {
        assert_eq!(render(&format!("${{{text}}}")).map(Result::ok), Ok(value), "a template finds its end");
    }
    // The checker works out values for the facts from the constants in a rule. It is slow, so it gets one in eight.
    if input.len().is_multiple_of(8) {
        let facts = "{n: integer, amount: decimal, ok: boolean, title: text, due: date, items: list, order: object}";
        let scenarios = json!([{ "when": text, "then": "done" }]);
        processes::load(&[("a/SKILL.md", &format!("---\nrole: any\nfacts: {facts}\nscenarios: {scenarios}\n---\n"))]);
    }
}

/// Its lines are a formula, a value of the fact `x`, and what that is compared with.
pub fn formula(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let mut lines = text.splitn(3, '\n');
    let [formula, given, operand] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let mut facts = FACTS.clone();
    facts.insert("x".into(), serde_json::from_str(given).unwrap_or_else(|_| given.into()));

    let operators = ["is less than", "is greater than", "is less than or equal to", "equals", "does not equal"];
    let rules = operators.map(|operator| json!({ "factId": "x", "operator": operator, "value": operand }));
    let declared =
        ["x", "n", "amount", "order-value"].map(|it| json!({ "id": it, "name": it, "valueType": "numeric" }));
    let then = json!([{ "name": "done", "facts": [{ "name": "total", "calculatedValue": formula }] }]);
    let model = json!({ "slices": [{
        "name": "a", "command": {}, "interface": { "facts": declared }, "facts": [{ "name": "order" }],
        "scenarios": [{ "whenBusinessRules": rules, "then": then }],
    }] });
    let Some(process) = processes::load(&[("shop.json", &model.to_string())]) else { return };
    let scenario = &process.slices[0].scenarios[0];
    for formula in scenario.then.iter().flat_map(|outcome| &outcome.facts).flat_map(|fact| &fact.calculated) {
        let _ = formula.evaluate(&facts, NOW);
    }
    let Some(Condition::AllOf(rules)) = scenario.conditions.last() else { panic!("the rules are lost") };
    let [less, greater, at_most, equal, unequal] =
        [0, 1, 2, 3, 4].map(|place| matches!(&rules[place], Rule::Compare(it) if it.holds(&facts, NOW)));
    assert!(at_most || !less);
    assert_ne!([greater, at_most], [true; 2]);
    assert_ne!([equal, unequal], [true; 2]);
}

pub fn fact(input: &[u8]) {
    use FactKind::{Boolean, Choice, Date, Decimal, Integer, Numeric, Text};
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(number) = parse_number(text) {
        assert_eq!(parse_number(&number.to_string()), Ok(number));
    }
    if let Ok(date) = parse_date(text) {
        assert_eq!(parse_date(&date.to_string()), Ok(date));
    }
    if let Ok(length) = parse_duration(text) {
        assert_eq!(parse_duration(&format!("{}ns", length.as_nanos())), Ok(length));
    }
    for kind in [Text, Integer, Decimal, Boolean, Date, Numeric, Choice(vec!["Straße".into(), "1".into()])] {
        let spec = FactSpec { name: "x".into(), kind, required: true, default: None, description: String::new() };
        for given in serde_json::from_str(text).into_iter().chain([Value::from(text)]) {
            if let Ok(kept) = spec.accept(&given) {
                assert_eq!(spec.accept(&kept).as_ref(), Ok(&kept), "what is kept is accepted as it is");
            }
        }
    }
}
