//! Tools that ask the client before they answer.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::Result;
use stagehost_sdk::mcp::{self, Content, Input};

#[derive(Deserialize, JsonSchema)]
pub struct Asking {
    /// What to ask the model.
    prompt: Option<String>,
    /// What to ask the user.
    message: Option<String>,
    #[serde(default, rename = "$input")]
    #[schemars(skip)]
    input: Input,
}

fn form(message: &str, properties: Value) -> Value {
    mcp::ask_the_user(message, json!({ "type": "object", "properties": properties }))
}

fn text_field(message: &str, name: &str) -> Value {
    form(message, json!({ name: { "type": "string" } }))
}

fn said(text: String) -> Result<Content> {
    Ok(Content::of([mcp::text(&text)]))
}

/// Asks until there is an answer, and then quotes it.
fn once(input: &Input, key: &str, question: Value) -> Result<Content> {
    match input.responses.get(key) {
        Some(answer) => said(format!("The client answered {answer}")),
        None => Ok(Content::asking([(key, question)])),
    }
}

pub fn sample(Asking { prompt, input, .. }: Asking) -> Result<Content> {
    once(&input, "sample", mcp::ask_the_model(&prompt.unwrap_or_default(), 100))
}

pub fn capital(Asking { input, .. }: Asking) -> Result<Content> {
    once(&input, "capital_question", mcp::ask_the_model("Name the capital of France.", 100))
}

pub fn account(Asking { message, input, .. }: Asking) -> Result<Content> {
    let fields = json!({ "username": { "type": "string" }, "email": { "type": "string" } });
    once(&input, "account", form(&message.unwrap_or_default(), fields))
}

pub fn greet(Asking { input, .. }: Asking) -> Result<Content> {
    once(&input, "user_name", text_field("Who are you?", "name"))
}

pub fn roots(Asking { input, .. }: Asking) -> Result<Content> {
    once(&input, "client_roots", mcp::ask_for_roots())
}

pub fn with_defaults(Asking { input, .. }: Asking) -> Result<Content> {
    let fields = json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    });
    once(&input, "profile", form("Check these.", fields))
}

pub fn with_choices(Asking { input, .. }: Asking) -> Result<Content> {
    let plain = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled: Value =
        (1..=3).map(|it| json!({ "const": format!("value{it}"), "title": format!("Choice {it}") })).collect();
    let fields = json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    });
    once(&input, "choices", form("Choose.", fields))
}

pub fn confirm(Asking { input, .. }: Asking) -> Result<Content> {
    if input.state.as_deref() == Some("asked") && input.responses.contains_key("confirm") {
        return said("state-ok".to_owned());
    }
    Ok(Content::asking([("confirm", form("Go on?", json!({ "ok": { "type": "boolean" } })))]).with_state("asked"))
}

/// Makes do with whichever of them the client can answer.
pub fn everything(Asking { input, .. }: Asking) -> Result<Content> {
    if !input.responses.is_empty() {
        return said(format!("The client answered {}", json!(input.responses)));
    }
    let (name, greeting) = (text_field("Who are you?", "name"), mcp::ask_the_model("Say hello.", 50));
    Ok(Content::asking([("user_name", name), ("greeting", greeting), ("client_roots", mcp::ask_for_roots())])
        .with_state("asked"))
}

pub fn twice(Asking { input, .. }: Asking) -> Result<Content> {
    match (input.responses.get("step1"), input.responses.get("step2"), input.state) {
        (_, Some(colour), Some(name)) => said(format!("{name} likes {}", colour["content"]["color"])),
        (Some(name), ..) => {
            let name = name["content"]["name"].as_str().unwrap_or_default();
            Ok(Content::asking([("step2", text_field("Which colour?", "color"))]).with_state(name))
        }
        _ => Ok(Content::asking([("step1", text_field("Who are you?", "name"))]).with_state("begun")),
    }
}

pub fn prompt(Asking { input, .. }: Asking) -> Result<Content> {
    Ok(match input.responses.get("user_context") {
        Some(answer) => Content::prompt([mcp::text(&format!("Work with {}", answer["content"]["context"]))]),
        None => Content::asking([("user_context", text_field("What is it about?", "context"))]),
    })
}
