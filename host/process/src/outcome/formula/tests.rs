use serde_json::{Value, json};

use super::Formula;
use crate::outcome::catalog::Catalog;
use crate::outcome::document::Model;
use crate::outcome::fixtures::*;

fn model() -> Model {
    let numeric =
        ["order-value", "order", "value", "rate", "zero"].map(|name| json!({ "name": name, "valueType": "numeric" }));
    let other = declare(&["customer", "tier", "note", "absent", "Unit Price"]);
    serde_json::from_str(&json!({ "slices": [{ "facts": numeric }, { "facts": other }] }).to_string()).unwrap()
}

fn evaluate_in(catalog: &Catalog, text: &str) -> Result<Option<Value>, String> {
    let known = facts(json!({
        "order-value": "$1,000.10", "order": 7, "value": "2", "rate": 0.2, "zero": "0", "tier": "gold", "Unit Price": 3,
        "customer": { "name": "Ada", "creditLimit": 40 }, "note": "{{tier}}",
    }));
    Formula::parse("total", &text.into(), catalog)?.evaluate(&known, NOW)
}

fn evaluate(text: &str) -> Result<Option<Value>, String> {
    evaluate_in(&Catalog::of(&model()), text)
}

#[test]
fn formulas_give_their_values() {
    for (text, expected) in [
        ("@order", json!(7)),
        ("@customer.name", json!("Ada")),
        ("@customer.Credit Limit", json!(40)),
        ("@Unit Price", json!(3)),
        ("customer.name", json!("Ada")),
        ("{{customer}}", json!({ "name": "Ada", "creditLimit": 40 })),
        ("Dear {{ customer.name }}{{absent}}, {{note}}", json!("Dear Ada, {{tier}}")),
        ("order-value * rate", json!("200.02")),
        ("order - value", json!("5")),
        ("order-value-order", json!("993.1")),
        ("order-value", json!("1000.1")),
        ("(order + 1) / -value", json!("-4")),
        ("order - value - 1 + 2 * 3", json!("10")),
        ("@order*@value", json!("14")),
        ("Unit Price * customer.credit-limit", json!("120")),
        ("rate + 0.1", json!("0.3")),
        ("100 * 0.25", json!("25")),
        ("TODAY()", json!("2026-03-04")),
        ("now()", json!("2026-03-04T05:06:07.089Z")),
    ] {
        assert_eq!(evaluate(text), Ok(Some(expected)), "{text}");
    }
    assert_eq!(evaluate("@absent"), Ok(None));
}

#[test]
fn all_else_is_text_exactly_as_written() {
    for text in [
        "20",
        "020.50",
        "-5",
        "True",
        " padded ",
        "Refused: over the limit",
        "['a','b']",
        "2026-01-01",
        "N/A",
        "24/7",
        "tier",
        "tier-1",
        "Order",
        "Order. Then pay",
        "example.com",
        "a@example.com",
        "@ noon",
        "(555) 123-4567",
        "order +",
        "{{}}",
        r#"{"a":{"b":1}}"#,
    ] {
        assert_eq!(evaluate(text), Ok(Some(text.into())));
    }
}

#[test]
fn a_failure_names_the_fact() {
    for (text, reason) in [
        ("order / zero", "it divides by zero, because of \"zero\""),
        ("tier * 2", "\"tier\" is not a number"),
        ("absent + 1", "\"absent\" has no value"),
        ("order * 70000000000000000000000000000", "the result has more than 28 digits"),
    ] {
        assert_eq!(evaluate(text), Err(format!("Cannot calculate \"total\": {reason}.")));
    }
}

#[test]
fn formulas_are_bounded() {
    let nested = format!("{}order{}", "(".repeat(40), ")".repeat(40));
    assert!(evaluate(&nested).unwrap_err().contains("32 deep"));
    assert!(evaluate(&format!("{}1", "order + ".repeat(5000))).unwrap_err().contains("more than 256"));
    assert!(evaluate(&"{{tier}}".repeat(300)).unwrap_err().contains("placeholders"));
    let doubling = Formula::parse("note", &"{{note}}{{note}}".into(), &Catalog::of(&model())).unwrap();
    assert!(doubling.evaluate(&facts(json!({ "note": "x".repeat(600_000) })), NOW).unwrap_err().contains("1 MiB"));
}

#[test]
fn any_text_gives_a_value_or_names_its_fact() {
    let pieces = [
        "order",
        "-",
        "value",
        " ",
        "(",
        ")",
        "*",
        "/",
        "+",
        "@",
        ".",
        "{{",
        "}}",
        "0",
        "9999999999999999",
        "é",
        "zero",
        "customer",
        "NOW()",
        "_",
    ];
    let model = model();
    let catalog = Catalog::of(&model);
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..5000 {
        let text: String = (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Err(reason) = evaluate_in(&catalog, &text) {
            assert!(reason.contains("\"total\""), "{text}: {reason}");
        }
    }
}
