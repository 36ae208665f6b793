//! Repositories, and what a call in one has to hand.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::Repository;
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::lists::{self, FILTERED, PAGE};
use crate::people::{Level, User, WORKSPACE, Workspace};
use crate::{Call, Route, links, refusal};

pub const REPOSITORY: &[Param] = &[WORKSPACE[0], Param::text("repo_slug").required()];
const SETTINGS: &[Param] = &[
    Param::text("name").at_most(255),
    Param::text("description").at_most(10_000),
    Param::boolean("is_private"),
    Param::object("mainbranch"),
    Param::choice("scm", &["git"]),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_repositories", "/2.0/repositories/{workspace}", &[WORKSPACE, PAGE, FILTERED], |call| {
        let workspace = Workspace::named(call.str("workspace"))?;
        let all = records::under("repositories/", Order::Rising);
        lists::respond(call, all, |repo: &Repo| Ok(Scope::new(&call.user, &call.base, &workspace, repo.clone()).show()))
    })
    .tool("Lists the workspace's repositories."),
    Route::get("get_repository", in_repository!(), &[REPOSITORY], |call| Ok(Response::ok(Scope::of(call)?.show())))
        .tool("Gets a repository, with its clone URL."),
    Route::post("create_repository", in_repository!(), &[REPOSITORY, SETTINGS], |call| {
        let (workspace, repo) =
            (Workspace::named(call.str("workspace"))?, Repo::new(call.str("repo_slug"), Time::now())?);
        change(call, Scope::new(&call.user, &call.base, &workspace, repo))
    }),
    Route::put("update_repository", in_repository!(), &[REPOSITORY, SETTINGS], |call| change(call, Scope::of(call)?)),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Repo {
    pub id: u64,
    pub slug: String,
    pub name: String,
    pub description: String,
    pub is_private: bool,
    pub main: String,
    pub created: Time,
}

pub struct Scope<'a> {
    pub user: &'a User,
    pub base: &'a str,
    pub repo: Repo,
    pub git: Repository,
    /// As in `acme/product`.
    pub full_name: String,
    pub now: Time,
}

impl Record for Repo {
    fn key(&self) -> String {
        format!("repositories/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![("slugs".into(), part(&self.slug))]
    }
}

impl Repo {
    /// Not saved yet.
    pub fn new(slug: &str, created: Time) -> Result<Self> {
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "._-".contains(letter);
        if !(1..=62).contains(&slug.len())
            || !slug.chars().all(is_plain)
            || slug.starts_with('.')
            || slug.ends_with(".git")
        {
            return Err(Error::invalid("slug", "A slug has up to 62 lower-case letters, digits, dots, - and _."));
        }
        if records::find::<Self>("slugs", slug)?.is_some() {
            return Err(Error::invalid("slug", format!("There is a repository {slug} already.")));
        }
        let (id, slug, description) = (records::next("repositories")?, slug.to_owned(), String::new());
        Ok(Self { id, name: slug.clone(), slug, description, is_private: true, main: "main".into(), created })
    }
}

impl<'a> Scope<'a> {
    pub fn new(user: &'a User, base: &'a str, workspace: &Workspace, repo: Repo) -> Self {
        let (git, full_name) = (Repository::named(repo.id), format!("{}/{}", workspace.slug, repo.slug));
        Self { user, base, repo, git, full_name, now: Time::now() }
    }

    pub fn of(call: &'a Call) -> Result<Self> {
        Self::at(call, &format!("{}/{}", call.str("workspace"), call.str("repo_slug")))
    }

    pub fn at(call: &'a Call, path: &str) -> Result<Self> {
        let (workspace, slug) = path.split_once('/').unwrap_or((path, ""));
        let workspace = Workspace::named(workspace)?;
        let repo = match slug.strip_prefix("{repository-").and_then(|id| id.strip_suffix('}')?.parse().ok()) {
            Some(id) => records::load(&format!("repositories/{}", pad(id)))?,
            None => records::find("slugs", &part(slug))?,
        };
        let repo = repo.ok_or_else(|| Error::not_found(format!("Repository {path} not found")))?;
        Ok(Self::new(&call.user, &call.base, &workspace, repo))
    }

    pub fn need(&self, level: Level, action: &str) -> Result<()> {
        let level_name = if level == Level::Admin { "admin" } else { "write" };
        match self.user.level >= level {
            true => Ok(()),
            false => Err(Error::forbidden(format!("You need {level_name} permission to {action}."))),
        }
    }

    /// The commit that a hash, a branch or a tag names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let revision = if revision == "HEAD" { &self.repo.main } else { revision };
        self.git.resolve(revision)?.ok_or_else(|| Error::not_found(format!("Commit not found: {revision}")))
    }

    /// The next number of this repository's issues, pull requests or pipelines.
    pub fn next(&self, what: &str) -> Result<u64> {
        records::next(&format!("{what}/{}", self.repo.id))
    }

    pub fn link(&self, path: impl std::fmt::Display) -> String {
        format!("{}/2.0/repositories/{}{path}", self.base, self.full_name)
    }

    pub fn show_user(&self, id: u64) -> Result<Value> {
        Ok(User::find(&format!("{{user-{id}}}"))?.map(|user| user.show(self.base)).into())
    }

    pub fn show_briefly(&self) -> Value {
        let Repo { id, name, .. } = &self.repo;
        json!({ "type": "repository", "uuid": format!("{{repository-{id}}}"), "name": name, "full_name": self.full_name })
    }

    fn show(&self) -> Value {
        let Repo { id, slug, name, description, is_private, main, created } = &self.repo;
        let paths =
            [("self", ""), ("commits", "/commits"), ("branches", "/refs/branches"), ("pullrequests", "/pullrequests")];
        let mut links = links(paths.map(|(name, path)| (name, self.link(path))));
        links["clone"] = json!([{ "name": "https", "href": format!("{}/{}.git", self.base, self.full_name) }]);
        let workspace = json!({ "type": "workspace", "slug": self.full_name.split('/').next() });
        json!({
            "type": "repository", "uuid": format!("{{repository-{id}}}"), "slug": slug, "name": name,
            "full_name": self.full_name, "description": description, "is_private": is_private, "scm": "git",
            "has_issues": true, "mainbranch": { "type": "branch", "name": main }, "workspace": workspace,
            "created_on": created, "updated_on": created, "links": links,
        })
    }
}

fn change(call: &Call, mut scope: Scope) -> Result<Response> {
    scope.need(Level::Admin, "create or change a repository")?;
    if let Some(branch) = call.get("mainbranch") {
        let name = branch["name"].as_str().unwrap_or_default();
        scope
            .git
            .find_ref(&format!("refs/heads/{name}"))?
            .ok_or_else(|| refusal(format!("There is no branch '{name}'.")))?;
        scope.repo.main = name.into();
    }
    let Repo { name, description, is_private, .. } = &mut scope.repo;
    call.filled("name").iter().for_each(|given| *name = (*given).into());
    call.text("description").iter().for_each(|given| *description = (*given).into());
    *is_private = call.boolean("is_private").unwrap_or(*is_private);
    records::save(&scope.repo).map(|()| Response::ok(scope.show()))
}
