//! Times, as milliseconds since the Unix epoch.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// In milliseconds.
pub const DAY: i64 = 86_400_000;
const END_OF_9999: i64 = 253_402_300_799_999;

pub(crate) fn now() -> i64 {
    milliseconds(SystemTime::now())
}

/// Reads a date, or a date and time with `T` or a space between them. Without an offset it is in UTC.
pub fn parse(text: &str) -> Option<i64> {
    let text = text.trim().to_ascii_uppercase();
    let (date, rest) = text.split_at_checked("YYYY-MM-DD".len()).filter(|_| text.is_ascii())?;
    let rest = if rest.is_empty() { "00:00" } else { rest.strip_prefix(['T', ' '])? };
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let clock = clock.trim_end();
    let seconds = if clock.len() == "HH:MM".len() { ":00" } else { "" };
    let local = humantime::parse_rfc3339(&format!("{date}T{clock}{seconds}Z")).ok()?;
    Some(milliseconds(local) - offset_in_minutes(zone)? * 60_000)
}

fn offset_in_minutes(zone: &str) -> Option<i64> {
    if matches!(zone, "" | "Z") {
        return Some(0);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let (hours, minutes) = if digits.len() > 2 { digits.split_at(digits.len() - 2) } else { (&*digits, "0") };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    (hours < 24 && minutes < 60).then(|| sign * (i64::from(hours) * 60 + i64::from(minutes)))
}

/// As in `2026-04-09T16:52:27.120+00:00`.
pub fn format(time: i64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(time.clamp(0, END_OF_9999).unsigned_abs());
    humantime::format_rfc3339_millis(time).to_string().replace('Z', "+00:00")
}

/// As in `2026-04-09`.
pub fn date(time: i64) -> String {
    format(time)[.."YYYY-MM-DD".len()].to_owned()
}

fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_time_gives_the_same_time() {
        let spellings = [
            "2026-04-09",
            "2026-04-09T00:00:00Z",
            "2026-04-09 00:00:00.000400+00:00",
            "2026-04-09t02:30+0230",
            "2026-04-08 19:00:00 -5",
        ];
        for text in spellings {
            assert_eq!(parse(text).map(format).as_deref(), Some("2026-04-09T00:00:00.000+00:00"), "{text}");
        }
        for text in ["yesterday", "", "2026-02-30", "2026-04-09x", "2026-04-09T25:00", "2026-04-09T01:00+é", "20260409"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
