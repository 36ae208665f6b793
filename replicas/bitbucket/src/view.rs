//! Repositories, issues, pull requests and pipelines, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::Result;
use stagehost_replica_kit::git::{Repository, Window};
use stagehost_replica_kit::view::{Answer, Item, PAGE_SIZE, Query, Section, Shape, State};

use crate::Api;
use crate::people::Workspace;

const REPOSITORY: Shape = &[("id", "/full_name"), ("title", "/name"), ("body", "/description")];
const TOPIC: Shape = &[
    ("id", "/id"),
    ("title", "/title"),
    ("status", "/state"),
    ("author", "/reporter/nickname"),
    ("author", "/author/nickname"),
    ("body", "/content/raw"),
    ("body", "/description"),
    ("time", "/updated_on"),
    ("source", "/source/branch/name"),
    ("target", "/destination/branch/name"),
    ("commit", "/source/commit/hash"),
];
const COMMENT: Shape = &[
    ("author", "/user/nickname"),
    ("body", "/content/raw"),
    ("time", "/created_on"),
    ("path", "/inline/path"),
    ("line", "/inline/to"),
];
const REVIEW: Shape = &[("author", "/user/nickname"), ("status", "/state"), ("time", "/participated_on")];
const STATUS: Shape = &[("title", "/key"), ("title", "/name"), ("status", "/state"), ("time", "/updated_on")];
const PIPELINE: Shape = &[
    ("id", "/build_number"),
    ("status", "/state/name"),
    ("status", "/state/result/name"),
    ("author", "/creator/nickname"),
    ("time", "/created_on"),
    ("source", "/target/ref_name"),
    ("commit", "/target/commit/hash"),
];
const STATES: &[(State, &[&str])] = &[
    (State::Done, &["resolved", "closed", "MERGED", "SUCCESSFUL", "approved"]),
    (State::Failed, &["FAILED", "ERROR", "changes_requested"]),
    (State::Dropped, &["invalid", "duplicate", "wontfix", "DECLINED", "STOPPED"]),
];

pub fn show(api: &Api, query: &Query) -> Result<Answer> {
    let (workspace, slug) = query.project.split_once('/').unwrap_or_default();
    let get = |route: &str, mut arguments: Value| {
        (arguments["workspace"], arguments["repo_slug"]) = (workspace.into(), slug.into());
        api.value(route, arguments)
    };
    let list = |route: &str, arguments: Value| {
        get(route, query.paged("pagelen", arguments)).map(|mut page| page["values"].take())
    };
    let topic = |it: &Value| {
        Item::of(it, TOPIC).with("assignees", Vec::from_iter(it["assignee"]["nickname"].as_str())).judged(STATES)
    };
    let comment = |it: &Value| Some(Item::of(it, COMMENT));
    Ok(match (query.section, &query.id) {
        (Section::Projects, _) => {
            let arguments = query.paged("pagelen", json!({ "workspace": Workspace::load()?.slug }));
            query.list(&api.value("list_repositories", arguments)?["values"], |it| Some(Item::of(it, REPOSITORY)))
        }
        (Section::Builds, _) => query.list(&list("list_pipelines", json!({}))?, |it| {
            Some(Item::of(it, PIPELINE).with("title", "Pipeline").judged(STATES))
        }),
        (Section::Tickets, None) => query.list(&list("list_issues", json!({}))?, |it| Some(topic(it))),
        (Section::Changes, None) => {
            query.list(&list("list_pull_requests", json!({ "state": "OPEN,MERGED,DECLINED" }))?, |it| Some(topic(it)))
        }
        (Section::Tickets, Some(id)) => {
            let mut answer = Answer::of(topic(&get("get_issue", json!({ "issue_id": id }))?));
            answer.remark(&list("list_issue_comments", json!({ "issue_id": id }))?, comment);
            answer
        }
        (Section::Changes, Some(id)) => {
            let id = || json!({ "pull_request_id": id });
            let pull = get("get_pull_request", id())?;
            let mut answer = Answer::of(topic(&pull));
            answer.remark(&list("list_pull_request_comments", id())?, comment);
            answer.remark(&pull["participants"], |it| {
                it["state"].is_string().then(|| Item::of(it, REVIEW).judged(STATES))
            });
            answer.builds =
                answer.take(&list("list_pull_request_statuses", id())?, |it| Some(Item::of(it, STATUS).judged(STATES)));
            add_files(answer, &pull)?
        }
    })
}

/// The API gives a diff only as one text, so this asks Git.
fn add_files(answer: Answer, pull: &Value) -> Result<Answer> {
    let text = |pointer: &str| pull.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let git = Repository::named(text("/source/repository/uuid").trim_matches(|letter: char| !letter.is_ascii_digit()));
    let (head, base) = (text("/source/commit/hash"), text("/destination/commit/hash"));
    let diff = git.diff(git.merge_base(base, head)?.as_deref(), head, Window { skip: 0, limit: PAGE_SIZE })?;
    let files = diff.files.into_iter().map(|file| {
        let [old, new] = [file.old, file.new].map(|entry| entry.map(|entry| entry.path));
        Item::default().with("path", new.or(old.clone())).with("oldPath", old).with("patch", file.patch)
    });
    Ok(Answer { files: files.collect(), cut: answer.cut || diff.total_files > PAGE_SIZE, ..answer })
}
