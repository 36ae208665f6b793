//! Merging a pull request, as its branches stand now.

use stagehost_replica_kit::git::{self, Authorship, MergeMethod};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::routes::in_pull;
use super::{PULL, Pull, Side, State, Verdict};
use crate::code::refs::{Cause, move_branch};
use crate::code::restrictions::{Kind, Restriction, check_push};
use crate::people::Level;
use crate::repositories::Scope;
use crate::statuses::Status;
use crate::{Call, Route};

const HOW: &[Param] = &[
    Param::text("message"),
    Param::choice("merge_strategy", &["merge_commit", "squash", "fast_forward", "rebase_fast_forward"]),
    Param::boolean("close_source_branch"),
    Param::text("type").unlisted(),
];

pub const ROUTES: &[Route] = &[Route::post("merge_pull_request", in_pull!("/merge"), &[PULL, HOW], merge)
    .tool("Merges a pull request that all its reviewers have approved. It needs an administrator.")];

fn merge(call: &Call) -> Result<Response> {
    let (scope, mut pull) = Pull::to_change(call)?;
    scope.need(Level::Admin, "merge a pull request")?;
    if pull.is_draft {
        return Err(Error::conflict("A draft cannot be merged. Mark it as ready first."));
    }
    let Side { branch: source, commit: head } = Side::at(&scope, "source", &pull.source.branch)?;
    let Side { branch: destination, commit: base } = Side::at(&scope, "destination", &pull.destination.branch)?;
    if let Some(why) = unmet(&scope, &pull)? {
        return Err(Error::forbidden(format!("This pull request cannot be merged yet: {why}.")));
    }

    let usual = || format!("Merged in {source} (pull request #{})\n\n{}\n\n{}", pull.id, pull.title, pull.description);
    let message = call.filled("message").map_or_else(|_| usual().trim_end().to_owned() + "\n", str::to_owned);
    let with =
        |method| Authorship::by(scope.user.signature(scope.now), message).merge(&scope.git, (&base, &head), method);
    let merged = match call.str("merge_strategy") {
        "fast_forward" if git::is_ancestor(&scope.git, &base, &head)? => Ok(head.clone()),
        "fast_forward" => {
            return Err(Error::conflict(format!("{destination} has moved on, so it cannot be fast-forwarded.")));
        }
        "squash" => with(MergeMethod::Squash)?,
        "rebase_fast_forward" => with(MergeMethod::Rebase)?,
        _ => with(MergeMethod::Merge)?,
    };
    let merged =
        merged.map_err(|paths| Error::conflict(format!("Resolve the conflicts in {} first.", paths.join(", "))))?;

    (pull.state, pull.merge_commit, pull.closed_by) = (State::Merged, Some(merged.clone()), Some(scope.user.id));
    pull.closes_source = call.boolean("close_source_branch").unwrap_or(pull.closes_source);
    pull.save(&scope)?;
    move_branch(&scope, &destination, Some(&merged), Cause::Merge)?;
    // A branch that may not be deleted stays, and does not undo the merge.
    if pull.closes_source && source != scope.repo.main && check_push(&scope, &source, Some(&head), None).is_ok() {
        move_branch(&scope, &source, None, Cause::Merge)?;
    }
    pull.show(&scope).map(Response::ok)
}

/// The first check that it fails.
fn unmet(scope: &Scope, pull: &Pull) -> Result<Option<String>> {
    let (all, approved) = (|| pull.participants.iter(), Some(Verdict::Approved));
    if all().any(|it| it.verdict == Some(Verdict::ChangesRequested)) {
        return Ok(Some("changes have been requested".into()));
    }
    if all().any(|it| it.is_reviewer && it.verdict != approved) {
        return Ok(Some("not every reviewer has approved it".into()));
    }
    let approvals = all().filter(|it| it.verdict == approved && it.user != pull.author).count() as u64;
    for Restriction { kind, value, users, .. } in Restriction::on(scope, &pull.destination.branch)? {
        return Ok(Some(match kind {
            Kind::RestrictMerges if !users.contains(&scope.user.id) => "you may not merge into its destination".into(),
            Kind::RequireApprovalsToMerge if approvals < value => format!("it has {approvals} of {value} approvals"),
            Kind::RequirePassingBuildsToMerge if !Status::pass(scope, &pull.source.commit, value)? => {
                format!("its last commit needs {value} or more builds, and all of them successful")
            }
            _ => continue,
        }));
    }
    Ok(None)
}
