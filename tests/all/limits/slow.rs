//! Limits that take minutes of waiting, or a great many things, to reach. They need Git and PostgreSQL:
//! `cargo test --test all limits::slow -- --ignored --test-threads 32`.

mod amounts;
mod sockets;
mod waits;

use std::time::{Duration, Instant};

/// Runs `work`, which must not end before a limit of this many seconds, nor go on for long after it.
#[track_caller]
fn lasting<T>(seconds: u64, work: impl FnOnce() -> T) -> T {
    let (began, outcome) = (Instant::now(), work());
    let around = Duration::from_secs(seconds - 1)..Duration::from_secs(seconds) + crate::support::PATIENCE;
    assert!(around.contains(&began.elapsed()), "it ended after {:?}", began.elapsed());
    outcome
}
