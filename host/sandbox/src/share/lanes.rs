//! Long computations take turns on all cores but one, which stays free for short calls.
//!
//! A thread's priority would not do: an ordinary user can lower it, but never raise it again.

use std::time::Instant;

use parking_lot::{Condvar, FairMutex, Mutex};

use crate::engine::TICK;

pub(crate) struct Lanes {
    /// Until when each is taken. A turn runs out by itself, since its call may have stopped to wait for a server.
    taken_until: Mutex<Vec<Instant>>,
    has_room: Condvar,
    queue: FairMutex<()>,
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
        Self { taken_until, has_room: Condvar::new(), queue: FairMutex::new(()) }
    }

    /// `None` if no lane has come free by `deadline`.
    pub(super) fn take(&self, deadline: Instant) -> Option<Lane> {
        let _first_in_line = self.queue.try_lock_until(deadline)?;
        let mut lanes = self.taken_until.lock();
        loop {
            let (free_at, index) = lanes.iter().copied().zip(0..).min()?;
            let now = Instant::now();
            if free_at <= now {
                lanes[index] = now + 2 * TICK;
                return Some(Lane { index, until: lanes[index] });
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
