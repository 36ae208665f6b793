//! Approvals.

use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::{MERGE_REQUEST, MergeRequest};
use crate::scope::{Level, Scope};
use crate::topics::Kind;
use crate::{Call, Route, missing};

pub const SHA: &[Param] = &[Param::text("sha").doc("Refuses unless this is still the source branch's head.")];

pub const ROUTES: &[Route] = &[
    Route::get("get_merge_request_approvals", in_merge_request!("/approvals"), &[MERGE_REQUEST], get)
        .tool("Says who has approved a merge request, and how many more have to."),
    Route::get("get_merge_request_approvals", in_merge_request!("/approval_state"), &[MERGE_REQUEST], rules),
    Route::post("approve_merge_request", in_merge_request!("/approve"), &[MERGE_REQUEST, SHA], approve)
        .tool("Approves a merge request."),
    Route::post("unapprove_merge_request", in_merge_request!("/unapprove"), &[MERGE_REQUEST], unapprove)
        .tool("Takes back your approval."),
];

impl MergeRequest {
    pub(super) fn check_sha(&self, call: &Call) -> Result<()> {
        match call.text("sha").filter(|sha| !sha.eq_ignore_ascii_case(&self.head)) {
            Some(_) => Err(Error::conflict(format!("SHA does not match HEAD of source branch: {}", self.head))),
            None => Ok(()),
        }
    }

    fn may_change_approval(&self, scope: &Scope) -> Result<()> {
        scope.need(Level::DEVELOPER, "approve a merge request")?;
        if self.is_open() {
            Ok(())
        } else {
            Err(Error::new(405, "405 Method Not Allowed - the merge request is not open"))
        }
    }

    fn may_approve(&self, scope: &Scope) -> Result<()> {
        self.may_change_approval(scope)?;
        if self.topic.author == scope.user.id && !scope.project.settings.merge_requests_author_approval {
            return Err(Error::forbidden("403 Forbidden - in this project an author may not approve"));
        }
        if self.approvers.contains(&scope.user.id) {
            return Err(Error::new(401, "401 Unauthorized - you have approved this merge request already"));
        }
        Ok(())
    }

    fn show_approvals(&self, scope: &Scope) -> Result<Value> {
        let by = self.approvers.iter().map(|id| Ok(json!({ "user": scope.show_user(*id)? })));
        let left = self.approvals_left(scope);
        Ok(json!({
            "id": self.topic.id, "iid": self.topic.iid, "project_id": self.topic.project_id,
            "title": self.topic.title, "state": self.topic.state, "approved": left == 0 && !self.approvers.is_empty(),
            "approvals_required": scope.project.settings.approvals_before_merge, "approvals_left": left,
            "approved_by": by.collect::<Result<Value>>()?, "user_can_approve": self.may_approve(scope).is_ok(),
            "user_has_approved": self.approvers.contains(&scope.user.id),
        }))
    }
}

fn get(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    request.show_approvals(&scope).map(Response::ok)
}

fn rules(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let rule = json!({
        "id": request.topic.id, "name": "All Members", "rule_type": "any_approver", "eligible_approvers": [],
        "approvals_required": scope.project.settings.approvals_before_merge, "users": [], "groups": [],
        "approved_by": scope.show_users(&request.approvers)?, "approved": request.approvals_left(&scope) == 0,
    });
    Ok(Response::ok(json!({ "approval_rules_overwritten": false, "rules": [rule] })))
}

fn approve(call: &Call) -> Result<Response> {
    let (scope, mut request) = MergeRequest::of(call)?;
    request.check_sha(call)?;
    request.may_approve(&scope)?;
    request.approvers.push(scope.user.id);
    request.touch(&scope)?;
    request.show_approvals(&scope).map(Response::created)
}

fn unapprove(call: &Call) -> Result<Response> {
    let (scope, mut request) = MergeRequest::of(call)?;
    request.may_change_approval(&scope)?;
    let at = request.approvers.iter().position(|id| *id == scope.user.id).ok_or_else(|| missing("Approval"))?;
    request.approvers.remove(at);
    request.touch(&scope)?;
    request.show_approvals(&scope).map(Response::created)
}
