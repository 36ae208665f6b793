//! Pull requests between two branches of one repository.

pub mod comments;
pub mod merging;
mod places;
pub mod reviews;
pub mod routes;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stagehost_replica_kit::git::{self, Diff, Window};
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Param, Result, Time, encode};

use crate::issues::{self, Issue};
use crate::people::{Person, User};
use crate::scope::{Scope, index, key};
use crate::shapes::{join, links, time};
use crate::{Call, repositories};

pub const PULL: &[Param] = &[Param::integer("pull_number").required()];
const MOST_REVIEWERS: usize = 15;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pull {
    pub head: String,
    /// It follows the branch while the pull request is open.
    pub head_sha: String,
    pub base: String,
    /// Where the base was when the pull request was opened or, once it is closed, just before that.
    pub base_sha: String,
    pub draft: bool,
    /// Those who have been asked for a review and have not given it.
    pub reviewers: Vec<Person>,
    pub merged: Option<Merged>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Merged {
    pub by: Person,
    pub at: Time,
    pub sha: String,
}

impl Pull {
    /// Checks that a pull request may go from `head` into `base`. `number` is its own, if it has one.
    pub fn between(here: &Scope, (head, base): (&str, &str), number: u64) -> Result<Self> {
        let head = branch_of(here, head);
        let tip = |field: &str, branch: &str| {
            here.branch(branch)?.ok_or_else(|| Error::invalid(field, format!("{field}: there is no branch {branch}")))
        };
        let (head_sha, base_sha) = (tip("head", head)?, tip("base", base)?);
        let refuse = |message: String| Err(Error::invalid("head", message).with_code("custom"));
        let is_the_same =
            |other: &Issue| other.number != number && other.pull.as_ref().is_some_and(|it| it.base == base);
        if let Some(Issue { number, .. }) = open_ones(here, "from", head)?.into_iter().find(is_the_same) {
            return refuse(format!(
                "A pull request already exists for {}:{head}. It is #{number}.",
                here.repo.owner.login
            ));
        }
        match here.git.merge_base(&base_sha, &head_sha)? {
            None => refuse(format!("The {head} branch has no history in common with {base}")),
            Some(fork) if fork == head_sha => refuse(format!("No commits between {base} and {head}")),
            Some(_) => {
                let (head, base) = (head.into(), base.into());
                Ok(Self { head, head_sha, base, base_sha, draft: false, reviewers: Vec::new(), merged: None })
            }
        }
    }

    pub fn merged_at(&self) -> Option<Time> {
        self.merged.as_ref().map(|merged| merged.at)
    }
}

/// `acme:fix` is `fix`.
fn branch_of<'a>(here: &Scope, head: &'a str) -> &'a str {
    head.split_once(':').filter(|(owner, _)| here.repo.owner.is(owner)).map_or(head, |(_, branch)| branch)
}

/// An issue that is known to be a pull request.
pub struct Request {
    pub issue: Issue,
    pub pull: Pull,
}

impl Request {
    pub fn from(issue: Issue) -> Option<Self> {
        Some(Self { pull: issue.pull.clone()?, issue })
    }

    pub fn of(here: &Scope, call: &Call) -> Result<Self> {
        let number = call.id("pull_number");
        let found = records::load(&key("issues", here.repo.id, number))?.and_then(Self::from);
        found.ok_or_else(|| here.lacks(format!("pull request {number}")))
    }

    /// Makes a pull request of `issue`, and stores it.
    pub fn open(here: &Scope, issue: Issue, branches: (&str, &str), draft: bool) -> Result<Self> {
        let mut request = Self { pull: Pull { draft, ..Pull::between(here, branches, issue.number)? }, issue };
        set_head_ref(here, request.issue.number, &request.pull.head_sha)?;
        request.touch(here).map(|()| request)
    }

    pub fn touch(&mut self, here: &Scope) -> Result<()> {
        self.issue.pull = Some(self.pull.clone());
        self.issue.touch(here)
    }

    pub fn ask(&mut self, logins: &[impl AsRef<str>]) -> Result<()> {
        for login in logins {
            let person = User::given("reviewers", login.as_ref())?.person;
            if person == self.issue.user {
                return Err(Error::new(422, "Review cannot be requested from pull request author."));
            }
            if !self.pull.reviewers.contains(&person) {
                self.pull.reviewers.push(person);
            }
        }
        match self.pull.reviewers.len() > MOST_REVIEWERS {
            true => Err(Error::invalid("reviewers", format!("a pull request has {MOST_REVIEWERS} reviewers at most"))),
            false => Ok(()),
        }
    }

    /// Stores it as merged by the commit `sha` into a base that was at `onto`, and closes what it says it fixes.
    pub fn mark_merged(&mut self, here: &Scope, onto: &str, sha: &str) -> Result<()> {
        self.issue.close(here, "completed")?;
        self.pull.base_sha = onto.into();
        self.pull.merged = Some(Merged { by: here.user.person.clone(), at: here.now, sha: sha.into() });
        self.touch(here)?;
        match self.issue.body.as_deref().filter(|_| self.pull.base == here.repo.default_branch) {
            Some(body) => issues::close_those_fixed_by(here, body),
            None => Ok(()),
        }
    }

    pub fn base_sha(&self, here: &Scope) -> Result<String> {
        let tip = if self.issue.is_open() { here.branch(&self.pull.base)? } else { None };
        Ok(tip.unwrap_or_else(|| self.pull.base_sha.clone()))
    }

    /// What `commit` has changed since it left the base.
    pub fn diff(&self, here: &Scope, commit: &str, window: Window) -> Result<Diff> {
        let fork = here.git.merge_base(&self.base_sha(here)?, commit)?;
        Ok(here.git.diff(fork.as_deref(), commit, window)?)
    }

    pub fn history(&self, here: &Scope) -> Result<git::History> {
        Ok(git::between(Some(&self.base_sha(here)?), &self.pull.head_sha))
    }

    /// The commit of this pull request that an argument names, or else its head.
    pub fn commit_given(&self, here: &Scope, given: Option<&str>) -> Result<String> {
        let Some(given) = given else { return Ok(self.pull.head_sha.clone()) };
        match here.resolve(given)? {
            Some(sha) if git::is_ancestor(&here.git, &sha, &self.pull.head_sha)? => Ok(sha),
            _ => Err(Error::invalid("commit_id", format!("the commit {given} is not part of the pull request"))),
        }
    }

    /// As a list has it. `repo` is the repository, shown.
    pub fn show_briefly(&self, here: &Scope, repo: &Value) -> Result<Value> {
        let Self { issue, pull } = self;
        let side = |branch: &str, sha: &str| {
            let label = format!("{}:{branch}", here.repo.owner.login);
            json!({ "label": label, "ref": branch, "sha": sha, "user": repo["owner"], "repo": repo })
        };
        let (number, api, html) = (issue.number, &here.url, issue.html_url(here));
        let related = [
            ("self", format!("{api}/pulls/{number}")),
            ("html", html.clone()),
            ("issue", format!("{api}/issues/{number}")),
            ("comments", format!("{api}/issues/{number}/comments")),
            ("review_comments", format!("{api}/pulls/{number}/comments")),
            ("review_comment", format!("{api}/pulls/comments{{/number}}")),
            ("commits", format!("{api}/pulls/{number}/commits")),
            ("statuses", format!("{api}/statuses/{}", pull.head_sha)),
        ];
        let hrefs: Map<_, _> = related.iter().map(|(name, url)| ((*name).to_owned(), json!({ "href": url }))).collect();
        let mut own = json!({
            "node_id": format!("PR_{}", issue.id), "draft": pull.draft, "merged": pull.merged.is_some(),
            "merged_at": time(pull.merged_at()), "merge_commit_sha": pull.merged.as_ref().map(|it| &it.sha),
            "head": side(&pull.head, &pull.head_sha), "base": side(&pull.base, &self.base_sha(here)?),
            "requested_reviewers": Person::show_all(&pull.reviewers, &here.links), "requested_teams": [],
            "auto_merge": null, "_links": hrefs,
        });
        for (name, url) in related {
            own[if name == "self" { "url".into() } else { format!("{name}_url") }] = url.into();
        }
        let mut shown =
            join(join(issue.show_common(here)?, own), links(&html, &[("diff", ".diff"), ("patch", ".patch")]));
        // Here alone, GitHub's description of its API has no null for a label's description.
        for label in shown["labels"].as_array_mut().into_iter().flatten().filter(|it| it["description"].is_null()) {
            label["description"] = "".into();
        }
        Ok(shown)
    }

    pub fn show(&self, here: &Scope) -> Result<Value> {
        let Self { issue, pull } = self;
        let (diff, state) = (self.diff(here, &pull.head_sha, Window::default())?, merging::state(here, self)?);
        let more = json!({
            "mergeable": issue.is_open().then_some(state != "dirty"), "mergeable_state": state,
            "merged_by": pull.merged.as_ref().map(|merged| merged.by.show(&here.links)),
            "review_comments": comments::count(issue)?, "commits": here.git.count(&self.history(here)?)?,
            "additions": diff.additions, "deletions": diff.deletions, "changed_files": diff.total_files,
            "maintainer_can_modify": false,
        });
        Ok(join(self.show_briefly(here, &repositories::show(here)?)?, more))
    }
}

/// The open pull requests `from` or `into` a branch.
pub fn open_ones(here: &Scope, way: &str, branch: &str) -> Result<Vec<Issue>> {
    records::within(&index(way, here.repo.id, encode(branch)), Order::Rising).collect()
}

pub fn set_head_ref(here: &Scope, number: u64, sha: &str) -> Result<()> {
    Ok(here.git.set_ref(&format!("refs/pull/{number}/head"), Some(sha))?)
}

/// Readies a closed pull request for being open again, with whatever was pushed meanwhile.
pub fn revive(here: &Scope, issue: &mut Issue) -> Result<()> {
    let Some(pull) = &mut issue.pull else { return Ok(()) };
    if pull.merged.is_some() {
        return Err(Error::invalid("state", "state cannot be changed. The pull request has been merged."));
    }
    let head_sha = Pull::between(here, (&pull.head, &pull.base), issue.number)?.head_sha;
    if head_sha == pull.head_sha { Ok(()) } else { follow(here, issue, &head_sha) }
}

/// Moves a pull request's head. The caller stores the issue.
pub fn follow(here: &Scope, issue: &mut Issue, head_sha: &str) -> Result<()> {
    if let Some(pull) = &mut issue.pull {
        pull.head_sha = head_sha.into();
    }
    set_head_ref(here, issue.number, head_sha)?;
    reviews::dismiss_stale(here, issue)
}
