//! Finds a fact, or a field in one, however its name is spelled.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use crate::{Facts, names};

/// A fact's name and, optionally, a dotted path into its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FactPath {
    pub fact: String,
    pub field: Option<String>,
}

impl FactPath {
    pub fn new(fact: &str, field: Option<&str>) -> Self {
        Self { fact: fact.into(), field: field.map(Into::into) }
    }

    /// `None` if the value is missing or null. A fact that is a scalar stands in for any of its fields.
    pub fn find<'a>(&self, facts: &'a Facts) -> Option<&'a Value> {
        let value = member(facts, &self.fact)?;
        let found = match &self.field {
            Some(field) if value.is_object() || value.is_array() => descend(value, field)?,
            _ => value,
        };
        Some(found).filter(|found| !found.is_null())
    }
}

impl fmt::Display for FactPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(out, "{}.{field}", self.fact),
            None => out.write_str(&self.fact),
        }
    }
}

/// The value under exactly this key, else under one that differs in case and punctuation.
pub fn member<'a>(object: &'a Facts, key: &str) -> Option<&'a Value> {
    object.get(key).or_else(|| object.iter().find(|(own, _)| names::same(own, key)).map(|(_, value)| value))
}

/// Follows a dotted path of keys and list positions.
pub fn descend<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.get(path).or_else(|| {
        path.split('.').try_fold(value, |value, part| match value {
            Value::Object(object) => member(object, part),
            Value::Array(items) => items.get(part.trim().parse::<usize>().ok()?),
            _ => None,
        })
    })
}

/// Text as it is, null as nothing, and all else as JSON.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        // JSON's 50.0 and 50 are one number, and neither should gain an exponent.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string().into(),
        other => other.to_string().into(),
    }
}
