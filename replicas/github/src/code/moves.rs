//! The one way in which a branch or a tag moves, whether by a route, a merge or a push.

use stagehost_replica_kit::git::{self, Update, Window};
use stagehost_replica_kit::{Error, Result, records};

use super::rules::Rules;
use crate::issues;
use crate::pulls::{self, Request};
use crate::repositories::Repo;
use crate::scope::{Scope, index};

/// How many of the commits that a branch gains are searched for "Fixes #1".
const NEWEST_COMMITS: Window = Window { skip: 0, limit: 2_000 };

/// Moves a ref if the rules allow it. If they do not, it writes nothing.
pub fn make(here: &Scope, update: &Update) -> Result<()> {
    if update.name.starts_with("refs/pull/") {
        return Err(Error::new(422, format!("{} is read-only. Move the pull request's branch.", update.name)));
    }
    if let Some(branch) = update.name.strip_prefix("refs/heads/") {
        if update.new.is_none() && branch == here.repo.default_branch {
            return Err(Error::new(422, "Cannot delete the default branch"));
        }
        if let Some(why) = Rules::of(here, branch)?.map(|rules| rules.forbid(here, update)).transpose()?.flatten() {
            return Err(Error::new(422, format!("Protected branch update failed for {}. {why}", update.name)));
        }
    }
    apply(here, update)
}

/// Moves a branch to a commit that the call has made.
pub fn advance(here: &Scope, branch: &str, old: Option<&str>, new: &str) -> Result<()> {
    make(here, &Update { name: format!("refs/heads/{branch}"), old: old.map(str::to_owned), new: Some(new.into()) })
}

/// For the routes that answer a broken rule with a 409.
pub fn as_conflict(error: Error) -> Error {
    if error.status == 422 { Error::conflict(error.message) } else { error }
}

/// Moves a ref whose rules have been checked, and brings pull requests and issues up to date.
pub fn apply(here: &Scope, Update { name, old, new }: &Update) -> Result<()> {
    if old == new {
        return Ok(());
    }
    here.git.set_ref(name, new.as_deref())?;
    if here.repo.pushed_at != here.now {
        records::save(&Repo { pushed_at: here.now, ..here.repo.clone() })?;
    }
    let Some(branch) = name.strip_prefix("refs/heads/") else { return Ok(()) };
    if records::count(&index("issues", here.repo.id, "open"))? == 0 {
        return Ok(());
    }
    let Some(new) = new else { return close_pull_requests(here, branch, old.as_deref()) };
    for mut issue in pulls::open_ones(here, "from", branch)? {
        pulls::follow(here, &mut issue, new)?;
        issue.touch(here)?;
    }
    take_in(here, branch, old.as_deref(), new)
}

fn close_pull_requests(here: &Scope, branch: &str, last_tip: Option<&str>) -> Result<()> {
    for mut issue in [pulls::open_ones(here, "from", branch)?, pulls::open_ones(here, "into", branch)?].concat() {
        if let Some((pull, tip)) = issue.pull.as_mut().filter(|pull| pull.base == branch).zip(last_tip) {
            pull.base_sha = tip.into();
        }
        issue.close(here, "completed")?;
        issue.touch(here)?;
    }
    Ok(())
}

/// A pull request whose head reaches its base is merged, and a commit that reaches the default branch closes issues.
fn take_in(here: &Scope, branch: &str, old: Option<&str>, new: &str) -> Result<()> {
    let (waiting, is_default) = (pulls::open_ones(here, "into", branch)?, branch == here.repo.default_branch);
    if waiting.is_empty() && !is_default {
        return Ok(());
    }
    let gained = here.git.log(&git::between(old, new), NEWEST_COMMITS)?;
    for mut request in waiting.into_iter().filter_map(Request::from) {
        let head = &request.pull.head_sha;
        let is_in = gained.iter().any(|commit| commit.id == *head)
            || (gained.len() == NEWEST_COMMITS.limit && git::is_ancestor(&here.git, head, new)?);
        if is_in {
            let merge = gained.iter().rfind(|commit| commit.parents.iter().skip(1).any(|parent| parent == head));
            let sha = merge.map_or(head, |commit| &commit.id).clone();
            request.mark_merged(here, old.unwrap_or(new), &sha)?;
        }
    }
    let mut fixing = gained.iter().rev().filter(|commit| is_default && commit.message.contains('#'));
    fixing.try_for_each(|commit| issues::close_those_fixed_by(here, &commit.message))
}
