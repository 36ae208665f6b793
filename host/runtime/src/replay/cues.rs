//! What a replay tells the call path in place of the world: the time, the seed, and what the outside answered.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::Value;
use stagehost_sandbox::servers::Servers;
use stagehost_sandbox::{Recorded, Variables, World};
use stagehost_store::{Digest, Effect, Status};

use super::content;
use super::format::Step;
use super::scratch::Scratch;
use super::seen::{Seen, Told};
use crate::Result;
use crate::calls::Given;
use crate::conditions::EPOCH;

pub(crate) struct Cues {
    store: Arc<Scratch>,
    seen: Arc<Seen>,
    /// For the entries from this `seq` on.
    upcoming: Mutex<(u64, Vec<Cue>)>,
    /// For an entry that has no cue.
    time: AtomicI64,
    /// What a call has asked for that the recording does not have.
    lack: Mutex<Option<String>>,
    pub(super) servers: Mutex<Arc<Servers>>,
}

/// For one entry, with its payloads as the journal has them.
pub(crate) struct Cue {
    pub status: Status,
    pub given: Given,
    /// Of a call whose outcome is given.
    pub result: Value,
    time: i64,
    began: i64,
    seed: Option<String>,
    answer: Value,
}

impl Cues {
    pub(super) fn new(store: Arc<Scratch>, seen: Arc<Seen>) -> Arc<Self> {
        let (upcoming, lack, servers) = Default::default();
        Arc::new(Self { store, seen, upcoming, time: EPOCH.into(), lack, servers })
    }

    /// Has the next entries be those of `steps`, from `seq` on.
    pub(super) fn load<'a>(&self, seq: u64, steps: impl Iterator<Item = &'a Step>) -> Result<()> {
        let cue = |step: &Step| {
            let (mut given, mut answer) = (step.given.clone(), step.answer.clone());
            given.reads.iter_mut().try_for_each(|read| content::lay_out(&mut read.answer, &self.store))?;
            content::lay_out(&mut answer, &self.store)?;
            let result = if given.outcome.is_some() { step.result.clone() } else { Value::Null };
            let (status, time, seed) = (step.status, step.time, step.seed.clone());
            Ok(Cue { status, given, result, time, began: time - step.took, seed, answer })
        };
        *self.upcoming.lock() = (seq, steps.map(cue).collect::<Result<_>>()?);
        *self.lack.lock() = None;
        self.store.go_on_at(seq);
        Ok(())
    }

    pub(super) fn set_time(&self, time: i64) {
        self.time.store(time, Ordering::Relaxed);
    }

    /// That of the entry that is being made.
    pub(crate) fn current(&self) -> Option<MappedMutexGuard<'_, Cue>> {
        let seq = self.store.next_seq();
        MutexGuard::try_map(self.upcoming.lock(), |(first, cues)| cues.get_mut(seq.checked_sub(*first)? as usize)).ok()
    }

    pub(crate) fn now(&self) -> i64 {
        self.current().map_or_else(|| self.time.load(Ordering::Relaxed), |cue| cue.time)
    }

    /// When the call of the entry that is being made began.
    pub(crate) fn began(&self) -> i64 {
        self.current().map_or_else(|| self.time.load(Ordering::Relaxed), |cue| cue.began)
    }

    pub(crate) fn seed(&self) -> String {
        let made_up = || Digest::of(&self.store.next_seq().to_be_bytes()).as_str()[..32].to_owned();
        self.current().and_then(|cue| cue.seed.clone()).unwrap_or_else(made_up)
    }

    /// The reads that the rest of the call is to be told, since it could not find out for itself.
    pub(crate) fn reads(&self) -> Vec<Effect> {
        self.upcoming.lock().1.iter().flat_map(|cue| &cue.given.reads).cloned().collect()
    }

    /// Puts the recorded variables and servers in place of the machine's.
    pub(crate) fn furnish(&self, world: &mut World) {
        world.variables = Arc::new(Variables { of_project: self.seen.variables.lock().clone(), hides_process: true });
        world.servers = self.servers.lock().clone();
    }

    /// Whether a call may journal that it sends this. If not, it is noted as never recorded.
    pub(crate) fn has_room_for(&self, effects: &[Effect]) -> bool {
        let has_room = self.current().is_some_and(|cue| cue.status == Status::Sending);
        if !has_room && let Some(Effect { request, .. }) = effects.last() {
            let words = ["method", "url", "server", "tool", "command"].map(|name| &request[name]);
            let words = words.into_iter().filter(|word| !word.is_null());
            let words: Vec<_> = words.map(|word| word.as_str().map_or(word.to_string(), str::to_owned)).collect();
            self.miss(format!("sends {}", words.join(" ")));
        }
        has_room && !self.lacks_anything()
    }

    /// Whether a call that has journaled `last` has its next entry next. If not, it is resumed in its turn.
    pub(crate) fn goes_on_after(&self, last: Status) -> bool {
        let follows = |status| (last == Status::Sending) == (status == Status::Answered);
        self.current().is_some_and(|cue| cue.given.outcome.is_none() && follows(cue.status))
    }

    pub(crate) fn lacks_anything(&self) -> bool {
        self.lack.lock().is_some()
    }

    pub(super) fn take_lack(&self) -> Option<String> {
        self.lack.lock().take()
    }

    fn told<T>(&self, known: Told<T>, what: impl FnOnce() -> String) -> io::Result<T> {
        known.map_err(io::Error::other)?.unwrap_or_else(|| Err(self.miss(what())))
    }
}

impl Recorded for Cues {
    fn answer(&self) -> Option<Value> {
        self.current().filter(|cue| cue.status == Status::Answered).map(|cue| cue.answer.clone())
    }

    fn file(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.told(self.seen.file(path), || format!("reads the file {path}"))
    }

    fn folder(&self, path: &str) -> io::Result<Vec<(String, bool)>> {
        self.told(self.seen.folder(path), || format!("lists the folder {path}"))
    }

    fn miss(&self, what: String) -> io::Error {
        self.lack.lock().get_or_insert(what);
        io::Error::other("it was never recorded")
    }
}
