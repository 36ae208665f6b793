//! Filters, as in `{state: {type: {neq: "completed"}}, or: [...]}`. The schema has checked their shape.

use std::cmp::Ordering;

use serde_json::Value;
use stagehost_replica_kit::{Result, Time};

use super::nodes::Context;
use crate::entity::{Entity, Kind, kind_of};
use crate::refusal;

/// `entity` is `None` where a reference is empty.
pub fn matches(context: &Context<'_>, entity: Option<&Entity>, filter: &Value) -> Result<bool> {
    all(parts(filter), |(name, wanted)| {
        let each = || wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
        match (name.as_str(), entity) {
            ("and", _) => all(each(), |filter| matches(context, entity, filter)),
            ("or", _) => any(each(), |filter| matches(context, entity, filter)),
            ("null", _) => Ok(*wanted == entity.is_none()),
            (_, None) => Ok(false),
            ("some" | "every", _) => Err(refusal(format!("{name} is for the labels of an issue."))),
            ("labels", Some(issue)) => {
                let labels = issue.ids("labelIds").map(|id| Entity::require(Kind::IssueLabel, id));
                labels_match(context, &labels.collect::<Result<Vec<_>>>()?, wanted)
            }
            (_, Some(entity)) if entity.kind != Kind::Project || name != "state" => match kind_of(&format!("{name}Id"))
            {
                Some(_) => matches(context, entity.follow(&format!("{name}Id"))?.as_ref(), wanted),
                None => compare(name, &context.value(entity, name)?, wanted),
            },
            (_, Some(project)) => compare(name, &context.value(project, name)?, wanted),
        }
    })
}

/// A condition that stands by itself needs one label that meets it.
fn labels_match(context: &Context<'_>, labels: &[Entity], filter: &Value) -> Result<bool> {
    all(parts(filter), |(name, wanted)| {
        let each = || wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
        match name.as_str() {
            "and" => all(each(), |filter| labels_match(context, labels, filter)),
            "or" => any(each(), |filter| labels_match(context, labels, filter)),
            "null" => Ok(*wanted == labels.is_empty()),
            "every" => all(labels, |label| matches(context, Some(label), wanted)),
            "some" => any(labels, |label| matches(context, Some(label), wanted)),
            _ => any(labels, |label| matches(context, Some(label), &serde_json::json!({ name: wanted }))),
        }
    })
}

fn compare(field: &str, value: &Value, comparator: &Value) -> Result<bool> {
    let order = |wanted: &Value| -> Result<Option<Ordering>> {
        if field.ends_with("At") || field.ends_with("Date") {
            let no_time =
                || refusal(format!("{field} is compared with a date or a time. A duration is not supported."));
            let wanted = wanted.as_str().and_then(Time::parse).ok_or_else(no_time)?;
            return Ok(value.as_str().and_then(Time::parse).map(|time| time.cmp(&wanted)));
        }
        let numbers = value.as_f64().zip(wanted.as_f64()).and_then(|(one, other)| one.partial_cmp(&other));
        Ok(numbers.or((value == wanted).then_some(Ordering::Equal)))
    };
    let is = |wanted: &Value, is_right: fn(Ordering) -> bool| Ok(order(wanted)?.is_some_and(is_right));
    all(parts(comparator), |(operator, wanted)| {
        let fold = |text: &Value| match (text.as_str().unwrap_or_default(), operator.ends_with("IgnoreCase")) {
            (text, true) => text.to_lowercase(),
            (text, false) => text.to_owned(),
        };
        let (text, part) = (fold(value), fold(wanted));
        let is_among =
            || any(wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice), |it| is(it, Ordering::is_eq));
        match operator.as_str() {
            "null" => Ok(*wanted == value.is_null()),
            "eq" => is(wanted, Ordering::is_eq),
            "neq" => is(wanted, Ordering::is_eq).map(|is_equal| !is_equal),
            "lt" => is(wanted, Ordering::is_lt),
            "lte" => is(wanted, Ordering::is_le),
            "gt" => is(wanted, Ordering::is_gt),
            "gte" => is(wanted, Ordering::is_ge),
            "in" => is_among(),
            "nin" => is_among().map(|is_among| !is_among),
            "eqIgnoreCase" => Ok(text == part),
            "neqIgnoreCase" => Ok(text != part),
            "contains" | "containsIgnoreCase" => Ok(text.contains(&part)),
            "notContains" | "notContainsIgnoreCase" => Ok(!text.contains(&part)),
            "startsWith" => Ok(text.starts_with(&part)),
            "endsWith" => Ok(text.ends_with(&part)),
            _ => Err(refusal(format!("The comparator {operator} is not supported by this replica."))),
        }
    })
}

/// A part that is null asks for nothing.
fn parts(filter: &Value) -> impl Iterator<Item = (&String, &Value)> {
    filter.as_object().into_iter().flatten().filter(|(_, wanted)| !wanted.is_null())
}

fn all<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(holds).find(|holds| *holds != Ok(true)).unwrap_or(Ok(true))
}

fn any<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(holds).find(|holds| *holds != Ok(false)).unwrap_or(Ok(false))
}
