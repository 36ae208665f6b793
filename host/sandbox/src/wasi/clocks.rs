//! The call's time. The date is fixed, and the monotonic clock moves only by the timers that have fired,
//! so a runtime that sleeps until its clock says so does wake up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use wasmtime::component::{LinkerInstance, Resource};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, async_trait};

use crate::instance::Guest;

/// Far past any time limit, and short enough to add to an `Instant`.
const LONGEST_SLEEP: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub(super) struct Clock {
    date: Duration,
    nanoseconds: Arc<AtomicU64>,
}

struct Timer {
    clock: Clock,
    due: u64,
    fires: tokio::time::Instant,
}

impl Clock {
    pub(super) fn at(milliseconds: i64) -> Self {
        let date = Duration::from_millis(milliseconds.unsigned_abs());
        Self { date, nanoseconds: Arc::new(u64::try_from(date.as_nanos()).unwrap_or(u64::MAX).into()) }
    }
}

pub(super) fn add_to_linker(clock: &mut LinkerInstance<'_, Guest>) -> wasmtime::Result<()> {
    clock.func_wrap("subscribe-instant", |mut store, (due,): (u64,)| start_timer(store.data_mut(), |_| due))?;
    clock.func_wrap("subscribe-duration", |mut store, (length,): (u64,)| {
        start_timer(store.data_mut(), |now| now.saturating_add(length))
    })
}

fn start_timer(guest: &mut Guest, due: impl FnOnce(u64) -> u64) -> wasmtime::Result<(Resource<DynPollable>,)> {
    let clock = guest.wasi.clock.clone();
    let now = HostMonotonicClock::now(&clock);
    let due = due(now);
    let fires = tokio::time::Instant::now() + Duration::from_nanos(due.saturating_sub(now)).min(LONGEST_SLEEP);
    let timer = guest.wasi.handles.push(Timer { clock, due, fires })?;
    Ok((subscribe(&mut guest.wasi.handles, timer)?,))
}

#[async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        if tokio::time::Instant::now() < self.fires {
            tokio::time::sleep_until(self.fires).await;
        }
        self.clock.nanoseconds.fetch_max(self.due, Ordering::Relaxed);
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.date
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        1_000_000
    }

    fn now(&self) -> u64 {
        self.nanoseconds.load(Ordering::Relaxed)
    }
}
