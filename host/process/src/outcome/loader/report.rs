//! Collects problems, each at the line of the text that caused it.

use serde_json::Value;

use crate::outcome::document::Text;
use crate::{Problem, SourceFile, names};

pub struct Report<'a> {
    pub file: &'a SourceFile,
    line_ends: Vec<usize>,
    /// The name of the slice being read. Problems mention it, and point at it when they have no better place.
    pub slice: Option<&'a Text>,
    pub problems: Vec<Problem>,
    /// One `{sliceName, location, factId}` for each mention of an unknown fact.
    pub unknown_facts: Vec<Value>,
}

impl<'a> Report<'a> {
    pub fn new(file: &'a SourceFile) -> Self {
        let line_ends = file.text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { file, line_ends, slice: None, problems: Vec::new(), unknown_facts: Vec::new() }
    }

    pub fn error(&mut self, at: &Text, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push(Problem::error(&self.file.path, self.line(at), self.in_slice(message.into()), fix));
    }

    pub fn warn(&mut self, at: &Text, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push(Problem::warning(&self.file.path, self.line(at), self.in_slice(message.into()), fix));
    }

    /// What `written` stands for among `choices`, in any letter case. Blank is `None`; unknown is an error too.
    pub fn choose<T: Copy>(&mut self, what: &str, written: &Text, choices: &[(&str, T)]) -> Option<T> {
        let text = written.filled()?;
        let chosen = choices.iter().find(|(name, _)| names::same(name, text)).map(|(_, choice)| *choice);
        if chosen.is_none() {
            let known: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            let hint = names::did_you_mean(&text.to_lowercase(), known.iter().copied());
            self.error(
                written,
                format!("Unknown {what} \"{text}\".{hint}"),
                format!("Use one of: {}.", known.join(", ")),
            );
        }
        chosen
    }

    pub fn line(&self, at: &Text) -> usize {
        let offset = at.offset_in(&self.file.text).or_else(|| self.slice?.offset_in(&self.file.text)).unwrap_or(0);
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    fn in_slice(&self, message: String) -> String {
        match self.slice.and_then(Text::filled) {
            Some(slice) => format!("Slice \"{slice}\": {message}"),
            None => message,
        }
    }
}
