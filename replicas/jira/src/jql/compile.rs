//! From what was written to a filter. What does not exist, or does not go together, is refused by name.

use stagehost_replica_kit::{Error, Result};

use super::filter::{Field, Filter, Membership};
use super::names::{self, Subject};
use super::syntax::{Condition, Operand, Operator};
use super::words::Words;
use crate::bad_request;
use crate::model::Issue;
use crate::site::Site;

pub fn condition(site: &Site, written: &Condition, is_negated: bool) -> Result<Filter> {
    match written {
        Condition::Not(inner) => condition(site, inner, !is_negated),
        Condition::All(parts) | Condition::Any(parts) => {
            let parts = parts.iter().map(|part| condition(site, part, is_negated)).collect::<Result<_>>()?;
            Ok(if matches!(written, Condition::All(_)) != is_negated { Filter::All(parts) } else { Filter::Any(parts) })
        }
        Condition::Clause { field, operator, operand } => {
            let missing =
                || bad_request(format!("Field '{field}' does not exist or you do not have permission to view it."));
            let subject = Subject { site, field: names::field(field).ok_or_else(missing)?, name: field };
            check(&subject, *operator, operand)?;
            clause(&subject, if is_negated { operator.opposite() } else { *operator }, operand)
        }
    }
}

fn check(subject: &Subject, operator: Operator, operand: &Operand) -> Result<()> {
    let (field, symbol) = (subject.field, operator.symbol());
    let is_supported = match operator {
        Operator::Like | Operator::NotLike => field.is_text(),
        Operator::Is | Operator::IsNot => !matches!(field, Field::Comment | Field::Text | Field::Rank),
        _ if operator.is_an_inequality() => field.is_a_quantity() || matches!(field, Field::Key | Field::Priority),
        _ => !field.is_text() && field != Field::Rank,
    };
    if !is_supported || (*operand == Operand::Empty && matches!(field, Field::Comment | Field::Text)) {
        return Err(bad_request(format!("The operator '{symbol}' is not supported by the '{}' field.", subject.name)));
    }
    let needs = match (operator, operand) {
        (Operator::Is | Operator::IsNot, Operand::Empty)
        | (Operator::In | Operator::NotIn, Operand::List(_) | Operand::Function(..)) => return Ok(()),
        (Operator::Is | Operator::IsNot, _) => "EMPTY",
        (Operator::In | Operator::NotIn, _) => "a list in brackets",
        (_, Operand::List(_)) => "one value; for a list use IN",
        (_, Operand::Empty) if operator.is_an_inequality() => "a value other than EMPTY",
        _ => return Ok(()),
    };
    Err(bad_request(format!("The operator '{symbol}' on the field '{}' takes {needs}.", subject.name)))
}

fn clause(subject: &Subject, operator: Operator, operand: &Operand) -> Result<Filter> {
    let (field, is_negated) = (subject.field, operator.is_negative());
    if operator.is_an_inequality() {
        return inequality(subject, operator, operand);
    }
    let operands = if let Operand::List(items) = operand { items.as_slice() } else { std::slice::from_ref(operand) };
    // A category is just its statuses, so that their indexes serve it.
    let stored = if field == Field::StatusCategory { Field::Status } else { field };
    let mut membership = Membership { field: stored, values: Default::default(), has_empty: false, is_negated };
    for operand in operands {
        match operand {
            Operand::Empty => membership.has_empty = true,
            Operand::Text(text) if field == Field::Resolution && text.eq_ignore_ascii_case("unresolved") => {
                membership.has_empty = true;
            }
            Operand::Text(text) if field.is_text() => {
                let words = Words::read(text).ok_or_else(|| no_words(subject, text))?;
                return Ok(Filter::Contains { field, words, is_wanted: !is_negated });
            }
            _ if field.is_a_quantity() => drop(membership.values.insert(subject.quantity(operand)?.to_string())),
            _ => membership.values.extend(subject.values(operand)?),
        }
    }
    Ok(Filter::Among(membership))
}

fn inequality(subject: &Subject, operator: Operator, operand: &Operand) -> Result<Filter> {
    let field = subject.field;
    if field.is_a_quantity() {
        return Ok(Filter::Compare(field, operator, subject.quantity(operand)?));
    }
    let value = subject.values(operand)?.pop().unwrap_or_default();
    Ok(match Issue::split_key(&value) {
        Some((project, number)) => {
            Filter::All(vec![Filter::among(Field::Project, [project]), Filter::Compare(field, operator, number as f64)])
        }
        None => Filter::Compare(field, operator, names::weight(&value)),
    })
}

fn no_words(subject: &Subject, text: &str) -> Error {
    bad_request(format!(
        "The text query '{text}' for field '{}' is not valid: it has no word to look for.",
        subject.name
    ))
}

impl Field {
    fn is_text(self) -> bool {
        matches!(self, Self::Summary | Self::Description | Self::Comment | Self::Text)
    }

    fn is_a_quantity(self) -> bool {
        matches!(self, Self::Points | Self::Created | Self::Updated | Self::Resolved | Self::Due)
    }
}
