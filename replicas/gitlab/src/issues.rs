//! Issues.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Record};
use stagehost_replica_kit::{Api, Args, Error, Param, Response, Result, closing_references};

use crate::lists::{self, PAGE};
use crate::merge_requests::MergeRequest;
use crate::scope::{Level, PROJECT, Scope};
use crate::topics::search::{self, FILTERS};
use crate::topics::{CHANGES, FIELDS, Kind, State, TITLE, Topic};
use crate::users::GROUP;
use crate::{Call, GitLab, Route, Tool, joined};

const CLOSING_WORDS: &str = "close closes closed closing fix fixes fixed fixing resolve resolves resolved resolving \
    implement implements implemented implementing";

pub const ISSUE: &[Param] = &[PROJECT[0], Param::integer("issue_iid").required()];
const STATE: &[Param] = &[Param::choice("state", &["opened", "closed", "all"])];
const ONLY_PLAIN: &[Param] = &[lists::never("confidential"), Param::choice("issue_type", &["issue"]).unlisted()];
const DUE: &[Param] = &[Param::text("due_date").nullable().unlisted()];
const WORDS: &[Param] = &[FILTERS[0].required()];
const AMONG: &[Param] = &[Param::choice("scope", &["issues", "merge_requests"]).required()];

const ALL: &str = in_project!("/issues");
const ONE: &str = in_project!("/issues/{issue_iid}");

pub const ROUTES: &[Route] = &[
    Route::get("list_issues", ALL, &[PROJECT, STATE, FILTERS, ONLY_PLAIN, PAGE], list)
        .tool("Lists issues, newest first and in any state unless you say otherwise."),
    Route::get("list_issues", "/api/v4/issues", &[STATE, FILTERS, ONLY_PLAIN, PAGE], list),
    Route::get("list_issues", "/api/v4/groups/{group}/issues", &[GROUP, STATE, FILTERS, ONLY_PLAIN, PAGE], list),
    Route::get("search_issues", in_project!("/search"), &[PROJECT, AMONG, WORDS, STATE, PAGE], search_project),
    Route::get("get_issue", ONE, &[ISSUE], get).tool("Gets an issue."),
    Route::post("create_issue", ALL, &[PROJECT, &[TITLE.required()], FIELDS, DUE, ONLY_PLAIN], create)
        .tool("Opens an issue."),
    Route::put("update_issue", ONE, &[ISSUE, CHANGES, FIELDS, DUE, ONLY_PLAIN], update)
        .tool("Edits, closes or reopens an issue."),
    Route::delete("delete_issue", ONE, &[ISSUE], delete).tool("Deletes an issue and its comments."),
];

pub const SEARCH: Tool = Tool::read(
    "search_issues",
    "Finds a project's issues by their words.",
    &[PROJECT, WORDS, STATE, PAGE],
    search_tool,
);

#[derive(Serialize, Deserialize)]
pub struct Issue {
    pub topic: Topic,
    pub due_date: Option<String>,
}

impl Record for Issue {
    fn key(&self) -> String {
        Self::key_of(self.topic.project_id, self.topic.iid)
    }

    fn places(&self) -> Vec<(String, String)> {
        self.topic.places::<Self>()
    }
}

impl Kind for Issue {
    const PLURAL: &'static str = "issues";
    const TYPE: &'static str = "Issue";
    const IID: &'static str = "issue_iid";
    const SIGN: char = '#';

    fn topic(&self) -> &Topic {
        &self.topic
    }

    fn topic_mut(&mut self) -> &mut Topic {
        &mut self.topic
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let own = json!({ "type": "ISSUE", "issue_type": "issue", "confidential": false, "due_date": self.due_date });
        Ok(joined(self.topic.show::<Self>(scope)?, own))
    }
}

impl Issue {
    pub fn open(scope: &Scope, args: &Args) -> Result<Self> {
        let issue = Self { topic: Topic::new::<Self>(scope, args)?, due_date: due_date(args)? };
        records::save(&issue).map(|()| issue)
    }

    /// Those that one of `texts` says it closes, as in "Closes #1".
    pub fn closed_by<'a>(scope: &Scope, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<Self>> {
        let (words, path): (Vec<_>, _) = (CLOSING_WORDS.split(' ').collect(), scope.project.full_path());
        let by_url = scope.web_url("issues/");
        let in_line = |line: &str| closing_references(&line.replace(&by_url, "#"), &words, &path, true);
        let mut iids: Vec<u64> = texts.into_iter().flat_map(str::lines).flat_map(in_line).collect();
        iids.sort_unstable();
        iids.dedup();
        iids.into_iter().filter_map(|iid| Self::find(scope, iid).transpose()).collect()
    }

    /// For issues whose fix has reached the default branch.
    pub fn close_all(scope: &Scope, issues: Vec<Self>) -> Result<()> {
        let is_to_close =
            |it: &Self| it.topic.state == State::Opened && scope.project.settings.autoclose_referenced_issues;
        issues.into_iter().filter(is_to_close).try_for_each(|mut issue| {
            issue.topic.close(scope);
            issue.touch(scope)
        })
    }
}

fn due_date(args: &Args) -> Result<Option<String>> {
    if args.str("due_date").is_empty() {
        return Ok(None);
    }
    let time = args.time("due_date").map_err(|_| Error::invalid("due_date", "due_date must be as in 2026-01-31"))?;
    Ok(time.and_then(|time| Some(time.to_the_second().split_once('T')?.0.to_owned())))
}

fn list(call: &Call) -> Result<Response> {
    search::list::<Issue>(call, |_| true)
}

fn search_project(call: &Call) -> Result<Response> {
    if call.str("scope") == "issues" { list(call) } else { search::list::<MergeRequest>(call, |_| true) }
}

fn search_tool(api: &Api<GitLab>, args: &Args) -> Result<Response> {
    api.call("list_issues", args.0.clone().into())
}

fn get(call: &Call) -> Result<Response> {
    let (scope, issue) = Issue::of(call)?;
    issue.show(&scope).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    Issue::open(&scope, call)?.show(&scope).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let (scope, mut issue) = Issue::of(call)?;
    if issue.topic.author != scope.user.id && !issue.topic.assignees.contains(&scope.user.id) {
        scope.need(Level::REPORTER, "change another's issue")?;
    }
    issue.topic.change(&scope, call)?;
    if call.get("due_date").is_some() {
        issue.due_date = due_date(call)?;
    }
    issue.touch(&scope)?;
    issue.show(&scope).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let (scope, issue) = Issue::of(call)?;
    if issue.topic.author != scope.user.id {
        scope.need(Level::OWNER, "delete another's issue")?;
    }
    issue.delete().map(|()| Response::empty(204))
}
