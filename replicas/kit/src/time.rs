use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Milliseconds since the Unix epoch. It is stored and shown as in `2026-01-31T09:30:00.000Z`.
///
/// A virtual clock stands still, so never tell records apart or order them by time alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// When a seed says nothing else.
    pub const OF_A_SEED: Self = Self(1_767_225_600_000);

    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
    }

    /// A date, with or without a time and an offset. With no offset it is UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let in_utc = || {
            TimeZone::UTC
                .to_offset(Timestamp::UNIX_EPOCH)
                .to_timestamp(text.trim().parse::<civil::DateTime>().ok()?)
                .ok()
        };
        text.trim().parse().ok().or_else(in_utc).map(|time: Timestamp| Self(time.as_millisecond()))
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1_000)
    }

    /// As in `2026-01-31T09:30:00Z`.
    pub fn to_the_second(self) -> String {
        format!("{:.0}", self.timestamp())
    }

    /// As in `2026-01-31T09:30:00.000Z`, which sorts as time does.
    pub fn to_the_millisecond(self) -> String {
        format!("{:.3}", self.timestamp())
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_the_millisecond())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let wrong = || serde::de::Error::custom(format!("\"{text}\" is not a time such as 2026-01-31T09:30:00Z"));
        Self::parse(&text).ok_or_else(wrong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_are_one_time() {
        for text in ["2026-01-01", "2026-01-01 00:00", "2026-01-01T01:00:00+01:00", "2026-01-01T00:00:00.000+0000"] {
            assert_eq!(Time::parse(text), Some(Time::OF_A_SEED), "{text}");
        }
        assert_eq!(Time::OF_A_SEED.to_the_second(), "2026-01-01T00:00:00Z");
        assert_eq!(Time::parse("soon"), None);
    }
}
