use serde_json::{Value, json};

use super::Comparison;
use crate::outcome::fixtures::*;
use crate::{Condition, Rule};

fn rule(keys: Value) -> Comparison {
    let scenario = json!({ "whenBusinessRules": [with(json!({ "factId": "f-left" }), keys)], "error": "no" });
    let slice = second(json!({ "name": "check", "facts": declare(&["left", "right"]), "scenarios": [scenario] }));
    let Condition::AllOf(rules) = &slice.scenarios[0].conditions[0] else { panic!("{slice:?}") };
    let Rule::Compare(comparison) = &rules[0] else { panic!("{rules:?}") };
    comparison.clone()
}

#[test]
fn operators_compare_text_numbers_and_dates() {
    for (left, operator, right, expected) in [
        (json!(null), "is empty", "", true),
        (json!(""), "is empty", "", true),
        (json!([]), "is empty", "", true),
        (json!({}), "Is Empty", "", true),
        (json!(0), "is empty", "", false),
        (json!(false), "is not empty", "", true),
        (json!(" vip "), "equals", "VIP", true),
        (json!(true), "equals", "True", true),
        (json!("50"), "equals", "50.0", false),
        (json!(50.0), "equals", "50", true),
        (json!({ "a": 1 }), "equals", r#"{"a":1}"#, true),
        (json!("a"), "does not equal", "b", true),
        (json!(null), "does not equal", "b", false),
        (json!(["Red", "Blue"]), "contains", "blue", true),
        (json!("red"), "does not contain", "blue", true),
        (json!(null), "does not contain", "blue", false),
        (json!("Émile"), "starts with", "ém", true),
        (json!("a.PDF"), "ends with", ".pdf", true),
        (json!("$60"), "is greater than", "50", true),
        (json!("1,000"), "is greater than", "$999.99", true),
        (json!("60abc"), "is greater than", "50", false),
        (json!("60abc"), "is less than or equal to", "50", false),
        (json!(50), "is greater than or equal to", "50.00", true),
        (json!("-5"), "is less than", "0", true),
        (json!(""), "is less than", "1", false),
        (json!("2026-02-01"), "is greater than", "2026-01-31", true),
        (json!("2026-02-01"), "is greater than", "5", false),
        (json!("2026-01-01T01:00:00+02:00"), "is less than", "2026-01-01T00:00:00Z", true),
        (json!("2026-03-04T23:00:00Z"), "is less than or equal to", "TODAY()", true),
        (json!("2026-03-04T05:06:08Z"), "is greater than", "now()", true),
        (json!("2026-03-04"), "equals", "TODAY()", true),
    ] {
        let holds = rule(json!({ "operator": operator, "value": right })).holds(&facts(json!({ "left": left })), NOW);
        assert_eq!(holds, expected, "{left} {operator} {right}");
    }
}

#[test]
fn fields_are_found_however_they_are_spelled() {
    for (left, field, expected) in [
        (json!({ "accountStatus": "open" }), "Account Status", true),
        (json!({ "a-b": "shut", "ab": "open" }), "ab", true),
        (json!({ "accounts": [{ "state": "open" }] }), "accounts.0.state", true),
        (json!({ "account": "open" }), "account.state", false),
        (json!({ "other": "open" }), "state", false),
        (json!("open"), "state", true),
    ] {
        let comparison = rule(json!({ "operator": "equals", "value": "open", "factField": field }));
        assert_eq!(comparison.holds(&facts(json!({ "Left": left })), NOW), expected, "{field} of {left}");
    }
}

#[test]
fn a_fact_is_compared_with_another_only_when_both_are_there() {
    let comparison =
        rule(json!({ "operator": "does not equal", "compareToFactId": "f-right", "compareToFactField": "id" }));
    assert!(comparison.holds(&facts(json!({ "left": 1, "right": { "id": 2 } })), NOW));
    assert!(!comparison.holds(&facts(json!({ "left": 2, "right": { "id": 2 } })), NOW));
    assert!(!comparison.holds(&facts(json!({ "left": 1 })), NOW));
}

#[test]
fn a_rule_reads_as_a_sentence() {
    for (keys, sentence) in [
        (json!({ "operator": "IS GREATER THAN", "value": 0 }), "left is greater than 0"),
        (json!({ "operator": "is empty", "factField": "tier", "value": "stale" }), "left.tier is empty"),
        (json!({ "operator": "equals", "compareToFactId": "f-right" }), "left equals right"),
    ] {
        assert_eq!(rule(keys).to_string(), sentence);
    }
}

#[test]
fn operators_and_their_negations_agree() {
    let pairs = [
        ("equals", "does not equal"),
        ("contains", "does not contain"),
        ("is less than", "is greater than or equal to"),
        ("is greater than", "is less than or equal to"),
        ("is empty", "is not empty"),
    ];
    let against_right = |operator| rule(json!({ "operator": operator, "compareToFactId": "f-right" }));
    let mut random = fastrand::Rng::with_seed(7);
    for (one, other) in pairs.map(|(one, other)| (against_right(one), against_right(other))) {
        for _ in 0..300 {
            let as_dates = random.bool();
            let mut side = || match (as_dates, random.i32(-9..9)) {
                (true, day) => json!(format!("2026-01-{}", day + 19)),
                (false, number) if random.bool() => json!(format!("{number}.50")),
                (false, number) => json!(number),
            };
            let both = facts(json!({ "left": side(), "right": side() }));
            assert_ne!(one.holds(&both, NOW), other.holds(&both, NOW), "{one} on {both:?}");
        }
    }
}
