//! Projects, issues, merge requests and pipelines, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Item, Query, Section, Shape, State};
use stagehost_replica_kit::{Api, Result};

use crate::GitLab;
use crate::users::Group;

const PROJECT: Shape = &[("id", "/path_with_namespace"), ("title", "/name"), ("body", "/description")];
const TOPIC: Shape = &[
    ("id", "/iid"),
    ("title", "/title"),
    ("status", "/state"),
    ("author", "/author/username"),
    ("assignees", "/assignees/*/username"),
    ("labels", "/labels"),
    ("body", "/description"),
    ("time", "/updated_at"),
    ("source", "/source_branch"),
    ("target", "/target_branch"),
    ("commit", "/sha"),
];
const NOTE: Shape = &[
    ("author", "/author/username"),
    ("body", "/body"),
    ("time", "/created_at"),
    ("path", "/position/new_path"),
    ("line", "/position/new_line"),
];
const FILE: Shape = &[("path", "/new_path"), ("oldPath", "/old_path"), ("patch", "/diff")];
const PIPELINE: Shape = &[
    ("id", "/id"),
    ("status", "/status"),
    ("author", "/user/username"),
    ("time", "/updated_at"),
    ("source", "/ref"),
    ("commit", "/sha"),
];
const STATES: &[(State, &[&str])] = &[
    (State::Done, &["merged", "success", "approved"]),
    (State::Failed, &["failed"]),
    (State::Dropped, &["closed", "canceled", "skipped"]),
];

pub fn show(api: &Api<GitLab>, query: &Query) -> Result<Answer> {
    let get = |route: &str, mut arguments: Value| {
        arguments["project"] = query.project.as_str().into();
        api.value(route, arguments)
    };
    let list = |route: &str, arguments: Value| get(route, query.paged("per_page", arguments));
    let issue = |it: &Value| Item::of(it, TOPIC).judged(&[(State::Done, &["closed"])]);
    let request = |it: &Value| Item::of(it, TOPIC).judged(STATES);
    let note = |it: &Value| (it["system"] != true).then(|| Item::of(it, NOTE));
    let pipeline = |it: &Value| Some(Item::of(it, PIPELINE).with("title", "Pipeline").judged(STATES));
    Ok(match (query.section, &query.id) {
        (Section::Projects, _) => {
            let projects =
                api.value("list_projects", query.paged("per_page", json!({ "group": Group::load()?.path })))?;
            query.list(&projects, |it| Some(Item::of(it, PROJECT)))
        }
        (Section::Builds, _) => query.list(&list("list_pipelines", json!({}))?, pipeline),
        (Section::Tickets, None) => query.list(&list("list_issues", json!({}))?, |it| Some(issue(it))),
        (Section::Changes, None) => query.list(&list("list_merge_requests", json!({}))?, |it| Some(request(it))),
        (Section::Tickets, Some(id)) => {
            let mut answer = Answer::of(issue(&get("get_issue", json!({ "issue_iid": id }))?));
            answer.remark(&list("list_issue_notes", json!({ "issue_iid": id, "sort": "asc" }))?, note);
            answer
        }
        (Section::Changes, Some(id)) => {
            let iid = || json!({ "merge_request_iid": id });
            let mut answer = Answer::of(request(&get("get_merge_request", iid())?));
            answer.remark(&list("list_merge_request_notes", json!({ "merge_request_iid": id, "sort": "asc" }))?, note);
            let approvals = answer.take(&get("get_merge_request_approvals", iid())?["approved_by"], |it| {
                Some(Item::of(it, &[("author", "/user/username")]).with("status", "approved").judged(STATES))
            });
            answer.remarks.extend(approvals);
            answer.files = answer.take(&list("list_merge_request_diffs", iid())?, |it| Some(Item::of(it, FILE)));
            answer.builds = answer.take(&list("list_merge_request_pipelines", iid())?, pipeline);
            answer
        }
    })
}
