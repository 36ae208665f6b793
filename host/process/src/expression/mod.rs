//! CEL conditions and `${...}` templates.
//!
//! The `cel` crate only parses. Evaluation is ours, for exact decimals, a stable map order and a cost limit.

mod budget;
mod evaluate;
mod functions;
mod kinds;
mod operators;
mod parse;
mod readings;
mod scan;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod tree;
mod value;

use std::sync::Arc;

use serde_json::Value;

use crate::Facts;
use budget::Budget;
pub(crate) use evaluate::without_advice;
pub use template::Template;
pub use time::parse_duration;
use tree::Node;
use value::Datum;
pub(crate) use value::identifier;

#[derive(Debug, Clone)]
pub struct Expression {
    source: Arc<str>,
    root: Arc<Node>,
}

/// What an expression can name.
#[derive(Debug, Clone, Copy)]
pub struct Scope<'a> {
    pub facts: &'a Facts,
    /// The arguments of the call that a guard judges.
    pub args: Option<&'a Value>,
    /// Milliseconds since the Unix epoch.
    pub now: i64,
}

impl Expression {
    /// Checks the syntax, the functions called and any literal regular expression.
    pub fn parse(source: &str) -> Result<Self, String> {
        let source = source.trim();
        Ok(Self { root: Arc::new(parse::parse(source)?), source: source.into() })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Evaluates a condition. Anything but a boolean is an error.
    pub fn holds(&self, scope: Scope<'_>) -> Result<bool, String> {
        match evaluate::evaluate(&self.root, scope, &Budget::new())? {
            Datum::Bool(truth) => Ok(truth),
            other => Err(format!("A condition must give true or false, but this one gives {}.", other.kind())),
        }
    }

    pub fn evaluate(&self, scope: Scope<'_>) -> Result<Value, String> {
        let budget = Budget::new();
        evaluate::evaluate(&self.root, scope, &budget)?.to_json(&budget)
    }
}
