//! Bends a value to the types that a JSON Schema asks for, since agents often send a number as text.

use std::fmt;

use serde_json::{Map, Value};

use super::{as_boolean, date, find_choice, number, quote_value};

/// Turns text into the numbers and booleans that a tool's input schema asks for. The error names the argument.
///
/// Arguments that already fit cost no allocation.
pub fn coerce_arguments(schema: &Value, arguments: &mut Value) -> Result<(), String> {
    if arguments.is_null() {
        *arguments = Value::Object(Map::new());
    }
    coerce(schema, arguments, &Place::Arguments)
}

pub(super) fn coerce_fact(name: &str, schema: &Value, value: &mut Value) -> Result<(), String> {
    coerce(schema, value, &Place::Fact(name))
}

/// Where a value sits. It lives on the stack and becomes text only in an error.
enum Place<'a> {
    Arguments,
    Fact(&'a str),
    Field(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

fn coerce(schema: &Value, value: &mut Value, place: &Place<'_>) -> Result<(), String> {
    let schema = sole_alternative(schema).filter(|_| !value.is_null()).unwrap_or(schema);
    let refuse = |reason| format!("{place}: {reason}");
    if types(schema).next().is_some() && !types(schema).any(|wanted| is_a(wanted, value)) {
        *value = convert_to_any(schema, value).map_err(refuse)?;
    }
    if place.is_in_a_fact() {
        respell(schema, value).map_err(refuse)?;
    }
    match (value, schema.get("items")) {
        (Value::Object(fields), _) => coerce_fields(schema, fields, place),
        (Value::Array(items), Some(schema)) => {
            items.iter_mut().enumerate().try_for_each(|(index, item)| coerce(schema, item, &Place::Item(place, index)))
        }
        _ => Ok(()),
    }
}

fn coerce_fields(schema: &Value, fields: &mut Map<String, Value>, place: &Place<'_>) -> Result<(), String> {
    let required = || schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(properties) = schema["properties"].as_object() {
        // Null means "not given", unless the schema gives it a meaning of its own.
        let is_left_out = |name: &str, property: &Value| {
            let is_any_value = types(property).next().is_none() && required().any(|needed| needed == name);
            !is_any_value && !allows_null(property)
        };
        // So does empty text where no text is wanted, which is what a job is given for a fact that has no value.
        let takes_no_text =
            |property: &Value| types(property).next().is_some() && !types(property).any(|it| it == "string");
        if fields.values().any(|field| field.is_null() || field == "") {
            fields.retain(|name, field| {
                let is_blank = |property| {
                    (field.is_null() && is_left_out(name, property)) || (field == "" && takes_no_text(property))
                };
                !properties.get(name).is_some_and(is_blank)
            });
        }
        for (name, field) in fields.iter_mut() {
            if let Some(property) = properties.get(name) {
                coerce(property, field, &Place::Field(place, name))?;
            }
        }
    }
    match required().find(|name| !fields.contains_key(*name)) {
        Some(missing) => Err(format!("{} is required.", Place::Field(place, missing))),
        None => Ok(()),
    }
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let declared = &schema["type"];
    declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    schema.get("anyOf").or_else(|| schema.get("oneOf")).and_then(Value::as_array).into_iter().flatten()
}

fn allows_null(schema: &Value) -> bool {
    schema["nullable"] == true || types(schema).chain(alternatives(schema).flat_map(types)).any(|name| name == "null")
}

/// Schema generators write an optional value as "this or null".
fn sole_alternative(schema: &Value) -> Option<&Value> {
    if schema.get("type").is_some() {
        return None;
    }
    let mut others = alternatives(schema).filter(|alternative| alternative["type"] != "null");
    others.next().filter(|_| others.next().is_none())
}

fn is_a(wanted: &str, value: &Value) -> bool {
    match wanted {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "object" => value.is_object(),
        "array" => value.is_array(),
        "null" => value.is_null(),
        _ => true,
    }
}

fn convert_to_any(schema: &Value, value: &Value) -> Result<Value, String> {
    if value.is_null() && allows_null(schema) {
        return Ok(Value::Null);
    }
    let mut attempts = types(schema).filter(|wanted| *wanted != "null").map(|wanted| convert(wanted, value));
    let first = attempts.next().unwrap_or_else(|| Err(format!("{} is not null.", quote_value(value))));
    first.or_else(|reason| attempts.find_map(Result::ok).ok_or(reason))
}

fn convert(wanted: &str, value: &Value) -> Result<Value, String> {
    match (wanted, value) {
        ("integer", _) => number::as_integer(value),
        ("number", _) => number::as_decimal(value),
        ("boolean", _) => as_boolean(value).map(Value::Bool),
        ("string", Value::Number(number)) => Ok(number.to_string().into()),
        ("string", _) => Err(format!("{} is not text.", quote_value(value))),
        _ => value
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .filter(|parsed| is_a(wanted, parsed))
            .ok_or_else(|| format!("{} is not an {wanted}.", quote_value(value))),
    }
}

/// Gives a part of a fact the one spelling that the short fact types would give it.
fn respell(schema: &Value, value: &mut Value) -> Result<(), String> {
    if let (Some(text), Some(choices)) = (value.as_str(), schema["enum"].as_array()) {
        if let Some(choice) = find_choice(text, choices.iter().filter_map(Value::as_str)) {
            *value = choice.into();
        } else if let Ok(literal) = serde_json::from_str(text)
            && choices.contains(&literal)
        {
            *value = literal;
        }
    } else if value.is_string() && schema["format"] == "date" {
        *value = date::as_date(value)?;
    } else if value.is_f64() && types(schema).any(|wanted| wanted == "number") {
        *value = number::as_decimal(value)?;
    }
    Ok(())
}

impl Place<'_> {
    fn is_in_a_fact(&self) -> bool {
        match self {
            Self::Arguments => false,
            Self::Fact(_) => true,
            Self::Field(parent, _) | Self::Item(parent, _) => parent.is_in_a_fact(),
        }
    }

    fn path(&self) -> String {
        match self {
            Self::Arguments => String::new(),
            Self::Fact(name) | Self::Field(Self::Arguments, name) => (*name).to_owned(),
            Self::Field(parent, name) => format!("{}.{name}", parent.path()),
            Self::Item(parent, index) => format!("{}[{index}]", parent.path()),
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arguments => write!(out, "The arguments"),
            _ if self.is_in_a_fact() => write!(out, "Fact \"{}\"", self.path()),
            _ => write!(out, "Argument \"{}\"", self.path()),
        }
    }
}
