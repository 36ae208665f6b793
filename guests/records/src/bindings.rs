use records_core::{Args, Error, Query, Record, Records, Result, Server, Tool, time};
use serde_json::{Value, json};

use crate::common::{check_period, create, created, draft, save, time_in, whole_id, with_warnings};

const KIND: &str = "Binding";
const PERIOD: [&str; 2] = ["valid_from", "valid_until"];
const SHOWN: &[&str] =
    &["type", "subject", "target", "scope", "valid_from", "valid_until", "conditions", "description"];

pub const SERVER: Server = Server {
    name: "binding-management",
    tools: &[
        Tool::write(
            "create_binding",
            "type: text, subject: text, target: text, scope?: text, valid_from?: text, valid_until?: text, \
             conditions?: object, description?: text",
            "Ties a subject to a target, perhaps for a scope or a period.",
            |records, args| {
                let ends = ["subject", "target"];
                bind(records, args, (args.text("type"), ends), json!(args.get("conditions")), "binding.created")
            },
        ),
        Tool::write(
            "create_time_window",
            "subject: text, target: text, recurrence_rule_artifact: text, valid_from?: text, valid_until?: text, \
             scope?: text, description?: text",
            "Binds a subject to a target at the times that a schedule artifact gives.",
            |records, args| {
                let conditions =
                    json!({ "recurrence_rule": id_of(records, args, "recurrence_rule_artifact", "ART-")? });
                bind(records, args, ("time-window", ["subject", "target"]), conditions, "binding.created")
            },
        ),
        Tool::write(
            "create_budget_application",
            "cost_policy_artifact: text, target: text, enforcement_point: text, cap_usd?: number, scope?: text, \
             valid_from?: text, valid_until?: text, description?: text",
            "Records that a cost policy artifact applies to a target.",
            |records, args| {
                id_of(records, args, "cost_policy_artifact", "ART-")?;
                let (ends, conditions) =
                    (["cost_policy_artifact", "target"], args.pick(&["enforcement_point", "cap_usd"]));
                bind(records, args, ("budget-application", ends), conditions, "binding.created")
            },
        ),
        Tool::idempotent(
            "update_binding",
            "id: text, subject?: text, target?: text, scope?: text, valid_from?: text, valid_until?: text, \
             conditions?: object, description?: text",
            "Changes a binding. Empty text clears a field.",
            update,
        ),
        Tool::write("end_binding", "id: text, end_date?: text", "Ends a binding now, or after a given day.", end),
        Tool::read(
            "query_bindings",
            "type?: text, subject?: text, target?: text, scope?: text, active_only: boolean = true, limit: page = 50",
            "Lists bindings, newest first.",
            query,
        ),
        Tool::read(
            "resolve_bindings_for",
            "entity_id: text, type?: text, at_time?: text, limit: page = 1000",
            "Lists the bindings that have a record as subject or target, and are active now or at a given time.",
            resolve,
        ),
    ],
};

/// The whole id in an argument, which has to start with `prefix`.
pub fn id_of(records: &Records, args: &Args, name: &str, prefix: &str) -> Result<String> {
    let id = whole_id(records, "", args, name)?.filter(|id| id.starts_with(prefix));
    id.ok_or_else(|| Error::new(format!("The argument `{name}` must be an id that starts with {prefix}.")))
}

/// Creates a binding of a type, whose subject and target are in the arguments named by `ends`.
pub fn bind(
    records: &mut Records,
    args: &Args,
    (of_type, ends): (&str, [&str; 2]),
    conditions: Value,
    event: &str,
) -> Result<Value> {
    check_period(args, &args.pick(&PERIOD), PERIOD)?;
    let mut spec = json!({ "type": of_type });
    let warnings = set_ends(records, args, ends, &mut spec)?;
    for (field, value) in args.pick(&["valid_from", "valid_until", "description"]).as_object().into_iter().flatten() {
        spec[field] = value.clone();
    }
    spec["conditions"] = conditions;
    let binding = create(records, draft(KIND, args, &[], spec)?.slug(of_type), event)?;
    Ok(with_warnings(created(&binding), warnings))
}

/// Sets those that are given of the subject, the target and the scope, and tells which of them are no record.
fn set_ends(records: &Records, args: &Args, [subject, target]: [&str; 2], spec: &mut Value) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (field, argument) in [("subject", subject), ("target", target), ("scope", "scope")] {
        let Some(id) = whole_id(records, "", args, argument)? else { continue };
        match records.exact(&id)? {
            Some(record) if field != "scope" => spec[format!("{field}_kind")] = record.kind.into(),
            None if !id.is_empty() => warnings.push(format!("The {field} {id} is no record of this project.")),
            _ => {}
        }
        spec[field] = id.into();
    }
    Ok(warnings)
}

fn update(records: &mut Records, args: &Args) -> Result<Value> {
    let mut binding = records.get(KIND, args.text("id"))?;
    let mut changes = args.pick(&["valid_from", "valid_until", "conditions", "description"]);
    let warnings = set_ends(records, args, ["subject", "target"], &mut changes)?;
    // A kind is corrected where the binding has one, and not added.
    let is_wanted = |field: &String| !field.ends_with("_kind") || !binding.spec[field].is_null();
    changes.as_object_mut().into_iter().for_each(|changes| changes.retain(|field, _| is_wanted(field)));
    if args.get("valid_until").is_some() {
        binding.unset("ended_at");
    }
    for (end, kind) in [("subject", "subject_kind"), ("target", "target_kind")] {
        if changes.get(end).is_some_and(|id| *id != binding.spec[end]) && changes.get(kind).is_none() {
            binding.unset(kind);
        }
    }
    binding.merge(changes);
    check_period(args, &binding.spec, PERIOD)?;
    Ok(with_warnings(save(records, &mut binding, Some("binding.updated"))?, warnings))
}

fn end(records: &mut Records, args: &Args) -> Result<Value> {
    let mut binding = records.get(KIND, args.text("id"))?;
    time_in(args, "end_date")?;
    end_on(records, &mut binding, args.filled("end_date"))?;
    Ok(json!({ "ok": true, "id": binding.id, "valid_until": binding.spec["valid_until"] }))
}

/// Ends a binding on a date, or else now unless it has run out.
pub fn end_on(records: &mut Records, binding: &mut Record, date: Option<&str>) -> Result<()> {
    let is_now = date.and_then(time::parse).is_none_or(|time| time::date(time) == records.today());
    let has_run_out = last_moment(binding).is_some_and(|last| last < records.now_ms());
    if !has_run_out || date.is_some() {
        let until = date.map_or_else(|| records.today(), str::to_owned);
        // `valid_until` counts its whole day, so the moment is kept beside it.
        binding.merge(json!({ "valid_until": until, "ended_at": if is_now { records.now() } else { String::new() } }));
        let changes = records.save(binding)?;
        let summary = format!("Ended Binding '{}' on {until}", binding.id);
        records.log("binding.ended", binding, summary, json!({ "changes": changes }))?;
    }
    Ok(())
}

fn query(records: &mut Records, args: &Args) -> Result<Value> {
    let [subject, target, scope] = ["subject", "target", "scope"].map(|name| whole_id(records, "", args, name));
    let (subject, target, scope, now) = (subject?, target?, scope?, records.now_ms());
    let query = Query::of(KIND).with_given(args, &["type"]).with("subject", subject.as_deref());
    let query = query.with("target", target.as_deref()).with("scope", scope.as_deref());
    records.list(query.filter(|it| !args.flag("active_only") || is_active(it, now)), args, |it| it.flat(SHOWN))
}

fn resolve(records: &mut Records, args: &Args) -> Result<Value> {
    let id = whole_id(records, "", args, "entity_id")?.unwrap_or_default();
    let at = time_in(args, "at_time")?.unwrap_or(records.now_ms());
    let is_of_it = |binding: &Record| [binding.text("subject"), binding.text("target")].contains(&id.as_str());
    let query = Query::of(KIND).with_given(args, &["type"]).filter(|it| is_of_it(it) && is_active(it, at));
    records.list(query, args, |binding| binding.flat(SHOWN))
}

pub fn is_active(binding: &Record, at: i64) -> bool {
    let has_begun = time::parse(binding.text("valid_from")).is_none_or(|from| from / time::DAY <= at / time::DAY);
    has_begun && last_moment(binding).is_none_or(|last| at <= last)
}

fn last_moment(binding: &Record) -> Option<i64> {
    let last_day = time::parse(binding.text("valid_until"))? / time::DAY;
    let ended = time::parse(binding.text("ended_at")).filter(|ended| ended / time::DAY == last_day);
    Some(ended.unwrap_or((last_day + 1) * time::DAY) - 1)
}
