//! Reviews, and which of them count.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time};

use super::comments::{self, Remark};
use super::{PULL, Request};
use crate::code::rules::Rules;
use crate::issues::comments::TEXT;
use crate::issues::{BODY, Issue};
use crate::people::Person;
use crate::scope::{REPO, Scope, key};
use crate::shapes::time;
use crate::{Call, Route};

const REVIEW: &[Param] = &[Param::integer("review_id").required()];
const EVENT: Param = Param::choice("event", &["APPROVE", "REQUEST_CHANGES", "COMMENT"]);
pub const COMMIT: Param = Param::text("commit_sha").on_the_wire("commit_id");
pub const PENDING: &str = "PENDING";

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_reviews", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews", &[REPO, PULL, Page::PARAMS], list)
        .tool("Lists a pull request's reviews, oldest first."),
    Route::post("create_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews",
        &[REPO, PULL, &[EVENT, BODY, COMMIT, Param::objects("comments")]], create),
    Route::get("get_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}",
        &[REPO, PULL, REVIEW], get),
    Route::put("update_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}",
        &[REPO, PULL, REVIEW, TEXT], update),
    Route::delete("delete_pending_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}",
        &[REPO, PULL, REVIEW], delete),
    Route::post("submit_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/events",
        &[REPO, PULL, REVIEW, &[EVENT.required(), BODY]], submit)
        .tool("Submits your pending review."),
    Route::put("dismiss_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/dismissals",
        &[REPO, PULL, REVIEW, &[Param::text("message").required().at_most(1_000), Param::choice("event",
        &["DISMISS"])]], dismiss),
    Route::get("list_comments_of_review", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/comments",
        &[REPO, PULL, REVIEW, Page::PARAMS], list_comments),
];

#[derive(Serialize, Deserialize)]
pub struct Review {
    pub repo: u64,
    pub pull: u64,
    pub id: u64,
    pub user: Person,
    pub state: String,
    pub body: String,
    pub commit: String,
    pub submitted_at: Option<Time>,
    /// Why it was dismissed.
    pub dismissal: Option<String>,
}

impl Record for Review {
    fn key(&self) -> String {
        format!("{}/{}", key("reviews", self.repo, self.pull), pad(self.id))
    }
}

impl Review {
    /// Another user's pending review is not to be seen.
    pub fn numbered(here: &Scope, request: &Request, id: u64) -> Result<Self> {
        let found = visible(here, &request.issue)?.into_iter().find(|review| review.id == id);
        found.ok_or_else(|| here.lacks(format!("review {id} on #{}", request.issue.number)))
    }

    fn of(here: &Scope, call: &Call) -> Result<(Request, Self)> {
        let request = Request::of(here, call)?;
        Self::numbered(here, &request, call.id("review_id")).map(|review| (request, review))
    }

    fn is_a_verdict(&self) -> bool {
        matches!(self.state.as_str(), "APPROVED" | "CHANGES_REQUESTED")
    }

    fn submit(&mut self, here: &Scope, request: &mut Request, event: &str) -> Result<()> {
        let (state, verb) = match event {
            "APPROVE" => ("APPROVED", "approve"),
            "REQUEST_CHANGES" => ("CHANGES_REQUESTED", "request changes on"),
            _ => ("COMMENTED", "comment on"),
        };
        (self.state, self.submitted_at) = (state.into(), Some(here.now));
        if self.is_a_verdict() && self.user == request.issue.user {
            return Err(Error::new(422, format!("Can not {verb} your own pull request")));
        }
        let remarks = comments::of_review(self)?;
        if event != "APPROVE" && self.body.trim().is_empty() && remarks.is_empty() {
            return Err(
                Error::invalid("body", format!("body is required to {verb} a pull request")).with_code("missing")
            );
        }
        remarks.into_iter().try_for_each(|remark| records::save(&Remark { is_pending: false, ..remark }))?;
        request.pull.reviewers.retain(|person| *person != self.user);
        request.touch(here)
    }

    fn dismiss(&mut self, why: &str) -> Result<()> {
        (self.state, self.dismissal) = ("DISMISSED".into(), Some(why.into()));
        records::save(self)
    }

    fn show(&self, here: &Scope) -> Value {
        let Self { id, pull, .. } = self;
        let (html, url) =
            (format!("{}/pull/{pull}#pullrequestreview-{id}", here.html), format!("{}/pulls/{pull}", here.url));
        let mut shown = json!({
            "id": id, "node_id": format!("PRR_{id}"), "user": self.user.show(&here.links), "state": self.state,
            "body": self.body, "commit_id": self.commit, "author_association": "MEMBER", "html_url": html,
            "pull_request_url": url, "_links": { "html": { "href": html }, "pull_request": { "href": url } },
        });
        if self.submitted_at.is_some() {
            shown["submitted_at"] = time(self.submitted_at);
        }
        shown
    }
}

fn all(issue: &Issue) -> Result<Vec<Review>> {
    match issue.pull {
        Some(_) => records::under(&format!("{}/", key("reviews", issue.repo, issue.number)), Order::Rising).collect(),
        None => Ok(Vec::new()),
    }
}

fn visible(here: &Scope, issue: &Issue) -> Result<Vec<Review>> {
    Ok(all(issue)?.into_iter().filter(|review| review.state != PENDING || review.user == here.user.person).collect())
}

pub fn submitted(issue: &Issue) -> Result<Vec<Review>> {
    Ok(all(issue)?.into_iter().filter(|review| review.state != PENDING).collect())
}

/// Each reviewer's latest approval or request for changes, unless it was dismissed. A comment changes nothing.
pub fn standing(issue: &Issue) -> Result<Vec<Review>> {
    let mut standing: Vec<Review> = Vec::new();
    for review in submitted(issue)?.into_iter().filter(|review| review.state != "COMMENTED") {
        standing.retain(|earlier| earlier.user != review.user);
        standing.extend(Some(review).filter(Review::is_a_verdict));
    }
    Ok(standing)
}

/// Dismisses the approvals of a pull request whose changes are no longer the same, if its base's rules say so.
pub fn dismiss_stale(here: &Scope, issue: &Issue) -> Result<()> {
    let Some(pull) = &issue.pull else { return Ok(()) };
    let wanted = Rules::of(here, &pull.base)?.and_then(|rules| rules.required_pull_request_reviews);
    if !wanted.is_some_and(|wanted| wanted.dismiss_stale_reviews) {
        return Ok(());
    }
    let mut approvals = all(issue)?.into_iter().filter(|review| review.state == "APPROVED");
    approvals.try_for_each(|mut review| review.dismiss("The pull request changed after it was approved."))
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let reviews = visible(&here, &Request::of(&here, call)?.issue)?;
    Page::numbered(call, 30).of(reviews).respond(call, |review| Ok(review.show(&here)))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Review::of(&here, call)?.1.show(&here)))
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut request = Request::of(&here, call)?;
    if let Some(Review { id, .. }) = visible(&here, &request.issue)?.iter().find(|review| review.state == PENDING) {
        let message = format!("User can only have one pending review per pull request. Submit review {id} first.");
        return Err(Error::new(422, message));
    }
    let mut review = Review {
        repo: here.repo.id,
        pull: request.issue.number,
        id: records::next("reviews")?,
        user: here.user.person.clone(),
        state: PENDING.into(),
        body: call.str("body").into(),
        commit: request.commit_given(&here, call.text("commit_sha"))?,
        submitted_at: None,
        dismissal: None,
    };
    comments::add_to_review(&here, &request, &review, call.parse("comments")?.unwrap_or_default())?;
    if let Some(event) = call.text("event") {
        review.submit(&here, &mut request, event)?;
    }
    records::save(&review).map(|()| Response::ok(review.show(&here)))
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let review = Review { body: call.filled("body")?.into(), ..Review::of(&here, call)?.1 };
    records::save(&review).map(|()| Response::ok(review.show(&here)))
}

fn pending(here: &Scope, call: &Call) -> Result<(Request, Review)> {
    let found = Some(Review::of(here, call)?).filter(|(_, review)| review.state == PENDING);
    found.ok_or_else(|| Error::new(422, "The review has been submitted already."))
}

fn submit(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let (mut request, mut review) = pending(&here, call)?;
    review.body = call.text("body").map_or(review.body, str::to_owned);
    review.submit(&here, &mut request, call.str("event"))?;
    records::save(&review).map(|()| Response::ok(review.show(&here)))
}

fn delete(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let (_, review) = pending(&here, call)?;
    comments::of_review(&review)?.iter().try_for_each(records::remove)?;
    records::remove(&review).map(|()| Response::ok(review.show(&here)))
}

fn dismiss(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let (mut request, mut review) = Review::of(&here, call)?;
    if !review.is_a_verdict() {
        return Err(Error::new(422, format!("Can not dismiss a {} pull request review", review.state.to_lowercase())));
    }
    if Rules::of(&here, &request.pull.base)?.is_some() {
        here.user.require_admin()?;
    }
    review.dismiss(call.filled("message")?)?;
    request.touch(&here).map(|()| Response::ok(review.show(&here)))
}

fn list_comments(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let remarks = comments::of_review(&Review::of(&here, call)?.1)?;
    Page::numbered(call, 30).of(remarks).respond(call, |remark| Ok(remark.show(&here)))
}
