//! `TODAY()`, `NOW()` and the order of ISO dates, all in UTC.

use std::cmp::Ordering;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

const DATE_LENGTH: usize = "2026-01-31".len();

#[derive(Debug, Clone, Copy)]
pub enum Clock {
    Today,
    Now,
}

impl Clock {
    const ALL: [Self; 2] = [Self::Today, Self::Now];

    pub fn name(self) -> &'static str {
        match self {
            Self::Today => "TODAY()",
            Self::Now => "NOW()",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|clock| text.trim().eq_ignore_ascii_case(clock.name()))
    }

    pub fn is_mentioned_in(text: &str) -> bool {
        Self::parse(text).is_some() || Self::ALL.iter().any(|clock| text.contains(clock.name()))
    }

    /// `now` is in milliseconds since 1970.
    pub fn read(self, now: i64) -> String {
        let nearest = if now < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let now = Timestamp::from_millisecond(now).unwrap_or(nearest);
        match self {
            Self::Today => Offset::UTC.to_datetime(now).date().to_string(),
            Self::Now => format!("{now:.3}"),
        }
    }
}

/// The order of two ISO dates or timestamps. Against a plain date, only a timestamp's day counts.
pub fn order(one: &str, other: &str) -> Option<Ordering> {
    let (first, second) = (moment(one)?, moment(other)?);
    let by_day = one.len() == DATE_LENGTH || other.len() == DATE_LENGTH;
    Some(if by_day { first.date().cmp(&second.date()) } else { first.cmp(&second) })
}

fn moment(text: &str) -> Option<DateTime> {
    // jiff also reads 20260131 as a date, but that is a number.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    text.parse().map(|instant| Offset::UTC.to_datetime(instant)).or_else(|_| text.parse()).ok()
}
