//! Commit statuses, and the end of a pipeline. Only an administrator writes these, and no agent is offered the tools.

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Param, Response, Result, git};

use super::jobs::Job;
use super::{Pipeline, Status};
use crate::lists::{self, PAGE};
use crate::repository::commit_at;
use crate::repository::commits::SHA;
use crate::scope::{Level, Scope};
use crate::{Call, Route, missing};

const FILTERS: &[Param] = &[Param::text("ref"), Param::text("name"), Param::boolean("all").doc("Retried ones too.")];
const STATUS: &[Param] = &[
    Param::choice("state", &["pending", "running", "success", "failed", "canceled", "skipped"]).required(),
    Param::text("name").at_most(255),
    Param::text("context").at_most(255).unlisted(),
    Param::text("ref").at_most(255),
    Param::text("description").at_most(255),
    Param::text("target_url").at_most(255),
    Param::integer("pipeline_id"),
];
const VERDICT: &[Param] = &[
    Param::integer("pipeline_id").required(),
    Param::choice("status", &["success", "failed", "canceled", "skipped", "running", "manual"]).required(),
    Param::text("trace").at_most(1_000_000).doc("The jobs' log."),
    Param::text("project"),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_commit_statuses", in_project!("/repository/commits/{sha}/statuses"), &[SHA, FILTERS, PAGE], list)
        .tool("Lists a commit's jobs and statuses."),
    Route::post("set_commit_status", in_project!("/statuses/{sha}"), &[SHA, STATUS], set_status)
        .operators_tool("Sets a commit status, as an outside CI system does."),
    Route::post("complete_pipeline", "/api/v4/admin/pipelines/{pipeline_id}/complete", &[VERDICT], complete)
        .operators_tool("Gives a pipeline's unfinished jobs their status and their log."),
];

const TO_JUDGE: &str = "write a CI verdict";

fn list(call: &Call) -> Result<Response> {
    let (scope, mut found) = (Scope::of_code(call)?, Vec::new());
    let pipelines = Pipeline::on_commit(&scope, &commit_at(&scope, call.str("sha"))?, Order::Rising);
    let pipelines = pipelines.collect::<Result<Vec<_>>>()?;
    for pipeline in pipelines.iter().filter(|pipeline| lists::allows(call, "ref", &pipeline.git_ref)) {
        let jobs = if call.is("all") { pipeline.all_jobs() } else { pipeline.jobs() }?;
        found.extend(jobs.into_iter().filter(|job| lists::allows(call, "name", &job.name)).map(|job| (job, pipeline)));
    }
    lists::of(call, found, |(job, pipeline)| job.show_as_status(&scope, pipeline))
}

/// The commit's newest pipeline, or else a new one for statuses alone.
pub fn pipeline_for(scope: &Scope, sha: &str, git_ref: Option<&str>) -> Result<Pipeline> {
    if let Some(found) = Pipeline::latest_of(scope, sha, |it| git_ref.is_none_or(|name| name == it.git_ref))? {
        return Ok(found);
    }
    let branches = scope.repository.refs("refs/heads/", git::ALL)?;
    let at_it = branches.iter().find(|it| it.target == sha).and_then(|it| it.name.strip_prefix("refs/heads/"));
    Pipeline::new(scope, git_ref.or(at_it).unwrap_or(&scope.project.default_branch), sha, "external")
}

/// Stores the status in place of an earlier one of its name.
pub fn add_status(pipeline: &mut Pipeline, mut status: Job) -> Result<Job> {
    for earlier in pipeline.jobs()?.into_iter().filter(|job| job.is_external && job.name == status.name) {
        records::save(&Job { is_retried: true, ..earlier })?;
    }
    (status.is_external, status.stage) = (true, "external".into());
    status.turn(status.status, status.created_at)?;
    pipeline.settle(status.created_at).map(|()| status)
}

fn set_status(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::ADMIN, TO_JUDGE)?;
    let sha = commit_at(&scope, call.str("sha"))?;
    let mut pipeline = match call.get("pipeline_id") {
        Some(_) => Some(Pipeline::of(call, &scope)?).filter(|it| it.sha == sha).ok_or_else(|| missing("Pipeline"))?,
        None => pipeline_for(&scope, &sha, call.text("ref"))?,
    };
    let status = Job {
        status: call.parse("state")?.unwrap_or_default(),
        description: call.text("description").map(str::to_owned),
        target_url: call.text("target_url").map(str::to_owned),
        ..Job::new(&scope, &pipeline, call.text("name").or(call.text("context")).unwrap_or("default"))?
    };
    add_status(&mut pipeline, status)?.show_as_status(&scope, &pipeline).map(Response::created)
}

fn complete(call: &Call) -> Result<Response> {
    if !call.user.is_admin {
        call.user.level.need(Level::ADMIN, TO_JUDGE)?;
    }
    let own_project = Pipeline::load(call.id("pipeline_id"))?.project_id.to_string();
    let scope = Scope::at(call, call.text("project").unwrap_or(&own_project))?;
    let (mut pipeline, status) = (Pipeline::of(call, &scope)?, call.parse::<Status>("status")?.unwrap_or_default());
    let unfinished: Vec<_> = pipeline.jobs()?.into_iter().filter(|job| !job.status.is_final()).collect();
    if unfinished.is_empty() {
        return Err(Error::conflict("The pipeline has finished. Retry it, or start another."));
    }
    for mut job in unfinished {
        job.turn(status, scope.now)?;
        call.text("trace").map_or(Ok(()), |trace| job.set_trace(trace))?;
    }
    pipeline.settle(scope.now)?;
    pipeline.show(&scope).map(Response::ok)
}
