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
/// How long a call keeps its lane while only long calls of its own tenant wait. Each change of thread is a chance
/// for the system to put the next one on the core that was to stay free.
const AMONG_ITS_OWN: Duration = Duration::from_millis(200);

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
    /// With the time at which it got it.
    lane: Option<(Lane, Instant)>,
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
        if !self.keep_the_lane() && (self.leave_the_lane() || self.is_long) {
            self.wait_for_a_lane(deadline);
        }
    }

    fn charge(&mut self) {
        let before = std::mem::replace(&mut self.charged, cpu_time());
        self.share.cpu_micros.fetch_add(self.charged.saturating_sub(before).as_micros() as u64, Ordering::Relaxed);
    }

    fn wait_for_a_lane(&mut self, deadline: Instant) {
        let (share, as_a_short_call) = (&self.share, u32::from(!self.is_long));
        share.short_calls_waiting.fetch_add(as_a_short_call, Ordering::Relaxed);
        let lane = share.queue.try_lock_until(deadline).and_then(|_first| self.sandbox.lanes.take(deadline));
        share.short_calls_waiting.fetch_sub(as_a_short_call, Ordering::Relaxed);
        self.lane = lane.map(|lane| (lane, Instant::now()));
    }

    /// Says whether it has.
    fn keep_the_lane(&mut self) -> bool {
        let (share, lanes) = (&self.share, &self.sandbox.lanes);
        let is_wanted = lanes.tenants_waiting() > u32::from(share.queue.is_locked())
            || share.short_calls_waiting.load(Ordering::Relaxed) > 0;
        let held = self.lane.filter(|(_, since)| !is_wanted && since.elapsed() < AMONG_ITS_OWN);
        let renewed = held.and_then(|(lane, since)| Some((lanes.renew(lane)?, since)));
        self.lane = renewed.or(self.lane);
        renewed.is_some()
    }

    /// Says whether it had one.
    fn leave_the_lane(&mut self) -> bool {
        self.lane.take().map(|(lane, _)| self.sandbox.lanes.give_back(lane)).is_some()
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
