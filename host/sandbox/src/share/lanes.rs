//! Long computations take turns on all cores but one, which stays free for short calls.
//!
//! A thread's priority would not do: an ordinary user can lower it, but never raise it again.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use parking_lot::{Condvar, FairMutex, Mutex};

use crate::engine::TICK;

pub(crate) struct Lanes {
    /// Until when each is taken. A turn runs out by itself, since its call may have stopped to wait for a server.
    taken_until: Mutex<Vec<Instant>>,
    has_room: Condvar,
    queue: FairMutex<()>,
    /// At most one call of each tenant.
    waiting: AtomicU32,
}

/// One turn on a lane.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    index: usize,
    until: Instant,
}

impl Lanes {
    pub(crate) fn new() -> Self {
        let count = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
        let taken_until = Mutex::new(vec![Instant::now(); count]);
        Self { taken_until, has_room: Condvar::new(), queue: FairMutex::new(()), waiting: AtomicU32::new(0) }
    }

    /// `None` if no lane has come free by `deadline`.
    pub(super) fn take(&self, deadline: Instant) -> Option<Lane> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let lane = self.wait_in_line(deadline);
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        lane
    }

    pub(super) fn tenants_waiting(&self) -> u32 {
        self.waiting.load(Ordering::Relaxed)
    }

    /// The next turn as well, unless this one has run out and another call has the lane.
    pub(super) fn renew(&self, Lane { index, until }: Lane) -> Option<Lane> {
        let mut lanes = self.taken_until.lock();
        (lanes[index] == until).then(|| begin_turn(&mut lanes, index))
    }

    fn wait_in_line(&self, deadline: Instant) -> Option<Lane> {
        let _first_in_line = self.queue.try_lock_until(deadline)?;
        let mut lanes = self.taken_until.lock();
        loop {
            let (free_at, index) = lanes.iter().copied().zip(0..).min()?;
            let now = Instant::now();
            if free_at <= now {
                return Some(begin_turn(&mut lanes, index));
            }
            if now >= deadline {
                return None;
            }
            self.has_room.wait_until(&mut lanes, free_at.min(deadline));
        }
    }

    pub(super) fn give_back(&self, Lane { index, until }: Lane) {
        let mut lanes = self.taken_until.lock();
        if lanes[index] == until {
            lanes[index] = Instant::now();
            self.has_room.notify_one();
        }
    }
}

fn begin_turn(lanes: &mut [Instant], index: usize) -> Lane {
    lanes[index] = Instant::now() + 2 * TICK;
    Lane { index, until: lanes[index] }
}
