//! `log-event-to-bus`: finds the run and the process that an event is for, and what it means there.

use serde_json::{Value, json};
use stagehost_process::engine::{Engine, HOST_EVENTS, Moment};
use stagehost_process::names::kebab;
use stagehost_process::run::{Run, Status as RunStatus};
use stagehost_process::{Facts, Process, Slice};

use super::{Request, hand_in, pin, pinned, posted, run_or_new, short_text, with_outlook};
use crate::deployment::{Deployed, Deployment, slice_in};
use crate::{Result, refuse};

pub(in crate::tools) fn log_event(request: &mut Request<'_, '_>) -> Result<Value> {
    let typed = short_text(request, "type")?.unwrap_or_default();
    let (event, source) = (kebab(typed), short_text(request, "source")?.unwrap_or("llm"));
    if event.is_empty() {
        return refuse("Argument \"type\" is blank. Name the event.");
    }
    let payload = request.arguments["payload"].as_object().cloned().unwrap_or_default();
    request.echo = json!({ "eventType": typed, "source": source });
    if let Some(key) = short_text(request, "requestKey")? {
        return posted::once(request, (key, &event), |request| post(request, &event, source, &payload));
    }
    let mut run = run_for_event(request, &event)?;
    if HOST_EVENTS.contains(&event.as_str()) {
        return refuse(format!("Only the host publishes \"{event}\"."));
    }

    let deployed = match pinned(request, &run)? {
        Some(own) => Some(own_process(&request.deployment, own, &run, &event)?),
        None => process_for(&request.deployment, &run, &event, source)?,
    };
    let Some(deployed) = deployed else {
        request.commit.add_note(&mut run, typed, source.to_owned(), payload)?;
        request.follow(&run.id)?;
        return Ok(json!({ "success": true, "sessionId": run.id }));
    };
    let process = &deployed.process;
    let moment = Moment { now: request.commit.now(), last_event: 0 };
    if let Some(slice) =
        Engine::new(process, &mut run, moment).owner_of(&event, &request.actor)?.map(|it| it.name.clone())
    {
        return hand_in(request, run, (&deployed, &slice), &payload, Some(&event));
    }
    if !run.has_started() && !run.cancelled && process.slices.iter().any(Slice::starts_a_run) {
        return no_run(&run, &event, process);
    }
    pin(&mut run, &deployed)?;
    let (name, actor) = (if process.awaits(&event) { &event } else { typed }, &request.actor);
    let mut warnings =
        request.commit.drive(process, &mut run, |engine| engine.note(name, source, &payload, actor))??;
    if !payload.is_empty() && !process.externals.contains_key(&event) {
        warnings.push(format!(
            "The payload sets no facts, since {} does not declare \"{name}\" as external.",
            process.name
        ));
    }
    request.follow(&run.id)?;
    Ok(with_outlook(json!({ "success": true }), &run, &warnings))
}

/// An outside system works on no run, so it names one or starts one, and it completes no slice.
fn post(request: &mut Request<'_, '_>, event: &str, source: &str, payload: &Facts) -> Result<Value> {
    let named = request.named_run()?;
    let id = named.clone().map_or_else(|| request.new_run_id(), Ok)?;
    let mut run = run_or_new(request, &id)?;
    let deployed = match pinned(request, &run)? {
        None => process_for(&request.deployment, &run, event, source)?,
        own => own,
    };
    let Some(deployed) = deployed.filter(|it| it.process.externals.contains_key(event)) else {
        let whose = if run.has_started() {
            format!("The process of run {id} does not declare")
        } else {
            "No process declares".into()
        };
        return refuse(format!("{whose} \"{event}\" as external, so it cannot be posted."));
    };
    let process = &deployed.process;
    if !run.has_started() && !run.cancelled && !starts(process, event) {
        return match named {
            Some(_) => no_run(&run, event, process),
            None => refuse(format!("\"{event}\" starts no run. Give the sessionId of a run of {}.", process.name)),
        };
    }
    pin(&mut run, &deployed)?;
    let actor = &request.actor;
    let warnings = request.commit.drive(process, &mut run, |engine| engine.note(event, source, payload, actor))??;
    Ok(with_outlook(json!({ "success": true }), &run, &warnings))
}

/// Whether a slice of `process` publishes `event`, or the process lets the outside do so.
fn declares(process: &Process, event: &str) -> bool {
    process.owners(event).next().is_some() || process.externals.contains_key(event)
}

/// A process with no entry slice is started from outside.
fn starts(process: &Process, event: &str) -> bool {
    process.owners(event).any(Slice::starts_a_run)
        || (process.externals.contains_key(event) && !process.slices.iter().any(Slice::starts_a_run))
}

/// A started run is only ever moved by its own version. An event that means something elsewhere is no mere note.
fn own_process(deployment: &Deployment, own: Deployed, run: &Run, event: &str) -> Result<Deployed> {
    if declares(&own.process, event) || own.process.awaits(event) {
        return Ok(own);
    }
    let (id, name) = (&run.id, &own.pin.name);
    match deployment.processes.iter().filter(|it| declares(&it.process, event)).min_by_key(|it| it.pin.name != *name) {
        None => Ok(own),
        Some(newer) if newer.pin.name == *name => {
            refuse(format!("Run {id} keeps the version of {name} that it started on, which has no \"{event}\"."))
        }
        Some(other) => refuse(format!(
            "Run {id} belongs to {name}, and \"{event}\" to {0}. Use a sessionId of {0}, or a new one.",
            other.pin.name
        )),
    }
}

/// The process that an event is for in a run that has not started. `None` if it is only a note.
fn process_for(deployment: &Deployment, run: &Run, event: &str, source: &str) -> Result<Option<Deployed>> {
    let mut candidates: Vec<_> = deployment.processes.iter().filter(|it| declares(&it.process, event)).collect();
    if candidates.iter().any(|it| slice_in(&it.process, source).is_some()) {
        candidates.retain(|it| slice_in(&it.process, source).is_some());
    }
    match candidates[..] {
        [] => {
            let waiting = deployment.processes.iter().find(|it| it.process.awaits(event));
            waiting.map_or(Ok(None), |it| no_run(run, event, &it.process))
        }
        [only] => Ok(Some(only.clone())),
        _ => refuse(format!(
            "Several processes have \"{event}\". Give PROCESS/SLICE as the source, or call complete-slice with \
             PROCESS--SLICE."
        )),
    }
}

fn no_run<T>(run: &Run, event: &str, process: &Process) -> Result<T> {
    refuse(format!(
        "There is no run \"{}\" to take \"{event}\". Give the sessionId of a run of {}.",
        run.id, process.name
    ))
}

/// The run that an event is for. If the call names none, the first step of a process starts a new one, unless
/// that would only repeat the start of the run that is under way.
fn run_for_event(request: &mut Request<'_, '_>, event: &str) -> Result<Run> {
    if let Some(id) = request.run_id()? {
        let run = run_or_new(request, &id)?;
        let is_under_way = matches!(run.status(), RunStatus::Running | RunStatus::Waiting);
        let is_still_to_come = |own: &Process| own.externals.contains_key(event) && !run.seen.contains_key(event);
        let is_its_own = pinned(request, &run)?
            .is_some_and(|own| (is_under_way && declares(&own.process, event)) || is_still_to_come(&own.process));
        let starts_another = run.has_started()
            && !is_its_own
            && request.deployment.processes.iter().any(|it| starts(&it.process, event));
        if request.named_run()?.is_some() || !starts_another {
            return Ok(run);
        }
    }
    let id = request.new_run_id()?;
    run_or_new(request, &id)
}
