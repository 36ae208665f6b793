//! Pipelines, jobs and commit statuses.

use serde::Deserialize;
use stagehost_replica_kit::records::{self, Tables};
use stagehost_replica_kit::{Result, Time};

use super::{Scopes, flag, keep};
use crate::ci::jobs::Job;
use crate::ci::{Pipeline, Status, verdicts};

#[derive(Deserialize)]
struct PipelineRow {
    id: u64,
    project_id: u64,
    iid: u64,
    #[serde(rename = "ref")]
    git_ref: String,
    sha: String,
    source: String,
    status: Status,
    user_id: Option<u64>,
    created_at: Time,
    updated_at: Time,
}

#[derive(Deserialize)]
struct JobRow {
    id: u64,
    pipeline_id: u64,
    name: String,
    stage: String,
    status: Status,
    #[serde(deserialize_with = "flag")]
    allow_failure: bool,
    trace: Option<String>,
    created_at: Time,
    started_at: Option<Time>,
    finished_at: Option<Time>,
}

#[derive(Deserialize)]
struct StatusRow {
    id: u64,
    project_id: u64,
    commit_sha: String,
    name: String,
    status: Status,
    target_url: Option<String>,
    description: Option<String>,
    creator_id: Option<u64>,
    created_at: Time,
}

pub fn all(tables: &Tables, scopes: &Scopes) -> Result<()> {
    for row in tables.rows("gitlab_pipelines")? {
        let PipelineRow { id, project_id, iid, git_ref, sha, source, status, user_id: user, created_at, updated_at } =
            row;
        let is_of_a_tag = scopes.get(project_id)?.repository.find_ref(&format!("refs/tags/{git_ref}"))?.is_some();
        records::raise(&format!("pipelines/{project_id}"), iid)?;
        let pipeline =
            Pipeline { id, project_id, iid, git_ref, is_of_a_tag, sha, source, status, user, created_at, updated_at };
        keep("pipelines", id, &pipeline)?;
    }
    // The export sorts its rows as text, and a later job or status stands for an earlier one.
    let (mut jobs, mut statuses): (Vec<JobRow>, Vec<StatusRow>) =
        (tables.rows("gitlab_jobs")?, tables.rows("gitlab_commit_statuses")?);
    jobs.sort_by_key(|row| row.id);
    statuses.sort_by_key(|row| row.id);
    jobs.into_iter().try_for_each(job)?;
    for row in statuses {
        let scope = scopes.get(row.project_id)?;
        let mut pipeline = verdicts::pipeline_for(scope, &row.commit_sha, None)?;
        let StatusRow { status, target_url, description, creator_id: user, created_at, .. } = row;
        let status =
            Job { status, target_url, description, user, created_at, ..Job::new(scope, &pipeline, &row.name)? };
        verdicts::add_status(&mut pipeline, status)?;
    }
    Ok(())
}

fn job(row: JobRow) -> Result<()> {
    let pipeline = Pipeline::load(row.pipeline_id).map_err(|_| super::dangling("gitlab_pipelines", row.pipeline_id))?;
    for earlier in pipeline.jobs()?.into_iter().filter(|job| job.name == row.name) {
        records::save(&Job { is_retried: true, ..earlier })?;
    }
    let job = Job {
        id: row.id,
        project_id: pipeline.project_id,
        pipeline_id: pipeline.id,
        name: row.name,
        stage: row.stage,
        status: row.status,
        allows_failure: row.allow_failure,
        user: pipeline.user,
        created_at: row.created_at,
        started_at: row.started_at,
        finished_at: row.finished_at,
        ..Job::default()
    };
    row.trace.map_or(Ok(()), |trace| job.set_trace(&trace))?;
    keep("jobs", job.id, &job)
}
