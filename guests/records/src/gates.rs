use records_core::{Args, Error, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{create, created, draft, save};

const KIND: &str = "Gate";
pub const OUTCOMES: [&str; 3] = ["passed", "failed", "waived"];
const FIELDS: &[&str] = &[
    "name",
    "description",
    "kind",
    "validator",
    "validator_command",
    "required_roles",
    "blocking",
    "evidence_required",
];
const SHOWN: &[&str] = &["name", "description", "kind", "validator", "validator_command", "required_roles[]"];
/// Name, kind, description and validator.
const TEMPLATES: [[&str; 4]; 4] = [
    [
        "interrupt-fire",
        "hybrid",
        "An interrupt may stop the work in hand.",
        "It is urgent, and it names its work item.",
    ],
    [
        "provider-router-budget",
        "automated",
        "A model call fits its budget.",
        "Its cost stays under the cap that applies.",
    ],
    ["eval-calibration", "hybrid", "A judge can be relied on.", "It agrees well enough with people on a sample."],
    ["process-gate", "manual", "A process may go on to its next step.", "The step's results are there and reviewed."],
];

pub const SERVER: Server = Server {
    name: "gate-management",
    tools: &[
        Tool::write(
            "create_gate",
            "name: text, description: text, kind: text, validator: text, validator_command?: text, \
             required_roles?: [text], blocking: boolean = true, evidence_required: boolean = false",
            "Defines a check that work has to pass. Its kind is manual, automated or hybrid.",
            |records, args| Ok(created(&create(records, draft(KIND, args, FIELDS, Value::Null)?, "gate.created")?)),
        ),
        Tool::write(
            "create_gate_template",
            "template: text, name?: text, required_roles?: [text]",
            "Creates a gate from a template: interrupt-fire, provider-router-budget, eval-calibration or process-gate.",
            from_template,
        ),
        Tool::read("get_gate", "id: text", "Gets a gate, with its latest outcome.", |records, args| {
            let gate = records.get(KIND, args.text("id"))?;
            let mut shown = show(&gate);
            shown["last_outcome"] = last_outcome(records, &gate)?.into();
            Ok(shown)
        }),
        Tool::read(
            "list_gates",
            "kind?: text, blocking?: boolean, limit: page = 50",
            "Lists gates, newest first.",
            |records, args| {
                let is_shown = |gate: &Record| args.get("blocking").is_none_or(|wanted| *wanted == is_blocking(gate));
                records.list(Query::of(KIND).with_given(args, &["kind"]).filter(is_shown), args, show)
            },
        ),
        Tool::idempotent(
            "update_gate",
            "id: text, name?: text, description?: text, kind?: text, validator?: text, validator_command?: text, \
             required_roles?: [text], blocking?: boolean, evidence_required?: boolean, force: boolean = false",
            "Changes a gate. One that has been evaluated needs `force`.",
            update,
        ),
        Tool::write(
            "evaluate_gate",
            "id: text, outcome: text, actor?: text, evidence?: text, reason?: text",
            "Logs a gate's outcome: passed, failed or waived. It runs nothing. A waiver needs a reason.",
            evaluate,
        ),
    ],
};

fn is_blocking(gate: &Record) -> bool {
    gate.spec["blocking"] != false
}

fn show(gate: &Record) -> Value {
    let mut shown = gate.flat(SHOWN);
    shown["blocking"] = is_blocking(gate).into();
    shown["evidence_required"] = (gate.spec["evidence_required"] == true).into();
    shown
}

fn from_template(records: &mut Records, args: &Args) -> Result<Value> {
    let Some([name, kind, description, validator]) = TEMPLATES.into_iter().find(|it| it[0] == args.text("template"))
    else {
        let names = TEMPLATES.map(|template| template[0]).join(", ");
        return Err(Error::new(format!("The argument `template` must be one of: {names}.")));
    };
    let spec = json!({ "name": args.filled("name").unwrap_or(name), "description": description, "kind": kind,
        "validator": validator, "required_roles": args.get("required_roles"), "blocking": true,
        "evidence_required": true });
    Ok(created(&create(records, draft(KIND, args, &[], spec)?, "gate.created")?))
}

fn last_outcome(records: &Records, gate: &Record) -> Result<Option<&'static str>> {
    let outcome_of = |entry: &Record| OUTCOMES.into_iter().find(|it| entry.text("event_type") == format!("gate.{it}"));
    let query = Query::of_events().with("subject", gate.id.as_str()).filter(|entry| outcome_of(entry).is_some());
    Ok(records.matching(query)?.next().transpose()?.as_ref().and_then(outcome_of))
}

fn update(records: &mut Records, args: &Args) -> Result<Value> {
    let mut gate = records.get(KIND, args.text("id"))?;
    refuse_without_a_role(records, &gate)?;
    let is_frozen = last_outcome(records, &gate)?.is_some();
    if is_frozen && !args.flag("force") {
        let fix = "Create a new gate, or set `force` to true";
        return Err(Error::new(format!("{} has been evaluated, so a change would alter its history. {fix}.", gate.id)));
    }
    gate.merge(args.pick(FIELDS));
    save(records, &mut gate, Some(if is_frozen { "gate.emergency-updated" } else { "gate.updated" }))
}

fn evaluate(records: &mut Records, args: &Args) -> Result<Value> {
    let (gate, outcome) = (records.get(KIND, args.text("id"))?, args.text("outcome"));
    if !OUTCOMES.contains(&outcome) {
        return Err(Error::new(format!("The argument `outcome` must be one of: {}.", OUTCOMES.join(", "))));
    } else if outcome == "waived" && args.filled("reason").is_none() {
        return Err(Error::new("A waived gate needs a `reason`."));
    } else if outcome == "passed" && gate.spec["evidence_required"] == true && args.filled("evidence").is_none() {
        return Err(Error::new(format!("{} has evidence_required, so it passes only with `evidence`.", gate.id)));
    }
    refuse_without_a_role(records, &gate)?;
    let (event, summary) = (format!("gate.{outcome}"), format!("Gate '{}' {outcome}", gate.title()));
    let details = args.pick(&["outcome", "evidence", "reason"]);
    let entry = records.log_as(args.filled("actor"), (&event, &gate), summary, details)?;
    Ok(json!({ "ok": true, "log_id": entry.id, "gate_id": gate.id, "outcome": outcome }))
}

/// Only the roles that the host has given count, since any caller can write a role into a record.
fn refuse_without_a_role(records: &Records, gate: &Record) -> Result<()> {
    let required = gate.texts("required_roles");
    let has = |role: &str| role == records.actor() || records.roles().iter().any(|held| held == role);
    let mut is_allowed = required.is_empty() || records.actor() == "owner";
    for role in &required {
        let name = role.strip_prefix("ROLE-").unwrap_or(role);
        is_allowed |= has(role) || has(name) || records.exact(role)?.is_some_and(|record| has(record.title()));
    }
    let fix = "Give them one under [actors] in stagehost.toml";
    let refusal = || {
        format!("{} needs one of the roles {}, and {} has none. {fix}.", gate.id, required.join(", "), records.actor())
    };
    if is_allowed { Ok(()) } else { Err(Error::new(refusal())) }
}
