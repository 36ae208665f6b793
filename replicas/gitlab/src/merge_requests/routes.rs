//! Listing, opening and editing merge requests.

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Args, Error, Param, Response, Result, git};

use super::{MERGE_REQUEST, MergeRequest};
use crate::ci::Pipeline;
use crate::lists::{self, PAGE};
use crate::repository::moves::Cause;
use crate::scope::{Level, PROJECT, Scope};
use crate::settings::Squash;
use crate::topics::search::{self, FILTERS, Wanted};
use crate::topics::{self, CHANGES, FIELDS, Kind, TITLE, Topic};
use crate::users::GROUP;
use crate::{Call, Route};

const OWN_FILTERS: &[Param] = &[
    Param::choice("state", &["opened", "closed", "merged", "locked", "all"]),
    Param::text("source_branch"),
    Param::text("target_branch"),
    Param::text("reviewer_username"),
    Param::text("reviewer_id").unlisted(),
    Param::choice("wip", &["yes", "no"]).unlisted(),
    Param::boolean("draft").unlisted(),
];
const NEW: &[Param] = &[
    TITLE.required().doc("One that starts with \"Draft:\" keeps it from being merged."),
    Param::text("source_branch").required(),
    Param::text("target_branch").required(),
    Param::integer("target_project_id").unlisted(),
];
const OWN_FIELDS: &[Param] = &[
    Param::integers("reviewer_ids"),
    Param::boolean("squash"),
    Param::boolean("remove_source_branch"),
    // It is about forks, of which there are none.
    Param::boolean("allow_collaboration").unlisted(),
];
const EXTRAS: &[Param] = &[
    Param::boolean("include_diverged_commits_count").unlisted(),
    Param::boolean("include_rebase_in_progress").unlisted(),
    Param::boolean("render_html").unlisted(),
];
const TARGET: &[Param] = &[Param::text("target_branch")];

const ALL: &str = in_project!("/merge_requests");
const ONE: &str = in_merge_request!();
const PIPELINES: &str = in_merge_request!("/pipelines");

pub const ROUTES: &[Route] = &[
    Route::get("list_merge_requests", ALL, &[PROJECT, OWN_FILTERS, FILTERS, PAGE], list)
        .tool("Lists merge requests, newest first and in any state unless you say otherwise."),
    Route::get("list_merge_requests", "/api/v4/merge_requests", &[OWN_FILTERS, FILTERS, PAGE], list),
    Route::get(
        "list_merge_requests",
        "/api/v4/groups/{group}/merge_requests",
        &[GROUP, OWN_FILTERS, FILTERS, PAGE],
        list,
    ),
    Route::get("get_merge_request", ONE, &[MERGE_REQUEST, EXTRAS], get)
        .tool("Gets a merge request. Its detailed_merge_status and conflict_paths say whether it can be merged."),
    Route::post("create_merge_request", ALL, &[PROJECT, NEW, FIELDS, OWN_FIELDS], create)
        .tool("Opens a merge request."),
    Route::put("update_merge_request", ONE, &[MERGE_REQUEST, CHANGES, TARGET, FIELDS, OWN_FIELDS], update)
        .tool("Edits, closes or reopens a merge request."),
    Route::delete("delete_merge_request", ONE, &[MERGE_REQUEST], delete),
    Route::get("list_closed_issues", in_merge_request!("/closes_issues"), &[MERGE_REQUEST, PAGE], closes_issues),
    Route::get("list_merge_request_pipelines", PIPELINES, &[MERGE_REQUEST, PAGE], list_pipelines)
        .tool("Lists a merge request's pipelines, newest first."),
    Route::post("create_merge_request_pipeline", PIPELINES, &[MERGE_REQUEST], create_pipeline)
        .tool("Starts a pipeline on a merge request's last commit."),
];

impl MergeRequest {
    pub fn open(scope: &Scope, args: &Args) -> Result<Self> {
        let mut request = Self {
            topic: Topic::new::<Self>(scope, args)?,
            source_branch: args.str("source_branch").into(),
            squash: scope.project.settings.squash_option == Squash::DefaultOn,
            ..Self::default()
        };
        request.change(scope, args)?;
        request.attach(scope)?;
        records::save(&request).map(|()| request)
    }

    fn change(&mut self, scope: &Scope, args: &Args) -> Result<()> {
        if let Some(branch) = args.text("target_branch").filter(|branch| *branch != self.target_branch) {
            if !self.is_open() {
                return Err(Error::conflict("Only an open merge request can get another target branch"));
            }
            // What was approved is the diff against the old target.
            (self.target_branch, self.approvers) = (branch.into(), Vec::new());
        }
        if let Some(reviewers) = topics::members(scope, args, "reviewer_ids")? {
            self.reviewers = reviewers;
        }
        self.squash = args.boolean("squash").unwrap_or(self.squash);
        self.removes_source = args.boolean("remove_source_branch").unwrap_or(self.removes_source);
        Ok(())
    }

    /// Checks that it may be open between its branches, and takes their heads.
    fn attach(&mut self, scope: &Scope) -> Result<()> {
        let head_of = |field: &str, branch: &str| {
            let absent = || Error::invalid(field, format!("{field} \"{branch}\" does not exist"));
            git::branch(&scope.repository, branch)?.ok_or_else(absent)
        };
        let head = head_of("source_branch", &self.source_branch)?;
        self.target = head_of("target_branch", &self.target_branch)?;
        if self.source_branch == self.target_branch {
            return Err(Error::new(422, "You can't use same project/branch for source and target"));
        }
        let is_twin = |other: &Self| other.target_branch == self.target_branch && other.topic.iid != self.topic.iid;
        if let Some(twin) = Self::open_from(scope, &self.source_branch)?.into_iter().find(is_twin) {
            let said = "Another open merge request already exists for this source branch";
            return Err(Error::conflict(format!("{said}: !{}", twin.topic.iid)));
        }
        self.follow(scope, &head, Cause::Push)
    }
}

fn list(call: &Call) -> Result<Response> {
    let reviewers = Wanted::users(call, "reviewer_id", "reviewer_username")?;
    let is_draft = call.boolean("draft").or(call.text("wip").map(|wip| wip == "yes"));
    search::list(call, |request: &MergeRequest| {
        lists::allows(call, "source_branch", &request.source_branch)
            && lists::allows(call, "target_branch", &request.target_branch)
            && reviewers.as_ref().is_none_or(|wanted| wanted.is_met_by(&request.reviewers))
            && is_draft.is_none_or(|wanted| wanted == request.is_draft())
    })
}

fn get(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let mut shown = request.show_in_full(&scope)?;
    if call.is("include_diverged_commits_count") {
        let missed = git::between(Some(&request.head), &request.start(&scope)?);
        shown["diverged_commits_count"] = scope.repository.count(&missed)?.into();
    }
    if call.is("render_html") {
        for field in ["title", "description"] {
            let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            shown[format!("{field}_html")] = shown[field].as_str().map(escaped).into();
        }
    }
    Ok(Response::ok(shown))
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "open a merge request")?;
    if call.get("target_project_id").is_some() && call.id("target_project_id") != scope.project.id {
        return Err(Error::new(422, "Source project is not a fork of the target project"));
    }
    MergeRequest::open(&scope, call)?.show_in_full(&scope).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let (scope, mut request) = MergeRequest::of(call)?;
    scope.need(Level::DEVELOPER, "change a merge request")?;
    request.target = request.start(&scope)?;
    let was_open = request.is_open();
    request.topic.change(&scope, call)?;
    request.change(&scope, call)?;
    if request.is_open() && (!was_open || call.get("target_branch").is_some()) {
        request.attach(&scope)?;
    }
    request.touch(&scope)?;
    request.show_in_full(&scope).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    scope.need(Level::OWNER, "delete a merge request")?;
    scope.repository.set_ref(&request.head_ref(), None)?;
    request.delete().map(|()| Response::empty(204))
}

fn closes_issues(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    lists::of(call, request.issues(&scope)?, |issue| issue.show(&scope))
}

fn list_pipelines(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let (commits, mut pipelines) = (request.commits(&scope)?, Vec::new());
    for pipeline in Pipeline::on_ref(&scope, &request.source_branch, Order::Falling) {
        let is_its_own = |it: &Pipeline| it.sha == request.head || commits.iter().any(|commit| commit.id == it.sha);
        pipelines.extend(Some(pipeline?).filter(is_its_own));
    }
    pipelines.extend(Pipeline::on_ref(&scope, &request.head_ref(), Order::Falling).collect::<Result<Vec<_>>>()?);
    pipelines.sort_by_key(|pipeline| std::cmp::Reverse(pipeline.id));
    lists::of(call, pipelines, |pipeline| pipeline.show(&scope))
}

fn create_pipeline(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    scope.need(Level::DEVELOPER, "run a pipeline")?;
    if !request.is_open() {
        return Err(Error::new(405, "405 Method Not Allowed - the merge request is not open"));
    }
    Pipeline::start(&scope, &request.head_ref(), &request.head, "merge_request_event")?.show(&scope).map(Response::ok)
}
