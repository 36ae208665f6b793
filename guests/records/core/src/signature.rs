//! A tool's arguments, declared in one line: `title: text, tags?: [text], type: text = task, limit: page = 50`.
//!
//! The types are `text`, `integer`, `number`, `boolean`, `object`, `any` and lists of them. `page` is an integer that
//! brings `offset` and `with_total` along. A line of text costs the component far less than a struct for each tool.

use serde_json::{Map, Value, json};

use crate::record::texts_in;
use crate::{Error, Result, refusal, validate};

/// The most that one page of a list holds.
const LONGEST_PAGE: i64 = 1_000;

/// The arguments of a call: checked against its signature, with defaults and without nulls.
#[derive(Debug, Default)]
pub struct Args(Map<String, Value>);

/// The JSON Schema of a signature.
pub fn input_schema(signature: &str) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, declared) in signature.split(',').filter_map(|argument| argument.split_once(':')) {
        let (kind, default) = declared.split_once('=').map_or((declared, None), |(kind, it)| (kind, Some(it.trim())));
        let (name, kind) = (name.trim(), kind.trim());
        let mut schema = schema_of(kind);
        match default {
            Some(text) if kind == "text" => schema["default"] = text.trim_matches('"').into(),
            Some(other) => schema["default"] = serde_json::from_str(other).unwrap_or_default(),
            None if !name.ends_with('?') => required.push(name),
            None => {}
        }
        properties.insert(name.trim_end_matches('?').to_owned(), schema);
        if kind == "page" {
            let about = ["How many to skip.", "Answer {items, total, next_offset} in place of the bare list."];
            properties.insert("offset".into(), json!({ "type": "integer", "minimum": 0, "description": about[0] }));
            properties.insert("with_total".into(), json!({ "type": "boolean", "description": about[1] }));
        }
    }
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn schema_of(kind: &str) -> Value {
    match kind {
        "text" => json!({ "type": "string" }),
        "page" => json!({ "type": "integer", "minimum": 0 }),
        "object" => json!({ "type": "object", "additionalProperties": true }),
        "any" => json!({}),
        _ => match kind.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(item) => json!({ "type": "array", "items": schema_of(item) }),
            None => json!({ "type": kind }),
        },
    }
}

impl Args {
    pub fn parse(signature: &str, arguments: &str) -> Result<Self> {
        let (schema, mut given) = (input_schema(signature), serde_json::from_str::<Map<_, _>>(arguments)?);
        let known = schema["properties"].as_object().into_iter().flatten();
        if let Some(unknown) = given.keys().find(|name| schema["properties"].get(name).is_none()) {
            let known = json!(known.map(|(name, _)| name).collect::<Vec<_>>());
            return Err(Error::new(format!("This tool has no argument `{unknown}`. It takes {known}.")));
        }
        given.retain(|_, value| !value.is_null());
        for (name, default) in known.filter_map(|(name, schema)| Some((name, schema.get("default")?))) {
            given.entry(name).or_insert_with(|| default.clone());
        }
        match validate::faults(&schema, &given.clone().into()) {
            faults if faults.is_empty() => Ok(Self(given)),
            faults => Err(refusal("The arguments are not valid", faults)),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Nothing, if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// As `optional`, but blank text counts as absent.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.optional(name).filter(|text| !text.trim().is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| *value == true)
    }

    pub fn integer(&self, name: &str) -> i64 {
        self.get(name).and_then(Value::as_f64).unwrap_or_default() as i64
    }

    pub fn texts(&self, name: &str) -> Vec<&str> {
        self.get(name).map(texts_in).unwrap_or_default()
    }

    /// An object of those among `names` that were given.
    pub fn pick(&self, names: &[&str]) -> Value {
        names.iter().filter_map(|name| Some((*name, self.get(name)?.clone()))).collect()
    }

    /// The page of `items` that the call asks for. No more of them are taken than that needs.
    pub fn page<T>(
        &self,
        items: impl IntoIterator<Item = Result<T>>,
        mut show: impl FnMut(T) -> Result<Value>,
    ) -> Result<Value> {
        let offset = usize::try_from(self.integer("offset")).unwrap_or(usize::MAX);
        let limit = self.get("limit").map_or(LONGEST_PAGE, |_| self.integer("limit").clamp(0, LONGEST_PAGE));
        let (end, with_total) = (offset.saturating_add(limit as usize), self.flag("with_total"));
        let (mut page, mut total) = (Vec::new(), 0);
        for item in items.into_iter().take(if with_total { usize::MAX } else { end }) {
            let item = item?;
            if (offset..end).contains(&total) {
                page.push(show(item)?);
            }
            total += 1;
        }
        Ok(match with_total {
            true => json!({ "items": page, "total": total, "next_offset": (end < total).then_some(end) }),
            false => page.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNATURE: &str = "id: text, type: text = task, tags?: [text], limit: page = 2";

    #[test]
    fn defaults_are_filled_in_and_a_bad_argument_is_named() {
        let args = Args::parse(SIGNATURE, r#"{"id": "a", "type": null}"#).unwrap();
        assert_eq!(args.pick(&["id", "type", "tags"]), json!({ "id": "a", "type": "task" }));
        for (given, named) in [("{}", "id:"), (r#"{"id": "a", "tags": [1]}"#, "tags.0:"), (r#"{"di": 1}"#, "`di`")] {
            assert!(Args::parse(SIGNATURE, given).unwrap_err().message.contains(named), "{given}");
        }
    }

    #[test]
    fn a_page_says_where_the_next_begins() {
        let args = Args::parse(SIGNATURE, r#"{"id": "a", "offset": 1, "with_total": true}"#).unwrap();
        let page = args.page((0..5).map(Ok), |item| Ok(item.into()));
        assert_eq!(page, Ok(json!({ "items": [1, 2], "total": 5, "next_offset": 3 })));
    }
}
