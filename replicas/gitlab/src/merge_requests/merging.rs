//! Merging and rebasing a merge request, and resolving its conflicts.

use std::collections::BTreeSet;

use serde_json::json;
use stagehost_replica_kit::git::{self, Authorship};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::approvals::SHA;
use super::standing::Standing;
use super::{MERGE_REQUEST, Merge, MergeRequest};
use crate::repository::edits::{self, ACTIONS, Action, Draft, MESSAGE, Verb};
use crate::repository::moves::{Cause, move_branch};
use crate::repository::{commits, protection};
use crate::scope::Scope;
use crate::settings::{MergeMethod, Squash};
use crate::topics::Kind;
use crate::users::User;
use crate::{Call, Route, refused};

const OPTIONS: &[Param] = &[
    Param::text("merge_commit_message").at_most(1_048_576),
    Param::boolean("squash"),
    Param::text("squash_commit_message").at_most(1_048_576),
    Param::boolean("should_remove_source_branch"),
    Param::boolean("auto_merge").unlisted(),
    Param::boolean("merge_when_pipeline_succeeds").unlisted(),
];
/// No pipeline starts by itself.
const SKIP_CI: &[Param] = &[Param::boolean("skip_ci").unlisted()];
const RESOLUTION: &[&[Param]] = &[MERGE_REQUEST, &[MESSAGE], ACTIONS];

pub const ROUTES: &[Route] = &[
    Route::put("merge_merge_request", in_merge_request!("/merge"), &[MERGE_REQUEST, SHA, OPTIONS], merge)
        .tool("Merges a merge request, by the project's merge method."),
    Route::put("rebase_merge_request", in_merge_request!("/rebase"), &[MERGE_REQUEST, SKIP_CI], rebase)
        .tool("Rebases the source branch onto the target. If that fails, the merge request's merge_error says why."),
    Route::post("resolve_merge_request_conflicts", in_merge_request!("/resolve_conflicts"), RESOLUTION, resolve)
        .tool("Merges the target into the source branch. The actions must settle all conflict_paths, and no other."),
];

fn not_allowed(why: &str) -> Error {
    Error::new(405, format!("405 Method Not Allowed - the merge request cannot be merged: {why}."))
}

fn merge(call: &Call) -> Result<Response> {
    let (scope, mut request) = MergeRequest::of(call)?;
    protection::need(&scope, &request.target_branch, Cause::Merge)?;
    if request.is_open() {
        request.check_sha(call)?;
    }
    if let Some(obstacle) = Standing::of(&scope, &request)?.obstacle {
        return Err(not_allowed(&obstacle.reason));
    }
    let is_to_wait = call.is("auto_merge") || call.is("merge_when_pipeline_succeeds");
    if is_to_wait && request.pipeline(&scope)?.is_some_and(|pipeline| pipeline.status.is_active()) {
        return Err(not_allowed("its pipeline has not finished, and auto_merge is not supported. Merge it later"));
    }
    if call.is("squash") && scope.project.settings.squash_option == Squash::Never {
        return Err(Error::new(422, "This project does not allow squashing commits when merging"));
    }
    request.squash = call.boolean("squash").unwrap_or(request.squash);

    let target = request.start(&scope)?;
    let tree = scope.repository.merge(&target, &request.head)?.id;
    let given = |name| call.text(name).filter(|text| !text.trim().is_empty()).map(str::to_owned);
    let mut squash_commit = None;
    if request.squashes(&scope) {
        let message = given("squash_commit_message").unwrap_or_else(|| request.topic.title.clone());
        let mut by = Authorship::by(scope.signature(), message);
        if let Some(author) = User::load(request.topic.author)? {
            by.author = git::signature(&author.name, &author.email, scope.now);
        }
        squash_commit = Some(by.commit(&scope.repository, tree.clone(), vec![target.clone()])?);
    }
    let (head, mut commit) = (squash_commit.clone().unwrap_or_else(|| request.head.clone()), None);
    if scope.project.settings.merge_method != MergeMethod::Ff {
        let message = given("merge_commit_message").map_or_else(|| usual_message(&scope, &request), Ok)?;
        let parents = vec![target.clone(), head.clone()];
        commit = Some(Authorship::by(scope.signature(), message).commit(&scope.repository, tree, parents)?);
    }

    let new = commit.clone().unwrap_or(head);
    request.finish(&scope, &target, Merge { by: Some(scope.user.id), at: scope.now, commit, squash_commit })?;
    move_branch(&scope, &request.target_branch, Some(&new), Cause::Merge)?;
    let source = &request.source_branch;
    let may_go = *source != scope.project.default_branch && !protection::is_protected(&scope, source);
    if may_go && call.boolean("should_remove_source_branch").unwrap_or(request.removes_source) {
        move_branch(&scope, source, None, Cause::Push)?;
    }
    request.show_in_full(&scope).map(Response::ok)
}

fn usual_message(scope: &Scope, request: &MergeRequest) -> Result<String> {
    let MergeRequest { source_branch, target_branch, topic, .. } = request;
    let issues: Vec<_> = request.issues(scope)?.iter().map(|issue| format!("#{}", issue.topic.iid)).collect();
    let closes = if issues.is_empty() { String::new() } else { format!("Closes {}\n\n", issues.join(", ")) };
    let see = format!("See merge request {}!{}", scope.project.full_path(), topic.iid);
    Ok(format!("Merge branch '{source_branch}' into '{target_branch}'\n\n{}\n\n{closes}{see}", topic.title))
}

/// The call's request, whose source branch the user may change, with its target's commit and their merge base.
fn to_update(call: &Call) -> Result<(Scope, MergeRequest, String, String)> {
    let (scope, request) = MergeRequest::of(call)?;
    protection::need(&scope, &request.source_branch, Cause::Push)?;
    if !request.is_open() {
        return Err(Error::conflict("The merge request is not open"));
    }
    let base = request.base(&scope)?.ok_or_else(|| Error::conflict("The branches have no commit in common"))?;
    let target = request.start(&scope)?;
    Ok((scope, request, target, base))
}

fn rebase(call: &Call) -> Result<Response> {
    let (scope, mut request, target, base) = to_update(call)?;
    if base != target {
        let rebased = scope.repository.rebase(&request.head, &target, &scope.signature())?;
        if rebased.conflicts.is_empty() {
            move_branch(&scope, &request.source_branch, Some(&rebased.id), Cause::Rebase)?;
        } else {
            request.merge_error =
                Some(format!("Rebase failed: there are conflicts in {}", rebased.conflicts.join(", ")));
            request.touch(&scope)?;
        }
    }
    Ok(Response::json(202, json!({ "rebase_in_progress": true })))
}

fn resolve(call: &Call) -> Result<Response> {
    let (scope, request, target, _) = to_update(call)?;
    let merged = scope.repository.merge(&request.head, &target)?;
    if merged.conflicts.is_empty() {
        return Err(Error::conflict("The merge request has no conflicts"));
    }
    let actions = edits::actions(call)?;
    let touched: BTreeSet<_> = actions.iter().map(Action::source).collect();
    if touched != merged.conflicts.iter().map(String::as_str).collect() {
        return Err(refused(format!("The actions must be for exactly these paths: {}", merged.conflicts.join(", "))));
    }
    let mut draft = Draft::on(&scope, Some(&merged.id));
    for action in actions {
        // Whether a file in conflict exists depends on the side that one looks from.
        let verb = match (action.action, draft.has(action.source())?) {
            (Verb::Delete, false) => continue,
            (Verb::Create | Verb::Update, true) => Verb::Update,
            (Verb::Create | Verb::Update, false) => Verb::Create,
            (Verb::Move, _) if action.content.as_ref().is_some_and(|it| !it.is_empty()) => Verb::Move,
            (Verb::Delete, true) => Verb::Delete,
            _ => return Err(refused(format!("Give the content that {} is to have, or delete it", action.path()))),
        };
        draft.apply(&Action { action: verb, ..action })?;
    }
    let by = Authorship::by(scope.signature(), call.filled("commit_message")?);
    let id = by.commit(&scope.repository, draft.finish()?, vec![request.head, target])?;
    move_branch(&scope, &request.source_branch, Some(&id), Cause::Push)?;
    commits::show_in_full(call, &scope, &id).map(Response::created)
}
