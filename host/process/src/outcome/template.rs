//! Text with `{{path}}` placeholders. It is split at load, so braces in a fact's value are never expanded.

use serde_json::Value;

use super::catalog::Catalog;
use super::lookup::{FactPath, text_of};
use crate::Facts;

const MOST_PLACEHOLDERS: usize = 256;

#[derive(Debug, Clone)]
pub struct Template {
    /// Each placeholder, with the text before it.
    parts: Vec<(String, FactPath)>,
    ending: String,
}

impl Template {
    /// `None` if the text has no placeholder.
    pub fn parse(text: &str, catalog: &Catalog) -> Result<Option<Self>, String> {
        let mut parts = Vec::new();
        let mut pending = String::new();
        for piece in text.split_inclusive("}}") {
            let placeholder = piece.strip_suffix("}}").and_then(|piece| piece.rsplit_once("{{"));
            match placeholder.filter(|(_, path)| is_path(path)) {
                Some((before, path)) => parts.push((std::mem::take(&mut pending) + before, catalog.path(path))),
                None => pending.push_str(piece),
            }
        }
        if parts.len() > MOST_PLACEHOLDERS {
            return Err(format!("it has more than {MOST_PLACEHOLDERS} placeholders"));
        }
        Ok((!parts.is_empty()).then_some(Self { parts, ending: pending }))
    }

    /// The path, if the text is one placeholder and nothing else.
    pub fn sole_path(&self) -> Option<&FactPath> {
        match self.parts.as_slice() {
            [(before, path)] if before.is_empty() && self.ending.is_empty() => Some(path),
            _ => None,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &FactPath> {
        self.parts.iter().map(|(_, path)| path)
    }

    pub fn would_exceed(&self, bytes: usize, facts: &Facts) -> bool {
        let length =
            |(before, path): &(String, FactPath)| before.len() + path.find(facts).map_or(0, |it| text_of(it).len());
        self.parts.iter().map(length).chain([self.ending.len()]).try_fold(bytes, usize::checked_sub).is_none()
    }

    /// A missing fact leaves nothing in its place.
    pub fn expand(&self, facts: &Facts) -> String {
        let mut text = String::new();
        for (before, path) in &self.parts {
            text.push_str(before);
            text.push_str(&text_of(path.find(facts).unwrap_or(&Value::Null)));
        }
        text + &self.ending
    }
}

fn is_path(text: &str) -> bool {
    !text.trim().is_empty() && !text.contains(['{', '}', '"', '\n'])
}
