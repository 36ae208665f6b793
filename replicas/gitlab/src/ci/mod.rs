//! Pipelines and their jobs. Nothing runs: an administrator says how they end.

pub mod jobs;
pub mod pipelines;
pub mod verdicts;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Result, Time};

use self::jobs::Job;
use crate::scope::Scope;
use crate::{Call, missing, sha256};

pub const STATUSES: &[&str] = &["created", "pending", "running", "success", "failed", "canceled", "skipped", "manual"];

/// A pipeline has the first of these that one of its jobs has.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    #[default]
    Pending,
    Created,
    Failed,
    Canceled,
    Manual,
    Success,
    Skipped,
}

impl Status {
    pub fn is_active(self) -> bool {
        self <= Self::Created
    }

    fn is_final(self) -> bool {
        !self.is_active() && self != Self::Manual
    }
}

#[derive(Serialize, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    pub project_id: u64,
    pub iid: u64,
    pub git_ref: String,
    pub is_of_a_tag: bool,
    pub sha: String,
    pub source: String,
    pub status: Status,
    pub user: Option<u64>,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Record for Pipeline {
    fn key(&self) -> String {
        format!("pipelines/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        let all = format!("pipelines/{}", self.project_id);
        let narrower = [format!("{all}/sha/{}", self.sha), format!("{all}/ref/{}", sha256(&self.git_ref))];
        narrower.into_iter().chain([format!("{all}/all")]).map(|index| (index, pad(self.id))).collect()
    }
}

impl Pipeline {
    /// It has no job yet, and is not stored.
    pub fn new(scope: &Scope, git_ref: &str, sha: &str, source: &str) -> Result<Self> {
        let exists =
            |folder: &str| scope.repository.find_ref(&format!("refs/{folder}/{git_ref}")).map(|it| it.is_some());
        Ok(Self {
            id: records::next("pipelines")?,
            project_id: scope.project.id,
            iid: records::next(&format!("pipelines/{}", scope.project.id))?,
            git_ref: git_ref.into(),
            is_of_a_tag: exists("tags")? && !exists("heads")?,
            sha: sha.into(),
            source: source.into(),
            status: Status::Pending,
            user: Some(scope.user.id),
            created_at: scope.now,
            updated_at: scope.now,
        })
    }

    /// With one pending job, `test`.
    pub fn start(scope: &Scope, git_ref: &str, sha: &str, source: &str) -> Result<Self> {
        let pipeline = Self::new(scope, git_ref, sha, source)?;
        records::save(&Job::new(scope, &pipeline, "test")?)?;
        records::save(&pipeline).map(|()| pipeline)
    }

    pub fn load(id: u64) -> Result<Self> {
        records::load(&format!("pipelines/{}", pad(id)))?.ok_or_else(|| missing("Pipeline"))
    }

    fn of(call: &Call, scope: &Scope) -> Result<Self> {
        let pipeline = Self::load(call.id("pipeline_id"))?;
        if pipeline.project_id == scope.project.id { Ok(pipeline) } else { Err(missing("Pipeline")) }
    }

    pub fn on_ref(scope: &Scope, git_ref: &str, order: Order) -> impl Iterator<Item = Result<Self>> + use<> {
        records::within(&format!("pipelines/{}/ref/{}", scope.project.id, sha256(git_ref)), order)
    }

    fn on_commit(scope: &Scope, sha: &str, order: Order) -> impl Iterator<Item = Result<Self>> + use<> {
        records::within(&format!("pipelines/{}/sha/{sha}", scope.project.id), order)
    }

    pub fn latest_of(scope: &Scope, sha: &str, is_wanted: impl Fn(&Self) -> bool) -> Result<Option<Self>> {
        Self::on_commit(scope, sha, Order::Falling).find(|it| it.as_ref().map_or(true, &is_wanted)).transpose()
    }

    /// Oldest first, with those that were retried.
    fn all_jobs(&self) -> Result<Vec<Job>> {
        records::within(&format!("pipeline-jobs/{}", self.id), Order::Rising).collect()
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        Ok(self.all_jobs()?.into_iter().filter(|job| !job.is_retried).collect())
    }

    /// Stores it, with the status that its jobs now give it.
    pub fn settle(&mut self, now: Time) -> Result<()> {
        let counted =
            |job: &Job| if job.allows_failure && !job.status.is_active() { Status::Success } else { job.status };
        self.status = self.jobs()?.iter().map(counted).min().unwrap_or(self.status);
        self.updated_at = now;
        records::save(self)
    }

    pub fn show(&self, scope: &Scope) -> Result<Value> {
        Ok(json!({
            "id": self.id, "iid": self.iid, "project_id": self.project_id, "sha": self.sha, "ref": self.git_ref,
            "status": self.status, "source": self.source, "tag": self.is_of_a_tag, "yaml_errors": null,
            "user": scope.show_user(self.user)?, "created_at": self.created_at, "updated_at": self.updated_at,
            "finished_at": self.status.is_final().then_some(self.updated_at),
            "web_url": scope.web_url(format_args!("pipelines/{}", self.id)),
        }))
    }
}
