//! The repository that a call is about, and who may do what in it.

use std::cell::OnceCell;
use std::fmt::Display;

use stagehost_replica_kit::git::{self, Commit, Repository, Signature};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Error, Param, Result, Time};

use crate::Call;
use crate::people::User;
use crate::repositories::Repo;
use crate::shapes::Links;

pub const REPO: &[Param] = &[Param::text("owner").required(), Param::text("repo").required()];
pub const DIRECTION: Param = Param::choice("direction", &["asc", "desc"]);
/// In characters, for anything written in Markdown.
pub const LONGEST_BODY: usize = 65_536;

pub struct Scope {
    pub user: User,
    pub now: Time,
    pub repo: Repo,
    pub git: Repository,
    pub links: Links,
    /// The repository in the API.
    pub url: String,
    /// The repository's web page.
    pub html: String,
    users: OnceCell<Vec<User>>,
}

impl Scope {
    pub fn new(user: User, now: Time, repo: Repo, links: Links) -> Self {
        let name = repo.full_name();
        let (url, html) = (format!("{}/repos/{name}", links.api), format!("{}/{name}", links.web));
        Self { user, now, git: Repository::named(repo.id), repo, links, url, html, users: OnceCell::new() }
    }

    pub fn of(call: &Call, repo: Repo) -> Self {
        Self::new(call.user.clone(), Time::now(), repo, Links::of(call))
    }

    /// Every user is a member, and so reads every repository.
    pub fn to_read(call: &Call) -> Result<Self> {
        Ok(Self::of(call, Repo::at(&format!("{}/{}", call.str("owner"), call.str("repo")))?))
    }

    pub fn to_write(call: &Call) -> Result<Self> {
        Self::to_read(call)?.unless_archived()
    }

    pub fn to_administer(call: &Call) -> Result<Self> {
        let here = Self::to_write(call)?;
        here.user.require_admin().map(|()| here)
    }

    /// For a CI verdict, which the members whose work it judges cannot write.
    pub fn to_judge(call: &Call) -> Result<Self> {
        let here = Self::to_write(call)?;
        match here.user.person.site_admin || here.user.is_the_owner {
            true => Ok(here),
            false => Err(Error::forbidden("Only a site admin may write a CI verdict.")),
        }
    }

    pub fn unless_archived(self) -> Result<Self> {
        match self.repo.archived {
            true => Err(Error::forbidden("Repository was archived so is read-only.")),
            false => Ok(self),
        }
    }

    /// What the keys of this repository's records of a kind start with.
    pub fn prefix(&self, kind: &str) -> String {
        format!("{kind}/{}/", pad(self.repo.id))
    }

    /// The record of this kind and number, or a 404 that calls it `noun`.
    pub fn load<R: Record>(&self, kind: &str, noun: &str, number: u64) -> Result<R> {
        records::load(&key(kind, self.repo.id, number))?.ok_or_else(|| self.lacks(format!("{noun} {number}")))
    }

    pub fn lacks(&self, what: impl Display) -> Error {
        Error::not_found(format!("Not Found: {} has no {what}", self.repo.full_name()))
    }

    pub fn branch(&self, name: &str) -> Result<Option<String>> {
        git::branch(&self.git, name)
    }

    /// The commit that a SHA, a branch, a tag or `HEAD` leads to.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        if revision == "HEAD" { self.branch(&self.repo.default_branch) } else { Ok(self.git.resolve(revision)?) }
    }

    /// As `resolve`, with a 422 for what leads nowhere.
    pub fn sha(&self, revision: &str) -> Result<String> {
        self.resolve(revision)?.ok_or_else(|| Error::new(422, format!("No commit found for SHA: {revision}")))
    }

    pub fn commit(&self, sha: &str) -> Result<Commit> {
        self.git.commit(sha)?.ok_or_else(|| self.lacks(format!("commit {sha}")))
    }

    pub fn signature(&self) -> Signature {
        self.user.signature(self.now)
    }

    pub fn user_at(&self, email: &str) -> Result<Option<&User>> {
        if self.users.get().is_none() {
            let _ = self.users.set(User::all()?);
        }
        Ok(self.users.get().into_iter().flatten().find(|user| user.address().eq_ignore_ascii_case(email)))
    }
}

pub fn key(kind: &str, repo: u64, number: u64) -> String {
    format!("{kind}/{}/{}", pad(repo), pad(number))
}

pub fn index(kind: &str, repo: u64, which: impl Display) -> String {
    format!("{kind}/{repo}/{which}")
}

/// Refuses an option that is switched on. Clients send these switched off without being asked to.
pub fn unsupported(name: &str, is_on: bool) -> Result<()> {
    if is_on {
        Err(Error::invalid(name, format!("{name} is not supported by this replica. Leave it out.")))
    } else {
        Ok(())
    }
}

pub fn taken(field: &str, value: &str) -> Error {
    Error::invalid(field, format!("{field} {value} already exists")).with_code("already_exists")
}

/// Gives a field the argument's value, if there is one. Null clears it.
pub fn set_text(field: &mut Option<String>, call: &Call, name: &str) {
    if let Some(value) = call.get(name) {
        *field = value.as_str().map(str::to_owned);
    }
}
