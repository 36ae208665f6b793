//! Functions on text.

use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::budget::Budget;
use super::functions::{Applied, Function};
use super::operators;
use super::value::{Datum, Evaluated, List};
use crate::facts::quote;

const LONGEST_PATTERN: usize = 1024;
/// The room that a compiled pattern is given, in turn. A few bytes such as `\w{20}` fill the last.
const ROOMS: [usize; 3] = [16 << 10, 128 << 10, 1 << 20];
const STEPS_A_COMPILATION: usize = 10_000;

pub static FUNCTIONS: [Function; 10] = [
    Function::new("contains", 2..=2, "title.contains(\"fix\")", contains),
    Function::new("startsWith", 2..=2, "title.startsWith(\"fix\")", |given, _| {
        test(given, |text, part| text.starts_with(part))
    }),
    Function::new("endsWith", 2..=2, "path.endsWith(\".md\")", |given, _| {
        test(given, |text, part| text.ends_with(part))
    }),
    Function::new("matches", 2..=2, "ticket.matches(\"^[A-Z]+-[0-9]+$\")", matches),
    Function::new("lowerAscii", 1..=1, "title.lowerAscii()", |given, _| change(given, str::to_ascii_lowercase)),
    Function::new("upperAscii", 1..=1, "title.upperAscii()", |given, _| change(given, str::to_ascii_uppercase)),
    Function::new("trim", 1..=1, "title.trim()", |given, _| change(given, |text| text.trim().to_owned())),
    Function::new("split", 2..=2, "labels.split(\",\")", split),
    Function::new("join", 1..=2, "labels.join(\", \")", join),
    Function::new("replace", 3..=3, "title.replace(\" \", \"-\")", replace),
];

#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    room: usize,
}

impl Pattern {
    /// Whether a process may keep it compiled. A larger one is compiled by each evaluation, which pays for that.
    pub fn is_small(&self) -> bool {
        self.room == ROOMS[0]
    }
}

pub fn compile(pattern: &str) -> Result<Pattern, String> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(format!("The pattern is longer than {LONGEST_PATTERN} bytes."));
    }
    let build =
        |room| RegexBuilder::new(pattern).size_limit(room).nest_limit(32).build().map(|regex| Pattern { regex, room });
    build(ROOMS[0]).or_else(|_| build(ROOMS[1])).or_else(|_| build(ROOMS[2])).map_err(|error| {
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ").trim_end_matches('.');
        format!("The pattern {} is not a usable regular expression: {reason}.", quote(pattern))
    })
}

pub fn search<'a>(Pattern { regex, room }: &Pattern, text: &str, budget: &Budget) -> Evaluated<'a> {
    // At worst a search takes the text's length times the pattern's size.
    budget.spend(text.len().saturating_mul((room >> 15).max(1)) / 2)?;
    Ok(Datum::Bool(regex.is_match(text)))
}

fn matches<'a>(given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    let [Datum::Text(text), Datum::Text(pattern)] = given else { return None };
    Some(compile_once(pattern, budget).and_then(|pattern| search(&pattern, text, budget)))
}

fn compile_once(source: &str, budget: &Budget) -> Result<Rc<Pattern>, String> {
    let mut paid_for = budget.patterns.borrow_mut();
    if let Some(pattern) = paid_for.iter().find(|pattern| pattern.regex.as_str() == source) {
        return Ok(pattern.clone());
    }
    budget.spend(STEPS_A_COMPILATION)?;
    let pattern = Rc::new(compile(source)?);
    budget.spend(pattern.room >> 6)?;
    paid_for.push(pattern.clone());
    Ok(pattern)
}

fn test<'a>(given: &[Datum<'a>], holds: fn(&str, &str) -> bool) -> Applied<'a> {
    let [Datum::Text(text), Datum::Text(part)] = given else { return None };
    Some(Ok(Datum::Bool(holds(text, part))))
}

fn change<'a>(given: &[Datum<'a>], changed: fn(&str) -> String) -> Applied<'a> {
    let [Datum::Text(text)] = given else { return None };
    Some(Ok(Datum::text(changed(text))))
}

fn contains<'a>(given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    match given {
        [list @ Datum::List(_), item] => Some(operators::contains(list, item, budget).map(Datum::Bool)),
        _ => test(given, |text, part| text.contains(part)),
    }
}

fn split<'a>(given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    let [Datum::Text(text), Datum::Text(separator)] = given else { return None };
    // An empty separator gives the characters, without the empty ends that Rust adds.
    let parts = text.split(&**separator).filter(|part| !separator.is_empty() || !part.is_empty());
    Some(parts.map(|part| budget.spend(1).map(|()| Datum::text(part))).collect::<Result<_, _>>().map(Datum::list))
}

fn join<'a>(given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    let joined = |list: &List<'a>, separator: &str| {
        budget.spend(list.len())?;
        budget.spend_on_text(list.len().saturating_mul(separator.len()))?;
        let parts = list.items().map(|item| item?.to_text(budget)).collect::<Result<Vec<_>, _>>()?;
        Ok(Datum::text(parts.join(separator)))
    };
    match given {
        [Datum::List(list)] => Some(joined(list, "")),
        [Datum::List(list), Datum::Text(separator)] => Some(joined(list, separator)),
        _ => None,
    }
}

fn replace<'a>(given: &[Datum<'a>], budget: &Budget) -> Applied<'a> {
    let [Datum::Text(text), Datum::Text(old), Datum::Text(new)] = given else { return None };
    let growth = text.matches(&**old).count().saturating_mul(new.len());
    Some(budget.spend_on_text(growth).map(|()| Datum::text(text.replace(&**old, new))))
}
