//! Milestones.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record};
use stagehost_replica_kit::{Page, Param, Response, Result, Time};

use super::{STATE, STATE_FILTER, TITLE};
use crate::people::Person;
use crate::scope::{DIRECTION, LONGEST_BODY, REPO, Scope, index, key, set_text, taken};
use crate::shapes::time;
use crate::{Call, Route};

const MILESTONE: &[Param] = &[Param::integer("milestone_number").required()];
const FIELDS: &[Param] =
    &[STATE, Param::text("description").nullable().at_most(LONGEST_BODY), Param::text("due_on").nullable()];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_milestones", "/repos/{owner}/{repo}/milestones",
        &[REPO, &[STATE_FILTER, Param::choice("sort", &["due_on"]), DIRECTION], Page::PARAMS], list),
    Route::post("create_milestone", "/repos/{owner}/{repo}/milestones", &[REPO, &[TITLE.required()], FIELDS], create),
    Route::get("get_milestone", "/repos/{owner}/{repo}/milestones/{milestone_number}", &[REPO, MILESTONE], get),
    Route::patch("update_milestone", "/repos/{owner}/{repo}/milestones/{milestone_number}",
        &[REPO, MILESTONE, &[TITLE], FIELDS], update),
    Route::delete("delete_milestone", "/repos/{owner}/{repo}/milestones/{milestone_number}",
        &[REPO, MILESTONE], delete),
];

#[derive(Serialize, Deserialize)]
pub struct Milestone {
    repo: u64,
    pub number: u64,
    id: u64,
    pub title: String,
    description: Option<String>,
    creator: Person,
    due_on: Option<Time>,
    created_at: Time,
    updated_at: Time,
    closed_at: Option<Time>,
}

impl Record for Milestone {
    fn key(&self) -> String {
        key("milestones", self.repo, self.number)
    }
}

impl Milestone {
    pub fn find(here: &Scope, number: u64) -> Result<Option<Self>> {
        records::load(&key("milestones", here.repo.id, number))
    }

    pub fn all(here: &Scope) -> Result<Vec<Self>> {
        records::under(&here.prefix("milestones"), Order::Rising).collect()
    }

    fn of(here: &Scope, call: &Call) -> Result<Self> {
        here.load("milestones", "milestone", call.id("milestone_number"))
    }

    fn state(&self) -> &'static str {
        if self.closed_at.is_none() { "open" } else { "closed" }
    }

    fn edit(mut self, here: &Scope, call: &Call) -> Result<Value> {
        if call.get("title").is_some() {
            self.title = call.filled("title")?.into();
            if Self::all(here)?.iter().any(|other| other.id != self.id && other.title == self.title) {
                return Err(taken("title", &self.title));
            }
        }
        set_text(&mut self.description, call, "description");
        if call.get("due_on").is_some() {
            self.due_on = call.time("due_on")?;
        }
        if let Some(state) = call.text("state").filter(|state| *state != self.state()) {
            self.closed_at = (state == "closed").then_some(here.now);
        }
        self.updated_at = here.now;
        records::save(&self)?;
        self.show(here)
    }

    fn show(&self, here: &Scope) -> Result<Value> {
        let Self { id, number, .. } = self;
        let count = |state| records::count(&index("in-milestone", self.repo, format!("{number}/{state}")));
        let url = format!("{}/milestones/{number}", here.url);
        Ok(json!({
            "id": id, "node_id": format!("MI_{id}"), "number": number, "title": self.title, "state": self.state(),
            "description": self.description, "creator": self.creator.show(&here.links), "due_on": time(self.due_on),
            "open_issues": count("open")?, "closed_issues": count("closed")?, "created_at": time(self.created_at),
            "updated_at": time(self.updated_at), "closed_at": time(self.closed_at), "url": url,
            "labels_url": format!("{url}/labels"), "html_url": format!("{}/milestone/{number}", here.html),
        }))
    }
}

pub fn show_number(here: &Scope, number: Option<u64>) -> Result<Value> {
    let milestone = number.map(|number| Milestone::find(here, number)).transpose()?.flatten();
    milestone.map_or(Ok(Value::Null), |milestone| milestone.show(here))
}

fn list(call: &Call) -> Result<Response> {
    let (here, state) = (Scope::to_read(call)?, call.text("state").unwrap_or("open"));
    let mut milestones = Milestone::all(&here)?;
    milestones.retain(|milestone| state == "all" || state == milestone.state());
    milestones.sort_by_key(|milestone| milestone.due_on);
    if call.str("direction") == "desc" {
        milestones.reverse();
    }
    Page::numbered(call, 30).of(milestones).respond(call, |milestone| milestone.show(&here))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Milestone::of(&here, call)?.show(&here).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let blank = Milestone {
        repo: here.repo.id,
        number: records::next(&format!("milestones/{}", here.repo.id))?,
        id: records::next("milestones")?,
        title: String::new(),
        description: None,
        creator: here.user.person.clone(),
        due_on: None,
        created_at: here.now,
        updated_at: here.now,
        closed_at: None,
    };
    blank.edit(&here, call).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    Milestone::of(&here, call)?.edit(&here, call).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    records::remove(&Milestone::of(&Scope::to_write(call)?, call)?).map(|()| Response::empty(204))
}
