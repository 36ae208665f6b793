//! Releases. Publishing one creates its tag.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::Update;
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time, encode};

use crate::code::moves;
use crate::people::Person;
use crate::scope::{REPO, Scope, index, key, set_text, taken, unsupported};
use crate::shapes::{in_url, time};
use crate::{Call, Route};

const RELEASE: &[Param] = &[Param::integer("release_id").required()];
const TAG: Param = Param::text("tag_name").at_most(255);
const FIELDS: &[Param] = &[
    Param::text("target_commitish").doc("Where a new tag goes. The default branch by default."),
    Param::text("name").nullable().at_most(255),
    Param::text("body").nullable().at_most(125_000),
    Param::boolean("draft"),
    Param::boolean("prerelease"),
    Param::choice("make_latest", &["true", "false", "legacy"]).unlisted(),
    Param::boolean("generate_release_notes").unlisted(),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_releases", "/repos/{owner}/{repo}/releases",
        &[REPO, Page::PARAMS], list).tool("Lists releases, newest first."),
    Route::post("create_release", "/repos/{owner}/{repo}/releases", &[REPO, &[TAG.required()], FIELDS], create)
        .tool("Creates a release and, unless it is a draft, its tag."),
    Route::get("get_release", "/repos/{owner}/{repo}/releases/latest", &[REPO], get_latest),
    Route::get("get_release", "/repos/{owner}/{repo}/releases/tags/{tag_name*}",
        &[REPO, &[TAG.required()]], get_by_tag),
    Route::get("get_release", "/repos/{owner}/{repo}/releases/{release_id}", &[REPO, RELEASE], get),
    Route::patch("update_release", "/repos/{owner}/{repo}/releases/{release_id}",
        &[REPO, RELEASE, &[TAG], FIELDS], update),
    Route::delete("delete_release", "/repos/{owner}/{repo}/releases/{release_id}", &[REPO, RELEASE], delete),
];

#[derive(Serialize, Deserialize)]
pub struct Release {
    pub repo: u64,
    pub id: u64,
    pub tag: String,
    pub target: String,
    pub name: Option<String>,
    pub body: Option<String>,
    pub prerelease: bool,
    pub may_be_latest: bool,
    pub author: Person,
    pub created_at: Time,
    /// A draft has none.
    pub published_at: Option<Time>,
}

impl Record for Release {
    fn key(&self) -> String {
        key("releases", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        let by_tag = self.published_at.map(|_| (index("releases", self.repo, "by-tag"), encode(&self.tag)));
        [(index("releases", self.repo, "all"), pad(self.id))].into_iter().chain(by_tag).collect()
    }
}

impl Release {
    fn of(here: &Scope, call: &Call) -> Result<Self> {
        here.load("releases", "release", call.id("release_id"))
    }

    fn published_as(here: &Scope, tag: &str) -> Result<Option<Self>> {
        records::find(&index("releases", here.repo.id, "by-tag"), &encode(tag))
    }

    fn edit(mut self, here: &Scope, call: &Call) -> Result<Value> {
        unsupported("generate_release_notes", call.is("generate_release_notes"))?;
        if call.get("tag_name").is_some() {
            self.tag = call.filled("tag_name")?.into();
        }
        self.target = call.text("target_commitish").filter(|it| !it.is_empty()).map_or(self.target, str::to_owned);
        set_text(&mut self.name, call, "name");
        set_text(&mut self.body, call, "body");
        self.prerelease = call.boolean("prerelease").unwrap_or(self.prerelease);
        self.may_be_latest = call.text("make_latest").map_or(self.may_be_latest, |latest| latest != "false");
        if let Some(is_draft) = call.boolean("draft") {
            self.published_at = self.published_at.or(Some(here.now)).filter(|_| !is_draft);
        }
        if Self::published_as(here, &self.tag)?.is_some_and(|other| other.id != self.id) {
            return Err(taken("tag_name", &self.tag));
        }
        let name = format!("refs/tags/{}", self.tag);
        if here.git.find_ref(&name)?.is_none() {
            let unknown = || {
                Error::invalid("target_commitish", format!("target_commitish: there is no commit at {}", self.target))
            };
            let commit = here.resolve(&self.target)?.ok_or_else(unknown)?;
            if self.published_at.is_some() {
                moves::make(here, &Update { name, old: None, new: Some(commit) })?;
            }
        }
        records::save(&self).map(|()| self.show(here))
    }

    fn show(&self, here: &Scope) -> Value {
        let (url, tag) = (format!("{}/releases/{}", here.url, self.id), in_url(&self.tag));
        let archive = |kind: &str| self.published_at.map(|_| format!("{}/{kind}/{tag}", here.url));
        json!({
            "id": self.id, "node_id": format!("RE_{}", self.id), "tag_name": self.tag, "target_commitish": self.target,
            "name": self.name, "body": self.body, "draft": self.published_at.is_none(), "prerelease": self.prerelease,
            "author": self.author.show(&here.links), "created_at": time(self.created_at), "assets": [],
            "published_at": time(self.published_at), "url": url,
            "html_url": format!("{}/releases/tag/{tag}", here.html),
            "assets_url": format!("{url}/assets"), "upload_url": format!("{url}/assets{{?name,label}}"),
            "tarball_url": archive("tarball"), "zipball_url": archive("zipball"),
        })
    }
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let releases = records::page(&index("releases", here.repo.id, "all"), Order::Falling, Page::numbered(call, 30))?;
    releases.respond(call, |release: &Release| Ok(release.show(&here)))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Release::of(&here, call)?.show(&here)))
}

fn get_latest(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let counts = |it: &Release| it.published_at.is_some() && it.may_be_latest && !it.prerelease;
    let latest = records::under(&here.prefix("releases"), Order::Falling).find(|it| it.as_ref().map_or(true, counts));
    Ok(Response::ok(latest.ok_or_else(|| here.lacks("published release"))??.show(&here)))
}

fn get_by_tag(call: &Call) -> Result<Response> {
    let (here, tag) = (Scope::to_read(call)?, call.str("tag_name"));
    Ok(Response::ok(
        Release::published_as(&here, tag)?.ok_or_else(|| here.lacks(format!("release of {tag}")))?.show(&here),
    ))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let blank = Release {
        repo: here.repo.id,
        id: records::next("releases")?,
        tag: String::new(),
        target: here.repo.default_branch.clone(),
        name: None,
        body: None,
        prerelease: false,
        may_be_latest: true,
        author: here.user.person.clone(),
        created_at: here.now,
        published_at: Some(here.now),
    };
    blank.edit(&here, call).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    Release::of(&here, call)?.edit(&here, call).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    records::remove(&Release::of(&Scope::to_write(call)?, call)?).map(|()| Response::empty(204))
}
