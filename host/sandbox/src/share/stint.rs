//! A thread's work on one call of a tenant, with the tools that it calls: its CPU time, and its turns on the lanes.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Share;
use super::lanes::Lane;
use crate::Sandbox;

/// A call that has computed for this long needs a lane to go on.
const LONG: Duration = Duration::from_millis(20);
/// For this long after a tenant has had several such calls, its new ones need a lane from their start.
const CROWDED_FOR: Duration = Duration::from_secs(1);

thread_local! {
    static CURRENT: RefCell<Option<Stint>> = const { RefCell::new(None) };
}

struct Stint {
    sandbox: Arc<Sandbox>,
    share: Arc<Share>,
    /// The thread's CPU time at its start, and when it was last charged.
    began: Duration,
    charged: Duration,
    is_long: bool,
    lane: Option<Lane>,
}

/// Ends the thread's stint when it is dropped.
pub(crate) struct Begun(());

pub(crate) fn begin(sandbox: &Arc<Sandbox>, share: &Arc<Share>, deadline: Instant) -> Begun {
    let (sandbox, share, now) = (sandbox.clone(), share.clone(), cpu_time());
    let is_crowded = share.last_crowded.lock().is_some_and(|last| last.elapsed() < CROWDED_FOR);
    let mut stint = Stint { sandbox, share, began: now, charged: now, is_long: false, lane: None };
    if is_crowded {
        stint.wait_for_a_lane(deadline);
    }
    CURRENT.set(Some(stint));
    Begun(())
}

/// Called at each epoch while a guest runs. It may wait, up to `deadline`.
pub(crate) fn tick(deadline: Instant) {
    CURRENT.with_borrow_mut(|current| current.iter_mut().for_each(|stint| stint.tick(deadline)));
}

impl Stint {
    fn tick(&mut self, deadline: Instant) {
        self.charge();
        if !self.is_long && self.charged - self.began >= LONG {
            self.is_long = true;
            self.share.long_calls.fetch_add(1, Ordering::Relaxed);
        }
        if self.is_long && self.share.long_calls.load(Ordering::Relaxed) > 1 {
            *self.share.last_crowded.lock() = Some(Instant::now());
        }
        if self.leave_the_lane() || self.is_long {
            self.wait_for_a_lane(deadline);
        }
    }

    fn charge(&mut self) {
        let before = std::mem::replace(&mut self.charged, cpu_time());
        self.share.cpu_micros.fetch_add(self.charged.saturating_sub(before).as_micros() as u64, Ordering::Relaxed);
    }

    fn wait_for_a_lane(&mut self, deadline: Instant) {
        let first_of_its_tenant = self.share.queue.try_lock_until(deadline);
        self.lane = first_of_its_tenant.and_then(|_first| self.sandbox.lanes.take(deadline));
    }

    /// Says whether it had one.
    fn leave_the_lane(&mut self) -> bool {
        self.lane.take().map(|lane| self.sandbox.lanes.give_back(lane)).is_some()
    }
}

impl Drop for Begun {
    fn drop(&mut self) {
        let Some(mut stint) = CURRENT.take() else { return };
        stint.charge();
        stint.leave_the_lane();
        stint.share.long_calls.fetch_sub(stint.is_long.into(), Ordering::Relaxed);
    }
}

#[cfg(unix)]
fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Here waiting counts too.
#[cfg(not(unix))]
fn cpu_time() -> Duration {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed()
}
