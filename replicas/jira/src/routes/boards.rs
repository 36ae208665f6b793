//! Boards, their backlogs, and moving issues about on them.

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::search::{JQL, on_a_board};
use super::{SELECTION, mentions};
use crate::edit::Edit;
use crate::jql::{Field, Filter};
use crate::model::{Board, Issue};
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Route, bad_request, show};

const MOST_MOVED: usize = 50;
const RANK_FIELD: i64 = 10_019;

pub const BOARD: &[Param] = &[Param::integer("boardId").required()];
pub const NARROWING: &[Param] = &[JQL, Param::choice("validateQuery", &["true"]).unlisted()];
pub const MOVED: &[Param] = &[Param::texts("issues").required().doc("Keys or ids, 50 at most.")];
pub const RANKING: &[Param] =
    &[Param::text("rankBeforeIssue"), Param::text("rankAfterIssue"), Param::integer("rankCustomFieldId")];
const FILTERS: &[Param] = &[
    Param::text("projectKeyOrId"),
    Param::choice("type", &["scrum", "kanban"]),
    Param::text("name").doc("Part of it."),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_boards", "/rest/agile/1.0/board", &[FILTERS, PAGING], list).tool("Lists boards."),
    Route::get("get_board", "/rest/agile/1.0/board/{boardId}", &[BOARD], |call| {
        Ok(Response::ok(show::board(&Site::of(call), &Board::get(call.id("boardId"))?)?))
    }),
    Route::get(
        "list_board_issues",
        "/rest/agile/1.0/board/{boardId}/issue",
        &[BOARD, NARROWING, PAGING, SELECTION],
        |call| on_a_board(call, [of_the_board(call)?]),
    ),
    Route::get(
        "list_backlog",
        "/rest/agile/1.0/board/{boardId}/backlog",
        &[BOARD, NARROWING, PAGING, SELECTION],
        |call| on_a_board(call, [of_the_board(call)?, Filter::InBacklog]),
    )
    .tool("Lists a board's unfinished issues that are in no active or future sprint, by rank."),
    Route::post("move_issues_to_backlog", "/rest/agile/1.0/backlog/issue", &[MOVED], |call| {
        move_issues(call, |edit| edit.set_sprint(None))
    })
    .tool("Takes issues out of their active or future sprints."),
    Route::post(
        "move_issues_to_backlog",
        "/rest/agile/1.0/backlog/{boardId}/issue",
        &[BOARD, MOVED, RANKING],
        |call| {
            Board::get(call.id("boardId"))?;
            move_issues(call, |edit| edit.set_sprint(None))
        },
    ),
    Route::put("rank_issues", "/rest/agile/1.0/issue/rank", &[MOVED, RANKING], |call| {
        match call.get("rankBeforeIssue").or(call.get("rankAfterIssue")) {
            Some(_) => move_issues(call, |_| Ok(())),
            None => Err(bad_request("Give rankBeforeIssue or rankAfterIssue.")),
        }
    }),
    Route::post(
        "move_issues_to_epic",
        "/rest/agile/1.0/epic/{epic}/issue",
        &[&[Param::text("epic")], MOVED],
        move_to_epic,
    ),
];

fn list(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let project =
        call.text("projectKeyOrId").map(|it| site.project(it)).transpose().map_err(|it| bad_request(it.message))?;
    let mut boards = records::under("boards/", Order::Rising).collect::<Result<Vec<Board>>>()?;
    boards.retain(|board| {
        project.is_none_or(|project| project.key == board.project)
            && call.text("type").is_none_or(|kind| kind == board.kind())
            && mentions([&board.name], call.str("name"))
    });
    paging::values(call, &paging::page(call).of(boards), |board| show::board(&site, board))
}

pub fn of_the_board(call: &Call) -> Result<Filter> {
    Ok(Filter::among(Field::Project, [Board::get(call.id("boardId"))?.project]))
}

/// The epic `none` takes them out of theirs.
fn move_to_epic(call: &Call) -> Result<Response> {
    let epic =
        Some(call.str("epic")).filter(|epic| *epic != "none").map(|epic| Site::of(call).issue(epic)).transpose()?;
    if let Some(other) = epic.as_ref().filter(|epic| epic.level() <= 0) {
        return Err(bad_request(format!("{} is not an epic.", other.name())));
    }
    move_issues(call, |edit| {
        edit.issue.parent = epic.as_ref().map(Issue::name);
        edit.check_hierarchy()
    })
}

/// Changes each of the call's `issues`, and ranks them in the order given if it says where.
pub fn move_issues(call: &Call, change: impl Fn(&mut Edit) -> Result<()>) -> Result<Response> {
    let (site, keys) = (Site::to_change(call)?, call.texts("issues").unwrap_or_default());
    if !(1..=MOST_MOVED).contains(&keys.len()) {
        return Err(bad_request(format!("issues must hold from 1 to {MOST_MOVED} keys or ids.")));
    }
    if call.integer("rankCustomFieldId").is_some_and(|id| id != RANK_FIELD) {
        return Err(bad_request(format!("rankCustomFieldId must be {RANK_FIELD}, which is the only rank field.")));
    }
    let mut beside = match (call.text("rankBeforeIssue"), call.text("rankAfterIssue")) {
        (Some(_), Some(_)) => return Err(bad_request("Give rankBeforeIssue or rankAfterIssue, not both.")),
        (Some(key), None) => Some((site.issue(key)?, Order::Falling)),
        (None, Some(key)) => Some((site.issue(key)?, Order::Rising)),
        (None, None) => None,
    };
    for key in keys {
        let named = |error: Error| Error::new(error.status, format!("{key}: {}", error.message));
        let mut edit = Edit::open(&site, key).map_err(named)?;
        change(&mut edit).map_err(named)?;
        if let Some((anchor, side)) = &beside {
            edit.rank_beside(anchor, *side)?;
        }
        let moved = edit.save()?;
        beside = beside.map(|_| (moved, Order::Rising));
    }
    Ok(Response::empty(204))
}
