//! Repositories and their settings.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::Authorship;
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time};

use crate::code::moves;
use crate::issues::labels;
use crate::people::{ORGANIZATION, Organization, Person};
use crate::scope::{DIRECTION, REPO, Scope, index, set_text, taken};
use crate::shapes::{join, links, time};
use crate::{Call, Route};

const SETTINGS: &[Param] = &[
    Param::text("description").nullable().at_most(350),
    Param::boolean("private"),
    Param::choice("visibility", &["public", "private"]).unlisted(),
    Param::text("homepage").nullable().at_most(255).unlisted(),
    Param::boolean("allow_merge_commit").unlisted(),
    Param::boolean("allow_squash_merge").unlisted(),
    Param::boolean("allow_rebase_merge").unlisted(),
    Param::boolean("delete_branch_on_merge").unlisted(),
];
const FILTERS: &[Param] = &[
    Param::choice("type", &["all", "public", "private"]),
    Param::choice("sort", &["created", "updated", "pushed", "full_name"]),
    DIRECTION,
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_repositories", "/orgs/{organization}/repos", &[ORGANIZATION, FILTERS, Page::PARAMS],
        |call| Organization::named(call.str("organization")).and_then(|_| list(call, "created")))
        .tool("Lists an organisation's repositories."),
    Route::get("list_repositories", "/user/repos", &[FILTERS, Page::PARAMS], |call| list(call, "full_name")),
    Route::post("create_repository", "/orgs/{organization}/repos",
        &[ORGANIZATION, &[Param::text("name").required(), Param::boolean("auto_init").doc("Start with a README.")],
            SETTINGS], create)
        .tool("Creates a repository. For admins."),
    Route::get("get_repository", "/repos/{owner}/{repo}",
        &[REPO], |call| show(&Scope::to_read(call)?).map(Response::ok))
        .tool("A repository and its settings."),
    Route::patch("update_repository", "/repos/{owner}/{repo}",
        &[REPO, &[Param::text("name"), Param::boolean("archived"), Param::text("default_branch")], SETTINGS], update)
        .tool("Renames, archives or changes a repository. For admins."),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Repo {
    pub id: u64,
    pub owner: Person,
    pub name: String,
    pub description: Option<String>,
    pub homepage: Option<String>,
    pub private: bool,
    pub archived: bool,
    pub default_branch: String,
    pub allow_merge_commit: bool,
    pub allow_squash_merge: bool,
    pub allow_rebase_merge: bool,
    pub delete_branch_on_merge: bool,
    pub created_at: Time,
    pub updated_at: Time,
    pub pushed_at: Time,
}

impl Record for Repo {
    fn key(&self) -> String {
        format!("repositories/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![("repositories".into(), part(&self.full_name()))]
    }
}

impl Repo {
    /// With GitHub's defaults. It is not stored yet.
    pub fn new(id: u64, owner: &Person, name: &str, now: Time) -> Result<Self> {
        Ok(Self {
            id,
            owner: owner.clone(),
            name: free_name(owner, name, id)?,
            description: None,
            homepage: None,
            private: false,
            archived: false,
            default_branch: "main".into(),
            allow_merge_commit: true,
            allow_squash_merge: true,
            allow_rebase_merge: true,
            delete_branch_on_merge: false,
            created_at: now,
            updated_at: now,
            pushed_at: now,
        })
    }

    pub fn find(full_name: &str) -> Result<Option<Self>> {
        records::find("repositories", &part(full_name))
    }

    pub fn at(full_name: &str) -> Result<Self> {
        Self::find(full_name)?.ok_or_else(|| Error::not_found(format!("Not Found: there is no repository {full_name}")))
    }

    pub fn all() -> Result<Vec<Self>> {
        records::under("repositories/", Order::Rising).collect()
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner.login, self.name)
    }

    fn configure(&mut self, call: &Call) -> Result<()> {
        set_text(&mut self.description, call, "description");
        set_text(&mut self.homepage, call, "homepage");
        for (name, setting) in [
            ("private", &mut self.private),
            ("archived", &mut self.archived),
            ("allow_merge_commit", &mut self.allow_merge_commit),
            ("allow_squash_merge", &mut self.allow_squash_merge),
            ("allow_rebase_merge", &mut self.allow_rebase_merge),
            ("delete_branch_on_merge", &mut self.delete_branch_on_merge),
        ] {
            *setting = call.boolean(name).unwrap_or(*setting);
        }
        self.private = call.text("visibility").map_or(self.private, |visibility| visibility == "private");
        if !(self.allow_merge_commit || self.allow_squash_merge || self.allow_rebase_merge) {
            return Err(Error::invalid("allow_merge_commit", "at least one merge method has to be allowed"));
        }
        records::save(self)
    }
}

/// As on GitHub, each run of characters that a name cannot have becomes a hyphen.
fn free_name(owner: &Person, wanted: &str, id: u64) -> Result<String> {
    let words = wanted.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if matches!(name.as_str(), "" | "." | "..") || name.len() > 100 || name.ends_with(".git") {
        return Err(Error::invalid("name", "name must be 1 to 100 letters, digits, -, _ and ., and not end in .git"));
    }
    match Repo::find(&format!("{}/{name}", owner.login))? {
        Some(other) if other.id != id => Err(taken("name", &name)),
        _ => Ok(name),
    }
}

pub fn show(here: &Scope) -> Result<Value> {
    let Scope { repo, url, html, .. } = here;
    let (open, clone_url) = (records::count(&index("issues", repo.id, "open"))?, format!("{html}.git"));
    let own = json!({
        "id": repo.id, "node_id": format!("R_{}", repo.id), "name": repo.name, "full_name": repo.full_name(),
        "owner": repo.owner.show(&here.links), "private": repo.private, "description": repo.description,
        "visibility": if repo.private { "private" } else { "public" }, "homepage": repo.homepage,
        "default_branch": repo.default_branch, "archived": repo.archived, "permissions": here.user.permissions(),
        "allow_merge_commit": repo.allow_merge_commit, "allow_squash_merge": repo.allow_squash_merge,
        "allow_rebase_merge": repo.allow_rebase_merge, "delete_branch_on_merge": repo.delete_branch_on_merge,
        "open_issues": open, "open_issues_count": open, "created_at": time(repo.created_at),
        "updated_at": time(repo.updated_at), "pushed_at": time(repo.pushed_at), "url": url, "html_url": html,
        "clone_url": clone_url, "git_url": clone_url, "ssh_url": clone_url, "svn_url": html,
    });
    let constant = json!({
        "fork": false, "disabled": false, "mirror_url": null, "language": null, "license": null, "size": 0,
        "forks": 0, "forks_count": 0, "stargazers_count": 0, "watchers": 0, "watchers_count": 0,
        "subscribers_count": 0, "network_count": 0, "has_issues": true, "has_projects": false, "has_wiki": false,
        "has_pages": false, "has_downloads": false, "has_discussions": false,
    });
    Ok(join(join(own, constant), links(url, PATHS)))
}

#[rustfmt::skip]
const PATHS: &[(&str, &str)] = &[
    ("archive", "/{archive_format}{/ref}"), ("assignees", "/assignees{/user}"), ("blobs", "/git/blobs{/sha}"),
    ("branches", "/branches{/branch}"), ("collaborators", "/collaborators{/collaborator}"), ("tags", "/tags"),
    ("comments", "/comments{/number}"), ("commits", "/commits{/sha}"), ("compare", "/compare/{base}...{head}"),
    ("contents", "/contents/{+path}"), ("contributors", "/contributors"), ("deployments", "/deployments"),
    ("downloads", "/downloads"), ("events", "/events"), ("forks", "/forks"), ("git_commits", "/git/commits{/sha}"),
    ("git_refs", "/git/refs{/sha}"), ("git_tags", "/git/tags{/sha}"), ("hooks", "/hooks"), ("teams", "/teams"),
    ("issue_comment", "/issues/comments{/number}"), ("issue_events", "/issues/events{/number}"),
    ("issues", "/issues{/number}"), ("keys", "/keys{/key_id}"), ("labels", "/labels{/name}"), ("merges", "/merges"),
    ("languages", "/languages"), ("milestones", "/milestones{/number}"), ("pulls", "/pulls{/number}"),
    ("notifications", "/notifications{?since,all,participating}"), ("releases", "/releases{/id}"),
    ("stargazers", "/stargazers"), ("statuses", "/statuses/{sha}"), ("subscribers", "/subscribers"),
    ("subscription", "/subscription"), ("trees", "/git/trees{/sha}"),
];

fn list(call: &Call, usual_sort: &str) -> Result<Response> {
    let (mut repos, sort) = (Repo::all()?, call.text("sort").unwrap_or(usual_sort));
    repos.retain(|repo| call.str("type") != if repo.private { "public" } else { "private" });
    match sort {
        "updated" => repos.sort_by_key(|repo| repo.updated_at),
        "pushed" => repos.sort_by_key(|repo| repo.pushed_at),
        "full_name" => repos.sort_by_key(|repo| repo.name.to_lowercase()),
        _ => {}
    }
    if call.text("direction").map_or(sort != "full_name", |direction| direction == "desc") {
        repos.reverse();
    }
    Page::numbered(call, 30).of(repos).respond(call, |repo| show(&Scope::of(call, repo.clone())))
}

fn create(call: &Call) -> Result<Response> {
    let owner = Organization::named(call.str("organization"))?.person;
    call.user.require_admin()?;
    let mut repo = Repo::new(records::next("repositories")?, &owner, call.str("name"), Time::now())?;
    repo.configure(call)?;
    let here = Scope::of(call, repo);
    labels::add_the_stock_ones(&here)?;
    if call.is("auto_init") {
        let readme = format!("# {}\n", here.repo.name);
        let files = [("README.md", Some(readme.as_bytes()))];
        let commit = Authorship::by(here.signature(), "Initial commit").commit_files(&here.git, None, files)?;
        moves::advance(&here, &here.repo.default_branch, None, &commit)?;
    }
    show(&here).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let mut here = Scope::to_read(call)?;
    here.user.require_admin()?;
    if call.boolean("archived") != Some(false) {
        here = here.unless_archived()?;
    }
    let mut repo = Repo { updated_at: here.now, ..here.repo.clone() };
    if let Some(name) = call.text("name") {
        repo.name = free_name(&repo.owner, name, repo.id)?;
    }
    if let Some(branch) = call.text("default_branch").filter(|branch| *branch != repo.default_branch) {
        let absent =
            || Error::invalid("default_branch", format!("The branch {branch} was not found. Create it first."));
        here.branch(branch)?.ok_or_else(absent)?;
        repo.default_branch = branch.into();
    }
    repo.configure(call)?;
    show(&Scope::of(call, repo)).map(Response::ok)
}
