//! Comments on issues and on pull requests.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::issues::{ISSUE, Issue};
use crate::lists::{self, FILTERED, PAGE};
use crate::pulls::{PULL, Pull};
use crate::repositories::Scope;
use crate::{Call, Route, links, rendered};

pub const LONGEST_TEXT: usize = 65_536;

const CONTENT: &[Param] = &[Param::object("content").required()];
const PLACE: &[Param] = &[Param::object("inline"), Param::object("parent")];
const COMMENT: &[Param] = &[Param::integer("comment_id").required()];

pub const ROUTES: &[Route] = &[
    Route::get("list_issue_comments", in_repository!("/issues/{issue_id}/comments"), &[ISSUE, PAGE, FILTERED], list)
        .tool("Lists an issue's comments, oldest first."),
    Route::post("create_issue_comment", in_repository!("/issues/{issue_id}/comments"), &[ISSUE, CONTENT], create),
    Route::get("get_issue_comment", in_repository!("/issues/{issue_id}/comments/{comment_id}"), &[ISSUE, COMMENT], get),
    Route::put(
        "update_issue_comment",
        in_repository!("/issues/{issue_id}/comments/{comment_id}"),
        &[ISSUE, COMMENT, CONTENT],
        update,
    ),
    Route::get(
        "list_pull_request_comments",
        in_repository!("/pullrequests/{pull_request_id}/comments"),
        &[PULL, PAGE, FILTERED],
        list,
    )
    .tool("Lists a pull request's comments, oldest first."),
    Route::post(
        "create_pull_request_comment",
        in_repository!("/pullrequests/{pull_request_id}/comments"),
        &[PULL, CONTENT, PLACE],
        create,
    ),
    Route::get(
        "get_pull_request_comment",
        in_repository!("/pullrequests/{pull_request_id}/comments/{comment_id}"),
        &[PULL, COMMENT],
        get,
    ),
    Route::put(
        "update_pull_request_comment",
        in_repository!("/pullrequests/{pull_request_id}/comments/{comment_id}"),
        &[PULL, COMMENT, CONTENT],
        update,
    ),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub repository: u64,
    /// As in `issues/1` or `pullrequests/1`.
    pub subject: String,
    pub author: u64,
    pub text: String,
    pub inline: Option<Inline>,
    pub parent: Option<u64>,
    pub created: Time,
    pub updated: Time,
}

/// A line of the old file, of the new one, or neither.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    path: String,
    from: Option<u64>,
    to: Option<u64>,
}

impl Record for Comment {
    fn key(&self) -> String {
        format!("comments/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(index(self.repository, &self.subject), pad(self.id))]
    }
}

impl Comment {
    fn get(scope: &Scope, subject: &str, id: u64) -> Result<Self> {
        records::find(&index(scope.repo.id, subject), &pad(id))?
            .ok_or_else(|| Error::not_found(format!("Comment {id} not found")))
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let kind = if self.subject.starts_with("issues") { "issue_comment" } else { "pullrequest_comment" };
        let mut shown = json!({
            "type": kind, "id": self.id, "content": rendered(&self.text), "user": scope.show_user(self.author)?,
            "deleted": false, "created_on": self.created, "updated_on": self.updated,
            "links": links([("self", scope.link(format_args!("/{}/comments/{}", self.subject, self.id)))]),
        });
        self.inline.iter().for_each(|inline| shown["inline"] = json!(inline));
        self.parent.iter().for_each(|id| shown["parent"] = json!({ "id": id }));
        Ok(shown)
    }
}

pub fn index(repository: u64, subject: &str) -> String {
    format!("comments/{repository}/{subject}")
}

/// The text of `{"raw": ...}`, with this many characters.
pub fn raw(content: &Value, length: RangeInclusive<usize>) -> Result<String> {
    let text = content["raw"].as_str().filter(|text| length.contains(&text.trim().chars().count()));
    let why = format!("content.raw must be text of {} to {} characters.", length.start(), length.end());
    text.map(str::to_owned).ok_or_else(|| Error::invalid("content", why))
}

fn subject(call: &Call) -> Result<(Scope<'_>, String)> {
    let scope = Scope::of(call)?;
    let subject = match call.get("issue_id") {
        Some(_) => format!("issues/{}", Issue::get(&scope, call.id("issue_id"))?.id),
        None => format!("pullrequests/{}", Pull::get(&scope, call.id("pull_request_id"))?.id),
    };
    Ok((scope, subject))
}

fn text(call: &Call) -> Result<String> {
    raw(call.get("content").unwrap_or(&Value::Null), 1..=LONGEST_TEXT)
}

fn list(call: &Call) -> Result<Response> {
    let (scope, subject) = subject(call)?;
    lists::of_index(call, (&index(scope.repo.id, &subject), Order::Rising), |it: &Comment| it.show(&scope))
}

fn get(call: &Call) -> Result<Response> {
    let (scope, subject) = subject(call)?;
    Comment::get(&scope, &subject, call.id("comment_id"))?.show(&scope).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let (scope, subject) = subject(call)?;
    let parent = call.get("parent").map(|parent| Comment::get(&scope, &subject, parent["id"].as_u64().unwrap_or(0)));
    let comment = Comment {
        id: records::next("comments")?,
        repository: scope.repo.id,
        subject,
        author: scope.user.id,
        text: text(call)?,
        inline: call.parse("inline")?,
        parent: parent.transpose()?.map(|parent| parent.id),
        created: scope.now,
        updated: scope.now,
    };
    records::save(&comment).and_then(|()| comment.show(&scope)).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let (scope, subject) = subject(call)?;
    let comment =
        Comment { text: text(call)?, updated: scope.now, ..Comment::get(&scope, &subject, call.id("comment_id"))? };
    if comment.author != scope.user.id {
        return Err(Error::forbidden("Only its author may change a comment."));
    }
    records::save(&comment).and_then(|()| comment.show(&scope)).map(Response::ok)
}
