//! A fact's `calculatedValue` or `defaultValue`. Whether it is a literal or a formula is settled at load.

mod arithmetic;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::catalog::Catalog;
use super::dates::Clock;
use super::lookup::{FactPath, text_of};
use super::template::Template;
use crate::Facts;
use arithmetic::Term;

/// Stops a template that feeds on its own result from doubling without end in a loop.
const LONGEST_EXPANSION: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct Formula {
    /// The fact that it gives a value to.
    fact: String,
    form: Form,
}

#[derive(Debug, Clone)]
enum Form {
    Literal(Value),
    Copy(FactPath),
    Template(Template),
    Arithmetic(Term),
    Clock(Clock),
}

impl Formula {
    /// `None` if it only copies a fact that has no value. `now` is in milliseconds since 1970.
    pub fn evaluate(&self, facts: &Facts, now: i64) -> Result<Option<Value>, String> {
        let failure = |reason| format!("Cannot calculate \"{}\": {reason}.", self.fact);
        let text = match &self.form {
            Form::Literal(value) => return Ok(Some(value.clone())),
            Form::Copy(path) => return Ok(path.find(facts).cloned()),
            Form::Template(template) if template.would_exceed(LONGEST_EXPANSION, facts) => {
                return Err(failure("the text would be longer than 1 MiB".into()));
            }
            Form::Template(template) => template.expand(facts),
            Form::Arithmetic(term) => term.evaluate(facts).map_err(failure)?.normalize().to_string(),
            Form::Clock(clock) => clock.read(now),
        };
        Ok(Some(text.into()))
    }

    /// Scalars become text, as they are everywhere in an outcome model.
    pub(super) fn literal(fact: &str, written: &Value) -> Self {
        let value = if written.is_array() || written.is_object() { written.clone() } else { text_of(written).into() };
        Self { fact: fact.into(), form: Form::Literal(value) }
    }

    /// Fails only for a formula that is over a limit. What is no formula is a literal.
    pub(super) fn parse(fact: &str, written: &Value, catalog: &Catalog) -> Result<Self, String> {
        let form = match written {
            Value::String(text) => Form::recognise(text, catalog)?,
            _ => None,
        };
        Ok(form.map_or_else(|| Self::literal(fact, written), |form| Self { fact: fact.into(), form }))
    }

    pub(super) fn reads(&self) -> Vec<&FactPath> {
        match &self.form {
            Form::Literal(_) | Form::Clock(_) => Vec::new(),
            Form::Copy(path) => vec![path],
            Form::Template(template) => template.paths().collect(),
            Form::Arithmetic(term) => term.facts(),
        }
    }

    /// Whether it is a literal whose author most likely meant a formula.
    pub(super) fn looks_mistyped(&self) -> bool {
        matches!(&self.form, Form::Literal(Value::String(text)) if text.contains(" * ") || Clock::is_mentioned_in(text))
    }
}

impl Form {
    fn recognise(written: &str, catalog: &Catalog) -> Result<Option<Self>, String> {
        if let Some(template) = Template::parse(written, catalog)? {
            return Ok(Some(template.sole_path().cloned().map_or(Self::Template(template), Self::Copy)));
        }
        let text = written.trim();
        if let Some(clock) = Clock::parse(text) {
            return Ok(Some(Self::Clock(clock)));
        }
        let path = catalog.path(text);
        let is_known = catalog.called(&path.fact).is_some();
        let is_marked = text.starts_with('@') && !path.fact.is_empty();
        let is_one_word = text.trim_start_matches('@').split('.').all(is_word);
        if is_one_word && (is_marked || is_known && path.field.is_some()) {
            return Ok(Some(Self::Copy(path)));
        }
        let arithmetic = arithmetic::parse(text, catalog)?.map(Self::Arithmetic);
        // What is left of the references are those with spaces, such as `@customer.Account Status`.
        Ok(arithmetic.or((is_marked && is_known && !text.contains(['+', '*', '/'])).then_some(Self::Copy(path))))
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_')
}
