//! What leaves the machine. Each request journals its intent, and then its result, under its ordinal.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stagehost_store::{EffectKind, Status};

use super::{Asker, Checkpoint, Effects, Outside};
use crate::network::Unanswered;
use crate::{Stop, ToolEffect};

/// How often a request is sent in all, while each answer says to come back later.
const MAX_TRIES: u32 = 4;
/// How much of a call's time has to be left after a wait, for the wait to be worth it.
const TIME_FOR_A_TRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Intent<'a> {
    pub kind: EffectKind,
    /// With no secret in it, and likewise the summary.
    pub request: Value,
    pub summary: &'a str,
    pub is_unrepeatable: bool,
}

/// What came of sending a request.
pub(super) struct Exchange {
    /// As it is journaled.
    pub answer: Value,
    /// The server is known not to have acted on it.
    pub was_turned_away: bool,
    /// It is worth sending again after this long.
    pub retry_after: Option<Duration>,
}

impl Effects {
    /// Sends a request, and again for as long as its server asks for a wait that the call has time for.
    ///
    /// The answer is given in its journaled form, so that a first run and a later one see the same.
    pub(super) fn exchange(
        &mut self,
        asker: Asker<'_>,
        intent: &Intent<'_>,
        mut send: impl FnMut(&mut Self) -> Result<Exchange, Stop>,
    ) -> Result<Value, Stop> {
        let (mut tries, mut wait) = (0, Duration::ZERO);
        loop {
            tries += 1;
            let is_unanswered = self.tape.get(self.requests).is_none_or(|earlier| earlier.answer.is_null());
            if is_unanswered && self.recorded.is_none() {
                std::thread::sleep(wait.min(asker.deadline.saturating_duration_since(Instant::now())));
            }
            let answer = match self.declare(asker.effect, intent.clone())? {
                Some(recorded) => recorded,
                None => {
                    let answer = match &self.recorded {
                        Some(recorded) => {
                            recorded.answer().ok_or_else(|| Stop::Withdrawn("it has no answer".into()))?
                        }
                        None => send(self)?.journaled(intent, tries < MAX_TRIES, asker.deadline),
                    };
                    self.note(intent.kind, json!({ "ordinal": self.requests - 1 }), answer.clone());
                    self.checkpoint(Status::Answered, false)?;
                    answer
                }
            };
            self.has_written_outside |= intent.is_unrepeatable && answer["sent"] != false;
            wait = Duration::from_millis(answer["retryAfterMs"].as_u64().unwrap_or(0));
            if answer["again"] != true {
                self.retry_after = self.retry_after.max(wait);
                return Ok(answer);
            }
        }
    }

    /// Journals an intent, unless an earlier run of the call has its answer: then that is returned.
    pub(super) fn declare(&mut self, effect: ToolEffect, intent: Intent<'_>) -> Result<Option<Value>, Stop> {
        let Intent { kind, mut request, summary, is_unrepeatable } = intent;
        (request["ordinal"], request["repeatable"]) = (self.requests.into(), (!is_unrepeatable).into());
        let earlier = self.tape.get(self.requests).filter(|earlier| earlier.request == request);
        match earlier.map(|earlier| earlier.answer.clone()) {
            // A replay had set the call aside, for the entries that came while it waited.
            Some(Value::Null) if self.recorded.as_ref().is_some_and(|recorded| recorded.answer().is_some()) => {
                self.requests += 1;
                return Ok(None);
            }
            Some(Value::Null) if is_unrepeatable && !self.may_resend => {
                return Err(Stop::InDoubt(format!("the host stopped before it knew the outcome of {summary}")));
            }
            Some(Value::Null) => {}
            Some(answer) => {
                self.requests += 1;
                return Ok(Some(answer));
            }
            None if self.requests < self.tape.len() => {
                let why = format!("after a restart it asked for {summary}, which is not what it had asked for before");
                return Err(if self.has_left_a_write_behind() { Stop::InDoubt(why) } else { Stop::Trap(why) });
            }
            None => {}
        }
        self.requests += 1;
        self.note(kind, request, Value::Null);
        self.checkpoint(Status::Sending, is_unrepeatable || effect == ToolEffect::Idempotent).map(|()| None)
    }

    /// Whether an earlier run of the call sent a write that this run has not come to.
    pub(super) fn has_left_a_write_behind(&self) -> bool {
        let later = self.tape.iter().skip(self.requests);
        let mut writes = later.filter(|it| it.request["repeatable"] == false && it.answer["sent"] != false);
        writes.any(|write| !(write.answer.is_null() && self.may_resend))
    }

    pub(super) fn may_reach_outside(&self, effect: ToolEffect) -> bool {
        self.world.outside == Outside::All
            || (self.world.outside == Outside::ToolsThatRead && effect == ToolEffect::Read)
    }

    pub(super) fn why_not_outside(&self, what: &str) -> String {
        match self.world.outside {
            Outside::NotYet => format!(
                "This environment is a copy that has no outside access, so this call may not reach {what}. \
                 `stagehost env connect` gives it that."
            ),
            _ => format!("This is a throw-away copy of the environment, so this call may not reach {what}."),
        }
    }

    fn checkpoint(&mut self, status: Status, is_a_write: bool) -> Result<(), Stop> {
        self.journal_reads();
        let (effects, blobs) = (std::mem::take(&mut self.effects), std::mem::take(&mut self.blobs));
        let journal =
            self.journal.as_mut().ok_or_else(|| Stop::Withdrawn("it has no journal to record a request in".into()))?;
        journal.checkpoint(Checkpoint { status, is_a_write, is_opaque: self.is_opaque, effects, blobs })
    }
}

impl Exchange {
    /// With whether the request is sent again.
    fn journaled(self, intent: &Intent<'_>, has_tries_left: bool, deadline: Instant) -> Value {
        let Self { mut answer, was_turned_away, retry_after } = self;
        answer["sent"] = (!was_turned_away).into();
        if let Some(wait) = retry_after {
            let has_time = Instant::now() + wait + TIME_FOR_A_TRY < deadline;
            answer["retryAfterMs"] = (wait.as_millis() as u64).into();
            answer["again"] = (has_time && has_tries_left && (was_turned_away || !intent.is_unrepeatable)).into();
        }
        answer
    }
}

impl Intent<'_> {
    /// What comes of a request that has no answer. A write that may have arrived is in doubt.
    pub(super) fn unanswered(&self, why: Unanswered, scrub: impl Fn(String) -> String) -> Result<Exchange, Stop> {
        let summary = self.summary;
        let (code, message, was_turned_away) = match why {
            Unanswered::Lost(why) if self.is_unrepeatable => {
                return Err(Stop::InDoubt(scrub(format!("{summary} got no answer ({why})"))));
            }
            Unanswered::TooLarge(limit) if self.is_unrepeatable => {
                return Err(Stop::InDoubt(scrub(format!("{summary} was answered with over {limit}"))));
            }
            Unanswered::Lost(why) => ("unavailable", format!("{summary} got no answer: {why}."), false),
            Unanswered::NotSent(why) => ("unavailable", format!("{summary} could not be sent: {why}."), true),
            Unanswered::Denied(why) => ("denied", why, true),
            Unanswered::TooLarge(limit) => ("too-large", format!("{summary} was answered with over {limit}."), false),
        };
        let answer = json!({ "failure": { "code": code, "message": scrub(message) } });
        Ok(Exchange { answer, was_turned_away, retry_after: None })
    }
}
