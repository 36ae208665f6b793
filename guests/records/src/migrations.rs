//! The bookkeeping of migrations, and the one migration that is done here: to the second version of the format.

use records_core::{API_VERSION, Args, Draft, Error, OLD_API_VERSION, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::existing_ids;
use crate::values::{cell, filled, items, merged};

const KIND: &str = "Migration";
const STATES: [&str; 4] = ["pending", "in-progress", "applied", "rejected"];

pub const SERVER: Server = Server {
    name: "migration-management",
    tools: &[
        Tool::write(
            "draft_migration",
            "kind: text, summary: text, affected_files: [object], related_decisions?: [text], body?: text",
            "Records a pending migration. Each affected file has a path and a classification.",
            draft,
        ),
        Tool::read("get_migration", "id: text", "Returns a migration with its briefing.", get),
        Tool::read(
            "list_migrations",
            "state?: text, limit: page = 200",
            "Lists migrations in a state, by default those that are pending or in progress.",
            list,
        ),
        Tool::write("start_migration", "id: text", "Marks a pending migration as in progress.", start),
        Tool::write(
            "apply_migration",
            "id: text, notes?: text",
            "Marks a migration as applied. It changes no other file.",
            apply,
        ),
        Tool::write("reject_migration", "id: text, reason: text", "Marks a migration as rejected.", reject),
        Tool::write(
            "normalize_migration_filename",
            "id: text, target_id: text",
            "Gives a migration another id, and its file that name.",
            rename,
        ),
        Tool::write(
            "migrate_context_to_v2",
            "dry_run: boolean = true",
            "Restamps the apiVersion of v1 records as v2. Needs dry_run false.",
            to_v2,
        ),
    ],
};

fn draft(records: &mut Records, args: &Args) -> Result<Value> {
    let summary = filled(args, "summary")?;
    let origin = json!({ "source": "local-project", "generated_by": records.actor(), "generated_at": records.now() });
    let mut spec = merged(origin, args.pick(&["kind", "summary", "affected_files"]));
    spec["related_decisions"] = existing_ids(records, "DecisionRecord", args, "related_decisions")?;
    let record = records.create(Draft::new(KIND, spec).slug(summary).body(args.text("body")))?;
    write_overview(records)?;
    Ok(json!({ "ok": true, "id": record.id, "path": record.path, "state": record.state() }))
}

fn row(record: &Record) -> Value {
    record.flat(&["source", "kind", "state", "from_version", "to_version", "summary"])
}

fn get(records: &mut Records, args: &Args) -> Result<Value> {
    let record = records.get(KIND, args.text("id"))?;
    let fields = record.flat(&["started_at", "applied_at", "rejected_reason", "affected_files[]", "progress_notes[]"]);
    Ok(merged(merged(row(&record), fields), json!({ "spec": record.spec })))
}

fn list(records: &mut Records, args: &Args) -> Result<Value> {
    let (state, machine) = (args.optional("state"), records.machine(KIND)?);
    if let Some(state) = state.filter(|state| !machine.has(state)) {
        return Err(Error::new(format!(
            "A migration has no state \"{state}\". The usual ones are {}.",
            STATES.join(", ")
        )));
    }
    let is_wanted = |it: &Record| it.archive.is_none() && (state.is_some() || !machine.is_terminal(it.state()));
    records.list(Query::of(KIND).with("state", state).filter(is_wanted), args, row)
}

/// Takes a migration to its next state, and logs that.
fn step(records: &mut Records, record: &mut Record, to: &str, fields: Value) -> Result<String> {
    let from = records.transition(record, to)?;
    record.merge(fields);
    let changes = records.save(record)?;
    let event = if to == "in-progress" { "migration.transitioned".into() } else { format!("migration.{to}") };
    records.log(
        &event,
        record,
        format!("Migration {} went from {from} to {to}", record.id),
        json!({ "changes": changes }),
    )?;
    Ok(from)
}

fn begin(records: &mut Records, record: &mut Record) -> Result<String> {
    step(records, record, "in-progress", json!({ "started_at": records.now() }))
}

fn moved(records: &mut Records, record: &Record, from: &str) -> Result<Value> {
    write_overview(records)?;
    Ok(json!({ "ok": true, "id": record.id, "from_state": from, "to_state": record.state(), "path": record.path }))
}

fn start(records: &mut Records, args: &Args) -> Result<Value> {
    let mut record = records.get(KIND, args.text("id"))?;
    let from = begin(records, &mut record)?;
    moved(records, &record, &from)
}

fn apply(records: &mut Records, args: &Args) -> Result<Value> {
    let mut record = records.get(KIND, args.text("id"))?;
    let from = record.state().to_owned();
    if from == "pending" {
        begin(records, &mut record)?;
    }
    let mut fields = json!({ "applied_at": records.now(), "applied_by": records.actor() });
    if let Some(note) = args.optional("notes") {
        let note = json!({ "timestamp": records.now(), "actor": records.actor(), "note": note });
        fields["progress_notes"] = items(&record.spec["progress_notes"]).iter().cloned().chain([note]).collect();
    }
    step(records, &mut record, "applied", fields)?;
    moved(records, &record, &from)
}

fn reject(records: &mut Records, args: &Args) -> Result<Value> {
    let mut record = records.get(KIND, args.text("id"))?;
    let fields = json!({ "rejected_reason": filled(args, "reason")?, "rejected_at": records.now() });
    let from = step(records, &mut record, "rejected", fields)?;
    moved(records, &record, &from)
}

fn rename(records: &mut Records, args: &Args) -> Result<Value> {
    let (mut record, id) = (records.get(KIND, args.text("id"))?, args.text("target_id").trim());
    let is_plain = |rest: &str| {
        (1..=150).contains(&rest.len()) && rest.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    };
    if !id.strip_prefix("MIG-").is_some_and(is_plain) {
        return Err(Error::new("`target_id` must be MIG- and then up to 150 letters, digits, `-` and `_`."));
    }
    if let Some(other) = records.exact(id)?.filter(|other| other.path != record.path) {
        return Err(Error::new(format!("{id} is taken by {}. Choose another `target_id`.", other.path)));
    }
    let old = json!({ "old_id": record.id, "old_path": record.path });
    record.path = format!("{}/{id}.md", record.path.rsplit_once('/').unwrap_or_default().0);
    let summary = format!("Migration {} is now {id}", std::mem::replace(&mut record.id, id.to_owned()));
    records.save(&mut record)?;
    records.log("migration.filename-normalized", &record, summary, old.clone())?;
    write_overview(records)?;
    Ok(merged(json!({ "ok": true, "id": id, "path": record.path }), old))
}

fn to_v2(records: &mut Records, args: &Args) -> Result<Value> {
    // A log entry is never edited, and an archive never opened.
    let is_due = |it: &Record| it.api_version == OLD_API_VERSION && it.archive.is_none() && it.kind != "LogEntry";
    let (mut changed, mut skipped, is_dry) = (Vec::new(), Vec::new(), args.flag("dry_run"));
    for Record { id, path, .. } in records.select(Query::of("").filter(is_due))? {
        let Some(mut record) = records.at_path(&path)? else { continue };
        record.api_version = API_VERSION.into();
        match if is_dry { Ok(Value::Null) } else { records.save(&mut record) } {
            Ok(_) => changed.push(json!({ "id": id, "path": record.path })),
            Err(error) => skipped.push(json!({ "id": id, "path": path, "reason": error.message })),
        }
    }
    if !is_dry && !changed.is_empty() {
        let summary = format!("Restamped {} records as v2", changed.len());
        records.log_entry(json!({ "event_type": "migration.v2-context-converted", "summary": summary }))?;
    }
    Ok(json!({ "ok": true, "dry_run": is_dry, "count": changed.len(), "changed": changed, "skipped": skipped }))
}

/// Rewrites `INDEX.md`, which is for people.
fn write_overview(records: &mut Records) -> Result<()> {
    let mut all = records.select(Query::of(KIND).filter(|it| it.archive.is_none()))?;
    all.sort_by_key(|record| STATES.iter().position(|state| *state == record.state()));
    let mut page = String::from("# Migrations\n\nThe migration tools rewrite this page.\n\n");
    page += "| Migration | State | Source | Summary |\n|---|---|---|---|\n";
    for record in &all {
        let cells = [record.id.as_str(), record.state(), record.text("source"), record.text("summary")].map(cell);
        page += &format!("| {} |\n", cells.join(" | "));
    }
    records.write_file("context/migrations/INDEX.md", page.as_bytes())
}
