//! Workflow runs, their jobs and their logs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time, sdk};

use super::checks::{CONCLUSION, Check, FILTER};
use super::workflows::Workflow;
use crate::people::Person;
use crate::scope::{REPO, Scope, index, key};
use crate::shapes::{counted, join, links, time};
use crate::{Call, Route, repositories};

const RUN: &[Param] = &[Param::integer("run_id").required()];
pub const JOB: &[Param] = &[Param::integer("job_id").required()];
/// A run here has no pull requests either way.
const WITHOUT_PULLS: Param = Param::boolean("exclude_pull_requests").unlisted();
#[rustfmt::skip]
const STATUSES: &[&str] = &[
    "pending", "queued", "requested", "waiting", "in_progress", "completed", "success", "failure", "neutral",
    "cancelled", "skipped", "stale", "timed_out", "action_required",
];
pub const FILTERS: &[Param] = &[
    Param::text("branch"),
    Param::text("head_sha"),
    Param::text("actor"),
    Param::text("event"),
    Param::choice("status", STATUSES),
    WITHOUT_PULLS,
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_workflow_runs", "/repos/{owner}/{repo}/actions/runs", &[REPO, FILTERS, Page::PARAMS],
        |call| list(&Scope::to_read(call)?, call, "all"))
        .tool("Lists workflow runs, newest first."),
    Route::get("get_workflow_run", "/repos/{owner}/{repo}/actions/runs/{run_id}", &[REPO, RUN, &[WITHOUT_PULLS]], get),
    Route::post("cancel_workflow_run", "/repos/{owner}/{repo}/actions/runs/{run_id}/cancel", &[REPO, RUN], cancel),
    Route::post("complete_workflow_run", "/repos/{owner}/{repo}/actions/runs/{run_id}/complete",
        &[REPO, RUN, &[CONCLUSION.required(), Param::text("log").at_most(1 << 20)]], complete)
        .operators_tool("Ends a workflow run with a conclusion and a log. For site admins, and only in a replica."),
    Route::get("list_workflow_jobs", "/repos/{owner}/{repo}/actions/runs/{run_id}/jobs",
        &[REPO, RUN, &[FILTER.unlisted()], Page::PARAMS], list_jobs)
        .tool("Lists a workflow run's jobs."),
    Route::get("get_workflow_job", "/repos/{owner}/{repo}/actions/jobs/{job_id}",
        &[REPO, JOB], get_job).tool("A workflow job."),
    Route::get("get_workflow_job_log", "/repos/{owner}/{repo}/actions/jobs/{job_id}/logs", &[REPO, JOB], get_log),
];

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub repo: u64,
    pub id: u64,
    pub workflow: Workflow,
    pub number: u64,
    pub event: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub branch: Option<String>,
    pub sha: String,
    pub inputs: BTreeMap<String, Value>,
    pub actor: Person,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Record for Run {
    fn key(&self) -> String {
        key("runs", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        [index("runs", self.repo, "all"), index("runs", self.repo, self.workflow.id())]
            .map(|it| (it, pad(self.id)))
            .into()
    }
}

impl Run {
    fn of(here: &Scope, call: &Call) -> Result<Self> {
        here.load("runs", "workflow run", call.id("run_id"))
    }

    fn end(&mut self, here: &Scope, conclusion: &str, log: Option<&str>) -> Result<()> {
        if self.conclusion.is_some() {
            return Err(Error::conflict("The workflow run is completed already."));
        }
        (self.status, self.conclusion, self.updated_at) = ("completed".into(), Some(conclusion.into()), here.now);
        for mut job in
            records::within(&index("jobs", self.repo, self.id), Order::Rising).collect::<Result<Vec<Check>>>()?
        {
            job.conclude(conclusion, here.now);
            records::save(&job)?;
            save_log(&job, log.unwrap_or_default())?;
        }
        records::save(self)
    }

    fn show(&self, here: &Scope, repo: &Value) -> Value {
        let (Self { id, workflow, .. }, actor) = (self, self.actor.show(&here.links));
        let url = format!("{}/actions/runs/{id}", here.url);
        let own = json!({
            "id": id, "node_id": format!("WFR_{id}"), "name": workflow.0, "display_title": workflow.0,
            "path": workflow.path(), "workflow_id": workflow.id(), "run_number": self.number, "run_attempt": 1,
            "event": self.event, "status": self.status, "conclusion": self.conclusion, "head_branch": self.branch,
            "head_sha": self.sha, "head_commit": null, "inputs": self.inputs, "actor": actor, "triggering_actor": actor,
            "created_at": time(self.created_at), "updated_at": time(self.updated_at), "pull_requests": [],
            "repository": repo, "head_repository": repo, "url": url, "workflow_url": workflow.url(here),
            "html_url": format!("{}/actions/runs/{id}", here.html),
            "check_suite_url": format!("{}/check-suites/{id}", here.url),
        });
        let paths = [
            ("jobs", "/jobs"),
            ("logs", "/logs"),
            ("artifacts", "/artifacts"),
            ("cancel", "/cancel"),
            ("rerun", "/rerun"),
        ];
        join(own, links(&url, &paths))
    }

    fn show_job(&self, here: &Scope, job: &Check) -> Value {
        let own = json!({
            "run_id": self.id, "run_attempt": 1, "workflow_name": self.workflow.0, "head_branch": self.branch,
            "created_at": time(self.created_at), "steps": [], "labels": [], "runner_id": null, "runner_name": null,
            "runner_group_id": null, "runner_group_name": null, "url": format!("{}/actions/jobs/{}", here.url, job.id),
            "run_url": format!("{}/actions/runs/{}", here.url, self.id),
            "check_run_url": format!("{}/check-runs/{}", here.url, job.id),
        });
        join(job.show_common(here), own)
    }
}

/// A log is kept apart from its job, which every look at a pull request reads.
pub fn save_log(job: &Check, log: &str) -> Result<()> {
    Ok(sdk::store::put_json(&key("logs", job.repo, job.id), &log)?)
}

/// `which` is `all`, or a workflow's id.
pub fn list(here: &Scope, call: &Call, which: &str) -> Result<Response> {
    let (index, page) = (index("runs", here.repo.id, which), Page::numbered(call, 30));
    let runs = if ["branch", "head_sha", "actor", "event", "status"].iter().all(|filter| call.get(filter).is_none()) {
        records::page(&index, Order::Falling, page)?
    } else {
        let fits = |filter: &str, value: Option<&str>| call.text(filter).is_none_or(|wanted| value == Some(wanted));
        let is_wanted = |run: &Run| {
            fits("branch", run.branch.as_deref())
                && fits("head_sha", Some(&run.sha))
                && fits("event", Some(&run.event))
                && (fits("status", Some(&run.status)) || fits("status", run.conclusion.as_deref()))
                && call.text("actor").is_none_or(|login| run.actor.is(login))
        };
        let wanted = records::within(&index, Order::Falling).filter(|run| run.as_ref().map_or(true, is_wanted));
        page.of(wanted.collect::<Result<_>>()?)
    };
    let repo = repositories::show(here)?;
    Ok(counted(runs.respond(call, |run| Ok(run.show(here, &repo)))?, "workflow_runs", runs.total))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Run::of(&here, call)?.show(&here, &repositories::show(&here)?)))
}

fn cancel(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    Run::of(&here, call)?.end(&here, "cancelled", None).map(|()| Response::json(202, json!({})))
}

fn complete(call: &Call) -> Result<Response> {
    let here = Scope::to_judge(call)?;
    let mut run = Run::of(&here, call)?;
    run.end(&here, call.str("conclusion"), call.text("log"))?;
    Ok(Response::ok(run.show(&here, &repositories::show(&here)?)))
}

fn list_jobs(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let run = Run::of(&here, call)?;
    let jobs = records::page(&index("jobs", run.repo, run.id), Order::Rising, Page::numbered(call, 30))?;
    Ok(counted(jobs.respond(call, |job| Ok(run.show_job(&here, job)))?, "jobs", jobs.total))
}

fn job_of(here: &Scope, call: &Call) -> Result<(Run, Check)> {
    let job: Check = here.load("checks", "job", call.id("job_id"))?;
    let run = job.run.ok_or_else(|| here.lacks(format!("job {}", job.id)))?;
    Ok((here.load("runs", "workflow run", run)?, job))
}

fn get_job(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    job_of(&here, call).map(|(run, job)| Response::ok(run.show_job(&here, &job)))
}

fn get_log(call: &Call) -> Result<Response> {
    let (_, job) = job_of(&Scope::to_read(call)?, call)?;
    let log: Option<String> = sdk::store::get_json(&key("logs", job.repo, job.id))?;
    Ok(Response::bytes("text/plain; charset=utf-8", log.unwrap_or_default()))
}
