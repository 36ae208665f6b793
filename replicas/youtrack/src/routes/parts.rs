//! What hangs on an issue: comments, links, tags, work items and commits.

use serde::Deserialize;
use stagehost_replica_kit::{Error, Param, Response, Result, Time, records};

use super::{FIELDS, ISSUE, PAGE, Reference, SENT, issue_of, one, page};
use crate::catalog::Link;
use crate::entity::Entity;
use crate::issue::{Issue, LONGEST_TEXT, minutes_of};
use crate::model::{Comment, Commit, Tag, VcsChange, WorkItem};
use crate::{Call, Route, missing};

macro_rules! in_issue {
    ($path:literal) => {
        concat!("/api/issues/{issueId}", $path)
    };
}

const PART: &[Param] = &[ISSUE[0], Param::text("partId").required()];
const OTHER: &[Param] = &[Param::text("otherId").required()];
const TEXT: &[Param] = &[Param::text("text").at_most(LONGEST_TEXT), Param::boolean("usesMarkdown")];
const AN_ISSUE: &[Param] = &[Param::text("id"), Param::text("idReadable")];
const A_TAG: &[Param] = &[Param::text("id"), Param::text("name")];
const WORK: &[Param] = &[Param::object("duration").required(), Param::integer("date")];
const COMMIT: &[Param] = &[Param::text("version").required().at_most(64), Param::choice("state", &["1"])];

pub const ROUTES: &[Route] = &[
    Route::get("list_comments", in_issue!("/comments"), &[ISSUE, PAGE], |call| {
        page(call, Comment::all(&issue_of(call)?.id), Entity::Comment)
    }),
    Route::post("create_comment", in_issue!("/comments"), &[ISSUE, TEXT, SENT], |call| {
        let comment = change(call, |issue, now| issue.comment(&call.user, call.filled("text")?, now))?;
        one(call, Entity::Comment(comment))
    }),
    Route::get("get_comment", in_issue!("/comments/{partId}"), &[PART, FIELDS], |call| {
        one(call, Entity::Comment(Comment::get_in(&issue_of(call)?.id, call.str("partId"))?))
    }),
    Route::post("update_comment", in_issue!("/comments/{partId}"), &[PART, TEXT, SENT], |call| {
        let mut comment = own_comment(call)?;
        (comment.of.text, comment.of.updated) = (call.filled("text")?.into(), Some(Time::now()));
        records::save(&comment).and_then(|()| one(call, Entity::Comment(comment)))
    }),
    Route::delete("delete_comment", in_issue!("/comments/{partId}"), &[PART], |call| {
        records::remove(&own_comment(call)?).map(done)
    }),
    Route::get("list_links", in_issue!("/links"), &[ISSUE, PAGE], |call| {
        let issue = issue_of(call)?;
        page(call, Link::all().map(Ok), |link| Entity::link(&issue, link))
    }),
    Route::get("get_link", in_issue!("/links/{partId}"), &[PART, FIELDS], |call| {
        one(call, Entity::link(&issue_of(call)?, link_of(call)?))
    }),
    Route::get("list_links", in_issue!("/links/{partId}/issues"), &[PART, PAGE], |call| {
        page(call, issue_of(call)?.linked(link_of(call)?).map(Issue::get), Entity::from)
    }),
    Route::post("create_link", in_issue!("/links/{partId}/issues"), &[PART, AN_ISSUE, SENT], |call| {
        let other = &Reference::of_the_body(call, "idReadable")?.issue()?.key;
        change(call, |issue, now| issue.link(link_of(call)?, other, now))?;
        one(call, Issue::get(other)?.into())
    }),
    Route::delete("delete_link", in_issue!("/links/{partId}/issues/{otherId}"), &[PART, OTHER], |call| {
        change(call, |issue, now| issue.unlink(link_of(call)?, call.str("otherId"), now)).map(done)
    }),
    Route::get("list_issue_tags", in_issue!("/tags"), &[ISSUE, PAGE], |call| {
        page(call, issue_of(call)?.tags.iter().map(|id| Tag::get(id)), Entity::Tag)
    }),
    Route::post("set_issue_tags", in_issue!("/tags"), &[ISSUE, A_TAG, SENT], |call| {
        let add =
            |issue: &mut Issue, _| Reference::of_the_body(call, "name")?.tag().inspect(|tag| issue.tag(tag.id.clone()));
        one(call, Entity::Tag(change(call, add)?))
    }),
    Route::delete("set_issue_tags", in_issue!("/tags/{partId}"), &[PART], |call| {
        change(call, |issue, _| Tag::get(call.str("partId")).map(|tag| issue.tags.retain(|id| *id != tag.id))).map(done)
    }),
    Route::get("list_work_items", in_issue!("/timeTracking/workItems"), &[ISSUE, PAGE], |call| {
        page(call, WorkItem::all(&issue_of(call)?.id), Entity::WorkItem)
    }),
    Route::post("create_work_item", in_issue!("/timeTracking/workItems"), &[ISSUE, WORK, TEXT, SENT], log_work),
    Route::get("list_vcs_changes", in_issue!("/vcsChanges"), &[ISSUE, PAGE], |call| {
        page(call, VcsChange::all(&issue_of(call)?.id), Entity::VcsChange)
    }),
    Route::post("create_vcs_change", in_issue!("/vcsChanges"), &[ISSUE, COMMIT, TEXT, SENT], |call| {
        let (version, text) = (call.filled("version")?.to_owned(), call.text("text").map(str::to_owned));
        let commit =
            change(call, |issue, date| VcsChange::create(Commit { issue: issue.id.clone(), version, text, date }))?;
        one(call, Entity::VcsChange(commit))
    }),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Duration {
    minutes: Option<u64>,
    presentation: Option<String>,
    #[serde(rename = "$type")]
    _type: Option<String>,
}

fn change<T>(call: &Call, act: impl FnOnce(&mut Issue, Time) -> Result<T>) -> Result<T> {
    let (mut issue, now) = (issue_of(call)?, Time::now());
    let outcome = act(&mut issue, now)?;
    issue.save(now).map(|()| outcome)
}

fn done((): ()) -> Response {
    Response::empty(200)
}

fn link_of(call: &Call) -> Result<Link> {
    Link::all().find(|link| link.id() == call.str("partId")).ok_or_else(|| missing(call.str("partId")))
}

fn own_comment(call: &Call) -> Result<Comment> {
    let comment = Comment::get_in(&issue_of(call)?.id, call.str("partId"))?;
    match comment.of.author == call.user.id || call.user.of.is_admin {
        true => Ok(comment),
        false => Err(Error::forbidden("Only its author or an administrator may change a comment.")),
    }
}

fn log_work(call: &Call) -> Result<Response> {
    let minutes =
        call.parse::<Duration>("duration")?.and_then(|it| it.minutes.or_else(|| minutes_of(&it.presentation?)));
    let date = super::time_of(call, "date")?;
    let log = |issue: &mut Issue, now| {
        issue.log_work(&call.user, minutes.unwrap_or(0), (call.text("text"), date.unwrap_or(now)))
    };
    one(call, Entity::WorkItem(change(call, log)?))
}
