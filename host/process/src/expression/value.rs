//! The values that expressions work on. They borrow from the facts, so reading one field of a large result is cheap.

use std::ops::Deref;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::Value;

use super::budget::Budget;
use crate::Facts;
use crate::facts::{decimal_from_json, decimal_to_json};

pub type Evaluated<'a> = Result<Datum<'a>, String>;

#[derive(Debug, Clone)]
pub enum Datum<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Decimal(Decimal),
    Text(Text<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Timestamp(Timestamp),
    Duration(SignedDuration),
}

#[derive(Debug, Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Built(Rc<str>),
}

#[derive(Debug, Clone)]
pub enum List<'a> {
    Json(&'a [Value]),
    Built(Rc<[Datum<'a>]>),
}

#[derive(Debug, Clone)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>),
    /// Like `Json`, but `order_value` also finds `order-value`.
    Facts(&'a Facts),
    Built(Rc<[(Datum<'a>, Datum<'a>)]>),
}

impl<'a> Datum<'a> {
    pub fn from_json(value: &'a Value) -> Evaluated<'a> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) => Self::narrowed(
                decimal_from_json(number).ok_or_else(|| format!("The number {number} has too many digits."))?,
            ),
            Value::String(text) => Self::borrowed(text),
            Value::Array(items) => Self::List(List::Json(items)),
            Value::Object(fields) => Self::Map(Map::Json(fields)),
        })
    }

    /// An integer if the number is whole and fits.
    pub fn narrowed(number: Decimal) -> Self {
        number.to_i64().filter(|_| number.is_integer()).map_or(Self::Decimal(number), Self::Int)
    }

    pub fn borrowed(text: &'a str) -> Self {
        Self::Text(Text::Borrowed(text))
    }

    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(Text::Built(text.into()))
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::List(List::Built(items.into()))
    }

    pub fn number(&self) -> Option<Decimal> {
        match self {
            Self::Int(whole) => Some((*whole).into()),
            Self::Decimal(number) => Some(*number),
            _ => None,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Decimal(_) => "a decimal",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Timestamp(_) => "a timestamp",
            Self::Duration(_) => "a duration",
        }
    }

    pub fn to_json(&self, budget: &Budget) -> Result<Value, String> {
        budget.spend(1)?;
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(whole) => (*whole).into(),
            Self::Decimal(number) => decimal_to_json(*number),
            Self::List(List::Json(items)) => {
                items.iter().try_for_each(|item| pay_for_copy(item, budget))?;
                Value::Array(items.to_vec())
            }
            Self::List(List::Built(items)) => {
                items.iter().map(|item| item.to_json(budget)).collect::<Result<_, _>>()?
            }
            Self::Map(Map::Json(fields) | Map::Facts(fields)) => {
                pay_for_fields(fields, budget)?;
                Value::Object((*fields).clone())
            }
            Self::Map(Map::Built(entries)) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.to_text(budget)?, value.to_json(budget)?)));
                Value::Object(entries.collect::<Result<_, String>>()?)
            }
            Self::Text(_) | Self::Timestamp(_) | Self::Duration(_) => self.to_text(budget)?.into(),
        })
    }

    /// The value as it reads inside a string. Lists and maps become JSON.
    pub fn to_text(&self, budget: &Budget) -> Result<String, String> {
        let text = match self {
            Self::Text(text) => text.to_string(),
            Self::Decimal(number) => number.normalize().to_string(),
            Self::Timestamp(moment) => moment.to_string(),
            Self::Duration(length) => format!("{}s", Decimal::from_i128_with_scale(length.as_nanos(), 9).normalize()),
            _ => self.to_json(budget)?.to_string(),
        };
        budget.spend_on_text(text.len())?;
        Ok(text)
    }
}

fn pay_for_copy(value: &Value, budget: &Budget) -> Result<(), String> {
    budget.spend(1)?;
    match value {
        Value::String(text) => budget.spend_on_text(text.len()),
        Value::Array(items) => items.iter().try_for_each(|item| pay_for_copy(item, budget)),
        Value::Object(fields) => pay_for_fields(fields, budget),
        _ => Ok(()),
    }
}

fn pay_for_fields(fields: &serde_json::Map<String, Value>, budget: &Budget) -> Result<(), String> {
    fields.iter().try_for_each(|(key, value)| budget.spend_on_text(key.len()).and(pay_for_copy(value, budget)))
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Built(text) => text,
        }
    }
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Evaluated<'a>> {
        match self {
            Self::Json(items) => items.get(index).map(Datum::from_json),
            Self::Built(items) => items.get(index).cloned().map(Ok),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Evaluated<'a>> {
        (0..).map_while(|index| self.get(index))
    }
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(fields) | Self::Facts(fields) => fields.len(),
            Self::Built(entries) => entries.len(),
        }
    }

    /// In the order in which they were written.
    pub fn keys(&self, budget: &Budget) -> Result<Vec<Datum<'a>>, String> {
        budget.spend(self.len())?;
        Ok(match self {
            Self::Json(fields) | Self::Facts(fields) => fields.keys().map(|key| Datum::borrowed(key)).collect(),
            Self::Built(entries) => entries.iter().map(|(key, _)| key.clone()).collect(),
        })
    }

    pub fn get(&self, key: &Datum<'_>, budget: &Budget) -> Result<Option<Datum<'a>>, String> {
        let found = match (self, key) {
            (Self::Built(entries), _) => return find_entry(entries, key, budget),
            (Self::Json(fields), Datum::Text(key)) => budget.spend_on_text(key.len()).map(|()| fields.get(&**key))?,
            (Self::Facts(facts), Datum::Text(name)) => find_fact(facts, name, budget)?,
            _ => None,
        };
        found.map(Datum::from_json).transpose()
    }
}

pub fn find_entry<'a>(
    entries: &[(Datum<'a>, Datum<'a>)],
    key: &Datum<'_>,
    budget: &Budget,
) -> Result<Option<Datum<'a>>, String> {
    for (own, value) in entries {
        if super::operators::equal(own, key, budget)? {
            return Ok(Some(value.clone()));
        }
    }
    Ok(None)
}

fn find_fact<'a>(facts: &'a Facts, name: &str, budget: &Budget) -> Result<Option<&'a Value>, String> {
    budget.spend_on_text(name.len())?;
    if let Some(value) = facts.get(name) {
        return Ok(Some(value));
    }
    budget.spend(facts.len())?;
    Ok(facts.iter().find(|(own, _)| identifier(own).eq(name.chars())).map(|(_, value)| value))
}

/// How a fact's name is written in an expression.
pub fn identifier(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' })
}
