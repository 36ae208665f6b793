//! What each field may be set to.

use serde_json::{Map, Value};
use stagehost_replica_kit::{Args, Error, Result, Time};

use super::Edit;
use super::references::{choice, resolve};
use super::requests::nested;
use crate::bad_field;
use crate::catalog::{PRIORITIES, RESOLUTIONS, TYPES};
use crate::fields::{POINTS, SPRINT};
use crate::model::{Issue, Sprint, User};
use crate::text::{self, Text};

const LONGEST_NAME: usize = 255;
const MOST_LABELS: usize = 1_000;
const MOST_PROPERTIES: usize = 100;

impl Edit<'_> {
    pub fn set(&mut self, field: &str, value: &Value) -> Result<()> {
        let issue = &mut self.issue;
        match field {
            "summary" => issue.summary = summary(value)?,
            "description" => issue.description = Text::read(field, value, self.site.has_documents)?,
            "issuetype" => issue.kind = choice(field, value, &TYPES)?,
            "priority" if value.is_null() => issue.priority = "Medium".into(),
            "priority" => issue.priority = choice(field, value, &PRIORITIES)?,
            "resolution" if issue.status.is_done() => issue.resolution = Some(choice(field, value, &RESOLUTIONS)?),
            "resolution" if value.is_null() => {}
            "assignee" => issue.assignee = person(field, value)?,
            "reporter" => {
                issue.reporter = person(field, value)?.ok_or_else(|| bad_field(field, "Reporter is required."))?;
            }
            "parent" => issue.parent = parent(value)?,
            "duedate" => issue.due = due_date(value)?,
            POINTS => issue.points = points(value)?,
            SPRINT => self.set_sprint(sprint(value)?.as_ref())?,
            "labels" if value.is_null() || value.is_array() => {
                issue.labels.clear();
                value.as_array().into_iter().flatten().try_for_each(|label| self.add_label(label))?;
            }
            "labels" => return Err(bad_field(field, "The value must be an array of strings.")),
            _ => return Err(not_on_the_screen(field)),
        }
        Ok(())
    }

    pub(super) fn add_label(&mut self, value: &Value) -> Result<()> {
        let (labels, label) = (&mut self.issue.labels, label(value)?);
        if let Err(place) = labels.binary_search(&label) {
            labels.insert(place, label);
        }
        match labels.len() <= MOST_LABELS {
            true => Ok(()),
            false => Err(bad_field("labels", format!("An issue can have {MOST_LABELS} labels at most."))),
        }
    }

    pub(super) fn remove_label(&mut self, value: &Value) -> Result<()> {
        let label = label(value)?;
        self.issue.labels.retain(|other| *other != label);
        Ok(())
    }
}

pub(super) fn not_on_the_screen(field: &str) -> Error {
    let hint = match field {
        "status" => " Use a transition.",
        "resolution" => " Only an issue in a done status has one.",
        _ => "",
    };
    bad_field(field, format!("Field '{field}' cannot be set. It is not on the appropriate screen, or unknown.{hint}"))
}

/// Takes in a request's `properties`, which is a list of `{key, value}`.
pub(super) fn with_properties(properties: &mut Map<String, Value>, request: &Args) -> Result<()> {
    let Some(given) = request.get("properties") else { return Ok(()) };
    for property in given.as_array().ok_or_else(|| bad_field("properties", "The value must be an array."))? {
        let property = nested("properties", property, &["key", "value"])?;
        with_property(properties, property.str("key"), property.get("value").unwrap_or(&Value::Null))?;
    }
    Ok(())
}

fn with_property(properties: &mut Map<String, Value>, key: &str, value: &Value) -> Result<()> {
    if !(1..=LONGEST_NAME).contains(&key.chars().count()) || value.is_null() {
        return Err(bad_field(
            "properties",
            format!("A property needs a value, and a key of 1 to {LONGEST_NAME} characters."),
        ));
    }
    text::check_size("properties", value)?;
    properties.insert(key.to_owned(), value.clone());
    match properties.len() <= MOST_PROPERTIES {
        true => Ok(()),
        false => Err(bad_field("properties", format!("There can be {MOST_PROPERTIES} properties at most."))),
    }
}

fn summary(value: &Value) -> Result<String> {
    let problem = match value.as_str().map(str::trim) {
        None if !value.is_null() => "Operation value must be a string",
        None | Some("") => "You must specify a summary of the issue.",
        Some(text) if text.contains(['\n', '\r']) => "The summary is invalid because it contains newline characters.",
        Some(text) if text.chars().count() > LONGEST_NAME => "Summary can't exceed 255 characters.",
        Some(text) => return Ok(text.to_owned()),
    };
    Err(bad_field("summary", problem))
}

fn label(value: &Value) -> Result<String> {
    let problem = match value.as_str().map(str::trim) {
        None | Some("") => "A label must be a string that is not empty.".into(),
        Some(text) if text.chars().count() > LONGEST_NAME => "A label can't exceed 255 characters.".into(),
        Some(text) if text.contains(char::is_whitespace) => {
            format!("The label '{text}' contains spaces which is invalid.")
        }
        Some(text) => return Ok(text.to_owned()),
    };
    Err(bad_field("labels", problem))
}

fn person(field: &str, value: &Value) -> Result<Option<String>> {
    resolve(field, value, &["accountId", "id"], |account| match User::find(account)? {
        Some(user) if field == "assignee" && !user.may_write() => {
            Err(bad_field(field, format!("User '{account}' cannot be assigned issues.")))
        }
        Some(user) => Ok(Some(user.account)),
        // -1 is the project's default assignee, who is nobody.
        None if matches!(account, "" | "-1") => Ok(None),
        None => Err(bad_field(field, format!("User '{account}' does not exist."))),
    })
}

fn parent(value: &Value) -> Result<Option<String>> {
    // Jira's way to remove a parent in `update`.
    let value = if value["none"] == true { &Value::Null } else { value };
    resolve("parent", value, &["key", "id"], |wanted| {
        let missing = || bad_field("parent", format!("Could not find issue by id or key: '{wanted}'."));
        Ok(Some(Issue::find(wanted)?.ok_or_else(missing)?.name()))
    })
}

fn due_date(value: &Value) -> Result<Option<Time>> {
    match value.as_str().map(str::trim).filter(|text| text.len() == "2026-01-31".len()).and_then(Time::parse) {
        None if !value.is_null() && value != "" => {
            Err(bad_field("duedate", "Error parsing date string. Write it as 2026-01-31."))
        }
        date => Ok(date),
    }
}

fn points(value: &Value) -> Result<Option<f64>> {
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.abs() < 1e14) {
        None if !value.is_null() => Err(bad_field(POINTS, "Operation value must be a number below 100 trillion")),
        number => Ok(number),
    }
}

fn sprint(value: &Value) -> Result<Option<Sprint>> {
    match value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(id) => Sprint::get(id).map(Some).map_err(|error| bad_field(SPRINT, error.message)),
        None if value.is_null() => Ok(None),
        None => Err(bad_field(SPRINT, "Number value expected as the Sprint id.")),
    }
}
