//! A response as a tool's result.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;
use serde_json::{Value, json};
use stagehost_sdk::Error;
use stagehost_sdk::http::Response;

const LONGEST_EXCERPT: usize = 500;
/// Deeper JSON stays text, so that it still fits in a fact and in the journal.
const DEEPEST_JSON: usize = 32;
const TEXT_SUBTYPES: [&str; 8] = ["json", "jsonl", "ndjson", "xml", "yaml", "javascript", "csv", "urlencoded"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    status: u16,
    headers: BTreeMap<String, String>,
    body: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_encoding: Option<&'static str>,
}

impl Answer {
    pub fn of(response: &Response) -> Self {
        let mut headers = BTreeMap::<String, String>::new();
        for (name, value) in &response.headers {
            let joined = headers.entry(name.to_ascii_lowercase());
            joined.and_modify(|earlier| *earlier = format!("{earlier}, {value}")).or_insert_with(|| value.clone());
        }
        let content_type = response.header("content-type").unwrap_or("text/plain").to_ascii_lowercase();
        let (body, body_encoding) = match readable(&response.body, &content_type) {
            Some(body) => (body, None),
            None => (BASE64.encode(&response.body).into(), Some("base64")),
        };
        Self { status: response.status, headers, body, body_encoding }
    }

    /// A run keeps only the message, so that has the start of the body too.
    pub fn into_error(self, request: &str, retryable: bool) -> Error {
        let excerpt = |text: &str| format!(": {}", text.trim().chars().take(LONGEST_EXCERPT).collect::<String>());
        let said = match &self.body {
            body if body.is_null() || self.body_encoding.is_some() => ".".into(),
            Value::String(text) => excerpt(text),
            body => excerpt(&body.to_string()),
        };
        let message = format!("{request} failed with status {}{said}", self.status);
        let mut shown = json!(self);
        (shown["success"], shown["error"]) = (false.into(), message.as_str().into());
        shown["retryable"] = retryable.into();
        if retryable { Error::retryable(message) } else { Error::new(message) }.with_body(shown)
    }
}

/// `None` for bytes that are not text, or not the text that they claim to be.
fn readable(bytes: &[u8], content_type: &str) -> Option<Value> {
    if bytes.is_empty() {
        return Some(Value::Null);
    }
    let mut parts = content_type.split(';').map(str::trim);
    let media_type = parts.next()?;
    let charset = parts.find_map(|part| part.strip_prefix("charset=")).map(|label| label.trim_matches('"'));
    // The last word of `application/problem+json` or `application/x-yaml`.
    let subtype = media_type.rsplit(['/', '+', '-']).next()?;
    if charset.is_none() && !media_type.starts_with("text/") && !TEXT_SUBTYPES.contains(&subtype) {
        return None;
    }
    let encoding = charset.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8);
    let (text, _, is_malformed) = encoding.decode(bytes);
    if is_malformed || text.contains('\0') {
        return None;
    }
    let parsed = if subtype == "json" { serde_json::from_str(&text).ok() } else { None };
    Some(parsed.filter(|json| depth(json) <= DEEPEST_JSON).unwrap_or_else(|| text.into()))
}

fn depth(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
