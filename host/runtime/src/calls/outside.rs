//! The entries of a call that reaches outside: each request's intent, and then its result.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use stagehost_sandbox::{Checkpoint, Journal, Stop};
use stagehost_store::{Durability, Status};

use super::given::Outcome;
use super::{Flight, Standing};
use crate::scheduler::Held;
use crate::state::keys;
use crate::work::Work;
use crate::{Error, Result};

pub(super) struct Steps(pub Arc<Mutex<Flight>>);

impl Journal for Steps {
    fn checkpoint(&mut self, checkpoint: Checkpoint) -> Result<(), Stop> {
        let mut flight = self.0.lock();
        let (cues, status) = (flight.environment.cues.get().cloned(), checkpoint.status);
        let journaled = match &cues {
            Some(cues) if status == Status::Sending && !cues.has_room_for(&checkpoint.effects) => Ok(Standing::Stale),
            _ => flight.journal(checkpoint),
        };
        match journaled {
            Ok(Standing::Good) if cues.is_some_and(|cues| !cues.goes_on_after(status)) => {
                flight.setback = Some(Standing::Stale);
                Err(Stop::Withdrawn("it waits for its turn".into()))
            }
            Ok(Standing::Good) => Ok(()),
            Ok(setback) => {
                flight.setback = Some(setback);
                Err(Stop::Withdrawn("it may not go on".into()))
            }
            Err(Error::Store(error)) => Err(error.into()),
            Err(other) => Err(Stop::Withdrawn(other.to_string())),
        }
    }
}

impl Flight {
    pub(super) fn journal(&mut self, checkpoint: Checkpoint) -> Result<Standing> {
        let environment = self.environment.clone();
        let mut commit = self.begin(&environment)?;
        let standing = self.standing(&commit)?;
        let is_good = matches!(standing, Standing::Good);
        // An answer is journaled even for a call that was taken away, since it tells an operator what happened.
        if !is_good && checkpoint.status == Status::Sending {
            return Ok(standing);
        }
        if is_good {
            if self.held.is_none() {
                let work = Work::Call(commit.entry.seq);
                commit.put(keys::work(self.call.clock, &work.id()), &work);
                self.held = Held::take_in(&mut commit, work)?.map(Arc::new);
            }
            let Some(held) = &self.held else { return Ok(Standing::Lost) };
            self.call.entries.push(commit.entry.seq);
            self.call.may_resend = false;
            self.call.is_opaque |= checkpoint.is_opaque;
            commit.put(keys::call(&held.work.id()), &self.call);
        }
        commit.entry.effects = checkpoint.effects;
        self.note_given(&mut commit, self.call.is_opaque.then_some(Outcome::UnderWay))?;
        commit.keep_blobs(checkpoint.blobs)?;
        // The intent to write must outlast a power cut, and with it all that allowed the write. Without any other
        // step, the call is retried or in doubt.
        commit.durability = Some(if checkpoint.is_a_write { Durability::Synced } else { Durability::Lazy });
        commit.finish(checkpoint.status, Value::Null)?;
        Ok(standing)
    }
}
