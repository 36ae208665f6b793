//! Finding and ordering issues and pull requests.

use stagehost_replica_kit::records::{self, Order, Record};
use stagehost_replica_kit::{Error, Page, Paged, Result};

use super::{Issue, comments};
use crate::Call;
use crate::scope::{Scope, index};

/// Past this, reading all of a repository's issues in batches is quicker than reading an index's one by one.
const LONGEST_WALK: usize = 2_000;

pub type Test<'a> = Box<dyn Fn(&Issue) -> Result<bool> + 'a>;

/// An issue that passed, without its text, so that all of them fit in memory. It sorts by rank, then age.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    rank: i64,
    id: u64,
    key: String,
}

impl Found {
    pub fn load(&self) -> Result<Issue> {
        records::load(&self.key)?.ok_or_else(|| Error::new(500, format!("{} is gone.", self.key)))
    }
}

pub fn test<'a>(holds: impl Fn(&Issue) -> bool + 'a) -> Test<'a> {
    Box::new(move |issue| Ok(holds(issue)))
}

/// The page that a call asks for, of `issues` or `pulls`. With no test and the usual sort, only that page is read.
pub fn page(here: &Scope, call: &Call, kind: &str, tests: &[Test]) -> Result<Paged<Issue>> {
    let (page, state) = (Page::numbered(call, 30), call.text("state").unwrap_or("open"));
    let sort = call.text("sort").unwrap_or("created");
    let is_falling = call.text("direction").map_or(kind == "issues" || sort == "created", |it| it == "desc");
    if tests.is_empty() && sort == "created" {
        let order = if is_falling { Order::Falling } else { Order::Rising };
        return records::page(&index(kind, here.repo.id, state), order, page);
    }
    let mut found = find(here, (kind, state), tests, sort)?;
    found.sort_unstable();
    if is_falling {
        found.reverse();
    }
    let total = found.len();
    page.take(found.iter().skip(page.skip).map(Found::load), Some(total))
}

/// Those of a kind and a state that pass every test.
pub fn find(here: &Scope, (kind, state): (&str, &str), tests: &[Test], sort: &str) -> Result<Vec<Found>> {
    let index = index(kind, here.repo.id, state);
    let candidates: Box<dyn Iterator<Item = Result<Issue>>> = match records::count(&index)? > LONGEST_WALK {
        true => Box::new(records::under(&here.prefix("issues"), Order::Rising)),
        false => Box::new(records::within(&index, Order::Rising)),
    };
    let mut found = Vec::new();
    for issue in candidates {
        let issue = issue?;
        let is_listed = (kind == "issues" || issue.pull.is_some()) && (state == "all" || state == issue.state());
        if tests.iter().try_fold(is_listed, |passes, test| if passes { test(&issue) } else { Ok(false) })? {
            let rank = match sort {
                "updated" => issue.updated_at.0,
                "comments" | "popularity" => issue.comments as i64,
                _ => 0,
            };
            found.push(Found { rank, id: issue.id, key: issue.key() });
        }
    }
    Ok(found)
}

/// Whether the body or a comment has `@login`.
pub fn mentions(issue: &Issue, login: &str) -> Result<bool> {
    let has = |text: &str| {
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && !"@-_".contains(letter));
        words.any(|word| word.strip_prefix('@').is_some_and(|name| name.eq_ignore_ascii_case(login)))
    };
    Ok(issue.body.as_deref().is_some_and(has) || comments::of(issue)?.iter().any(|comment| has(&comment.body)))
}
