//! Arithmetic, comparison and membership.

use std::cmp::Ordering;

use rust_decimal::Decimal;

use super::budget::Budget;
use super::tree::Operator;
use super::value::{Datum, Evaluated};

pub fn apply<'a>(operator: Operator, left: &Datum<'a>, right: &Datum<'a>, budget: &Budget) -> Evaluated<'a> {
    let truth = match operator {
        Operator::Equal => equal(left, right, budget)?,
        Operator::NotEqual => !equal(left, right, budget)?,
        Operator::Less => compare(left, right, budget)?.is_lt(),
        Operator::LessOrEqual => compare(left, right, budget)?.is_le(),
        Operator::Greater => compare(left, right, budget)?.is_gt(),
        Operator::GreaterOrEqual => compare(left, right, budget)?.is_ge(),
        Operator::In => contains(right, left, budget)?,
        Operator::Add => return add(left, right, budget),
        Operator::Subtract => return subtract(left, right),
        Operator::Multiply => return calculate("*", left, right, i64::checked_mul, Decimal::checked_mul),
        Operator::Divide | Operator::Remainder if right.number().is_some_and(|divisor| divisor.is_zero()) => {
            return Err("Division by zero.".into());
        }
        Operator::Divide => return calculate("/", left, right, i64::checked_div, Decimal::checked_div),
        Operator::Remainder => return calculate("%", left, right, i64::checked_rem, Decimal::checked_rem),
    };
    Ok(Datum::Bool(truth))
}

pub fn negate<'a>(operand: &Datum<'a>) -> Evaluated<'a> {
    match operand {
        Datum::Int(whole) => in_range(whole.checked_neg().map(Datum::Int)),
        Datum::Decimal(number) => Ok(Datum::Decimal(-*number)),
        Datum::Duration(length) => in_range(length.checked_neg().map(Datum::Duration)),
        other => Err(format!("Cannot negate {}.", other.kind())),
    }
}

/// Values of different kinds are unequal, except that integers and decimals are both numbers.
pub fn equal(left: &Datum<'_>, right: &Datum<'_>, budget: &Budget) -> Result<bool, String> {
    budget.spend(1)?;
    match (left, right) {
        (Datum::Null, Datum::Null) => Ok(true),
        (Datum::List(left), Datum::List(right)) if left.len() == right.len() => {
            for (left, right) in left.items().zip(right.items()) {
                if !equal(&left?, &right?, budget)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Datum::Map(left), Datum::Map(right)) if left.len() == right.len() => {
            for key in left.keys(budget)? {
                match (left.get(&key, budget)?, right.get(&key, budget)?) {
                    (Some(left), Some(right)) if equal(&left, &right, budget)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(true)
        }
        _ => Ok(order(left, right, budget)? == Some(Ordering::Equal)),
    }
}

pub fn compare(left: &Datum<'_>, right: &Datum<'_>, budget: &Budget) -> Result<Ordering, String> {
    order(left, right, budget)?
        .ok_or_else(|| format!("Cannot compare {} with {}.{}", left.kind(), right.kind(), conversion_hint(left, right)))
}

fn order(left: &Datum<'_>, right: &Datum<'_>, budget: &Budget) -> Result<Option<Ordering>, String> {
    Ok(match (left, right) {
        (Datum::Bool(left), Datum::Bool(right)) => Some(left.cmp(right)),
        (Datum::Timestamp(left), Datum::Timestamp(right)) => Some(left.cmp(right)),
        (Datum::Duration(left), Datum::Duration(right)) => Some(left.cmp(right)),
        (Datum::Text(left), Datum::Text(right)) => {
            budget.spend_on_text(left.len().min(right.len()))?;
            Some(str::cmp(left, right))
        }
        _ => left.number().zip(right.number()).map(|(left, right)| left.cmp(&right)),
    })
}

pub fn contains(container: &Datum<'_>, wanted: &Datum<'_>, budget: &Budget) -> Result<bool, String> {
    match container {
        Datum::Map(map) => Ok(map.get(wanted, budget)?.is_some()),
        Datum::List(list) => {
            for item in list.items() {
                if equal(&item?, wanted, budget)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        other => Err(format!("\"in\" looks in a list or a map, not in {}. For text, use contains().", other.kind())),
    }
}

fn add<'a>(left: &Datum<'a>, right: &Datum<'a>, budget: &Budget) -> Evaluated<'a> {
    match (left, right) {
        (Datum::Text(left), Datum::Text(right)) => {
            budget.spend_on_text(left.len() + right.len())?;
            Ok(Datum::text([&**left, &**right].concat()))
        }
        (Datum::List(left), Datum::List(right)) => {
            budget.spend(left.len() + right.len())?;
            left.items().chain(right.items()).collect::<Result<_, _>>().map(Datum::list)
        }
        (Datum::Timestamp(moment), Datum::Duration(length)) | (Datum::Duration(length), Datum::Timestamp(moment)) => {
            in_range(moment.checked_add(*length).ok().map(Datum::Timestamp))
        }
        (Datum::Duration(left), Datum::Duration(right)) => in_range(left.checked_add(*right).map(Datum::Duration)),
        _ => calculate("+", left, right, i64::checked_add, Decimal::checked_add),
    }
}

fn subtract<'a>(left: &Datum<'a>, right: &Datum<'a>) -> Evaluated<'a> {
    match (left, right) {
        (Datum::Timestamp(left), Datum::Timestamp(right)) => Ok(Datum::Duration(left.duration_since(*right))),
        (Datum::Timestamp(moment), Datum::Duration(length)) => {
            in_range(moment.checked_sub(*length).ok().map(Datum::Timestamp))
        }
        (Datum::Duration(left), Datum::Duration(right)) => in_range(left.checked_sub(*right).map(Datum::Duration)),
        _ => calculate("-", left, right, i64::checked_sub, Decimal::checked_sub),
    }
}

fn calculate<'a>(
    symbol: &str,
    left: &Datum<'a>,
    right: &Datum<'a>,
    on_integers: fn(i64, i64) -> Option<i64>,
    on_decimals: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Evaluated<'a> {
    if let (Datum::Int(left), Datum::Int(right)) = (left, right) {
        return in_range(on_integers(*left, *right).map(Datum::Int));
    }
    match left.number().zip(right.number()) {
        Some((left, right)) => in_range(on_decimals(left, right).map(Datum::Decimal)),
        None => {
            Err(format!("Cannot work out {} {symbol} {}.{}", left.kind(), right.kind(), conversion_hint(left, right)))
        }
    }
}

pub fn in_range(result: Option<Datum<'_>>) -> Evaluated<'_> {
    result.ok_or_else(|| "Overflow: the result is out of range.".into())
}

fn conversion_hint(left: &Datum<'_>, right: &Datum<'_>) -> &'static str {
    match (left, right) {
        (Datum::Text(_), other) | (other, Datum::Text(_)) => match other {
            Datum::Int(_) | Datum::Decimal(_) => " Convert one side with decimal() or string().",
            Datum::Timestamp(_) | Datum::Duration(_) => " Convert the text with timestamp() or duration().",
            _ => "",
        },
        _ => "",
    }
}
