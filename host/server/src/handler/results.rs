//! Tools, prompts and replies in the protocol's terms.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role, Tool,
    ToolAnnotations,
};
use serde::Deserialize;
use serde_json::Value;
use stagehost_runtime::{Answered, Form, PromptInfo, ToolInfo};

pub(super) fn to_tool(tool: ToolInfo) -> Tool {
    let mut annotations = ToolAnnotations::new().read_only(tool.read_only).idempotent(tool.idempotent);
    // Left out, it counts as true for a tool that writes, which is the safe guess.
    annotations.destructive_hint = tool.destructive.then_some(true);
    let mut listed = Tool::new(tool.name, tool.description, object(tool.input_schema)).with_annotations(annotations);
    listed.output_schema = tool.output_schema.map(object);
    listed
}

pub(super) fn object(schema: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(schema) = schema { schema } else { JsonObject::new() })
}

pub(super) fn to_prompt(prompt: PromptInfo) -> Prompt {
    let schema = &prompt.input_schema;
    let argument = |(name, field): (&String, &Value)| {
        let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let mut argument = PromptArgument::new(name).with_required(is_required);
        argument.description = field["description"].as_str().map(str::to_owned);
        argument
    };
    let arguments = schema["properties"].as_object().filter(|all| !all.is_empty());
    Prompt::new(prompt.name, Some(prompt.description), arguments.map(|all| all.iter().map(argument).collect()))
}

pub(super) fn tool_result(answered: &Answered, revision: &str) -> CallToolResult {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Blocks {
        content: Vec<ContentBlock>,
        structured_content: Option<Value>,
    }
    let (reply, mut structured) = (&answered.reply, answered.structured());
    let content = match (answered.form(), &reply.body) {
        (Form::Content, body) if !reply.is_error => match Blocks::deserialize(body) {
            Ok(blocks) => {
                structured = blocks.structured_content;
                blocks.content.into_iter().map(|block| known_to(revision, block)).collect()
            }
            Err(error) => {
                let why =
                    format!("The tool ran, but its result is not {{\"content\": [MCP content blocks]}}: {error}.");
                return CallToolResult::error(vec![ContentBlock::text(why)]);
            }
        },
        (Form::Items, Value::Array(items)) => {
            let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            items.iter().map(|item| ContentBlock::text(text(item))).collect()
        }
        _ => vec![ContentBlock::text(reply.text())],
    };
    let mut result = if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = structured;
    result
}

pub(super) fn text_prompt(text: String) -> GetPromptResult {
    GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
}

pub(super) fn prompt_result(answered: &Answered, revision: &str) -> Result<GetPromptResult, ErrorData> {
    let reply = &answered.reply;
    if reply.is_error {
        let why = reply.body["error"].as_str().map_or_else(|| reply.text(), str::to_owned);
        return Err(ErrorData::invalid_params(why, None));
    }
    if let Value::String(text) = &reply.body {
        return Ok(text_prompt(text.clone()));
    }
    let messages = Vec::<PromptMessage>::deserialize(&reply.body["messages"]).map_err(|error| {
        let why = format!("The prompt's result is neither text nor {{\"messages\": [MCP prompt messages]}}: {error}.");
        ErrorData::internal_error(why, None)
    })?;
    let fitted = |message: PromptMessage| PromptMessage::new(message.role, known_to(revision, message.content));
    Ok(GetPromptResult::new(messages.into_iter().map(fitted).collect()))
}

/// A client rejects a whole result for one block of a kind that came after its revision.
fn known_to(revision: &str, block: ContentBlock) -> ContentBlock {
    match block {
        ContentBlock::Audio(_) if revision < "2025-03-26" => {
            ContentBlock::text("Audio is left out here, since this client's protocol revision has none.")
        }
        ContentBlock::ResourceLink(link) if revision < "2025-06-18" => ContentBlock::text(link.uri),
        block => block,
    }
}
