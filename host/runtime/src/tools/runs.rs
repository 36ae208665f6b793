//! `start-workflow` and `get-run`, and how a run is put into words for an agent.

use serde_json::{Value, json};
use stagehost_process::Kind;
use stagehost_process::run::{Opening, Run, Stage, Status, timestamp};

use super::{Request, merge, slices};
use crate::Result;
use crate::state::require_run;

/// How many ways to start a run are listed.
const STARTS_SHOWN: usize = 200;

pub(super) fn start_workflow(request: &mut Request<'_, '_>) -> Result<Value> {
    let id = request.new_run_id()?;
    request.commit.entry.run = Some(id.clone());
    request.follow(&id)?;
    let starts = request
        .deployment
        .slice_tools
        .iter()
        .filter(|it| it.slice().starts_a_run() && slices::is_for(it.slice(), &request.actor));
    let start = |tool: &crate::deployment::SliceTool| {
        let slice = tool.slice();
        json!({ "sliceId": format!("{}--{}", tool.of.process.name, slice.name), "description": slice.description })
    };
    Ok(json!({
        "success": true,
        "correlationId": id,
        "sessionId": id,
        "starts": starts.take(STARTS_SHOWN).map(start).collect::<Vec<_>>(),
        "next": "Read one of these with get-slice, and complete it under this sessionId.",
    }))
}

pub(super) fn get_run(request: &mut Request<'_, '_>) -> Result<Value> {
    let id = request.required_run_id()?;
    Ok(describe_run(&require_run(request.commit.view(), &id)?))
}

pub(crate) fn describe_run(run: &Run) -> Value {
    let mut described = json!({ "process": run.process.as_ref().map(|pin| &pin.name) });
    merge(&mut described, &outlook(run));
    described["facts"] = json!(run.facts);
    described["openings"] = run.openings.iter().map(describe_opening).collect();
    described
}

/// Where a run stands and what to do next.
pub(super) fn outlook(run: &Run) -> Value {
    let open: Vec<&str> = run.open().map(|opening| opening.slice.as_str()).collect();
    let mut outlook = json!({ "sessionId": run.id, "status": run.status(), "open": open, "next": advice(run) });
    let failure = run.openings.iter().find_map(|opening| match &opening.stage {
        Stage::Failed { why } => Some(why),
        _ => None,
    });
    if let Some(why) = failure {
        // Not `error`, which clients read as a refusal of the call itself.
        outlook["reason"] = why.as_str().into();
    }
    outlook
}

pub(super) fn advice(run: &Run) -> String {
    let of_opening = |opening: &Opening| {
        let slice = &opening.slice;
        Some(match (&opening.stage, opening.kind) {
            (_, Kind::View) | (Stage::Unmatched { .. }, _) => return None,
            (Stage::Open, _) => {
                let role = opening.role.as_ref().map_or("anyone".to_owned(), |role| format!("the role {role}"));
                format!(
                    "\"{slice}\" is open for {role}: get-slice has its instructions, and complete-slice completes it."
                )
            }
            (Stage::Working { .. }, _) => format!("\"{slice}\" is running: call get-next-event to wait for it."),
            (Stage::Failed { why }, _) => format!("\"{slice}\" has failed: {why}"),
            (Stage::InDoubt { seq }, _) => {
                format!("\"{slice}\" waits for an operator to decide on the call at seq {seq}.")
            }
        })
    };
    let awaited = run.awaiting.iter().map(|event| format!("The run waits for the outside event \"{event}\"."));
    let advice: Vec<String> = run.openings.iter().filter_map(of_opening).chain(awaited).collect();
    match run.status() {
        _ if !advice.is_empty() => advice.join(" "),
        Status::Completed if !run.has_started() => "The run has not started: it has only notes.".to_owned(),
        Status::Waiting => "The run waits for a deadline.".to_owned(),
        status => format!("The run is {status}. Nothing more is to be done."),
    }
}

fn describe_opening(opening: &Opening) -> Value {
    let mut described = json!({ "slice": opening.slice, "kind": opening.kind, "since": timestamp(opening.opened_at) });
    let (state, details) = match &opening.stage {
        Stage::Open => ("open", json!({ "role": opening.role.as_deref().unwrap_or("any") })),
        Stage::Working { .. } => {
            ("running", json!({ "failedTries": opening.attempt.as_ref().map_or(0, |it| it.failures) }))
        }
        Stage::Unmatched { why, .. } => ("unmatched", json!({ "reason": why })),
        Stage::Failed { why } => ("failed", json!({ "reason": why })),
        Stage::InDoubt { seq } => ("in-doubt", json!({ "seq": seq })),
    };
    described["state"] = state.into();
    merge(&mut described, &details);
    if let Some(claim) = &opening.claim {
        described["claimedBy"] = claim.by.as_str().into();
    }
    if let Some(deadline) = opening.deadline {
        described["deadline"] = timestamp(deadline).into();
    }
    described
}
