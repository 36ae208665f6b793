//! Reads `facts` and `external`.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::reader::Reader;
use super::yaml::{Entry, Node};
use crate::facts::{FactKind, FactSpec, Schema, quote};
use crate::names;

const MOST_FACTS: usize = 200;
const MOST_EXTERNALS: usize = 200;

const TYPES: [&str; 5] = ["text", "integer", "decimal", "boolean", "date"];
const TYPE_FIX: &str = "Use text, integer, decimal, boolean, date, or a JSON Schema such as {enum: [one, other]}.";

/// JSON Schema ignores a keyword that it does not know, so a mistyped one would check nothing.
const KEYWORDS: &str = "optional default description type enum const format pattern minLength maxLength minimum \
    maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems additionalItems unevaluatedItems minItems \
    maxItems uniqueItems contains minContains maxContains properties patternProperties additionalProperties \
    unevaluatedProperties propertyNames required minProperties maxProperties dependentRequired dependentSchemas \
    dependencies allOf anyOf oneOf not if then else definitions title examples deprecated readOnly writeOnly \
    contentEncoding contentMediaType contentSchema";

/// An event that the outside may publish.
pub struct External {
    pub event: String,
    pub facts: Vec<FactSpec>,
    pub line: usize,
}

pub fn read(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<FactSpec> {
    if node.is_null() {
        return Vec::new();
    }
    let entries = reader.map(node, "facts", "{amount: decimal, note: text}").unwrap_or_default();
    distinct(reader, entries, node.line).into_iter().filter_map(|entry| read_fact(reader, entry)).collect()
}

pub fn read_externals(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<External> {
    let mut externals = Vec::new();
    for item in node.one_or_many() {
        let Some(entries) = item.entries() else {
            externals.extend(reader.event(item).map(|event| External { event, facts: Vec::new(), line: item.line }));
            continue;
        };
        for Entry { key, line, value } in entries {
            let facts = read(reader, value);
            externals.extend(reader.event_named(key, *line).map(|event| External { event, facts, line: *line }));
        }
    }
    let most = reader.at_most(&externals, MOST_EXTERNALS, node.line, "external events").len();
    externals.truncate(most);
    externals.retain(|external| reader.publishable(external.event.clone(), external.line).is_some());
    externals
}

/// The entries whose keys are usable as the names of different facts.
pub fn distinct<'n>(reader: &mut Reader<'_, '_>, entries: &'n [Entry], line: usize) -> Vec<&'n Entry> {
    let mut distinct: Vec<&Entry> = Vec::new();
    for entry in reader.at_most(entries, MOST_FACTS, line, "facts") {
        if let Some(earlier) = distinct.iter().find(|earlier| earlier.is(&entry.key)) {
            let message = format!("{} and {} name the same fact.", quote(&earlier.key), quote(&entry.key));
            reader.error(entry.line, message, "Rename one: letter case and punctuation do not tell facts apart.");
        } else if reader.name(&entry.key, entry.line).is_some() {
            distinct.push(entry);
        }
    }
    distinct
}

fn read_fact(reader: &mut Reader<'_, '_>, fact: &Entry) -> Option<FactSpec> {
    let mut spec = FactSpec {
        name: fact.key.clone(),
        kind: FactKind::Any,
        required: true,
        default: None,
        description: String::new(),
    };
    let Some(entries) = fact.value.entries() else {
        return Some(FactSpec { kind: read_type(reader, &fact.value)?, ..spec });
    };
    let mut keywords = Map::new();
    let mut default = None;
    for entry in entries {
        match entry.value.to_json() {
            Value::Bool(truth) if entry.is("optional") => spec.required = !truth,
            Value::Bool(truth) if entry.is("required") => spec.required = truth,
            _ if entry.is("optional") => {
                reader.error(entry.line, "optional must be true or false.", "Write optional: true.")
            }
            _ if entry.is("default") => default = Some(&entry.value),
            _ if entry.is("description") => spec.description = entry.value.text().unwrap_or_default().trim().into(),
            value => keywords.extend(read_keyword(reader, entry).map(|keyword| (keyword.into(), value))),
        }
    }
    spec.kind = match entries.iter().find(|entry| entry.is("type")) {
        Some(only) if keywords.len() == 1 && only.value.items().is_none() => read_type(reader, &only.value)?,
        _ => read_schema(reader, keywords, fact)?,
    };
    if let Some(default) = default {
        spec.required = false;
        spec.default = read_default(reader, &spec, default);
    }
    Some(spec)
}

fn read_keyword<'n>(reader: &mut Reader<'_, '_>, entry: &'n Entry) -> Option<&'n str> {
    if entry.key.starts_with('$') || entry.key.starts_with("x-") {
        return Some(&entry.key);
    }
    let keyword = KEYWORDS.split(' ').find(|keyword| entry.is(keyword));
    if keyword.is_none() {
        let hint = names::did_you_mean(&entry.key, KEYWORDS.split(' '));
        let fix = "Use optional, default, description or a JSON Schema keyword. Fields go under properties.";
        reader.error(entry.line, format!("Unknown key {} in a fact's type.{hint}", quote(&entry.key)), fix);
    }
    keyword
}

fn read_type(reader: &mut Reader<'_, '_>, node: &Node) -> Option<FactKind> {
    let name = reader.expect(node.text(), node.line, "This is not the type of a fact.", TYPE_FIX)?;
    let kind = match json_type(name) {
        Some(("string", None)) => Some(FactKind::Text),
        Some(("string", Some(_))) => Some(FactKind::Date),
        Some(("integer", _)) => Some(FactKind::Integer),
        Some(("number", _)) => Some(FactKind::Decimal),
        Some(("boolean", _)) => Some(FactKind::Boolean),
        Some((other, _)) => Schema::new(serde_json::json!({ "type": other })).ok().map(Arc::new).map(FactKind::Schema),
        None => name.eq_ignore_ascii_case("any").then_some(FactKind::Any),
    };
    let message = format!("Unknown type {}.{}", quote(name), names::did_you_mean(name, TYPES));
    reader.expect(kind, node.line, message, TYPE_FIX)
}

/// The JSON Schema type and format that a short name stands for.
fn json_type(name: &str) -> Option<(&'static str, Option<&'static str>)> {
    Some(match name.to_ascii_lowercase().as_str() {
        "text" | "string" | "str" => ("string", None),
        "date" => ("string", Some("date")),
        "integer" | "int" => ("integer", None),
        "decimal" | "number" | "numeric" | "float" | "double" | "money" => ("number", None),
        "boolean" | "bool" => ("boolean", None),
        "array" | "list" => ("array", None),
        "object" | "map" => ("object", None),
        _ => return None,
    })
}

fn read_schema(reader: &mut Reader<'_, '_>, mut keywords: Map<String, Value>, fact: &Entry) -> Option<FactKind> {
    if keywords.is_empty() {
        return Some(FactKind::Any);
    }
    expand_short_types(&mut keywords);
    if let Some(choices) = choices(&keywords) {
        return Some(FactKind::Choice(choices));
    }
    let schema = Schema::new(keywords.into()).map_err(|reason| {
        let message = format!("The type of {} is not a valid JSON Schema: {reason}.", quote(&fact.key));
        reader.error(fact.line, message, TYPE_FIX);
    });
    schema.ok().map(Arc::new).map(FactKind::Schema)
}

/// The texts of a schema that says nothing but "one of these texts".
fn choices(keywords: &Map<String, Value>) -> Option<Vec<String>> {
    let says_no_more = keywords.iter().all(|(key, value)| key == "enum" || (key == "type" && value == "string"));
    let choices = keywords.get("enum")?.as_array().filter(|choices| says_no_more && !choices.is_empty())?;
    choices.iter().map(|choice| choice.as_str().map(String::from)).collect()
}

/// Lets `{type: decimal, minimum: 0}` and `{type: list, items: text}` mean what they seem to.
fn expand_short_types(keywords: &mut Map<String, Value>) {
    if let Some((name, format)) = keywords.get("type").and_then(Value::as_str).and_then(json_type) {
        keywords.insert("type".into(), name.into());
        keywords.extend(format.map(|format| ("format".into(), format.into())));
    }
    let expand = |part: &mut Value| {
        if part.is_string() {
            *part = serde_json::json!({ "type": part.take() });
        }
        part.as_object_mut().into_iter().for_each(expand_short_types);
    };
    keywords.get_mut("items").into_iter().for_each(expand);
    keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(expand);
}

fn read_default(reader: &mut Reader<'_, '_>, spec: &FactSpec, node: &Node) -> Option<Value> {
    let value = match (&spec.kind, node.text()) {
        _ if node.is_null() => return None,
        // As a number, version 1.10 would come back as "1.1".
        (FactKind::Text | FactKind::Choice(_), Some(text)) => text.into(),
        _ => node.to_json(),
    };
    let fix = "Give a default of the fact's own type.";
    spec.accept(&value).map_err(|reason| reader.error(node.line, format!("The default is refused. {reason}"), fix)).ok()
}
