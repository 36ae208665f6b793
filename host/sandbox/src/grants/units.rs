//! Amounts as people write them in grants.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Bytes, as in `64MiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct Size(pub u64);

/// As in `10s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct Time(pub Duration);

const LONGEST_TIME: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
#[serde(untagged, expecting = "write an amount with its unit, such as \"64MiB\" or \"10s\"")]
enum Written {
    Text(String),
    Bare(u64),
}

impl TryFrom<Written> for Size {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Bare(number) => Err(format!("{number} has no unit. Write a size such as \"{number}MiB\"")),
        }
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let has_unit = text.trim_end().ends_with(char::is_alphabetic);
        match parse_size::parse_size(text.trim()) {
            Ok(bytes) if bytes > 0 && has_unit => Ok(Self(bytes)),
            _ => Err(format!("\"{text}\" is not a size. Write one such as \"64MiB\"")),
        }
    }
}

impl TryFrom<Written> for Time {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::Text(text) => text,
            Written::Bare(number) => return Err(format!("{number} has no unit. Write a time such as \"{number}s\"")),
        };
        if text.contains(',') {
            return Err(format!("\"{text}\" is ambiguous. Write it without a comma, as in \"1000s\" or \"1.5s\""));
        }
        let time =
            text.trim().to_lowercase().parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok());
        let time = time.filter(|time| (Duration::from_millis(1)..=LONGEST_TIME).contains(time));
        time.map(Self).ok_or(format!("\"{text}\" is not a time from 1ms to 1h. Write one such as \"10s\""))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        let (shift, unit) = units.into_iter().find(|(shift, _)| self.0.trailing_zeros() >= *shift).unwrap_or((0, "B"));
        write!(out, "{}{unit}", self.0 >> shift)
    }
}

impl From<Size> for String {
    fn from(size: Size) -> Self {
        size.to_string()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        if time.0.subsec_millis() == 0 { format!("{}s", time.0.as_secs()) } else { format!("{}ms", time.0.as_millis()) }
    }
}
