//! From a call's arguments to a request.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use stagehost_sdk::http::Request;
use stagehost_sdk::{Arguments, Error, Result};

use crate::answer::Answer;
use crate::auth::Auth;
use crate::fields::{self, Fields, Headers};
use crate::url;

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
const ARGUMENTS_THAT_WRITE: [&str; 4] = ["method", "json", "form", "text"];
/// Many servers take these in place of the method, so they would let `http-get` write.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

// Unknown arguments are refused, since a request that silently lacks its body or filter can do harm.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Call {
    /// GET, HEAD, OPTIONS, POST, PUT, PATCH or DELETE.
    #[schemars(required)]
    method: Option<String>,
    /// As in `https://api.example.com/orders/{id}`, where `pathParams` fills `{id}`.
    url: String,
    /// A value for each `{name}` in the URL's path. Each is encoded, and stays inside its segment.
    path_params: Option<Fields>,
    /// Names and values to add to the URL. A list repeats its name.
    query: Option<Fields>,
    /// Names and values. Send secrets with `auth`.
    headers: Option<Fields>,
    /// Granted secrets to send, each given by its name.
    auth: Option<Auth>,
    /// A body to send as JSON.
    json: Option<Value>,
    /// Names and values to send as a URL-encoded form.
    form: Option<Fields>,
    /// A body to send as it is, in UTF-8. Give its type in `headers`.
    text: Option<String>,
    /// Statuses of 400 or more that are a result and not an error.
    accept_status: Option<Vec<u16>>,
    /// Default: true.
    follow_redirects: Option<bool>,
    // An outcome model's job hands these two to whatever tool it calls.
    #[serde(rename = "returns")]
    #[schemars(skip)]
    _returns: Option<IgnoredAny>,
    #[serde(rename = "mappings")]
    #[schemars(skip)]
    _mappings: Option<IgnoredAny>,
}

/// A [`Call`] without a method or a body.
pub struct Get(Call);

impl Arguments for Get {
    fn schema() -> Value {
        let mut schema = Call::schema();
        schema["required"] = ["url"].as_slice().into();
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.retain(|name, _| !ARGUMENTS_THAT_WRITE.contains(&name.as_str()));
        }
        schema
    }

    fn parse(json: &str) -> Result<Self> {
        Call::parse(json).map(Self)
    }
}

pub fn get(Get(call): Get) -> Result<Answer> {
    let is_an_override = |name: &String| METHOD_OVERRIDES.contains(&name.trim().to_ascii_lowercase().as_str());
    if call.method.as_ref().is_some_and(|method| !method.trim().eq_ignore_ascii_case("GET"))
        || call.headers.iter().flat_map(Fields::keys).any(is_an_override)
    {
        return Err(Error::new("`http-get` only sends GET. Use `http-request` for another method."));
    }
    exchange("GET", &call)
}

pub fn send(call: Call) -> Result<Answer> {
    let wanted = call.method.as_deref().unwrap_or_default().trim();
    let method = METHODS.iter().find(|method| method.eq_ignore_ascii_case(wanted));
    let unknown = || Error::new(format!("The argument `method` must be one of {}.", METHODS.join(", ")));
    exchange(method.ok_or_else(unknown)?, &call)
}

fn exchange(method: &str, call: &Call) -> Result<Answer> {
    let url = url::build(&call.url, call.path_params.as_ref(), call.query.as_ref())?;
    let mut headers = fields::headers(call.headers.as_ref())?;
    if let Some(auth) = &call.auth {
        auth.add_to(&mut headers, &url)?;
    }
    let mut request = Request::new(method, &url);
    if let Some((content_type, body)) = body(call)? {
        if matches!(method, "GET" | "HEAD") {
            return Err(Error::new(format!("A {method} has no body. Use `query`, or `http-request` with POST.")));
        }
        add_default(&mut headers, "content-type", content_type);
        request = request.body(body);
    }
    for (name, value) in headers {
        request = request.header(&name, value);
    }
    if call.follow_redirects.unwrap_or(true) {
        request = request.follow_redirects();
    }
    let response = request.send()?;
    let answer = Answer::of(&response);
    if response.status < 400 || call.accept_status.iter().flatten().any(|&status| status == response.status) {
        return Ok(answer);
    }
    Err(answer.into_error(&format!("{method} {}", url::without_query(&url)), response.is_transient()))
}

/// The content type and the body. A process passes a fact that it does not have as blank text.
fn body(call: &Call) -> Result<Option<(&'static str, String)>> {
    let json = call.json.as_ref().filter(|json| *json != "");
    let text = call.text.as_ref().filter(|text| !text.is_empty());
    Ok(match (json, &call.form, text) {
        (None, None, None) => None,
        (Some(json), None, None) => Some(("application/json", json_text(json))),
        (None, Some(form), None) => Some(("application/x-www-form-urlencoded", fields::url_encoded("form", form)?)),
        (None, None, Some(text)) => Some(("text/plain; charset=utf-8", text.clone())),
        _ => return Err(Error::new("A request has one body. Give only one of `json`, `form` and `text`.")),
    })
}

/// Agents often hand over an object or a list as its JSON text.
fn json_text(json: &Value) -> String {
    let holds_json = |text: &&str| matches!(serde_json::from_str(text), Ok(Value::Object(_) | Value::Array(_)));
    json.as_str().filter(holds_json).map_or_else(|| json.to_string(), str::to_owned)
}

fn add_default(headers: &mut Headers, name: &str, value: &str) {
    if headers.iter().all(|(own, _)| own != name) {
        headers.push((name.into(), value.into()));
    }
}
