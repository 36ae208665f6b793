//! A todo is an opening of an interface slice or a view, as an actor's list shows it.

use serde::{Deserialize, Serialize};
use stagehost_process::Kind;
use stagehost_process::run::{Claim, Opening, Trigger};

use super::{OpeningId, keys};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Todo {
    pub opening: OpeningId,
    pub slice: String,
    /// Empty for anyone.
    pub role: String,
    pub trigger: Trigger,
    pub opened_at: i64,
    pub claim: Option<Claim>,
    pub completed_at: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TodoStatus {
    Pending,
    Claimed,
    Completed,
}

impl TodoStatus {
    pub(crate) const ALL: [Self; 3] = [Self::Pending, Self::Claimed, Self::Completed];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Claimed => "claimed",
            Self::Completed => "completed",
        }
    }
}

impl Todo {
    pub(crate) fn of(run: &str, opening: &Opening, closed_at: Option<i64>) -> Option<Self> {
        Some(Self {
            trigger: opening.trigger.clone().filter(|_| opening.kind != Kind::Automated)?,
            opening: OpeningId { run: run.to_owned(), number: opening.number },
            slice: opening.slice.clone(),
            role: opening.role.clone().unwrap_or_default(),
            opened_at: opening.opened_at,
            claim: opening.claim.clone(),
            completed_at: opening.resolved_at.or(closed_at),
        })
    }

    pub(crate) fn id(&self) -> String {
        format!("todo-{}-{}", self.trigger.sequence, self.opening.number)
    }

    /// The sequence of the event that opened a todo, and the number of its opening.
    pub(crate) fn parse_id(id: &str) -> Option<(u64, u32)> {
        let (sequence, number) = id.trim().strip_prefix("todo-")?.split_once('-')?;
        Some((sequence.parse().ok()?, number.parse().ok()?))
    }

    pub(crate) fn status(&self) -> TodoStatus {
        match (self.completed_at, &self.claim) {
            (Some(_), _) => TodoStatus::Completed,
            (None, Some(_)) => TodoStatus::Claimed,
            (None, None) => TodoStatus::Pending,
        }
    }

    pub(crate) fn key(&self) -> String {
        keys::todos_for(self.status().name(), &self.role) + &keys::order(self.trigger.sequence, self.opening.number)
    }
}
