//! Dates in a query. All are in UTC, and a week starts on Sunday.

use jiff::Span;
use jiff::civil::Date;
use stagehost_replica_kit::Time;

use crate::edit::durations;
use crate::show;

const MINUTE: u64 = 60_000;
pub const DAY: i64 = 24 * 60 * MINUTE as i64;
const UNITS: [(char, u64); 4] = [('w', 7 * DAY as u64), ('d', DAY as u64), ('h', 60 * MINUTE), ('m', MINUTE)];
/// No time is further than this from 1970, so sums cannot overflow.
const FURTHEST: f64 = 1e15;

/// A date with or without a time, a period from `now` such as `-4w 2d`, or milliseconds since 1970.
pub fn read(text: &str, now: Time) -> Option<Time> {
    let text = text.trim();
    if let Ok(milliseconds) = text.parse::<i64>() {
        return ((milliseconds as f64).abs() < FURTHEST).then_some(Time(milliseconds));
    }
    // Jira takes 2026/1/5 9:30 too.
    let widen = |part: &str| {
        if part.starts_with(|it: char| it.is_ascii_digit()) && part.trim_end_matches(['-', ' ', ':']).len() == 1 {
            format!("0{part}")
        } else {
            part.to_owned()
        }
    };
    let regular: String = text.replace('/', "-").split_inclusive(['-', ' ', ':']).map(widen).collect();
    period(text).map(|period| Time(now.0 + period)).or_else(|| Time::parse(&regular))
}

pub fn is_a_function(name: &str) -> bool {
    name.eq_ignore_ascii_case("now") || boundary(name).is_some()
}

/// `now()`, or one like `startOfWeek(-1)` or `endOfMonth("+3d")`.
pub fn call(name: &str, arguments: &[String], now: Time) -> Option<Time> {
    let Some((unit, is_end)) = boundary(name) else { return arguments.is_empty().then_some(now) };
    let offset = match arguments {
        [] => "0",
        [offset] => offset.trim(),
        _ => return None,
    };
    let today: Date = show::date(now).parse().ok()?;
    let count = |suffix| offset.strip_suffix(suffix)?.parse().ok();
    // Whole units choose another day, week, month or year. A period moves the boundary itself.
    let (day, shift) = match (offset.parse().ok(), count('M'), count('y')) {
        (Some(units), ..) => (add(today, units, unit)?, 0),
        (_, Some(months), _) => (add(today, months, 'M')?, 0),
        (.., Some(years)) => (add(today, years, 'y')?, 0),
        _ => (today, period(offset)?),
    };
    let first = match unit {
        'd' => day,
        'w' => add(day, -i64::from(day.weekday().to_sunday_zero_offset()), 'd')?,
        'M' => day.first_of_month(),
        _ => day.first_of_year(),
    };
    let midnight = Time::parse(&add(first, is_end.into(), unit)?.to_string())?;
    Some(Time(midnight.0 - i64::from(is_end) + shift))
}

/// The unit of a function such as `endOfWeek`, and whether it means the end.
fn boundary(name: &str) -> Option<(char, bool)> {
    let name = name.to_lowercase();
    let (side, unit) = name.split_once("of").filter(|(side, _)| matches!(*side, "start" | "end"))?;
    let units = [("day", 'd'), ("week", 'w'), ("month", 'M'), ("year", 'y')];
    units.into_iter().find(|(name, _)| *name == unit).map(|(_, letter)| (letter, side == "end"))
}

fn add(date: Date, count: i64, unit: char) -> Option<Date> {
    let span = match unit {
        'd' => Span::new().try_days(count),
        'w' => Span::new().try_weeks(count),
        'M' => Span::new().try_months(count),
        _ => Span::new().try_years(count),
    };
    date.checked_add(span.ok()?).ok()
}

/// In milliseconds. The sign covers all its parts.
fn period(text: &str) -> Option<i64> {
    let length =
        durations::read_in(text.strip_prefix(['-', '+']).unwrap_or(text), &UNITS).filter(|it| *it < FURTHEST)?;
    Some(if text.starts_with('-') { -length } else { length } as i64)
}
