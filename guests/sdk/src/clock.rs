//! The time, which the host fixes for each call and journals.

use std::time::SystemTime;

/// The time in UTC, as in `2026-03-21T09:30:00.000Z`.
pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

/// The date in UTC, as in `2026-03-21`.
pub fn today() -> String {
    let mut time = now();
    time.truncate("YYYY-MM-DD".len());
    time
}
