//! What an operator does with runs and with calls in doubt. No agent is offered any of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use stagehost_process::engine::{Failure, MAX_DEPTH, is_too_deep};
use stagehost_process::run::{Run, Stage, Status as RunStatus, timestamp};
use stagehost_store::{Origin, Scan, Status, View, decode};

use crate::calls::ComponentCall;
use crate::connection::actor_name;
use crate::state::{Commit, OpeningId, each_document, events_back_from, keys, load_run, require_run};
use crate::work::{Work, move_on};
use crate::{Environment, Error, Reply, Result, refuse, tools};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub session_id: String,
    pub process: String,
    pub status: RunStatus,
    pub open: Vec<String>,
    pub started_at: String,
}

#[derive(Debug, Serialize)]
pub struct CallInDoubt {
    pub seq: u64,
    pub actor: String,
    pub tool: String,
    pub arguments: Value,
    pub run: Option<String>,
    pub why: String,
}

/// What an operator found had become of a call in doubt.
pub enum Resolution {
    /// It took effect, and this stands for its result.
    Succeeded(Value),
    /// It did not, and is given up for this reason.
    Failed(String),
}

impl Environment {
    /// The `limit` latest runs, oldest first, and how many there are.
    pub fn runs(&self, status: Option<RunStatus>, limit: usize) -> Result<(Vec<RunSummary>, usize)> {
        let (view, mut latest, mut total) = (self.store.read()?, BTreeMap::new(), 0);
        for document in each_document(&*view, Scan::under(keys::RUNS, 256)) {
            let (key, value) = document?;
            let run: Run = decode(&key, &value)?;
            let Some(pin) = run.process.as_ref().filter(|_| status.is_none_or(|status| status == run.status())) else {
                continue;
            };
            let open = run.open().map(|opening| opening.slice.clone()).collect();
            let (process, started_at) = (pin.name.clone(), timestamp(run.started_at));
            latest.insert(
                (run.started_at, key),
                RunSummary { status: run.status(), session_id: run.id, process, open, started_at },
            );
            total += 1;
            if latest.len() > limit {
                latest.pop_first();
            }
        }
        Ok((latest.into_values().collect(), total))
    }

    /// What `get-run` answers, with the run's events.
    pub fn show_run(&self, id: &str) -> Result<Value> {
        let view = self.store.read()?;
        let run = require_run(&*view, id)?;
        let mut events = events_back_from(&*view, run.last_event, 0).collect::<Result<Vec<_>>>()?;
        events.reverse();
        let mut shown = tools::describe_run(&run);
        shown["events"] = json!(events);
        Ok(shown)
    }

    pub fn calls_in_doubt(&self) -> Result<Vec<CallInDoubt>> {
        let in_doubt = |(_, call): (Work, ComponentCall)| {
            let ComponentCall { actor, tool, arguments, within, doubt, .. } = call;
            doubt.map(|doubt| CallInDoubt {
                seq: doubt.seq,
                actor,
                tool,
                arguments,
                run: within.map(|it| it.0),
                why: doubt.why,
            })
        };
        Ok(unfinished_calls(&*self.store.read()?)?.into_iter().filter_map(in_doubt).collect())
    }

    /// Puts the failed slices of a run back to work, or sends a call in doubt again. `target` is a run's id or
    /// the `seq` of such a call. Returns the run, if there is one.
    pub fn retry(self: &Arc<Self>, operator: &str, target: &str) -> Result<Option<String>> {
        self.operate(operator, "run-retry", json!({ "target": target }), |commit| {
            let mut run = load_run(commit.view(), target)?;
            commit.entry.run = run.as_ref().map(|run| run.id.clone());
            let has_failed = |opening: &&stagehost_process::run::Opening| matches!(opening.stage, Stage::Failed { .. });
            let mut openings: Vec<u32> =
                run.iter().flat_map(|run| &run.openings).filter(has_failed).map(|it| it.number).collect();
            // A write is sent again only when the operator can have meant nothing else.
            if openings.is_empty() {
                let (work, call) = find_in_doubt(commit.view(), target, "failed slice or call in doubt")?;
                commit.put(keys::call(&work.id()), &ComponentCall { doubt: None, may_resend: true, ..call.clone() });
                let Work::Opening(id) = work else {
                    commit.put(keys::work(call.clock, &work.id()), &work);
                    return Ok(None);
                };
                (run, openings) = (Some(require_run(commit.view(), &id.run)?), vec![id.number]);
            }
            let mut run = run.unwrap_or_default();
            if let Some(process) = self.process_of(&run, commit.view())? {
                commit
                    .drive(&process, &mut run, |engine| openings.into_iter().for_each(|number| engine.retry(number)))?;
            }
            Ok(Some(run.id))
        })
    }

    /// Ends a call in doubt without sending it again. Returns its run, if it has one.
    pub fn resolve(self: &Arc<Self>, operator: &str, target: &str, resolution: Resolution) -> Result<Option<String>> {
        let arguments = match &resolution {
            Resolution::Succeeded(result) if is_too_deep(result) => {
                return Err(Error::Setup(format!("The result nests more than {MAX_DEPTH} levels deep. Flatten it.")));
            }
            Resolution::Succeeded(result) => json!({ "target": target, "result": result }),
            Resolution::Failed(why) => json!({ "target": target, "failed": why }),
        };
        self.operate(operator, "run-resolve", arguments, |commit| {
            let (work, call) = find_in_doubt(commit.view(), target, "call in doubt")?;
            commit.entry.continues = call.entries.first().copied();
            commit.delete(keys::call(&work.id()));
            let Some(job) = call.job else { return Ok(None) };
            let answer = match resolution {
                Resolution::Succeeded(result) => Ok(result),
                Resolution::Failed(message) => {
                    Err(Failure { tool: call.tool, message, retryable: false, wait_ms: 0, may_pause: true })
                }
            };
            move_on(commit, &job.opening, None, |engine| engine.absorb(job.opening.number, &job.purpose, answer))?;
            Ok(Some(job.opening.run))
        })
    }

    pub fn cancel(self: &Arc<Self>, operator: &str, id: &str) -> Result<()> {
        self.operate(operator, "run-cancel", json!({ "target": id }), |commit| {
            let mut run = require_run(commit.view(), id)?;
            commit.entry.run = Some(run.id.clone());
            let has_ended = matches!(run.status(), RunStatus::Completed | RunStatus::Cancelled);
            let Some(process) = self.process_of(&run, commit.view())?.filter(|_| !has_ended) else {
                return refuse(format!("Run {id} is {}, so there is nothing to cancel.", run.status()));
            };
            for opening in &run.openings {
                let call = keys::call(&Work::Opening(OpeningId { run: id.to_owned(), number: opening.number }).id());
                if commit.view().get(&call)?.is_some() {
                    commit.delete(call);
                }
            }
            let operator = commit.entry.actor.clone();
            commit.drive(&process, &mut run, |engine| engine.cancel(&operator))
        })
    }

    pub(crate) fn operate<T>(
        self: &Arc<Self>,
        operator: &str,
        tool: &str,
        arguments: Value,
        act: impl FnOnce(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut commit = Commit::begin(self, &actor_name(operator).map_err(Error::Setup)?, tool, Origin::Operator)?;
        commit.entry.arguments = arguments;
        let outcome = commit.conditions.refuse_if_frozen().and_then(|()| act(&mut commit));
        match &outcome {
            Ok(_) => commit.finish(Status::Ok, json!({ "success": true }))?,
            Err(Error::Refused(refusal)) => {
                commit.discard();
                commit.finish(Status::Refused, Reply::refusal(refusal.to_string()).body)?;
            }
            Err(_) => {}
        }
        outcome
    }
}

fn unfinished_calls(view: &dyn View) -> Result<Vec<(Work, ComponentCall)>> {
    let with_its_work = |call: ComponentCall| match &call.job {
        Some(job) => (Work::Opening(job.opening.clone()), call),
        None => (Work::Call(call.entries.first().copied().unwrap_or_default()), call),
    };
    let calls = each_document(view, Scan::under(keys::CALLS, 256));
    calls.map(|document| document.and_then(|(key, value)| Ok(with_its_work(decode(&key, &value)?)))).collect()
}

/// The one call in doubt that `target` names: by the `seq` of any of its entries, or by its run.
fn find_in_doubt(view: &dyn View, target: &str, wanted: &str) -> Result<(Work, ComponentCall)> {
    let is_named = |call: &ComponentCall| {
        target
            .parse()
            .is_ok_and(|seq| call.entries.contains(&seq) || call.doubt.as_ref().is_some_and(|it| it.seq == seq))
            || call.job.as_ref().is_some_and(|job| job.opening.run == target)
    };
    let mut named = unfinished_calls(view)?.into_iter().filter(|(_, call)| call.doubt.is_some() && is_named(call));
    match (named.next(), named.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => refuse(format!(
            "\"{target}\" names several calls in doubt. Give the seq of one: `stagehost run list` has them."
        )),
        (None, _) => refuse(format!("\"{target}\" names no {wanted}. `stagehost run list` shows what there is.")),
    }
}
