//! Commit statuses.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Page, Param, Response, Result, Time};

use super::{Outcome, first_of_each};
use crate::code::commits::REVISION;
use crate::people::Person;
use crate::scope::{REPO, Scope};
use crate::shapes::{counted, join, time};
use crate::{Call, Route, repositories};

const NEW: &[Param] = &[
    Param::text("sha").required(),
    Param::choice("state", &["error", "failure", "pending", "success"]).required(),
    Param::text("context").at_most(255),
    Param::text("description").at_most(140),
    Param::text("target_url").at_most(2_048),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::post("create_commit_status", "/repos/{owner}/{repo}/statuses/{sha}", &[REPO, NEW], create)
        .operators_tool("Gives a commit a status. For site admins."),
    Route::get("list_commit_statuses", "/repos/{owner}/{repo}/commits/{ref*}/statuses",
        &[REPO, REVISION, Page::PARAMS], list),
    Route::get("list_commit_statuses", "/repos/{owner}/{repo}/statuses/{ref*}", &[REPO, REVISION, Page::PARAMS], list),
    Route::get("get_combined_status", "/repos/{owner}/{repo}/commits/{ref*}/status",
        &[REPO, REVISION, Page::PARAMS], combine)
        .tool("A commit's latest status in each context. Check runs are listed apart."),
];

#[derive(Serialize, Deserialize)]
pub struct Status {
    repo: u64,
    sha: String,
    id: u64,
    pub context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
    creator: Person,
    created_at: Time,
}

impl Record for Status {
    fn key(&self) -> String {
        format!("statuses/{}/{}/{}", pad(self.repo), self.sha, pad(self.id))
    }
}

impl Status {
    pub fn outcome(&self) -> Outcome {
        match self.state.as_str() {
            "success" => Outcome::Passed,
            "pending" => Outcome::Pending,
            _ => Outcome::Failed,
        }
    }

    fn show(&self, here: &Scope) -> Value {
        json!({
            "id": self.id, "node_id": format!("SC_{}", self.id), "state": self.state, "context": self.context,
            "description": self.description, "target_url": self.target_url, "creator": self.creator.show(&here.links),
            "created_at": time(self.created_at), "updated_at": time(self.created_at), "avatar_url": null,
            "url": format!("{}/statuses/{}", here.url, self.sha),
        })
    }
}

fn newest_first(here: &Scope, sha: &str) -> Result<Vec<Status>> {
    records::under(&format!("{}{sha}/", here.prefix("statuses")), Order::Falling).collect()
}

pub fn latest(here: &Scope, sha: &str) -> Result<Vec<Status>> {
    Ok(first_of_each(newest_first(here, sha)?, |status| status.context.to_lowercase()))
}

fn commit_of(here: &Scope, call: &Call) -> Result<String> {
    here.resolve(call.str("ref"))?.ok_or_else(|| here.lacks(format!("commit at {}", call.str("ref"))))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_judge(call)?;
    let status = Status {
        repo: here.repo.id,
        sha: here.sha(call.str("sha"))?,
        id: records::next("statuses")?,
        context: call.text("context").unwrap_or("default").into(),
        state: call.str("state").into(),
        description: call.text("description").map(str::to_owned),
        target_url: call.text("target_url").map(str::to_owned),
        creator: here.user.person.clone(),
        created_at: here.now,
    };
    records::save(&status).map(|()| Response::created(status.show(&here)))
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Page::numbered(call, 30)
        .of(newest_first(&here, &commit_of(&here, call)?)?)
        .respond(call, |status| Ok(status.show(&here)))
}

fn combine(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let sha = commit_of(&here, call)?;
    let statuses: Vec<_> = latest(&here, &sha)?.into_iter().rev().collect();
    let state = match statuses.iter().map(Status::outcome).max() {
        Some(Outcome::Passed) => "success",
        Some(Outcome::Failed) => "failure",
        _ => "pending",
    };
    let url = format!("{}/commits/{sha}", here.url);
    let summary = json!({
        "state": state, "sha": sha, "commit_url": url, "url": format!("{url}/status"),
        "repository": repositories::show(&here)?,
    });
    let statuses = Page::numbered(call, 30).of(statuses);
    let page = statuses.respond(call, |status| Ok(status.show(&here)))?;
    Ok(counted(page, "statuses", statuses.total).map(|page| join(summary, page)))
}
