//! The conversation on an issue or a pull request.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Page, Param, Response, Result, Time};

use super::{ISSUE, Issue};
use crate::people::Person;
use crate::scope::{DIRECTION, LONGEST_BODY, REPO, Scope, index, key};
use crate::shapes::time;
use crate::{Call, Route};

pub const COMMENT: &[Param] = &[Param::integer("comment_id").required()];
pub const TEXT: &[Param] = &[Param::text("body").required().at_most(LONGEST_BODY)];
pub const ORDER: &[Param] = &[Param::choice("sort", &["created", "updated"]), DIRECTION];
pub const SINCE: &[Param] = &[Param::text("since").doc("Updated at or after this time.")];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_repository_comments", "/repos/{owner}/{repo}/issues/comments",
        &[REPO, SINCE, ORDER, Page::PARAMS], list_all),
    Route::get("get_issue_comment", "/repos/{owner}/{repo}/issues/comments/{comment_id}", &[REPO, COMMENT], get),
    Route::patch("update_issue_comment", "/repos/{owner}/{repo}/issues/comments/{comment_id}",
        &[REPO, COMMENT, TEXT], update),
    Route::delete("delete_issue_comment", "/repos/{owner}/{repo}/issues/comments/{comment_id}",
        &[REPO, COMMENT], delete),
    Route::get("list_issue_comments", "/repos/{owner}/{repo}/issues/{issue_number}/comments",
        &[REPO, ISSUE, SINCE, Page::PARAMS], list)
        .tool("Lists the comments on an issue or a pull request, oldest first."),
    Route::post("create_issue_comment", "/repos/{owner}/{repo}/issues/{issue_number}/comments",
        &[REPO, ISSUE, TEXT], create)
        .tool("Comments on an issue or a pull request."),
];

#[derive(Serialize, Deserialize)]
pub struct Comment {
    pub repo: u64,
    pub id: u64,
    pub issue: u64,
    pub user: Person,
    pub body: String,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Record for Comment {
    fn key(&self) -> String {
        key("comments", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(index("comments", self.repo, self.issue), pad(self.id))]
    }
}

impl Comment {
    fn of(here: &Scope, call: &Call) -> Result<Self> {
        here.load("comments", "comment", call.id("comment_id"))
    }

    fn show(&self, here: &Scope) -> Result<Value> {
        let Self { id, issue, .. } = self;
        Ok(json!({
            "id": id, "node_id": format!("IC_{id}"), "body": self.body, "user": self.user.show(&here.links),
            "author_association": "MEMBER", "created_at": time(self.created_at), "updated_at": time(self.updated_at),
            "url": format!("{}/issues/comments/{id}", here.url), "issue_url": format!("{}/issues/{issue}", here.url),
            "html_url": format!("{}/issues/{issue}#issuecomment-{id}", here.html),
        }))
    }
}

pub fn of(issue: &Issue) -> Result<Vec<Comment>> {
    match issue.comments {
        0 => Ok(Vec::new()),
        _ => records::within(&index("comments", issue.repo, issue.number), Order::Rising).collect(),
    }
}

/// Stores a comment by the scope's user, and the issue with it.
pub fn add(here: &Scope, issue: &mut Issue, body: &str) -> Result<Comment> {
    let comment = Comment {
        repo: issue.repo,
        id: records::next("comments")?,
        issue: issue.number,
        user: here.user.person.clone(),
        body: body.into(),
        created_at: here.now,
        updated_at: here.now,
    };
    issue.comments += 1;
    issue.touch(here)?;
    records::save(&comment).map(|()| comment)
}

/// Applies `since`, `sort` and `direction` to comments that are oldest first.
pub fn arrange<C>(call: &Call, mut comments: Vec<C>, updated_at: fn(&C) -> Time) -> Result<Vec<C>> {
    if let Some(since) = call.time("since")? {
        comments.retain(|comment| updated_at(comment) >= since);
    }
    if call.str("sort") == "updated" {
        comments.sort_by_key(updated_at);
    }
    if call.str("direction") == "desc" {
        comments.reverse();
    }
    Ok(comments)
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let (issue, page) = (Issue::of(&here, call)?, Page::numbered(call, 30));
    let comments = match call.get("since") {
        None => records::page(&index("comments", issue.repo, issue.number), Order::Rising, page)?,
        Some(_) => page.of(arrange(call, of(&issue)?, |comment| comment.updated_at)?),
    };
    comments.respond(call, |comment| comment.show(&here))
}

fn list_all(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let times =
        records::under(&here.prefix("comments"), Order::Rising).map(|it| it.map(|it: Comment| (it.id, it.updated_at)));
    let found = arrange(call, times.collect::<Result<_>>()?, |(_, updated_at)| *updated_at)?;
    Page::numbered(call, 30)
        .of(found)
        .respond(call, |(id, _)| here.load::<Comment>("comments", "comment", *id)?.show(&here))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Comment::of(&here, call)?.show(&here).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    add(&here, &mut Issue::of(&here, call)?, call.filled("body")?)?.show(&here).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let comment = Comment { body: call.filled("body")?.into(), updated_at: here.now, ..Comment::of(&here, call)? };
    records::save(&comment)?;
    comment.show(&here).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let comment = Comment::of(&here, call)?;
    let mut issue = Issue::numbered(&here, comment.issue)?;
    issue.comments = issue.comments.saturating_sub(1);
    issue.touch(&here)?;
    records::remove(&comment).map(|()| Response::empty(204))
}
