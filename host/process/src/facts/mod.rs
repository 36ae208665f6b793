//! The types of facts, and how what an agent hands in becomes a value of that type.

mod coerce;
mod date;
mod number;
mod schema;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::{Value, json};

pub use coerce::coerce_arguments;
pub use date::parse_date;
pub use number::{decimal_from_json, decimal_to_json, parse_number};
pub use schema::Schema;

#[derive(Debug, Clone)]
pub struct FactSpec {
    pub name: String,
    pub kind: FactKind,
    pub required: bool,
    pub default: Option<Value>,
    pub description: String,
}

#[derive(Debug, Clone)]
pub enum FactKind {
    Text,
    Integer,
    Decimal,
    Boolean,
    Date,
    /// An outcome model's `numeric`: a number stays a number, and text stays text without its currency and separators.
    Numeric,
    /// One of these texts.
    Choice(Vec<String>),
    /// Not checked.
    Any,
    Schema(Arc<Schema>),
}

impl FactSpec {
    /// The value as the fact keeps it, or why it is refused. The reason names the fact.
    pub fn accept(&self, value: &Value) -> Result<Value, String> {
        let accepted = match &self.kind {
            FactKind::Text => as_text(value).map(Value::String),
            FactKind::Integer => number::as_integer(value),
            FactKind::Decimal => number::as_decimal(value),
            FactKind::Boolean => as_boolean(value).map(Value::Bool),
            FactKind::Date => date::as_date(value),
            FactKind::Numeric => number::as_numeric(value),
            FactKind::Choice(choices) => as_choice(value, choices),
            FactKind::Any => Ok(value.clone()),
            FactKind::Schema(schema) => return schema.accept(&self.name, value),
        };
        accepted.map_err(|reason| format!("Fact \"{}\": {reason}", self.name))
    }

    /// A JSON Schema that tells an agent what to hand in.
    pub fn schema(&self) -> Value {
        let mut schema = match &self.kind {
            FactKind::Text => json!({ "type": "string" }),
            FactKind::Integer => json!({ "type": "integer" }),
            FactKind::Decimal | FactKind::Numeric => json!({ "type": "number" }),
            FactKind::Boolean => json!({ "type": "boolean" }),
            FactKind::Date => json!({ "type": "string", "format": "date" }),
            FactKind::Choice(choices) => json!({ "type": "string", "enum": choices }),
            FactKind::Any => json!({}),
            FactKind::Schema(schema) => schema.source().clone(),
        };
        if let Some(keywords) = schema.as_object_mut() {
            if !self.description.is_empty() {
                keywords.insert("description".into(), self.description.as_str().into());
            }
            if let Some(default) = &self.default {
                keywords.insert("default".into(), default.clone());
            }
        }
        schema
    }
}

fn as_text(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("{} is not text.", quote_value(value))),
    }
}

fn as_boolean(value: &Value) -> Result<bool, String> {
    let is_one_of = |text: &str, words: [&str; 2]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    match value {
        Value::Bool(truth) => Ok(*truth),
        Value::String(text) if is_one_of(text, ["true", "yes"]) => Ok(true),
        Value::String(text) if is_one_of(text, ["false", "no"]) => Ok(false),
        _ => Err(format!("{} is not true or false.", quote_value(value))),
    }
}

fn as_choice(value: &Value, choices: &[String]) -> Result<Value, String> {
    let chosen = as_text(value).ok().and_then(|text| find_choice(&text, choices.iter().map(String::as_str)));
    chosen.map(Value::from).ok_or_else(|| format!("{} is not one of: {}.", quote_value(value), choices.join(", ")))
}

/// The declared spelling of `text`. An exact match wins, since choices may differ in case alone.
fn find_choice<'a>(text: &str, mut choices: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    choices.clone().find(|choice| *choice == text).or_else(|| {
        let wanted = text.trim().to_lowercase();
        choices.find(|choice| choice.to_lowercase() == wanted)
    })
}

const LONGEST_QUOTE: usize = 80;

/// `text` in quotes, cut short so that a message stays readable.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", clip(text, LONGEST_QUOTE).replace(char::is_control, " "))
}

pub(crate) fn quote_value(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        other => clip(&other.to_string(), LONGEST_QUOTE),
    }
}

pub(crate) fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
