//! Who speaks, and who has been launched. These are notes for a harness, and give nobody any rights here.

use records_core::{Args, Error, Record, Records, Result};
use serde_json::{Value, json};
use stagehost_sdk::random;

use super::members::{full_id, row};
use super::subagents::Export;
use super::{available_member, member};
use crate::models::routing::{Request, resolve};
use crate::side_files::{inside, read_table, write_json};
use crate::values::{has, merged, one_of, text};

const IDENTITY: &str = "context/team/session-identity.json";
const SESSIONS: &str = "context/team/runtime-sessions.json";
const WHOLE_PROJECT: &str = "project";

fn scope_of(records: &mut Records, args: &Args) -> Result<String> {
    let scope = args.optional("scope").unwrap_or(WHOLE_PROJECT);
    Ok(full_id(records, "Scope", Some(scope).filter(|id| id.starts_with("SCOPE-")))?.unwrap_or(scope.to_owned()))
}

pub fn set_interlocutor(records: &mut Records, args: &Args) -> Result<Value> {
    let (member, scope) = (available_member(records, args.text("id"))?, scope_of(records, args)?);
    let mut file = read_table(IDENTITY, "scopes")?;
    file["scopes"][&scope] = json!({ "team_member_id": member.id, "updated_at": records.now() });
    write_json(records, IDENTITY, file)?;
    let summary = format!("{} speaks in {scope}", member.id);
    records.log("team_member.active_interlocutor_set", &member, summary, json!({ "scope": scope }))?;
    Ok(json!({ "ok": true, "id": member.id, "scope": scope, "interlocutor": row(&member) }))
}

/// The scope's own, or else the project's.
fn speaker(records: &mut Records, args: &Args) -> Result<(Value, Option<Record>)> {
    let (scope, file) = (scope_of(records, args)?, read_table(IDENTITY, "scopes")?);
    let id =
        [scope.as_str(), WHOLE_PROJECT].into_iter().find_map(|scope| file["scopes"][scope]["team_member_id"].as_str());
    let member = records.exact(id.unwrap_or_default())?.filter(super::is_active);
    Ok((json!({ "configured": member.is_some(), "scope": scope, "interlocutor": member.as_ref().map(row) }), member))
}

pub fn interlocutor(records: &mut Records, args: &Args) -> Result<Value> {
    Ok(speaker(records, args)?.0)
}

/// The member's model, or why there is none.
fn model_of(records: &mut Records, member: &Record, args: &Args) -> Result<Value> {
    let scope = args.optional("scope").filter(|id| id.starts_with("SCOPE-"));
    Ok(match resolve(records, &Request::for_member(member, scope, args.get("task_hints")))?.best() {
        Ok(model) => json!({ "model": model }),
        Err(error) => json!({ "model": null, "unresolved": error.message }),
    })
}

pub fn runtime_binding(records: &mut Records, args: &Args) -> Result<Value> {
    let (result, Some(member)) = speaker(records, args)? else { return interlocutor(records, args) };
    let binding = model_of(records, &member, args)?;
    let (model, is_resolved) = (&binding["model"], !binding["model"].is_null());
    let names = json!([model["model_id"], model["vendor_model_id"], model["model_spec"]]);
    let differs =
        |name: &str, wanted: &Value| args.optional(name).filter(|_| is_resolved).map(|observed| !has(wanted, observed));
    let mismatch =
        json!({ "model": differs("observed_model", &names), "effort": differs("observed_effort", &model["efforts"]) });
    Ok(merged(merged(result, binding), json!({ "mismatch": mismatch })))
}

pub fn launch_member(records: &mut Records, args: &Args) -> Result<Value> {
    let item = args.optional("workitem_id").map(|id| records.get("WorkItem", id)).transpose()?;
    launch(records, args, args.text("id"), item.as_ref())
}

pub fn launch_assignee(records: &mut Records, args: &Args) -> Result<Value> {
    let item = records.get("WorkItem", args.text("workitem_id"))?;
    if !item.text("assignee").starts_with("TEAMMEMBER-") {
        return Err(Error::new(format!("{} is not assigned to a team member. Set its assignee first.", item.id)));
    }
    launch(records, args, item.text("assignee"), Some(&item))
}

fn launch(records: &mut Records, args: &Args, id: &str, item: Option<&Record>) -> Result<Value> {
    let member = available_member(records, id)?;
    if member.text("type") == "human" {
        return Err(Error::new(format!("{} is a human, and cannot be launched.", member.id)));
    }
    let write_scope =
        args.texts("write_scope").into_iter().map(|path| inside("write_scope", path)).collect::<Result<Vec<_>>>()?;
    if !args.flag("can_write_context") && write_scope.iter().any(|path| path.split('/').next() == Some("context")) {
        return Err(Error::new("`write_scope` reaches into context/, which needs `can_write_context`."));
    }
    let harness = args.optional("harness").unwrap_or("manual");
    let has_an_adapter = args.flag("refresh_adapter") && harness.to_lowercase().starts_with("claude");
    let adapter = has_an_adapter.then(|| Export::USUAL.write(records, &member)).transpose()?.map(|(path, _)| path);
    let handle = format!("runtime-{}", random::uuid()?);
    let session = json!({
        "runtime_handle": handle, "runtime_state": "queued", "team_member_id": member.id, "harness": harness,
        "scope": scope_of(records, args)?, "workitem_id": item.map(|item| &item.id),
        "task": args.optional("task").or(item.map(|item| item.title())), "write_scope": write_scope,
        "adapter_path": adapter, "launched_at": records.now(), "launched_by": records.actor(),
    });
    let session =
        merged(merged(session, args.pick(&["can_write_context", "can_use_mcp"])), model_of(records, &member, args)?);
    store(records, ("team_member.runtime_launched", "Launched"), session)
}

fn store(records: &mut Records, (event, verb): (&str, &str), session: Value) -> Result<Value> {
    let (mut file, handle, member) =
        (read_table(SESSIONS, "sessions")?, text(&session["runtime_handle"]), text(&session["team_member_id"]));
    file["sessions"][handle] = session.clone();
    write_json(records, SESSIONS, file)?;
    records.log_entry(json!({
        "event_type": event, "subject": member, "subject_kind": super::MEMBER,
        "summary": format!("{verb} {member}"), "details": { "runtime_handle": handle },
    }))?;
    Ok(merged(json!({ "ok": true }), session))
}

pub fn get(_: &mut Records, args: &Args) -> Result<Value> {
    let handle = args.text("runtime_handle").trim();
    let session = read_table(SESSIONS, "sessions")?["sessions"].get(handle).filter(|it| it.is_object()).cloned();
    session.ok_or_else(|| {
        Error::new(format!("The session \"{handle}\" was not found. list_team_member_runtimes has the handles."))
    })
}

pub fn list(records: &mut Records, args: &Args) -> Result<Value> {
    let member = args.optional("team_member_id").map(|id| member(records, id)).transpose()?;
    let (state, file) = (
        one_of(args, "runtime_state", &["queued", "running", "failed", "stopped"])?,
        read_table(SESSIONS, "sessions")?,
    );
    let is_wanted = |session: &&Value| {
        member.as_ref().is_none_or(|member| session["team_member_id"] == member.id)
            && state.is_none_or(|state| session["runtime_state"] == state)
            && (!args.flag("active_only") || is_under_way(session))
    };
    Ok(file["sessions"].as_object().into_iter().flat_map(|all| all.values().rev()).filter(is_wanted).cloned().collect())
}

fn is_under_way(session: &Value) -> bool {
    ["queued", "running"].contains(&text(&session["runtime_state"]))
}

pub fn stop(records: &mut Records, args: &Args) -> Result<Value> {
    let session = get(records, args)?;
    if !is_under_way(&session) {
        return Err(Error::new(format!("That session has already ended: it is {}.", text(&session["runtime_state"]))));
    }
    let end =
        json!({ "runtime_state": "stopped", "stopped_at": records.now(), "stop_reason": args.optional("reason") });
    store(records, ("team_member.runtime_stopped", "Stopped"), merged(session, end))
}
