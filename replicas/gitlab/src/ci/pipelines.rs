//! The routes of pipelines.

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Param, Response, Result, git};

use super::{Pipeline, STATUSES, Status};
use crate::lists::{self, PAGE, SORT};
use crate::repository::tags;
use crate::scope::{Level, PROJECT, Scope};
use crate::users::User;
use crate::{Call, Route, missing, refused};

pub const PIPELINE: &[Param] = &[PROJECT[0], Param::integer("pipeline_id").required()];
const REF: Param = Param::text("ref").doc("A branch or a tag.");
const ORDER: &[Param] = &[Param::choice("order_by", &["id", "updated_at"]).unlisted(), SORT];
const FILTERS: &[Param] = &[
    REF,
    Param::text("sha"),
    Param::choice("status", STATUSES),
    Param::text("source").unlisted(),
    Param::text("username").unlisted(),
    Param::text("updated_after").unlisted(),
    Param::text("updated_before").unlisted(),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_pipelines", in_project!("/pipelines"), &[PROJECT, FILTERS, ORDER, PAGE], list)
        .tool("Lists pipelines, newest first."),
    Route::get("get_latest_pipeline", in_project!("/pipelines/latest"), &[PROJECT, &[REF]], latest)
        .tool("Gets the newest pipeline of a ref, or else of the default branch."),
    Route::get("get_pipeline", in_project!("/pipelines/{pipeline_id}"), &[PIPELINE], get).tool("Gets a pipeline."),
    Route::post("create_pipeline", in_project!("/pipeline"), &[PROJECT, &[REF.required()]], create)
        .tool("Starts a pipeline."),
    Route::post("retry_pipeline", in_project!("/pipelines/{pipeline_id}/retry"), &[PIPELINE], retry)
        .tool("Runs a pipeline's failed and canceled jobs again."),
    Route::post("cancel_pipeline", in_project!("/pipelines/{pipeline_id}/cancel"), &[PIPELINE], cancel)
        .tool("Cancels a pipeline's unfinished jobs."),
    Route::get("list_pipeline_variables", in_project!("/pipelines/{pipeline_id}/variables"), &[PIPELINE], none),
    Route::get("list_pipeline_bridges", in_project!("/pipelines/{pipeline_id}/bridges"), &[PIPELINE, PAGE], none),
];

fn list(call: &Call) -> Result<Response> {
    let (scope, page) = (Scope::of_code(call)?, lists::page(call));
    let (all, is_by_time) = (format!("pipelines/{}/all", scope.project.id), call.str("order_by") == "updated_at");
    if !is_by_time && call.0.keys().all(|name| ["project", "order_by", "sort", "page", "per_page"].contains(&&**name)) {
        return lists::respond(call, &records::page(&all, lists::order(call), page)?, |it: &Pipeline| it.show(&scope));
    }
    let mut pipelines: Vec<Pipeline> = match call.text("ref") {
        Some(git_ref) => Pipeline::on_ref(&scope, git_ref, Order::Rising).collect::<Result<_>>(),
        None => records::within(&all, Order::Rising).collect(),
    }?;
    let (status, user) = (call.parse::<Status>("status")?, call.text("username").map(User::named).transpose()?);
    let (after, before) = (call.time("updated_after")?, call.time("updated_before")?);
    pipelines.retain(|pipeline| {
        lists::allows(call, "sha", &pipeline.sha)
            && lists::allows(call, "source", &pipeline.source)
            && status.is_none_or(|wanted| wanted == pipeline.status)
            && user.as_ref().is_none_or(|user| user.as_ref().is_some_and(|user| pipeline.user == Some(user.id)))
            && after.is_none_or(|time| pipeline.updated_at >= time)
            && before.is_none_or(|time| pipeline.updated_at <= time)
    });
    if is_by_time {
        pipelines.sort_by_key(|pipeline| pipeline.updated_at);
    }
    lists::of(call, lists::sorted(call, pipelines), |pipeline| pipeline.show(&scope))
}

fn latest(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let git_ref = call.text("ref").unwrap_or(&scope.project.default_branch);
    let pipeline = Pipeline::on_ref(&scope, git_ref, Order::Falling).next().ok_or_else(|| missing("Pipeline"))?;
    pipeline?.show(&scope).map(Response::ok)
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    Pipeline::of(call, &scope)?.show(&scope).map(Response::ok)
}

/// No pipeline can be given variables, or start another.
fn none(call: &Call) -> Result<Response> {
    Pipeline::of(call, &Scope::of_code(call)?)?;
    lists::of(call, Vec::new(), |()| Ok(().into()))
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "run a pipeline")?;
    let name = call.str("ref").trim_start_matches("refs/heads/").trim_start_matches("refs/tags/");
    let sha = git::branch(&scope.repository, name)?.or(tags::find(&scope, name)?.map(|tag| tag.peeled));
    let sha = sha.ok_or_else(|| refused(format!("Reference not found: {name}")))?;
    Pipeline::start(&scope, name, &sha, "api")?.show(&scope).map(Response::created)
}

fn retry(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "retry a pipeline")?;
    let mut pipeline = Pipeline::of(call, &scope)?;
    for job in pipeline.jobs()? {
        if matches!(job.status, Status::Failed | Status::Canceled) && !job.is_external {
            job.retry(&scope, &pipeline)?;
        }
    }
    pipeline.settle(scope.now)?;
    pipeline.show(&scope).map(Response::created)
}

fn cancel(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "cancel a pipeline")?;
    let mut pipeline = Pipeline::of(call, &scope)?;
    for mut job in pipeline.jobs()?.into_iter().filter(|job| !job.status.is_final()) {
        job.turn(Status::Canceled, scope.now)?;
    }
    pipeline.settle(scope.now)?;
    pipeline.show(&scope).map(Response::ok)
}
