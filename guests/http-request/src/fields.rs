//! Turns maps of names and values into queries, forms and headers, in which a value is never more than a value.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};
use stagehost_sdk::{Error, Result};

use crate::auth;

pub type Fields = Map<String, Value>;
/// Names are in lower case.
pub type Headers = Vec<(String, String)>;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

pub fn url_encoded(argument: &str, fields: &Fields) -> Result<String> {
    let pairs = pairs(argument, fields)?.into_iter().map(|(name, value)| escape(name) + "=" + &escape(&value));
    Ok(pairs.collect::<Vec<_>>().join("&"))
}

pub fn headers(fields: Option<&Fields>) -> Result<Headers> {
    let Some(fields) = fields else { return Ok(Headers::new()) };
    let header = |(name, value): (&str, String)| {
        let name = header_name("headers", name)?;
        let value = header_text(&format!("headers.{name}"), &value)?.to_owned();
        if !value.is_ascii() {
            return Err(Error::new(format!("The argument `headers.{name}` must be ASCII. Encode it as the API asks.")));
        }
        Ok((name, value))
    };
    pairs("headers", fields)?.into_iter().map(header).collect()
}

pub fn header_name(argument: &str, name: &str) -> Result<String> {
    let name = name.trim();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte)) {
        return Err(Error::new(format!("The argument `{argument}` has {name:?}, which is not a header's name.")));
    }
    Ok(name.to_ascii_lowercase())
}

/// Checks a caller's text that is to go into a header.
pub fn header_text<'a>(argument: &str, text: &'a str) -> Result<&'a str> {
    let text = text.trim();
    let fault = if text.contains(|c: char| c.is_control() && c != '\t') {
        "a line break or another control character, which a header cannot hold"
    } else if auth::holds_a_placeholder(text) {
        "a secret's placeholder. To send a secret, name it in `auth`"
    } else {
        return Ok(text);
    };
    Err(Error::new(format!("The argument `{argument}` has {fault}.")))
}

/// `None` for null.
pub fn text_of(argument: &str, name: &str, value: &Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        Value::Bool(_) | Value::Number(_) => Ok(Some(value.to_string())),
        _ => Err(Error::new(format!("The argument `{argument}.{name}` must be text, a number or a boolean."))),
    }
}

/// A list repeats its name, and null leaves it out.
fn pairs<'a>(argument: &str, fields: &'a Fields) -> Result<Vec<(&'a str, String)>> {
    let mut pairs = Vec::new();
    for (name, value) in fields {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            pairs.extend(text_of(argument, name, value)?.map(|text| (name.as_str(), text)));
        }
    }
    Ok(pairs)
}
