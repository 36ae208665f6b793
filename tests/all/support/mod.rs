//! What the tests share: throw-away projects, an MCP client and a loopback server.

mod client;
mod company;
mod mock;
mod project;
mod tour;

use std::time::{Duration, Instant};

pub use client::{Client, Reply};
pub use company::{Company, Rest};
pub use mock::{Answer, Mock, Received};
pub use project::{Output, Project, guest};
pub use tour::{Tour, each};

/// Long enough for a busy machine. It only bounds a test that would otherwise hang.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Asks until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}
