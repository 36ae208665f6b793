//! Differences between commits.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Entry, FileDiff, Window};
use stagehost_replica_kit::{Param, Response, Result};

use crate::lists::{self, PAGE};
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route};

const MOST_FILES: usize = 1_000;
const SPEC: &[Param] = &[Param::text("spec").required(), Param::boolean("topic")];

pub const ROUTES: &[Route] = &[
    Route::get("get_diff", in_repository!("/diff/{spec*}"), &[REPOSITORY, SPEC], |call| {
        let scope = Scope::of(call)?;
        text(&scope, &sides(call, &scope)?)
    }),
    Route::get("get_diffstat", in_repository!("/diffstat/{spec*}"), &[REPOSITORY, SPEC, PAGE], |call| {
        let scope = Scope::of(call)?;
        statistics(call, &scope, &sides(call, &scope)?)
    }),
];

/// The commit that is compared with, if there is one, and the one that has the changes.
pub type Sides = (Option<String>, String);

/// Unlike Git, Bitbucket names the side with the changes first, and compares with the merge base unless told not to.
fn sides(call: &Call, scope: &Scope) -> Result<Sides> {
    let Some((new, old)) = call.str("spec").split_once("..") else {
        let id = scope.commit(call.str("spec"))?;
        return Ok((scope.git.commit(&id)?.and_then(|commit| commit.parents.into_iter().next()), id));
    };
    let (new, old) = (scope.commit(new)?, scope.commit(old)?);
    Ok((if call.boolean("topic") == Some(false) { Some(old) } else { scope.git.merge_base(&old, &new)? }, new))
}

pub fn text(scope: &Scope, (old, new): &Sides) -> Result<Response> {
    let diff = scope.git.diff(old.as_deref(), new, Window { skip: 0, limit: MOST_FILES })?;
    let mut text = git::unified(&diff.files);
    if diff.total_files > MOST_FILES {
        text += &format!("Only {MOST_FILES} of {} files are shown. Fetch the rest with git.\n", diff.total_files);
    }
    Ok(Response::bytes("text/plain; charset=utf-8", text))
}

pub fn statistics(call: &Call, scope: &Scope, (old, new): &Sides) -> Result<Response> {
    let page = lists::page(call);
    let diff = scope.git.diff(old.as_deref(), new, page.window())?;
    lists::envelope(call, &page.take(diff.files.into_iter().map(Ok), Some(diff.total_files))?, |file| Ok(show(file)))
}

fn show(FileDiff { old, new, additions, deletions, .. }: &FileDiff) -> Value {
    let status = match (old, new) {
        (None, _) => "added",
        (_, None) => "removed",
        (Some(old), Some(new)) if old.path != new.path => "renamed",
        _ => "modified",
    };
    let side = |entry: &Option<Entry>| entry.as_ref().map(|it| json!({ "type": "commit_file", "path": it.path }));
    json!({
        "type": "diffstat", "status": status, "lines_added": additions, "lines_removed": deletions,
        "old": side(old), "new": side(new),
    })
}
