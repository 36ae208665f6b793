//! A child server's tools and results, in the host's terms.

use serde_json::{Value, json};

use crate::secrets::Secrets;
use crate::{Declared, ToolEffect, ToolError};

pub(super) fn declare(server: &str, tool: rmcp::model::Tool, secrets: &Secrets) -> Declared {
    let hints = tool.annotations.unwrap_or_default();
    let effect = match (hints.read_only_hint, hints.idempotent_hint) {
        (Some(true), _) => ToolEffect::Read,
        (_, Some(true)) => ToolEffect::Idempotent,
        _ => ToolEffect::Write,
    };
    Declared {
        name: format!("{server}_{}", tool.name),
        description: secrets.scrub_text(tool.description.unwrap_or_default().into_owned()),
        input_schema: secrets.scrub_value(Value::Object((*tool.input_schema).clone())),
        effect,
        destructive: hints.destructive_hint == Some(true) && effect != ToolEffect::Read,
        ..Declared::default()
    }
}

/// The first block of text as JSON, or else under `TOOLResult`. Any further blocks are under `content`.
pub(crate) fn read_result(tool: &str, mut result: Value) -> Result<Value, ToolError> {
    let mut blocks = if let Value::Array(blocks) = result["content"].take() { blocks } else { Vec::new() };
    let first = blocks.iter().position(|block| block["type"] == "text").map(|index| blocks.remove(index));
    let text = first.as_ref().and_then(|block| block["text"].as_str());
    if result["isError"] == true {
        return Err(ToolError::new(text.map_or_else(|| format!("{tool} failed, and did not say why."), str::to_owned)));
    }
    let structured = Some(result["structuredContent"].take()).filter(|it| !it.is_null());
    let as_text = || json!({ format!("{tool}Result"): text.unwrap_or_default() });
    let mut value = text.and_then(|text| serde_json::from_str(text).ok()).or(structured).unwrap_or_else(as_text);
    if !blocks.is_empty() {
        if value.as_object().is_none_or(|fields| fields.contains_key("content")) {
            value = json!({ format!("{tool}Result"): value });
        }
        value["content"] = blocks.into();
    }
    Ok(value)
}
