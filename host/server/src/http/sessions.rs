//! MCP sessions. Each is bound to the caller who began it. In a database that hosts share it is also stored, and
//! what a host has in memory is a copy that every request checks.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use stagehost_runtime::Connection;
use stagehost_runtime::hosting::{Hosting, Remembered, SESSION_IDLE_TIME, SessionRecord};

use super::Failure;
use super::workers::Workers;
use crate::auth::Caller;

/// On one host. Past it, the one that has been idle longest makes room.
const MOST_FOR_A_TENANT: usize = 1_000;
/// How long the copy of a stored session is kept while idle, and how often its expiry is put off while in use.
const COPY_IDLE_TIME: Duration = Duration::from_secs(600);
/// A worker holds 100 KB or more. rmcp would end it too, but not while changes to the tools keep it busy. An open
/// stream is never this idle, since it has a keep-alive.
const WORKER_IDLE_TIME: Duration = Duration::from_secs(60);

pub(super) struct Sessions {
    hosting: Arc<Hosting>,
    pub are_stored: bool,
    /// rmcp's side of each. One that has been idle ends, and is started again by the next request.
    workers: Arc<Workers>,
    table: Mutex<Table>,
    copies_made: AtomicU64,
}

#[derive(Default)]
struct Table {
    by_id: HashMap<String, Arc<Session>>,
    by_tenant: HashMap<Option<String>, Vec<Weak<Session>>>,
}

pub(super) struct Session {
    id: String,
    /// rmcp's id for it. Each copy has its own, so the end of one never ends the next.
    pub worker: String,
    holder: String,
    pub opening: Value,
    pub connection: Arc<Connection>,
    /// What the database was last known to hold, and when this host last wrote it.
    saved: Mutex<(Remembered, Option<Instant>)>,
    last_used: Mutex<Instant>,
    restoring: tokio::sync::Mutex<()>,
}

impl Sessions {
    pub(super) fn new(hosting: Arc<Hosting>, are_stored: bool, workers: Arc<Workers>) -> Self {
        Self { hosting, are_stored, workers, table: Mutex::default(), copies_made: AtomicU64::new(0) }
    }

    pub(super) fn begin(
        &self,
        id: String,
        caller: &Caller,
        opening: Value,
        connection: Arc<Connection>,
    ) -> Result<(), Failure> {
        let record = SessionRecord { holder: caller.identity(), opening, remembered: connection.remembered() };
        if self.are_stored {
            self.hosting.begin_session(&id, record.clone())?;
        }
        let session = Session::new(id.clone(), id, record, connection);
        session.saved.lock().1 = Some(Instant::now());
        self.admit(session, None, caller);
        Ok(())
    }

    /// `fresh` is a new connection of the caller's, which is used if this host has none for the session.
    pub(super) fn resume(&self, id: &str, caller: &Caller, fresh: Arc<Connection>) -> Result<Arc<Session>, Failure> {
        let lost = || Failure::not_found("There is no such session. Begin a new one with initialize.");
        let known = self.table.lock().by_id.get(id).cloned();
        // Held over the reading, so that this host's own write is not taken for another's.
        let mut saved = known.as_ref().map(|it| it.saved.lock());
        let record = if self.are_stored { self.hosting.session(id)? } else { known.as_ref().map(|it| it.record()) };
        let Some(record) = record else {
            known.iter().for_each(|session| self.forget(session));
            return Err(lost());
        };
        if record.holder != caller.identity() {
            return Err(Failure::forbidden("This token cannot use that session. Begin a new one with initialize."));
        }
        // The environment may have been deleted and made again.
        if let Some((session, saved)) = known.as_ref().zip(saved.as_mut())
            && Arc::ptr_eq(session.connection.home(), fresh.home())
        {
            if self.are_stored && saved.0 != record.remembered {
                session.connection.recall(&record.remembered).then_some(()).ok_or_else(lost)?;
                saved.0 = record.remembered;
            }
            session.touch();
            return Ok(session.clone());
        }
        fresh.recall(&record.remembered).then_some(()).ok_or_else(lost)?;
        let worker = format!("{id}.{}", self.copies_made.fetch_add(1, Ordering::Relaxed));
        Ok(self.admit(Session::new(id.to_owned(), worker, record, fresh), known.as_ref(), caller))
    }

    /// To be held by the one request that has rmcp start the session's worker again, since a second would fail.
    pub(super) async fn turn_to_restore<'a>(&self, session: &'a Session) -> Option<tokio::sync::MutexGuard<'a, ()>> {
        Some(session.restoring.lock().await).filter(|_| !self.workers.has(&session.worker))
    }

    /// Stores what a stored session's calls have changed in it.
    pub(super) fn save(&self, session: &Session) -> Result<(), Failure> {
        let mut saved = session.saved.lock();
        let remembered = session.connection.remembered();
        if remembered != saved.0 || saved.1.is_none_or(|written| written.elapsed() > COPY_IDLE_TIME) {
            self.hosting.renew_session(&session.id, remembered.clone())?;
            *saved = (remembered, Some(Instant::now()));
        }
        Ok(())
    }

    pub(super) fn end(&self, session: &Arc<Session>) -> Result<(), Failure> {
        if self.are_stored {
            self.hosting.end_session(&session.id)?;
        }
        self.forget(session);
        Ok(())
    }

    pub(super) fn end_idle_workers(&self) {
        let table = self.table.lock();
        let idle = table.by_id.values().filter(|session| session.idle_time() > WORKER_IDLE_TIME);
        idle.for_each(|session| self.workers.end(&session.worker));
    }

    pub(super) fn forget_idle(&self) {
        let all: Vec<_> = self.table.lock().by_id.values().cloned().collect();
        for session in all {
            let is_a_mere_copy = self.are_stored && !session.saved.lock().0.is_in_a_test;
            if session.idle_time() > if is_a_mere_copy { COPY_IDLE_TIME } else { SESSION_IDLE_TIME } {
                self.forget(&session);
            }
        }
        self.table.lock().by_tenant.retain(|_, own| own.iter().any(|session| session.strong_count() > 0));
    }

    /// Gives the copy that another request has made meanwhile, if one has.
    fn admit(&self, session: Arc<Session>, outdated: Option<&Arc<Session>>, caller: &Caller) -> Arc<Session> {
        let mut table = self.table.lock();
        let is_current = |other: &&Arc<Session>| outdated.is_none_or(|outdated| !Arc::ptr_eq(outdated, other));
        if let Some(other) = table.by_id.get(&session.id).filter(is_current) {
            return other.clone();
        }
        // In one step, or another request could find no copy at all.
        if let Some(outdated) = table.by_id.insert(session.id.clone(), session.clone()) {
            self.workers.end(&outdated.worker);
        }
        let own = table.by_tenant.entry(caller.access.tenant().map(str::to_owned)).or_default();
        own.retain(|other| other.strong_count() > 0);
        let idle_time = |index: &usize| own[*index].upgrade().map(|other| other.idle_time());
        let idlest = (own.len() >= MOST_FOR_A_TENANT).then(|| (0..own.len()).max_by_key(idle_time)).flatten();
        let displaced = idlest.and_then(|index| own.swap_remove(index).upgrade());
        own.push(Arc::downgrade(&session));
        drop(table);
        displaced.iter().for_each(|other| self.forget(other));
        session
    }

    fn forget(&self, session: &Arc<Session>) {
        let mut table = self.table.lock();
        if table.by_id.get(&session.id).is_some_and(|listed| Arc::ptr_eq(listed, session)) {
            table.by_id.remove(&session.id);
        }
        self.workers.end(&session.worker);
    }
}

impl Session {
    fn new(id: String, worker: String, record: SessionRecord, connection: Arc<Connection>) -> Arc<Self> {
        let SessionRecord { holder, opening, remembered } = record;
        let (saved, last_used) = (Mutex::new((remembered, None)), Mutex::new(Instant::now()));
        Arc::new(Self { id, worker, holder, opening, connection, saved, last_used, restoring: Default::default() })
    }

    pub(super) fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    fn idle_time(&self) -> Duration {
        self.last_used.lock().elapsed()
    }

    fn record(&self) -> SessionRecord {
        let remembered = self.connection.remembered();
        SessionRecord { holder: self.holder.clone(), opening: self.opening.clone(), remembered }
    }
}
