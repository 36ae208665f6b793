//! Works out named values by an instruction that is written in plain language.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};
use stagehost_sdk::{Error, Result};

use crate::chat;

type Object = Map<String, Value>;

#[derive(Deserialize, JsonSchema)]
pub struct Task {
    /// What to do, in plain language.
    instruction: String,
    /// The facts to work from.
    #[schemars(with = "Option<Object>")]
    facts: Option<Box<RawValue>>,
    /// The names of the values to return.
    outputs: Vec<String>,
}

pub fn instruct(Task { instruction, facts, outputs }: Task) -> Result<Object> {
    if instruction.trim().is_empty() {
        return Err(Error::new("The argument `instruction` is blank. Say what the model should do."));
    }
    if outputs.is_empty() {
        return Ok(Object::new());
    }
    let keys = serde_json::to_string(&outputs)?;
    let rules =
        format!("Follow the instruction, using the facts. Answer only with a JSON object with the keys {keys}.");
    let answer = chat::ask(&rules, &format!("Instruction:\n{instruction}"), facts.as_deref())?;
    read_outputs(&answer, &outputs).ok_or_else(|| chat::unusable(&format!("is not an object with {keys}"), &answer))
}

/// Drafts come before the final answer, so the last object that has every output counts.
fn read_outputs(answer: &str, outputs: &[String]) -> Option<Object> {
    let complete = objects_in(answer).iter().rev().find_map(|object| {
        outputs.iter().map(|name| Some((name.clone(), value_of(object, name)?.clone()))).collect::<Option<Object>>()
    });
    complete.or_else(|| match outputs {
        [only] => Some(Object::from_iter([(only.clone(), answer.trim().into())])),
        _ => None,
    })
}

/// The outermost JSON objects, whatever prose or code fences lie around them.
fn objects_in(mut text: &str) -> Vec<Object> {
    let mut objects = Vec::new();
    while let Some(start) = text.find('{') {
        let mut stream = Deserializer::from_str(&text[start..]).into_iter();
        let mut length = 1;
        if let Some(Ok(Value::Object(object))) = stream.next() {
            objects.push(object);
            length = stream.byte_offset();
        }
        text = &text[start + length..];
    }
    objects
}

fn value_of<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    let wanted = letters(name);
    object.get(name).or_else(|| object.iter().find(|(key, _)| letters(key) == wanted).map(|(_, value)| value))
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(answer: &str, outputs: &[&str]) -> Option<Value> {
        read_outputs(answer, &outputs.iter().map(|&name| name.into()).collect::<Vec<_>>()).map(Value::Object)
    }

    #[test]
    fn the_object_is_found_in_prose_and_its_keys_respelled() {
        let answer = r#"Say {this}, or {"risk-level": 1, "why": ""}? No:
            ```json
            {"Risk Level": 2, "why": "a } b", "extra": {}}
            ``` {} Done."#;
        assert_eq!(read(answer, &["risk-level", "why"]), Some(json!({ "risk-level": 2, "why": "a } b" })));
    }

    #[test]
    fn any_other_answer_serves_only_a_single_output() {
        assert_eq!(read(" Hello {name}!\n", &["text"]), Some(json!({ "text": "Hello {name}!" })));
        assert_eq!(read(r#"{"a": 1}"#, &["a", "b"]), None);
    }
}
