//! One record, and how fields and values are matched. Values stay JSON text, so no number loses a digit.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use stagehost_sdk::Result;

pub struct Record<'a> {
    pub json: &'a RawValue,
    /// In the file's order, with any repeated names.
    pub fields: Vec<(Cow<'a, str>, &'a RawValue)>,
}

impl<'a> Record<'a> {
    pub fn parse(json: &'a RawValue) -> Result<Self> {
        let fields = serde_json::Deserializer::from_str(json.get()).deserialize_map(Fields)?;
        Ok(Self { json, fields })
    }

    /// The first row whose `field` has a text that passes `test`.
    pub fn find(rows: &[&'a RawValue], field: &str, test: &dyn Fn(&str) -> bool) -> Result<Option<Self>> {
        for row in rows {
            let record = Self::parse(row)?;
            if record.get_loosely(field).and_then(text_of).is_some_and(|text| test(&text)) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Of repeated names the last counts, as in most JSON readers.
    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.fields.iter().rfind(|(key, _)| key == name).map(|(_, value)| *value)
    }

    pub fn get_loosely(&self, name: &str) -> Option<&'a RawValue> {
        self.get(self.spelling_of(name)?)
    }

    /// The field called exactly `name`, or else one that differs only in case and punctuation.
    pub fn spelling_of(&self, name: &str) -> Option<&str> {
        let keys = || self.fields.iter().map(|(key, _)| key.as_ref());
        keys().find(|key| *key == name).or_else(|| {
            letters(name).next()?;
            keys().find(|key| letters(key).eq(letters(name)))
        })
    }
}

/// What a value is compared as. Null and blank values have no text, so they match nothing.
pub fn text_of(value: &RawValue) -> Option<Cow<'_, str>> {
    let text = match value.get() {
        "null" => return None,
        json if json.starts_with('"') => serde_json::from_str::<Text>(json).ok()?.0,
        json => json.into(),
    };
    (!text.trim().is_empty()).then_some(text)
}

pub fn same_text(left: &str, right: &str) -> bool {
    lower_case(left.trim()).eq(lower_case(right.trim()))
}

fn lower_case(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    lower_case(name).filter(|c| c.is_alphanumeric())
}

/// A string that is copied only if it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(Cow<'a, str>, &'a RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut fields = Vec::new();
        while let Some((Text(name), value)) = map.next_entry()? {
            fields.push((name, value));
        }
        Ok(fields)
    }
}
