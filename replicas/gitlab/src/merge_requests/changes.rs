//! What a merge request changes.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Diff};
use stagehost_replica_kit::{Param, Response, Result};

use super::{MERGE_REQUEST, MergeRequest};
use crate::lists::{self, PAGE};
use crate::repository::{commits, diffs};
use crate::scope::Scope;
use crate::topics::Kind;
use crate::{Call, Route, joined, missing};

const VERSION: &[Param] = &[Param::integer("version_id").required()];
/// The diff always comes straight from the repository.
const RAW: &[Param] = &[Param::boolean("access_raw_diffs").unlisted(), lists::never("unidiff")];

pub const ROUTES: &[Route] = &[
    Route::get("get_merge_request_changes", in_merge_request!("/changes"), &[MERGE_REQUEST, RAW], changes)
        .tool("Gets a merge request with the diff of each file."),
    Route::get("list_merge_request_diffs", in_merge_request!("/diffs"), &[MERGE_REQUEST, PAGE], list_diffs)
        .tool("Lists a merge request's diffs, a page of files at a time."),
    Route::get("list_merge_request_commits", in_merge_request!("/commits"), &[MERGE_REQUEST, PAGE], list_commits)
        .tool("Lists a merge request's commits, newest first."),
    Route::get("get_merge_request_changes", in_merge_request!("/raw_diffs"), &[MERGE_REQUEST], raw),
    Route::get("get_merge_request_changes", in_merge_request!("/versions"), &[MERGE_REQUEST, PAGE], list_versions),
    Route::get(
        "get_merge_request_changes",
        in_merge_request!("/versions/{version_id}"),
        &[MERGE_REQUEST, VERSION],
        version,
    ),
];

impl MergeRequest {
    fn diff(&self, scope: &Scope) -> Result<Diff> {
        Ok(scope.repository.diff(self.base(scope)?.as_deref(), &self.head, diffs::MOST_FILES)?)
    }

    /// Only the present version of the diff is kept. It has the request's id.
    fn show_version(&self, scope: &Scope, diff: &Diff) -> Result<Value> {
        Ok(json!({
            "id": self.topic.id, "merge_request_id": self.topic.id, "head_commit_sha": self.head,
            "base_commit_sha": self.base(scope)?, "start_commit_sha": self.start(scope)?,
            "created_at": self.topic.updated_at, "real_size": diff.total_files.to_string(),
            "state": if diffs::is_cut(diff) { "overflow" } else { "collected" },
        }))
    }
}

fn changes(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let diff = request.diff(&scope)?;
    let changes = json!({ "changes": diffs::show_all(&diff), "overflow": diffs::is_cut(&diff) });
    let response = Response::ok(joined(request.show_in_full(&scope)?, changes));
    Ok(if diffs::is_cut(&diff) {
        response.more("There are more files. Use list_merge_request_diffs.")
    } else {
        response
    })
}

fn list_diffs(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    diffs::list(call, &scope, request.base(&scope)?.as_deref(), &request.head)
}

fn list_commits(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let history = git::between(Some(&request.start(&scope)?), &request.head);
    commits::respond(call, &scope, &history, Some(scope.repository.count(&history)?))
}

fn raw(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let diff = scope.repository.diff(request.base(&scope)?.as_deref(), &request.head, git::ALL)?;
    Ok(Response::bytes("text/plain; charset=utf-8", git::unified(&diff.files)))
}

fn list_versions(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    lists::of(call, vec![request.diff(&scope)?], |diff| request.show_version(&scope, diff))
}

fn version(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    if call.id("version_id") != request.topic.id {
        return Err(missing("Version"));
    }
    let commits: Value = request.commits(&scope)?.iter().map(|commit| commits::show(&scope, commit)).collect();
    let diff = request.diff(&scope)?;
    let content = json!({ "commits": commits, "diffs": diffs::show_all(&diff) });
    Ok(Response::ok(joined(request.show_version(&scope, &diff)?, content)))
}
