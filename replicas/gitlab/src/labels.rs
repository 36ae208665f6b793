//! Labels. Issues and merge requests hold their ids, so renaming or deleting one touches nothing else.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result};

use crate::lists::{self, PAGE, SEARCH};
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, joined, missing};

const USUAL_COLOR: &str = "#6699cc";
const COLOR_NAMES: &str = "aqua black blue brown cyan fuchsia gold gray green grey lime magenta maroon navy olive \
    orange pink purple red silver teal violet white yellow";

const NAME: &[Param] = &[Param::text("name").required().at_most(255)];
const COLOR: Param = Param::text("color").doc("As in #d9534f.");
const DESCRIPTION: Param = Param::text("description").at_most(10_000);
const CHANGES: &[Param] = &[Param::text("new_name").at_most(255), COLOR, DESCRIPTION];
/// The group has no labels of its own.
const ANCESTORS: Param = Param::boolean("include_ancestor_groups").unlisted();
const FILTERS: &[Param] = &[SEARCH, Param::boolean("with_counts"), ANCESTORS];

pub const ROUTES: &[Route] = &[
    Route::get("list_labels", in_project!("/labels"), &[PROJECT, FILTERS, PAGE], list).tool("Lists labels by name."),
    Route::get("get_label", in_project!("/labels/{name}"), &[PROJECT, NAME, &[ANCESTORS]], get),
    Route::post("create_label", in_project!("/labels"), &[PROJECT, NAME, &[COLOR.required(), DESCRIPTION]], create)
        .tool("Creates a label."),
    Route::put("update_label", in_project!("/labels/{name}"), &[PROJECT, NAME, CHANGES], update)
        .tool("Renames or changes a label."),
    Route::put("update_label", in_project!("/labels"), &[PROJECT, NAME, CHANGES], update),
    Route::delete("delete_label", in_project!("/labels/{name}"), &[PROJECT, NAME], delete)
        .tool("Deletes a label, also from what has it."),
    Route::delete("delete_label", in_project!("/labels"), &[PROJECT, NAME], delete),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub id: u64,
    pub project_id: u64,
    pub name: String,
    pub color: String,
    pub description: Option<String>,
}

impl Record for Label {
    fn key(&self) -> String {
        format!("labels/{}/{}", pad(self.project_id), pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(format!("labels/{}", self.project_id), place(&self.name))]
    }
}

/// Names differ by letter case, and may be longer than a key.
fn place(name: &str) -> String {
    crate::sha256(name.trim())
}

impl Label {
    pub fn load(project: u64, id: u64) -> Result<Option<Self>> {
        records::load(&format!("labels/{}/{}", pad(project), pad(id)))
    }

    pub fn named(project: u64, name: &str) -> Result<Option<Self>> {
        records::find(&format!("labels/{project}"), &place(name))
    }

    pub fn add(project_id: u64, name: &str, color: &str, description: Option<&str>) -> Result<Self> {
        let (name, color) = (free_name(project_id, name)?, checked_color(color)?);
        let label =
            Self { id: records::next("labels")?, project_id, name, color, description: description.map(Into::into) };
        records::save(&label).map(|()| label)
    }

    /// It is made if there is none.
    pub fn id_of(project: u64, name: &str) -> Result<u64> {
        Ok(Self::named(project, name)?.map_or_else(|| Self::add(project, name, USUAL_COLOR, None), Ok)?.id)
    }

    pub fn show(&self) -> Value {
        json!({
            "id": self.id, "name": self.name, "color": self.color, "text_color": "#FFFFFF",
            "description": self.description, "subscribed": false, "priority": null, "is_project_label": true,
        })
    }

    fn of(call: &Call, scope: &Scope) -> Result<Self> {
        let (project, name) = (scope.project.id, call.str("name"));
        let found = match (Self::named(project, name)?, name.parse()) {
            (None, Ok(id)) => Self::load(project, id)?,
            (by_name, _) => by_name,
        };
        found.ok_or_else(|| missing("Label"))
    }
}

fn free_name(project: u64, name: &str) -> Result<String> {
    if name.trim().is_empty() || name.contains(',') || name.chars().count() > 255 {
        return Err(Error::invalid("name", "a label's name takes 1 to 255 characters, and no comma"));
    }
    Label::named(project, name)?.map_or(Ok(name.trim().into()), |_| Err(Error::conflict("Label already exists")))
}

fn checked_color(color: &str) -> Result<String> {
    let is_hex = |digits: &str| matches!(digits.len(), 3 | 6) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let color = color.trim();
    if color.strip_prefix('#').is_some_and(is_hex) || COLOR_NAMES.split(' ').any(|it| it.eq_ignore_ascii_case(color)) {
        return Ok(color.into());
    }
    Err(Error::invalid("color", "color must be a valid color code, as in #d9534f"))
}

fn list(call: &Call) -> Result<Response> {
    let project = Scope::of(call)?.project.id;
    let mut labels: Vec<Label> =
        records::under(&format!("labels/{}/", pad(project)), Order::Rising).collect::<Result<_>>()?;
    labels.retain(|label| lists::is_found(call, &[&label.name, label.description.as_deref().unwrap_or_default()]));
    labels.sort_by_key(|label| label.name.to_lowercase());
    lists::of(call, labels, |label| {
        if !call.is("with_counts") {
            return Ok(label.show());
        }
        let count = |kind: &str, state: &str| records::count(&format!("{kind}/{project}/{state}/{}", label.id));
        let counts = json!({
            "open_issues_count": count("issues", "opened")?, "closed_issues_count": count("issues", "closed")?,
            "open_merge_requests_count": count("merge_requests", "opened")?,
        });
        Ok(joined(label.show(), counts))
    })
}

fn get(call: &Call) -> Result<Response> {
    Ok(Response::ok(Label::of(call, &Scope::of(call)?)?.show()))
}

fn create(call: &Call) -> Result<Response> {
    let project = Scope::needing(call, Level::REPORTER, "manage labels")?.project.id;
    Ok(Response::created(Label::add(project, call.str("name"), call.str("color"), call.text("description"))?.show()))
}

fn update(call: &Call) -> Result<Response> {
    let mut label = Label::of(call, &Scope::needing(call, Level::REPORTER, "manage labels")?)?;
    if let Some(name) = call.text("new_name").filter(|name| name.trim() != label.name) {
        label.name = free_name(label.project_id, name)?;
    }
    label.color = call.text("color").map_or(Ok(label.color), checked_color)?;
    label.description = call.text("description").map(str::to_owned).or(label.description);
    records::save(&label).map(|()| Response::ok(label.show()))
}

fn delete(call: &Call) -> Result<Response> {
    let label = Label::of(call, &Scope::needing(call, Level::REPORTER, "manage labels")?)?;
    records::remove(&label).map(|()| Response::empty(204))
}
