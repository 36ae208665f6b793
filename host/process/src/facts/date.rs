//! Dates as people write them.

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use serde_json::Value;

use super::{quote, quote_value};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Reads a date that has only one reading. A timestamp gives the date written in it, whatever its offset.
pub fn parse_date(text: &str) -> Result<Date, String> {
    let trimmed = text.trim();
    if trimmed.as_bytes().get(4) == Some(&b'-')
        && let Ok(pieces) = Pieces::parse(trimmed)
    {
        return Ok(pieces.date());
    }
    let words = trimmed.split([' ', ',', '/', '-', '.']).filter(|word| !word.is_empty() && *word != "of");
    let words: Vec<&str> = words.take(4).collect();
    let readings = match words[..] {
        [year, month, day] if is_year(year) => [reading(year, month, day), None],
        [first, second, year] if is_year(year) => [reading(year, second, first), reading(year, first, second)],
        _ => [None, None],
    };
    if readings == [None, None] {
        return Err(not_a_date(&quote(text)));
    }
    match readings.map(|reading| reading.and_then(|(year, month, day)| Date::new(year, month, day).ok())) {
        [Some(one), Some(other)] if one != other => {
            Err(format!("{} is ambiguous. Write {one} or {other}, whichever you mean.", quote(text)))
        }
        [Some(date), _] | [_, Some(date)] => Ok(date),
        [None, None] => Err(format!("{} is not a day in the calendar.", quote(text))),
    }
}

pub(super) fn as_date(value: &Value) -> Result<Value, String> {
    let text = value.as_str().ok_or_else(|| not_a_date(&quote_value(value)))?;
    Ok(parse_date(text)?.to_string().into())
}

fn reading(year: &str, month: &str, day: &str) -> Option<(i16, i8, i8)> {
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    Some((year.parse().ok()?, small_number(month).or_else(|| named_month(month))?, small_number(day)?))
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn small_number(word: &str) -> Option<i8> {
    word.parse().ok().filter(|_| word.len() <= 2 && !word.starts_with('+'))
}

fn named_month(word: &str) -> Option<i8> {
    let word = word.to_ascii_lowercase();
    (1..).zip(MONTHS).find(|(_, name)| word.len() >= 3 && name.starts_with(&word)).map(|(number, _)| number)
}

fn not_a_date(quoted: &str) -> String {
    format!("{quoted} is not a date. Write it as YYYY-MM-DD.")
}
