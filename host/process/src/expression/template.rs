//! JSON values with `${...}` expressions in their strings.

use serde_json::Value;

use super::budget::Budget;
use super::evaluate::evaluate;
use super::value::Datum;
use super::{Expression, Scope, scan};
use crate::facts::{clip, quote};

#[derive(Debug, Clone)]
pub struct Template(Part);

#[derive(Debug, Clone)]
enum Part {
    Literal(Value),
    /// A string that is one expression and nothing else, whose value keeps its type.
    Whole(Expression),
    Text(Vec<Piece>),
    List(Vec<Part>),
    Object(Vec<(String, Part)>),
}

#[derive(Debug, Clone)]
enum Piece {
    Literal(String),
    Expression(Expression),
}

impl Template {
    /// Finds the expressions in the strings of `value`, at any depth. Keys are taken as they are.
    pub fn parse(value: &Value) -> Result<Self, String> {
        Part::parse(value).map(Self)
    }

    /// What an expression gives is never searched for further expressions.
    pub fn render(&self, scope: Scope<'_>) -> Result<Value, String> {
        self.0.render(scope, &Budget::new())
    }

    pub(crate) fn expressions(&self) -> Vec<&Expression> {
        self.0.expressions()
    }

    /// The keys of a template that is a map, each with its value if that holds no expression.
    pub(crate) fn fields(&self) -> Option<Vec<(&str, Option<&Value>)>> {
        let Part::Object(fields) = &self.0 else { return None };
        let fields = fields.iter().map(|(key, part)| match part {
            Part::Literal(value) => (key.as_str(), Some(value)),
            _ => (key.as_str(), None),
        });
        Some(fields.collect())
    }

    /// A value of the kind that it gives, if that is known, where `facts` has one of each fact's kind.
    pub(crate) fn sample(&self, facts: &crate::Facts) -> Option<Value> {
        match &self.0 {
            Part::Literal(value) => Some(value.clone()),
            Part::Whole(expression) => expression.sample(facts),
            Part::Text(_) => Some("1".into()),
            Part::List(_) => Some(Value::Array(Vec::new())),
            Part::Object(_) => Some(crate::Facts::new().into()),
        }
    }
}

impl Part {
    fn parse(value: &Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) if text.contains("${") => match <[Piece; 1]>::try_from(split(text)?) {
                Ok([Piece::Expression(expression)]) => Self::Whole(expression),
                Ok([Piece::Literal(text)]) => Self::Literal(text.into()),
                Err(pieces) => Self::Text(pieces),
            },
            Value::Array(items) => Self::List(items.iter().map(Self::parse).collect::<Result<_, _>>()?),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, field)| Ok((key.clone(), Self::parse(field)?)));
                Self::Object(fields.collect::<Result<_, String>>()?)
            }
            _ => Self::Literal(value.clone()),
        })
    }

    fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Whole(expression) => vec![expression],
            Self::Text(pieces) => {
                pieces.iter().filter_map(|it| if let Piece::Expression(it) = it { Some(it) } else { None }).collect()
            }
            Self::List(items) => items.iter().flat_map(Self::expressions).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, field)| field.expressions()).collect(),
        }
    }

    fn render(&self, scope: Scope<'_>, budget: &Budget) -> Result<Value, String> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Whole(expression) => fill(expression, scope, budget, |value| value.to_json(budget)),
            Self::Text(pieces) => {
                let pieces = pieces.iter().map(|piece| match piece {
                    Piece::Literal(text) => Ok(text.clone()),
                    Piece::Expression(expression) => fill(expression, scope, budget, |value| value.to_text(budget)),
                });
                pieces.collect::<Result<String, _>>().map(Value::String)
            }
            Self::List(items) => items.iter().map(|item| item.render(scope, budget)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, field)| Ok((key.clone(), field.render(scope, budget)?))).collect()
            }
        }
    }
}

fn fill<T>(
    expression: &Expression,
    scope: Scope<'_>,
    budget: &Budget,
    convert: impl FnOnce(Datum<'_>) -> Result<T, String>,
) -> Result<T, String> {
    evaluate(&expression.root, scope, budget).and_then(convert).map_err(|reason| within(expression.source(), &reason))
}

fn within(source: &str, reason: &str) -> String {
    format!("In ${{{}}}: {reason}", clip(source, 80))
}

fn split(text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    let mut literal = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        literal.push_str(before);
        rest = after;
        if before.ends_with('$') {
            literal.push('{');
            continue;
        }
        let end = scan::closing_brace(after).ok_or_else(|| format!("A ${{ in {} is never closed.", quote(text)))?;
        let source = &after[..end];
        if !literal.is_empty() {
            pieces.push(Piece::Literal(std::mem::take(&mut literal)));
        }
        pieces.push(Piece::Expression(Expression::parse(source).map_err(|reason| within(source, &reason))?));
        rest = &after[end + 1..];
    }
    literal.push_str(rest);
    if !literal.is_empty() {
        pieces.push(Piece::Literal(literal));
    }
    Ok(pieces)
}
