//! Repositories, issues, pull requests and workflow runs, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Item, Query, Section, Shape, State};
use stagehost_replica_kit::{Api, Result};

use crate::GitHub;

const REPOSITORY: Shape = &[("id", "/full_name"), ("title", "/name"), ("body", "/description")];
const TOPIC: Shape = &[
    ("id", "/number"),
    ("title", "/title"),
    ("status", "/state"),
    ("author", "/user/login"),
    ("assignees", "/assignees/*/login"),
    ("labels", "/labels/*/name"),
    ("body", "/body"),
    ("time", "/updated_at"),
    ("source", "/head/ref"),
    ("target", "/base/ref"),
    ("commit", "/head/sha"),
];
const COMMENT: Shape =
    &[("author", "/user/login"), ("body", "/body"), ("time", "/created_at"), ("path", "/path"), ("line", "/line")];
const REVIEW: Shape = &[("author", "/user/login"), ("status", "/state"), ("body", "/body"), ("time", "/submitted_at")];
const FILE: Shape = &[("path", "/filename"), ("oldPath", "/previous_filename"), ("patch", "/patch")];
/// Of a workflow run, a check run or a commit status. The later of two that it has wins.
const BUILD: Shape = &[
    ("id", "/id"),
    ("title", "/name"),
    ("title", "/context"),
    ("status", "/state"),
    ("status", "/status"),
    ("status", "/conclusion"),
    ("author", "/actor/login"),
    ("time", "/started_at"),
    ("time", "/updated_at"),
    ("source", "/head_branch"),
    ("commit", "/head_sha"),
];
const STATES: &[(State, &[&str])] = &[
    (State::Done, &["completed", "merged", "success", "APPROVED"]),
    (State::Failed, &["failure", "error", "timed_out", "action_required", "CHANGES_REQUESTED"]),
    (State::Dropped, &["closed", "not_planned", "duplicate", "cancelled", "skipped", "neutral", "stale", "DISMISSED"]),
];

pub fn show(api: &Api<GitHub>, query: &Query) -> Result<Answer> {
    let (owner, repo) = query.project.split_once('/').unwrap_or_default();
    let get = |route: &str, mut arguments: Value| {
        (arguments["owner"], arguments["repo"]) = (owner.into(), repo.into());
        api.value(route, arguments)
    };
    let list = |route: &str, arguments: Value| get(route, query.paged("per_page", arguments));
    let comment = |it: &Value| Some(Item::of(it, COMMENT));
    let build = |it: &Value| Some(Item::of(it, BUILD).judged(STATES));
    Ok(match (query.section, &query.id) {
        (Section::Projects, _) => {
            let organizations = api.value("list_organizations", json!({}))?;
            let arguments = query.paged("per_page", json!({ "organization": organizations[0]["login"] }));
            query.list(&api.value("list_repositories", arguments)?, |it| Some(Item::of(it, REPOSITORY)))
        }
        (Section::Builds, _) => query.list(&list("list_workflow_runs", json!({}))?["workflow_runs"], build),
        (Section::Tickets, None) => query.list(&list("list_issues", json!({ "state": "all" }))?, |it| {
            it.get("pull_request").is_none().then(|| topic(it))
        }),
        (Section::Changes, None) => {
            query.list(&list("list_pull_requests", json!({ "state": "all" }))?, |it| Some(topic(it)))
        }
        (Section::Tickets, Some(id)) => {
            let mut answer = Answer::of(topic(&get("get_issue", json!({ "issue_number": id }))?));
            answer.remark(&list("list_issue_comments", json!({ "issue_number": id }))?, comment);
            answer
        }
        (Section::Changes, Some(id)) => {
            let number = || json!({ "pull_number": id });
            let pull = get("get_pull_request", number())?;
            let (mut answer, head) = (Answer::of(topic(&pull)), || json!({ "ref": pull["head"]["sha"] }));
            answer.remark(&list("list_issue_comments", json!({ "issue_number": id }))?, comment);
            answer.remark(&list("list_review_comments", number())?, comment);
            answer.remark(&list("list_reviews", number())?, |it| Some(Item::of(it, REVIEW).judged(STATES)));
            answer.files = answer.take(&list("list_pull_request_files", number())?, |it| Some(Item::of(it, FILE)));
            let checks = answer.take(&list("list_check_runs", head())?["check_runs"], build);
            let statuses = answer.take(&list("get_combined_status", head())?["statuses"], build);
            Answer { builds: checks.into_iter().chain(statuses).collect(), ..answer }
        }
    })
}

fn topic(topic: &Value) -> Item {
    let status = match topic["state"].as_str() {
        _ if topic["merged_at"].is_string() => "merged".into(),
        Some("open") if topic["draft"] == true => "draft".into(),
        Some("closed") => topic["state_reason"].clone(),
        _ => Value::Null,
    };
    Item::of(topic, TOPIC).with("status", status).judged(STATES)
}
