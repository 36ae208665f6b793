//! Which of an environment's work is due, and when the index of due work should next point at it.

use stagehost_store::{Durability, Scan, View, Writes, decode};

use super::Scheduler;
use super::leases::taken_for;
use crate::state::{each_document, keys};
use crate::work::Work;
use crate::{Environment, Result, real_time};

/// How long other hosts leave work to the one that has made it.
const HEAD_START_MS: i64 = 1_000;

impl Scheduler {
    /// By when someone should look at an environment in which `writes` are committed.
    pub(crate) fn wake_time(&self, environment: &Environment, writes: &Writes) -> Option<i64> {
        // A thaw, or a move of the clock, may free work that is there already.
        if writes.contains_key(keys::CONDITIONS) {
            return Some(real_time());
        }
        let due = writes.iter().filter(|(_, value)| value.is_some()).find_map(|(key, _)| keys::due_of(key))?;
        match due <= environment.now() {
            true => Some(real_time() + if self.takes_work() { HEAD_START_MS } else { 0 }),
            false => Some(due).filter(|_| !environment.has_a_virtual_clock()),
        }
    }
}

/// Up to `limit` pieces of work that are due and that nobody is on, oldest first.
pub(crate) fn due_work(environment: &Environment, view: &dyn View, limit: usize) -> Result<Vec<Work>> {
    let mut due = Vec::new();
    for piece in in_turn(environment, view)? {
        let (time, work) = piece?;
        if time > environment.now() {
            break;
        }
        let is_here = environment.leases.lock().contains(&work.id());
        if !is_here && taken_for(view, &work.id())?.is_none() {
            due.push(work);
        }
        if due.len() >= limit {
            break;
        }
    }
    Ok(due)
}

/// Has the index point at the environment when its next work is due, or a lease on some runs out, and not before.
pub(super) fn settle(environment: &Environment) -> Result<()> {
    let (mut transaction, mut times) = (environment.store.write()?, Vec::new());
    for piece in in_turn(environment, &*transaction)? {
        let (due, work) = piece?;
        if due > environment.now() {
            times.extend(Some(due).filter(|_| !environment.has_a_virtual_clock()));
            break;
        }
        let left = taken_for(&*transaction, &work.id())?;
        times.push(real_time() + left.unwrap_or(0));
        if left.is_none() {
            break;
        }
    }
    transaction.sleep_until(times.into_iter().min())?;
    Ok(transaction.commit(Durability::Lazy)?)
}

/// The work that waits for nothing but its time, with that time, earliest first.
fn in_turn<'a>(
    environment: &Environment,
    view: &'a dyn View,
) -> Result<impl Iterator<Item = Result<(i64, Work)>> + use<'a>> {
    let is_frozen = environment.conditions(view)?.is_frozen;
    let first = environment.first_in_line(view)?.map(|(_, first)| first);
    let documents = (!is_frozen).then(|| each_document(view, Scan::under(keys::WORK, 16)));
    let pieces = documents.into_iter().flatten().map(|document| -> Result<(i64, Work)> {
        let (key, value) = document?;
        Ok((keys::due_of(&key).unwrap_or(0), decode(&key, &value)?))
    });
    let is_behind = move |work: &Work| matches!(work, Work::Opening(_)) && first.as_ref().is_some_and(|it| it != work);
    Ok(pieces.filter(move |piece| !piece.as_ref().is_ok_and(|(_, work)| is_behind(work))))
}
