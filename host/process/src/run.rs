//! A run's state: its events, folded. These types are stored, so their encoding is a format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Facts, Kind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    /// Absent while the id has only had notes logged under it.
    pub process: Option<Pin>,
    pub started_at: i64,
    pub facts: Facts,
    /// Facts that automation set, which no actor may change.
    pub fixed: BTreeSet<String>,
    /// The sequence of the latest event of each type.
    pub seen: BTreeMap<String, u64>,
    /// The sequence of the latest event, or 0.
    pub last_event: u64,
    pub event_count: u64,
    pub closed: BTreeMap<String, Closure>,
    pub openings: Vec<Opening>,
    /// How many openings there have been.
    pub opened: u32,
    /// External events that a slice lacks to open.
    pub awaiting: BTreeSet<String>,
    /// Automated completions since anything came from outside, to catch a loop with no exit.
    pub streak: u32,
    pub cancelled: bool,
}

/// The version of a process that a run keeps to its end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub digest: String,
}

/// What a slice's completions leave behind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    /// Only events with a higher sequence can open the slice again.
    pub after: u64,
    pub by: BTreeSet<String>,
}

/// One occasion of a slice being open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// Unique within the run.
    pub number: u32,
    pub slice: String,
    pub kind: Kind,
    pub role: Option<String>,
    /// Whether the slice has gated tools to unlock.
    pub unlocks: bool,
    /// The event that opened it. A slice that starts a run has none.
    pub trigger: Option<Trigger>,
    pub opened_at: i64,
    /// The actor whose completion opened it.
    pub cause: String,
    pub deadline: Option<i64>,
    pub claim: Option<Claim>,
    /// When its todo was taken off the list, though the slice stayed open.
    pub resolved_at: Option<i64>,
    pub stage: Stage,
    pub attempt: Option<Attempt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub event: String,
    pub sequence: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub by: String,
    pub at: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Stage {
    /// Waits for an actor.
    Open,
    /// Has a call to make, from this time on.
    Working {
        not_before: i64,
    },
    /// Matched no scenario when the run's latest event was `as_of`, and waits for more.
    Unmatched {
        why: String,
        as_of: u64,
    },
    Failed {
        why: String,
    },
    /// The call journaled at `seq` may or may not have reached the outside.
    InDoubt {
        seq: u64,
    },
}

/// The way from handing in facts to publishing events.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub actor: String,
    pub handed: Facts,
    /// The event that the actor means to publish, if it named one.
    pub expects: Option<String>,
    pub warnings: Vec<String>,
    /// What the jobs so far have set.
    pub found: Facts,
    pub next_job: usize,
    /// How often the next call has failed.
    pub failures: u32,
    /// What the language model said to each statement.
    pub verdicts: BTreeMap<String, bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: String,
    #[serde(rename = "type")]
    pub name: String,
    pub source: String,
    pub payload: Facts,
    pub timestamp: String,
    /// Rises by one with each event in the environment.
    pub sequence: u64,
    pub session_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Cancelled,
    Failed,
    Running,
    Waiting,
    Completed,
}

impl Run {
    pub fn new(id: &str, now: i64) -> Self {
        Self { id: id.to_owned(), started_at: now, ..Self::default() }
    }

    pub fn status(&self) -> Status {
        let any = |test: fn(&Stage) -> bool| self.openings.iter().any(|opening| test(&opening.stage));
        if self.cancelled {
            Status::Cancelled
        } else if any(|stage| matches!(stage, Stage::Failed { .. })) {
            Status::Failed
        } else if any(|stage| matches!(stage, Stage::Working { .. })) {
            Status::Running
        } else if self.is_live() {
            Status::Waiting
        } else {
            Status::Completed
        }
    }

    /// Whether anything but an operator's retry can still move the run on.
    pub fn is_live(&self) -> bool {
        !self.awaiting.is_empty() || self.openings.iter().any(Opening::is_live)
    }

    /// Whether a slice has been completed or opened, as opposed to notes logged.
    pub fn has_started(&self) -> bool {
        !self.closed.is_empty() || !self.openings.is_empty() || !self.awaiting.is_empty()
    }

    pub fn opening(&self, number: u32) -> Option<&Opening> {
        self.openings.iter().find(|opening| opening.number == number)
    }

    pub fn opening_of(&self, slice: &str) -> Option<&Opening> {
        self.openings.iter().find(|opening| opening.slice == slice)
    }

    /// The openings that wait for an actor to complete them.
    pub fn open(&self) -> impl Iterator<Item = &Opening> {
        self.openings.iter().filter(|opening| opening.kind == Kind::Interface && opening.stage == Stage::Open)
    }

    /// The latest of `events` that came after `slice` was last completed.
    pub(crate) fn fresh<'a>(&self, slice: &str, events: &'a [String]) -> Option<(u64, &'a String)> {
        let after = self.closed.get(slice).map_or(0, |closure| closure.after);
        let latest = events.iter().filter_map(|event| Some((*self.seen.get(event)?, event))).max();
        latest.filter(|(sequence, _)| *sequence > after)
    }
}

impl Opening {
    /// When the host next has something to do here.
    pub fn due(&self) -> Option<i64> {
        let next_call = match self.stage {
            Stage::Working { not_before } => Some(not_before),
            _ => None,
        };
        next_call.into_iter().chain(self.expiry()).min()
    }

    pub fn has_expired(&self, now: i64) -> bool {
        self.expiry().is_some_and(|deadline| deadline <= now)
    }

    /// Facts that were handed in on time are judged however long that takes, and doubt waits for an operator.
    fn expiry(&self) -> Option<i64> {
        match (&self.stage, self.kind) {
            (Stage::InDoubt { .. }, _) | (Stage::Working { .. }, Kind::Interface) => None,
            _ => self.deadline,
        }
    }

    fn is_live(&self) -> bool {
        match self.stage {
            Stage::Unmatched { .. } | Stage::Failed { .. } => self.deadline.is_some(),
            Stage::Open | Stage::Working { .. } | Stage::InDoubt { .. } => self.kind != Kind::View,
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Milliseconds since the Unix epoch, as in `2026-06-01T09:30:00.000Z`.
pub fn timestamp(milliseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(milliseconds).unwrap_or(jiff::Timestamp::MAX))
}
