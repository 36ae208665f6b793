//! A tool call whose arguments come from facts and whose result goes into facts.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde_json::Value;

use super::catalog::Catalog;
use super::lookup::{FactPath, descend, member};
use super::template::Template;
use crate::Facts;
use crate::engine::size::{self, Copies};

pub(super) const OLD_LOOKUP: &str = "json-read";
pub(super) const LATER_LOOKUP: &str = "find-json-record";
/// The argument that tells a tool under which key to put its result.
pub(super) const RETURNS: &str = "returns";
pub(super) const RECORD: &str = "record";

#[derive(Debug)]
pub struct MappedJob {
    pub tool: String,
    /// A later argument replaces an earlier one of the same name.
    pub(super) arguments: Vec<(String, Argument)>,
    pub(super) output: Output,
}

#[derive(Debug)]
pub(super) enum Argument {
    Constant(Value),
    Fact(FactPath),
    Template(Template),
    List(Vec<Argument>),
    Object(Vec<(String, Argument)>),
}

#[derive(Debug)]
pub(super) enum Output {
    Discarded,
    /// One fact takes the result, or the part of it that is meant for that fact.
    Returned(String),
    /// Paths into the result, and where each goes.
    Mapped(Vec<(String, FactPath)>),
}

impl MappedJob {
    pub fn arguments(&self, facts: &Facts) -> Value {
        object_of(&self.arguments, facts)
    }

    /// Each value that goes into the arguments, as often as it does.
    pub(crate) fn copies<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = &'a Value> {
        self.reads().into_iter().filter_map(|path| path.find(facts))
    }

    /// What was not found is null, so that a loop never keeps the answer of an earlier round.
    pub fn facts_from(&self, result: &Value) -> Facts {
        let mut facts = Facts::new();
        match &self.output {
            Output::Discarded => {}
            Output::Returned(fact) => {
                facts.insert(fact.clone(), self.returned(fact, result).cloned().unwrap_or_default());
            }
            Output::Mapped(mappings) => {
                let record = self.under_returns(result).or_else(|| result.get(RECORD));
                let mut copies = Copies::default();
                for (source, target) in mappings {
                    let found = descend(result, source).or_else(|| descend(record?, source));
                    store(&mut facts, target, found.cloned().unwrap_or_default());
                    // The engine will refuse these facts, so there is no use in making more.
                    if copies.count(found).is_err() && size::check(&Facts::new(), &facts).is_err() {
                        break;
                    }
                }
            }
        }
        facts
    }

    pub(super) fn reads(&self) -> Vec<&FactPath> {
        self.arguments.iter().flat_map(|(_, argument)| argument.reads()).collect()
    }

    pub(crate) fn produces(&self) -> Vec<&str> {
        match &self.output {
            Output::Discarded => Vec::new(),
            Output::Returned(fact) => vec![fact],
            Output::Mapped(mappings) => mappings.iter().map(|(_, target)| target.fact.as_str()).collect(),
        }
    }

    fn returned<'a>(&self, fact: &str, result: &'a Value) -> Option<&'a Value> {
        let named = self.under_returns(result).or_else(|| result.get(fact));
        // The whole result of a lookup is never empty, so it would pass for a record.
        match self.tool.as_str() {
            LATER_LOOKUP => named.or_else(|| result.get(RECORD)),
            OLD_LOOKUP => named.or_else(|| nearest(result, fact)),
            _ => named.or_else(|| nearest(result, fact)).or(Some(result)),
        }
    }

    fn under_returns<'a>(&self, result: &'a Value) -> Option<&'a Value> {
        let key = match self.arguments.iter().rfind(|(name, _)| name == RETURNS)? {
            (_, Argument::Constant(key)) => key,
            // It came from a fact, so only the result's echo of the arguments tells what it was.
            _ => result.get(RETURNS)?,
        };
        result.get(key.as_str()?)
    }
}

impl Argument {
    /// Finds the placeholders in a static parameter, at any depth. One that stands alone keeps its fact's type.
    pub fn parse(written: &Value, catalog: &Catalog) -> Result<Self, String> {
        Ok(match written {
            Value::String(text) => match Template::parse(text, catalog)? {
                Some(template) => template.sole_path().cloned().map_or(Self::Template(template), Self::Fact),
                None => Self::Constant(written.clone()),
            },
            Value::Array(items) => {
                Self::List(items.iter().map(|item| Self::parse(item, catalog)).collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, field)| Ok((key.clone(), Self::parse(field, catalog)?)));
                Self::Object(fields.collect::<Result<_, String>>()?)
            }
            scalar => Self::Constant(scalar.clone()),
        })
    }

    pub fn reads(&self) -> Vec<&FactPath> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Fact(path) => vec![path],
            Self::Template(template) => template.paths().collect(),
            Self::List(items) => items.iter().flat_map(Self::reads).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, field)| field.reads()).collect(),
        }
    }

    fn value(&self, facts: &Facts) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Fact(path) => path.find(facts).cloned().unwrap_or_else(|| "".into()),
            Self::Template(template) => template.expand(facts).into(),
            Self::List(items) => items.iter().map(|item| item.value(facts)).collect(),
            Self::Object(fields) => object_of(fields, facts),
        }
    }
}

fn object_of(fields: &[(String, Argument)], facts: &Facts) -> Value {
    fields.iter().map(|(name, argument)| (name.clone(), argument.value(facts))).collect()
}

/// The shallowest value whose key is `name` but for case and punctuation. Lists are not searched: to take one
/// item's field would drop the other items.
fn nearest<'a>(result: &'a Value, name: &str) -> Option<&'a Value> {
    let mut objects: VecDeque<&Facts> = result.as_object().into_iter().collect();
    while let Some(object) = objects.pop_front() {
        if let Some(found) = member(object, name) {
            return Some(found);
        }
        objects.extend(object.values().filter_map(Value::as_object));
    }
    None
}

fn store(facts: &mut Facts, target: &FactPath, value: Value) {
    let fact = facts.entry(&target.fact).or_insert(Value::Null);
    match &target.field {
        _ if value.is_null() => {}
        None => *fact = value,
        Some(field) => {
            if !fact.is_object() {
                *fact = Facts::new().into();
            }
            fact[field] = value;
        }
    }
}
