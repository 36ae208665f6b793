//! What each qualifier of a search asks of an issue.

use std::ops::RangeInclusive;

use stagehost_replica_kit::{Result, Time};

use super::labels::{self, Label};
use super::lists::{self, Test, test};
use super::milestones::Milestone;
use super::search::bad_query;
use super::{Issue, comments};
use crate::pulls::{Pull, reviews};
use crate::scope::Scope;

const KNOWN: &str = "repo, org, user, in, sort, is, type, state, reason, draft, archived, author, assignee, mentions, \
    commenter, involves, label, milestone, no, head, base, review, reviewed-by, review-requested, created, updated, \
    closed, merged and comments";
const DAY: i64 = 86_400_000;

pub fn test_of<'a>(here: &'a Scope, qualifier: &str, value: &'a str) -> Result<Test<'a>> {
    let login = if value == "@me" { &here.user.person.login } else { value };
    let is_assigned = move |issue: &Issue| issue.assignees.iter().any(|person| person.is(login));
    let has_commented = move |issue: &Issue| comments::of(issue).map(|all| all.iter().any(|it| it.user.is(login)));
    let word = value.to_lowercase();
    Ok(match (qualifier, word.as_str()) {
        ("is" | "type", "issue") => test(|issue| issue.pull.is_none()),
        ("is" | "type", "pr" | "pull-request") => pull(|_| true),
        ("is" | "state", "open" | "closed") => test(move |issue| issue.state() == word),
        ("is", "merged" | "unmerged") => pull(move |pull| pull.merged.is_some() == (word == "merged")),
        ("is", "draft") | ("draft", "true" | "false") => pull(move |pull| pull.draft == (word != "false")),
        ("is", "locked" | "unlocked") => test(move |issue| issue.locked == (word == "locked")),
        ("is", "public" | "private") => test(move |_| here.repo.private == (word == "private")),
        ("archived", "true" | "false") => test(move |_| here.repo.archived == (word == "true")),
        ("reason", "completed" | "not planned" | "not_planned" | "duplicate") => {
            test(move |issue| issue.state_reason == Some(word.replace(' ', "_")))
        }
        ("author", _) => test(move |issue| issue.user.is(login)),
        ("assignee", "*") => test(|issue| !issue.assignees.is_empty()),
        ("assignee", _) => test(is_assigned),
        ("mentions", _) => Box::new(move |issue| lists::mentions(issue, login)),
        ("commenter", _) => Box::new(has_commented),
        ("involves", _) => Box::new(move |issue| {
            Ok(issue.user.is(login) || is_assigned(issue) || has_commented(issue)? || lists::mentions(issue, login)?)
        }),
        ("label", _) => {
            let named = value.split(',').filter_map(|name| Label::find(here, name).transpose());
            let any_of = named.collect::<Result<Vec<_>>>()?;
            test(move |issue| any_of.iter().any(|label| issue.labels.contains(&label.id)))
        }
        ("milestone", _) => {
            let named = Milestone::all(here)?.into_iter().find(|milestone| milestone.title.to_lowercase() == word);
            test(move |issue| named.as_ref().is_some_and(|milestone| issue.milestone == Some(milestone.number)))
        }
        ("no", "assignee") => test(|issue| issue.assignees.is_empty()),
        ("no", "label") => Box::new(|issue| Ok(labels::with_ids(issue.repo, &issue.labels)?.is_empty())),
        ("no", "milestone") => {
            let all = Milestone::all(here)?;
            test(move |issue| all.iter().all(|milestone| issue.milestone != Some(milestone.number)))
        }
        ("head", _) => pull(move |pull| pull.head.starts_with(value)),
        ("base", _) => pull(move |pull| pull.base == value),
        ("review-requested", _) => pull(move |pull| pull.reviewers.iter().any(|person| person.is(login))),
        ("reviewed-by", _) => Box::new(move |issue| Ok(reviews::submitted(issue)?.iter().any(|it| it.user.is(login)))),
        ("review", "none" | "approved" | "changes_requested") => Box::new(move |issue| {
            let standing = reviews::standing(issue)?;
            let has = |state: &str| standing.iter().any(|review| review.state == state);
            let decision = if has("CHANGES_REQUESTED") {
                "changes_requested"
            } else if has("APPROVED") {
                "approved"
            } else {
                "none"
            };
            Ok(issue.pull.is_some() && decision == word)
        }),
        ("created", _) => within(value, |issue| Some(issue.created_at))?,
        ("updated", _) => within(value, |issue| Some(issue.updated_at))?,
        ("closed", _) => within(value, |issue| issue.closed_at)?,
        ("merged", _) => within(value, |issue| issue.pull.as_ref()?.merged_at())?,
        ("comments", _) => {
            let wrong = || bad_query(format!("comments:{value} is not a number or a range such as >2 or 1..5"));
            let range = range(value, |text| text.parse().ok().map(|count| (count, count))).ok_or_else(wrong)?;
            test(move |issue| range.contains(&(issue.comments as i64)))
        }
        _ => return Err(bad_query(format!("{qualifier}:{value} is not supported. The qualifiers are {KNOWN}."))),
    })
}

fn pull<'a>(holds: impl Fn(&Pull) -> bool + 'a) -> Test<'a> {
    test(move |issue| issue.pull.as_ref().is_some_and(&holds))
}

fn within<'a>(value: &str, time_of: fn(&Issue) -> Option<Time>) -> Result<Test<'a>> {
    // A date is all of its day, and a time all of its second.
    let span =
        |text: &str| Time::parse(text).map(|Time(start)| (start, start + if text.len() > 10 { 999 } else { DAY - 1 }));
    let wrong =
        || bad_query(format!("{value} is not a date or a range such as >=2026-01-31 or 2026-01-01..2026-01-31"));
    let range = range(value, span).ok_or_else(wrong)?;
    Ok(test(move |issue| time_of(issue).is_some_and(|time| range.contains(&time.0))))
}

/// Reads `a`, `>a`, `>=a`, `<a`, `<=a` and `a..b`, where `span` gives the first and last value that `a` stands for.
fn range(text: &str, span: impl Fn(&str) -> Option<(i64, i64)>) -> Option<RangeInclusive<i64>> {
    if let Some((from, to)) = text.split_once("..") {
        let end = |text: &str| if text == "*" { Some((i64::MIN, i64::MAX)) } else { span(text) };
        return Some(end(from)?.0..=end(to)?.1);
    }
    let bare = text.trim_start_matches(['<', '>', '=']);
    let (first, last) = span(bare)?;
    match &text[..text.len() - bare.len()] {
        "" => Some(first..=last),
        ">" => Some(last.saturating_add(1)..=i64::MAX),
        ">=" => Some(first..=i64::MAX),
        "<" => Some(i64::MIN..=first.saturating_sub(1)),
        "<=" => Some(i64::MIN..=last),
        _ => None,
    }
}
