use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Args, Param, Response, Result, Time};

use super::SELECTION;
use super::boards::{BOARD, MOVED, NARROWING, RANKING, move_issues, of_the_board};
use super::search::on_a_board;
use crate::edit::Edit;
use crate::jql::{Field, Filter};
use crate::model::{Board, Issue, Scope, Sprint, SprintState};
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Route, bad_request, fields, show};

const PATH: &str = "/rest/agile/1.0/sprint/{sprintId}";
const ISSUES: &str = "/rest/agile/1.0/sprint/{sprintId}/issue";

const SPRINT: &[Param] = &[Param::integer("sprintId").required()];
const NAME: Param = Param::text("name").at_most(255);
const STATE: Param = Param::choice("state", SprintState::NAMES);
const PLAN: &[Param] = &[
    Param::text("goal").at_most(10_000),
    Param::text("startDate").at_most(64).doc("As in 2026-01-05T09:00:00.000Z."),
    Param::text("endDate").at_most(64),
];

pub const ROUTES: &[Route] = &[
    Route::get(
        "list_sprints",
        "/rest/agile/1.0/board/{boardId}/sprint",
        &[BOARD, &[Param::comma_text("state").doc("Any of future, active and closed, with commas.")], PAGING],
        list,
    )
    .tool("Lists a board's sprints."),
    Route::post(
        "create_sprint",
        "/rest/agile/1.0/sprint",
        &[&[NAME.required(), Param::integer("originBoardId").required()], PLAN],
        create,
    )
    .tool("Creates a future sprint on a scrum board."),
    Route::get("get_sprint", PATH, &[SPRINT], |call| Ok(Response::ok(show::sprint(&Site::of(call), &find(call)?))))
        .tool("Gets a sprint."),
    Route::post("update_sprint", PATH, &[SPRINT, &[NAME, STATE], PLAN], |call| update(call, find(call)?)).tool(
        "Edits, starts or closes a sprint. Starting needs both dates. Closing sends unfinished issues to the backlog.",
    ),
    // What a PUT leaves out is cleared.
    Route::put("update_sprint", PATH, &[SPRINT, &[NAME.required(), STATE.required()], PLAN], |call| {
        match find(call)? {
            closed @ Sprint { state: SprintState::Closed, .. } => {
                update(call, Sprint { goal: String::new(), ..closed })
            }
            open => update(call, Sprint { goal: String::new(), start: None, end: None, ..open }),
        }
    }),
    Route::delete("delete_sprint", PATH, &[SPRINT], delete),
    Route::get("list_sprint_issues", ISSUES, &[SPRINT, NARROWING, PAGING, SELECTION], |call| {
        on_a_board(call, [in_the_sprint(call)?])
    })
    .tool("Lists a sprint's issues, by rank."),
    Route::get(
        "list_sprint_issues",
        "/rest/agile/1.0/board/{boardId}/sprint/{sprintId}/issue",
        &[BOARD, SPRINT, NARROWING, PAGING, SELECTION],
        |call| on_a_board(call, [of_the_board(call)?, in_the_sprint(call)?]),
    ),
    Route::post("move_issues_to_sprint", ISSUES, &[SPRINT, MOVED, RANKING], |call| {
        let sprint = find(call)?;
        move_issues(call, |edit| edit.set_sprint(Some(&sprint)))
    })
    .tool("Moves issues into an active or future sprint, and out of any other."),
];

fn find(call: &Call) -> Result<Sprint> {
    Sprint::get(call.id("sprintId"))
}

fn in_the_sprint(call: &Call) -> Result<Filter> {
    Ok(Filter::among(Field::Sprint, [find(call)?.id.to_string()]))
}

fn scrum_board(id: u64) -> Result<Board> {
    Some(Board::get(id)?)
        .filter(|board| board.is_scrum)
        .ok_or_else(|| bad_request("The board does not support sprints"))
}

fn list(call: &Call) -> Result<Response> {
    let unknown =
        |name| bad_request(format!("The sprint state '{name}' does not exist. Use future, active or closed."));
    let states =
        fields::list(call, "state").into_iter().map(|name| SprintState::named(name).ok_or_else(|| unknown(name)));
    let (states, page) = (states.collect::<Result<Vec<_>>>()?, paging::page(call));
    let (site, index) = (Site::of(call), Sprint::index(scrum_board(call.id("boardId"))?.id));
    let sprints = if states.is_empty() {
        records::page(&index, Order::Rising, page)?
    } else {
        let all = records::within(&index, Order::Rising).collect::<Result<Vec<Sprint>>>()?;
        page.of(all.into_iter().filter(|sprint| states.contains(&sprint.state)).collect())
    };
    paging::values(call, &sprints, |sprint| Ok(show::sprint(&site, sprint)))
}

fn create(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut sprint = Sprint::blank(records::next("sprints")?, scrum_board(call.id("originBoardId"))?.id, site.now);
    revise(&mut sprint, call)?;
    records::save(&sprint).map(|()| Response::created(show::sprint(&site, &sprint)))
}

fn update(call: &Call, mut sprint: Sprint) -> Result<Response> {
    let (site, was) = (Site::to_change(call)?, sprint.state);
    let state = call.text("state").and_then(SprintState::named).unwrap_or(was);
    if state != was && state as u8 != was as u8 + 1 {
        let (from, to) = (was.name(), state.name());
        return Err(bad_request(format!("A sprint goes from future to active to closed, not from {from} to {to}.")));
    }
    let dates = |sprint: &Sprint| [&sprint.start, &sprint.end].map(|date| date.as_deref().and_then(Time::parse));
    let dates_before = dates(&sprint);
    sprint.state = state;
    revise(&mut sprint, call)?;
    if was == SprintState::Closed && dates(&sprint) != dates_before {
        return Err(bad_request("Only the name and the goal of a closed sprint can be changed."));
    }
    if was == SprintState::Active && state == SprintState::Closed {
        sprint.completed = Some(site.now);
        for mut issue in Scope::Sprint(sprint.id).all()? {
            issue.closed_sprints.extend(issue.sprint.take());
            records::save(&issue)?;
        }
    }
    records::save(&sprint).map(|()| Response::ok(show::sprint(&site, &sprint)))
}

/// Takes in a name, a goal and dates.
pub fn revise(sprint: &mut Sprint, request: &Args) -> Result<()> {
    if request.get("name").is_some() {
        request.filled("name")?.trim().clone_into(&mut sprint.name);
    }
    if let Some(goal) = request.text("goal") {
        goal.clone_into(&mut sprint.goal);
    }
    for (name, date) in [("startDate", &mut sprint.start), ("endDate", &mut sprint.end)] {
        if let Some(time) = request.time(name)? {
            let given = request.str(name).trim();
            *date = Some(if given.parse::<jiff::Timestamp>().is_ok() {
                given.to_owned()
            } else {
                time.to_the_millisecond()
            });
        }
    }
    match [&sprint.start, &sprint.end].map(|date| date.as_deref().and_then(Time::parse)) {
        [Some(start), Some(end)] if end <= start => {
            Err(bad_request("The startDate of a sprint must be before its endDate."))
        }
        [None, _] | [_, None] if sprint.state == SprintState::Active => {
            Err(bad_request("You must specify a startDate and an endDate for an active sprint."))
        }
        _ => Ok(()),
    }
}

fn delete(call: &Call) -> Result<Response> {
    let (site, sprint) = (Site::to_change(call)?, find(call)?);
    for Issue { id, .. } in Scope::Sprint(sprint.id).all()? {
        // Read again, since a subtask changes with its parent.
        let mut edit = Edit::open(&site, &id.to_string())?;
        edit.issue.sprint.take_if(|id| *id == sprint.id);
        edit.issue.closed_sprints.retain(|id| *id != sprint.id);
        edit.save()?;
    }
    records::remove(&sprint).map(|()| Response::empty(204))
}
