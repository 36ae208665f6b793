//! Small readings of JSON values and arguments.

use records_core::{Args, Error, Result};
use serde_json::Value;

/// Its items, or none if it is not a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Its text, or else nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether the list, or the one text, has `wanted` in any letter case.
pub fn has(list: &Value, wanted: &str) -> bool {
    items(list).iter().chain([list]).filter_map(Value::as_str).any(|item| item.eq_ignore_ascii_case(wanted))
}

/// The object with the keys of `more` laid over it.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// An argument that has to be one of `known`, if it is given.
pub fn one_of(args: &Args, name: &str, known: &[&'static str]) -> Result<Option<&'static str>> {
    let Some(given) = args.optional(name) else { return Ok(None) };
    let found = known.iter().find(|it| it.eq_ignore_ascii_case(given.trim()));
    let wrong = || Error::new(format!("`{name}` is \"{given}\", but must be one of: {}.", known.join(", ")));
    found.map(|it| Some(*it)).ok_or_else(wrong)
}

/// An argument that has to hold more than spaces.
pub fn filled<'a>(args: &'a Args, name: &str) -> Result<&'a str> {
    let blank = || Error::new(format!("`{name}` is blank. Give some text."));
    Some(args.text(name).trim()).filter(|text| !text.is_empty()).ok_or_else(blank)
}

/// A whole number that is not below zero.
pub fn count(args: &Args, name: &str) -> Result<usize> {
    let number = args.integer(name).min(i32::MAX.into());
    number.try_into().map_err(|_| Error::new(format!("`{name}` is {number}, but must be 0 or more.")))
}

/// Lower-case letters and digits, with single hyphens between their runs.
pub fn kebab(text: &str) -> String {
    let runs = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|run| !run.is_empty());
    runs.collect::<Vec<_>>().join("-").to_lowercase()
}

/// Text that stays inside one cell of a Markdown table.
pub fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('\\', "\\\\").replace('|', "\\|").replace('<', "\\<")
}
