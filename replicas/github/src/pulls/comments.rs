//! Comments on the lines of a pull request's diff.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{self as kit, Error, Page, Param, Response, Result, Time, git};

use super::places::Asked;
pub use super::places::{Place, Side};
use super::reviews::{COMMIT, PENDING, Review};
use super::{PULL, Request};
use crate::issues::Issue;
use crate::issues::comments::{COMMENT, ORDER, SINCE, TEXT, arrange};
use crate::people::Person;
use crate::scope::{LONGEST_BODY, REPO, Scope, index, key};
use crate::shapes::{join, time};
use crate::{Call, Route};

pub const LINES: &[Param] = &[
    Param::integer("line").doc("A line of the diff. Without it, the comment is on the whole file."),
    Param::choice("side", &["LEFT", "RIGHT"]).doc("LEFT is the old file. RIGHT by default."),
    Param::integer("start_line"),
    Param::choice("start_side", &["LEFT", "RIGHT"]).unlisted(),
    Param::integer("in_reply_to").doc("A comment's id."),
    Param::integer("review_id").on_the_wire("pull_request_review_id").doc("Your review. Only in a replica."),
];
const PLACE: &[Param] =
    &[COMMIT, Param::text("path"), Param::integer("position"), Param::choice("subject_type", &["line", "file"])];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_repository_review_comments", "/repos/{owner}/{repo}/pulls/comments",
        &[REPO, SINCE, ORDER, Page::PARAMS], list),
    Route::get("get_review_comment", "/repos/{owner}/{repo}/pulls/comments/{comment_id}", &[REPO, COMMENT], get),
    Route::patch("update_review_comment", "/repos/{owner}/{repo}/pulls/comments/{comment_id}",
        &[REPO, COMMENT, TEXT], update),
    Route::delete("delete_review_comment", "/repos/{owner}/{repo}/pulls/comments/{comment_id}",
        &[REPO, COMMENT], delete),
    Route::get("list_review_comments", "/repos/{owner}/{repo}/pulls/{pull_number}/comments",
        &[REPO, PULL, SINCE, ORDER, Page::PARAMS], list)
        .tool("Lists the comments on a pull request's diff, oldest first."),
    Route::post("create_review_comment", "/repos/{owner}/{repo}/pulls/{pull_number}/comments",
        &[REPO, PULL, TEXT, PLACE, LINES], create),
    Route::post("create_review_comment", "/repos/{owner}/{repo}/pulls/{pull_number}/comments/{in_reply_to}/replies",
        &[REPO, PULL, TEXT, &[Param::integer("in_reply_to").required()]], create),
];

#[derive(Serialize, Deserialize)]
pub struct Remark {
    pub repo: u64,
    pub id: u64,
    pub pull: u64,
    pub review: Option<u64>,
    /// Its review has not been submitted, so only its author sees it.
    pub is_pending: bool,
    pub in_reply_to: Option<u64>,
    pub user: Person,
    pub body: String,
    pub commit: String,
    pub place: Place,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Record for Remark {
    fn key(&self) -> String {
        key("review-comments", self.repo, self.id)
    }

    fn places(&self) -> Vec<(String, String)> {
        let pending = self.is_pending.then_some("pending-review-comments");
        ["review-comments"]
            .into_iter()
            .chain(pending)
            .map(|kind| (index(kind, self.repo, self.pull), pad(self.id)))
            .collect()
    }
}

impl Remark {
    /// By the scope's user. It is not stored yet.
    fn new(
        here: &Scope,
        request: &Request,
        body: &str,
        (commit, place): (String, Place),
        review: Option<&Review>,
    ) -> Result<Self> {
        if body.trim().is_empty() || body.chars().count() > LONGEST_BODY {
            return Err(Error::invalid("body", format!("a comment's body must be 1 to {LONGEST_BODY} characters")));
        }
        Ok(Self {
            repo: here.repo.id,
            id: records::next("review-comments")?,
            pull: request.issue.number,
            review: review.map(|review| review.id),
            is_pending: review.is_some_and(|review| review.state == PENDING),
            in_reply_to: None,
            user: here.user.person.clone(),
            body: body.into(),
            commit,
            place,
            created_at: here.now,
            updated_at: here.now,
        })
    }

    fn is_visible(&self, here: &Scope) -> bool {
        !self.is_pending || self.user == here.user.person
    }

    fn numbered(here: &Scope, id: u64) -> Result<Self> {
        let found = Some(here.load::<Self>("review-comments", "review comment", id)?).filter(|it| it.is_visible(here));
        found.ok_or_else(|| here.lacks(format!("review comment {id}")))
    }

    pub fn show(&self, here: &Scope) -> Value {
        let Self { id, pull, place, .. } = self;
        let (url, pull_url) = (format!("{}/pulls/comments/{id}", here.url), format!("{}/pulls/{pull}", here.url));
        let (html, (start_line, start_side)) =
            (format!("{}/pull/{pull}#discussion_r{id}", here.html), place.start.unzip());
        let mut shown = json!({
            "id": id, "node_id": format!("PRRC_{id}"), "pull_request_review_id": self.review, "body": self.body,
            "user": self.user.show(&here.links), "path": place.path, "side": place.side, "diff_hunk": place.hunk,
            "subject_type": if place.line.is_some() { "line" } else { "file" }, "position": place.position,
            "original_position": place.position, "start_line": start_line, "original_start_line": start_line,
            "start_side": start_side, "commit_id": self.commit, "original_commit_id": self.commit,
            "created_at": time(self.created_at), "updated_at": time(self.updated_at), "author_association": "MEMBER",
            "url": url, "html_url": html, "pull_request_url": pull_url,
            "_links": { "self": { "href": url }, "html": { "href": html }, "pull_request": { "href": pull_url } },
        });
        shown = join(shown, place.line.map(|line| json!({ "line": line, "original_line": line })).into());
        join(shown, self.in_reply_to.map(|id| json!({ "in_reply_to_id": id })).into())
    }
}

/// How many everyone can see.
pub fn count(issue: &Issue) -> Result<usize> {
    let count = |kind| records::count(&index(kind, issue.repo, issue.number));
    Ok(count("review-comments")?.saturating_sub(count("pending-review-comments")?))
}

fn of_pull(repo: u64, number: u64) -> Result<Vec<Remark>> {
    records::within(&index("review-comments", repo, number), Order::Rising).collect()
}

pub fn of_review(review: &Review) -> Result<Vec<Remark>> {
    Ok(of_pull(review.repo, review.pull)?.into_iter().filter(|remark| remark.review == Some(review.id)).collect())
}

pub fn add_to_review(here: &Scope, request: &Request, review: &Review, comments: Vec<Asked>) -> Result<()> {
    if comments.is_empty() {
        return Ok(());
    }
    let files = request.diff(here, &review.commit, git::ALL)?.files;
    comments.iter().try_for_each(|asked| {
        let place = (review.commit.clone(), asked.place_in(&files)?);
        records::save(&Remark::new(here, request, &asked.body, place, Some(review))?)
    })
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let mut remarks = match call.get("pull_number") {
        Some(_) => of_pull(here.repo.id, Request::of(&here, call)?.issue.number)?,
        None => records::under(&here.prefix("review-comments"), Order::Rising).collect::<Result<_>>()?,
    };
    remarks.retain(|remark| remark.is_visible(&here));
    let remarks = arrange(call, remarks, |remark| remark.updated_at)?;
    Page::numbered(call, 30).of(remarks).respond(call, |remark| Ok(remark.show(&here)))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Remark::numbered(&here, call.id("comment_id"))?.show(&here)))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut request = Request::of(&here, call)?;
    let review = call.get("review_id").map(|_| Review::numbered(&here, &request, call.id("review_id"))).transpose()?;
    if review.as_ref().is_some_and(|review| review.user != here.user.person) {
        return Err(Error::invalid("review_id", "review_id must be one of your own reviews"));
    }
    let (place, in_reply_to) = match call.get("in_reply_to") {
        Some(_) => {
            let first = Remark::numbered(&here, call.id("in_reply_to"))?;
            if first.pull != request.issue.number {
                return Err(Error::invalid("in_reply_to", "in_reply_to is a comment on another pull request"));
            }
            ((first.commit, first.place), first.in_reply_to.or(Some(first.id)))
        }
        None => (place_asked_for(&here, call, &request)?, None),
    };
    let remark = Remark { in_reply_to, ..Remark::new(&here, &request, call.str("body"), place, review.as_ref())? };
    request.touch(&here)?;
    records::save(&remark).map(|()| Response::created(remark.show(&here)))
}

fn place_asked_for(here: &Scope, call: &Call, request: &Request) -> Result<(String, Place)> {
    let commit = request.commit_given(here, Some(call.filled("commit_sha")?))?;
    let fields = ["body", "line", "side", "start_line", "start_side", "position"];
    let asked: Asked = kit::parse(&call.pass(&fields, json!({ "path": call.filled("path")? })))?;
    if (asked.line.is_none() && asked.position.is_none()) != (call.str("subject_type") == "file") {
        return Err(Error::invalid("line", "give either line, or subject_type file"));
    }
    let place = asked.place_in(&request.diff(here, &commit, git::ALL)?.files)?;
    Ok((commit, place))
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let remark = Remark::numbered(&here, call.id("comment_id"))?;
    let remark = Remark { body: call.filled("body")?.into(), updated_at: here.now, ..remark };
    records::save(&remark).map(|()| Response::ok(remark.show(&here)))
}

fn delete(call: &Call) -> Result<Response> {
    records::remove(&Remark::numbered(&Scope::to_write(call)?, call.id("comment_id"))?).map(|()| Response::empty(204))
}
