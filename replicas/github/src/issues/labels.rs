//! A repository's labels, and those that an issue has.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, part};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, encode};

use super::{ISSUE, Issue};
use crate::scope::{REPO, Scope, index, key, set_text, taken};
use crate::{Call, Route};

const NAME: &[Param] = &[Param::text("name").required()];
const LOOKS: &[Param] =
    &[Param::text("color").doc("As in d73a4a."), Param::text("description").nullable().at_most(100)];
const LABELS: &[Param] = &[Param::texts("labels").required().whole_body()];
const MOST_LABELS: usize = 100;

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_labels", "/repos/{owner}/{repo}/labels",
        &[REPO, Page::PARAMS], list).tool("Lists a repository's labels."),
    Route::post("create_label", "/repos/{owner}/{repo}/labels", &[REPO, NAME, LOOKS], create).tool("Creates a label."),
    Route::get("get_label", "/repos/{owner}/{repo}/labels/{name*}", &[REPO, NAME], get),
    Route::patch("update_label", "/repos/{owner}/{repo}/labels/{name*}",
        &[REPO, NAME, &[Param::text("new_name")], LOOKS], update),
    Route::delete("delete_label", "/repos/{owner}/{repo}/labels/{name*}", &[REPO, NAME], delete),
    Route::get("list_issue_labels", "/repos/{owner}/{repo}/issues/{issue_number}/labels",
        &[REPO, ISSUE, Page::PARAMS], list_on_issue)
        .tool("Lists the labels on an issue or a pull request."),
    Route::post("add_issue_labels", "/repos/{owner}/{repo}/issues/{issue_number}/labels",
        &[REPO, ISSUE, LABELS], |call| relabel(call, true))
        .tool("Adds labels to an issue or a pull request. One that does not exist is created."),
    Route::put("set_issue_labels", "/repos/{owner}/{repo}/issues/{issue_number}/labels",
        &[REPO, ISSUE, LABELS], |call| relabel(call, false))
        .tool("Replaces the labels on an issue or a pull request."),
    Route::delete("remove_all_issue_labels", "/repos/{owner}/{repo}/issues/{issue_number}/labels", &[REPO, ISSUE],
        |call| relabel(call, false).map(|_| Response::empty(204)))
        .tool("Takes every label off an issue or a pull request."),
    Route::delete("remove_issue_label", "/repos/{owner}/{repo}/issues/{issue_number}/labels/{name*}",
        &[REPO, ISSUE, NAME], detach)
        .tool("Takes one label off an issue or a pull request."),
];

/// What GitHub gives a new repository.
const STOCK: [(&str, &str, &str); 9] = [
    ("bug", "d73a4a", "Something isn't working"),
    ("documentation", "0075ca", "Improvements or additions to documentation"),
    ("duplicate", "cfd3d7", "This issue or pull request already exists"),
    ("enhancement", "a2eeef", "New feature or request"),
    ("good first issue", "7057ff", "Good for newcomers"),
    ("help wanted", "008672", "Extra attention is needed"),
    ("invalid", "e4e669", "This doesn't seem right"),
    ("question", "d876e3", "Further information is requested"),
    ("wontfix", "ffffff", "This will not be worked on"),
];

#[derive(Serialize, Deserialize)]
pub struct Label {
    pub repo: u64,
    pub id: u64,
    pub name: String,
    pub color: String,
    pub description: Option<String>,
    pub is_default: bool,
}

impl Record for Label {
    fn key(&self) -> String {
        key("labels", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(index("labels", self.repo, "by-name"), part(&self.name))]
    }
}

impl Label {
    pub fn add(here: &Scope, name: &str, color: Option<&str>, description: Option<&str>) -> Result<Self> {
        let id = records::next("labels")?;
        let (name, color) = (free_name(here, name, id)?, hex_color(color.unwrap_or("ededed"))?);
        let is_default = STOCK.iter().any(|stock| (stock.0, stock.1) == (&name, &color));
        let label =
            Self { repo: here.repo.id, id, name, color, description: description.map(str::to_owned), is_default };
        records::save(&label).map(|()| label)
    }

    pub fn find(here: &Scope, name: &str) -> Result<Option<Self>> {
        records::find(&index("labels", here.repo.id, "by-name"), &part(name.trim()))
    }

    fn of(here: &Scope, call: &Call) -> Result<Self> {
        Self::find(here, call.str("name"))?.ok_or_else(|| here.lacks(format!("label {}", call.str("name"))))
    }

    fn show(&self, here: &Scope) -> Value {
        json!({
            "id": self.id, "node_id": format!("LA_{}", self.id), "name": self.name, "color": self.color,
            "description": self.description, "default": self.is_default, "archived_at": null, "archived_by": null,
            "url": format!("{}/labels/{}", here.url, encode(&self.name)),
        })
    }
}

fn free_name(here: &Scope, name: &str, id: u64) -> Result<String> {
    let name = name.trim();
    if !(1..=50).contains(&name.chars().count()) || name.contains(char::is_control) {
        return Err(Error::invalid("name", "a label's name must be 1 to 50 characters on one line"));
    }
    if Label::find(here, name)?.is_some_and(|other| other.id != id) {
        Err(taken("name", name))
    } else {
        Ok(name.into())
    }
}

fn hex_color(given: &str) -> Result<String> {
    let color = given.trim_start_matches('#');
    match color.len() == 6 && color.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        true => Ok(color.into()),
        false => Err(Error::invalid("color", "color must be six hexadecimal digits, as in d73a4a")),
    }
}

pub fn add_the_stock_ones(here: &Scope) -> Result<()> {
    STOCK.iter().try_for_each(|(name, color, meaning)| Label::add(here, name, Some(color), Some(meaning)).map(drop))
}

pub fn with_ids(repo: u64, ids: &[u64]) -> Result<Vec<Label>> {
    ids.iter().filter_map(|id| records::load(&key("labels", repo, *id)).transpose()).collect()
}

pub fn show_ids(here: &Scope, ids: &[u64]) -> Result<Value> {
    Ok(with_ids(here.repo.id, ids)?.iter().map(|label| label.show(here)).collect())
}

/// Puts labels on an issue, and creates those that the repository lacks.
pub fn attach(here: &Scope, issue: &mut Issue, names: &[impl AsRef<str>]) -> Result<()> {
    issue.labels = with_ids(issue.repo, &issue.labels)?.iter().map(|label| label.id).collect();
    for name in names.iter().map(AsRef::as_ref) {
        let id = Label::find(here, name)?.map_or_else(|| Label::add(here, name, None, None), Ok)?.id;
        if !issue.labels.contains(&id) {
            issue.labels.push(id);
        }
        if issue.labels.len() > MOST_LABELS {
            return Err(Error::invalid("labels", format!("an issue has {MOST_LABELS} labels at most")));
        }
    }
    Ok(())
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let labels = records::page(&index("labels", here.repo.id, "by-name"), Order::Rising, Page::numbered(call, 30))?;
    labels.respond(call, |label: &Label| Ok(label.show(&here)))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Label::of(&here, call)?.show(&here)))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    Ok(Response::created(
        Label::add(&here, call.str("name"), call.text("color"), call.text("description"))?.show(&here),
    ))
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut label = Label::of(&here, call)?;
    label.name = free_name(&here, call.text("new_name").unwrap_or(&label.name), label.id)?;
    label.color = call.text("color").map_or(Ok(label.color), hex_color)?;
    set_text(&mut label.description, call, "description");
    records::save(&label).map(|()| Response::ok(label.show(&here)))
}

fn delete(call: &Call) -> Result<Response> {
    records::remove(&Label::of(&Scope::to_write(call)?, call)?).map(|()| Response::empty(204))
}

fn list_on_issue(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let labels = with_ids(here.repo.id, &Issue::of(&here, call)?.labels)?;
    Page::numbered(call, 30).of(labels).respond(call, |label| Ok(label.show(&here)))
}

fn relabel(call: &Call, keeps_the_old: bool) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut issue = Issue::of(&here, call)?;
    issue.labels.retain(|_| keeps_the_old);
    attach(&here, &mut issue, &call.texts("labels").unwrap_or_default())?;
    issue.touch(&here)?;
    show_ids(&here, &issue.labels).map(Response::ok)
}

fn detach(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut issue = Issue::of(&here, call)?;
    let label = Label::find(&here, call.str("name"))?.filter(|label| issue.labels.contains(&label.id));
    let label = label.ok_or_else(|| Error::not_found("Label does not exist"))?;
    issue.labels.retain(|id| *id != label.id);
    issue.touch(&here)?;
    show_ids(&here, &issue.labels).map(Response::ok)
}
