//! Jobs. A commit status is one too, as at GitLab, but is not listed among them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::sdk::store;
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use super::pipelines::PIPELINE;
use super::{Pipeline, Status};
use crate::lists::{self, PAGE};
use crate::repository::commits;
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, joined, missing, refused};

const JOB: &[Param] = &[PROJECT[0], Param::integer("job_id").required()];
const SCOPE: &[Param] = &[Param::comma_text("scope").doc("Only those in these statuses.")];
const RETRIED: &[Param] = &[Param::boolean("include_retried")];
const OF_A_PIPELINE: &str = in_project!("/pipelines/{pipeline_id}/jobs");

pub const ROUTES: &[Route] = &[
    Route::get("list_pipeline_jobs", OF_A_PIPELINE, &[PIPELINE, SCOPE, RETRIED, PAGE], of_pipeline)
        .tool("Lists a pipeline's jobs."),
    Route::get("list_jobs", in_project!("/jobs"), &[PROJECT, SCOPE, PAGE], list).tool("Lists jobs, newest first."),
    Route::get("get_job", in_project!("/jobs/{job_id}"), &[JOB], get).tool("Gets a job."),
    Route::get("get_job_trace", in_project!("/jobs/{job_id}/trace"), &[JOB], trace).tool("Reads a job's log."),
    Route::post("retry_job", in_project!("/jobs/{job_id}/retry"), &[JOB], retry)
        .tool("Runs a finished job again, as a new job."),
    Route::post("cancel_job", in_project!("/jobs/{job_id}/cancel"), &[JOB], cancel).tool("Cancels a job."),
    Route::post("play_job", in_project!("/jobs/{job_id}/play"), &[JOB], play).tool("Starts a manual job."),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub project_id: u64,
    pub pipeline_id: u64,
    pub name: String,
    pub stage: String,
    pub status: Status,
    pub allows_failure: bool,
    /// A newer one stands for it.
    pub is_retried: bool,
    /// It is a commit status.
    pub is_external: bool,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub user: Option<u64>,
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

impl Record for Job {
    fn key(&self) -> String {
        format!("jobs/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        let in_project = (!self.is_external).then(|| format!("jobs/{}", self.project_id));
        in_project
            .into_iter()
            .chain([format!("pipeline-jobs/{}", self.pipeline_id)])
            .map(|it| (it, pad(self.id)))
            .collect()
    }
}

impl Job {
    /// It is pending, and not stored yet.
    pub fn new(scope: &Scope, pipeline: &Pipeline, name: &str) -> Result<Self> {
        Ok(Self {
            id: records::next("jobs")?,
            project_id: pipeline.project_id,
            pipeline_id: pipeline.id,
            name: name.into(),
            stage: "test".into(),
            user: Some(scope.user.id),
            created_at: scope.now,
            ..Self::default()
        })
    }

    /// Stores it with this status. Its pipeline has to be settled afterwards.
    pub fn turn(&mut self, status: Status, now: Time) -> Result<()> {
        let has_run = matches!(status, Status::Running | Status::Success | Status::Failed);
        self.started_at = self.started_at.or(has_run.then_some(now));
        (self.status, self.finished_at) = (status, status.is_final().then_some(now));
        records::save(self)
    }

    pub fn retry(self, scope: &Scope, pipeline: &Pipeline) -> Result<Self> {
        let again = Self::new(scope, pipeline, &self.name)?;
        let again = Self { stage: self.stage.clone(), allows_failure: self.allows_failure, ..again };
        records::save(&Self { is_retried: true, ..self })?;
        records::save(&again).map(|()| again)
    }

    /// A log is kept apart, so that lists do not read it.
    fn trace_key(&self) -> String {
        format!("traces/{}", pad(self.id))
    }

    pub fn set_trace(&self, trace: &str) -> Result<()> {
        Ok(store::put_json(&self.trace_key(), &trace)?)
    }

    fn of(call: &Call, scope: &Scope) -> Result<(Self, Pipeline)> {
        let job = records::load::<Self>(&format!("jobs/{}", pad(call.id("job_id"))))?;
        let job =
            job.filter(|job| job.project_id == scope.project.id && !job.is_external).ok_or_else(|| missing("Job"))?;
        Pipeline::load(job.pipeline_id).map(|pipeline| (job, pipeline))
    }

    fn show_shared(&self, pipeline: &Pipeline) -> Value {
        json!({
            "id": self.id, "name": self.name, "status": self.status, "ref": pipeline.git_ref,
            "allow_failure": self.allows_failure, "coverage": null, "created_at": self.created_at,
            "started_at": self.started_at, "finished_at": self.finished_at,
        })
    }

    fn show(&self, scope: &Scope, pipeline: &Pipeline) -> Result<Value> {
        let duration = self.started_at.zip(self.finished_at).map(|(start, end)| end.seconds() - start.seconds());
        let own = json!({
            "stage": self.stage, "tag": pipeline.is_of_a_tag, "duration": duration, "artifacts": [],
            "user": scope.show_user(self.user)?, "commit": commits::show_id(scope, &pipeline.sha)?,
            "pipeline": pipeline.show(scope)?, "web_url": scope.web_url(format_args!("jobs/{}", self.id)),
        });
        Ok(joined(self.show_shared(pipeline), own))
    }

    pub fn show_as_status(&self, scope: &Scope, pipeline: &Pipeline) -> Result<Value> {
        let own = json!({
            "sha": pipeline.sha, "pipeline_id": pipeline.id, "description": self.description,
            "target_url": self.target_url, "author": scope.show_user(self.user)?,
        });
        Ok(joined(self.show_shared(pipeline), own))
    }
}

/// Empty for all.
fn statuses(call: &Call) -> Result<Vec<Status>> {
    let unknown = |name: &str| Error::invalid("scope", format!("scope does not have a valid value: {name}"));
    let status = |name: &str| serde_json::from_value(name.to_lowercase().into()).map_err(|_| unknown(name));
    call.texts("scope").unwrap_or_default().into_iter().map(status).collect()
}

fn of_pipeline(call: &Call) -> Result<Response> {
    let (scope, statuses) = (Scope::of_code(call)?, statuses(call)?);
    let pipeline = Pipeline::of(call, &scope)?;
    let mut jobs = if call.is("include_retried") { pipeline.all_jobs() } else { pipeline.jobs() }?;
    jobs.retain(|job| !job.is_external && (statuses.is_empty() || statuses.contains(&job.status)));
    lists::of(call, lists::sorted(call, jobs), |job| job.show(&scope, &pipeline))
}

fn list(call: &Call) -> Result<Response> {
    let (scope, statuses, page) = (Scope::of_code(call)?, statuses(call)?, lists::page(call));
    let index = format!("jobs/{}", scope.project.id);
    let paged = match statuses.is_empty() {
        true => records::page(&index, Order::Falling, page)?,
        false => page.find(records::within(&index, Order::Falling), |job: &Job| Ok(statuses.contains(&job.status)))?,
    };
    lists::respond(call, &paged, |job| job.show(&scope, &Pipeline::load(job.pipeline_id)?))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let (job, pipeline) = Job::of(call, &scope)?;
    job.show(&scope, &pipeline).map(Response::ok)
}

fn trace(call: &Call) -> Result<Response> {
    let (job, _) = Job::of(call, &Scope::of_code(call)?)?;
    Ok(Response::bytes("text/plain; charset=utf-8", store::get_json::<String>(&job.trace_key())?.unwrap_or_default()))
}

/// Answers with the job that `change` gives.
fn act(call: &Call, status: u16, change: impl Fn(&Scope, Job, &Pipeline) -> Result<Job>) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "run or cancel a job")?;
    let (job, mut pipeline) = Job::of(call, &scope)?;
    let job = change(&scope, job, &pipeline)?;
    pipeline.settle(scope.now)?;
    Ok(Response::json(status, job.show(&scope, &pipeline)?))
}

fn retry(call: &Call) -> Result<Response> {
    act(call, 201, |scope, job, pipeline| match job.status.is_final() && !job.is_retried {
        true => job.retry(scope, pipeline),
        false => Err(Error::forbidden("403 Forbidden - Job is not retryable: it is unfinished, or was retried")),
    })
}

fn cancel(call: &Call) -> Result<Response> {
    act(call, 201, |scope, mut job, _| match job.status.is_final() {
        true => Ok(job),
        false => job.turn(Status::Canceled, scope.now).map(|()| job),
    })
}

fn play(call: &Call) -> Result<Response> {
    act(call, 200, |scope, mut job, _| match job.status {
        Status::Manual => job.turn(Status::Pending, scope.now).map(|()| job),
        _ => Err(refused("400 Bad request - Unplayable Job: only a manual job can be played")),
    })
}
