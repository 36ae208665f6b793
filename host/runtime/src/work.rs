//! What the host does unasked: jobs, deadlines, and calls that a crash cut short. Each step is one commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_process::engine::{Engine, Progress, next_call};
use stagehost_process::run::{Opening, Run, Stage};
use stagehost_process::{Kind, Process};
use stagehost_store::{Entry, Filter, Origin, Status};

use crate::calls::{ComponentCall, Flight};
use crate::environment::HOST;
use crate::scheduler::{Held, POLL_INTERVAL, due_work};
use crate::state::{Commit, OpeningId, keys, load_run};
use crate::tools::completion;
use crate::{Environment, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Work {
    Opening(OpeningId),
    /// An actor's own call that has reached outside, by the `seq` of its first entry.
    Call(u64),
}

impl Work {
    pub(crate) fn id(&self) -> String {
        match self {
            Self::Opening(OpeningId { run, number }) => format!("{number}/{run}"),
            Self::Call(seq) => seq.to_string(),
        }
    }
}

/// Does all that is due of the work, if its lease is free.
pub(crate) fn take_and_finish(held: Held) -> Result<()> {
    if held.take()? { finish(held) } else { Ok(()) }
}

/// Does all that is due of work whose lease has been taken, and releases that.
pub(crate) fn finish(held: Held) -> Result<()> {
    let held = Arc::new(held);
    while step(&held)? == Next::More {}
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    More,
    /// Nothing is due, and the lease is released.
    Rest,
}

fn step(held: &Arc<Held>) -> Result<Next> {
    let environment = &held.environment;
    let (view, now) = (environment.store.read()?, environment.now());
    let unfinished = view.json::<ComponentCall>(&keys::call(&held.work.id()))?;
    let run = match &held.work {
        Work::Opening(id) => load_run(&*view, &id.run)?.map(|run| (run, id.number)),
        Work::Call(_) => None,
    };
    let process = run.as_ref().map(|(run, _)| environment.process_of(run, &*view)).transpose()?.flatten();
    let (is_ours, is_frozen) = (held.is_still_ours(&*view)?, environment.conditions(&*view)?.is_frozen);
    let is_behind = environment.first_in_line(&*view)?.is_some_and(|(_, first)| first != held.work);
    drop(view);
    if !is_ours {
        return Ok(Next::Rest);
    }
    if is_frozen {
        return held.release().map(|()| Next::Rest);
    }
    if let Some(call) = unfinished.filter(|call| call.doubt.is_none()) {
        return Flight::resume(held, call).run().map(|(_, next)| next);
    }
    let opening = run.as_ref().and_then(|(run, number)| Some((run, run.opening(*number)?)));
    let (Some((run, opening)), Some(process)) =
        (opening.filter(|(_, it)| it.due().is_some_and(|due| due <= now)), process)
    else {
        return held.release().map(|()| Next::Rest);
    };
    if is_behind && !is_awaited(opening) {
        return held.release().map(|()| Next::Rest);
    }
    act(held, (&process, run, opening), now)
}

/// Does what an opening has due at the time `now`.
pub(crate) fn act(held: &Arc<Held>, (process, run, opening): (&Process, &Run, &Opening), now: i64) -> Result<Next> {
    let environment = &held.environment;
    if let Some(call) = next_call(process, run, opening, now).filter(|_| !opening.has_expired(now)) {
        if environment.shared.meter.as_ref().is_some_and(|meter| !meter.admit_job(is_awaited(opening))) {
            return held.release().map(|()| Next::Rest);
        }
        return Flight::for_job(held, (run, opening), call, now)?.run().map(|(_, next)| next);
    }

    let (tool, origin) =
        if opening.has_expired(now) { ("deadline", Origin::Timer) } else { ("advance", Origin::Automation) };
    let mut commit = Commit::begin(environment, HOST, tool, origin)?;
    // The run may have moved since it was read without the lock.
    if commit.conditions.is_frozen
        || !held.is_still_ours(commit.view())?
        || load_run(commit.view(), &run.id)?.as_ref() != Some(run)
    {
        return Ok(Next::More);
    }
    let id = OpeningId { run: run.id.clone(), number: opening.number };
    let next = move_on(&mut commit, &id, Some(held), |engine| match origin {
        Origin::Timer => (engine.expire(id.number), Progress::Stopped).1,
        _ => engine.advance(id.number),
    })?;
    commit.finish(Status::Ok, Value::Null)?;
    Ok(next)
}

/// An actor who waits for a completion's jobs does not queue.
fn is_awaited(opening: &Opening) -> bool {
    opening.kind == Kind::Interface && opening.attempt.is_some()
}

/// Lets `act` move an opening on. If that ends an actor's completion, its reply is journaled too.
pub(crate) fn move_on(
    commit: &mut Commit<'_>,
    id: &OpeningId,
    held: Option<&Held>,
    act: impl FnOnce(&mut Engine<'_>) -> Progress,
) -> Result<Next> {
    let mut run = crate::state::require_run(commit.view(), &id.run)?;
    let (Some(process), Some(opening)) =
        (commit.environment.process_of(&run, commit.view())?, run.opening(id.number).cloned())
    else {
        return crate::refuse(format!("Run {} has moved on, and no longer waits for this.", id.run));
    };
    commit.entry.slice = Some(opening.slice.clone());
    let progress = commit.drive(&process, &mut run, act)?;
    if let Some(attempt) =
        opening.attempt.filter(|_| opening.kind == Kind::Interface && commit.entry.origin != Origin::Timer)
        && let Some((status, result)) = completion::ending(&run, id.number, &opening.slice, progress)
    {
        let (run, slice, origin) = (Some(id.run.clone()), Some(opening.slice), Origin::Automation);
        commit.sequel = Some(Entry {
            actor: attempt.actor,
            tool: completion::TOOL.into(),
            status,
            origin,
            run,
            slice,
            result,
            ..Entry::default()
        });
    }
    if run.opening(id.number).and_then(|opening| opening.due()).is_some_and(|due| due <= commit.now()) {
        return Ok(Next::More);
    }
    held.map_or(Ok(()), |held| held.release_in(commit))?;
    Ok(Next::Rest)
}

/// For a process that does not run in the background, such as one command.
impl Environment {
    /// Does, on this thread, the work that is due now and that nobody else is on.
    pub fn catch_up(self: &Arc<Self>) -> Result<()> {
        const MOST_AT_ONCE: usize = 1_000;
        let due = due_work(self, &*self.store.read()?, MOST_AT_ONCE)?;
        let patience = Duration::ZERO;
        due.into_iter().try_for_each(|work| match work {
            Work::Opening(id) => self.finish_automation(&id.run, patience).map(drop),
            call => Held::reserve(self, call).map_or(Ok(()), take_and_finish),
        })
    }

    /// Sees to its end the actor's own call that has the entry at `seq`, and returns its last entry.
    pub fn finish_call(self: &Arc<Self>, seq: u64) -> Result<Entry> {
        let first = self.store.read()?.entry(seq)?.and_then(|entry| entry.continues).unwrap_or(seq);
        let (work, mut filter) = (Work::Call(first), Filter { after: seq, limit: 1_000, ..Filter::default() });
        while self
            .store
            .read()?
            .json::<ComponentCall>(&keys::call(&work.id()))?
            .is_some_and(|call| call.doubt.is_none())
        {
            Held::reserve(self, work.clone()).map_or(Ok(()), take_and_finish)?;
            std::thread::sleep(POLL_INTERVAL);
        }
        let mut last = Entry::default();
        loop {
            let page = self.journal(&filter)?;
            let Some(end) = page.last().map(|entry| entry.seq) else { return Ok(last) };
            (filter.after, last) =
                (end, page.into_iter().rfind(|entry| entry.continues == Some(first)).unwrap_or(last));
        }
    }

    /// Works on a run until it has no automation pending, waiting up to `patience` for retries and other
    /// processes. Says whether it came to rest.
    pub fn finish_automation(self: &Arc<Self>, run: &str, patience: Duration) -> Result<bool> {
        if self.has_a_virtual_clock() {
            return self.work_off_the_line(patience);
        }
        let (deadline, mut last) = (Instant::now() + patience, None::<Run>);
        loop {
            let Some(current) = load_run(&*self.store.read()?, run)? else { return Ok(true) };
            let due: Vec<_> =
                current.openings.iter().filter(|it| it.due().is_some_and(|due| due <= self.now())).collect();
            let is_working = current.openings.iter().any(|it| matches!(it.stage, Stage::Working { .. }));
            if (due.is_empty() && !is_working) || self.conditions(&*self.store.read()?)?.is_frozen {
                return Ok(true);
            }
            if last.as_ref() == Some(&current) {
                if Instant::now() >= deadline {
                    return Ok(false);
                }
                std::thread::sleep(POLL_INTERVAL);
            }
            for opening in due {
                let work = Work::Opening(OpeningId { run: run.to_owned(), number: opening.number });
                Held::reserve(self, work).map_or(Ok(()), take_and_finish)?;
            }
            last = Some(current);
        }
    }
}
