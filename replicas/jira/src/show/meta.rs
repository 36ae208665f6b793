//! What may be filled in when an issue is created, edited or moved along.

use serde_json::{Map, Value, json};
use stagehost_replica_kit::Result;

use crate::catalog::{self, PRIORITIES, RESOLUTIONS, TYPES};
use crate::fields::{self, Field};
use crate::model::{Issue, Project, Transition};
use crate::show;
use crate::site::Site;

pub fn editing_screen(site: &Site) -> Value {
    json!({ "fields": screen(site, |field| !field.operations.is_empty()) })
}

pub fn creation_screen(site: &Site, project: &Project, issue_type: &str) -> Map<String, Value> {
    let mut fields = screen(site, |field| field.id == "project" || field.operations.contains(&"set"));
    fields["project"]["allowedValues"] = json!([show::project_in_brief(site, project)]);
    fields["issuetype"]["allowedValues"] = json!([show::entry(site, &TYPES, issue_type)]);
    fields["parent"]["required"] = (catalog::level(issue_type) < 0).into();
    fields
}

/// Those that are open to the issue now.
pub fn transitions(site: &Site, issue: &Issue, with_fields: bool) -> Result<Vec<Value>> {
    let describe = |transition: &Transition| {
        let mut shown = json!({
            "id": transition.id.to_string(),
            "name": transition.name,
            "to": show::status(site, &transition.to),
            "isAvailable": true,
        });
        if with_fields {
            let is_there =
                |field: &Field| !field.operations.is_empty() || (field.id == "resolution" && transition.to.is_done());
            shown["fields"] = screen(site, is_there).into();
        }
        shown
    };
    Ok(site.project(&issue.project)?.transitions_from(&issue.status).map(describe).collect())
}

fn screen(site: &Site, is_there: impl Fn(&Field) -> bool) -> Map<String, Value> {
    let describe = |field: &Field| {
        let mut shown = json!({
            "required": matches!(field.id, "summary" | "issuetype" | "project"),
            "schema": field.schema(),
            "name": field.name,
            "key": field.id,
            "fieldId": field.id,
            "hasDefaultValue": matches!(field.id, "priority" | "reporter" | "resolution"),
            "operations": if field.operations.is_empty() { &["set"] } else { field.operations },
        });
        if let Some(catalog) = [TYPES, PRIORITIES, RESOLUTIONS].iter().find(|catalog| catalog.resource == field.id) {
            shown["allowedValues"] = show::entries(site, catalog).into();
        }
        (field.id.to_owned(), shown)
    };
    fields::ALL.iter().filter(|field| is_there(field)).map(describe).collect()
}
