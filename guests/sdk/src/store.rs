//! The component's own documents, under bytewise-ordered keys.
//!
//! Writes commit with the call, and are dropped if it fails.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, host};

/// The start of keys for what can be made again, such as an index. Even a tool that reads may write these.
///
/// Copies and images of an environment leave them out, and a call that reaches outside keeps no write to them.
pub const CACHE: &str = "~cache/";

/// The document's bytes, if there is one.
pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    Ok(host::store::get(key)?)
}

/// The document, read as JSON.
pub fn get_json<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    get(key)?.map(|bytes| decode(key, &bytes)).transpose()
}

/// Replaces or creates a document.
pub fn put(key: &str, value: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::store::put(key, value.as_ref())?)
}

/// Replaces or creates a document, as JSON.
pub fn put_json(key: &str, value: &impl Serialize) -> Result<()> {
    put(key, serde_json::to_vec(value)?)
}

/// Removes the document, if there is one.
pub fn delete(key: &str) -> Result<()> {
    Ok(host::store::delete(key)?)
}

/// A range of keys to read, lowest first.
///
/// ```no_run
/// # use stagehost_sdk::store::Scan;
/// let newest: Vec<(String, u64)> = Scan::prefix("visits/").reverse().json(10)?;
/// # Ok::<(), stagehost_sdk::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Scan {
    start: String,
    end: Option<String>,
    reverse: bool,
}

impl Scan {
    /// The keys that start with `prefix`.
    pub fn prefix(prefix: &str) -> Self {
        Self { start: prefix.into(), end: end_of_prefix(prefix), reverse: false }
    }

    /// The keys from `start` up to, but not including, `end`.
    pub fn range(start: &str, end: Option<&str>) -> Self {
        Self { start: start.into(), end: end.map(Into::into), reverse: false }
    }

    /// Reads from the highest key down.
    pub fn reverse(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// At most `limit` keys with their documents.
    pub fn bytes(&self, limit: u32) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(host::store::scan(&self.start, self.end.as_deref(), limit, self.reverse)?)
    }

    /// At most `limit` keys with their documents, read as JSON.
    pub fn json<T: DeserializeOwned>(&self, limit: u32) -> Result<Vec<(String, T)>> {
        self.bytes(limit)?.into_iter().map(|(key, bytes)| decode(&key, &bytes).map(|value| (key, value))).collect()
    }
}

/// The lowest key above all that start with `prefix`. UTF-8 bytes sort as their characters do.
fn end_of_prefix(prefix: &str) -> Option<String> {
    let mut end = prefix.to_owned();
    while let Some(last) = end.pop() {
        if let Some(next) = (last..=char::MAX).nth(1) {
            end.push(next);
            return Some(end);
        }
    }
    None
}

fn decode<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|error| Error::new(format!("The stored document `{key}` is not the JSON expected: {error}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_ends_at_the_next_character() {
        assert_eq!(end_of_prefix("a/").as_deref(), Some("a0"));
        assert_eq!(end_of_prefix("\u{d7ff}").as_deref(), Some("\u{e000}"));
        assert_eq!(end_of_prefix("a\u{10ffff}").as_deref(), Some("b"));
        assert_eq!(end_of_prefix(""), None);
    }
}
