//! How records are made and changed. The schema has checked the names and the types of what is given.

use serde_json::{Value, json};
use stagehost_replica_kit::{Result, Time, records, sdk};

use crate::entity::{Entity, Kind, kind_of};
use crate::refusal;

const LONGEST_NAME: usize = 255;
const LONGEST_TEXT: usize = 250_000;
const MOST_LABELS: usize = 100;

pub fn create(kind: Kind, input: &Value, creator: &Entity, now: Time) -> Result<Entity> {
    let id = input["id"].as_str().map_or_else(sdk::random::uuid, |id| Ok(id.to_lowercase()))?;
    let is_a_uuid = id.len() == 36 && id.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-');
    if !is_a_uuid || Entity::find(kind, &id)?.is_some() {
        return Err(refusal(format!("id must be a UUID that no {kind:?} has, or be left out.")));
    }
    let mut entity = Entity::new(kind, id, now, json!({}))?;
    entity.set(if kind == Kind::Comment { "userId" } else { "creatorId" }, creator.id());
    take(&mut entity, input)?;
    let (team, mut defaults) = (entity.follow("teamId")?, json!({}));
    match (kind, team) {
        (Kind::Issue, Some(team)) => {
            let number = records::next(&issue_counter(team.id()))?;
            let identifier = format!("{}-{number}", team.text("key"));
            let state = team.get("defaultIssueStateId");
            defaults = json!({ "number": number, "identifier": identifier, "priority": 0, "stateId": state });
        }
        (Kind::Cycle, Some(team)) => defaults["number"] = records::next(&cycle_counter(team.id()))?.into(),
        (Kind::IssueLabel, _) => defaults["color"] = "#bec2c8".into(),
        (Kind::Project, _) => {
            let planned = Entity::first(Entity::all(Kind::ProjectStatus), |it| it.text("type") == "planned")?;
            defaults["statusId"] = planned.as_ref().map(Entity::id).into();
        }
        _ => {}
    }
    let given = std::mem::take(&mut entity.fields);
    entity.merge(defaults);
    entity.merge(given.into());
    finish(entity, now)
}

pub fn update(mut entity: Entity, input: &Value, now: Time) -> Result<Entity> {
    take(&mut entity, input)?;
    finish(entity, now)
}

pub fn issue_counter(team: &str) -> String {
    format!("issues/{}", records::part(team))
}

pub fn cycle_counter(team: &str) -> String {
    format!("cycles/{}", records::part(team))
}

/// Sets each field that is given, with references as ids and times in one form.
fn take(entity: &mut Entity, input: &Value) -> Result<()> {
    for (name, value) in input.as_object().into_iter().flatten().filter(|(name, _)| *name != "id") {
        match (name.as_str(), value) {
            ("addedLabelIds" | "removedLabelIds", Value::Null) => {}
            ("addedLabelIds" | "removedLabelIds", labels) => {
                let named = ids_of(Kind::IssueLabel, labels)?;
                let mut kept = Vec::from_iter(entity.ids("labelIds").filter(|id| !named.iter().any(|it| it == id)));
                kept.extend(named.iter().map(String::as_str).filter(|_| name == "addedLabelIds"));
                entity.set("labelIds", json!(kept));
            }
            (_, Value::Null) => entity.set(name, Value::Null),
            _ => entity.set(name, fit(name, value)?),
        }
    }
    Ok(())
}

fn fit(name: &str, value: &Value) -> Result<Value> {
    let text = value.as_str().unwrap_or_default();
    let time = || Time::parse(text).ok_or_else(|| refusal(format!("{name} must be a date or a time in ISO 8601.")));
    let longest = if matches!(name, "title" | "name") { LONGEST_NAME } else { LONGEST_TEXT };
    Ok(match (name, kind_of(name)) {
        (_, Some(kind)) if value.is_array() => ids_of(kind, value)?.into(),
        (_, Some(kind)) => Entity::require(kind, text)?.id().into(),
        _ if name.ends_with("At") => json!(time()?),
        _ if name.ends_with("Date") => time()?.to_the_second().split('T').next().into(),
        _ if text.chars().count() > longest => return Err(refusal(format!("{name} is over {longest} characters."))),
        ("priority", _) if value.as_u64().is_none_or(|priority| priority > 4) => {
            return Err(refusal("priority is 0 (none), 1 (urgent), 2 (high), 3 (medium) or 4 (low)."));
        }
        ("color", _)
            if !text
                .strip_prefix('#')
                .is_some_and(|hex| hex.len() == 6 && hex.chars().all(|it| it.is_ascii_hexdigit())) =>
        {
            return Err(refusal("color must be as in #5e6ad2."));
        }
        ("title" | "name", _) => text.trim().into(),
        _ => value.clone(),
    })
}

fn ids_of(kind: Kind, named: &Value) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for name in named.as_array().into_iter().flatten().filter_map(Value::as_str) {
        let id = Entity::require(kind, name)?.id().to_owned();
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// Checks the record as a whole, and saves it.
fn finish(mut entity: Entity, now: Time) -> Result<Entity> {
    let required: &[&str] = match entity.kind {
        Kind::Issue => &["title", "stateId"],
        Kind::Comment => &["issueId", "body"],
        Kind::IssueLabel => &["name"],
        Kind::Project => &["name", "statusId", "teamIds"],
        Kind::Cycle => &["startsAt", "endsAt"],
        _ => &[],
    };
    if let Some(blank) = required.iter().find(|field| entity.ids(field).all(|text| text.trim().is_empty())) {
        return Err(refusal(format!("{blank} must not be empty.")));
    }
    if let Some(why) = flaw(&entity)? {
        return Err(refusal(why));
    }
    if let Some(stage) = entity.follow(if entity.kind == Kind::Project { "statusId" } else { "stateId" })? {
        stamp(&mut entity, stage.text("type"), now);
    }
    entity.save(now)
}

/// Keeps the times at which an issue or a project began and ended in step with the type of its state.
pub fn stamp(entity: &mut Entity, stage: &str, now: Time) {
    for (field, its_stage) in [("startedAt", "started"), ("completedAt", "completed"), ("canceledAt", "canceled")] {
        let is_kept = its_stage == "started" && matches!(stage, "completed" | "canceled" | "paused");
        if stage == its_stage && entity.get(field).is_null() {
            entity.set(field, json!(now));
        } else if stage != its_stage && !is_kept {
            entity.set(field, Value::Null);
        }
    }
}

fn flaw(entity: &Entity) -> Result<Option<String>> {
    let is_another = |other: &Entity| other.id() != entity.id();
    let said = |is_so: bool, why: &str| Ok(is_so.then(|| why.to_owned()));
    match entity.kind {
        Kind::Issue => flaw_of_an_issue(entity),
        Kind::Cycle => said(entity.text("endsAt") <= entity.text("startsAt"), "A cycle must end after it starts."),
        Kind::IssueLabel => {
            let is_alike = |it: &Entity| it.text("name").to_lowercase() == entity.text("name").to_lowercase();
            let clashes = |it: &Entity| is_another(it) && is_alike(it) && it.get("teamId") == entity.get("teamId");
            said(
                Entity::first(Entity::all(Kind::IssueLabel), clashes)?.is_some(),
                "There is a label of that name already.",
            )
        }
        Kind::IssueRelation if entity.get("issueId") == entity.get("relatedIssueId") => {
            said(true, "An issue cannot be related to itself.")
        }
        Kind::IssueRelation => {
            let others = Entity::require(Kind::Issue, entity.text("issueId"))?.referrers(entity.kind, "issueId");
            let is_alike =
                |it: &Entity| ["relatedIssueId", "type"].iter().all(|field| it.get(field) == entity.get(field));
            said(Entity::first(others, is_alike)?.is_some(), "The issues have that relation already.")
        }
        _ => Ok(None),
    }
}

fn flaw_of_an_issue(issue: &Entity) -> Result<Option<String>> {
    if issue.ids("labelIds").count() > MOST_LABELS {
        return Ok(Some(format!("An issue has at most {MOST_LABELS} labels.")));
    }
    for (field, kind) in [("stateId", Kind::WorkflowState), ("cycleId", Kind::Cycle), ("labelIds", Kind::IssueLabel)] {
        for id in issue.ids(field) {
            if Entity::require(kind, id)?.ids("teamId").any(|team| team != issue.text("teamId")) {
                return Ok(Some(format!("{field}: {id} belongs to another team.")));
            }
        }
    }
    let mut ancestor = issue.follow("parentId")?;
    while let Some(parent) = ancestor.take_if(|parent| parent.id() != issue.id()) {
        ancestor = parent.follow("parentId")?;
    }
    Ok(ancestor.map(|_| "An issue cannot be its own ancestor.".to_owned()))
}
