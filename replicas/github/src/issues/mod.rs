//! Issues. A pull request is an issue too, with a [`Pull`] in it, so the two share numbers, labels and comments.

pub mod comments;
pub mod labels;
pub mod lists;
pub mod milestones;
mod qualifiers;
pub mod routes;
pub mod search;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Error, Param, Result, Time, closing_references, encode};

use crate::Call;
use crate::people::{Person, User};
use crate::pulls::{self, Pull};
use crate::scope::{LONGEST_BODY, Scope, index, key, set_text};
use crate::shapes::{join, links, time};

pub const ISSUE: &[Param] = &[Param::integer("issue_number").required()];
pub const TITLE: Param = Param::text("title").at_most(256);
pub const BODY: Param = Param::text("body").nullable().at_most(LONGEST_BODY);
pub const STATE: Param = Param::choice("state", &["open", "closed"]);
pub const STATE_FILTER: Param = Param::choice("state", &["open", "closed", "all"]).doc("open by default.");

const MOST_ASSIGNEES: usize = 10;
const CLOSING_WORDS: &[&str] =
    &["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Issue {
    pub repo: u64,
    pub number: u64,
    pub id: u64,
    pub title: String,
    pub body: Option<String>,
    pub user: Person,
    /// Ids. One whose label has been deleted means nothing; so for the milestone's number.
    pub labels: Vec<u64>,
    pub milestone: Option<u64>,
    pub assignees: Vec<Person>,
    pub comments: usize,
    pub locked: bool,
    pub lock_reason: Option<String>,
    pub state_reason: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub closed_at: Option<Time>,
    pub closed_by: Option<Person>,
    pub pull: Option<Pull>,
}

impl Record for Issue {
    fn key(&self) -> String {
        key("issues", self.repo, self.number)
    }

    fn places(&self) -> Vec<(String, String)> {
        let (repo, state) = (self.repo, self.state());
        let mut indexes = vec![index("issues", repo, "all"), index("issues", repo, state)];
        indexes.extend(self.milestone.map(|number| index("in-milestone", repo, format!("{number}/{state}"))));
        if let Some(pull) = &self.pull {
            indexes.extend([index("pulls", repo, "all"), index("pulls", repo, state)]);
            if self.is_open() {
                indexes.extend([index("from", repo, encode(&pull.head)), index("into", repo, encode(&pull.base))]);
            }
        }
        indexes.into_iter().map(|index| (index, pad(self.number))).collect()
    }
}

impl Issue {
    /// With the next number. It is not stored yet.
    pub fn open(here: &Scope, title: &str, body: Option<&str>) -> Result<Self> {
        if title.trim().is_empty() {
            return Err(Error::invalid("title", "title can't be blank").with_code("missing"));
        }
        Ok(Self {
            repo: here.repo.id,
            number: records::next(&numbers_of(here.repo.id))?,
            id: records::next("issues")?,
            title: title.into(),
            body: body.map(str::to_owned),
            user: here.user.person.clone(),
            labels: Vec::new(),
            milestone: None,
            assignees: Vec::new(),
            comments: 0,
            locked: false,
            lock_reason: None,
            state_reason: None,
            created_at: here.now,
            updated_at: here.now,
            closed_at: None,
            closed_by: None,
            pull: None,
        })
    }

    pub fn numbered(here: &Scope, number: u64) -> Result<Self> {
        here.load("issues", "issue", number)
    }

    pub fn of(here: &Scope, call: &Call) -> Result<Self> {
        Self::numbered(here, call.id("issue_number"))
    }

    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    pub fn state(&self) -> &'static str {
        if self.is_open() { "open" } else { "closed" }
    }

    /// Stores it as changed just now.
    pub fn touch(&mut self, here: &Scope) -> Result<()> {
        self.updated_at = here.now;
        records::save(self)
    }

    pub fn close(&mut self, here: &Scope, reason: &str) -> Result<()> {
        if self.is_open() {
            if let Some(pull) = &mut self.pull {
                pull.base_sha = here.branch(&pull.base)?.unwrap_or_else(|| pull.base_sha.clone());
            }
            (self.closed_at, self.closed_by) = (Some(here.now), Some(here.user.person.clone()));
        }
        self.state_reason = Some(reason.into());
        Ok(())
    }

    /// Takes the title, the body and the state from a call, as far as it has them.
    pub fn edit(&mut self, here: &Scope, call: &Call) -> Result<()> {
        if call.get("title").is_some() {
            self.title = call.filled("title")?.into();
        }
        set_text(&mut self.body, call, "body");
        match (call.text("state").unwrap_or(self.state()), call.text("state_reason")) {
            ("closed", Some("reopened")) | ("open", Some("completed" | "not_planned" | "duplicate")) => {
                Err(Error::invalid("state_reason", "state_reason does not fit the state. Give both."))
            }
            ("closed", Some(reason)) => self.close(here, reason),
            ("closed", None) if self.is_open() => self.close(here, "completed"),
            ("open", _) if !self.is_open() => {
                pulls::revive(here, self)?;
                (self.closed_at, self.closed_by, self.state_reason) = (None, None, Some("reopened".into()));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn assign(&mut self, logins: &[impl AsRef<str>]) -> Result<()> {
        for login in logins {
            let person = User::given("assignees", login.as_ref())?.person;
            if !self.assignees.contains(&person) {
                self.assignees.push(person);
            }
        }
        match self.assignees.len() > MOST_ASSIGNEES {
            true => Err(Error::invalid("assignees", format!("an issue has {MOST_ASSIGNEES} assignees at most"))),
            false => Ok(()),
        }
    }

    pub fn html_url(&self, here: &Scope) -> String {
        format!("{}/{}/{}", here.html, if self.pull.is_some() { "pull" } else { "issues" }, self.number)
    }

    /// What it shows both as an issue and as a pull request.
    pub fn show_common(&self, here: &Scope) -> Result<Value> {
        let assignees = Person::show_all(&self.assignees, &here.links);
        Ok(json!({
            "id": self.id, "node_id": format!("I_{}", self.id), "number": self.number, "title": self.title,
            "body": self.body, "state": self.state(), "user": self.user.show(&here.links),
            "labels": labels::show_ids(here, &self.labels)?, "assignee": assignees[0], "assignees": assignees,
            "milestone": milestones::show_number(here, self.milestone)?, "comments": self.comments,
            "locked": self.locked, "active_lock_reason": self.lock_reason, "author_association": "MEMBER",
            "created_at": time(self.created_at), "updated_at": time(self.updated_at),
            "closed_at": time(self.closed_at), "html_url": self.html_url(here),
        }))
    }

    pub fn show(&self, here: &Scope) -> Result<Value> {
        let url = format!("{}/issues/{}", here.url, self.number);
        let mut own = json!({
            "state_reason": self.state_reason, "closed_by": self.closed_by.as_ref().map(|it| it.show(&here.links)),
            "url": url, "repository_url": here.url,
        });
        if let Some(pull) = &self.pull {
            let html = self.html_url(here);
            own["draft"] = pull.draft.into();
            own["pull_request"] = join(
                json!({ "url": format!("{}/pulls/{}", here.url, self.number), "merged_at": time(pull.merged_at()) }),
                links(&html, &[("html", ""), ("diff", ".diff"), ("patch", ".patch")]),
            );
        }
        let paths = [("labels", "/labels{/name}"), ("comments", "/comments"), ("events", "/events")];
        Ok(join(join(self.show_common(here)?, own), links(&url, &paths)))
    }
}

/// The counter of a repository's issues and pull requests.
pub fn numbers_of(repo: u64) -> String {
    format!("numbers/{repo}")
}

/// Closes the issues that `text` says it fixes.
pub fn close_those_fixed_by(here: &Scope, text: &str) -> Result<()> {
    for number in closing_references(text, CLOSING_WORDS, &here.repo.full_name(), false) {
        let found: Option<Issue> = records::load(&key("issues", here.repo.id, number))?;
        if let Some(mut issue) = found.filter(|issue| issue.is_open() && issue.pull.is_none()) {
            issue.close(here, "completed")?;
            issue.touch(here)?;
        }
    }
    Ok(())
}
