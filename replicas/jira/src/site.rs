//! One call's view of the site: who calls, in which version of the API, and what has been read so far.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Result, Time};

use crate::Call;
use crate::model::{Issue, Project, Status, User};

pub struct Site {
    pub user: User,
    pub now: Time,
    pub base: String,
    /// Text is in Atlassian's document format, as in version 3.
    pub has_documents: bool,
    users: RefCell<BTreeMap<String, User>>,
    projects: OnceCell<Vec<Project>>,
}

impl Site {
    pub fn new(user: User, now: Time) -> Self {
        let users = RefCell::new(BTreeMap::from([(user.account.clone(), user.clone())]));
        Self { user, now, base: String::new(), has_documents: false, users, projects: OnceCell::new() }
    }

    pub fn of(call: &Call) -> Self {
        let has_documents = call.sent_path().is_none_or(|path| path.starts_with("/rest/api/3/"));
        Self { base: call.base.clone(), has_documents, ..Self::new(call.user.clone(), Time::now()) }
    }

    /// For a call that changes something.
    pub fn to_change(call: &Call) -> Result<Self> {
        match call.user.may_write() {
            true => Ok(Self::of(call)),
            false => Err(Error::forbidden("You do not have permission to do this: a Viewer may only read.")),
        }
    }

    /// A link into the API, in the caller's version.
    pub fn link(&self, path: impl std::fmt::Display) -> String {
        format!("{}/rest/api/{}/{path}", self.base, if self.has_documents { 3 } else { 2 })
    }

    pub fn agile_link(&self, path: impl std::fmt::Display) -> String {
        format!("{}/rest/agile/1.0/{path}", self.base)
    }

    pub fn person(&self, account: &str) -> Result<User> {
        if let Some(user) = self.users.borrow().get(account) {
            return Ok(user.clone());
        }
        let user =
            User::find(account)?.ok_or_else(|| Error::not_found(format!("The user '{account}' does not exist.")))?;
        self.users.borrow_mut().insert(account.to_owned(), user.clone());
        Ok(user)
    }

    /// In the order of their keys.
    pub fn projects(&self) -> Result<&[Project]> {
        if let Some(projects) = self.projects.get() {
            return Ok(projects);
        }
        let projects = records::under("projects/", Order::Rising).collect::<Result<_>>()?;
        Ok(self.projects.get_or_init(|| projects))
    }

    pub fn project(&self, id_or_key: &str) -> Result<&Project> {
        let wanted = id_or_key.trim();
        let found =
            self.projects()?.iter().find(|it| it.key.eq_ignore_ascii_case(wanted) || wanted.parse() == Ok(it.id));
        found.ok_or_else(|| Error::not_found(format!("No project could be found with key '{id_or_key}'.")))
    }

    pub fn statuses(&self) -> Result<Vec<&Status>> {
        let all = self.projects()?.iter().flat_map(|project| &project.statuses);
        Ok(all.map(|status| (status.id, status)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    pub fn issue(&self, id_or_key: &str) -> Result<Issue> {
        let missing = || Error::not_found("Issue does not exist or you do not have permission to see it.");
        Issue::find(id_or_key)?.ok_or_else(missing)
    }

    /// Refuses all but the administrators of the issue's project.
    pub fn check_administers(&self, issue: &Issue, to_do: &str) -> Result<()> {
        let user = &self.user;
        match user.is_admin || user.has_role("Administrator") || self.project(&issue.project)?.lead == user.account {
            true => Ok(()),
            false => {
                Err(Error::forbidden(format!("You do not have permission to {to_do}. Ask a project administrator.")))
            }
        }
    }

    /// Refuses all but the author and the administrators.
    pub fn check_owns(&self, issue: &Issue, author: &str, to_do: &str) -> Result<()> {
        if author == self.user.account { Ok(()) } else { self.check_administers(issue, to_do) }
    }
}
