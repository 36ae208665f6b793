//! Projects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::lists::{self, PAGE, SEARCH, SORT};
use crate::repository::protection::Protection;
use crate::scope::{Level, PROJECT, Scope};
use crate::settings::Settings;
use crate::users::{GROUP, Group, User};
use crate::{Call, Route, joined, refused, repository};

pub const VISIBILITY: Param = Param::choice("visibility", &["private", "internal", "public"]);
const FILTERS: &[Param] = &[
    SEARCH,
    VISIBILITY.unlisted(),
    Param::boolean("archived").unlisted(),
    Param::boolean("owned").unlisted(),
    Param::boolean("membership").unlisted(),
    Param::integer("min_access_level").unlisted(),
    Param::choice("order_by", &["id", "name", "path", "created_at", "updated_at", "last_activity_at"]),
    SORT,
    // There are no subgroups or shared projects, and the full form has all of the simple one.
    Param::boolean("include_subgroups").unlisted(),
    Param::boolean("with_shared").unlisted(),
    Param::boolean("simple").unlisted(),
];
/// No project has a known licence or custom attributes.
const EXTRAS: &[Param] = &[Param::boolean("license").unlisted(), Param::boolean("with_custom_attributes").unlisted()];

pub const ROUTES: &[Route] = &[
    Route::get("list_projects", "/api/v4/groups/{group}/projects", &[GROUP, FILTERS, PAGE], list)
        .tool("Lists a group's projects."),
    Route::get("list_projects", "/api/v4/projects", &[FILTERS, PAGE], list),
    Route::get("get_project", in_project!(), &[PROJECT, EXTRAS], get).tool("Gets a project and its merge settings."),
];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    #[default]
    Private,
    Internal,
    Public,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    pub id: u64,
    pub group_path: String,
    pub path: String,
    pub name: String,
    pub description: Option<String>,
    pub visibility: Visibility,
    pub default_branch: String,
    /// Those who have a higher level here than in the group.
    pub members: BTreeMap<u64, Level>,
    pub settings: Settings,
    pub protections: Vec<Protection>,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Record for Project {
    fn key(&self) -> String {
        format!("projects/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![("project-paths".into(), records::part(&self.full_path()))]
    }
}

impl Project {
    /// It is not stored yet. Its default branch is protected.
    pub fn new(id: u64, group: &Group, path: &str, default_branch: &str, now: Time) -> Result<Self> {
        check_path("path", path)?;
        repository::check_name("Branch", default_branch)?;
        if Self::find(&format!("{}/{path}", group.path))?.is_some() {
            return Err(refused(format!("The project path {path} has already been taken")));
        }
        Ok(Self {
            id,
            group_path: group.path.clone(),
            path: path.into(),
            name: path.into(),
            description: None,
            visibility: Visibility::Private,
            default_branch: default_branch.into(),
            members: BTreeMap::new(),
            settings: Settings::default(),
            protections: vec![Protection::new(default_branch)?],
            created_at: now,
            updated_at: now,
        })
    }

    pub fn find(path_or_id: &str) -> Result<Option<Self>> {
        match path_or_id.trim().parse() {
            Ok(id) => records::load(&format!("projects/{}", pad(id))),
            Err(_) if path_or_id.len() > 511 => Ok(None),
            Err(_) => records::find("project-paths", &records::part(path_or_id.trim())),
        }
    }

    pub fn full_path(&self) -> String {
        format!("{}/{}", self.group_path, self.path)
    }

    pub fn level_of(&self, user: &User) -> Level {
        self.members.get(&user.id).copied().unwrap_or_default().max(user.level)
    }
}

/// For a name that is part of URLs: a user's, a group's or a project's.
pub fn check_path(field: &str, path: &str) -> Result<()> {
    let is_plain = path.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    if is_plain && (1..=255).contains(&path.len()) && !path.starts_with(['-', '.']) && !path.ends_with(".git") {
        return Ok(());
    }
    let rule = "takes up to 255 letters, digits, '_', '-' and '.', and cannot start with '-' or '.' or end in '.git'";
    Err(Error::invalid(field, format!("{field} \"{path}\" is invalid: it {rule}")))
}

pub fn show(scope: &Scope, group: &Group) -> Result<Value> {
    let (project, home) = (&scope.project, scope.home_url());
    let access = |level: Option<Level>| level.filter(|it| *it > Level::NONE).map(|it| json!({ "access_level": it }));
    let shown = json!({
        "id": project.id, "name": project.name, "path": project.path, "description": project.description,
        "name_with_namespace": format!("{} / {}", group.name, project.name),
        "path_with_namespace": project.full_path(), "namespace": group.show(&scope.base),
        "default_branch": project.default_branch, "visibility": project.visibility, "archived": false,
        "empty_repo": repository::is_empty(scope)?, "web_url": home, "http_url_to_repo": format!("{home}.git"),
        "ssh_url_to_repo": null, "avatar_url": null, "topics": [], "star_count": 0, "forks_count": 0,
        "open_issues_count": records::count(&format!("issues/{}/opened", project.id))?,
        "issues_enabled": true, "merge_requests_enabled": true, "jobs_enabled": true,
        "issues_access_level": "enabled", "merge_requests_access_level": "enabled",
        "created_at": project.created_at, "updated_at": project.updated_at, "last_activity_at": project.updated_at,
        "permissions": {
            "project_access": access(project.members.get(&scope.user.id).copied()),
            "group_access": access(Some(scope.user.level)),
        },
    });
    Ok(joined(shown, json!(project.settings)))
}

fn get(call: &Call) -> Result<Response> {
    Ok(Response::ok(show(&Scope::of(call)?, &Group::load()?)?))
}

fn list(call: &Call) -> Result<Response> {
    let group = if call.get("group").is_some() { Group::of(call)? } else { Group::load()? };
    let least = match (call.is("owned"), call.is("membership")) {
        (true, _) => Level::OWNER,
        (_, true) => Level::GUEST,
        _ => Level::NONE,
    };
    let least = call.id("min_access_level").max(least.0.into());
    let (mut scopes, visibility) = (Scope::all(call)?, call.parse::<Visibility>("visibility")?);
    scopes.retain(|Scope { project, .. }| {
        lists::is_found(call, &[&project.path, &project.name, project.description.as_deref().unwrap_or_default()])
            && visibility.is_none_or(|wanted| wanted == project.visibility)
            && u64::from(project.level_of(&call.user).0) >= least
            && !call.is("archived")
    });
    match call.str("order_by") {
        "name" => scopes.sort_by_key(|scope| scope.project.name.to_lowercase()),
        "path" => scopes.sort_by_key(|scope| scope.project.path.to_lowercase()),
        "updated_at" | "last_activity_at" => scopes.sort_by_key(|scope| scope.project.updated_at),
        _ => {}
    }
    lists::of(call, lists::sorted(call, scopes), |scope| show(scope, &group))
}
