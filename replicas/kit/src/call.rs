//! What a handler is given.

use std::ops::Deref;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Error, Result, Time, Vendor, paths};

/// A call of a route. It dereferences to its arguments.
pub struct Call<V: Vendor> {
    pub user: V::User,
    /// What links start with, as in `http://127.0.0.1:3001/services/github`.
    pub base: String,
    /// The request's `Accept` header, or else empty.
    pub accept: String,
    pub(crate) args: Args,
    /// The route's template.
    pub(crate) path: &'static str,
    /// The path and the query as an HTTP client sent them.
    pub(crate) sent: Option<(String, String)>,
}

/// Arguments that fit their parameters, so a required one is there and each has its kind.
#[derive(Debug, Clone, Default)]
pub struct Args(pub Map<String, Value>);

impl<V: Vendor> Call<V> {
    /// Which of [`Vendor::PREFIXES`] the request came under, or else empty. Some clients follow no link without it.
    pub fn prefix(&self) -> &'static str {
        let came_under = |prefix: &&str| self.sent.as_ref().is_some_and(|(path, _)| path.starts_with(prefix));
        V::PREFIXES.iter().copied().find(came_under).unwrap_or_default()
    }

    /// The path as an HTTP client sent it. A tool's call has none.
    pub fn sent_path(&self) -> Option<&str> {
        self.sent.as_ref().map(|(path, _)| path.as_str())
    }

    /// The URL of this same request, with these parameters changed.
    pub fn url_with(&self, changes: &[(&str, String)]) -> String {
        let (path, pairs): (String, Vec<(String, String)>) = match &self.sent {
            Some((path, query)) => (path.clone(), form_urlencoded::parse(query.as_bytes()).into_owned().collect()),
            None => {
                let mut rest = self.args.0.clone();
                let path = paths::write(self.path, &mut rest).unwrap_or_default();
                (path, rest.into_iter().map(|(name, value)| (name, paths::as_text(&value))).collect())
            }
        };
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(pairs.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name)));
        format!("{}{path}?{}", self.base, query.extend_pairs(changes).finish())
    }
}

impl<V: Vendor> Deref for Call<V> {
    type Target = Args;

    fn deref(&self) -> &Args {
        &self.args
    }
}

impl Args {
    /// Null only for a nullable parameter that was given as null.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// Empty if it was left out.
    pub fn str(&self, name: &str) -> &str {
        self.text(name).unwrap_or_default()
    }

    /// Text that has to hold more than spaces.
    pub fn filled(&self, name: &str) -> Result<&str> {
        let blank = || Error::invalid(name, format!("{name} can't be blank")).with_code("missing");
        self.text(name).filter(|text| !text.trim().is_empty()).ok_or_else(blank)
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_i64()
    }

    /// A record's number. It is 0, which no record has, if it was left out or is below zero.
    pub fn id(&self, name: &str) -> u64 {
        self.get(name).and_then(Value::as_u64).unwrap_or(0)
    }

    pub fn boolean(&self, name: &str) -> Option<bool> {
        self.get(name)?.as_bool()
    }

    pub fn is(&self, name: &str) -> bool {
        self.boolean(name) == Some(true)
    }

    /// The items of an array, or the parts of text between its commas.
    pub fn texts(&self, name: &str) -> Option<Vec<&str>> {
        Some(match self.get(name)? {
            Value::String(text) => text.split(',').map(str::trim).filter(|part| !part.is_empty()).collect(),
            items => items.as_array().into_iter().flatten().filter_map(Value::as_str).collect(),
        })
    }

    pub fn time(&self, name: &str) -> Result<Option<Time>> {
        let wrong = || Error::invalid(name, format!("{name} must be a time such as 2026-01-31T09:30:00Z"));
        self.text(name).map(|text| Time::parse(text).ok_or_else(wrong)).transpose()
    }

    /// A nested argument as a type, which should deny unknown fields.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Option<T>> {
        let named = |error: Error| Error::invalid(name, format!("{name}: {}", error.message));
        self.get(name).filter(|value| !value.is_null()).map(|value| crate::parse(value).map_err(named)).transpose()
    }

    /// Those of `names` that were given, and `more`, as the arguments of another route.
    pub fn pass(&self, names: &[&str], more: Value) -> Value {
        let kept = names.iter().filter_map(|name| Some(((*name).to_owned(), self.get(name)?.clone())));
        kept.chain(if let Value::Object(more) = more { more } else { Map::new() }).collect()
    }
}
