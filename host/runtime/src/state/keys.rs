//! Where things are in an environment's state. The layout is a format; `docs/architecture.md` lists it.

use stagehost_process::run::Opening;

/// The digest of the active deployment.
pub(crate) const DEPLOYMENT: &str = "deployment";
/// The environment's services, as its template gave them.
pub(crate) const SERVICES: &str = "services";
/// Whether it is frozen or isolated, and its virtual clock.
pub(crate) const CONDITIONS: &str = "conditions";
pub(crate) const RUNS: &str = "run/";
pub(crate) const EVENTS: &str = "event/";
pub(crate) const WORK: &str = "work/";
pub(crate) const CALLS: &str = "call/";
pub(crate) const REQUESTS: &str = "request/";
pub(crate) const UNLOCKS: &str = "unlock/";

/// The version of a component's store, as its `migrate` last gave it. There is no document for 0.
pub(crate) fn layout(component: &str) -> String {
    format!("layout/{component}")
}

pub(crate) fn run(id: &str) -> String {
    format!("{RUNS}{id}")
}

pub(crate) fn event(sequence: u64) -> String {
    format!("{EVENTS}{sequence:020}")
}

/// Pending work, in the order in which it falls due.
pub(crate) fn work(due: i64, work: &str) -> String {
    format!("{WORK}{:020}/{work}", due.max(0))
}

/// When the work under `key` is due. `None` for any other key.
pub(crate) fn due_of(key: &str) -> Option<i64> {
    key.strip_prefix(WORK)?.split('/').next()?.parse().ok()
}

/// A call that has reached outside and not ended.
pub(crate) fn call(work: &str) -> String {
    format!("{CALLS}{work}")
}

/// An opening that unlocks gated tools, oldest first.
pub(crate) fn unlock(opening: &Opening) -> Option<String> {
    Some(format!("{UNLOCKS}{}", order(opening.trigger.as_ref()?.sequence, opening.number)))
}

pub(crate) fn todos(status: &str) -> String {
    format!("todo/{status}/")
}

pub(crate) fn todos_for(status: &str, role: &str) -> String {
    format!("{}{}/", todos(status), segment(role))
}

/// Sorts openings by the event that opened them.
pub(crate) fn order(sequence: u64, number: u32) -> String {
    format!("{sequence:020}-{number:010}")
}

/// The run that an actor last worked on.
pub(crate) fn following(actor: &str) -> String {
    format!("following/{actor}")
}

/// How far an actor has been told of a run's events.
pub(crate) fn cursor(actor: &str, run: &str) -> String {
    format!("cursor/{run}/{}", segment(actor))
}

/// What an actor was answered when it posted an event under this request key.
pub(crate) fn request(actor: &str, key: &str) -> String {
    format!("{REQUESTS}{}/{key}", segment(actor))
}

fn segment(name: &str) -> String {
    name.replace('/', "\u{1}")
}
