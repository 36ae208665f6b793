//! Releases.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, encode};

use crate::lists::{self, PAGE, SORT};
use crate::repository::commits;
use crate::repository::tags::{self, TAG};
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, missing, sha256};

const FIELDS: &[Param] =
    &[Param::text("name").at_most(255), Param::text("description").at_most(1_000_000), Param::text("released_at")];
const NEW_TAG: &[Param] =
    &[Param::text("ref").doc("What to tag, if the tag is new."), Param::text("tag_message").unlisted()];
const ORDER: &[Param] = &[Param::choice("order_by", &["released_at", "created_at"]), SORT];

const ALL: &str = in_project!("/releases");
const ONE: &str = in_project!("/releases/{tag_name}");

pub const ROUTES: &[Route] = &[
    Route::get("list_releases", ALL, &[PROJECT, ORDER, PAGE], list).tool("Lists releases, newest first."),
    Route::get("get_release", ONE, &[TAG], get).tool("Gets a release."),
    Route::post("create_release", ALL, &[TAG, FIELDS, NEW_TAG], create)
        .tool("Creates a release, and its tag if needed."),
    Route::put("update_release", ONE, &[TAG, FIELDS], update).tool("Edits a release."),
    Route::delete("delete_release", ONE, &[TAG], delete).tool("Deletes a release. Its tag stays."),
];

#[derive(Serialize, Deserialize)]
pub struct Release {
    pub id: u64,
    pub project_id: u64,
    pub tag_name: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub author_id: Option<u64>,
    pub created_at: Time,
    pub released_at: Time,
}

impl Record for Release {
    fn key(&self) -> String {
        format!("releases/{}/{}", pad(self.project_id), pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(format!("releases/{}", self.project_id), sha256(&self.tag_name))]
    }
}

impl Release {
    pub fn find(scope: &Scope, tag_name: &str) -> Result<Option<Self>> {
        records::find(&format!("releases/{}", scope.project.id), &sha256(tag_name))
    }

    fn of(call: &Call, scope: &Scope) -> Result<Self> {
        Self::find(scope, call.str("tag_name"))?.ok_or_else(|| missing("Release"))
    }

    fn save_with_changes(mut self, call: &Call) -> Result<Self> {
        self.name = call.text("name").map(str::to_owned).or(self.name);
        self.description = call.text("description").map(str::to_owned).or(self.description);
        self.released_at = call.time("released_at")?.unwrap_or(self.released_at);
        records::save(&self).map(|()| self)
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let commit = tags::find(scope, &self.tag_name)?.map(|tag| commits::show_id(scope, &tag.peeled)).transpose()?;
        Ok(json!({
            "tag_name": self.tag_name, "name": self.name.as_ref().unwrap_or(&self.tag_name),
            "description": self.description, "created_at": self.created_at, "released_at": self.released_at,
            "upcoming_release": self.released_at > scope.now, "author": scope.show_user(self.author_id)?,
            "commit": commit, "assets": { "count": 0, "sources": [], "links": [] }, "evidences": [],
            "_links": { "self": scope.web_url(format_args!("releases/{}", encode(&self.tag_name))) },
        }))
    }
}

fn list(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let mut releases: Vec<Release> =
        records::under(&format!("releases/{}/", pad(scope.project.id)), Order::Rising).collect::<Result<_>>()?;
    if call.str("order_by") != "created_at" {
        releases.sort_by_key(|release| release.released_at);
    }
    lists::of(call, lists::sorted(call, releases), |release| release.show(&scope))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    Release::of(call, &scope)?.show(&scope).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let (scope, tag_name) = (Scope::needing(call, Level::DEVELOPER, "manage releases")?, call.str("tag_name"));
    if Release::find(&scope, tag_name)?.is_some() {
        return Err(Error::conflict("Release already exists"));
    }
    if tags::find(&scope, tag_name)?.is_none() {
        let unsaid = || Error::new(422, format!("Ref is not specified, and there is no tag {tag_name}"));
        let from = call.text("ref").filter(|from| !from.is_empty()).ok_or_else(unsaid)?;
        tags::add(&scope, tag_name, from, call.str("tag_message"))?;
    }
    let release = Release {
        id: records::next("releases")?,
        project_id: scope.project.id,
        tag_name: tag_name.into(),
        name: None,
        description: None,
        author_id: Some(scope.user.id),
        created_at: scope.now,
        released_at: scope.now,
    };
    release.save_with_changes(call)?.show(&scope).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "manage releases")?;
    Release::of(call, &scope)?.save_with_changes(call)?.show(&scope).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "manage releases")?;
    let release = Release::of(call, &scope)?;
    records::remove(&release)?;
    release.show(&scope).map(Response::ok)
}
