//! What issues and merge requests have in common.

pub mod discussions;
pub mod notes;
pub mod search;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Args, Error, Param, Result, Time};

use crate::labels::Label;
use crate::scope::{Level, Scope};
use crate::users::User;
use crate::{Call, missing};

const MOST_LABELS_OR_USERS: usize = 200;

pub const TITLE: Param = Param::text("title");
pub const FIELDS: &[Param] = &[
    Param::text("description").at_most(1_048_576),
    Param::comma_text("labels").doc("Names, between commas. Unknown ones are created."),
    Param::integers("assignee_ids"),
    Param::integer("assignee_id").nullable().unlisted(),
];
pub const CHANGES: &[Param] = &[
    TITLE,
    Param::choice("state_event", &["close", "reopen"]),
    Param::comma_text("add_labels"),
    Param::comma_text("remove_labels"),
    Param::boolean("discussion_locked").unlisted(),
];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Opened,
    Closed,
    Merged,
}

impl State {
    pub fn name(self) -> &'static str {
        ["opened", "closed", "merged"][self as usize]
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Topic {
    pub id: u64,
    pub project_id: u64,
    pub iid: u64,
    pub title: String,
    pub description: Option<String>,
    pub state: State,
    pub author: u64,
    pub assignees: Vec<u64>,
    pub labels: Vec<u64>,
    pub notes: usize,
    pub is_locked: bool,
    pub created_at: Time,
    pub updated_at: Time,
    pub closed_at: Option<Time>,
    pub closed_by: Option<u64>,
}

/// An issue or a merge request.
pub trait Kind: Record {
    /// In URLs, keys and the names of counters.
    const PLURAL: &'static str;
    /// As a note's `noteable_type`.
    const TYPE: &'static str;
    /// The parameter that names one.
    const IID: &'static str;
    /// What stands before its number in a reference.
    const SIGN: char;

    fn topic(&self) -> &Topic;
    fn topic_mut(&mut self) -> &mut Topic;
    fn show(&self, scope: &Scope) -> Result<Value>;

    fn may_be_read(_scope: &Scope) -> Result<()> {
        Ok(())
    }

    fn key_of(project: u64, iid: u64) -> String {
        format!("{}/{}/{}", Self::PLURAL, pad(project), pad(iid))
    }

    fn find(scope: &Scope, iid: u64) -> Result<Option<Self>> {
        records::load(&Self::key_of(scope.project.id, iid))
    }

    /// The one that the call names.
    fn of(call: &Call) -> Result<(Scope, Self)> {
        let scope = Scope::of(call)?;
        Self::may_be_read(&scope)?;
        let found = Self::find(&scope, call.id(Self::IID))?.ok_or_else(|| missing(Self::TYPE))?;
        Ok((scope, found))
    }

    /// Stores it as changed now.
    fn touch(&mut self, scope: &Scope) -> Result<()> {
        self.topic_mut().updated_at = scope.now;
        records::save(self)
    }

    fn delete(&self) -> Result<()> {
        notes::all(self)?.iter().try_for_each(records::remove)?;
        records::remove(self)
    }
}

impl Topic {
    pub fn new<K: Kind>(scope: &Scope, args: &Args) -> Result<Self> {
        let mut topic = Self {
            id: records::next(K::PLURAL)?,
            project_id: scope.project.id,
            iid: records::next(&format!("{}/{}", K::PLURAL, scope.project.id))?,
            author: scope.user.id,
            created_at: scope.now,
            updated_at: scope.now,
            ..Self::default()
        };
        topic.change(scope, args).map(|()| topic)
    }

    /// Takes over the title, and those of `FIELDS` and `CHANGES` that `args` has.
    pub fn change(&mut self, scope: &Scope, args: &Args) -> Result<()> {
        if args.get("title").is_some() {
            self.title = args.filled("title")?.trim().into();
            if self.title.chars().count() > 255 {
                let message = "title is too long (maximum is 255 characters)";
                return Err(Error::invalid("title", message).with_code("too_long"));
            }
        }
        self.description = args.text("description").map(str::to_owned).or(self.description.take());
        let before = (self.labels.clone(), self.assignees.clone(), self.is_locked);
        self.relabel(args)?;
        if let Some(assignees) = members(scope, args, "assignee_ids")?.or(members(scope, args, "assignee_id")?) {
            self.assignees = assignees;
        }
        self.is_locked = args.boolean("discussion_locked").unwrap_or(self.is_locked);
        if (&before.0, &before.1, before.2) != (&self.labels, &self.assignees, self.is_locked) {
            scope.need(Level::REPORTER, "set labels, assignees or a lock")?;
        }
        match (args.str("state_event"), self.state) {
            ("close", State::Opened) => self.close(scope),
            ("reopen", State::Closed) => (self.state, self.closed_at, self.closed_by) = (State::Opened, None, None),
            ("close" | "reopen", State::Merged) => {
                return Err(Error::conflict("A merged merge request cannot be closed or reopened"));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn close(&mut self, scope: &Scope) {
        (self.state, self.closed_at, self.closed_by) = (State::Closed, Some(scope.now), Some(scope.user.id));
    }

    fn relabel(&mut self, args: &Args) -> Result<()> {
        if args.get("labels").is_some() {
            self.labels.clear();
        }
        for name in ["labels", "add_labels"].into_iter().filter_map(|field| args.texts(field)).flatten() {
            let id = Label::id_of(self.project_id, name)?;
            if !self.labels.contains(&id) {
                self.labels.push(id);
            }
            if self.labels.len() > MOST_LABELS_OR_USERS {
                return Err(Error::invalid("labels", format!("labels takes {MOST_LABELS_OR_USERS} at most")));
            }
        }
        for name in args.texts("remove_labels").unwrap_or_default() {
            let label = Label::named(self.project_id, name)?;
            self.labels.retain(|id| label.as_ref().is_none_or(|label| label.id != *id));
        }
        Ok(())
    }

    /// Its place among all, among those in its state, and among those that also have each of its labels.
    pub fn places<K: Kind>(&self) -> Vec<(String, String)> {
        let index = |state: &str| format!("{}/{}/{state}", K::PLURAL, self.project_id);
        let by_label = self.labels.iter().map(|label| format!("{}/{label}", index(self.state.name())));
        [index("all"), index(self.state.name())].into_iter().chain(by_label).map(|it| (it, pad(self.iid))).collect()
    }

    pub fn show<K: Kind>(&self, scope: &Scope) -> Result<Value> {
        let short = format!("{}{}", K::SIGN, self.iid);
        let labels: Vec<_> = scope.labels(&self.labels)?.into_iter().map(|label| label.name).collect();
        Ok(json!({
            "id": self.id, "iid": self.iid, "project_id": self.project_id, "title": self.title,
            "description": self.description, "state": self.state, "labels": labels, "milestone": null,
            "author": scope.show_user(self.author)?, "assignee": scope.show_user(self.assignees.first().copied())?,
            "assignees": scope.show_users(&self.assignees)?, "user_notes_count": self.notes, "upvotes": 0,
            "downvotes": 0, "discussion_locked": self.is_locked.then_some(true), "created_at": self.created_at,
            "updated_at": self.updated_at, "closed_at": self.closed_at, "closed_by": scope.show_user(self.closed_by)?,
            "web_url": scope.web_url(format_args!("{}/{}", K::PLURAL, self.iid)),
            "references": { "short": short, "relative": short, "full": scope.project.full_path() + &short },
        }))
    }
}

/// The users that an argument names, if it was given. 0 stands for nobody.
pub fn members(scope: &Scope, args: &Args, field: &str) -> Result<Option<Vec<u64>>> {
    let Some(given) = args.get(field) else { return Ok(None) };
    let mut ids = Vec::new();
    for id in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
        if id.is_null() || id == 0 {
            continue;
        }
        let user = User::load(id.as_u64().unwrap_or(0))?;
        let member = user.filter(|user| user.is_admin || scope.project.level_of(user) >= Level::GUEST);
        let member = member.ok_or_else(|| Error::invalid(field, format!("{field}: no member has the id {id}")))?;
        if !ids.contains(&member.id) {
            ids.push(member.id);
        }
        if ids.len() > MOST_LABELS_OR_USERS {
            return Err(Error::invalid(field, format!("{field} takes {MOST_LABELS_OR_USERS} at most")));
        }
    }
    Ok(Some(ids))
}
