//! Descriptions and comments. Each is kept as it was written, and converted for a reader of the other version.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::Result;
use stagehost_replica_kit::operations::depth;

use crate::bad_field;

const LONGEST: usize = 32_767;
/// Far enough below the host's limit that a request, a record or a reply can hold such a value.
const DEEPEST: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Plain(String),
    /// In Atlassian's document format.
    Document(Value),
}

impl Text {
    /// `None` for null, and for text with nothing in it.
    pub fn read(field: &str, value: &Value, as_document: bool) -> Result<Option<Self>> {
        match (value, as_document) {
            (Value::Null, _) => Ok(None),
            (Value::String(text), false) if text.chars().count() > LONGEST => Err(too_long(field)),
            (Value::String(text), false) => Ok((!text.trim().is_empty()).then(|| Self::Plain(text.clone()))),
            (_, false) => Err(bad_field(field, "Operation value must be a string")),
            (document, true) => {
                check_size(field, document)?;
                if document["type"] != "doc"
                    || document["version"] != 1
                    || !document["content"].is_array()
                    || !is_node(document)
                {
                    let example = to_document("Hello");
                    return Err(bad_field(
                        field,
                        format!("Operation value must be an Atlassian Document, such as {example}"),
                    ));
                }
                Ok((!children(document).is_empty()).then(|| Self::Document(document.clone())))
            }
        }
    }

    pub fn show(&self, as_document: bool) -> Value {
        match (self, as_document) {
            (Self::Document(document), true) => document.clone(),
            (Self::Plain(text), true) => to_document(text),
            (_, false) => self.plain().into(),
        }
    }

    pub fn plain(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Document(document) => words_of(document),
        }
    }
}

/// A blank line parts paragraphs, and any other line end is a hard break.
pub fn to_document(text: &str) -> Value {
    let paragraph = |lines: &str| {
        let nodes = lines
            .split('\n')
            .flat_map(|line| [json!({ "type": "hardBreak" }), json!({ "type": "text", "text": line })]);
        json!({ "type": "paragraph", "content": nodes.skip(1).filter(|node| node["text"] != "").collect::<Value>() })
    };
    let text = text.replace("\r\n", "\n");
    let paragraphs = text.split("\n\n").filter(|_| !text.trim().is_empty()).map(paragraph);
    json!({ "type": "doc", "version": 1, "content": paragraphs.collect::<Value>() })
}

/// For any JSON that is kept as it was given.
pub fn check_size(field: &str, value: &Value) -> Result<()> {
    if is_too_deep(value) {
        return Err(bad_field(field, format!("The value is nested more than {DEEPEST} levels deep.")));
    }
    if value.to_string().chars().count() > LONGEST { Err(too_long(field)) } else { Ok(()) }
}

pub fn is_too_deep(value: &Value) -> bool {
    depth(value) > DEEPEST
}

fn too_long(field: &str) -> stagehost_replica_kit::Error {
    bad_field(field, "The entered text is too long. It exceeds the allowed limit of 32,767 characters.")
}

fn children(node: &Value) -> &[Value] {
    node["content"].as_array().map_or(&[], Vec::as_slice)
}

fn is_node(node: &Value) -> bool {
    node["type"].is_string()
        && (node["type"] != "text" || node["text"].is_string())
        && node.get("content").is_none_or(Value::is_array)
        && children(node).iter().all(is_node)
}

fn words_of(node: &Value) -> String {
    let joined = |between| children(node).iter().map(words_of).collect::<Vec<_>>().join(between);
    match node["type"].as_str().unwrap_or_default() {
        "text" => node["text"].as_str().unwrap_or_default().to_owned(),
        "hardBreak" => "\n".into(),
        "paragraph" | "heading" | "codeBlock" | "taskItem" | "decisionItem" => joined(""),
        "listItem" => format!("* {}", joined("\n")),
        "bulletList" | "orderedList" | "taskList" | "decisionList" | "table" => joined("\n"),
        "tableRow" => joined(" | "),
        // A mention, an emoji or a card.
        _ if children(node).is_empty() => {
            let label = ["text", "shortName", "url"].into_iter().find_map(|name| node["attrs"][name].as_str());
            label.unwrap_or_default().to_owned()
        }
        _ => joined("\n\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_plain_text_comes_back_from_its_document() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let mut part =
                || (0..random.usize(..5)).map(|_| random.choice(["a", "ü", " ", "\n"]).unwrap()).collect::<String>();
            let text = format!("{}x{}", part(), part());
            assert_eq!(Text::read("body", &to_document(&text), true).unwrap().unwrap().plain(), text);
        }
    }

    #[test]
    fn a_request_that_is_too_deep_for_the_host_to_read_is_the_clients_fault() {
        let body = format!(r#"{{"fields":{{"description":{}{}}}}}"#, "[".repeat(125), "]".repeat(125));
        let request = json!({
            "method": "POST", "path": "/rest/api/3/issue", "query": "", "contentType": "", "body": body, "bodyBytes": 300,
        });
        let answer = stagehost_replica_kit::operations::call::<crate::Jira>("$resolve", &request.to_string());
        let refusal: Value = serde_json::from_str(&answer.unwrap_err()).unwrap();
        assert_eq!(refusal["body"]["status"], 400);
        assert!(refusal["message"].as_str().unwrap().contains("64 levels deep"));
    }
}
