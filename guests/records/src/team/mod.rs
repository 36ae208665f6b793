//! The team: its members, each a folder, and the slots that they fill.

mod bundles;
mod checks;
mod members;
mod names;
mod sessions;
pub mod slots;
mod subagents;

use records_core::{Record, Records, Result, Server, Tool, time};

const MEMBER: &str = "TeamMember";

pub const SERVER: Server = Server {
    name: "team-manager",
    tools: &[
        Tool::write(
            "create_team_member",
            "name: text, type: text, slug: text, default_role?: text, default_seniority?: text, personality?: object, \
             email?: text, handle?: text, joined_at?: text, engaged_for?: text, engagement_window?: object, \
             auto_deactivate_on_scope_close: boolean = true, allow_committed_pii: boolean = false",
            "Adds a human, ai-agent, service or consultant. A human's name and contacts are kept only with allow_committed_pii.",
            members::create,
        ),
        Tool::read("get_team_member", "id: text", "Returns a team member, by id or slug.", members::get),
        Tool::read(
            "list_team_members",
            "type?: text, active_only: boolean = true, role?: text, limit: page = 50",
            "Lists team members.",
            members::list,
        ),
        Tool::write(
            "update_team_member",
            "id: text, name?: text, email?: text, handle?: text, default_role?: text, default_seniority?: text, \
             personality?: object, memory?: object, relationships?: [any], exportable?: boolean, export_policy?: object, \
             active?: boolean, engagement_window?: object, engaged_for?: text, auto_deactivate_on_scope_close?: boolean, \
             allow_committed_pii?: boolean",
            "Changes the given fields of a team member.",
            members::update,
        ),
        Tool::write(
            "deactivate_team_member",
            "id: text, left_at?: text",
            "Marks a member as having left.",
            members::deactivate,
        ),
        Tool::write("reactivate_team_member", "id: text", "Makes a member active again.", members::reactivate),
        Tool::write(
            "init_memory_tree",
            "slug: text",
            "Adds the persona, card and memory folders that a member lacks.",
            members::init_tree,
        ),
        Tool::read(
            "list_available_names",
            "kind?: text",
            "Lists the pool's free names: feminine, masculine or neutral.",
            names::list,
        ),
        Tool::read("suggest_name", "kind?: text", "Picks a free name for an AI member.", names::suggest),
        Tool::write(
            "reserve_name",
            "name: text, team_member_slug: text",
            "Keeps a name of the pool for a member.",
            names::reserve,
        ),
        Tool::write("release_name", "name: text", "Ends the reservation of a name.", names::release),
        Tool::write(
            "create_role_slot",
            "scope: text, role: text, seniority: text, rank: integer, rationale: text, default_model_profile?: text, \
             effort_floor?: text, effort_ceiling?: text",
            "Opens a place for one worker in a role, within a scope.",
            slots::create,
        ),
        Tool::read("get_role_slot", "id: text", "Returns a role slot.", slots::get),
        Tool::read(
            "list_role_slots",
            "scope?: text, role?: text, state?: text, limit: page = 200",
            "Lists role slots.",
            slots::list,
        ),
        Tool::write(
            "fill_role_slot",
            "id: text, team_member_slug: text, valid_from?: text, valid_until?: text, rationale?: text",
            "Puts a member in an open slot, with a role-slot-fill binding.",
            slots::fill,
        ),
        Tool::write(
            "close_role_slot",
            "id: text, reason?: text",
            "Closes a slot for good, and ends its binding.",
            slots::close,
        ),
        Tool::write(
            "export_team_member",
            "slug: text, output_path?: text",
            "Packs a member into a .tar.gz, without private or sensitive memory.",
            bundles::export,
        ),
        Tool::write(
            "import_team_member",
            "tarball_path: text, allow_committed_pii: boolean = false",
            "Adds the member in an exported .tar.gz.",
            bundles::import,
        ),
        Tool::write(
            "export_claude_subagent",
            "slug: text, output_dir?: text, overwrite: boolean = true, model_policy: text = inherit",
            "Writes a member as a subagent in .claude/agents. model_policy is inherit or resolved.",
            subagents::export_one,
        ),
        Tool::write(
            "export_claude_subagents",
            "output_dir?: text, active_only: boolean = true, include_humans: boolean = false, overwrite: boolean = true, \
             model_policy: text = inherit",
            "Writes the team's members as subagents in .claude/agents.",
            subagents::export_all,
        ),
        Tool::read("check_consistency", "slug: text", "Finds faults in a member's record and folder.", checks::one),
        Tool::read("check_all_consistency", "", "Finds faults in every member's record and folder.", checks::all),
        Tool::read(
            "query_consultant_findings",
            "",
            "Lists active consultants whose engagement is over.",
            checks::consultants,
        ),
        Tool::read(
            "query_budget_drift",
            "scope_id?: text, threshold_pct?: number, actual_slot_costs?: object",
            "Compares the given costs in USD, by slot id, with the caps of budget-application bindings.",
            checks::budget_drift,
        ),
        Tool::write(
            "set_active_interlocutor",
            "id: text, scope?: text",
            "Sets the member who speaks in a scope.",
            sessions::set_interlocutor,
        ),
        Tool::read(
            "get_active_interlocutor",
            "scope?: text",
            "Returns the member who speaks in a scope.",
            sessions::interlocutor,
        ),
        Tool::read(
            "get_interlocutor_runtime_binding",
            "scope?: text, observed_model?: text, observed_effort?: text, task_hints?: object",
            "Gives the model that the speaking member should run on, and whether the observed one differs.",
            sessions::runtime_binding,
        ),
        Tool::write(
            "launch_team_member",
            "id: text, harness?: text, scope?: text, workitem_id?: text, task?: text, write_scope?: [text], \
             can_write_context: boolean = false, can_use_mcp: boolean = false, task_hints?: object, refresh_adapter: boolean = true",
            "Records a session of a member for a harness to start. It starts no program.",
            sessions::launch_member,
        ),
        Tool::write(
            "launch_workitem_assignee",
            "workitem_id: text, harness?: text, task?: text, write_scope?: [text], can_write_context: boolean = false, \
             can_use_mcp: boolean = false, task_hints?: object, refresh_adapter: boolean = true",
            "Records a session of the member that a work item is assigned to. It starts no program.",
            sessions::launch_assignee,
        ),
        Tool::read("get_team_member_runtime", "runtime_handle: text", "Returns a recorded session.", sessions::get),
        Tool::read(
            "list_team_member_runtimes",
            "team_member_id?: text, runtime_state?: text, active_only: boolean = false",
            "Lists recorded sessions, newest first.",
            sessions::list,
        ),
        Tool::write(
            "stop_team_member_runtime",
            "runtime_handle: text, reason?: text",
            "Marks a session as stopped.",
            sessions::stop,
        ),
    ],
};

/// A member by slug or id. The slug goes first, since `ada` is also a part of `TEAMMEMBER-ada-two`.
pub fn member(records: &mut Records, id: &str) -> Result<Record> {
    let by_slug = records.exact(&format!("TEAMMEMBER-{}", id.trim().to_lowercase()))?;
    records.get(MEMBER, by_slug.as_ref().map_or(id, |record| &record.id))
}

fn folder_of(member: &Record) -> &str {
    member.path.rsplit_once('/').unwrap_or_default().0
}

fn is_active(member: &Record) -> bool {
    member.spec["active"] != false
}

/// A member who can be given work now.
fn available_member(records: &mut Records, id: &str) -> Result<Record> {
    let member = member(records, id)?;
    let bound = |name: &str| member.spec["engagement_window"][name].as_str().and_then(time::parse);
    let why = if !is_active(&member) {
        "is not active. reactivate_team_member changes that"
    } else if bound("starts_at").is_some_and(|start| records.now_ms() < start) || is_over(&member, records.now_ms()) {
        "is outside its engagement_window. update_team_member changes that"
    } else {
        return Ok(member);
    };
    Err(records_core::Error::new(format!("{} {why}.", member.id)))
}

/// Whether a consultant's engagement has ended. A bare date includes its day.
fn is_over(member: &Record, now: i64) -> bool {
    let end = member.spec["engagement_window"]["ends_at"].as_str().unwrap_or_default();
    let length = if end.contains(':') { 1 } else { time::DAY };
    time::parse(end).is_some_and(|end| end + length <= now)
}
