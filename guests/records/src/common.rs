//! The steps that the tools of every kind share.

use records_core::{Args, Draft, Error, Record, Records, Result, Tool, time};
use serde_json::{Value, json};

/// Several servers have this tool, each under its own name.
pub const fn reload_schemas(name: &'static str) -> Tool {
    let about = "Checks that every schema and state machine can be read. Edits to them take effect without this.";
    Tool::read(name, "", about, |records, _| {
        let (schemas, state_machines) = records.check_definitions()?;
        Ok(json!({ "ok": true, "schemas": schemas, "state_machines": state_machines }))
    })
}

/// A new record of these arguments, and of the fields in `more`. Empty text is left out, as if it was not given.
pub fn draft(kind: &str, args: &Args, fields: &[&str], more: Value) -> Result<Draft> {
    let mut spec = args.pick(fields);
    for (field, value) in more.as_object().into_iter().flatten() {
        spec[field] = value.clone();
    }
    spec.as_object_mut().into_iter().for_each(|spec| spec.retain(|field, value| value != "" || field == "body"));
    let draft = Draft::new(kind, spec);
    match args.filled("slug_summary") {
        None => Ok(draft),
        Some(summary) if has_four_to_six_words(summary) => Ok(draft.slug(summary)),
        Some(_) => {
            Err(Error::new("The argument `slug_summary` must have 4 to 6 words. Leave it out to use the title."))
        }
    }
}

fn has_four_to_six_words(text: &str) -> bool {
    (4..=6).contains(&text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).count())
}

/// Creates a record and logs that.
pub fn create(records: &mut Records, draft: Draft, event: &str) -> Result<Record> {
    let record = records.create(draft)?;
    let summary = format!("Created {} '{}': '{}'", record.kind, record.id, record.title());
    records.log(event, &record, summary.trim_end_matches(": ''"), Value::Null)?;
    Ok(record)
}

/// What a tool that creates a record answers.
pub fn created(record: &Record) -> Value {
    let mut answer = json!({ "id": record.id, "path": record.path });
    for field in ["state", "name"].into_iter().filter(|field| !record.spec[field].is_null()) {
        answer[field] = record.spec[field].clone();
    }
    answer
}

/// Saves a record. If it has changed, that is logged as `event`.
pub fn save(records: &mut Records, record: &mut Record, event: Option<&str>) -> Result<Value> {
    let changes = records.save(record)?;
    let fields: Vec<_> = changes.as_object().into_iter().flatten().map(|(field, _)| field.as_str()).collect();
    if let Some(event) = event.filter(|_| !fields.is_empty()) {
        let summary = format!("Updated {} '{}': {}", record.kind, record.id, fields.join(", "));
        records.log(event, record, summary, json!({ "changes": changes }))?;
    }
    Ok(json!({ "ok": true, "id": record.id, "updated": fields }))
}

/// Sets the fields that were given on the record that the argument `id` names.
pub fn update(records: &mut Records, kind: &str, args: &Args, fields: &[&str], event: Option<&str>) -> Result<Value> {
    let mut record = records.get(kind, args.text("id"))?;
    record.merge(args.pick(fields));
    save(records, &mut record, event)
}

/// Moves a record to the state `to`, and logs that under `events`, as in `workitem`.
pub fn transition(records: &mut Records, record: &mut Record, to: &str, events: &str) -> Result<Value> {
    let (from, old_path) = (records.transition(record, to)?, record.path.clone());
    records.save(record)?;
    let summary = format!("Transitioned {} '{}' from '{from}' to '{to}'", record.kind, record.id);
    records.log(&format!("{events}.transitioned"), record, summary, json!({ "from_state": from, "to_state": to }))?;
    let has_moved = record.path != old_path;
    if has_moved {
        let summary = format!("Moved {} '{}' to {}", record.kind, record.id, record.path);
        let details = json!({ "from_path": old_path, "to_path": record.path });
        records.log(&format!("{events}.archive-moved"), record, summary, details)?;
    }
    Ok(json!({ "ok": true, "id": record.id, "from_state": from, "to_state": to, "path": record.path,
        "archived": has_moved }))
}

/// Sets a field to the time, unless it has one.
pub fn stamp_once(records: &Records, record: &mut Record, field: &str) {
    if record.spec[field].is_null() {
        record.set(field, records.now());
    }
}

/// The time in an argument, if that is given.
pub fn time_in(args: &Args, name: &str) -> Result<Option<i64>> {
    let unreadable = || Error::new(format!("The argument `{name}` must be like 2026-04-09 or 2026-04-09T16:52:27Z."));
    args.filled(name).map(|text| time::parse(text).ok_or_else(unreadable)).transpose()
}

/// Refuses fields of `spec` that are no times, or of which the second comes before the first.
pub fn check_period(args: &Args, spec: &Value, [first, second]: [&str; 2]) -> Result<()> {
    let is_given = time_in(args, first)?.is_some() | time_in(args, second)?.is_some();
    let day = |field: &str| Some(time::parse(spec[field].as_str()?)? / time::DAY);
    match day(first).zip(day(second)) {
        Some((start, end)) if is_given && end < start => Err(Error::new(format!("`{second}` is before `{first}`."))),
        _ => Ok(()),
    }
}

/// The whole ids of the records that a list argument names, all of which must exist. Null if there are none.
pub fn existing_ids(records: &Records, kind: &str, args: &Args, name: &str) -> Result<Value> {
    let ids = args.texts(name).into_iter().map(|id| Ok(records.get(kind, id)?.id)).collect::<Result<Vec<_>>>()?;
    Ok(if ids.is_empty() { Value::Null } else { ids.into() })
}

/// The whole id that an argument stands for, or else the argument as it is, since it may name what is kept elsewhere.
pub fn whole_id(records: &Records, kind: &str, args: &Args, name: &str) -> Result<Option<String>> {
    let Some(id) = args.optional(name) else { return Ok(None) };
    // `ROLE-qa` or `release` could well be meant as they are, but a word pair is part of a generated id.
    let is_generated =
        |part: &str| part.as_bytes().windows(2).any(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase());
    let found = if id.split('-').any(is_generated) { records.find(kind, id)? } else { None };
    Ok(Some(found.map_or_else(|| id.to_owned(), |record| record.id)))
}

pub fn with_warnings(mut answer: Value, warnings: Vec<String>) -> Value {
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }
    answer
}
