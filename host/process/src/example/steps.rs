//! The steps of an example, and what each expects.

use serde_json::{Value, json};

use super::answers::{self, Answer};
use super::{read_path, sole_key};
use crate::expression::{Template, parse_duration};
use crate::facts::quote;
use crate::names::did_you_mean;
use crate::skill::reader::Reader;
use crate::skill::yaml::{Entry, Node};

const STATUSES: [&str; 5] = ["waiting", "completed", "failed", "running", "cancelled"];

#[derive(Debug, Clone)]
pub struct Step {
    pub line: usize,
    pub act: Act,
    pub actor: Option<String>,
    /// Which run it belongs to, in an example that has several.
    pub run: Option<String>,
    /// The facts, or the arguments of the call.
    pub input: Template,
    /// The name under which later steps find the call's result.
    pub keep: Option<String>,
    pub answers: Vec<Answer>,
    /// Each with its line.
    pub expected: Vec<(usize, Expectation)>,
}

#[derive(Debug, Clone)]
pub enum Act {
    Complete(String),
    Call(String),
    Publish(String),
    Advance(String),
}

#[derive(Debug, Clone)]
pub enum Expectation {
    /// With these words in the reason.
    Refused(String),
    Events(Vec<String>),
    Status(String),
    /// Words of why the run has failed.
    Reason(String),
    Open(Vec<String>),
    Fact(String, Template),
    Result(Template),
    File(String, Value),
}

pub(super) fn read(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Step> {
    let (kind, subject) = sole_key(reader, (node, "A step"), &["complete", "call", "publish", "advance"])?;
    let keys: &[&'static str] = match kind {
        "call" => &["as", "with", "keep"],
        "advance" => &[],
        _ => &["as", "facts"],
    };
    let fields = reader.fields(node.entries()?, &[&[kind, "run", "answers", "expect"][..], keys].concat());
    let act = match kind {
        "complete" => reader.name_at(subject, "The slice").map(|slice| Act::Complete(slice.into())),
        "call" => reader.name_at(subject, "The tool").map(|tool| Act::Call(tool.into())),
        "publish" => reader.event(subject).map(Act::Publish),
        _ => reader.text(subject, "advance").and_then(|text| {
            let length =
                parse_duration(text).map_err(|why| reader.error(subject.line, why, "Write it like advance: 48h."));
            length.ok().map(|_| Act::Advance(text.into()))
        }),
    };
    let input = match fields.get("facts").or(fields.get("with")).filter(|input| !input.is_null()) {
        Some(input) => reader.map(input, "What a step hands in", "{NAME: VALUE}").and_then(|_| reader.template(input)),
        None => Template::parse(&json!({})).ok(),
    };
    let mut name = |key| fields.get(key).and_then(|node| reader.name_at(node, key)).map(String::from);
    let (actor, run, keep) = (name("as"), name("run"), name("keep"));
    let answers = fields.get("answers").map(|node| answers::read(reader, node)).unwrap_or_default();
    let expected = fields.get("expect").and_then(|node| read_expectations(reader, node)).unwrap_or_default();
    Some(Step { line: node.line, act: act?, actor, run, input: input?, keep, answers, expected })
}

fn read_expectations(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Vec<(usize, Expectation)>> {
    const KEYS: [&str; 8] = ["refused", "events", "status", "reason", "open", "facts", "result", "files"];
    let entries = reader.map(node, "expect", "{events: [EVENT], status: completed}")?;
    let (fields, mut expected) = (reader.fields(entries, &KEYS), Vec::new());
    for (key, Entry { line, value, .. }) in KEYS.into_iter().filter_map(|key| Some((key, fields.entry(key)?))) {
        let items = value.one_or_many().iter().filter(|item| !item.is_null());
        let one = match (key, value.to_json()) {
            ("refused", Value::Bool(is_refused)) => is_refused.then(|| Expectation::Refused(String::new())),
            ("refused", _) => reader.text(value, key).map(|words| Expectation::Refused(words.into())),
            ("reason", _) => reader.text(value, key).map(|words| Expectation::Reason(words.into())),
            ("events", _) => Some(Expectation::Events(items.filter_map(|event| reader.event(event)).collect())),
            ("open", _) => Some(Expectation::Open(
                items.filter_map(|it| reader.name_at(it, "A slice")).map(String::from).collect(),
            )),
            ("status", _) => read_status(reader, value),
            ("result", _) => reader.template(value).map(Expectation::Result),
            _ => {
                for Entry { key: name, line, value } in reader.map(value, key, "{NAME: VALUE}").unwrap_or_default() {
                    let one = match key {
                        "facts" => reader.template(value).map(|value| Expectation::Fact(name.clone(), value)),
                        _ => read_path(reader, name, *line).map(|path| Expectation::File(path, value.to_json())),
                    };
                    expected.extend(one.map(|one| (*line, one)));
                }
                None
            }
        };
        expected.extend(one.map(|one| (*line, one)));
    }
    Some(expected)
}

fn read_status(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Expectation> {
    let status = reader.text(node, "The status")?.to_lowercase();
    let message = format!("{} is not a status.{}", quote(&status), did_you_mean(&status, STATUSES));
    let known = STATUSES.contains(&status.as_str()).then_some(Expectation::Status(status));
    reader.expect(known, node.line, message, &format!("Use one of: {}.", STATUSES.join(", ")))
}
