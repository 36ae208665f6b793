//! The table of functions, and those that work on numbers and collections.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

use super::budget::Budget;
use super::operators::{compare, in_range, negate};
use super::value::{Datum, Evaluated};
use super::{text, time};
use crate::facts::{parse_number, quote};

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// Counts the receiver of `a.f(b)` as an argument.
    pub arity: RangeInclusive<usize>,
    pub usage: &'static str,
    body: Body,
}

type Body = for<'a> fn(&[Datum<'a>], &Budget) -> Applied<'a>;

/// `None` if the arguments are of the wrong kinds.
pub type Applied<'a> = Option<Evaluated<'a>>;

static GENERAL: [Function; 13] = [
    Function::new("size", 1..=1, "size(items)", size),
    Function::new("int", 1..=1, "int(\"12\")", int),
    Function::new("uint", 1..=1, "uint(\"12\")", uint),
    Function::new("double", 1..=1, "double(count)", decimal),
    Function::new("decimal", 1..=1, "decimal(\"1.50\")", decimal),
    Function::new("string", 1..=1, "string(count)", |given, budget| {
        Some(given.first()?.to_text(budget).map(Datum::text))
    }),
    Function::new("bool", 1..=1, "bool(\"true\")", boolean),
    Function::new("min", 1..=usize::MAX, "min(a, b) or min(items)", |given, budget| {
        extreme(Ordering::Less, given, budget)
    }),
    Function::new("max", 1..=usize::MAX, "max(a, b) or max(items)", |given, budget| {
        extreme(Ordering::Greater, given, budget)
    }),
    Function::new("abs", 1..=1, "abs(amount)", abs),
    Function::new("round", 1..=2, "round(amount) or round(amount, 2)", round),
    Function::new("floor", 1..=1, "floor(amount)", |given, _| {
        Some(Ok(Datum::narrowed(given.first()?.number()?.floor())))
    }),
    Function::new("ceil", 1..=1, "ceil(amount)", |given, _| Some(Ok(Datum::narrowed(given.first()?.number()?.ceil())))),
];

pub fn all() -> impl Iterator<Item = &'static Function> {
    GENERAL.iter().chain(&text::FUNCTIONS).chain(&time::FUNCTIONS)
}

impl Function {
    pub const fn new(name: &'static str, arity: RangeInclusive<usize>, usage: &'static str, body: Body) -> Self {
        Self { name, arity, usage, body }
    }

    /// Pays for reading every text argument, so a body pays only for what it builds beyond that.
    pub fn call<'a>(&self, arguments: &[Datum<'a>], budget: &Budget) -> Evaluated<'a> {
        for argument in arguments {
            if let Datum::Text(text) = argument {
                budget.spend_on_text(text.len())?;
            }
        }
        (self.body)(arguments, budget).unwrap_or_else(|| {
            let kinds: Vec<_> = arguments.iter().map(Datum::kind).collect();
            Err(format!("{}() cannot take {}. Write it like {}.", self.name, kinds.join(" and "), self.usage))
        })
    }
}

fn size<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    let size = match given {
        [Datum::Text(text)] => text.chars().count(),
        [Datum::List(list)] => list.len(),
        [Datum::Map(map)] => map.len(),
        _ => return None,
    };
    Some(in_range(size.to_i64().map(Datum::Int)))
}

fn to_number(given: &[Datum<'_>]) -> Option<Result<Decimal, String>> {
    match given.first()? {
        Datum::Text(text) => Some(parse_number(text)),
        other => other.number().map(Ok),
    }
}

fn int<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    if let [Datum::Timestamp(moment)] = given {
        return Some(Ok(Datum::Int(moment.as_second())));
    }
    Some(to_number(given)?.and_then(|number| in_range(number.trunc().to_i64().map(Datum::Int))))
}

fn uint<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    let unsigned = |number: Decimal| number.trunc().normalize().to_u64().map(|whole| Datum::narrowed(whole.into()));
    Some(to_number(given)?.and_then(|number| in_range(unsigned(number))))
}

fn decimal<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    Some(to_number(given)?.map(Datum::Decimal))
}

fn boolean<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    Some(match given {
        [Datum::Bool(truth)] => Ok(Datum::Bool(*truth)),
        [Datum::Text(text)] => match text.to_ascii_lowercase().trim() {
            "true" | "t" | "yes" | "1" => Ok(Datum::Bool(true)),
            "false" | "f" | "no" | "0" => Ok(Datum::Bool(false)),
            _ => Err(format!("{} is not true or false.", quote(text))),
        },
        _ => return None,
    })
}

fn extreme<'a>(wanted: Ordering, given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    let better = |best: Evaluated<'a>, next: Evaluated<'a>| {
        let (best, next) = (best?, next?);
        Ok(if compare(&next, &best, budget)? == wanted { next } else { best })
    };
    match given {
        [Datum::List(list)] => Some(budget.spend(list.len()).and_then(|()| {
            list.items().reduce(better).unwrap_or_else(|| Err("An empty list has no least or greatest item.".into()))
        })),
        _ => given.iter().cloned().map(Ok).reduce(better),
    }
}

fn abs<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    let value = given.first()?;
    let is_negative = match value {
        Datum::Duration(length) => length.is_negative(),
        other => other.number()?.is_sign_negative(),
    };
    Some(if is_negative { negate(value) } else { Ok(value.clone()) })
}

fn round<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    let number = given.first()?.number()?;
    let to = |places| number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
    Some(match given.get(1) {
        None => Ok(Datum::narrowed(to(0))),
        Some(Datum::Int(places @ 0..=28)) => Ok(Datum::Decimal(to(places.to_u32()?))),
        Some(Datum::Int(_)) => Err("round() takes from 0 to 28 places.".into()),
        Some(_) => return None,
    })
}
