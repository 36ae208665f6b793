//! A deterministic rule: a fact, one of twelve operators, and what the fact is compared with.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

use super::dates::{self, Clock};
use super::lookup::{FactPath, text_of};
use crate::Facts;
use crate::facts::{parse_date, parse_number};

#[derive(Debug, Clone)]
pub struct Comparison {
    pub(super) subject: FactPath,
    pub(super) operator: Operator,
    pub(super) operand: Operand,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Empty,
    NotEmpty,
    Equals,
    NotEquals,
    Contains,
    NotContains,
    StartsWith,
    EndsWith,
    Greater,
    AtLeast,
    Less,
    AtMost,
}

#[derive(Debug, Clone)]
pub(super) enum Operand {
    Text(String),
    Fact(FactPath),
    Clock(Clock),
}

pub(super) const OPERATORS: [(&str, Operator); 12] = [
    ("is empty", Operator::Empty),
    ("is not empty", Operator::NotEmpty),
    ("equals", Operator::Equals),
    ("does not equal", Operator::NotEquals),
    ("contains", Operator::Contains),
    ("does not contain", Operator::NotContains),
    ("starts with", Operator::StartsWith),
    ("ends with", Operator::EndsWith),
    ("is greater than", Operator::Greater),
    ("is greater than or equal to", Operator::AtLeast),
    ("is less than", Operator::Less),
    ("is less than or equal to", Operator::AtMost),
];

impl Comparison {
    /// With a side missing, every operator that has two sides is false, the negated ones too.
    /// `now` is in milliseconds since 1970.
    pub fn holds(&self, facts: &Facts, now: i64) -> bool {
        let subject = self.subject.find(facts);
        let sides = || Some((text_of(subject?), self.operand.text(facts, now)?));
        let as_text = |test: fn(&str, &str) -> bool| {
            sides().is_some_and(|(left, right)| test(&left.trim().to_lowercase(), &right.trim().to_lowercase()))
        };
        let in_order = |test: fn(Ordering) -> bool| {
            sides().and_then(|(left, right)| order(left.trim(), right.trim())).is_some_and(test)
        };
        match self.operator {
            Operator::Empty => subject.is_none_or(is_empty),
            Operator::NotEmpty => !subject.is_none_or(is_empty),
            Operator::Equals => as_text(|left, right| left == right),
            Operator::NotEquals => as_text(|left, right| left != right),
            Operator::Contains => as_text(|left, right| left.contains(right)),
            Operator::NotContains => as_text(|left, right| !left.contains(right)),
            Operator::StartsWith => as_text(|left, right| left.starts_with(right)),
            Operator::EndsWith => as_text(|left, right| left.ends_with(right)),
            Operator::Greater => in_order(Ordering::is_gt),
            Operator::AtLeast => in_order(Ordering::is_ge),
            Operator::Less => in_order(Ordering::is_lt),
            Operator::AtMost => in_order(Ordering::is_le),
        }
    }
}

impl Operator {
    pub fn has_operand(self) -> bool {
        !matches!(self, Self::Empty | Self::NotEmpty)
    }

    pub fn orders(self) -> bool {
        matches!(self, Self::Greater | Self::AtLeast | Self::Less | Self::AtMost)
    }
}

impl Operand {
    fn text<'a>(&'a self, facts: &'a Facts, now: i64) -> Option<Cow<'a, str>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Fact(path) => path.find(facts).map(text_of),
            Self::Clock(clock) => Some(clock.read(now).into()),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

/// A rule's value as one that has an order: a number or an ISO time as it is, and any other date in ISO form.
pub(super) fn orderable(value: &str) -> Result<String, String> {
    if order(value.trim(), value.trim()).is_some() {
        return Ok(value.to_owned());
    }
    // A date has three parts, and a number with a decimal comma has two.
    let parts = value.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
    match parts.count() {
        3.. => parse_date(value).map(|date| date.to_string()),
        _ => parse_number(value).map(|number| number.to_string()),
    }
}

fn order(left: &str, right: &str) -> Option<Ordering> {
    dates::order(left, right).or_else(|| Some(parse_number(left).ok()?.cmp(&parse_number(right).ok()?)))
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = OPERATORS.iter().find(|(_, operator)| *operator == self.operator).map_or("", |(words, _)| words);
        write!(out, "{} {words}", self.subject)?;
        match &self.operand {
            _ if !self.operator.has_operand() => Ok(()),
            Operand::Text(text) if text.is_empty() => write!(out, " \"\""),
            Operand::Text(text) => write!(out, " {text}"),
            Operand::Fact(path) => write!(out, " {path}"),
            Operand::Clock(clock) => write!(out, " {}", clock.name()),
        }
    }
}
