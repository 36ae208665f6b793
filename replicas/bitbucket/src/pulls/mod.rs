//! Pull requests. An open one follows both of its branches.

pub mod merging;
pub mod routes;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Result, Time, encode, git};

use crate::code::restrictions::{Kind, Restriction};
use crate::code::{commits, diffs};
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, comments, links, refusal, rendered};

pub const PULL: &[Param] = &[REPOSITORY[0], REPOSITORY[1], Param::integer("pull_request_id").required()];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    #[default]
    Open,
    Merged,
    Declined,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    ChangesRequested,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pull {
    pub repository: u64,
    pub id: u64,
    pub title: String,
    pub description: String,
    pub state: State,
    pub is_draft: bool,
    pub author: u64,
    pub source: Side,
    pub destination: Side,
    pub participants: Vec<Participant>,
    pub closes_source: bool,
    pub merge_commit: Option<String>,
    pub closed_by: Option<u64>,
    pub created: Time,
    pub updated: Time,
}

/// A branch, and where it last was while the request was open.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Side {
    pub branch: String,
    pub commit: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Participant {
    pub user: u64,
    pub is_reviewer: bool,
    pub verdict: Option<Verdict>,
    pub at: Option<Time>,
}

impl Record for Pull {
    fn key(&self) -> String {
        key(self.repository, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        let branches = [&self.source, &self.destination].map(|side| index_of_branch(self.repository, &side.branch));
        let of_branches = branches.into_iter().filter(|_| self.state == State::Open);
        let lists = [None, Some(self.state)].map(|state| index(self.repository, state));
        lists.into_iter().chain(of_branches).map(|index| (index, pad(self.id))).collect()
    }
}

impl Side {
    pub fn at(scope: &Scope, field: &str, branch: &str) -> Result<Self> {
        let missing = || Error::invalid(field, format!("{field}: branch not found: {branch}"));
        Ok(Self { branch: branch.into(), commit: git::branch(&scope.git, branch)?.ok_or_else(missing)? })
    }

    fn show(&self, scope: &Scope) -> Value {
        let commit = commits::show_briefly(scope, &self.commit);
        json!({ "branch": { "name": self.branch }, "commit": commit, "repository": scope.show_briefly() })
    }
}

impl Pull {
    /// Not saved yet. If one is open between these branches already, that is given, as Bitbucket has it.
    pub fn open(scope: &Scope, source: &str, destination: &str) -> Result<Self> {
        let (source, destination) = (Side::at(scope, "source", source)?, Side::at(scope, "destination", destination)?);
        if git::is_ancestor(&scope.git, &source.commit, &destination.commit)? {
            return Err(refusal("There are no changes to be pulled"));
        }
        if let Some(earlier) = Self::open_between(scope, &source.branch, &destination.branch)? {
            return Ok(earlier);
        }
        let (repository, id, author, created) = (scope.repo.id, scope.next("pulls")?, scope.user.id, scope.now);
        Ok(Self { repository, id, author, source, destination, created, ..Self::default() })
    }

    pub fn get(scope: &Scope, id: u64) -> Result<Self> {
        records::load(&key(scope.repo.id, id))?.ok_or_else(|| Error::not_found(format!("Pull request {id} not found")))
    }

    pub fn of(call: &Call) -> Result<(Scope<'_>, Self)> {
        let scope = Scope::of(call)?;
        Self::get(&scope, call.id("pull_request_id")).map(|pull| (scope, pull))
    }

    /// The same, if it is open.
    pub fn to_change(call: &Call) -> Result<(Scope<'_>, Self)> {
        Some(Self::of(call)?)
            .filter(|(_, pull)| pull.state == State::Open)
            .ok_or_else(|| Error::conflict("This pull request is already closed."))
    }

    fn open_between(scope: &Scope, source: &str, destination: &str) -> Result<Option<Self>> {
        let is_alike = |it: &Self| it.source.branch == source && it.destination.branch == destination;
        Ok(Self::open_on(scope, source)?.into_iter().find(is_alike))
    }

    fn open_on(scope: &Scope, branch: &str) -> Result<Vec<Self>> {
        records::within(&index_of_branch(scope.repo.id, branch), Order::Rising).collect()
    }

    pub fn save(&mut self, scope: &Scope) -> Result<()> {
        self.updated = scope.now;
        records::save(self)
    }

    pub fn participant(&mut self, user: u64) -> &mut Participant {
        let position = self.participants.iter().position(|it| it.user == user).unwrap_or_else(|| {
            self.participants.push(Participant { user, is_reviewer: false, verdict: None, at: None });
            self.participants.len() - 1
        });
        &mut self.participants[position]
    }

    /// Replaces them. A verdict that has been given stays.
    pub fn set_reviewers(&mut self, reviewers: &[u64]) -> Result<()> {
        if reviewers.contains(&self.author) {
            return Err(Error::invalid("reviewers", "The author of a pull request cannot be one of its reviewers."));
        }
        self.participants.iter_mut().for_each(|it| it.is_reviewer = false);
        reviewers.iter().for_each(|user| self.participant(*user).is_reviewer = true);
        self.participants.retain(|it| it.is_reviewer || it.verdict.is_some());
        Ok(())
    }

    /// For when its changes are no longer those that were approved. They stay unless its destination says otherwise.
    fn reset_approvals(&mut self, scope: &Scope) -> Result<()> {
        let resets = |it: &Restriction| it.kind == Kind::ResetPullrequestApprovalsOnChange;
        if Restriction::on(scope, &self.destination.branch)?.iter().any(resets) {
            self.participants.iter_mut().for_each(|it| it.verdict = it.verdict.filter(|it| *it != Verdict::Approved));
        }
        Ok(())
    }

    pub fn sides(&self, scope: &Scope) -> Result<diffs::Sides> {
        Ok((scope.git.merge_base(&self.destination.commit, &self.source.commit)?, self.source.commit.clone()))
    }

    pub fn show(&self, scope: &Scope) -> Result<Value> {
        let path = format!("pullrequests/{}", self.id);
        let parts =
            ["diff", "diffstat", "commits", "comments", "approve", "request-changes", "merge", "decline", "statuses"];
        let mut links = links(parts.map(|part| (part, scope.link(format_args!("/{path}/{part}")))));
        links["self"] = json!({ "href": scope.link(format_args!("/{path}")) });
        let reviewers = self.participants.iter().filter(|it| it.is_reviewer).map(|it| scope.show_user(it.user));
        Ok(json!({
            "type": "pullrequest", "id": self.id, "title": self.title, "description": self.description,
            "summary": rendered(&self.description), "state": self.state, "draft": self.is_draft,
            "author": scope.show_user(self.author)?, "source": self.source.show(scope),
            "destination": self.destination.show(scope), "reviewers": reviewers.collect::<Result<Value>>()?,
            "participants": self.participants.iter().map(|it| it.show(scope)).collect::<Result<Value>>()?,
            "merge_commit": self.merge_commit.as_ref().map(|id| commits::show_briefly(scope, id)),
            "closed_by": self.closed_by.map(|id| scope.show_user(id)).transpose()?,
            "close_source_branch": self.closes_source, "task_count": 0, "reason": "",
            "comment_count": records::count(&comments::index(self.repository, &path))?,
            "created_on": self.created, "updated_on": self.updated, "links": links,
        }))
    }
}

impl Participant {
    pub fn show(&self, scope: &Scope) -> Result<Value> {
        Ok(json!({
            "type": "participant", "user": scope.show_user(self.user)?,
            "role": if self.is_reviewer { "REVIEWER" } else { "PARTICIPANT" },
            "approved": self.verdict == Some(Verdict::Approved), "state": self.verdict, "participated_on": self.at,
        }))
    }
}

/// Brings the open requests from and to a branch up to date. One whose commits have been pushed is merged.
pub fn follow(scope: &Scope, branch: &str, old: Option<&str>, new: &str) -> Result<()> {
    for mut pull in Pull::open_on(scope, branch)?.into_iter().filter(|_| old != Some(new)) {
        if pull.source.branch == branch {
            pull.source.commit = new.into();
            pull.reset_approvals(scope)?;
        } else if git::is_ancestor(&scope.git, &pull.source.commit, new)? {
            (pull.state, pull.merge_commit, pull.closed_by) = (State::Merged, Some(new.into()), Some(scope.user.id));
        } else {
            pull.destination.commit = new.into();
        }
        pull.save(scope)?;
    }
    Ok(())
}

pub fn index(repository: u64, state: Option<State>) -> String {
    format!("pulls/{repository}/{}", state.map_or("all".into(), |state| format!("{state:?}")))
}

/// Not by `records::part`, since branches differ by letter case.
fn index_of_branch(repository: u64, branch: &str) -> String {
    format!("pulls/{repository}/on/{}", encode(branch))
}

fn key(repository: u64, id: u64) -> String {
    format!("pulls/{}/{}", pad(repository), pad(id))
}
