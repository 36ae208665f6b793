//! What a host has to know of a client's session in order to carry on with one that another host began.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_store::{Digest, Durability, Scan, Writes};

use super::{Hosting, control};
use crate::connection::Following;
use crate::state::each_document;
use crate::tools::Cursor;
use crate::{Connection, Result, real_time};

/// Long, since an agent may wait for a person, and a session that ends forgets its actor.
pub const SESSION_IDLE_TIME: Duration = Duration::from_secs(8 * 3600);
const SESSIONS: &str = "sessions/";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRecord {
    /// Stands for the only caller who may use it.
    pub holder: String,
    /// How the client introduced itself.
    pub opening: Value,
    pub remembered: Remembered,
}

/// What a connection keeps between calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remembered {
    actor: String,
    following: Option<(String, Option<Cursor>)>,
    /// It works on a throw-away copy, which only one host has.
    pub is_in_a_test: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    session: SessionRecord,
    /// Milliseconds since the Unix epoch.
    expires: i64,
}

impl Connection {
    pub fn remembered(&self) -> Remembered {
        let memory = self.memory.lock();
        let following = memory.following.as_ref().map(|it| (it.run.clone(), it.cursor));
        Remembered { actor: memory.actor.clone(), following, is_in_a_test: memory.test.is_some() }
    }

    /// Carries on from what another connection remembered. False if that was in a test, which this one is not.
    pub fn recall(&self, remembered: &Remembered) -> bool {
        let mut memory = self.memory.lock();
        if remembered.is_in_a_test && memory.test.is_none() {
            return false;
        }
        memory.actor.clone_from(&remembered.actor);
        memory.following = remembered.following.clone().map(|(run, cursor)| Following { run, cursor });
        memory.test.take_if(|_| !remembered.is_in_a_test);
        true
    }
}

impl Hosting {
    pub fn session(&self, id: &str) -> Result<Option<SessionRecord>> {
        let stored = control::load::<Stored>(&*self.control().read()?, &key(id))?;
        Ok(stored.filter(|it| it.expires > real_time()).map(|it| it.session))
    }

    pub fn begin_session(&self, id: &str, session: SessionRecord) -> Result<()> {
        self.apply(&renewed(id, session))
    }

    /// Puts off its expiry too. It does nothing if the session has ended meanwhile.
    pub fn renew_session(&self, id: &str, remembered: Remembered) -> Result<()> {
        let mut transaction = self.control().write()?;
        let Some(Stored { session: old, .. }) = control::load(&*transaction, &key(id))? else { return Ok(()) };
        // A place among a run's events may be lost with the power, but not who the client is.
        let is_the_same_client =
            (&old.remembered.actor, old.remembered.is_in_a_test) == (&remembered.actor, remembered.is_in_a_test);
        transaction.apply(&renewed(id, SessionRecord { remembered, ..old }))?;
        Ok(transaction.commit(if is_the_same_client { Durability::Lazy } else { Durability::Synced })?)
    }

    pub fn end_session(&self, id: &str) -> Result<()> {
        self.apply(&Writes::from([(key(id), None)]))
    }

    pub fn forget_expired_sessions(&self) -> Result<()> {
        let (view, mut writes) = (self.control().read()?, Writes::new());
        for document in each_document(&*view, Scan::under(SESSIONS, 256)) {
            let (key, value) = document?;
            if control::unwrap::<Stored>(&key, &value)?.expires <= real_time() {
                writes.insert(key, None);
            }
        }
        drop(view);
        if writes.is_empty() { Ok(()) } else { self.apply(&writes) }
    }

    fn apply(&self, writes: &Writes) -> Result<()> {
        let mut transaction = self.control().write()?;
        transaction.apply(writes)?;
        Ok(transaction.commit(Durability::Synced)?)
    }
}

fn renewed(id: &str, session: SessionRecord) -> Writes {
    let expires = real_time() + SESSION_IDLE_TIME.as_millis() as i64;
    Writes::from([(key(id), control::stored(&Stored { session, expires }))])
}

/// By hash, since the id is a client's text.
fn key(id: &str) -> String {
    format!("{SESSIONS}{}", Digest::of(id.as_bytes()))
}
