//! Results that are more than JSON: images and other content, prompts, questions for the client, and progress.
//!
//! A tool returns [`Content`] if [`export!`](crate::export!) lists it `as content` or `as prompt`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::host;

/// What a tool or a prompt comes to, or what it has to ask first.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Content(Value);

impl Content {
    /// A tool's result, from blocks such as [`text`] and [`image`].
    pub fn of(blocks: impl IntoIterator<Item = Value>) -> Self {
        Self(json!({ "content": Value::from_iter(blocks) }))
    }

    /// A prompt, with one message from the user for each block.
    pub fn prompt(blocks: impl IntoIterator<Item = Value>) -> Self {
        let messages: Value = blocks.into_iter().map(|block| json!({ "role": "user", "content": block })).collect();
        Self(json!({ "messages": messages }))
    }

    /// Ends this call with questions, each under a key. The tool is called again with the answers in its [`Input`].
    pub fn asking<'a>(questions: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self(json!({ "inputRequests": Value::from_iter(questions) }))
    }

    /// Adds to a result the same thing as JSON, for programs.
    #[must_use]
    pub fn with_structured(mut self, value: Value) -> Self {
        self.0["structuredContent"] = value;
        self
    }

    /// Adds to questions what the next call should know. The client can read it, and cannot change it.
    #[must_use]
    pub fn with_state(mut self, state: &str) -> Self {
        self.0["requestState"] = state.into();
        self
    }
}

/// The client's answers. Give the tool's arguments a field of this type, with
/// `#[serde(default, rename = "$input")]` and `#[schemars(skip)]`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Input {
    /// By the keys of the questions. Those that the client cannot answer are missing.
    pub responses: Map<String, Value>,
    /// From [`Content::with_state`].
    pub state: Option<String>,
}

/// A block of text.
pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// A block with an image.
pub fn image(media_type: &str, base64: &str) -> Value {
    json!({ "type": "image", "mimeType": media_type, "data": base64 })
}

/// A block with a sound.
pub fn audio(media_type: &str, base64: &str) -> Value {
    json!({ "type": "audio", "mimeType": media_type, "data": base64 })
}

/// A block with a document's text.
pub fn resource(uri: &str, media_type: &str, text: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": media_type, "text": text } })
}

/// A form, from the schema of a flat object. The answer is `{action, content}`. It needs the grant `elicitation`.
pub fn ask_the_user(message: &str, schema: Value) -> Value {
    json!({ "method": "elicitation/create", "params": { "message": message, "requestedSchema": schema } })
}

/// A question for the client's model. The answer is `{role, content, model}`. It needs the grant `sampling`.
pub fn ask_the_model(prompt: &str, max_tokens: u32) -> Value {
    let messages = json!([{ "role": "user", "content": text(prompt) }]);
    json!({ "method": "sampling/createMessage", "params": { "messages": messages, "maxTokens": max_tokens } })
}

/// The folders that the client works in. The answer is `{roots}`. It needs the grant `roots`.
pub fn ask_for_roots() -> Value {
    json!({ "method": "roots/list", "params": {} })
}

/// Tells a client that has asked for it how far the call has got. `done` must rise.
pub fn progress(done: f64, total: Option<f64>, message: &str) {
    host::log::write("progress", &json!({ "progress": done, "total": total, "message": message }).to_string());
}
