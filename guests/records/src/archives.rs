//! Moves old, finished records into tarballs. A manifest beside each keeps them in the index.

use records_core::{Args, Error, Query, Record, Records, Result, Server, Tool, time};
use serde_json::{Value, json};
use stagehost_sdk::files;

use crate::side_files::{read_json, sha256, write_json};
use crate::tarball;
use crate::values::{count, items, kebab, merged, one_of};

const FOLDER: &str = "context/archives";
const KINDS: [&str; 6] = ["WorkItem", "DecisionRecord", "Discussion", "Scope", "Migration", "Note"];

pub const SERVER: Server = Server {
    name: "context-archiving",
    tools: &[
        Tool::read("describe_archive_policy", "", "Says which records can be archived, and where they go.", policy),
        Tool::read(
            "plan_archive",
            "kind?: text, state: text = done, older_than_days: integer = 30, limit: integer = 50",
            "Lists the finished records that create_archive would move, oldest first.",
            plan,
        ),
        Tool::write(
            "create_archive",
            "kind?: text, state: text = done, older_than_days: integer = 30, limit: integer = 50, dry_run: boolean = true",
            "Moves old finished records into a tarball, where they stay searchable. Needs dry_run false.",
            create,
        )
        .destructive(),
        Tool::read("extract_archive_payload", "entity_id: text", "Returns the file of an archived record.", extract),
    ],
};

fn policy(records: &mut Records, _: &Args) -> Result<Value> {
    let mut states = json!({});
    for kind in KINDS {
        states[kind] = json!(records.machine(kind)?.terminal_states());
    }
    Ok(json!({
        "archive_root": FOLDER,
        "layout": "{year}/{month}/{archive_id}.tar.gz, with its manifest {archive_id}.json",
        "archivable_states": states,
        "age": "Days since the record was last updated, or else created.",
    }))
}

fn last_change(record: &Record) -> i64 {
    record.metadata["updated"].as_str().and_then(time::parse).unwrap_or(record.created_ms())
}

/// The records to archive, and how many there would be without the limit.
fn candidates(records: &mut Records, args: &Args) -> Result<(Vec<Record>, usize)> {
    let (state, wanted) = (args.text("state"), one_of(args, "kind", &KINDS)?);
    let newest = records.now_ms() - count(args, "older_than_days")? as i64 * time::DAY;
    let (mut found, mut is_finished) = (Vec::new(), false);
    for kind in KINDS.into_iter().filter(|kind| wanted.is_none_or(|wanted| wanted == *kind)) {
        if records.machine(kind)?.is_terminal(state) {
            is_finished = true;
            found.extend(records.select(Query::of(kind).with("state", state))?);
        }
    }
    if !is_finished {
        return Err(Error::new(format!(
            "Only finished records are archived, and \"{state}\" is not a terminal state of {}. describe_archive_policy lists them.",
            wanted.unwrap_or("any kind")
        )));
    }
    found.retain(|record| record.archive.is_none() && last_change(record) <= newest);
    found.sort_by_key(last_change);
    let total = found.len();
    found.truncate(count(args, "limit")?);
    Ok((found, total))
}

fn as_a_plan(args: &Args, (found, total): &(Vec<Record>, usize)) -> Value {
    let row = |it: &Record| json!({ "id": it.id, "kind": it.kind, "state": it.state(), "title": it.title(), "path": it.path });
    let rows: Vec<_> = found.iter().map(row).collect();
    let plan = json!({ "count": rows.len(), "total": total, "candidates": rows });
    merged(args.pick(&["kind", "state", "older_than_days"]), plan)
}

fn plan(records: &mut Records, args: &Args) -> Result<Value> {
    Ok(as_a_plan(args, &candidates(records, args)?))
}

fn create(records: &mut Records, args: &Args) -> Result<Value> {
    let found = candidates(records, args)?;
    let result = merged(json!({ "ok": true, "dry_run": args.flag("dry_run") }), as_a_plan(args, &found));
    if args.flag("dry_run") || found.0.is_empty() {
        return Ok(result);
    }
    let (id, stem) = unused_name(records, args)?;
    let (archive_path, manifest_path) = (format!("{stem}.tar.gz"), format!("{stem}.json"));
    let (mut members, mut entities) = (tarball::Members::new(), Vec::new());
    for Record { path, .. } in found.0 {
        let gone = || Error::retryable(format!("{path} has just changed. Call again."));
        let (record, content) = (records.at_path(&path)?.ok_or_else(gone)?, files::read(&path)?.ok_or_else(gone)?);
        entities.push(json!({
            "apiVersion": record.api_version, "body_index": record.body, "id": record.id, "kind": record.kind,
            "labels": record.metadata.get("labels").unwrap_or(&json!({})), "member_path": path,
            "metadata": record.metadata, "original_path": path, "sha256": sha256(&content), "spec": record.spec,
            "storage_location": format!("{archive_path}::{path}"),
        }));
        records.remove_file(&path)?;
        members.push((path, content));
    }
    let packed = tarball::pack(&members, records.now_ms())?;
    let facts = json!({ "archive_id": id, "archive_path": archive_path, "sha256": sha256(&packed) });
    let ids: Vec<_> = entities.iter().map(|entity| entity["id"].clone()).collect();
    let manifest = merged(facts.clone(), json!({ "created_at": records.now(), "entities": entities }));
    records.write_file(&archive_path, &packed)?;
    write_json(records, &manifest_path, merged(manifest, args.pick(&["kind", "state", "older_than_days"])))?;
    let facts = merged(facts, json!({ "manifest_path": manifest_path, "archived": ids }));
    let summary = format!("Archived {} records in {id}", members.len());
    records.log_entry(
        json!({ "event_type": "context_archive.created", "subject": id, "summary": summary, "details": facts }),
    )?;
    Ok(merged(result, facts))
}

/// An archive's id, and its path without an ending.
fn unused_name(records: &Records, args: &Args) -> Result<(String, String)> {
    let digits: String = records.now().chars().filter(char::is_ascii_digit).collect();
    let contents = kebab(&format!("{} {}", args.optional("kind").unwrap_or("all"), args.text("state")));
    let first = format!("ARCHIVE-{}_{}-{contents}", &digits[..8], &digits[8..14]);
    let folder = format!("{FOLDER}/{}/{}", &digits[..4], &digits[4..6]);
    let taken = files::entries(&folder)?;
    let is_free = |id: &String| taken.iter().all(|file| !file.name.starts_with(&format!("{id}.")));
    let mut ids = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}-{number}")));
    let id = ids.find(is_free).unwrap_or_default();
    Ok((id.clone(), format!("{folder}/{id}")))
}

fn extract(records: &mut Records, args: &Args) -> Result<Value> {
    let record = records.get("", args.text("entity_id"))?;
    let Some((archive, member)) = record.archive.as_deref().and_then(|place| place.split_once("::")) else {
        return Err(Error::new(format!("{} is not archived. Its file is {}.", record.id, record.path)));
    };
    let found = tarball::read(archive)?.into_iter().find(|(path, _)| path == member);
    let (_, content) = found.ok_or_else(|| Error::new(format!("{archive} does not hold {member}.")))?;
    let (digest, manifest) = (sha256(&content), read_json(&format!("{}.json", archive.trim_end_matches(".tar.gz")))?);
    let listed = items(&manifest["entities"]).iter().find(|entity| entity["member_path"] == member);
    if listed.and_then(|entity| entity["sha256"].as_str()).is_some_and(|listed| listed != digest) {
        return Err(Error::new(format!("{member} in {archive} is not what its manifest lists. Restore the archive.")));
    }
    Ok(json!({
        "id": record.id, "kind": record.kind, "archive_path": archive, "member_path": member,
        "storage_location": record.archive, "sha256": digest, "text": String::from_utf8_lossy(&content),
    }))
}
