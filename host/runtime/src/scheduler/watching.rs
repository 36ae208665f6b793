//! How this process learns of others' commits. An environment is polled only while something here depends on that.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use stagehost_store::{Hint, Key};

use super::{Scheduler, due_work, tenant_of};
use crate::{Environment, Result};

/// How often one is polled where the database sends hints, since a hint may be lost.
const HINTED_INTERVAL: Duration = Duration::from_millis(250);
/// So that many waiting callers make the polls rarer, and not the host busier.
const AWAITED_AT_ONCE: usize = 4;

#[derive(Default)]
pub(super) struct Watched {
    open: HashMap<Key, Vec<Weak<Environment>>>,
    /// Polled for as long as they are open, for work too.
    followed: Vec<Polled>,
    /// Polled in turn, for as long as a caller waits on them.
    awaited: VecDeque<Polled>,
}

struct Polled {
    environment: Weak<Environment>,
    next: Instant,
}

impl Polled {
    fn new(environment: &Arc<Environment>) -> Self {
        Self { environment: Arc::downgrade(environment), next: Instant::now() }
    }

    fn is(&self, environment: &Arc<Environment>) -> bool {
        self.environment.as_ptr() == Arc::as_ptr(environment)
    }

    fn if_due(&mut self, interval: Duration) -> Option<Arc<Environment>> {
        let environment = self.environment.upgrade().filter(|_| self.next <= Instant::now())?;
        self.next = Instant::now() + environment.store.key().map_or(Duration::ZERO, |_| interval);
        Some(environment)
    }
}

impl Scheduler {
    /// Takes note of an environment that has been opened.
    pub(crate) fn watch(&self, environment: &Arc<Environment>) {
        let mut watched = self.watched.lock();
        let Some(key) = environment.store.key() else {
            // It is in no index.
            return watched.followed.extend(environment.is_throw_away.then(|| Polled::new(environment)));
        };
        if watched.open.len() == watched.open.capacity() {
            watched.open.retain(|_, all| all.iter().any(|it| it.strong_count() > 0));
        }
        let all = watched.open.entry(key.clone()).or_default();
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(environment));
    }

    /// Notices at once whatever other processes do in it. This keeps its store in use.
    pub(crate) fn follow(&self, environment: &Arc<Environment>) {
        self.watched.lock().followed.push(Polled::new(environment));
    }

    /// Notices their commits for as long as it is awaited.
    pub(crate) fn attend(self: &Arc<Self>, environment: &Arc<Environment>) {
        self.listen();
        let mut watched = self.watched.lock();
        if !watched.followed.iter().chain(&watched.awaited).any(|polled| polled.is(environment)) {
            watched.awaited.push_back(Polled::new(environment));
        }
    }

    pub(super) fn open_as(&self, key: &Key) -> Vec<Arc<Environment>> {
        self.watched.lock().open.get(key).into_iter().flatten().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn listen(self: &Arc<Self>) {
        self.has_hints.get_or_init(|| {
            let scheduler = Arc::downgrade(self);
            self.database.listen(Box::new(move |hint| scheduler.upgrade().into_iter().for_each(|it| it.hear(&hint))))
        });
    }

    fn hear(&self, hint: &Hint) {
        let Hint::Changed(key) = hint else { return self.sweeper.get().into_iter().for_each(|it| it.unpark()) };
        for environment in self.open_as(key) {
            environment.waiters.wake_all();
            let followed = &mut self.watched.lock().followed;
            followed.iter_mut().filter(|it| it.is(&environment)).for_each(|it| it.next = Instant::now());
        }
    }

    pub(super) fn poll_all(self: &Arc<Self>) {
        let interval = if self.has_hints.get() == Some(&true) { HINTED_INTERVAL } else { Duration::ZERO };
        let (mut watched, mut awaited) = (self.watched.lock(), Vec::new());
        watched.followed.retain(|polled| polled.environment.strong_count() > 0);
        let followed: Vec<_> = watched.followed.iter_mut().filter_map(|polled| polled.if_due(interval)).collect();
        for _ in 0..AWAITED_AT_ONCE.min(watched.awaited.len()) {
            let is_awaited = |polled: &Polled| polled.environment.upgrade().is_some_and(|it| it.waiters.are_any());
            if let Some(mut polled) = watched.awaited.pop_front().filter(is_awaited) {
                awaited.extend(polled.if_due(interval));
                watched.awaited.push_back(polled);
            }
        }
        drop(watched);
        let polls = followed.iter().map(|it| self.poll(it, true)).chain(awaited.iter().map(|it| self.poll(it, false)));
        polls.filter_map(Result::err).for_each(|error| self.note(&error));
    }

    fn poll(self: &Arc<Self>, environment: &Arc<Environment>, is_followed: bool) -> Result<()> {
        let view = environment.store.read()?;
        if environment.observe(view.head()?) {
            environment.deployment(&*view)?;
        }
        if is_followed && self.looks_for_work() {
            // One more than there is room for, so that a backlog is noticed.
            let room = self.lanes.lock().room(&tenant_of(environment));
            let due = due_work(environment, &*view, room + 1)?;
            drop(view);
            due.into_iter().for_each(|work| self.offer(environment, work));
        }
        Ok(())
    }
}
