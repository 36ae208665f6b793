//! Todos: listing, claiming, giving back and resolving.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stagehost_process::Kind;
use stagehost_process::engine::{Refusal, may_act};
use stagehost_process::run::{Claim, Run, timestamp};
use stagehost_store::{Scan, View, decode};

use super::{Request, merge, slices};
use crate::state::{Todo, TodoStatus, each_document, event, keys, require_run};
use crate::{OWNER, Result, refuse};

pub(super) fn list(request: &mut Request<'_, '_>) -> Result<Value> {
    let wanted = request.text("status").unwrap_or("pending").to_lowercase();
    let Some(status) = TodoStatus::ALL.into_iter().find(|status| status.name() == wanted) else {
        return refuse("Argument \"status\" must be pending, claimed or completed.");
    };
    let limit = request.count("limit")?.unwrap_or(100).clamp(1, 1_000) as usize;
    let after =
        request.text("after").map(parse_id).transpose()?.map(|(sequence, number)| keys::order(sequence, number));
    let only_role = request.text("role").map(str::to_lowercase);
    let (view, actor) = (request.commit.view(), &request.actor);

    // The first page of each role's list, merged.
    let mut found = BTreeMap::new();
    let with_own_claims = (status == TodoStatus::Pending).then_some(TodoStatus::Claimed);
    for listed in [status].into_iter().chain(with_own_claims).filter(|_| !request.commit.environment.is_throw_away) {
        let is_wanted = |role: &String| {
            (role.is_empty() || actor.has_role(Some(role))) && only_role.as_ref().is_none_or(|only| only == role)
        };
        for role in roles_with_todos(view, listed)?.iter().filter(|role| is_wanted(role)) {
            let folder = keys::todos_for(listed.name(), role);
            let scan =
                Scan::under(&folder, limit + 1).after(&format!("{folder}{}", after.as_deref().unwrap_or_default()));
            let mut taken = 0;
            for document in each_document(view, scan) {
                let (key, value) = document?;
                let todo: Todo = decode(&key, &value)?;
                if listed != status && todo.claim.as_ref().is_none_or(|claim| claim.by != actor.name) {
                    continue;
                }
                let run = require_run(view, &todo.opening.run)?;
                if listed != TodoStatus::Pending || check_actor(request, &run, &todo).is_ok() {
                    found.insert((todo.trigger.sequence, todo.opening.number), describe(request, &run, &todo)?);
                    taken += 1;
                }
                if taken > limit {
                    break;
                }
            }
        }
    }
    let has_a_part = |tool: &crate::deployment::SliceTool| {
        !tool.slice().starts_a_run() && actor.has_role(tool.slice().role.as_deref())
    };
    if found.is_empty()
        && actor.roles.is_empty()
        && !actor.has_every_role
        && !request.deployment.slice_tools.iter().any(has_a_part)
    {
        return refuse(format!(
            "{0} has no roles, and so no todos. Give it some under [actors.{0}] in stagehost.toml.",
            actor.name
        ));
    }
    let has_more = found.len() > limit;
    let todos: Vec<Value> = found.into_values().take(limit).collect();
    let next = todos.last().filter(|_| has_more).map(|last| json!({ "nextAfter": last["id"] }));
    let mut reply = json!({ "todos": todos });
    merge(&mut reply, &next.unwrap_or_default());
    Ok(reply)
}

pub(super) fn claim(request: &mut Request<'_, '_>) -> Result<Value> {
    let (mut run, mut todo) = find(request)?;
    check_actor(request, &run, &todo)?;
    refuse_if_anothers(request, &todo)?;
    if run.opening(todo.opening.number).is_none() {
        return refuse(format!("{} is closed. list-todos has those that are open.", todo.id()));
    }
    let claim = todo.claim.take().unwrap_or_else(|| Claim { by: request.actor.name.clone(), at: request.commit.now() });
    (todo.claim, todo.completed_at) = (Some(claim), None);
    update(request, &mut run, &todo);
    request.follow(&run.id)?;
    Ok(json!({ "success": true, "todo": describe(request, &run, &todo)? }))
}

pub(super) fn unclaim(request: &mut Request<'_, '_>) -> Result<Value> {
    let (mut run, mut todo) = find(request)?;
    // Claims never run out, so someone has to be able to free that of an actor who has gone.
    if request.actor.name != OWNER {
        refuse_if_anothers(request, &todo)?;
    }
    if todo.claim.take().is_none() || run.opening(todo.opening.number).is_none() {
        return refuse(format!("{} is not claimed, so there is nothing to give back.", todo.id()));
    }
    todo.completed_at = None;
    update(request, &mut run, &todo);
    Ok(json!({ "success": true, "message": format!("{} is pending again.", todo.id()) }))
}

pub(super) fn resolve(request: &mut Request<'_, '_>) -> Result<Value> {
    let (mut run, mut todo) = find(request)?;
    check_actor(request, &run, &todo)?;
    refuse_if_anothers(request, &todo)?;
    let (number, mut reply) = (todo.opening.number, json!({ "success": true }));
    todo.completed_at.get_or_insert(request.commit.now());
    match (
        run.opening(number).map(|opening| opening.kind),
        request.commit.environment.process_of(&run, request.commit.view())?,
    ) {
        (Some(Kind::View), Some(process)) => {
            request.commit.drive(&process, &mut run, |engine| engine.dismiss(number))?
        }
        (Some(_), _) if todo.claim.is_none() => {
            return refuse(format!(
                "{} is not yours to resolve. Complete \"{}\" with complete-slice, which clears it.",
                todo.id(),
                todo.slice
            ));
        }
        (Some(_), _) => {
            update(request, &mut run, &todo);
            reply["warning"] =
                format!("\"{}\" is still open, and the run waits until you call complete-slice.", todo.slice).into();
        }
        (None, _) => {}
    }
    reply["todo"] = describe(request, &run, &todo)?;
    Ok(reply)
}

fn find(request: &mut Request<'_, '_>) -> Result<(Run, Todo)> {
    let (sequence, number) = parse_id(request.text("todoId").unwrap_or_default())?;
    let view = request.commit.view();
    let unknown =
        || Refusal::new(format!("There is no todo-{sequence}-{number}. list-todos has those that there are."));
    let run = require_run(view, &event(view, sequence)?.ok_or_else(unknown)?.session_id)?;
    let mut todo = run.opening(number).and_then(|opening| Todo::of(&run.id, opening, None));
    for role in if todo.is_none() { roles_with_todos(view, TodoStatus::Completed)? } else { Vec::new() } {
        todo = todo
            .or(view.json(&(keys::todos_for(TodoStatus::Completed.name(), &role) + &keys::order(sequence, number)))?);
    }
    let todo = todo.filter(|todo| todo.trigger.sequence == sequence).ok_or_else(unknown)?;
    (request.commit.entry.run, request.commit.entry.slice) = (Some(run.id.clone()), Some(todo.slice.clone()));
    Ok((run, todo))
}

fn parse_id(id: &str) -> Result<(u64, u32), Refusal> {
    Todo::parse_id(id).ok_or_else(|| Refusal::new("That is not a todo's id. Take one from list-todos."))
}

/// Hops from each role's first todo to the next role's, so it costs the same however many todos there are.
fn roles_with_todos(view: &dyn View, status: TodoStatus) -> Result<Vec<String>> {
    let (mut scan, mut roles) = (Scan::under(&keys::todos(status.name()), 1), Vec::new());
    while let Some((key, value)) = view.scan(&scan)?.pop() {
        let role = decode::<Todo>(&key, &value)?.role;
        scan.start = Scan::under(&keys::todos_for(status.name(), &role), 1).end;
        roles.push(role);
    }
    Ok(roles)
}

fn check_actor(request: &Request<'_, '_>, run: &Run, todo: &Todo) -> Result<()> {
    let process = request.commit.environment.process_of(run, request.commit.view())?;
    let slice = process.as_ref().and_then(|process| process.slice(&todo.slice));
    Ok(slice.map_or(Ok(()), |slice| may_act(slice, run, &request.actor))?)
}

fn refuse_if_anothers(request: &Request<'_, '_>, todo: &Todo) -> Result<()> {
    match todo.claim.as_ref().filter(|claim| claim.by != request.actor.name) {
        Some(claim) => refuse(format!(
            "{} is claimed by {}. Leave it to them, and take another from list-todos.",
            todo.id(),
            claim.by
        )),
        None => Ok(()),
    }
}

fn update(request: &mut Request<'_, '_>, run: &mut Run, todo: &Todo) {
    request.commit.amend(run, |run| {
        for opening in run.openings.iter_mut().filter(|opening| opening.number == todo.opening.number) {
            (opening.claim, opening.resolved_at) = (todo.claim.clone(), todo.completed_at);
        }
    });
}

fn describe(request: &Request<'_, '_>, run: &Run, todo: &Todo) -> Result<Value> {
    let process = request.commit.environment.process_of(run, request.commit.view())?;
    let payload =
        process.as_ref().and_then(|process| process.slice(&todo.slice)).map(|slice| slices::shown_facts(slice, run));
    let mut described = json!({
        "id": todo.id(),
        "workflowSessionId": run.id,
        "process": run.process.as_ref().map(|pin| &pin.name),
        "sliceName": todo.slice,
        "role": todo.role,
        "status": todo.status().name(),
        "triggerEventType": todo.trigger.event,
        "payload": payload.unwrap_or_default(),
        "createdAt": timestamp(todo.opened_at),
    });
    if let Some(claim) = &todo.claim {
        merge(&mut described, &json!({ "claimedBy": claim.by, "claimedAt": timestamp(claim.at) }));
    }
    if let Some(at) = todo.completed_at {
        described["completedAt"] = timestamp(at).into();
    }
    Ok(described)
}
