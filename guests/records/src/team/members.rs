//! A member's record, and the folder around it.

use records_core::{Args, Draft, Error, Query, Record, Records, Result, time};
use serde_json::{Value, json};
use stagehost_sdk::files;

use super::{MEMBER, folder_of, is_active, member, names};
use crate::common::{save, time_in};
use crate::values::{items, merged, text};

pub const MEMORY_FOLDERS: [&str; 7] = ["knowledge", "journal", "skills", "relations", "lessons", "working", "private"];
pub const RECORD_FILE: &str = "team-member.md";
const PERSONAL: [&str; 3] = ["name", "email", "handle"];
const ENGAGEMENT: [&str; 2] = ["engaged_for", "engagement_window"];

pub fn create(records: &mut Records, args: &Args) -> Result<Value> {
    let slug = args.text("slug");
    let mut spec =
        args.pick(&["type", "name", "slug", "email", "handle", "default_role", "default_seniority", "personality"]);
    spec = merged(spec, json!({ "active": true, "joined_at": time_or_now(records, args, "joined_at")? }));
    spec = merged(spec, args.pick(&ENGAGEMENT));
    if spec["type"] == "consultant" {
        spec["auto_deactivate_on_scope_close"] = args.flag("auto_deactivate_on_scope_close").into();
    }
    let id = unused_id(records, slug)?;
    if spec["type"] == "ai-agent" {
        names::check_slug(records, slug)?;
    }
    let redacted =
        if spec["type"] == "human" && !args.flag("allow_committed_pii") { redact(&mut spec) } else { Vec::new() };
    follow_links(records, &mut spec)?;
    check_engagement(&spec)?;
    let record = records.create(draft(records, &id, spec)?)?;
    add_missing_files(records, &record)?;
    records.log("team_member.created", &record, format!("Added {id} to the team"), Value::Null)?;
    Ok(json!({ "id": id, "path": record.path, "name": record.text("name"), "slug": slug, "redacted": redacted }))
}

/// The id of a new member with this slug.
pub fn unused_id(records: &mut Records, slug: &str) -> Result<String> {
    let is_plain = slug.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-');
    if !is_plain || slug.len() > 64 || !slug.starts_with(|it: char| it.is_ascii_lowercase()) {
        return Err(Error::new(format!(
            "The slug \"{slug}\" must be up to 64 of a-z, 0-9 and `-`, and begin with a letter."
        )));
    }
    let id = format!("TEAMMEMBER-{slug}");
    match records.exact(&id)? {
        Some(_) => Err(Error::new(format!("{id} already exists. Choose another slug."))),
        None => Ok(id),
    }
}

/// A member's file is in a folder of its own.
pub fn draft(records: &Records, id: &str, spec: Value) -> Result<Draft> {
    let (mut record, slug) = (Record::default(), text(&spec["slug"]));
    record.kind = MEMBER.into();
    let path = format!("{}/{slug}/{RECORD_FILE}", records.folder_of(&record)?);
    Ok(Draft::new(MEMBER, spec).id(id).path(path))
}

/// Takes a person's details out, and says which. The slug stands in for the name.
pub fn redact(spec: &mut Value) -> Vec<&'static str> {
    let had = PERSONAL.into_iter().filter(|field| spec.get(field).is_some()).collect();
    spec["name"] = spec["slug"].clone();
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|field, _| field == "name" || !PERSONAL.contains(&field.as_str()));
    }
    had
}

fn time_or_now(records: &Records, args: &Args, name: &str) -> Result<String> {
    Ok(time_in(args, name)?.map_or_else(|| records.now(), |_| args.text(name).to_owned()))
}

/// Checks the records that these fields name, and writes their ids in full.
fn follow_links(records: &mut Records, fields: &mut Value) -> Result<()> {
    for (field, kind) in [("default_role", "Role"), ("engaged_for", "Scope")] {
        if let Some(Value::String(id)) = fields.get_mut(field).filter(|id| **id != "") {
            *id = records.get(kind, id)?.id;
        }
    }
    let mut teammates = items(&fields["relationships"]).iter().filter_map(|relationship| relationship["with"].as_str());
    teammates.try_for_each(|id| member(records, id).map(drop))
}

pub fn check_engagement(spec: &Value) -> Result<()> {
    let is_a_consultant = spec["type"] == "consultant";
    if let Some(field) = ENGAGEMENT.into_iter().find(|field| spec[field].is_null() == is_a_consultant) {
        return Err(Error::new(format!("A consultant needs `{field}`, and no other type of member has it.")));
    }
    match ["starts_at", "ends_at"].map(|name| time::parse(text(&spec["engagement_window"][name]))) {
        [Some(start), Some(end)] if start <= end => Ok(()),
        _ if !is_a_consultant => Ok(()),
        _ => Err(Error::new("`engagement_window` needs the times starts_at and ends_at, in that order.")),
    }
}

pub fn row(member: &Record) -> Value {
    let fields = member.flat(&[
        "type",
        "name",
        "slug",
        "email",
        "handle",
        "default_role",
        "default_seniority",
        "joined_at",
        "left_at",
    ]);
    merged(fields, json!({ "active": is_active(member) }))
}

pub fn get(records: &mut Records, args: &Args) -> Result<Value> {
    let member = member(records, args.text("id"))?;
    Ok(merged(row(&member), member.flat(&["personality", "memory", "relationships[]"])))
}

pub fn list(records: &mut Records, args: &Args) -> Result<Value> {
    let (role, only_active) = (full_id(records, "Role", args.optional("role"))?, args.flag("active_only"));
    let query = Query::of(MEMBER).with("type", args.optional("type")).with("default_role", role.as_deref());
    records.list(query.filter(|member| !only_active || is_active(member)), args, row)
}

/// For a filter, which may also name a record that is gone.
pub fn full_id(records: &mut Records, kind: &str, id: Option<&str>) -> Result<Option<String>> {
    id.map(|id| Ok(records.find(kind, id)?.map_or(id.to_owned(), |record| record.id))).transpose()
}

pub fn update(records: &mut Records, args: &Args) -> Result<Value> {
    let mut member = member(records, args.text("id"))?;
    let is_guarded = member.text("type") == "human" && !args.flag("allow_committed_pii");
    if let Some(field) = PERSONAL.into_iter().find(|field| is_guarded && !args.text(field).is_empty()) {
        return Err(Error::new(format!(
            "A human's `{field}` would be committed with the project. To allow it, set allow_committed_pii."
        )));
    }
    let mut fields = args.pick(&[
        "name",
        "email",
        "handle",
        "default_role",
        "default_seniority",
        "personality",
        "memory",
        "relationships",
        "exportable",
        "export_policy",
        "active",
        "engagement_window",
        "engaged_for",
        "auto_deactivate_on_scope_close",
    ]);
    follow_links(records, &mut fields)?;
    member.merge(fields.clone());
    if args.flag("active") {
        member.unset("left_at");
    }
    if ENGAGEMENT.iter().any(|field| fields.get(field).is_some()) {
        check_engagement(&member.spec)?;
    }
    save(records, &mut member, Some("team_member.updated"))
}

pub fn deactivate(records: &mut Records, args: &Args) -> Result<Value> {
    let mut member = member(records, args.text("id"))?;
    if is_active(&member) || args.optional("left_at").is_some() {
        member.merge(json!({ "active": false, "left_at": time_or_now(records, args, "left_at")? }));
        save(records, &mut member, Some("team_member.deactivated"))?;
    }
    Ok(json!({ "ok": true, "id": member.id, "active": false, "left_at": member.spec["left_at"] }))
}

pub fn reactivate(records: &mut Records, args: &Args) -> Result<Value> {
    let mut member = member(records, args.text("id"))?;
    member.set("active", true);
    member.unset("left_at");
    save(records, &mut member, Some("team_member.reactivated"))?;
    Ok(json!({ "ok": true, "id": member.id, "active": true }))
}

pub fn init_tree(records: &mut Records, args: &Args) -> Result<Value> {
    let member = member(records, args.text("slug"))?;
    let created = add_missing_files(records, &member)?;
    Ok(
        json!({ "ok": true, "id": member.id, "slug": member.text("slug"), "path": folder_of(&member), "created": created }),
    )
}

pub fn persona(member: &Record) -> String {
    let mut page = format!("# {}\n\n", member.text("name"));
    let traits =
        member.spec["personality"].as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    for (name, value) in
        ["default_role", "default_seniority"].map(|field| (field, &member.spec[field])).into_iter().chain(traits)
    {
        if !value.is_null() {
            page += &format!(
                "- {}: {}\n",
                name.replace('_', " "),
                value.as_str().map_or_else(|| value.to_string(), str::to_owned)
            );
        }
    }
    page
}

/// Gives the paths of those that it has added.
pub fn add_missing_files(records: &mut Records, member: &Record) -> Result<Vec<String>> {
    let card = json!({
        "schemaVersion": 1, "id": member.id, "name": member.text("name"), "role": member.spec["default_role"],
        "seniority": member.spec["default_seniority"], "skills": items(&member.spec["personality"]["declared_expertise"]),
    });
    let mut wanted = vec![("persona.md".to_owned(), persona(member)), ("card.json".to_owned(), format!("{card:#}\n"))];
    wanted.extend(MEMORY_FOLDERS.map(|folder| match folder {
        "private" => (format!("{folder}/.gitignore"), "*\n!.gitignore\n".to_owned()),
        _ => (format!("{folder}/.gitkeep"), String::new()),
    }));
    let mut created = Vec::new();
    for (name, content) in wanted {
        let path = format!("{}/{name}", folder_of(member));
        if files::read(&path)?.is_none() {
            records.write_file(&path, content.as_bytes())?;
            created.push(path);
        }
    }
    Ok(created)
}
