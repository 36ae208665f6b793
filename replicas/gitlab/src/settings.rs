//! Making a project, and changing its settings.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, git, parse, records};

use crate::projects::{self, Project, VISIBILITY};
use crate::repository::edits::{self, Action};
use crate::scope::{Level, PROJECT, Scope};
use crate::users::Group;
use crate::{Call, Route, missing, refused};

const SETTINGS: &[Param] = &[
    Param::text("name").at_most(255),
    Param::text("description").at_most(2_000),
    Param::text("default_branch"),
    VISIBILITY,
    Param::choice("merge_method", &["merge", "rebase_merge", "ff"]),
    Param::choice("squash_option", &["never", "always", "default_on", "default_off"]),
    Param::boolean("only_allow_merge_if_pipeline_succeeds"),
    Param::boolean("only_allow_merge_if_all_discussions_are_resolved"),
    Param::boolean("remove_source_branch_after_merge"),
    Param::boolean("autoclose_referenced_issues"),
    Param::integer("approvals_before_merge"),
];
const NEW: &[Param] = &[Param::text("path"), Param::integer("namespace_id"), Param::boolean("initialize_with_readme")];
const APPROVALS: &[Param] = &[
    Param::integer("approvals_before_merge"),
    Param::boolean("reset_approvals_on_push"),
    Param::boolean("merge_requests_author_approval"),
];

pub const ROUTES: &[Route] = &[
    Route::post("create_project", "/api/v4/projects", &[NEW, SETTINGS], create),
    Route::put("update_project", in_project!(), &[PROJECT, SETTINGS], update),
    Route::get("get_approval_settings", in_project!("/approvals"), &[PROJECT], get_approvals),
    Route::post("update_project", in_project!("/approvals"), &[PROJECT, APPROVALS], update_approvals),
];

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub merge_method: MergeMethod,
    pub squash_option: Squash,
    pub only_allow_merge_if_pipeline_succeeds: bool,
    pub only_allow_merge_if_all_discussions_are_resolved: bool,
    pub remove_source_branch_after_merge: bool,
    pub autoclose_referenced_issues: bool,
    pub approvals_before_merge: usize,
    pub reset_approvals_on_push: bool,
    pub merge_requests_author_approval: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeMethod {
    Merge,
    /// A merge commit, but only where a fast-forward is possible.
    RebaseMerge,
    Ff,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Squash {
    Never,
    Always,
    DefaultOn,
    DefaultOff,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            merge_method: MergeMethod::Merge,
            squash_option: Squash::DefaultOff,
            only_allow_merge_if_pipeline_succeeds: false,
            only_allow_merge_if_all_discussions_are_resolved: false,
            remove_source_branch_after_merge: false,
            autoclose_referenced_issues: true,
            approvals_before_merge: 0,
            reset_approvals_on_push: true,
            merge_requests_author_approval: true,
        }
    }
}

fn save_with_changes(call: &Call, scope: &mut Scope) -> Result<()> {
    let project = &mut scope.project;
    if call.get("name").is_some() {
        project.name = call.filled("name")?.into();
    }
    project.description = call.text("description").map(str::to_owned).or(project.description.take());
    project.visibility = call.parse("visibility")?.unwrap_or(project.visibility);
    let mut settings = json!(project.settings);
    for (name, value) in settings.as_object_mut().into_iter().flatten() {
        *value = call.get(name).unwrap_or(value).clone();
    }
    project.settings = parse(&settings)?;
    project.updated_at = scope.now;
    records::save(project)
}

fn create(call: &Call) -> Result<Response> {
    let group = Group::load()?;
    if call.get("namespace_id").is_some() && call.id("namespace_id") != group.id {
        return Err(missing("Namespace"));
    }
    if !call.user.is_admin {
        call.user.level.need(Level::MAINTAINER, "create a project")?;
    }
    let from_name = call.text("name").map(|name| name.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-"));
    let path = call.text("path").map(str::to_owned).or(from_name);
    let path = path.ok_or_else(|| Error::invalid("name", "name, path are missing, at least one must be provided"))?;
    let (branch, now) = (call.text("default_branch").unwrap_or("main"), Time::now());
    let project = Project::new(records::next("projects")?, &group, &path, branch, now)?;
    let mut scope = Scope::new(call.user.clone(), project, &call.base, now);
    save_with_changes(call, &mut scope)?;
    if call.is("initialize_with_readme") {
        let readme = Action::create("README.md", format!("# {}\n", scope.project.name));
        edits::commit(&scope, branch, None, git::Authorship::by(scope.signature(), "Initial commit"), &[readme])?;
    }
    Ok(Response::created(projects::show(&scope, &group)?))
}

fn update(call: &Call) -> Result<Response> {
    let mut scope = Scope::needing(call, Level::MAINTAINER, "change a project's settings")?;
    if call.parse("visibility")?.is_some_and(|asked| scope.project.visibility != asked) {
        scope.need(Level::OWNER, "change a project's visibility")?;
    }
    if let Some(branch) = call.text("default_branch").filter(|branch| *branch != scope.project.default_branch) {
        let absent = || refused(format!("Could not change HEAD: branch '{branch}' does not exist"));
        git::branch(&scope.repository, branch)?.ok_or_else(absent)?;
        scope.project.default_branch = branch.into();
    }
    save_with_changes(call, &mut scope)?;
    Ok(Response::ok(projects::show(&scope, &Group::load()?)?))
}

fn get_approvals(call: &Call) -> Result<Response> {
    Ok(Response::ok(show_approvals(&Scope::of_code(call)?.project.settings)))
}

fn update_approvals(call: &Call) -> Result<Response> {
    let mut scope = Scope::needing(call, Level::MAINTAINER, "change a project's settings")?;
    save_with_changes(call, &mut scope)?;
    Ok(Response::created(show_approvals(&scope.project.settings)))
}

fn show_approvals(settings: &Settings) -> Value {
    json!({
        "approvers": [], "approver_groups": [], "approvals_before_merge": settings.approvals_before_merge,
        "reset_approvals_on_push": settings.reset_approvals_on_push,
        "merge_requests_author_approval": settings.merge_requests_author_approval,
    })
}
