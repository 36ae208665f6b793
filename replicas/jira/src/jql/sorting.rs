//! `ORDER BY`.

use std::cmp::Ordering;

use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::Order;

use super::filter::Field;
use super::names;
use crate::bad_request;
use crate::catalog::Category;
use crate::model::{Issue, Sequence};

const MOST_FIELDS: usize = 7;

/// Its last field tells any two issues apart, and no earlier one does.
pub struct Sorting(Vec<(Field, Order)>);

impl Sorting {
    pub fn by(field: Field, order: Order) -> Self {
        Self(vec![(field, order)])
    }

    pub(super) fn of(written: &[(String, Option<Order>)]) -> Result<Option<Self>> {
        if written.len() > MOST_FIELDS {
            return Err(bad_request(format!("ORDER BY can have {MOST_FIELDS} fields at most.")));
        }
        let resolve = |(name, order): &(String, Option<Order>)| {
            let field = names::field(name)
                .filter(|it| !matches!(it, Field::Comment | Field::Text | Field::Watcher | Field::Description));
            let field = field.ok_or_else(|| bad_request(format!("Not able to sort using field '{name}'.")))?;
            let is_highest_first = matches!(field, Field::Created | Field::Updated | Field::Resolved | Field::Priority);
            Ok((field, order.unwrap_or(if is_highest_first { Order::Falling } else { Order::Rising })))
        };
        let mut fields = written.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        match fields.iter().position(|(field, _)| sequence(*field).is_some()) {
            Some(decisive) => fields.truncate(decisive + 1),
            None => fields.push((Field::Created, Order::Falling)),
        }
        Ok((!written.is_empty()).then_some(Self(fields)))
    }

    /// The order that an index of one project has to be read in, if there is such an order.
    pub fn sequence(&self) -> Option<(Sequence, Order)> {
        self.0.first().and_then(|(field, order)| Some((sequence(*field)?, *order)))
    }

    pub fn is_by_key(&self) -> bool {
        matches!(self.0.as_slice(), [(Field::Key, _)])
    }

    /// Where the issue stands, as one text a field.
    pub fn position(&self, issue: &Issue) -> Vec<String> {
        self.0.iter().map(|(field, _)| position(*field, issue)).collect()
    }

    pub fn compare(&self, left: &[String], right: &[String]) -> Ordering {
        let each = self.0.iter().zip(left.iter().zip(right)).map(|((_, order), (left, right))| match order {
            Order::Rising => left.cmp(right),
            Order::Falling => right.cmp(left),
        });
        each.fold(Ordering::Equal, Ordering::then)
    }
}

fn sequence(field: Field) -> Option<Sequence> {
    match field {
        Field::Key | Field::Created => Some(Sequence::Created),
        Field::Updated => Some(Sequence::Updated),
        Field::Rank => Some(Sequence::Rank),
        _ => None,
    }
}

fn position(field: Field, issue: &Issue) -> String {
    let value = match (field, sequence(field)) {
        (Field::Key, Some(sequence)) => return format!("{}/{}", issue.project, issue.place(sequence)),
        (_, Some(sequence)) => return issue.place(sequence),
        (Field::Status | Field::StatusCategory, _) => {
            let stage = Category::ALL.iter().position(|category| *category == issue.status.category).unwrap_or(0);
            Some(format!("{stage}{}", if field == Field::Status { &issue.status.name } else { "" }))
        }
        (Field::Priority | Field::Points | Field::Resolved | Field::Due, _) => field.number(issue).map(sortable),
        (Field::Sprint, _) => issue.sprints().last().map(|id| sortable(id as f64)),
        (Field::Parent, _) => issue
            .parent
            .as_deref()
            .and_then(Issue::split_key)
            .map(|(project, number)| format!("{project}/{number:020}")),
        _ => field.values(issue).first().map(|value| value.to_lowercase()),
    };
    // An empty field comes after every value.
    value.map_or("1".into(), |value| format!("0{value}"))
}

/// Text that sorts as the number does.
fn sortable(number: f64) -> String {
    let bits = number.to_bits();
    format!("{:016x}", if number.is_sign_negative() { !bits } else { bits | 1 << 63 })
}
