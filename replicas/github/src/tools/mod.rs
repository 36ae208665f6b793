//! The tools that are more than one route, or take or give something else than theirs.

mod files;

use serde_json::{Value, json};
use stagehost_replica_kit::{self as kit, Args, Error, Page, Param, Response, Result, Tool};

use crate::GitHub;
use crate::ci::runs::JOB;
use crate::ci::workflows::{DISPATCH, WORKFLOW};
use crate::code::contents::{AT, BLOB_SHA, ONTO, PATH};
use crate::code::objects::MESSAGE;
use crate::code::{commits, diffs};
use crate::issues::BODY;
use crate::issues::comments::TEXT;
use crate::pulls::PULL;
use crate::pulls::comments::LINES;
use crate::scope::REPO;
use crate::shapes::join;

type Api = kit::Api<GitHub>;

/// In characters.
const LONGEST_TEXT: usize = 100_000;
const OFFSET: &[Param] = &[Param::integer("offset").doc("How many characters to skip, to read on in a long text.")];
const COMMIT: &[Param] = &[
    MESSAGE,
    Param::text("author").required().doc("A login."),
    Param::texts("parent_shas"),
    Param::object("files").doc("Each path with its whole new text, or with null to delete it. Over the first parent."),
];
const BRANCH: &[Param] = &[
    Param::text("name").required(),
    Param::text("head_sha").required(),
    Param::boolean("protected").doc("Forbid force pushes and deletion. For admins."),
];
const REVIEW: &[Param] = &[
    Param::choice("event", &["APPROVE", "REQUEST_CHANGES", "COMMENT", "PENDING"]).required(),
    BODY,
    Param::text("commit_sha"),
    Param::objects("comments").doc("Each is {path, line, body}."),
];

#[rustfmt::skip]
pub const TOOLS: &[Tool<GitHub>] = &[
    Tool::write("create_commit", "Stores a commit, and moves no branch. Follow it with create_branch or update_ref.",
        &[REPO, COMMIT], files::create_commit),
    Tool::read("list_commits", "Lists a branch's commits, newest first.",
        &[REPO, commits::FILTERS, Page::PARAMS], list_commits),
    Tool::write("create_branch", "Creates a branch at a commit.", &[REPO, BRANCH], create_branch),
    Tool::read("get_file_contents", "A file's text and sha, or what is in a folder.",
        &[REPO, PATH, AT, OFFSET], files::read),
    Tool::write("create_or_update_file", "Commits a file's whole text to a branch. To replace a file, give its sha.",
        &[REPO, PATH, &[Param::text("content").required(), BLOB_SHA], ONTO], files::write),
    Tool::write("move_file", "Commits the move of a file or a folder to a branch.",
        &[REPO, PATH, &[Param::text("new_path").required()], ONTO], files::rename),
    Tool::read("get_pull_request_diff", "A pull request's changes as a unified diff.", &[REPO, PULL, OFFSET], get_diff),
    Tool::read("is_pull_request_merged", "Whether a pull request has been merged.", &[REPO, PULL], is_merged),
    Tool::write("create_review", "Reviews a pull request. Its author may only comment.",
        &[REPO, PULL, REVIEW], create_review),
    Tool::write("create_review_comment", "Comments on a line or a file of a pull request's diff.",
        &[REPO, PULL, TEXT, PATH, &[Param::text("commit_sha").doc("The head by default.")], LINES],
        create_review_comment),
    Tool::write("dispatch_workflow", "Starts a workflow run, and gives it.", &[REPO, WORKFLOW, DISPATCH], dispatch),
    Tool::read("get_workflow_job_log", "A workflow job's log.", &[REPO, JOB, OFFSET], get_log),
];

/// The repository's arguments, and `more`.
fn in_repo(args: &Args, more: Value) -> Value {
    args.pass(&["owner", "repo"], more)
}

fn all_of(args: &Args) -> Value {
    args.0.clone().into()
}

/// Replaces the text at `pointer` by the part that the argument `offset` asks for, and says how to read on.
fn cut(args: &Args, mut body: Value, pointer: &str) -> Response {
    let Some(Value::String(text)) = body.pointer_mut(pointer) else { return Response::ok(body) };
    let (offset, length) = (usize::try_from(args.id("offset")).unwrap_or(usize::MAX), text.chars().count());
    *text = text.chars().skip(offset).take(LONGEST_TEXT).collect();
    match offset.saturating_add(LONGEST_TEXT) {
        end if end < length => {
            Response::ok(body).more(format!("The text has {length} characters. Call again with offset {end}."))
        }
        _ => Response::ok(body),
    }
}

fn list_commits(api: &Api, args: &Args) -> Result<Response> {
    // GitHub's answer for an empty repository.
    api.call("list_commits", all_of(args))
        .or_else(|error| if error.status == 409 { Ok(Response::ok(json!([]))) } else { Err(error) })
}

fn create_branch(api: &Api, args: &Args) -> Result<Response> {
    let name = args.filled("name")?;
    let _ = api.call(
        "create_ref",
        in_repo(args, json!({ "ref": format!("refs/heads/{name}"), "sha": args.str("head_sha") })),
    )?;
    if args.is("protected") {
        let rules = json!({
            "branch": name, "required_status_checks": null, "enforce_admins": null,
            "required_pull_request_reviews": null, "restrictions": null,
        });
        let _ = api.call("update_branch_protection", in_repo(args, rules))?;
    }
    api.call("get_branch", in_repo(args, json!({ "branch": name })))
}

fn pull_request(api: &Api, args: &Args, accept: &str) -> Result<Value> {
    api.call_accepting("get_pull_request", args.pass(&["owner", "repo", "pull_number"], Value::Null), accept)
        .map(Response::into_value)
}

fn get_diff(api: &Api, args: &Args) -> Result<Response> {
    Ok(cut(args, pull_request(api, args, diffs::MEDIA_TYPE)?, ""))
}

/// The route's 404 could also mean that there is no such pull request.
fn is_merged(api: &Api, args: &Args) -> Result<Response> {
    Ok(Response::ok(pull_request(api, args, "")?["merged"] == true))
}

fn create_review(api: &Api, args: &Args) -> Result<Response> {
    let mut review = args.0.clone();
    review.retain(|name, value| !value.is_null() && (name != "event" || value != "PENDING"));
    api.call("create_review", review.into())
}

fn create_review_comment(api: &Api, args: &Args) -> Result<Response> {
    let mut comment = all_of(args);
    if args.get("commit_sha").is_none() {
        comment["commit_sha"] = pull_request(api, args, "")?["head"]["sha"].take();
    }
    if args.get("line").is_none() {
        comment["subject_type"] = "file".into();
    }
    api.call("create_review_comment", comment)
}

fn dispatch(api: &Api, args: &Args) -> Result<Response> {
    let started = api.call("dispatch_workflow", join(all_of(args), json!({ "return_run_details": true })))?;
    match started.clone().into_value().get("workflow_run_id") {
        Some(id) => api.call("get_workflow_run", in_repo(args, json!({ "run_id": id }))),
        None => Ok(started),
    }
}

fn get_log(api: &Api, args: &Args) -> Result<Response> {
    Ok(cut(args, api.value("get_workflow_job_log", args.pass(&["owner", "repo", "job_id"], Value::Null))?, ""))
}

/// A 404 for what an argument names is that argument's fault.
fn blame(argument: &str) -> impl Fn(Error) -> Error {
    move |error| {
        if error.status == 404 { Error::invalid(argument, format!("{argument}: {}", error.message)) } else { error }
    }
}
