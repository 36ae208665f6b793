//! A repository's issues.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, closing_references};

use crate::comments::{LONGEST_TEXT, raw};
use crate::lists::{self, FILTERED, PAGE};
use crate::people::{Level, User};
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, links, rendered};

pub const STATES: &[&str] = &["new", "open", "resolved", "on hold", "invalid", "duplicate", "wontfix", "closed"];
pub const KIND: Param = Param::choice("kind", &["bug", "enhancement", "proposal", "task"]);
pub const PRIORITY: Param = Param::choice("priority", &["trivial", "minor", "major", "critical", "blocker"]);
pub const ISSUE: &[Param] = &[REPOSITORY[0], REPOSITORY[1], Param::integer("issue_id").required()];
const CONTENT: &[Param] = &[
    Param::text("title").at_most(255),
    Param::object("content"),
    KIND,
    PRIORITY,
    Param::choice("state", STATES),
    Param::object("assignee").nullable(),
];
const RESOLVING: &[&str] = &[
    "fix",
    "fixes",
    "fixed",
    "fixing",
    "resolve",
    "resolves",
    "resolved",
    "resolving",
    "close",
    "closes",
    "closed",
    "closing",
];

pub const ROUTES: &[Route] = &[
    Route::get("list_issues", in_repository!("/issues"), &[REPOSITORY, PAGE, FILTERED], |call| {
        let scope = Scope::of(call)?;
        lists::of_index(call, (&format!("issues/{}", scope.repo.id), Order::Falling), |it: &Issue| it.show(&scope))
    }),
    Route::post("create_issue", in_repository!("/issues"), &[REPOSITORY, CONTENT], |call| {
        let scope = Scope::of(call)?;
        call.filled("title")?;
        change(call, &scope, Issue::new(&scope)?).map(Response::created)
    }),
    Route::get("get_issue", in_repository!("/issues/{issue_id}"), &[ISSUE], |call| {
        let scope = Scope::of(call)?;
        Issue::get(&scope, call.id("issue_id"))?.show(&scope).map(Response::ok)
    })
    .tool("Gets an issue."),
    Route::put("update_issue", in_repository!("/issues/{issue_id}"), &[ISSUE, CONTENT], |call| {
        let scope = Scope::of(call)?;
        let issue = Issue::get(&scope, call.id("issue_id"))?;
        scope
            .need(if issue.reporter == scope.user.id { Level::Read } else { Level::Write }, "change another's issue")?;
        change(call, &scope, issue).map(Response::ok)
    }),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Issue {
    pub repository: u64,
    pub id: u64,
    pub title: String,
    pub content: String,
    pub state: String,
    pub kind: String,
    pub priority: String,
    pub reporter: u64,
    pub assignee: Option<u64>,
    pub created: Time,
    pub updated: Time,
}

impl Record for Issue {
    fn key(&self) -> String {
        key(self.repository, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(format!("issues/{}", self.repository), pad(self.id))]
    }
}

impl Issue {
    /// Not saved yet.
    pub fn new(scope: &Scope) -> Result<Self> {
        Ok(Self {
            repository: scope.repo.id,
            id: scope.next("issues")?,
            title: String::new(),
            content: String::new(),
            state: "new".into(),
            kind: "bug".into(),
            priority: "major".into(),
            reporter: scope.user.id,
            assignee: None,
            created: scope.now,
            updated: scope.now,
        })
    }

    pub fn get(scope: &Scope, id: u64) -> Result<Self> {
        records::load(&key(scope.repo.id, id))?.ok_or_else(|| Error::not_found(format!("Issue {id} not found")))
    }

    /// Resolves the open issues that a commit's message says it fixes.
    pub fn resolve_by(scope: &Scope, message: &str) -> Result<()> {
        for id in closing_references(message, RESOLVING, &scope.full_name, true) {
            let is_open = |issue: &Self| ["new", "open", "on hold"].contains(&issue.state.as_str());
            if let Some(issue) = records::load(&key(scope.repo.id, id))?.filter(is_open) {
                records::save(&Self { state: "resolved".into(), updated: scope.now, ..issue })?;
            }
        }
        Ok(())
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let own = scope.link(format_args!("/issues/{}", self.id));
        Ok(json!({
            "type": "issue", "id": self.id, "title": self.title, "content": rendered(&self.content), "state": self.state,
            "kind": self.kind, "priority": self.priority, "reporter": scope.show_user(self.reporter)?,
            "assignee": self.assignee.map(|id| scope.show_user(id)).transpose()?, "repository": scope.show_briefly(),
            "votes": 0, "created_on": self.created, "updated_on": self.updated,
            "links": links([("comments", format!("{own}/comments")), ("self", own)]),
        }))
    }
}

fn key(repository: u64, id: u64) -> String {
    format!("issues/{}/{}", pad(repository), pad(id))
}

fn change(call: &Call, scope: &Scope, mut issue: Issue) -> Result<Value> {
    let Issue { title, state, kind, priority, .. } = &mut issue;
    for (name, field) in [("title", title), ("state", state), ("kind", kind), ("priority", priority)] {
        if call.get(name).is_some() {
            *field = call.filled(name)?.trim().into();
        }
    }
    if let Some(content) = call.get("content") {
        issue.content = raw(content, 0..=LONGEST_TEXT)?;
    }
    if let Some(assignee) = call.get("assignee") {
        issue.assignee = (!assignee.is_null()).then(|| User::given("assignee", assignee)).transpose()?.map(|it| it.id);
    }
    issue.updated = scope.now;
    records::save(&issue).and_then(|()| issue.show(scope))
}
