//! From 2026-07-28 on, a request repeats some of its body in headers, so that what stands between can route it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::message::Message;
use super::session::Session;
use super::upstream::Failure;
use super::{OWN_ID, Proxy};

/// The server's error for headers that do not match the body. It has then done nothing.
pub(super) const HEADER_MISMATCH: i64 = -32020;

/// `schema` is that of the tool that it calls, if that is known.
pub(super) fn headers_of(message: &Message, schema: Option<&Value>) -> Vec<(String, String)> {
    let params = &message.value["params"];
    let key = match message.method() {
        "tools/call" | "prompts/get" => "name",
        method if method.starts_with("tasks/") => "taskId",
        _ => "uri",
    };
    let mut headers = vec![("mcp-method".to_owned(), message.method().to_owned())];
    headers.extend(header_value(&params[key]).map(|name| ("mcp-name".to_owned(), name)));
    if let Some(schema) = schema.filter(|_| message.method() == "tools/call") {
        add_arguments(schema, &params["arguments"], &mut headers);
    }
    headers
}

fn add_arguments(schema: &Value, arguments: &Value, headers: &mut Vec<(String, String)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let header = property["x-mcp-header"].as_str().map(|header| format!("mcp-param-{header}"));
        headers.extend(header.zip(header_value(&arguments[name])));
        add_arguments(property, &arguments[name], headers);
    }
}

fn header_value(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?base64?");
    Some(if is_plain { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) })
}

impl Proxy {
    /// A client on stdio knows nothing of headers, so the proxy asks for the schema of the tool that `call` names.
    pub(super) async fn learn_schema(&self, call: &Message, session: &Session) -> Result<(), Failure> {
        let params = &call.value["params"];
        let list =
            json!({ "jsonrpc": "2.0", "id": OWN_ID, "method": "tools/list", "params": { "_meta": params["_meta"] } });
        let listed = self.exchange(&Message::of(list), session).await.map_err(Failure::before_sending)?;
        let tool =
            listed["result"]["tools"].as_array().into_iter().flatten().find(|tool| tool["name"] == params["name"]);
        if let Some((name, tool)) = params["name"].as_str().zip(tool) {
            self.upstream.schemas.lock().insert(name.to_owned(), tool["inputSchema"].clone());
        }
        Ok(())
    }
}
