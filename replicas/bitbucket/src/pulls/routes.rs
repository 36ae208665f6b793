//! Opening, reading and reviewing pull requests.

use serde_json::Value;
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Param, Response, Result, git, parse};

use super::{PULL, Pull, Side, State, Verdict, index};
use crate::code::{commits, diffs};
use crate::comments::LONGEST_TEXT;
use crate::lists::{self, FILTERED, PAGE};
use crate::people::{Level, User};
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, refusal, statuses};

macro_rules! in_pull {
    ($($part:literal)?) => { in_repository!("/pullrequests/{pull_request_id}" $(, $part)?) };
}
pub(super) use in_pull;

const STATE: &[Param] =
    &[Param::comma_text("state").doc("OPEN, which is the default, MERGED or DECLINED, or several.")];
const CONTENT: &[Param] = &[
    Param::text("title").at_most(255),
    Param::text("description").at_most(LONGEST_TEXT),
    Param::object("destination"),
    Param::objects("reviewers"),
    Param::boolean("close_source_branch"),
    Param::boolean("draft"),
];
/// Bitbucket reads no body here, and some clients send these.
const IDLE: &[Param] =
    &[Param::any("approved").unlisted(), Param::any("request-changes").unlisted(), Param::any("id").unlisted()];

pub const ROUTES: &[Route] = &[
    Route::get("list_pull_requests", in_repository!("/pullrequests"), &[REPOSITORY, STATE, PAGE, FILTERED], list)
        .tool("Lists pull requests, newest first."),
    Route::post(
        "create_pull_request",
        in_repository!("/pullrequests"),
        &[REPOSITORY, &[Param::object("source").required()], CONTENT],
        |call| {
            let scope = Scope::of(call)?;
            scope.need(Level::Write, "open a pull request")?;
            call.filled("title")?;
            let pull = Pull::open(
                &scope,
                branch(call, "source").unwrap_or_default(),
                branch(call, "destination").unwrap_or(&scope.repo.main),
            )?;
            change(call, &scope, pull).map(Response::created)
        },
    ),
    Route::get("get_pull_request", in_pull!(), &[PULL], |call| {
        Pull::of(call).and_then(|(scope, pull)| pull.show(&scope)).map(Response::ok)
    })
    .tool("Gets a pull request, with its reviewers' verdicts."),
    Route::put("update_pull_request", in_pull!(), &[PULL, CONTENT], |call| {
        let (scope, pull) = Pull::to_change(call)?;
        scope.need(Level::Write, "change a pull request")?;
        change(call, &scope, pull).map(Response::ok)
    }),
    Route::get("get_pull_request_diff", in_pull!("/diff"), &[PULL], |call| {
        Pull::of(call).and_then(|(scope, pull)| diffs::text(&scope, &pull.sides(&scope)?))
    }),
    Route::get("get_pull_request_diffstat", in_pull!("/diffstat"), &[PULL, PAGE], |call| {
        Pull::of(call).and_then(|(scope, pull)| diffs::statistics(call, &scope, &pull.sides(&scope)?))
    }),
    Route::get("list_pull_request_commits", in_pull!("/commits"), &[PULL, PAGE], |call| {
        let (scope, pull) = Pull::of(call)?;
        commits::respond(call, &scope, &git::between(Some(&pull.destination.commit), &pull.source.commit))
    }),
    Route::get("list_pull_request_statuses", in_pull!("/statuses"), &[PULL, PAGE, FILTERED], |call| {
        Pull::of(call).and_then(|(scope, pull)| statuses::respond(call, &scope, &pull.source.commit))
    }),
    Route::post("approve_pull_request", in_pull!("/approve"), &[PULL, IDLE], |call| give(call, Verdict::Approved))
        .tool("Approves a pull request."),
    Route::delete("unapprove_pull_request", in_pull!("/approve"), &[PULL], |call| withdraw(call, Verdict::Approved)),
    Route::post("request_changes", in_pull!("/request-changes"), &[PULL, IDLE], |call| {
        give(call, Verdict::ChangesRequested)
    })
    .tool("Asks for changes to a pull request, which keeps it from being merged."),
    Route::delete("withdraw_change_request", in_pull!("/request-changes"), &[PULL], |call| {
        withdraw(call, Verdict::ChangesRequested)
    }),
    Route::post("decline_pull_request", in_pull!("/decline"), &[PULL, IDLE], |call| {
        let (scope, mut pull) = Pull::to_change(call)?;
        scope.need(Level::Write, "decline a pull request")?;
        (pull.state, pull.closed_by) = (State::Declined, Some(scope.user.id));
        pull.save(&scope).and_then(|()| pull.show(&scope)).map(Response::ok)
    })
    .tool("Closes a pull request for good, without merging it."),
];

fn branch<'a>(call: &'a Call, side: &str) -> Option<&'a str> {
    Some(call.get(side)?["branch"]["name"].as_str().unwrap_or_default())
}

fn list(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    let wrong = |_| Error::invalid("state", "state must be OPEN, MERGED, DECLINED or SUPERSEDED.");
    // No request is ever superseded here.
    let named = call.texts("state").into_iter().flatten().filter(|state| !state.eq_ignore_ascii_case("superseded"));
    let states =
        named.map(|state| parse(&Value::from(state.to_uppercase())).map_err(wrong)).collect::<Result<Vec<State>>>()?;
    let is_by_state = lists::is_filtered_by(call, "state")?;
    let show = |pull: &Pull| pull.show(&scope);
    let one = |state| lists::of_index(call, (&index(scope.repo.id, state), Order::Falling), show);
    match states[..] {
        [state] => one(Some(state)),
        // A filter on the state takes the place of the default.
        [] if call.filled("state").is_err() => one((!is_by_state).then_some(State::Open)),
        _ if [State::Open, State::Merged, State::Declined].iter().all(|state| states.contains(state)) => one(None),
        _ => {
            let all = records::within::<Pull>(&index(scope.repo.id, None), Order::Falling);
            lists::respond(call, all.filter(|it| it.as_ref().map_or(true, |it| states.contains(&it.state))), show)
        }
    }
}

fn change(call: &Call, scope: &Scope, mut pull: Pull) -> Result<Value> {
    if call.get("title").is_some() {
        pull.title = call.filled("title")?.trim().into();
    }
    if let Some(branch) = branch(call, "destination").filter(|branch| *branch != pull.destination.branch) {
        pull.destination = Side::at(scope, "destination", branch)?;
        pull.reset_approvals(scope)?;
        if branch == pull.source.branch {
            return Err(refusal("A pull request needs two different branches."));
        } else if let Some(Pull { id, .. }) = Pull::open_between(scope, &pull.source.branch, branch)? {
            return Err(refusal(format!("Pull request {id} is open between these branches already.")));
        }
    }
    if let Some(Value::Array(reviewers)) = call.get("reviewers") {
        pull.set_reviewers(
            &reviewers.iter().map(|it| Ok(User::given("reviewers", it)?.id)).collect::<Result<Vec<_>>>()?,
        )?;
    }
    pull.description = call.text("description").map_or(pull.description, str::to_owned);
    pull.closes_source = call.boolean("close_source_branch").unwrap_or(pull.closes_source);
    pull.is_draft = call.boolean("draft").unwrap_or(pull.is_draft);
    pull.save(scope).and_then(|()| pull.show(scope))
}

fn give(call: &Call, verdict: Verdict) -> Result<Response> {
    let (scope, mut pull) = Pull::to_change(call)?;
    let participant = pull.participant(scope.user.id);
    (participant.verdict, participant.at) = (Some(verdict), Some(scope.now));
    let shown = participant.show(&scope)?;
    pull.save(&scope).map(|()| Response::ok(shown))
}

fn withdraw(call: &Call, verdict: Verdict) -> Result<Response> {
    let (scope, mut pull) = Pull::to_change(call)?;
    pull.participant(scope.user.id)
        .verdict
        .take_if(|given| *given == verdict)
        .ok_or_else(|| Error::not_found("You have not given that verdict."))?;
    pull.save(&scope).map(|()| Response::empty(204))
}
