//! Runs and their events, and the indexes that keep a run's cost apart from how many others there are.

use serde::{Deserialize, Serialize};
use stagehost_process::engine::{Changes, Engine, Moment, record};
use stagehost_process::run::{Event, Run};
use stagehost_process::{Facts, Process};
use stagehost_store::legacy::LegacyEvent;
use stagehost_store::{Scan, View, Writes, encode};

use super::{Commit, Todo, keys};
use crate::work::Work;
use crate::{Result, refuse};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpeningId {
    pub run: String,
    pub number: u32,
}

#[derive(Serialize, Deserialize)]
struct StoredEvent<E> {
    event: E,
    /// The sequence of the run's event before this one, or 0.
    previous: u64,
}

pub(crate) fn load_run(view: &dyn View, id: &str) -> Result<Option<Run>> {
    Ok(view.json(&keys::run(id))?)
}

pub(crate) fn require_run(view: &dyn View, id: &str) -> Result<Run> {
    load_run(view, id)?.map_or_else(
        || refuse(format!("There is no run \"{id}\". A run starts when its first slice is completed.")),
        Ok,
    )
}

/// The sequence of the environment's latest event, which is also how many it has.
pub(crate) fn last_event(view: &dyn View) -> Result<u64> {
    let latest = view.scan(&Scan::under(keys::EVENTS, 1).reversed())?.pop();
    let sequence = latest.map_or(Ok(0), |(key, _)| key[keys::EVENTS.len()..].parse());
    Ok(sequence.map_err(|error| stagehost_store::Error::corrupt("key of an event", error))?)
}

pub(crate) fn event(view: &dyn View, sequence: u64) -> Result<Option<Event>> {
    Ok(view.json::<StoredEvent<Event>>(&keys::event(sequence))?.map(|stored| stored.event))
}

/// The event with this sequence and those before it in its run, newest first, down to those after `after`.
pub(crate) fn events_back_from(view: &dyn View, sequence: u64, after: u64) -> impl Iterator<Item = Result<Event>> {
    let mut next = sequence;
    std::iter::from_fn(move || {
        let key = (next > after).then(|| keys::event(std::mem::take(&mut next)))?;
        let stored = view.json::<StoredEvent<Event>>(&key).transpose()?;
        Some(stored.map(|stored| (next = stored.previous, stored.event).1).map_err(Into::into))
    })
}

impl Commit<'_> {
    /// Lets `act` move `run` on, and writes what comes of that.
    pub(crate) fn drive<T>(
        &mut self,
        process: &Process,
        run: &mut Run,
        act: impl FnOnce(&mut Engine<'_>) -> T,
    ) -> Result<T> {
        let before = (indexes(run), run.last_event);
        let mut engine = Engine::new(process, run, self.moment()?);
        let outcome = act(&mut engine);
        let changes = engine.finish();
        self.environment.script.get().iter().for_each(|script| script.note(&process.name, &changes.matched));
        self.save(run, before, changes);
        Ok(outcome)
    }

    /// Lets `change` alter what the engine has no say in, such as a claim.
    pub(crate) fn amend(&mut self, run: &mut Run, change: impl FnOnce(&mut Run)) {
        let before = (indexes(run), run.last_event);
        change(run);
        self.save(run, before, Changes::default());
    }

    /// Adds an event to a run that has no process yet.
    pub(crate) fn add_note(&mut self, run: &mut Run, name: &str, source: String, payload: Facts) -> Result<()> {
        let before = (indexes(run), run.last_event);
        let event = record(run, &mut self.moment()?, name, source, payload);
        self.save(run, before, Changes { events: vec![event], ..Changes::default() });
        Ok(())
    }

    /// Adds an event that mmc-mcp published, under the id that it had there.
    pub(crate) fn add_imported(&mut self, run: &mut Run, imported: LegacyEvent, payload: Facts) -> Result<()> {
        let before = (indexes(run), run.last_event);
        let event = record(run, &mut self.moment()?, &imported.name, imported.source, payload);
        run.seen.insert(imported.name, event.sequence);
        self.save(run, before, Changes { events: vec![Event { id: imported.id, ..event }], ..Changes::default() });
        Ok(())
    }

    fn moment(&self) -> Result<Moment> {
        Ok(Moment { now: self.now(), last_event: last_event(self.view())? })
    }

    fn save(&mut self, run: &Run, (mut stale, mut previous): (Writes, u64), changes: Changes) {
        self.entry.run = Some(run.id.clone());
        for event in &changes.events {
            self.put(keys::event(event.sequence), &StoredEvent { event, previous });
            self.entry.events.push(serde_json::json!(event));
            previous = event.sequence;
        }
        if run.has_started() || run.last_event > 0 {
            self.put(keys::run(&run.id), run);
        } else {
            self.delete(keys::run(&run.id));
        }
        for (key, value) in indexes(run) {
            if stale.remove(&key).as_ref() != Some(&value) {
                self.writes.insert(key, value);
            }
        }
        self.writes.extend(stale.into_keys().map(|key| (key, None)));
        // A todo that was resolved by hand is on the list of completed ones already, and is written again as it was.
        for todo in changes
            .closed
            .iter()
            .filter_map(|opening| Todo::of(&run.id, opening, Some(self.entry.at)))
            .collect::<Vec<_>>()
        {
            self.put(todo.key(), &todo);
        }
        let due = run.openings.iter().filter(|opening| opening.due().is_some_and(|due| due <= self.entry.at));
        self.now_due =
            due.map(|opening| Work::Opening(OpeningId { run: run.id.clone(), number: opening.number })).collect();
    }
}

/// The documents that follow from a run's openings: pending work, todos, and what unlocks gated tools.
fn indexes(run: &Run) -> Writes {
    let mut documents = Writes::new();
    for opening in &run.openings {
        let id = OpeningId { run: run.id.clone(), number: opening.number };
        documents.extend(keys::unlock(opening).filter(|_| opening.unlocks).map(|key| (key, Some(encode(&id)))));
        documents.extend(Todo::of(&run.id, opening, None).map(|todo| (todo.key(), Some(encode(&todo)))));
        let work = Work::Opening(id);
        documents.extend(opening.due().map(|due| (keys::work(due, &work.id()), Some(encode(&work)))));
    }
    documents
}
