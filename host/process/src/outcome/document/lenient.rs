//! JSON values that put up with what exporters write: nulls anywhere, and numbers in place of text.

use std::ops::Deref;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::outcome::lookup::text_of;

/// Any scalar, as trimmed text that remembers where it was written. Null and absent are blank.
#[derive(Debug, Default)]
pub struct Text {
    value: String,
    /// The address of its first byte in the source, which is the only position that serde_json gives away.
    address: Option<usize>,
}

impl Text {
    pub fn filled(&self) -> Option<&str> {
        Some(self.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Itself, or `other` if it is blank.
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.value.is_empty() { other } else { self }
    }

    /// How many bytes into `source` it starts.
    pub fn offset_in(&self, source: &str) -> Option<usize> {
        self.address?.checked_sub(source.as_ptr().addr())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let written = <&RawValue>::deserialize(input)?.get();
        match serde_json::from_str(written).map_err(D::Error::custom)? {
            Value::Array(_) => Err(D::Error::custom("found a list, expected text")),
            Value::Object(_) => Err(D::Error::custom("found an object, expected text")),
            scalar => Ok(Self { value: text_of(&scalar).trim().into(), address: Some(written.as_ptr().addr()) }),
        }
    }
}

/// A list that may be null, without its null items.
#[derive(Debug)]
pub struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = Option::<Vec<Option<T>>>::deserialize(input)?;
        Ok(Self(items.into_iter().flatten().flatten().collect()))
    }
}

/// Reads `true`, `"true"` and `1` as true, and all else as false.
pub fn flag<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    let value = Value::deserialize(input)?;
    Ok(value == 1 || text_of(&value).trim().eq_ignore_ascii_case("true"))
}
