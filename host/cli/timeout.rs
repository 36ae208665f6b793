//! The value of every option that ends in `-timeout`.

use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(3600);

/// A duration such as `90s` or `2m`, or a number of seconds, from `LEAST` seconds to an hour.
pub fn at_least<const LEAST: u64>(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_lowercase();
    let time = text.parse().map(Duration::from_secs).ok().or_else(|| humantime::parse_duration(&text).ok());
    let time = time.filter(|time| (Duration::from_secs(LEAST)..=LONGEST).contains(time));
    time.ok_or_else(|| format!("give a time from {LEAST}s to 1h, such as 90s or 2m"))
}
