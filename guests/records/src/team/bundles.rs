//! A member as a tarball, to be taken to another project.

use records_core::{Args, Error, Record, Records, Result, front_matter, yaml};
use serde_json::{Value, json};
use stagehost_sdk::files;
use wildmatch::WildMatch;

use super::members::{RECORD_FILE, add_missing_files, check_engagement, draft, redact, unused_id};
use super::{MEMBER, folder_of, member};
use crate::side_files::{files_under, inside, output_path, sha256};
use crate::tarball;
use crate::values::{has, items, kebab, text};

pub fn export(records: &mut Records, args: &Args) -> Result<Value> {
    let member = member(records, args.text("slug"))?;
    if member.spec["exportable"] == false {
        return Err(Error::new(format!("{} is not exportable. update_team_member changes that.", member.id)));
    }
    let (slug, folder) = (kebab(member.text("slug")), folder_of(&member));
    let usual = format!("build/team/{slug}.tar.gz");
    let path = output_path("output_path", args.optional("output_path").unwrap_or(&usual), &[".tar.gz", ".tgz"])?;
    let (mut members, mut redacted) = (tarball::Members::new(), Vec::new());
    for name in files_under(folder)?.into_iter().filter(|name| name == RECORD_FILE || is_included(&member, name)) {
        let content = files::read(&format!("{folder}/{name}"))?.unwrap_or_default();
        match name != RECORD_FILE && is_sensitive(&member, &content) {
            true => redacted.push(name),
            false => members.push((format!("{slug}/{name}"), content)),
        }
    }
    let packed = tarball::pack(&members, records.now_ms())?;
    files::write(&path, &packed)?;
    records.log("team_member.exported", &member, format!("Exported {} to {path}", member.id), Value::Null)?;
    let names: Vec<_> = members.iter().map(|(name, _)| name).collect();
    Ok(
        json!({ "ok": true, "id": member.id, "path": path, "sha256": sha256(&packed), "files": names, "redacted": redacted }),
    )
}

fn is_included(member: &Record, name: &str) -> bool {
    let (policy, usual) = (&member.spec["export_policy"], json!(["persona", "card", "knowledge", "skills", "lessons"]));
    let tier = name.split(['/', '.']).next().unwrap_or_default();
    let excludes = |rule: &Value| {
        *rule == tier
            || WildMatch::new(text(rule)).matches(name)
            || name.starts_with(&format!("{}/", text(rule).trim_end_matches('/')))
    };
    tier != "private"
        && has(policy.get("include").unwrap_or(&usual), tier)
        && !items(&policy["exclude"]).iter().any(excludes)
}

/// Whatever the file's encoding, since the keys and values that matter here are ASCII.
fn front_of(content: &[u8]) -> Option<Result<Value, yaml::Fault>> {
    let ascii = || content.iter().filter(|it| matches!(it, 1..128)).map(|&it| char::from(it)).collect::<String>();
    let text = str::from_utf8(content).map_or_else(|_| ascii(), str::to_owned);
    front_matter(&text).map(|(front, _)| front)
}

/// Front matter that cannot be read may be hiding a mark, so it counts as one.
fn is_sensitive(member: &Record, content: &[u8]) -> bool {
    let usual = json!(["confidential", "pii"]);
    let levels = member.spec["export_policy"].get("redact_sensitivity").unwrap_or(&usual);
    let is_marked = |front: Value| {
        let mut marks =
            front.as_object().into_iter().flatten().filter(|(key, _)| key.eq_ignore_ascii_case("sensitivity"));
        marks.any(|(_, mark)| items(mark).iter().chain([mark]).any(|level| has(levels, text(level))))
    };
    front_of(content).is_some_and(|front| front.map_or(true, is_marked))
}

pub fn import(records: &mut Records, args: &Args) -> Result<Value> {
    let path = args.text("tarball_path").trim();
    let unusable = |why: String| Error::new(format!("{path} cannot be imported: {why}."));
    let mut members = tarball::read(path)?;
    for (name, _) in &mut members {
        *name = inside("a file's name", name).map_err(|_| unusable(format!("{name} in it leads out of its folder")))?;
    }
    let is_the_record = |(name, _): &&(String, Vec<u8>)| name.rsplit('/').next() == Some(RECORD_FILE);
    let (name, content) = members
        .iter()
        .filter(is_the_record)
        .min_by_key(|it| it.0.len())
        .ok_or_else(|| unusable(format!("it has no {RECORD_FILE}")))?;
    let page = str::from_utf8(content).map_err(|_| unusable(format!("{name} is not UTF-8")))?;
    let (front, body) = front_matter(page).ok_or_else(|| unusable(format!("{name} has no front matter")))?;
    let mut front = front.map_err(|fault| unusable(format!("{name}:{}: {}", fault.line, fault.cause)))?;
    if front["kind"] != MEMBER {
        return Err(unusable(format!("{name} is not a {MEMBER}")));
    }
    let (mut spec, prefix) = (front["spec"].take(), name.trim_end_matches(RECORD_FILE));
    let id = unused_id(records, text(&spec["slug"]))?;
    let is_guarded = spec["type"] == "human" && !args.flag("allow_committed_pii");
    let redacted = if is_guarded { redact(&mut spec) } else { Vec::new() };
    check_engagement(&spec)?;
    let member = records.create(draft(records, &id, spec)?.body(&body).labels(front["metadata"]["labels"].clone()))?;
    for (name, content) in &members {
        let Some(name) = name.strip_prefix(prefix).filter(|name| !name.eq_ignore_ascii_case(RECORD_FILE)) else {
            continue;
        };
        // Any record but the member's own could stand in for one that a gate protects.
        let is_a_record =
            front_of(content).is_some_and(|front| front.map_or(true, |it| it.get("apiVersion").is_some()));
        let target = format!("{}/{name}", folder_of(&member));
        if files::read(&target)?.is_some() {
            return Err(unusable(format!("{target} is already there")));
        }
        records.write_file(&target, content)?;
        if is_a_record || records.at_path(&target)?.is_some() {
            return Err(unusable(format!("{name} in it is a record, or has front matter that cannot be read")));
        }
    }
    add_missing_files(records, &member)?;
    records.log("team_member.imported", &member, format!("Imported {id} from {path}"), Value::Null)?;
    Ok(json!({ "ok": true, "id": id, "slug": member.text("slug"), "path": member.path, "redacted": redacted }))
}
