//! What the outside answers in an example.

use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::{difference, sole_key};
use crate::engine::{MODEL_INSTRUCT, MODEL_JUDGE};
use crate::skill::reader::{Fields, Reader};
use crate::skill::yaml::Node;

const MOST_ANSWERS: usize = 500;

#[derive(Debug, Clone)]
pub struct Answer {
    pub line: usize,
    pub question: Question,
    /// What the arguments, or a request's body, must have.
    pub with: Option<Value>,
    pub response: Response,
    /// How often it is given. `None` is as often as it is asked for.
    pub times: Option<u32>,
    /// It is no failure if nothing asks for it.
    pub is_optional: bool,
}

#[derive(Debug, Clone)]
pub enum Question {
    Tool(String),
    /// Words of a language-model rule or instruction.
    Model(String),
    /// A pattern for `METHOD URL`.
    Request(String),
}

#[derive(Debug, Clone)]
pub enum Response {
    Result(Value),
    Error(String),
    Http { status: u16, headers: Vec<(String, String)>, body: String },
}

impl Answer {
    pub fn fits_call(&self, tool: &str, arguments: &Value) -> bool {
        let is_asked = match &self.question {
            Question::Tool(name) => name == tool,
            Question::Model(words) => {
                let text = match tool {
                    MODEL_JUDGE => arguments["statement"].as_str(),
                    MODEL_INSTRUCT => arguments["instruction"].as_str(),
                    _ => None,
                };
                text.is_some_and(|text| text.to_lowercase().contains(&words.to_lowercase()))
            }
            Question::Request(_) => false,
        };
        is_asked && self.fits(arguments)
    }

    /// `request` is `METHOD URL`.
    pub fn fits_request(&self, request: &str, body: &[u8]) -> bool {
        let Question::Request(pattern) = &self.question else { return false };
        let body = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        WildMatch::new(pattern).matches(request) && self.fits(&body)
    }

    fn fits(&self, given: &Value) -> bool {
        self.with.as_ref().is_none_or(|with| difference(with, given).is_none())
    }
}

pub(super) fn read(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<Answer> {
    let listed = reader.at_most(node.one_or_many(), MOST_ANSWERS, node.line, "answers");
    listed.iter().filter_map(|answer| read_answer(reader, answer)).collect()
}

fn read_answer(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Answer> {
    let (kind, asked) = sole_key(reader, (node, "An answer"), &["tool", "model", "request"])?;
    let keys: &[&'static str] = match kind {
        "tool" => &["tool", "with", "times", "result", "error"],
        "model" => &["model", "times", "says", "error"],
        _ => &["request", "with", "times", "status", "headers", "body", "error"],
    };
    let fields = reader.fields(node.entries()?, keys);
    let asked = reader.text(asked, kind)?.to_owned();
    let response = match (fields.get("error"), kind) {
        (Some(_), _) if ["result", "says", "status", "body"].iter().any(|key| fields.get(key).is_some()) => {
            reader.expect(None, node.line, "An answer that is an error gives nothing else.", "Keep one of them.")?
        }
        (Some(error), _) => Response::Error(reader.text(error, "The error")?.to_owned()),
        (None, "tool") => Response::Result(fields.get("result").map_or_else(|| json!({}), Node::to_json)),
        (None, "model") => read_saying(reader, fields.get("says"), node.line)?,
        (None, _) => read_http(reader, &fields)?,
    };
    let question = match (kind, asked.split_once(' ')) {
        ("tool", _) => Question::Tool(asked),
        ("model", _) => Question::Model(asked),
        (_, Some((method, url))) => Question::Request(format!("{} {}", method.to_uppercase(), url.trim())),
        (_, None) => Question::Request(format!("* {asked}")),
    };
    let times = fields.get("times").and_then(|node| {
        let times = node.text().and_then(|text| text.parse().ok()).filter(|times| *times > 0);
        reader.expect(times, node.line, "times must be a whole number above 0.", "Write it like times: 2.")
    });
    let with = fields.get("with").map(Node::to_json);
    Some(Answer { line: node.line, question, with, response, times, is_optional: false })
}

fn read_saying(reader: &mut Reader<'_, '_>, says: Option<&Node>, line: usize) -> Option<Response> {
    let result = match says.map(Node::to_json) {
        Some(Value::Bool(verdict)) => Some(json!({ "verdict": verdict })),
        other => other.filter(Value::is_object),
    };
    let fix = "Write says: true or false for a rule, and says: {FACT: VALUE} for an instruction.";
    reader.expect(result.map(Response::Result), line, "This does not give what the model says.", fix)
}

fn read_http(reader: &mut Reader<'_, '_>, fields: &Fields<'_>) -> Option<Response> {
    let status = fields.get("status").map_or(Some(200), |node| {
        let status = node.text().and_then(|text| text.parse().ok()).filter(|status| (200..600).contains(status));
        reader.expect(status, node.line, "The status must be from 200 to 599.", "Write it like status: 404.")
    })?;
    let listed =
        fields.get("headers").and_then(|node| reader.map(node, "headers", "{NAME: VALUE}")).unwrap_or_default();
    let headers =
        listed.iter().filter_map(|it| Some((it.key.to_lowercase(), reader.text(&it.value, "A header")?.into())));
    let mut headers: Vec<(String, String)> = headers.collect();
    let body = fields.get("body").filter(|body| !body.is_null());
    if body.is_some_and(|body| body.text().is_none()) && headers.iter().all(|(name, _)| name != "content-type") {
        headers.push(("content-type".into(), "application/json".into()));
    }
    let body = body.map(|body| body.text().map_or_else(|| body.to_json().to_string(), String::from));
    Some(Response::Http { status, headers, body: body.unwrap_or_default() })
}
