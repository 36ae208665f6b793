//! Files for other programs, made from artifacts: an agent card, and security rules.

use records_core::{Args, Error, Record, Records, Result, Server, Tool, yaml};
use serde_json::{Value, json};
use stagehost_sdk::files;

use crate::side_files::{output_path, sha256};
use crate::values::{kebab, merged};

pub const AGENT_CARD: Server = Server {
    name: "agent-card",
    tools: &[Tool::write(
        "project_agent_card",
        "artifact_id: text, actor_id?: text, output_path: text = .well-known/agent-card.json, write: boolean = true",
        "Writes the card in an agent-card artifact as JSON, and returns its SHA-256.",
        agent_card,
    )],
};

pub const SECURITY: Server = Server {
    name: "security-projections",
    tools: &[
        Tool::write(
            "project_agent_ids_rule",
            "artifact_id: text, output_path?: text, write: boolean = true",
            "Writes an agent-ids-rule artifact as a JSON rule in build/security.",
            ids_rule,
        ),
        Tool::write(
            "project_tetragon_tracing_policy",
            "artifact_id: text, output_path?: text, write: boolean = true",
            "Writes an agent-ids-rule or image-provenance-policy artifact as a Tetragon TracingPolicy in build/security.",
            tracing_policy,
        ),
    ],
};

/// An artifact of one of these kinds.
pub fn artifact(records: &mut Records, id: &str, kinds: &[&str]) -> Result<Record> {
    let record = records.get("Artifact", id)?;
    match record.text("kind") {
        kind if kinds.contains(&kind) => Ok(record),
        kind => Err(Error::new(format!("{} has the kind {kind}, and this needs {}.", record.id, kinds.join(" or ")))),
    }
}

/// The object under the first of these fields that has one, or else in the body or its first code block.
fn content(record: &Record, fields: &[&str]) -> Result<Value> {
    if let Some(object) = fields.iter().map(|field| &record.spec[*field]).find(|value| value.is_object()) {
        return Ok(object.clone());
    }
    let body = record.body.replace("\r\n", "\n");
    let block = format!("\n{body}").split("\n```").nth(1).and_then(|block| Some(block.split_once('\n')?.1.to_owned()));
    let text = block.unwrap_or(body);
    let why = match serde_json::from_str(&text).or_else(|_| yaml::parse(&text)) {
        Ok(object @ Value::Object(_)) => return Ok(object),
        Ok(_) => String::new(),
        Err(fault) => format!(" (line {}: {})", fault.line, fault.cause),
    };
    Err(Error::new(format!(
        "{} has no `spec.{}`, and its body is no JSON or YAML object{why}. Add either.",
        record.id, fields[0]
    )))
}

fn as_sorted_json(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

/// Writes the file and logs that, if the caller wants it.
fn publish(
    records: &mut Records,
    args: &Args,
    (event, record): (&str, &Record),
    path: &str,
    text: &str,
) -> Result<Value> {
    let facts = json!({ "artifact_id": record.id, "path": path, "sha256": sha256(text.as_bytes()) });
    if args.flag("write") {
        files::write(path, text)?;
        records.log(event, record, format!("Projected {} to {path}", record.id), facts.clone())?;
    }
    Ok(merged(json!({ "ok": true, "written": args.flag("write") }), facts))
}

fn agent_card(records: &mut Records, args: &Args) -> Result<Value> {
    let path = output_path("output_path", args.text("output_path"), &[".json"])?;
    let record = artifact(records, args.text("artifact_id"), &["agent-card"])?;
    let mut card = content(&record, &["card"])?;
    if let Some(id) = args.optional("actor_id") {
        let actor = records.get("", id)?;
        if !["Actor", "TeamMember"].contains(&actor.kind.as_str()) {
            return Err(Error::new(format!(
                "`actor_id` must be an actor or a team member, and {} is neither.",
                actor.id
            )));
        }
        card["actor_id"] = actor.id.into();
    }
    let result = publish(records, args, ("agent_card.projected", &record), &path, &as_sorted_json(card.clone()))?;
    Ok(merged(result, json!({ "card": card })))
}

fn security_path(args: &Args, record: &Record, endings: &[&str]) -> Result<String> {
    let usual = format!("build/security/{}{}", kebab(&record.id), endings[0]);
    output_path("output_path", args.optional("output_path").unwrap_or(&usual), endings)
}

fn ids_rule(records: &mut Records, args: &Args) -> Result<Value> {
    let record = artifact(records, args.text("artifact_id"), &["agent-ids-rule"])?;
    let rule = merged(json!({ "id": record.id, "name": record.title() }), content(&record, &["rule"])?);
    let (path, event) = (security_path(args, &record, &[".json"])?, "security.agent_ids_rule_projected");
    let result = publish(records, args, (event, &record), &path, &as_sorted_json(rule.clone()))?;
    Ok(merged(result, json!({ "rule": rule })))
}

fn tracing_policy(records: &mut Records, args: &Args) -> Result<Value> {
    const HOOKS: [&str; 5] = ["kprobes", "tracepoints", "uprobes", "lsmhooks", "usdts"];
    const SELECTORS: [&str; 4] = ["podSelector", "containerSelector", "lists", "options"];
    let record = artifact(records, args.text("artifact_id"), &["agent-ids-rule", "image-provenance-policy"])?;
    let source = content(&record, &["tetragon", "policy", "rule"])?;
    let has_hooks = |place: &&Value| HOOKS.iter().any(|hook| place[*hook].is_array());
    // A policy without hooks would be accepted, and would watch nothing.
    let place = [&source["tetragon"], &source["spec"], &source].into_iter().find(has_hooks).ok_or_else(|| {
        Error::new(format!("{} has nothing to trace. Give it a list under one of: {}.", record.id, HOOKS.join(", ")))
    })?;
    let spec: Value = HOOKS.iter().chain(&SELECTORS).filter_map(|key| Some((*key, place.get(*key)?.clone()))).collect();
    let name = [record.title(), &record.id].map(kebab).into_iter().find(|name| !name.is_empty()).unwrap_or_default();
    let metadata = json!({ "name": name[..name.len().min(63)].trim_end_matches('-'), "annotations": { "source-artifact": record.id } });
    let policy =
        json!({ "apiVersion": "cilium.io/v1alpha1", "kind": "TracingPolicy", "metadata": metadata, "spec": spec });
    let (path, event) = (security_path(args, &record, &[".yaml", ".yml"])?, "security.tetragon_policy_projected");
    let result = publish(records, args, (event, &record), &path, &yaml::emit(&policy))?;
    Ok(merged(result, json!({ "policy": policy })))
}
