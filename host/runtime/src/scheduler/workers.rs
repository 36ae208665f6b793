//! A thread's turn at some work.

use std::sync::Arc;
use std::time::Instant;

use stagehost_store::Key;

use super::lanes::Tenant;
use super::{Held, Scheduler};
use crate::hosting::Use;
use crate::{Error, work};

/// A place in a tenant's lane.
pub(super) struct Worker(pub Arc<Scheduler>, pub Tenant);

/// Work that has a worker. Dropping it frees both.
pub(crate) struct Assignment {
    pub(super) held: Held,
    pub(super) worker: Worker,
    pub(super) has_its_lease: bool,
}

impl Assignment {
    pub(crate) fn start(self) {
        let (reactor, Self { held, worker, has_its_lease }) = (self.worker.0.reactor.clone(), self);
        reactor.spawn_blocking(move || worker.work_on(held, has_its_lease));
    }
}

impl Worker {
    pub(super) fn look_at(&self, key: &Key) {
        let found = self.0.find_work(key);
        self.0.lanes.lock().looked_at(key);
        let (environment, mut due) = match found {
            Ok(Some((environment, due))) => (environment, due.into_iter()),
            Err(Error::Store(error)) if error.is_passing() => return tracing::debug!("{error}"),
            other => {
                other.err().inspect(|error| tracing::warn!("Automation in {key} is held up: {error}"));
                self.0.left_alone.lock().insert(key.clone(), Instant::now());
                return;
            }
        };
        if let Some(held) = due.find_map(|work| Held::reserve(&environment, work)) {
            due.for_each(|work| self.0.offer(&environment, work));
            self.work_on(held, false);
        }
    }

    fn work_on(&self, held: Held, has_its_lease: bool) {
        let environment = held.environment.clone();
        let Ok(_permit) = environment.admit(Use::Worker) else {
            // Its tenant is over a quota, so it waits for a later sweep.
            return drop(has_its_lease.then(|| held.release()));
        };
        let outcome = if has_its_lease { work::finish(held) } else { work::take_and_finish(held) };
        match (outcome, environment.store.key()) {
            (Err(Error::Store(stagehost_store::Error::Gone(_))), _) => {}
            // Its lease stays until it runs out, which spaces out the tries.
            (Err(error), _) => tracing::warn!("Automation is held up, and will be tried again: {error}"),
            // The next in line has waited for this.
            (Ok(()), Some(key)) if environment.has_a_virtual_clock() => self.0.lanes.lock().enlist(key),
            _ => {}
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.lanes.lock().leave(&self.1);
        self.0.dispatch();
    }
}
