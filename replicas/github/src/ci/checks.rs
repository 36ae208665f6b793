//! Check runs. As on GitHub, a workflow's job is one too, under the same id.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time};

use super::{Outcome, first_of_each};
use crate::code::commits::REVISION;
use crate::scope::{LONGEST_BODY, REPO, Scope, index, key, set_text};
use crate::shapes::{counted, join, time};
use crate::{Call, Route};

pub const CONCLUSION: Param = Param::choice(
    "conclusion",
    &["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"],
);
pub const FILTER: Param = Param::choice("filter", &["latest", "all"]);
const STATUS: Param = Param::choice("status", &["queued", "in_progress", "completed"]);
const NAME: Param = Param::text("name").at_most(255);
const CHECK: &[Param] = &[Param::integer("check_run_id").required()];
const FIELDS: &[Param] = &[
    STATUS,
    CONCLUSION,
    Param::object("output").doc("{title, summary, text}"),
    Param::text("details_url").at_most(2_048),
    Param::text("external_id").at_most(255),
    Param::text("started_at"),
    Param::text("completed_at"),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::post("create_check_run", "/repos/{owner}/{repo}/check-runs",
        &[REPO, &[NAME.required(), Param::text("head_sha").required()], FIELDS], create)
        .operators_tool("Gives a commit a check run. For site admins."),
    Route::patch("update_check_run", "/repos/{owner}/{repo}/check-runs/{check_run_id}",
        &[REPO, CHECK, &[NAME], FIELDS], update)
        .operators_tool("Changes or concludes a check run. For site admins."),
    Route::get("get_check_run", "/repos/{owner}/{repo}/check-runs/{check_run_id}", &[REPO, CHECK], get),
    Route::get("list_check_runs", "/repos/{owner}/{repo}/commits/{ref*}/check-runs",
        &[REPO, REVISION, &[Param::text("check_name"), STATUS, FILTER], Page::PARAMS], list)
        .tool("Lists a commit's check runs, its workflows' jobs among them."),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Check {
    pub repo: u64,
    pub id: u64,
    /// The workflow run whose job it is.
    pub run: Option<u64>,
    pub sha: String,
    pub name: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub output: Output,
    pub details_url: Option<String>,
    pub external_id: Option<String>,
    pub started_at: Time,
    pub completed_at: Option<Time>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

impl Record for Check {
    fn key(&self) -> String {
        key("checks", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        let jobs = self.run.map(|run| index("jobs", self.repo, run));
        [index("checks", self.repo, &self.sha)].into_iter().chain(jobs).map(|index| (index, pad(self.id))).collect()
    }
}

impl Check {
    /// It is not stored yet.
    pub fn new(here: &Scope, name: &str, sha: String, status: &str) -> Result<Self> {
        let (repo, id) = (here.repo.id, records::next("checks")?);
        Ok(Self { repo, id, sha, name: name.into(), status: status.into(), started_at: here.now, ..Self::default() })
    }

    pub fn outcome(&self) -> Outcome {
        match self.conclusion.as_deref() {
            None => Outcome::Pending,
            Some("success" | "neutral" | "skipped") => Outcome::Passed,
            Some(_) => Outcome::Failed,
        }
    }

    pub fn conclude(&mut self, conclusion: &str, at: Time) {
        (self.status, self.conclusion, self.completed_at) = ("completed".into(), Some(conclusion.into()), Some(at));
    }

    fn edit(mut self, here: &Scope, call: &Call) -> Result<Value> {
        if call.get("name").is_some() {
            self.name = call.filled("name")?.into();
        }
        set_text(&mut self.details_url, call, "details_url");
        set_text(&mut self.external_id, call, "external_id");
        self.output = call.parse("output")?.unwrap_or(self.output);
        let Output { title, summary, text } = &self.output;
        if [title, summary, text].into_iter().flatten().any(|part| part.chars().count() > LONGEST_BODY) {
            return Err(Error::invalid("output", format!("each part of output has {LONGEST_BODY} characters at most")));
        }
        self.started_at = call.time("started_at")?.unwrap_or(self.started_at);
        let (completed_at, status) = (call.time("completed_at")?, call.text("status"));
        match call.text("conclusion") {
            Some(conclusion) => self.conclude(conclusion, completed_at.unwrap_or(here.now)),
            None if completed_at.is_some() || status == Some("completed") => {
                return Err(
                    Error::invalid("conclusion", "a completed check run needs a conclusion").with_code("missing")
                );
            }
            None => {
                if let Some(status) = status {
                    (self.status, self.conclusion, self.completed_at) = (status.into(), None, None);
                }
            }
        }
        records::save(&self).map(|()| self.show(here))
    }

    /// What it shows both as a check run and as a job.
    pub fn show_common(&self, here: &Scope) -> Value {
        json!({
            "id": self.id, "node_id": format!("CR_{}", self.id), "name": self.name, "head_sha": self.sha,
            "status": self.status, "conclusion": self.conclusion, "started_at": time(self.started_at),
            "completed_at": time(self.completed_at), "html_url": format!("{}/runs/{}", here.html, self.id),
        })
    }

    fn show(&self, here: &Scope) -> Value {
        let url = format!("{}/check-runs/{}", here.url, self.id);
        let output = join(
            json!(self.output),
            json!({ "annotations_count": 0, "annotations_url": format!("{url}/annotations") }),
        );
        let own = json!({
            "output": output, "details_url": self.details_url, "external_id": self.external_id, "url": url,
            "check_suite": null, "app": null, "pull_requests": [],
        });
        join(self.show_common(here), own)
    }
}

fn newest_first(here: &Scope, sha: &str) -> Result<Vec<Check>> {
    records::within(&index("checks", here.repo.id, sha), Order::Falling).collect()
}

pub fn latest(here: &Scope, sha: &str) -> Result<Vec<Check>> {
    Ok(first_of_each(newest_first(here, sha)?, |check| check.name.clone()))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_judge(call)?;
    Check::new(&here, "", here.sha(call.str("head_sha"))?, "queued")?.edit(&here, call).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_judge(call)?;
    let check: Check = here.load("checks", "check run", call.id("check_run_id"))?;
    match check.run {
        Some(run) => Err(Error::forbidden(format!("This is a job of workflow run {run}. Complete that run instead."))),
        None => check.edit(&here, call).map(Response::ok),
    }
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(here.load::<Check>("checks", "check run", call.id("check_run_id"))?.show(&here)))
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let sha = here.sha(call.str("ref"))?;
    let mut checks = if call.str("filter") == "all" { newest_first(&here, &sha)? } else { latest(&here, &sha)? };
    checks.retain(|check| call.text("check_name").is_none_or(|name| name == check.name));
    checks.retain(|check| call.text("status").is_none_or(|status| status == check.status));
    let checks = Page::numbered(call, 30).of(checks);
    Ok(counted(checks.respond(call, |check| Ok(check.show(&here)))?, "check_runs", checks.total))
}
