//! Role slots: open, then filled, then closed.

use records_core::{Args, Draft, Error, Query, Record, Records, Result};
use serde_json::{Value, json};

use super::available_member;
use super::members::full_id;
use crate::bindings;
use crate::common::check_period;
use crate::models::EFFORTS;
use crate::projections::artifact;
use crate::values::{kebab, merged};

pub const SLOT: &str = "RoleSlot";
const PERIOD: [&str; 2] = ["valid_from", "valid_until"];

pub fn create(records: &mut Records, args: &Args) -> Result<Value> {
    let (scope, role) = (records.get("Scope", args.text("scope"))?, records.get("Role", args.text("role"))?);
    if records.machine("Scope")?.is_terminal(scope.state()) {
        return Err(Error::new(format!("{} is {}, so it takes no more slots.", scope.id, scope.state())));
    }
    let [floor, ceiling] =
        ["effort_floor", "effort_ceiling"].map(|name| EFFORTS.iter().position(|it| *it == args.text(name)));
    if floor.zip(ceiling).is_some_and(|(floor, ceiling)| floor > ceiling) {
        return Err(Error::new("`effort_floor` is above `effort_ceiling`."));
    }
    let (rank, [of_scope, of_role]) =
        (args.integer("rank"), [&scope.id, &role.id].map(|id| kebab(id.split_once('-').unwrap_or_default().1)));
    let id = format!("SLOT-{of_scope}-{of_role}-{rank}");
    if rank < 1 || records.exact(&id)?.is_some() {
        return Err(Error::new(format!(
            "`rank` must be 1 or more, and not already that of a slot for this role and scope: {id}"
        )));
    }
    let mut spec = json!({ "scope": scope.id, "role": role.id, "state": "open", "created": records.now() });
    spec = merged(spec, args.pick(&["seniority", "rank", "rationale", "effort_floor", "effort_ceiling"]));
    if let Some(profile) = args.optional("default_model_profile") {
        spec["default_model_profile"] = artifact(records, profile, &["model-profile"])?.id.into();
    }
    let slot = records.create(Draft::new(SLOT, spec).id(&id))?;
    records.log("role_slot.created", &slot, format!("Opened {id}"), Value::Null)?;
    Ok(json!({ "id": id, "path": slot.path, "state": slot.state() }))
}

fn row(slot: &Record) -> Value {
    slot.flat(&[
        "scope",
        "role",
        "seniority",
        "rank",
        "state",
        "filled_by",
        "default_model_profile",
        "closed_at",
        "close_reason",
    ])
}

pub fn get(records: &mut Records, args: &Args) -> Result<Value> {
    Ok(row(&records.get(SLOT, args.text("id"))?))
}

pub fn list(records: &mut Records, args: &Args) -> Result<Value> {
    let (scope, role) =
        (full_id(records, "Scope", args.optional("scope"))?, full_id(records, "Role", args.optional("role"))?);
    let query = Query::of(SLOT).with("scope", scope.as_deref()).with("role", role.as_deref());
    records.list(query.with("state", args.optional("state")), args, row)
}

pub fn fill(records: &mut Records, args: &Args) -> Result<Value> {
    let (mut slot, member) =
        (records.get(SLOT, args.text("id"))?, available_member(records, args.text("team_member_slug"))?);
    check_period(args, &args.pick(&PERIOD), PERIOD)?;
    records.transition(&mut slot, "filled")?;
    slot.set("filled_by", member.id.as_str());
    let changes = records.save(&mut slot)?;
    let spec = json!({
        "type": "role-slot-fill", "subject": member.id, "subject_kind": member.kind, "target": slot.id,
        "target_kind": SLOT, "scope": slot.text("scope"), "conditions": args.pick(&["rationale"]),
    });
    let binding = records.create(Draft::new("Binding", merged(spec, args.pick(&PERIOD))).slug("role-slot-fill"))?;
    let summary = format!("{} fills {}", member.id, slot.id);
    records.log("binding.created", &binding, summary.clone(), Value::Null)?;
    records.log("role_slot.filled", &slot, summary, json!({ "changes": changes }))?;
    Ok(json!({ "ok": true, "id": slot.id, "state": "filled", "filled_by": member.id, "binding_id": binding.id }))
}

pub fn close(records: &mut Records, args: &Args) -> Result<Value> {
    let mut slot = records.get(SLOT, args.text("id"))?;
    let from = close_one(records, &mut slot, args.optional("reason"))?;
    Ok(json!({ "ok": true, "id": slot.id, "state": "closed", "from_state": from, "to_state": "closed" }))
}

/// A slot lasts only as long as its scope.
pub fn close_those_of(records: &mut Records, scope: &Record) -> Result<()> {
    for slot in
        records.select(Query::of(SLOT).with("scope", scope.id.as_str()).filter(|slot| slot.state() != "closed"))?
    {
        let mut slot = records.whole(slot)?;
        close_one(records, &mut slot, Some(&format!("Its scope is {}.", scope.state())))?;
    }
    Ok(())
}

fn close_one(records: &mut Records, slot: &mut Record, reason: Option<&str>) -> Result<String> {
    let from = records.transition(slot, "closed")?;
    slot.unset("filled_by");
    slot.set("closed_at", records.now());
    if let Some(reason) = reason {
        slot.set("close_reason", reason);
    }
    let changes = records.save(slot)?;
    let fills = Query::of("Binding").with("type", "role-slot-fill").with("target", slot.id.as_str());
    for mut binding in records.select(fills)? {
        bindings::end_on(records, &mut binding, None)?;
    }
    records.log("role_slot.closed", slot, format!("Closed {}", slot.id), json!({ "changes": changes }))?;
    Ok(from)
}
