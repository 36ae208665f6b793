//! Whether a pull request can be merged, and merging it.

use serde_json::json;
use stagehost_replica_kit::git::{self, Authorship, MergeMethod, Update, Window};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::{PULL, Request, reviews};
use crate::ci;
use crate::code::moves;
use crate::code::rules::Rules;
use crate::people::User;
use crate::scope::{LONGEST_BODY, REPO, Scope};
use crate::{Call, Route};

const HOW: &[Param] = &[
    Param::text("commit_title").at_most(LONGEST_BODY),
    Param::text("commit_message").at_most(LONGEST_BODY),
    Param::text("sha").doc("Merge only if this is still the head."),
    Param::choice("merge_method", &["merge", "squash", "rebase"]),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("is_pull_request_merged", "/repos/{owner}/{repo}/pulls/{pull_number}/merge", &[REPO, PULL], is_merged),
    Route::put("merge_pull_request", "/repos/{owner}/{repo}/pulls/{pull_number}/merge", &[REPO, PULL, HOW], merge)
        .tool("Merges a pull request, if it has no conflicts and meets its base's protection."),
    Route::put("merge_base_into_pull_request", "/repos/{owner}/{repo}/pulls/{pull_number}/update-branch",
        &[REPO, PULL, &[Param::text("expected_head_sha")]], update_branch),
];

/// GitHub's `mergeable_state`.
pub fn state(here: &Scope, request: &Request) -> Result<&'static str> {
    if !request.issue.is_open() {
        return Ok("unknown");
    }
    let (base, head) = (request.base_sha(here)?, &request.pull.head_sha);
    if here.git.merge_base(&base, head)?.is_none() || !here.git.conflicts(&base, head)?.is_empty() {
        return Ok("dirty");
    }
    if request.pull.draft {
        return Ok("draft");
    }
    let unmet = Rules::of(here, &request.pull.base)?.map(|rules| unmet(here, request, &rules)).transpose()?.flatten();
    let is_green = ci::verdicts(here, head)?.iter().all(|(_, outcome)| *outcome == ci::Outcome::Passed);
    Ok(unmet.map_or(if is_green { "clean" } else { "unstable" }, |(state, _)| state))
}

/// The first rule of its base that a pull request does not meet: the state that this gives it, and why.
fn unmet(here: &Scope, request: &Request, rules: &Rules) -> Result<Option<(&'static str, String)>> {
    let Request { issue, pull } = request;
    if let Some(wanted) = &rules.required_pull_request_reviews {
        let standing = reviews::standing(issue)?;
        if let Some(review) = standing.iter().find(|review| review.state == "CHANGES_REQUESTED") {
            return Ok(Some(("blocked", format!("{} has requested changes.", review.user.login))));
        }
        let counts = |review: &&reviews::Review| !wanted.dismiss_stale_reviews || review.commit == pull.head_sha;
        let needed = wanted.required_approving_review_count;
        if standing.iter().filter(counts).count() < needed {
            let reviews = if needed == 1 { "review is" } else { "reviews are" };
            return Ok(Some((
                "blocked",
                format!("At least {needed} approving {reviews} required by reviewers with write access."),
            )));
        }
    }
    let is_strict = rules.required_status_checks.as_ref().is_some_and(|checks| checks.strict);
    if is_strict && !git::is_ancestor(&here.git, &request.base_sha(here)?, &pull.head_sha)? {
        return Ok(Some(("behind", format!("The head branch is not up to date with {}.", pull.base))));
    }
    Ok(rules.unmet_check(here, &pull.head_sha)?.map(|why| ("blocked", why)))
}

fn is_merged(call: &Call) -> Result<Response> {
    let merged = Request::of(&Scope::to_read(call)?, call)?.pull.merged;
    merged.map(|_| Response::empty(204)).ok_or_else(|| Error::not_found("Not Found"))
}

fn not_allowed(why: impl std::fmt::Display) -> Error {
    Error::new(405, why)
}

fn merge(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut request = Request::of(&here, call)?;
    let (method, is_allowed, kind) = match call.str("merge_method") {
        "squash" => (MergeMethod::Squash, here.repo.allow_squash_merge, "Squash merges"),
        "rebase" => (MergeMethod::Rebase, here.repo.allow_rebase_merge, "Rebase merges"),
        _ => (MergeMethod::Merge, here.repo.allow_merge_commit, "Merge commits"),
    };
    if !is_allowed {
        return Err(not_allowed(format!("{kind} are not allowed on this repository.")));
    }
    check(&here, &request, call.text("sha"), method)?;

    let (base, head) = (request.base_sha(&here)?, request.pull.head_sha.clone());
    let merged = authorship(&here, call, &request, method)?.merge(&here.git, (&base, &head), method)?;
    let sha = merged.map_err(|paths| {
        not_allowed(format!("Pull Request is not mergeable. It has conflicts in {}.", paths.join(", ")))
    })?;
    request.mark_merged(&here, &base, &sha)?;
    let name = format!("refs/heads/{}", request.pull.base);
    moves::apply(&here, &Update { name, old: Some(base), new: Some(sha.clone()) })?;
    if here.repo.delete_branch_on_merge {
        let deletion = Update { name: format!("refs/heads/{}", request.pull.head), old: Some(head), new: None };
        // A branch that is protected or gated stays, and so does one that other pull requests need.
        let is_needed = |way| super::open_ones(&here, way, &request.pull.head).map(|open| !open.is_empty());
        if !is_needed("from")? && !is_needed("into")? {
            moves::make(&here, &deletion).or_else(|error| if error.status < 500 { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(Response::ok(json!({ "sha": sha, "merged": true, "message": "Pull Request successfully merged" })))
}

fn check(here: &Scope, request: &Request, expected_head: Option<&str>, method: MergeMethod) -> Result<()> {
    let Request { issue, pull } = request;
    if !issue.is_open() {
        let state = if pull.merged.is_some() { "merged already" } else { "closed" };
        return Err(not_allowed(format!("Pull Request is not mergeable. It is {state}.")));
    }
    if pull.draft {
        return Err(not_allowed("Pull Request is still a draft"));
    }
    if expected_head.is_some_and(|sha| !sha.eq_ignore_ascii_case(&pull.head_sha)) {
        return Err(Error::conflict("Head branch was modified. Review and try the merge again."));
    }
    match here.git.merge_base(&request.base_sha(here)?, &pull.head_sha)? {
        None => return Err(not_allowed("Pull Request is not mergeable. Its branches have no history in common.")),
        Some(fork) if fork == pull.head_sha => {
            return Err(not_allowed("Pull Request is not mergeable. It has no commits."));
        }
        Some(_) => {}
    }
    let Some(rules) = Rules::of(here, &pull.base)?.filter(|rules| rules.bind(&here.user)) else { return Ok(()) };
    if rules.required_linear_history && method == MergeMethod::Merge {
        return Err(not_allowed("This branch must not contain merge commits. Squash or rebase."));
    }
    let why = rules.shuts_out(&here.user).or(unmet(here, request, &rules)?.map(|(_, why)| why));
    why.map_or(Ok(()), |why| Err(not_allowed(why)))
}

/// With GitHub's default messages.
fn authorship(here: &Scope, call: &Call, request: &Request, method: MergeMethod) -> Result<Authorship> {
    let Request { issue, pull } = request;
    let (number, mut author) = (issue.number, here.signature());
    let (title, text) = if method == MergeMethod::Squash {
        author = User::find(&issue.user.login)?.map_or(author, |user| user.signature(here.now));
        match here.git.log(&request.history(here)?, Window { skip: 0, limit: 250 })?.as_slice() {
            [only] => {
                let (subject, rest) = only.message.split_once('\n').unwrap_or((&only.message, ""));
                (format!("{subject} (#{number})"), rest.trim().to_owned())
            }
            several => {
                let own = several.iter().rev().filter(|commit| commit.parents.len() < 2);
                let points: Vec<_> = own.map(|commit| format!("* {}", commit.message.trim())).collect();
                (format!("{} (#{number})", issue.title), points.join("\n\n"))
            }
        }
    } else {
        (format!("Merge pull request #{number} from {}/{}", here.repo.owner.login, pull.head), issue.title.clone())
    };
    let title = call.text("commit_title").filter(|title| !title.trim().is_empty()).unwrap_or(&title);
    let message = format!("{title}\n\n{}", call.text("commit_message").unwrap_or(&text));
    Ok(Authorship { message: message.trim_end().into(), author, committer: here.signature() })
}

fn update_branch(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let request = Request::of(&here, call)?;
    let (Request { issue, pull }, base) = (&request, request.base_sha(&here)?);
    if call.text("expected_head_sha").is_some_and(|sha| !sha.eq_ignore_ascii_case(&pull.head_sha)) {
        return Err(Error::new(422, "expected head sha didn't match current head ref."));
    }
    if !issue.is_open() || git::is_ancestor(&here.git, &base, &pull.head_sha)? {
        return Err(Error::new(422, "There are no new commits on the base branch."));
    }
    let authorship = Authorship::by(here.signature(), format!("Merge branch '{}' into {}", pull.base, pull.head));
    let merged = authorship.merge(&here.git, (&pull.head_sha, &base), MergeMethod::Merge)?;
    let sha = merged
        .map_err(|paths| Error::new(422, format!("merge conflict between base and head in {}", paths.join(", "))))?;
    moves::advance(&here, &pull.head, Some(&pull.head_sha), &sha)?;
    Ok(Response::json(202, json!({ "message": "Updating pull request branch.", "url": issue.html_url(&here) })))
}
