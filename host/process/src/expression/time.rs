//! Timestamps and durations.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::budget::Budget;
use super::functions::{Applied, Function};
use super::operators::in_range;
use super::value::Datum;
use crate::facts::quote;

const MILLISECOND: i64 = 1_000_000;
const SECOND: i64 = 1000 * MILLISECOND;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

// As in CEL, months and days count from 0, except in getDate.
pub static FUNCTIONS: [Function; 12] = [
    Function::new("timestamp", 1..=1, "timestamp(\"2026-06-01T09:00:00Z\")", timestamp),
    Function::new("duration", 1..=1, "duration(\"1h30m\")", duration),
    Function::new("getFullYear", 1..=2, "now.getFullYear()", |given, _| field(given, |at| at.year())),
    Function::new("getMonth", 1..=2, "now.getMonth()", |given, _| field(given, |at| (at.month() - 1).into())),
    Function::new("getDate", 1..=2, "now.getDate()", |given, _| field(given, |at| at.day().into())),
    Function::new("getDayOfMonth", 1..=2, "now.getDayOfMonth()", |given, _| field(given, |at| (at.day() - 1).into())),
    Function::new("getDayOfYear", 1..=2, "now.getDayOfYear()", |given, _| field(given, |at| at.day_of_year() - 1)),
    Function::new("getDayOfWeek", 1..=2, "now.getDayOfWeek()", |given, _| {
        field(given, |at| at.weekday().to_sunday_zero_offset().into())
    }),
    Function::new("getHours", 1..=2, "now.getHours(\"Europe/Paris\")", |given, _| {
        total(given, HOUR).or_else(|| field(given, |at| at.hour().into()))
    }),
    Function::new("getMinutes", 1..=2, "now.getMinutes()", |given, _| {
        total(given, MINUTE).or_else(|| field(given, |at| at.minute().into()))
    }),
    Function::new("getSeconds", 1..=2, "now.getSeconds()", |given, _| {
        total(given, SECOND).or_else(|| field(given, |at| at.second().into()))
    }),
    Function::new("getMilliseconds", 1..=2, "now.getMilliseconds()", |given, _| {
        total(given, MILLISECOND).or_else(|| field(given, |at| at.millisecond()))
    }),
];

/// Reads a length of time such as `500ms`, `1h30m`, `1.5d` or `2 weeks`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    nanoseconds(text.trim()).map(SignedDuration::from_nanos).ok_or_else(|| {
        format!("{} is not a duration. Write it like 500ms, 90s, 1h30m, 2d or 1w, up to 292 years.", quote(text))
    })
}

fn nanoseconds(text: &str) -> Option<i64> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut sum = 0_i64;
    loop {
        let (amount, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit() && letter != '.')?);
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|letter: char| !letter.is_alphabetic()).unwrap_or(after.len()));
        let part = Decimal::from_str_exact(amount).ok()?.checked_mul(unit_length(unit)?.into())?;
        sum = sum.checked_add(part.to_i64()?)?;
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(sign * sum);
        }
    }
}

fn unit_length(unit: &str) -> Option<i64> {
    // A capital M is a month to many.
    Some(match unit.to_lowercase().as_str() {
        _ if unit == "M" => return None,
        "ns" => 1,
        "us" | "µs" => 1000,
        "ms" => MILLISECOND,
        "s" | "sec" | "second" | "seconds" => SECOND,
        "m" | "min" | "minute" | "minutes" => MINUTE,
        "h" | "hour" | "hours" => HOUR,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        _ => return None,
    })
}

fn timestamp<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    Some(match given {
        [Datum::Timestamp(moment)] => Ok(Datum::Timestamp(*moment)),
        [Datum::Int(seconds)] => in_range(Timestamp::from_second(*seconds).ok().map(Datum::Timestamp)),
        [Datum::Text(text)] => {
            text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?)).map(Datum::Timestamp).map_err(
                |_| format!("{} is not a timestamp. Write it like 2026-06-01 or 2026-06-01T09:00:00Z.", quote(text)),
            )
        }
        _ => return None,
    })
}

fn duration<'a>(given: &[Datum<'a>], _: &Budget) -> Applied<'a> {
    match given {
        [Datum::Duration(length)] => Some(Ok(Datum::Duration(*length))),
        [Datum::Text(text)] => Some(parse_duration(text).map(Datum::Duration)),
        _ => None,
    }
}

fn total<'a>(given: &[Datum<'a>], unit: i64) -> Applied<'a> {
    let [Datum::Duration(length)] = given else { return None };
    Some(in_range((length.as_nanos() / i128::from(unit)).to_i64().map(Datum::Int)))
}

fn field<'a>(given: &[Datum<'a>], read: fn(DateTime) -> i16) -> Applied<'a> {
    let (moment, zone) = match given {
        [Datum::Timestamp(moment)] => (moment, Ok(TimeZone::UTC)),
        [Datum::Timestamp(moment), Datum::Text(zone)] => (moment, time_zone(zone)),
        _ => return None,
    };
    Some(zone.map(|zone| Datum::Int(read(zone.to_datetime(*moment)).into())))
}

fn time_zone(name: &str) -> Result<TimeZone, String> {
    jiff::fmt::temporal::DateTimeParser::new()
        .parse_time_zone(name)
        .map_err(|_| format!("{} is not a known time zone. Write it like Europe/Paris or +02:00.", quote(name)))
}
