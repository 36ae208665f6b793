//! Whether a value is what an example expects. A map may have more keys, and a number may come as text.

use rust_decimal::Decimal;
use serde_json::Value;

use crate::facts::decimal_from_json;

/// The path to the first place where `got` is not as `expected`, with what each has there.
pub fn difference<'a>(expected: &'a Value, got: &'a Value) -> Option<(String, &'a Value, &'a Value)> {
    let below = |key: &dyn std::fmt::Display, expected, got| {
        difference(expected, got).map(|(path, expected, got)| (format!(".{key}{path}"), expected, got))
    };
    match (expected, got) {
        (Value::Object(fields), Value::Object(_)) => fields.iter().find_map(|(key, it)| below(key, it, &got[key])),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).enumerate().find_map(|(index, (item, other))| below(&index, item, other))
        }
        _ => (!is_alike(expected, got)).then(|| (String::new(), expected, got)),
    }
}

/// An outcome model keeps numbers and truths as text.
fn is_alike(expected: &Value, got: &Value) -> bool {
    match (expected, got) {
        (Value::Number(one), Value::Number(other)) => {
            one == other || decimal_from_json(one).is_some_and(|one| Some(one) == decimal_from_json(other))
        }
        (Value::Number(one), Value::String(text)) => {
            Decimal::from_str_exact(text).is_ok_and(|number| Some(number) == decimal_from_json(one))
        }
        (Value::Bool(truth), Value::String(text)) => text.eq_ignore_ascii_case(&truth.to_string()),
        _ => expected == got,
    }
}
