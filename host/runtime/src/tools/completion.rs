//! `complete-slice` and `log-event-to-bus`: the two ways in which an actor moves a run on.

mod logged;
mod posted;

use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_process::engine::{Progress, Refusal};
use stagehost_process::run::{Run, Stage};
use stagehost_process::{Facts, Slice};
use stagehost_store::{Filter, Origin, Status};

pub(super) use logged::log_event;
pub(crate) use posted::Receipt;

use super::runs::outlook;
use super::{Request, merge};
use crate::deployment::{Deployed, slice_in};
use crate::scheduler::{Held, POLL_INTERVAL};
use crate::state::{OpeningId, load_run};
use crate::work::{self, Work};
use crate::{Environment, Reply, Result, refuse};

pub(crate) const TOOL: &str = "complete-slice";
const LONGEST_NAME: usize = 300;

pub(super) fn complete_slice(request: &mut Request<'_, '_>) -> Result<Value> {
    let slice_id = short_text(request, "sliceId")?.unwrap_or_default();
    request.echo = json!({ "sliceId": slice_id });
    let id = request.named_run()?.ok_or_else(|| {
        Refusal::new("Argument \"sessionId\" is blank. Name the run, or get a new id from start-workflow.")
    })?;
    let run = run_or_new(request, &id)?;
    let deployment = request.deployment.clone();
    // Pushed skills do not know what their process is called here.
    let name = if request.memory.test.is_some() && deployment.find_slice(slice_id).is_err() {
        slice_id.rsplit_once("--").or(slice_id.rsplit_once('/')).map_or(slice_id, |(_, name)| name)
    } else {
        slice_id
    };
    let pinned = pinned(request, &run)?;
    let (deployed, slice) = match pinned.as_ref().and_then(|it| Some((it, slice_in(&it.process, name)?))) {
        Some(found) => found,
        None => deployment.find_slice(name)?,
    };
    let facts = request.arguments["facts"].as_object().cloned().unwrap_or_default();
    hand_in(request, run, (deployed, &slice.name), &facts, None)
}

fn hand_in(
    request: &mut Request<'_, '_>,
    mut run: Run,
    (deployed, name): (&Deployed, &str),
    facts: &Facts,
    expects: Option<&str>,
) -> Result<Value> {
    request.echo["sliceName"] = name.into();
    request.commit.entry.slice = Some(name.to_owned());
    let starts_a_run = deployed.process.slice(name).is_some_and(Slice::starts_a_run);
    if request.memory.test.is_some() && starts_a_run && run.opening_of(name).is_none() {
        let (alias, id) = (request.text("sessionId").unwrap_or(&run.id).to_owned(), request.new_run_id()?);
        request.memory.test.iter_mut().for_each(|test| test.alias = Some((alias.clone(), id.clone())));
        run = run_or_new(request, &id)?;
    }
    pin(&mut run, deployed)?;
    // A slice that only a later version has is not this run's.
    let process =
        request.commit.environment.process_of(&run, request.commit.view())?.unwrap_or_else(|| deployed.process.clone());
    let Some(slice) = process.slice(name) else {
        return refuse(format!(
            "Run {} keeps the version of {} that it started on, which has no \"{name}\".",
            run.id, process.name
        ));
    };
    let actor = &request.actor;
    let progress =
        request.commit.drive(&process, &mut run, |engine| engine.hand_in(slice, actor, facts, expects))??;
    request.follow(&run.id)?;
    let Progress::Working(number) = progress else {
        return Ok(ending(&run, 0, name, progress).map(|(_, reply)| reply).unwrap_or_default());
    };
    let opening = OpeningId { run: run.id.clone(), number };
    let held = Held::take_in(request.commit, Work::Opening(opening.clone()))?;
    request.started = Some(Started { opening, slice: name.to_owned(), after: request.commit.entry.seq, held });
    Ok(json!({ "sessionId": run.id }))
}

/// Ties a run that has not started to the deployed version of a process, and keeps a started one to its own.
fn pin(run: &mut Run, deployed: &Deployed) -> Result<()> {
    match &run.process {
        Some(pin) if (run.has_started() || run.cancelled) && pin.name != deployed.pin.name => refuse(format!(
            "Run {} belongs to {}, not to {}. Use a new sessionId for another process.",
            run.id, pin.name, deployed.pin.name
        )),
        Some(_) if run.has_started() || run.cancelled => Ok(()),
        _ => {
            run.process = Some(deployed.pin.clone());
            Ok(())
        }
    }
}

/// The version of its process that a started run keeps.
pub(super) fn pinned(request: &Request<'_, '_>, run: &Run) -> Result<Option<Deployed>> {
    let pin = run.process.clone().filter(|_| run.has_started() || run.cancelled);
    let process =
        pin.as_ref().map(|_| request.commit.environment.process_of(run, request.commit.view())).transpose()?;
    Ok(pin.zip(process.flatten()).map(|(pin, process)| Deployed { pin, process }))
}

fn run_or_new(request: &mut Request<'_, '_>, id: &str) -> Result<Run> {
    request.commit.entry.run = Some(id.to_owned());
    Ok(load_run(request.commit.view(), id)?.unwrap_or_else(|| Run::new(id, request.commit.now())))
}

fn short_text<'a>(request: &Request<'a, '_>, name: &str) -> Result<Option<&'a str>> {
    match request.text(name) {
        Some(text) if text.len() > LONGEST_NAME || text.contains(char::is_control) => {
            refuse(format!("Argument \"{name}\": it must be one line of at most {LONGEST_NAME} bytes."))
        }
        text => Ok(text),
    }
}

/// How an actor's completion of the opening `number` has ended, unless it is still going on.
pub(crate) fn ending(run: &Run, number: u32, slice: &str, progress: Progress) -> Option<(Status, Value)> {
    match (progress, run.opening(number).map(|opening| &opening.stage)) {
        (Progress::Completed(completion), _) => {
            let reply = json!({
                "success": true,
                "sliceId": slice,
                "sliceName": slice,
                "matchedScenarios": completion.matched,
                "unmatchedScenarios": completion.unmatched,
                "eventsLogged": completion.events,
                "errors": [],
                "slice_actions": [{ "action": "scroll-next" }],
            });
            Some((Status::Ok, with_outlook(reply, run, &completion.warnings)))
        }
        (Progress::Refused(refusal), _) => Some((Status::Refused, refusal_body(&refusal))),
        (_, Some(Stage::InDoubt { seq })) => {
            let why = format!(
                "A job of \"{slice}\" may or may not have taken effect, so do not complete it again. It goes on once an \
                 operator has decided, with `stagehost run resolve {seq}` or `stagehost run retry {seq}`."
            );
            Some((Status::InDoubt, refusal_body(&Refusal::new(why))))
        }
        _ => None,
    }
}

pub(super) fn refusal_body(refusal: &Refusal) -> Value {
    let message = format!("The slice was not completed. {refusal}");
    json!({ "success": false, "error": refusal.to_string(), "errors": refusal.reasons, "message": message })
}

fn with_outlook(mut reply: Value, run: &Run, warnings: &[String]) -> Value {
    if !warnings.is_empty() {
        reply["warning"] = warnings.join(" ").into();
    }
    merge(&mut reply, &outlook(run));
    reply
}

/// A completion that has been admitted, and whose slice has calls to make.
pub(crate) struct Started {
    opening: OpeningId,
    slice: String,
    /// The `seq` of its first entry.
    after: u64,
    held: Option<Held>,
}

impl Started {
    /// Makes the calls, or waits for whoever else does, and gives the reply that the journal then holds.
    pub(super) fn see_through(self, environment: &Arc<Environment>) -> Result<Reply> {
        self.await_reply(environment).map_err(crate::Error::midway)
    }

    fn await_reply(mut self, environment: &Arc<Environment>) -> Result<Reply> {
        self.held.take().map_or(Ok(()), work::finish)?;
        loop {
            let view = environment.store.read()?;
            let filter =
                Filter { after: self.after, run: Some(self.opening.run.clone()), limit: usize::MAX, actor: None };
            for entry in view.entries(&filter)? {
                self.after = entry.seq;
                if entry.tool == TOOL && entry.origin == Origin::Automation && entry.slice.as_ref() == Some(&self.slice)
                {
                    return Ok(Reply { is_error: entry.status != Status::Ok, body: entry.result });
                }
            }
            let run = load_run(&*view, &self.opening.run)?.unwrap_or_default();
            let Some(due) = run.opening(self.opening.number).and_then(|opening| opening.due()) else {
                let why = format!("Run {} was cancelled while the slice's jobs were running.", run.id);
                return Ok(Reply { is_error: true, body: refusal_body(&Refusal::new(why)) });
            };
            drop(view);
            std::thread::sleep(POLL_INTERVAL);
            if due <= environment.now() {
                Held::reserve(environment, Work::Opening(self.opening.clone()))
                    .map_or(Ok(()), work::take_and_finish)?;
            }
        }
    }
}
