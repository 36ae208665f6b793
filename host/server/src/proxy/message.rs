//! A client's message, and the little that the proxy needs to know of it.

use serde_json::Value;

use crate::message::{self, Unreadable};

/// Requests that change nothing, whatever the server.
const HARMLESS: [&str; 8] = [
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];

#[derive(Clone)]
pub(super) struct Message {
    /// As the client wrote it.
    pub text: axum::body::Bytes,
    pub value: Value,
}

impl Message {
    pub(super) fn parse(text: &[u8]) -> Result<Self, Box<Unreadable>> {
        message::parse(text)?;
        Ok(Self { text: text.to_vec().into(), value: serde_json::from_slice(text).unwrap_or_default() })
    }

    pub(super) fn of(value: Value) -> Self {
        Self { text: value.to_string().into(), value }
    }

    /// Empty for an answer.
    pub(super) fn method(&self) -> &str {
        self.value["method"].as_str().unwrap_or_default()
    }

    pub(super) fn id(&self) -> &Value {
        &self.value["id"]
    }

    pub(super) fn is_a_request(&self) -> bool {
        !self.method().is_empty() && !self.id().is_null()
    }

    pub(super) fn is_harmless(&self) -> bool {
        HARMLESS.contains(&self.method())
    }

    /// Only a request that belongs to no session says its revision.
    pub(super) fn own_revision(&self) -> Option<&str> {
        self.value["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    }

    /// The tool that it calls, directly or through `call-tool`.
    pub(super) fn tool(&self) -> Option<String> {
        fn called_by(call: &Value) -> Option<String> {
            match call {
                Value::String(text) => called_by(&serde_json::from_str(text).ok()?),
                _ if call["name"] == "call-tool" => called_by(&call["arguments"]),
                _ => call["name"].as_str().map(str::to_owned),
            }
        }
        Some(&self.value["params"]).filter(|_| self.method() == "tools/call").and_then(called_by)
    }
}
