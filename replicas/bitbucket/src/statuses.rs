//! The builds that have been reported for a commit.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, encode};

use crate::code::commits::{COMMIT, show_briefly};
use crate::lists::{self, FILTERED, PAGE};
use crate::people::Level;
use crate::repositories::Scope;
use crate::{Call, Route, links};

const KEY: &[Param] = &[Param::text("key").required()];
const STATUS: &[Param] = &[
    Param::text("key").required().at_most(255),
    Param::choice("state", &["INPROGRESS", "SUCCESSFUL", "FAILED", "STOPPED"]).required(),
    Param::text("name").at_most(255),
    Param::text("url").at_most(2_000),
    Param::text("description").at_most(2_000),
    Param::text("refname").at_most(1_000),
];

pub const ROUTES: &[Route] = &[
    Route::get(
        "list_commit_statuses",
        in_repository!("/commit/{commit*}/statuses"),
        &[COMMIT, PAGE, FILTERED],
        |call| {
            let scope = Scope::of(call)?;
            respond(call, &scope, &scope.commit(call.str("commit"))?)
        },
    )
    .tool("Lists the builds that have been reported for a commit."),
    Route::post("create_commit_status", in_repository!("/commit/{commit*}/statuses/build"), &[COMMIT, STATUS], report)
        .operators_tool("Reports a build of a commit. It needs an administrator."),
    Route::get("get_commit_status", in_repository!("/commit/{commit}/statuses/build/{key}"), &[COMMIT, KEY], |call| {
        let scope = Scope::of(call)?;
        let found = records::load::<Status>(
            &(Status::folder(scope.repo.id, &scope.commit(call.str("commit"))?) + &part(call.str("key"))),
        )?;
        Ok(Response::ok(found.ok_or_else(|| Error::not_found("There is no build with that key."))?.show(&scope)))
    }),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Status {
    pub repository: u64,
    pub commit: String,
    pub key: String,
    pub state: String,
    pub name: Option<String>,
    pub url: Option<String>,
    pub description: Option<String>,
    pub refname: Option<String>,
    pub updated: Time,
}

impl Record for Status {
    fn key(&self) -> String {
        Self::folder(self.repository, &self.commit) + &part(&self.key)
    }
}

impl Status {
    /// Whether the commit has this many builds, and all have been successful.
    pub fn pass(scope: &Scope, commit: &str, least: u64) -> Result<bool> {
        let all = Self::of(scope, commit).collect::<Result<Vec<_>>>()?;
        Ok(all.len() as u64 >= least && all.iter().all(|status| status.state == "SUCCESSFUL"))
    }

    fn of(scope: &Scope, commit: &str) -> impl Iterator<Item = Result<Self>> + use<> {
        records::under(&Self::folder(scope.repo.id, commit), Order::Rising)
    }

    fn folder(repository: u64, commit: &str) -> String {
        format!("statuses/{}/{commit}/", pad(repository))
    }

    fn show(&self, scope: &Scope) -> Value {
        let own = scope.link(format_args!("/commit/{}/statuses/build/{}", self.commit, encode(&self.key)));
        json!({
            "type": "build", "key": self.key, "state": self.state, "name": self.name, "url": self.url,
            "description": self.description, "refname": self.refname, "commit": show_briefly(scope, &self.commit),
            "created_on": self.updated, "updated_on": self.updated, "links": links([("self", own)]),
        })
    }
}

pub fn respond(call: &Call, scope: &Scope, commit: &str) -> Result<Response> {
    lists::respond(call, Status::of(scope, commit), |status| Ok(status.show(scope)))
}

fn report(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    scope.need(Level::Admin, "report a build")?;
    let [name, url, description, refname] =
        ["name", "url", "description", "refname"].map(|it| call.text(it).map(str::to_owned));
    let (commit, key, state) =
        (scope.commit(call.str("commit"))?, call.filled("key")?.into(), call.str("state").into());
    let status =
        Status { repository: scope.repo.id, commit, key, state, name, url, description, refname, updated: scope.now };
    records::save(&status).map(|()| Response::created(status.show(&scope)))
}
