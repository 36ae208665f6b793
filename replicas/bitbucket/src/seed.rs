//! A template's seed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use stagehost_replica_kit::git::{self, Authorship};
use stagehost_replica_kit::{Error, Result, Time, parse, records};

use crate::code::restrictions::{Kind, Restriction};
use crate::issues::Issue;
use crate::people::{Level, User, Workspace};
use crate::pulls::Pull;
use crate::repositories::{Repo, Scope};

macro_rules! seeds {
    ($($name:ident { $($(#[$attribute:meta])* $key:ident: $kind:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name { $($(#[$attribute])* $key: $kind),* }
    )*};
}

seeds! {
    Seed { workspace: WorkspaceSeed, users: Vec<UserSeed>, #[serde(default)] repositories: Vec<RepositorySeed>, created_at: Option<Time> }
    WorkspaceSeed { slug: String, name: Option<String>, is_private: Option<bool> }
    UserSeed { username: String, display_name: Option<String>, email: Option<String>, #[serde(default)] permission: Level }
    RepositorySeed {
        slug: String, name: Option<String>, #[serde(default)] description: String, is_private: Option<bool>,
        mainbranch: Option<String>, #[serde(default)] files: BTreeMap<String, String>,
        #[serde(default)] branches: Vec<BranchSeed>, #[serde(default)] issues: Vec<IssueSeed>,
        #[serde(default)] pull_requests: Vec<PullSeed>, #[serde(default)] restrictions: Vec<RestrictionSeed>
    }
    BranchSeed { name: String, author: Option<String>, message: Option<String>, #[serde(default)] files: BTreeMap<String, String> }
    IssueSeed { title: String, #[serde(default)] content: String, reporter: Option<String>, assignee: Option<String> }
    PullSeed {
        title: String, source: String, destination: Option<String>, #[serde(default)] description: String,
        author: Option<String>, #[serde(default)] reviewers: Vec<String>
    }
    RestrictionSeed { kind: Kind, pattern: String, #[serde(default)] value: u64, #[serde(default)] users: Vec<Value> }
}

pub fn plant(seed: &Value) -> Result<()> {
    let Seed { workspace: WorkspaceSeed { slug, name, is_private }, users, repositories, created_at } = parse(seed)?;
    let created = created_at.unwrap_or(Time::OF_A_SEED);
    let is_a_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it));
    if !is_a_name(&slug) {
        return Err(at("workspace.slug", "use letters, digits, dots, - and _"));
    }
    let workspace =
        Workspace { name: name.unwrap_or_else(|| slug.clone()), slug, is_private: is_private != Some(false), created };
    records::save(&workspace)?;
    for (id, UserSeed { username, display_name, email, permission }) in (1..).zip(users) {
        if !is_a_name(&username) || User::find(&username)?.is_some() {
            return Err(at(&format!("users[{}].username", id - 1), "each user needs a name of their own, in one word"));
        }
        let display_name = display_name.unwrap_or_else(|| username.clone());
        records::save(&User { id, username, display_name, email, level: permission })?;
    }
    let admin = User::first_administrator()?.ok_or_else(|| at("users", "one needs permission = \"admin\""))?;
    repositories.into_iter().enumerate().try_for_each(|(index, repository)| {
        add(repository, &workspace, &admin).map_err(|error| at(&format!("repositories[{index}]"), &error.message))
    })
}

fn at(place: &str, why: &str) -> Error {
    Error::invalid(place, format!("{place}: {why}"))
}

fn add(seed: RepositorySeed, workspace: &Workspace, admin: &User) -> Result<()> {
    let mut repo = Repo {
        description: seed.description,
        is_private: seed.is_private != Some(false),
        ..Repo::new(&seed.slug, workspace.created)?
    };
    (repo.name, repo.main) = (seed.name.unwrap_or(repo.name), seed.mainbranch.unwrap_or(repo.main));
    records::save(&repo)?;
    let scope = Scope { now: workspace.created, ..Scope::new(admin, "", workspace, repo) };
    let user = |name: Option<String>| name.map_or_else(|| Ok(admin.clone()), |name| User::given("user", &name.into()));

    let first = BranchSeed {
        name: scope.repo.main.clone(),
        author: None,
        message: Some("Initial commit".into()),
        files: seed.files,
    };
    for BranchSeed { name, author, message, files } in
        Some(first).filter(|it| !it.files.is_empty()).into_iter().chain(seed.branches)
    {
        let mut tip = git::branch(&scope.git, &scope.repo.main)?;
        if !files.is_empty() {
            let authorship = Authorship::by(
                user(author)?.signature(scope.now),
                message.unwrap_or_else(|| format!("Work on {name}")),
            );
            let files = files.iter().map(|(path, text)| (path.as_str(), Some(text.as_bytes())));
            tip = Some(authorship.commit_files(&scope.git, tip.as_deref(), files)?);
        }
        let tip = tip.ok_or_else(|| {
            Error::invalid("files", format!("the branch {name} has nothing to start from. Give it files"))
        })?;
        scope.git.set_ref(&format!("refs/heads/{name}"), Some(&tip))?;
    }
    for IssueSeed { title, content, reporter, assignee } in seed.issues {
        let assignee = assignee.map(|name| user(Some(name))).transpose()?.map(|user| user.id);
        records::save(&Issue { title, content, reporter: user(reporter)?.id, assignee, ..Issue::new(&scope)? })?;
    }
    for PullSeed { title, source, destination, description, author, reviewers } in seed.pull_requests {
        let opened = Pull::open(&scope, &source, destination.as_deref().unwrap_or(&scope.repo.main))?;
        let mut pull = Pull { title, description, author: user(author)?.id, ..opened };
        pull.set_reviewers(&reviewers.into_iter().map(|name| Ok(user(Some(name))?.id)).collect::<Result<Vec<_>>>()?)?;
        pull.save(&scope)?;
    }
    let restrict =
        |it: &RestrictionSeed| Restriction::add(&scope, (it.kind, &it.pattern), it.value, &it.users).map(drop);
    seed.restrictions.iter().try_for_each(restrict)
}
