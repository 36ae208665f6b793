//! Reads typed values from YAML nodes. A bad value is reported and skipped, so one pass finds every problem.

use serde_json::Value;

use super::yaml::{Entry, Node};
use crate::engine::HOST_EVENTS;
use crate::expression::{Expression, Template};
use crate::facts::quote;
use crate::{Problem, names};

const LONGEST_NAME: usize = 128;

pub struct Reader<'f, 'p> {
    pub file: &'f str,
    problems: &'p mut Vec<Problem>,
}

/// The entries of a map whose keys are ours, under their proper spelling.
pub struct Fields<'n>(Vec<(&'static str, &'n Entry)>);

impl<'n> Fields<'n> {
    pub fn entry(&self, key: &str) -> Option<&'n Entry> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, entry)| *entry)
    }

    pub fn get(&self, key: &str) -> Option<&'n Node> {
        self.entry(key).map(|entry| &entry.value)
    }
}

impl<'f, 'p> Reader<'f, 'p> {
    pub fn new(file: &'f str, problems: &'p mut Vec<Problem>) -> Self {
        Self { file, problems }
    }

    /// The YAML that is being read.
    pub fn subject(&self) -> &'static str {
        if self.file.to_lowercase().ends_with(".md") { "frontmatter" } else { "file" }
    }

    pub fn error(&mut self, line: usize, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push(Problem::error(self.file, line, message, fix));
    }

    pub fn warning(&mut self, line: usize, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push(Problem::warning(self.file, line, message, fix));
    }

    /// Passes `found` through, and reports an error if it is nothing.
    pub fn expect<T>(&mut self, found: Option<T>, line: usize, message: impl Into<String>, fix: &str) -> Option<T> {
        if found.is_none() {
            self.error(line, message, fix);
        }
        found
    }

    /// Matches keys forgivingly, and reports each one that is neither `known` nor an `x-` key.
    pub fn fields<'n>(&mut self, entries: impl IntoIterator<Item = &'n Entry>, known: &[&'static str]) -> Fields<'n> {
        let mut fields = Fields(Vec::new());
        for entry in entries {
            match known.iter().find(|key| entry.is(key)) {
                Some(key) if fields.entry(key).is_some() => {
                    self.error(entry.line, format!("The key \"{key}\" appears twice."), "Keep one of them.");
                }
                Some(key) => fields.0.push((key, entry)),
                None if entry.key.starts_with("x-") => {}
                None => {
                    let hint = names::did_you_mean(&names::kebab(&entry.key), known.iter().copied());
                    let fix = format!("Use one of: {}. Start a key of your own with x-.", known.join(", "));
                    self.error(entry.line, format!("Unknown key {}.{hint}", quote(&entry.key)), fix);
                }
            }
        }
        fields
    }

    pub fn map<'n>(&mut self, node: &'n Node, what: &str, example: &str) -> Option<&'n [Entry]> {
        self.expect(node.entries(), node.line, format!("{what} must be a map."), &format!("Write it like {example}."))
    }

    /// The first `most` of `items`.
    pub fn at_most<'n, T>(&mut self, items: &'n [T], most: usize, line: usize, what: &str) -> &'n [T] {
        if items.len() > most {
            self.error(line, format!("There are more than {most} {what}."), "Split it up.");
        }
        &items[..items.len().min(most)]
    }

    pub fn text<'n>(&mut self, node: &'n Node, what: &str) -> Option<&'n str> {
        let text = node.text().map(str::trim).filter(|text| !text.is_empty());
        if node.items().is_some() || node.entries().is_some() {
            return self.expect(None, node.line, format!("{what} must be one piece of text."), "Write a single value.");
        }
        self.expect(text, node.line, format!("{what} is empty."), "Give it a value, or remove it.")
    }

    pub fn name<'n>(&mut self, text: &'n str, line: usize) -> Option<&'n str> {
        let is_usable =
            text.len() <= LONGEST_NAME && text.contains(char::is_alphanumeric) && !text.contains(char::is_control);
        let fix = format!("Use letters, digits and hyphens, up to {LONGEST_NAME} bytes.");
        self.expect(is_usable.then_some(text), line, format!("{} is not a usable name.", quote(text)), &fix)
    }

    pub fn name_at<'n>(&mut self, node: &'n Node, what: &str) -> Option<&'n str> {
        self.text(node, what).and_then(|text| self.name(text, node.line))
    }

    pub fn event(&mut self, node: &Node) -> Option<String> {
        self.text(node, "An event's name").and_then(|text| self.event_named(text, node.line))
    }

    pub fn event_named(&mut self, text: &str, line: usize) -> Option<String> {
        let event = names::kebab(self.name(text, line)?);
        let is_one_name = event.chars().all(|letter| letter.is_alphanumeric() || "-.:/".contains(letter));
        let fix = "Use letters, digits and hyphens. Write several events as a list: [one, other].";
        self.expect(is_one_name.then_some(event), line, format!("{} is not an event's name.", quote(text)), fix)
    }

    /// Refuses the events that only the host publishes.
    pub fn publishable(&mut self, event: String, line: usize) -> Option<String> {
        let message = format!("Only the host publishes \"{event}\".");
        let fix = "Choose another name. A slice may still wait for this one in given.";
        self.expect(Some(event).filter(|event| !HOST_EVENTS.contains(&event.as_str())), line, message, fix)
    }

    pub fn condition(&mut self, node: &Node) -> Option<Expression> {
        let source = match node.to_json() {
            Value::Bool(truth) => truth.to_string(),
            _ => self.text(node, "The condition")?.to_owned(),
        };
        let fix = match source.contains("${") {
            true => "Leave out the ${ and }: a condition is already an expression.",
            false => "Write a CEL condition, like amount > 100 && tier == \"gold\".",
        };
        Expression::parse(&source).map_err(|reason| self.error(node.line, reason, fix)).ok()
    }

    pub fn template(&mut self, node: &Node) -> Option<Template> {
        Template::parse(&node.to_json()).map_err(|_| self.report_bad_strings(node)).ok()
    }

    /// Parses each string on its own, to give every fault its line.
    fn report_bad_strings(&mut self, node: &Node) {
        if let Some(Err(reason)) = node.text().map(|text| Template::parse(&text.into())) {
            self.error(node.line, reason, "Put a CEL expression between ${ and }, or write $${ for a literal ${.");
        }
        let values = node.entries().unwrap_or_default().iter().map(|entry| &entry.value);
        values.chain(node.items().unwrap_or_default()).for_each(|child| self.report_bad_strings(child));
    }
}
