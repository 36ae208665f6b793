//! Who may do what, and when.

use serde_json::Value;
use wildmatch::WildMatch;

use super::{Engine, Refusal};
use crate::expression::{Scope, without_advice};
use crate::run::{Opening, Run, Stage, timestamp};
use crate::{Kind, Process, Slice};

/// Who calls. Names and roles are in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    pub name: String,
    pub roles: Vec<String>,
    pub has_every_role: bool,
}

impl Actor {
    /// Whether the actor meets a slice's role, where `None` is anyone.
    pub fn has_role(&self, role: Option<&str>) -> bool {
        role.is_none_or(|role| self.has_every_role || self.name == role || self.roles.iter().any(|own| own == role))
    }
}

/// Checks a slice's `role` and `not-by`.
pub fn may_act(slice: &Slice, run: &Run, actor: &Actor) -> Result<(), Refusal> {
    if !actor.has_role(slice.role.as_deref()) {
        return Err(Refusal::new(format!(
            "\"{}\" is for the role \"{}\", which {} does not have. Leave it to an actor who has it.",
            slice.name,
            slice.role.as_deref().unwrap_or_default(),
            actor.name
        )));
    }
    // A completion whose jobs have not ended counts too, or one actor could give two signatures at once.
    let is_completing = |opening: &&Opening| {
        slice.not_by.contains(&opening.slice)
            && opening.slice != slice.name
            && matches!(opening.stage, Stage::Working { .. } | Stage::InDoubt { .. })
            && opening.attempt.as_ref().is_some_and(|attempt| attempt.actor == actor.name)
    };
    if let Some(opening) = run.openings.iter().find(is_completing) {
        return Err(Refusal::new(format!(
            "{} is completing \"{}\" in this run, and so may not complete \"{}\". Leave it to another actor.",
            actor.name, opening.slice, slice.name
        )));
    }
    let completed = |earlier: &&String| run.closed.get(*earlier).is_some_and(|done| done.by.contains(&actor.name));
    match slice.not_by.iter().find(completed) {
        Some(earlier) => Err(Refusal::new(format!(
            "{} completed \"{earlier}\" in this run, and so may not complete \"{}\". Leave it to another actor.",
            actor.name, slice.name
        ))),
        None => Ok(()),
    }
}

/// Whether `opening` lets `actor` call the gated tool that has these names. `None` if its slice does not list the tool.
pub fn unlocks(
    (process, run, opening): (&Process, &Run, &Opening),
    actor: &Actor,
    (names, arguments): (&[&str], &Value),
    now: i64,
) -> Option<Result<(), Refusal>> {
    let covers = |pattern: &str| names.iter().any(|name| WildMatch::new_case_insensitive(pattern).matches(name));
    let slice = process.slice(&opening.slice)?;
    let is_open = opening.stage == Stage::Open && !opening.has_expired(now);
    if !is_open || !slice.allowed_tools.iter().any(|pattern| covers(pattern)) {
        return None;
    }
    let scope = Scope { facts: &run.facts, args: Some(arguments), now };
    let mut guards = slice.guards.iter().filter(|(pattern, _)| covers(pattern)).map(|(_, guard)| guard);
    Some(may_act(slice, run, actor).and_then(|()| {
        guards.try_for_each(|guard| {
            let verdict = match guard.holds(scope) {
                Ok(true) => return Ok(()),
                Ok(false) => "does not hold for these arguments".to_owned(),
                Err(error) => {
                    format!("could not be checked. {} Give each argument that it names", without_advice(&error))
                }
            };
            Err(Refusal::new(format!("The guard of \"{}\", `{}`, {verdict}.", slice.name, guard.source())))
        })
    }))
}

impl Engine<'_> {
    /// The opening that `actor` may complete now. `None` if the slice starts this run.
    pub(super) fn admit(&self, slice: &Slice, actor: &Actor) -> Result<Option<u32>, Refusal> {
        let (run, name) = (&*self.run, &slice.name);
        if slice.kind == Kind::Automated {
            return Err(Refusal::new(format!("\"{name}\" is automated: only the host completes it. {}", self.hint())));
        }
        self.refuse_if_cancelled()?;
        may_act(slice, run, actor)?;
        let Some(opening) = run.opening_of(name) else {
            return if slice.starts_a_run() && !run.has_started() { Ok(None) } else { Err(self.not_open(slice)) };
        };
        let holder = opening.claim.as_ref().map(|claim| &claim.by).filter(|holder| **holder != actor.name);
        let obstacle = match (&opening.stage, holder) {
            (Stage::InDoubt { seq }, _) => {
                format!("waits for an operator, because the call at seq {seq} may or may not have taken effect")
            }
            (Stage::Working { .. }, _) => "is already being completed. Call get-next-event for the outcome".to_owned(),
            _ if opening.has_expired(self.moment.now) => {
                format!("passed its deadline at {}", timestamp(opening.deadline.unwrap_or_default()))
            }
            (_, Some(holder)) => format!("is claimed by {holder}. Leave it to them, or have them call unclaim-todo"),
            _ => return Ok(Some(opening.number)),
        };
        Err(Refusal::new(format!("\"{name}\" {obstacle}.")))
    }

    pub(super) fn refuse_if_cancelled(&self) -> Result<(), Refusal> {
        if self.run.cancelled {
            return Err(Refusal::new(format!(
                "Run {} was cancelled. Start another with a new sessionId.",
                self.run.id
            )));
        }
        Ok(())
    }

    fn not_open(&self, slice: &Slice) -> Refusal {
        let (run, name) = (&*self.run, &slice.name);
        if slice.starts_a_run() {
            return Refusal::new(format!(
                "\"{name}\" starts a run, and run {} has already started. Use a new sessionId to start another. {}",
                run.id,
                self.hint()
            ));
        }
        let why = match slice.lacks(run).join(" and ") {
            events if events.is_empty() => "the rules on its given events do not hold".to_owned(),
            events if run.closed.contains_key(name) => format!("it has been closed, and opens again on {events}"),
            events => format!("it waits for {events}"),
        };
        Refusal::new(format!("\"{name}\" is not open in run {}: {why}. {}", run.id, self.hint()))
    }

    /// What can be done instead.
    pub(super) fn hint(&self) -> String {
        if !self.run.has_started() {
            let entries = self.process.slices.iter().filter(|slice| slice.starts_a_run());
            let names = entries.map(|slice| format!("\"{}\"", slice.name)).collect::<Vec<_>>();
            return match names.is_empty() {
                true => "The run has not started.".to_owned(),
                false => format!("Start the run by completing {}.", names.join(" or ")),
            };
        }
        let open = self.run.open().map(|opening| format!("\"{}\"", opening.slice)).collect::<Vec<_>>();
        match open.is_empty() {
            true => format!("Nothing is open: the run is {}.", self.run.status()),
            false => format!("Open now: {}.", open.join(", ")),
        }
    }
}
