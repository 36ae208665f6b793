//! A call's last commit: its result, its writes, and what follows for its run.

use std::time::Duration;

use serde_json::Value;
use stagehost_process::engine::{Failure, MAX_DEPTH, Progress, Refusal, is_too_deep};
use stagehost_sandbox::{Aftermath, Stop, Tool, ToolEffect, ToolError, World, store_error_in};
use stagehost_store::{Durability, Status};

use super::given::Outcome;
use super::{Doubt, Flight, Standing, gate};
use crate::services::Fault;
use crate::state::{Commit, keys};
use crate::work::{Next, Work, move_on};
use crate::{Error, Reply, Result};

pub(super) enum Ending {
    Result(Value),
    Failed(ToolError),
    Refused(Refusal),
    /// With the reason.
    InDoubt(String),
}

impl Ending {
    pub(super) fn of(
        tool: &Tool,
        answer: Result<Result<Value, ToolError>, Stop>,
        aftermath: &Aftermath,
    ) -> Result<Self> {
        Ok(match answer {
            Ok(Ok(result) | Err(ToolError { body: result, .. })) if is_too_deep(&result) => Self::Failed(
                ToolError::new(format!("The result of {} nests more than {MAX_DEPTH} levels deep.", tool.name)),
            ),
            Ok(Ok(result)) => Self::Result(result),
            Ok(Err(error)) => Self::Failed(error),
            Err(Stop::Store(error)) => return Err(error.into()),
            Err(Stop::InDoubt(why)) => Self::InDoubt(why),
            Err(stop) if aftermath.has_written_outside => {
                Self::InDoubt(format!("after it had written outside, {stop}"))
            }
            Err(Stop::OverQuota(over)) => Self::Failed(over.into()),
            Err(stop) => {
                let retryable = matches!(stop, Stop::Time(_));
                Self::Failed(ToolError { retryable, ..ToolError::new(format!("{} was stopped: {stop}.", tool.name)) })
            }
        })
    }
}

/// For a call that is no longer this thread's to commit. A worker looks again at what is to be done.
pub(super) fn withdrawn() -> (Reply, Next) {
    let why = "Another server took this call over while it was outside. Do not repeat it: `stagehost log` shows how it ended.";
    (Reply::refusal(why), Next::More)
}

impl Flight {
    /// Commits a call whose component has run. `None` if it has to run again: because what it read has changed,
    /// or, with a setback, because the gate has.
    pub(super) fn end(
        &mut self,
        mut ending: Ending,
        aftermath: &mut Aftermath,
        world: &World,
        may_run_again: bool,
    ) -> Result<Option<(Reply, Next)>> {
        let mut fail = |why: String, aftermath: &mut Aftermath| {
            ending = match aftermath.has_written_outside {
                true => Ending::InDoubt(format!("it wrote outside, but could not commit: {why}")),
                false => Ending::Failed(ToolError::new(format!("Nothing was written. {why}"))),
            };
            aftermath.discard_writes();
            aftermath.is_opaque = true;
        };
        let contended = || "What the call had read was changed before it could commit. Call it again.".to_owned();
        let mut staged = match aftermath.stage(world) {
            Ok(None) if may_run_again => return Ok(None),
            Ok(None) => (fail(contended(), aftermath), None).1,
            Ok(staged) => staged,
            Err(error) if let Some(error) = store_error_in(&error) => return Err(error.into()),
            Err(error) => (fail(format!("A file cannot be written: {error}."), aftermath), None).1,
        };

        let environment = self.environment.clone();
        let mut commit = self.begin(&environment)?;
        match self.standing(&commit)? {
            Standing::Good => {}
            Standing::Stale | Standing::Lost => return Ok(Some(withdrawn())),
            Standing::Unadmitted => {
                self.setback = Some(Standing::Unadmitted);
                return Ok(None);
            }
        }
        if !aftermath.is_current(commit.view())? {
            if may_run_again {
                return Ok(None);
            }
            fail(contended(), aftermath);
        }
        if aftermath.writes_anything()
            && let Some(name) = environment.deployment(commit.view())?.has_outgrown(aftermath)
        {
            fail(format!("{name} was upgraded while the call ran. Call it again."), aftermath);
        }
        let writes =
            aftermath.writes(commit.view())?.unwrap_or_else(|why| (fail(why, aftermath), Default::default()).1);
        let outcome = Outcome::of(&ending, aftermath.retry_after);
        let fault = self.roll_for_a_fault(&mut commit, &ending);
        let lands = matches!(ending, Ending::Result(_)) && fault.iter().all(|rule| rule.fault == Fault::LostAnswer);
        // Kept until the commit has let go of the store, which unstaging reads.
        let abandoned = staged.take_if(|_| !lands);
        if lands {
            commit.writes.extend(writes);
            commit.writes.extend(staged.as_ref().and_then(|staged| staged.record()));
            // A write that finds nothing to change vouches for an earlier one, which may not be on disk yet.
            let effect = self.tool.as_ref().map(|tool| tool.declared.effect);
            if matches!(effect, Some(ToolEffect::Write | ToolEffect::Idempotent)) {
                commit.durability.get_or_insert(Durability::Synced);
            }
        }
        if let Some(rule) = fault {
            (ending, aftermath.retry_after) = (self.suffer(&rule, &mut commit)?, rule.wait());
        }
        commit.entry.effects = std::mem::take(&mut aftermath.effects);
        commit.keep_blobs(std::mem::take(&mut aftermath.blobs))?;
        self.note_ending(&mut commit, outcome, aftermath.is_opaque)?;
        let (reply, next) = self.conclude(commit, ending, aftermath.retry_after)?;
        drop(abandoned);
        Ok(Some(match staged.map_or(Ok(()), |staged| staged.apply()) {
            Ok(()) => (reply, next),
            Err(error) => {
                let why = format!("The call is stored, but its files are not in place yet: {error}. Do not repeat it.");
                tracing::warn!("{}: {why}", self.call.tool);
                (Reply::refusal(why), next)
            }
        }))
    }

    /// Commits a call whose component never ran.
    pub(super) fn end_unrun(mut self, mut ending: Ending) -> Result<(Reply, Next)> {
        let environment = self.environment.clone();
        let mut commit = self.begin(&environment)?;
        // The gate is asked again, so that its refusal holds at this place in the journal.
        if let (Ending::Refused(_), Some(tool)) = (&ending, &self.tool) {
            let deployment = environment.deployment(commit.view())?;
            let state = (&*environment, commit.view(), &*deployment, &commit.conditions);
            match gate::admit(state, &self.call, tool, commit.now()) {
                Err(Error::Refused(refusal)) => ending = Ending::Refused(refusal),
                Err(error) => return Err(error),
                Ok(_) => {
                    drop(commit);
                    return self.afresh().fly();
                }
            }
        }
        self.note_ending(&mut commit, Outcome::of(&ending, Duration::ZERO), false)?;
        match self.standing(&commit)? {
            Standing::Stale | Standing::Lost => Ok(withdrawn()),
            Standing::Good => self.conclude(commit, ending, Duration::ZERO),
            Standing::Unadmitted => {
                drop(commit);
                self.afresh().fly()
            }
        }
    }

    fn conclude(&mut self, mut commit: Commit<'_>, ending: Ending, wait: Duration) -> Result<(Reply, Next)> {
        let (seq, call) = (commit.entry.seq, &mut self.call);
        let (wait_ms, may_pause) = (wait.as_millis() as i64, commit.conditions.clock.is_none());
        let failure = |message: String, retryable| {
            Err(Failure { tool: call.tool.clone(), message, retryable, wait_ms, may_pause })
        };
        let (status, reply, answer) = match ending {
            Ending::Result(result) => {
                let for_the_run = call.job.as_ref().and(self.tool.as_ref()).map(|tool| tool.for_a_job(result.clone()));
                (Status::Ok, Reply::success(result), for_the_run.map(Ok))
            }
            Ending::Refused(refusal) => {
                (Status::Refused, Reply::refusal(refusal.to_string()), Some(failure(refusal.to_string(), false)))
            }
            Ending::Failed(ToolError { message, retryable, body }) => {
                let mut reply = if body.is_null() { Reply::refusal(&message) } else { Reply { is_error: true, body } };
                if wait_ms > 0 && reply.body.is_object() {
                    reply.body["retryAfterSeconds"] = wait_ms.unsigned_abs().div_ceil(1_000).into();
                }
                (Status::Error, reply, Some(failure(message, retryable)))
            }
            Ending::InDoubt(why) => {
                let mut reply = Reply::refusal(format!(
                    "{} is in doubt: {why}. It may have taken effect, so do not repeat it. An operator decides, \
                     with `stagehost run resolve {seq}` or `stagehost run retry {seq}`.",
                    call.tool
                ));
                reply.body["inDoubt"] = seq.into();
                call.doubt = Some(Doubt { seq, why });
                (Status::InDoubt, reply, None)
            }
        };
        let mut next = Next::Rest;
        if let Some(held) = &self.held {
            if call.doubt.is_some() {
                call.entries.push(seq);
                commit.put(keys::call(&held.work.id()), call);
            } else if !call.entries.is_empty() {
                commit.delete(keys::call(&held.work.id()));
            }
            if let Work::Call(_) = held.work {
                commit.delete(keys::work(call.clock, &held.work.id()));
                held.release_in(&mut commit)?;
            }
        }
        if let Some(job) = &call.job {
            next = move_on(&mut commit, &job.opening, self.held.as_deref(), |engine| match answer {
                Some(answer) => engine.absorb(job.opening.number, &job.purpose, answer),
                None => (engine.doubt(job.opening.number, seq), Progress::Stopped).1,
            })?;
        }
        Ok((Reply { body: commit.answer(status, reply.body)?, ..reply }, next))
    }
}
