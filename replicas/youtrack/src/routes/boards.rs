//! Agile boards and their sprints.

use stagehost_replica_kit::{Error, Param, Response, Result, Time, records};

use super::{FIELDS, ISSUE, PAGE, Reference, SENT, issue_of, one, page, time_of};
use crate::entity::Entity;
use crate::issue::{Issue, LONGEST_TEXT};
use crate::model::{Agile, Sprint, SprintInfo};
use crate::{Call, Route};

const AGILE: &[Param] = &[Param::text("agileId").required()];
const SPRINT: &[Param] = &[AGILE[0], Param::text("sprintId").required()];
const CONTENT: &[Param] = &[
    Param::text("name").at_most(255),
    Param::text("goal").nullable().at_most(LONGEST_TEXT),
    Param::integer("start").nullable(),
    Param::integer("finish").nullable(),
    Param::boolean("archived"),
];
const AN_ISSUE: &[Param] = &[Param::text("id"), Param::text("idReadable")];

pub const ROUTES: &[Route] = &[
    Route::get("list_agiles", "/api/agiles", &[PAGE], |call| page(call, Agile::all(""), Entity::Agile)),
    Route::get("get_agile", "/api/agiles/{agileId}", &[AGILE, FIELDS], |call| {
        one(call, Entity::Agile(board_of(call)?))
    }),
    Route::get("list_sprints", "/api/agiles/{agileId}/sprints", &[AGILE, PAGE], |call| {
        page(call, Sprint::all(&board_of(call)?.id), Entity::Sprint)
    }),
    Route::post("create_sprint", "/api/agiles/{agileId}/sprints", &[AGILE, CONTENT, SENT], |call| {
        call.filled("name")?;
        change(call, Sprint::create(SprintInfo { agile: board_of(call)?.id, ..SprintInfo::default() })?)
    }),
    Route::get("get_sprint", "/api/agiles/{agileId}/sprints/{sprintId}", &[SPRINT, FIELDS], |call| {
        one(call, Entity::Sprint(sprint_of(call)?))
    }),
    Route::post("update_sprint", "/api/agiles/{agileId}/sprints/{sprintId}", &[SPRINT, CONTENT, SENT], |call| {
        change(call, sprint_of(call)?)
    }),
    Route::get("list_sprint_issues", "/api/agiles/{agileId}/sprints/{sprintId}/issues", &[SPRINT, PAGE], |call| {
        page(call, Issue::in_sprint(&sprint_of(call)?.id), Entity::from)
    }),
    Route::post(
        "add_sprint_issue",
        "/api/agiles/{agileId}/sprints/{sprintId}/issues",
        &[SPRINT, AN_ISSUE, SENT],
        |call| {
            let mut issue = Reference::of_the_body(call, "idReadable")?.issue()?;
            issue.move_to(&sprint_of(call)?)?;
            issue.save(Time::now()).and_then(|()| one(call, issue.into()))
        },
    ),
    Route::get("list_issue_sprints", "/api/issues/{issueId}/sprints", &[ISSUE, PAGE], |call| {
        page(call, issue_of(call)?.sprints.iter().map(|id| Sprint::get(id)), Entity::Sprint)
    }),
];

fn board_of(call: &Call) -> Result<Agile> {
    Agile::get(call.str("agileId"))
}

fn sprint_of(call: &Call) -> Result<Sprint> {
    Sprint::get_in(&board_of(call)?.id, call.str("sprintId"))
}

fn change(call: &Call, mut sprint: Sprint) -> Result<Response> {
    let SprintInfo { name, goal, start, finish, is_archived, .. } = &mut sprint.of;
    if call.get("name").is_some() {
        *name = call.filled("name")?.trim().into();
        if Sprint::meant(Some(&board_of(call)?), name)?.is_some_and(|other| other.id != sprint.id) {
            return Err(Error::invalid("name", format!("The board has a sprint named {name} already.")));
        }
    }
    if call.get("goal").is_some() {
        *goal = call.text("goal").map(str::to_owned);
    }
    for (key, time) in [("start", &mut *start), ("finish", &mut *finish)] {
        if call.get(key).is_some() {
            *time = time_of(call, key)?;
        }
    }
    if start.zip(*finish).is_some_and(|(start, finish)| finish < start) {
        return Err(Error::invalid("finish", "A sprint cannot finish before it starts."));
    }
    *is_archived = call.boolean("archived").unwrap_or(*is_archived);
    records::save(&sprint).and_then(|()| one(call, Entity::Sprint(sprint)))
}
