//! History: commits, and comparisons of two.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Commit, History, Signature, Window};
use stagehost_replica_kit::{Error, Page, Paged, Param, Response, Result, Time};

use super::{diffs, objects};
use crate::people::User;
use crate::scope::{REPO, Scope};
use crate::shapes::{in_url, join, links};
use crate::{Call, Route};

pub const REVISION: &[Param] = &[Param::text("ref").required().doc("A SHA, a branch or a tag.")];
pub const FILTERS: &[Param] = &[
    Param::text("sha").doc("The branch, tag or SHA to start from. The default branch by default."),
    Param::text("path").doc("Only commits that change this file or folder."),
    Param::text("author").doc("A login or an address."),
    Param::text("since"),
    Param::text("until"),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_commits", "/repos/{owner}/{repo}/commits", &[REPO, FILTERS, Page::PARAMS], list),
    Route::get("get_commit", "/repos/{owner}/{repo}/commits/{ref*}", &[REPO, REVISION, Page::PARAMS], get)
        .tool("A commit, with the patch of each file that it changes."),
    Route::get("compare_commits", "/repos/{owner}/{repo}/compare/{basehead*}",
        &[REPO, &[Param::text("basehead").required().doc("BASE...HEAD, as in main...fix.")], Page::PARAMS], compare)
        .tool("The commits and changed files that one branch, tag or SHA has beyond another."),
];

pub fn show(here: &Scope, commit: &Commit) -> Result<Value> {
    let (sha, url) = (&commit.id, format!("{}/commits", here.url));
    let user = |who: &Signature| here.user_at(&who.email).map(|user| user.map(|user| user.person.show(&here.links)));
    let parents = commit.parents.iter().map(|parent| objects::show_parent(here, &url, parent));
    Ok(json!({
        "sha": sha, "node_id": format!("C_{sha}"), "author": user(&commit.author)?,
        "committer": user(&commit.committer)?,
        "commit": join(objects::show_contents(here, commit), json!({ "comment_count": 0 })),
        "parents": parents.collect::<Value>(), "url": format!("{url}/{sha}"),
        "html_url": format!("{}/commit/{sha}", here.html), "comments_url": format!("{url}/{sha}/comments"),
    }))
}

pub fn oldest_first(here: &Scope, history: &History, page: Page) -> Result<Paged<Commit>> {
    let total = here.git.count(history)?;
    let (left, skip) = (total.saturating_sub(page.skip), total.saturating_sub(page.skip + page.size));
    let items = here.git.log(history, Window { skip, limit: left - skip })?.into_iter().rev().collect();
    Ok(Paged { page, items, has_more: skip > 0, total: Some(total) })
}

fn list(call: &Call) -> Result<Response> {
    let (here, page) = (Scope::to_read(call)?, Page::numbered(call, 30));
    let start = call.text("sha").filter(|sha| !sha.is_empty()).unwrap_or("HEAD");
    let Some(tip) = here.resolve(start)? else {
        let is_empty = here.git.refs("refs/heads/", Window { skip: 0, limit: 1 })?.is_empty();
        return Err(if is_empty && start == "HEAD" {
            Error::conflict("Git Repository is empty.")
        } else {
            here.lacks(format!("commit at {start}"))
        });
    };
    let author =
        call.text("author").map(|name| User::find(name).map(|user| user.map_or(name.into(), |it| it.address())));
    let history = History {
        path: Some(call.str("path").trim_matches('/').to_owned()).filter(|path| !path.is_empty()),
        authors: author.transpose()?.into_iter().collect(),
        since: call.time("since")?.map(Time::seconds),
        until: call.time("until")?.map(Time::seconds),
        ..git::between(None, &tip)
    };
    // Clients count a list by asking for pages of one, and reading the number of the last.
    let total = (page.size == 1).then(|| here.git.count(&history)).transpose()?;
    page.take(here.git.log(&history, page.window())?.into_iter().map(Ok), total)?
        .respond(call, |commit| show(&here, commit))
}

fn get(call: &Call) -> Result<Response> {
    let (here, page) = (Scope::to_read(call)?, Page::numbered(call, diffs::MOST_FILES.limit));
    let commit = here.commit(&sha_asked_for(&here, call.str("ref"))?)?;
    let diff = |window| here.git.diff(commit.parents.first().map(String::as_str), &commit.id, window);
    if call.accept.ends_with(".sha") {
        return Ok(Response::bytes("application/vnd.github.sha; charset=utf-8", commit.id));
    }
    if diffs::is_asked_for(call)? {
        return diffs::as_text(&diff(diffs::MOST_FILES)?);
    }
    let git::Diff { files, total_files, additions, deletions } = diff(page.window())?;
    let stats = json!({ "additions": additions, "deletions": deletions, "total": additions + deletions });
    let (shown, files) = (show(&here, &commit)?, page.take(files.into_iter().map(Ok), Some(total_files))?);
    let files = files.respond(call, |file| Ok(diffs::show(&here, file, &commit.id)))?;
    Ok(files.map(|files| join(shown, json!({ "stats": stats, "files": files }))))
}

/// A ref may have slashes, so GitHub's other routes under a commit arrive here too.
fn sha_asked_for(here: &Scope, revision: &str) -> Result<String> {
    match revision.rsplit_once('/') {
        Some((_, part @ ("pulls" | "comments" | "check-suites" | "branches-where-head"))) => {
            let unknown = || Error::not_found(format!("Not Found: this replica has no route for a commit's {part}"));
            here.resolve(revision)?.ok_or_else(unknown)
        }
        _ => here.sha(revision),
    }
}

fn compare(call: &Call) -> Result<Response> {
    let (here, asked, page) = (Scope::to_read(call)?, call.str("basehead"), Page::numbered(call, 250));
    let (from, to) =
        asked.split_once("...").ok_or_else(|| Error::not_found("Not Found: compare BASE...HEAD, with three dots"))?;
    let tip = |name: &str| {
        let name = name.split_once(':').filter(|(owner, _)| here.repo.owner.is(owner)).map_or(name, |(_, name)| name);
        here.resolve(name)?.ok_or_else(|| here.lacks(format!("commit at {name}")))
    };
    let (base, head) = (tip(from)?, tip(to)?);
    let unrelated = || Error::not_found(format!("No common ancestor between {from} and {to}."));
    let fork = here.git.merge_base(&base, &head)?.ok_or_else(unrelated)?;
    let diff = here.git.diff(Some(&fork), &head, diffs::MOST_FILES)?;
    if diffs::is_asked_for(call)? {
        return diffs::as_text(&diff);
    }
    let commits = oldest_first(&here, &git::between(Some(&base), &head), page)?;
    let (ahead, behind) = (commits.total.unwrap_or(0), here.git.count(&git::between(Some(&head), &base))?);
    let status = match (ahead, behind) {
        (0, 0) => "identical",
        (_, 0) => "ahead",
        (0, _) => "behind",
        _ => "diverged",
    };
    // As on GitHub, the files come with the first page.
    let files: Value =
        diff.files.iter().filter(|_| page.skip == 0).map(|file| diffs::show(&here, file, &head)).collect();
    let summary = json!({
        "status": status, "ahead_by": ahead, "behind_by": behind, "total_commits": ahead, "files": files,
        "base_commit": show(&here, &here.commit(&base)?)?, "merge_base_commit": show(&here, &here.commit(&fork)?)?,
        "url": format!("{}/compare/{}", here.url, in_url(asked)),
    });
    let paths = [("html", ""), ("permalink", ""), ("diff", ".diff"), ("patch", ".patch")];
    let summary = join(summary, links(&format!("{}/compare/{}", here.html, in_url(asked)), &paths));
    let response = commits
        .respond(call, |commit| show(&here, commit))?
        .map(|commits| join(summary, json!({ "commits": commits })));
    Ok(match diff.total_files > diff.files.len() && !commits.has_more {
        true => {
            response.more(format!("Only 300 of {} files are shown. Read each commit for the rest.", diff.total_files))
        }
        false => response,
    })
}
