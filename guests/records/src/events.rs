use records_core::{Args, Error, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{reload_schemas, time_in, whole_id};

const LONGEST_SUMMARY: usize = 500;

pub const SERVER: Server = Server {
    name: "event-log",
    tools: &[
        Tool::write(
            "log_event",
            "event_type: text, summary: text, actor?: text, subject?: text, subject_kind?: text, details?: object, \
             timestamp?: text, correlation_id?: text",
            "Adds a log entry. It needs an actor, and an event type that the project's schema knows.",
            log,
        ),
        query_events("query_events"),
        Tool::read("recent_events", "limit: page = 20", "Lists the newest log entries.", query),
        reload_schemas("event_log__reload_schemas"),
    ],
};

pub const fn query_events(name: &'static str) -> Tool {
    let signature = "event_type?: text, subject?: text, actor?: text, limit: page = 50";
    Tool::read(name, signature, "Lists log entries, newest first.", query)
}

fn log(records: &mut Records, args: &Args) -> Result<Value> {
    if args.filled("actor").is_none() {
        return Err(Error::new("The argument `actor` is required: say who caused the event."));
    }
    time_in(args, "timestamp")?;
    let mut spec =
        args.pick(&["event_type", "summary", "actor", "subject", "subject_kind", "details", "correlation_id"]);
    spec["timestamp"] = args.filled("timestamp").into();
    if let Some(subject) = whole_id(records, "", args, "subject")? {
        let is_an_outcome = crate::gates::OUTCOMES.iter().any(|it| args.text("event_type") == format!("gate.{it}"));
        if is_an_outcome && records.exact(&subject)?.is_some_and(|record| record.kind == "Gate") {
            return Err(Error::new("Use `evaluate_gate` for a gate's outcome, since that checks roles and evidence."));
        }
        spec["subject"] = subject.into();
    }
    let entry = records.log_entry(spec)?;
    Ok(json!({ "id": entry.id, "path": entry.path }))
}

fn query(records: &mut Records, args: &Args) -> Result<Value> {
    let subject = whole_id(records, "", args, "subject").unwrap_or_else(|_| args.optional("subject").map(Into::into));
    let query = |subject| Query::of_events().with_given(args, &["event_type", "actor"]).with("subject", subject);
    // Older entries may have the subject as it was typed.
    let as_typed = args.optional("subject");
    let has_none = subject.as_deref() != as_typed && records.matching(query(subject.as_deref()))?.next().is_none();
    records.list(query(if has_none { as_typed } else { subject.as_deref() }), args, row)
}

fn row(entry: &Record) -> Value {
    let spec = &entry.spec;
    let summary = spec["summary"].as_str().map(|summary| summary.chars().take(LONGEST_SUMMARY).collect::<String>());
    let mut row = json!({ "id": entry.id, "timestamp": spec["timestamp"], "event_type": spec["event_type"],
        "actor": spec["actor"], "subject": spec["subject"], "summary": summary });
    if let Some(caller) = spec.get("recorded_by") {
        row["recorded_by"] = caller.clone();
    }
    row
}
