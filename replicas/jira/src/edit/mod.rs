//! Changing an issue. Every route does it through an [`Edit`], so the rules and the changelog hold for all of them.

mod comments;
pub mod durations;
mod history;
pub mod links;
pub mod rank;
mod references;
mod requests;
mod values;
mod worklogs;

use serde_json::Value;
use stagehost_replica_kit::{Error, Result, records};

use crate::model::{Change, Issue, Item, Project, Scope, Sequence, Sprint, SprintState, Status};
use crate::site::Site;
use crate::{bad_field, bad_request, fields};

const MOST_SUBTASKS: usize = 1_000;

#[must_use]
pub struct Edit<'a> {
    site: &'a Site,
    pub issue: Issue,
    /// `None` for a new issue.
    before: Option<Issue>,
    /// Changes that the issue's own record does not show.
    items: Vec<Item>,
    metadata: Option<Value>,
    /// It counts as updated even if no field has changed.
    is_touched: bool,
}

impl<'a> Edit<'a> {
    pub fn of(site: &'a Site, issue: Issue) -> Self {
        Self { site, before: Some(issue.clone()), issue, items: Vec::new(), metadata: None, is_touched: false }
    }

    pub fn open(site: &'a Site, id_or_key: &str) -> Result<Self> {
        Ok(Self::of(site, site.issue(id_or_key)?))
    }

    /// A new issue. It needs [`Self::number`] before anything can belong to it.
    pub fn blank(site: &'a Site, project: &Project) -> Self {
        let issue = Issue::blank(project, &site.user.account, site.now);
        Self { site, issue, before: None, items: Vec::new(), metadata: None, is_touched: true }
    }

    pub fn number(&mut self) -> Result<()> {
        self.issue.id = records::next("issues")?;
        self.issue.number = records::next(&format!("issues/{}", self.issue.project))?;
        self.issue.rank = rank::initial(self.issue.id);
        Ok(())
    }

    pub fn transition(&mut self, wanted: &Value) -> Result<()> {
        let id = references::id("transition", wanted)?.ok_or_else(|| bad_request("Missing 'transition' identifier"))?;
        let project = self.site.project(&self.issue.project)?;
        let open: Vec<_> = project.transitions_from(&self.issue.status).collect();
        let Some(transition) = open.iter().find(|transition| id.parse() == Ok(transition.id)) else {
            let exists = project.transitions.iter().any(|transition| id.parse() == Ok(transition.id));
            let open: Vec<_> =
                open.iter().map(|transition| format!("{} ({})", transition.id, transition.name)).collect();
            let open = if open.is_empty() { "none".into() } else { open.join(", ") };
            let status = &self.issue.status.name;
            let message = format!("Transition id '{id}' is not valid for this issue. From {status} there are: {open}.");
            return Err(Error::new(if exists { 409 } else { 400 }, message));
        };
        self.set_status(&transition.to);
        self.is_touched = true;
        Ok(())
    }

    pub fn set_status(&mut self, status: &Status) {
        let issue = &mut self.issue;
        issue.status = status.clone();
        issue.resolution = status.is_done().then(|| issue.resolution.take().unwrap_or_else(|| "Done".into()));
        issue.resolved = status.is_done().then(|| issue.resolved.unwrap_or(self.site.now));
    }

    /// `None` is the backlog.
    pub fn set_sprint(&mut self, sprint: Option<&Sprint>) -> Result<()> {
        if self.issue.level() < 0 {
            return Err(bad_field(fields::SPRINT, "A subtask is always in the sprint of its parent. Move the parent."));
        }
        if let Some(Sprint { id, state: SprintState::Closed, .. }) = sprint {
            return Err(bad_request(format!(
                "Sprint {id} is closed. Issues can only be moved to active or future sprints."
            )));
        }
        self.issue.sprint = sprint.map(|sprint| sprint.id);
        Ok(())
    }

    /// Epics hold standard issues, and those hold subtasks. So no issue can be its own ancestor.
    pub fn check_hierarchy(&mut self) -> Result<()> {
        let issue = &mut self.issue;
        if let Some(before) = &self.before {
            if before.level() == issue.level() && before.parent == issue.parent {
                return Ok(());
            }
            if before.level() != issue.level() && children(&issue.name())? > 0 {
                return Err(bad_field(
                    "issuetype",
                    "An issue that has children cannot move to another hierarchy level.",
                ));
            }
        }
        let Some(parent) = issue.parent.as_deref().map(|key| self.site.issue(key)).transpose()? else {
            let orphan = || bad_field("parent", "Issue type is a sub-task but parent issue key or id not specified.");
            return if issue.level() < 0 { Err(orphan()) } else { Ok(()) };
        };
        if parent.level() != issue.level() + 1 || parent.id == issue.id {
            let rule = "An Epic holds Stories, Tasks and Bugs, and those hold Subtasks.";
            return Err(bad_field(
                "parent",
                format!("Given parent issue does not belong to appropriate hierarchy. {rule}"),
            ));
        }
        if issue.level() < 0 {
            if parent.project != issue.project {
                return Err(bad_field("parent", "A subtask must be in the same project as its parent."));
            }
            if children(&parent.name())? >= MOST_SUBTASKS {
                return Err(bad_field("parent", format!("An issue can have {MOST_SUBTASKS} subtasks at most.")));
            }
            issue.sprint = parent.sprint;
        }
        Ok(())
    }

    pub fn save(self) -> Result<Issue> {
        let Self { site, mut issue, before, mut items, metadata, is_touched } = self;
        if let Some(before) = &before {
            items.extend(history::differences(site, before, &issue)?);
        }
        if is_touched || !items.is_empty() {
            (issue.updated, issue.revision) = (site.now, records::next("revisions")?);
        }
        if !items.is_empty() || metadata.is_some() {
            let (id, author) = (records::next("changes")?, site.user.account.clone());
            records::save(&Change { id, issue: issue.name(), author, created: site.now, items, metadata })?;
        }
        if before.as_ref() != Some(&issue) {
            records::save(&issue)?;
        }
        if before.is_some_and(|before| before.sprint != issue.sprint) {
            for subtask in issue.subtasks()? {
                let mut edit = Edit::of(site, subtask);
                edit.issue.sprint = issue.sprint;
                edit.save()?;
            }
        }
        Ok(issue)
    }
}

fn children(parent: &str) -> Result<usize> {
    records::count(&Scope::Children(parent).index(Sequence::Created))
}

/// Refuses one more in an index that is full.
fn check_room(index: &str, most: usize, what: &str) -> Result<()> {
    match records::count(index)? < most {
        true => Ok(()),
        false => Err(Error::new(413, format!("An issue can have {most} {what} at most."))),
    }
}
