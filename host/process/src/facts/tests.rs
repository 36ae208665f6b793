use rust_decimal::Decimal;

use super::*;

fn fact(kind: FactKind) -> FactSpec {
    FactSpec { name: "amount".into(), kind, required: true, default: None, description: String::new() }
}

fn schema(source: Value) -> FactKind {
    FactKind::Schema(Arc::new(Schema::new(source).unwrap()))
}

#[track_caller]
fn accepts(kind: &FactKind, given: impl Into<Value>, kept: impl Into<Value>) {
    let given = given.into();
    assert_eq!(fact(kind.clone()).accept(&given), Ok(kept.into()), "{given}");
}

#[track_caller]
fn refuses(kind: &FactKind, given: impl Into<Value>, reason: &str) {
    let given = given.into();
    let refusal = fact(kind.clone()).accept(&given).expect_err(&given.to_string());
    assert!(refusal.starts_with("Fact \"amount") && refusal.contains(reason), "{given}: {refusal}");
}

#[test]
fn numbers_are_read_as_people_write_them() {
    for (text, number) in [("$60", 60), ("1,000", 1000), (" 60 € ", 60), ("-$5", -5), ("$-5", -5), ("US$ 7.00", 7)] {
        accepts(&FactKind::Decimal, text, number);
        accepts(&FactKind::Integer, text, number);
    }
    for (text, number) in [("1,234.50", 1234.5), (".5", 0.5), ("−0.1", -0.1), ("+£1.125", 1.125)] {
        accepts(&FactKind::Decimal, text, number);
        refuses(&FactKind::Integer, text, "not a whole number");
    }
    accepts(&FactKind::Integer, 12.0, 12);
    accepts(&FactKind::Integer, "-0", 0);
    accepts(&FactKind::Integer, u64::MAX.to_string(), u64::MAX);
}

#[test]
fn doubtful_numbers_are_refused() {
    for text in ["60abc", "", "$", "--5", "-$-5", "$5$", "1 000", "1e3", "NaN", "5.", "1_000", "60%"] {
        refuses(&FactKind::Decimal, text, "not a number");
    }
    for text in ["1,5", "1.234,5", "1,00", "0,500", "1234,567", "1.234.567", ",100", "€1.000"] {
        refuses(&FactKind::Decimal, text, "ambiguous");
    }
    refuses(&FactKind::Decimal, "0.1234567890123456", "15 significant digits");
    refuses(&FactKind::Decimal, 0.1 + 0.2, "15 significant digits");
    refuses(&FactKind::Decimal, 1e300, "too many digits");
    refuses(&FactKind::Decimal, true, "not a number");
    refuses(&FactKind::Integer, "99999999999999999999", "too large");
}

#[test]
fn numeric_keeps_the_json_type_and_the_digits() {
    accepts(&FactKind::Numeric, "$1,000.50", "1000.50");
    accepts(&FactKind::Numeric, 12.5, 12.5);
    refuses(&FactKind::Numeric, "60abc", "not a number");
}

#[test]
fn text_booleans_and_choices() {
    accepts(&FactKind::Text, "007", "007");
    accepts(&FactKind::Text, 7, "7");
    accepts(&FactKind::Text, true, "true");
    refuses(&FactKind::Text, json!(["a"]), "not text");
    accepts(&FactKind::Boolean, " YES", true);
    accepts(&FactKind::Boolean, "False", false);
    refuses(&FactKind::Boolean, 1, "not true or false");
    let choice = FactKind::Choice(vec!["Approve".into(), "mb".into(), "MB".into()]);
    accepts(&choice, "APPROVE ", "Approve");
    accepts(&choice, "MB", "MB");
    refuses(&choice, "maybe", "not one of: Approve, mb, MB");
}

#[test]
fn a_date_needs_exactly_one_reading() {
    let first_of_june = ["2026-06-01", "2026-06-01T23:30:00-05:00", "2026-06-01T00:00:00Z", "2026/6/1", "1 June 2026"];
    for text in first_of_june.into_iter().chain(["June 1, 2026", "1st of jun 2026"]) {
        accepts(&FactKind::Date, text, "2026-06-01");
    }
    accepts(&FactKind::Date, "13/02/2026", "2026-02-13");
    accepts(&FactKind::Date, "02/13/2026", "2026-02-13");
    accepts(&FactKind::Date, "3.3.2026", "2026-03-03");
    refuses(&FactKind::Date, "01/02/2026", "Write 2026-02-01 or 2026-01-02");
    for text in ["2026-02-29", "31 June 2026", "13/13/2026"] {
        refuses(&FactKind::Date, text, "not a day in the calendar");
    }
    for text in ["tomorrow", "1/2/26", "2026-06-01T25:00", "2026-06-01 or so", "June 2026"] {
        refuses(&FactKind::Date, text, "not a date");
    }
}

#[test]
fn a_schema_checks_the_coerced_value() {
    let order = schema(json!({ "type": "object", "required": ["count"], "properties": {
        "count": { "type": "integer", "minimum": 1 },
        "price": { "type": "number", "multipleOf": 0.01 },
        "size": { "enum": ["Small", 2] },
        "due": { "type": "string", "format": "date" },
    }}));
    accepts(
        &order,
        json!({ "count": "3", "price": "$19.99", "size": "SMALL", "due": "1 June 2026" }),
        json!({ "count": 3, "price": 19.99, "size": "Small", "due": "2026-06-01" }),
    );
    accepts(&order, r#"{"count": 1, "size": "2"}"#, json!({ "count": 1, "size": 2 }));
    refuses(&order, json!({ "count": 0 }), "amount.count\": 0 is less than the minimum");
    refuses(&order, json!({}), "amount.count\" is required");
}

#[test]
fn a_schema_cannot_refer_to_anything_outside_itself() {
    for source in [json!({ "$ref": "other.json" }), json!({ "type": "nonsense" }), json!({ "pattern": "(" })] {
        assert!(Schema::new(source.clone()).is_err(), "{source}");
    }
    refuses(&schema(json!({ "$ref": "#/$defs/id", "$defs": { "id": { "type": "integer" } } })), "x", "integer");
    accepts(&schema(json!({ "allOf": [{ "$ref": "#" }] })), 1, 1);
}

#[test]
fn a_refusal_quotes_only_the_start_of_a_long_value() {
    for kind in [FactKind::Decimal, FactKind::Date, FactKind::Boolean, schema(json!({ "maxLength": 3 }))] {
        let refusal = fact(kind).accept(&"é".repeat(5000).into()).unwrap_err();
        assert!(refusal.chars().count() < 200, "{refusal}");
    }
}

#[test]
fn the_schema_for_agents_carries_description_and_default() {
    let spec = FactSpec { default: Some(5.into()), description: "In euros.".into(), ..fact(FactKind::Decimal) };
    assert_eq!(spec.schema(), json!({ "type": "number", "description": "In euros.", "default": 5 }));
}

#[test]
fn arguments_are_bent_to_the_tools_schema() {
    let tool = json!({ "type": "object", "required": ["id"], "properties": {
        "id": { "type": "integer" },
        "name": { "type": "string" },
        "draft": { "type": "boolean" },
        "milestone": { "type": ["integer", "null"] },
        "limit": { "anyOf": [{ "type": "number" }, { "type": "null" }] },
        "rows": { "type": "array", "items": { "type": "object", "properties": { "n": { "type": "integer" } } } },
    }});
    let coerced = |mut arguments: Value| coerce_arguments(&tool, &mut arguments).map(|()| arguments);
    for (given, expected) in [
        (json!({ "id": "12", "name": 7, "draft": "true" }), json!({ "id": 12, "name": "7", "draft": true })),
        (json!({ "id": 12.0, "name": null, "other": null }), json!({ "id": 12, "other": null })),
        (json!({ "id": 1, "milestone": null, "limit": "2.5" }), json!({ "id": 1, "milestone": null, "limit": 2.5 })),
        (json!({ "id": 1, "rows": "[{\"n\": \"2\"}]" }), json!({ "id": 1, "rows": [{ "n": 2 }] })),
    ] {
        assert_eq!(coerced(given), Ok(expected));
    }
    for (given, start) in [
        (json!({ "id": "12x" }), "Argument \"id\": \"12x\" is not a number"),
        (json!({ "id": null }), "Argument \"id\" is required"),
        (Value::Null, "Argument \"id\" is required"),
        (json!({ "id": 1, "name": [] }), "Argument \"name\": [] is not text"),
        (json!({ "id": 1, "rows": [{}, { "n": 1.5 }] }), "Argument \"rows[1].n\": 1.5 is not a whole"),
        (json!([1]), "The arguments: [1] is not an object"),
    ] {
        let refusal = coerced(given).unwrap_err();
        assert!(refusal.starts_with(start), "{refusal}");
    }
}

#[test]
fn numbers_of_up_to_fifteen_digits_survive_the_trip_through_json() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let limit = 10_i64.pow(random.u32(1..=15));
        let number = Decimal::new(random.i64(1 - limit..limit), random.u32(0..12));
        let kept = fact(FactKind::Decimal).accept(&format!("${number}").into()).unwrap();
        let stored: Value = serde_json::from_str(&kept.to_string()).unwrap();
        assert_eq!(decimal_from_json(stored.as_number().unwrap()), Some(number));
    }
}

#[test]
fn whatever_is_accepted_is_accepted_again_unchanged() {
    let pieces = ["1", "0", "12", "000", "2026", ",", ".", "-", "−", "/", " ", "$", "€", "June", "T", ":", "é", "th"];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..10_000 {
        let text: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for spec in [FactKind::Integer, FactKind::Decimal, FactKind::Numeric, FactKind::Date].map(fact) {
            if let Ok(kept) = spec.accept(&text.as_str().into()) {
                assert_eq!(spec.accept(&kept), Ok(kept), "{text}");
            }
        }
    }
}
