//! A user at work in a project, and what they may do there.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_replica_kit::git::{self, Repository, Signature};
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Param, Result, Time};

use crate::labels::Label;
use crate::projects::{Project, Visibility};
use crate::users::User;
use crate::{Call, missing};

pub const PROJECT: &[Param] = &[Param::text("project").required().doc("Path or id.")];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Level(pub u8);

impl Level {
    pub const NONE: Self = Self(0);
    pub const GUEST: Self = Self(10);
    pub const REPORTER: Self = Self(20);
    pub const DEVELOPER: Self = Self(30);
    pub const MAINTAINER: Self = Self(40);
    pub const OWNER: Self = Self(50);
    pub const ADMIN: Self = Self(60);

    pub fn name(self) -> &'static str {
        let names = ["non-member", "Guest", "Reporter", "Developer", "Maintainer", "Owner"];
        names.get(usize::from(self.0 / 10)).unwrap_or(&"Administrator")
    }

    pub fn need(self, wanted: Self, to: &str) -> Result<()> {
        if self >= wanted {
            return Ok(());
        }
        let (wanted, own) = (wanted.name(), self.name());
        Err(Error::forbidden(format!("403 Forbidden - it takes the {wanted} role to {to}, and yours is {own}")))
    }
}

pub struct Scope {
    pub user: User,
    pub project: Project,
    pub level: Level,
    pub base: String,
    pub now: Time,
    pub repository: Repository,
    /// The items of a page mostly name the same few users and labels.
    users: RefCell<BTreeMap<u64, Value>>,
    labels: RefCell<BTreeMap<u64, Option<Label>>>,
}

impl Scope {
    pub fn new(user: User, project: Project, base: &str, now: Time) -> Self {
        let level = if user.is_admin { Level::ADMIN } else { project.level_of(&user) };
        let (base, repository) = (base.to_owned(), Repository::named(project.id));
        Self { user, project, level, base, now, repository, users: RefCell::default(), labels: RefCell::default() }
    }

    /// The call's project.
    pub fn of(call: &Call) -> Result<Self> {
        Self::at(call, call.str("project"))
    }

    /// The call's project, if the user may read its code, merge requests and pipelines.
    pub fn of_code(call: &Call) -> Result<Self> {
        let scope = Self::of(call)?;
        scope.need_code().map(|()| scope)
    }

    /// The call's project, if the user has this level in it.
    pub fn needing(call: &Call, level: Level, to: &str) -> Result<Self> {
        let scope = Self::of(call)?;
        scope.need(level, to).map(|()| scope)
    }

    pub fn at(call: &Call, path_or_id: &str) -> Result<Self> {
        // glab takes the path from a clone URL, and leaves in it the folder that the service is under.
        let folder = call.base.splitn(4, '/').nth(3).map(|folder| format!("{folder}/"));
        let path_or_id = folder.and_then(|folder| path_or_id.strip_prefix(&folder)).unwrap_or(path_or_id);
        Project::find(path_or_id)?.and_then(|project| Self::if_visible(call, project)).ok_or_else(|| missing("Project"))
    }

    /// Every project that the user can see, oldest first.
    pub fn all(call: &Call) -> Result<Vec<Self>> {
        let projects = records::under("projects/", Order::Rising);
        projects.filter_map(|project| project.map(|project| Self::if_visible(call, project)).transpose()).collect()
    }

    fn if_visible(call: &Call, project: Project) -> Option<Self> {
        let scope = Self::new(call.user.clone(), project, &call.base, Time::now());
        (scope.level >= Level::GUEST || scope.project.visibility != Visibility::Private).then_some(scope)
    }

    pub fn need(&self, level: Level, to: &str) -> Result<()> {
        self.level.need(level, to)
    }

    pub fn need_code(&self) -> Result<()> {
        match self.project.visibility {
            Visibility::Private => self.need(Level::REPORTER, "read a private project's code"),
            _ => Ok(()),
        }
    }

    pub fn home_url(&self) -> String {
        format!("{}/{}", self.base, self.project.full_path())
    }

    pub fn web_url(&self, page: impl std::fmt::Display) -> String {
        format!("{}/-/{page}", self.home_url())
    }

    pub fn signature(&self) -> Signature {
        git::signature(&self.user.name, &self.user.email, self.now)
    }

    /// Null for nobody.
    pub fn show_user(&self, id: impl Into<Option<u64>>) -> Result<Value> {
        let Some(id) = id.into() else { return Ok(Value::Null) };
        if !self.users.borrow().contains_key(&id) {
            self.users.borrow_mut().insert(id, User::load(id)?.map(|user| user.show(&self.base)).into());
        }
        Ok(self.users.borrow()[&id].clone())
    }

    pub fn show_users(&self, ids: &[u64]) -> Result<Value> {
        ids.iter().map(|id| self.show_user(*id)).collect()
    }

    /// Those that have not been deleted, by name.
    pub fn labels(&self, ids: &[u64]) -> Result<Vec<Label>> {
        let (mut known, mut labels) = (self.labels.borrow_mut(), Vec::new());
        for id in ids {
            if !known.contains_key(id) {
                known.insert(*id, Label::load(self.project.id, *id)?);
            }
            labels.extend(known[id].clone());
        }
        labels.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(labels)
    }
}
