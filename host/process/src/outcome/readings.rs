//! Finds the facts that a rule, a formula or a job names, and what it compares them with.

use super::comparison::{Operand, Operator};
use super::lookup::FactPath;
use super::{Comparison, Formula, MappedJob};
use crate::facts::{decimal_to_json, parse_number};
use crate::reading::{Path, Reading, Test};

impl Comparison {
    pub(crate) fn reading(&self, now: i64) -> Reading {
        use Operator::{AtLeast, AtMost, Equals, Greater, Less, NotEquals};
        let (mut reading, subject) = (Reading::default(), path(&self.subject));
        let is_ordered = matches!(self.operator, Greater | AtLeast | Less | AtMost);
        let test = match &self.operand {
            _ if !self.operator.has_operand() => Test::Presence,
            Operand::Fact(other) => {
                reading.relate([subject, path(other)], is_ordered, false);
                return reading;
            }
            Operand::Clock(clock) => Test::Order(clock.read(now).into()),
            Operand::Text(text) if is_ordered => {
                Test::Order(parse_number(text).map_or_else(|_| text.trim().into(), decimal_to_json))
            }
            Operand::Text(text) if matches!(self.operator, Equals | NotEquals) => Test::Equal(text.trim().into()),
            Operand::Text(text) => Test::Near(text.trim().into()),
        };
        reading.is_intricate = matches!(test, Test::Near(_)) || matches!(self.operand, Operand::Clock(_));
        reading.add(subject, test, false);
        reading
    }
}

impl Formula {
    pub(crate) fn reading(&self) -> Reading {
        of(self.reads())
    }
}

impl MappedJob {
    pub(crate) fn reading(&self) -> Reading {
        of(self.reads())
    }
}

fn of(paths: Vec<&FactPath>) -> Reading {
    let mut reading = Reading::default();
    paths.into_iter().for_each(|read| reading.add(path(read), Test::None, false));
    reading
}

fn path(FactPath { fact, field }: &FactPath) -> Path {
    std::iter::once(fact.as_str()).chain(field.iter().flat_map(|field| field.split('.'))).map(String::from).collect()
}
