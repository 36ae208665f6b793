//! A template's seed.

use std::collections::BTreeMap;

use serde::Deserialize;
use stagehost_replica_kit::git::Authorship;
use stagehost_replica_kit::{Error, Result, Time, records};

use crate::code::moves;
use crate::code::rules::Rules;
use crate::issues::labels::{self, Label};
use crate::issues::{Issue, comments};
use crate::people::{Organization, Person, User};
use crate::pulls::Request;
use crate::repositories::Repo;
use crate::scope::Scope;
use crate::shapes::Links;

/// Declares part of a seed. A key may be left out if its type has a default, and an unknown one is refused.
macro_rules! part {
    ($name:ident { $($required:ident: $kind:ty,)* ; $($(#[$meta:meta])* $optional:ident: $optional_kind:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($required: $kind,)*
            $(#[serde(default)] $(#[$meta])* $optional: $optional_kind,)*
        }
    };
}

type Files = BTreeMap<String, String>;

part!(Seed {
    organization: OrganizationSeed, ; created_at: Option<Time>, users: Vec<UserSeed>, repositories: Vec<RepoSeed>,
});
part!(OrganizationSeed { login: String, ; name: Option<String>, });
part!(UserSeed {
    login: String, ; name: Option<String>, email: Option<String>, role: Option<Role>,
    #[serde(rename = "type")] kind: Option<Kind>, site_admin: bool,
});
part!(RepoSeed {
    name: String, ; description: Option<String>, private: bool, default_branch: Option<String>,
    default_labels: Option<bool>, labels: Vec<LabelSeed>, files: Files, protection: Option<Rules>,
    branches: Vec<BranchSeed>, issues: Vec<IssueSeed>, pull_requests: Vec<PullSeed>,
});
part!(LabelSeed { name: String, ; color: Option<String>, description: Option<String>, });
part!(BranchSeed {
    name: String, ; from: Option<String>, files: Files, message: Option<String>, author: Option<String>,
    protection: Option<Rules>,
});
part!(IssueSeed {
    title: String, ; body: Option<String>, author: Option<String>, labels: Vec<String>, assignees: Vec<String>,
    state: Option<State>, comments: Vec<CommentSeed>,
});
part!(CommentSeed { body: String, ; author: Option<String>, });
part!(PullSeed {
    title: String, head: String, ; base: Option<String>, body: Option<String>, author: Option<String>, draft: bool,
    labels: Vec<String>, assignees: Vec<String>, reviewers: Vec<String>,
});

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Member,
    Admin,
}

#[derive(PartialEq, Deserialize)]
enum Kind {
    User,
    Bot,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

/// Plants each item of a list, and says which one is at fault.
fn each<T>(list: &str, items: Vec<T>, mut plant: impl FnMut(T) -> Result<()>) -> Result<()> {
    items.into_iter().enumerate().try_for_each(|(position, item)| {
        let at = format!("{list}[{position}]");
        plant(item).map_err(|Error { field, message, .. }| {
            Error::invalid(field.map_or(at.clone(), |field| format!("{at}.{field}")), format!("{at}: {message}"))
        })
    })
}

fn person(id: u64, login: String, kind: &str, site_admin: bool) -> Result<Person> {
    let is_usable = |letter: char| letter.is_ascii_alphanumeric() || "-_.[]".contains(letter);
    if !login.starts_with(|first: char| first.is_ascii_alphanumeric())
        || login.len() > 39
        || !login.chars().all(is_usable)
    {
        return Err(Error::invalid(
            "login",
            format!("the login \"{login}\" must be 1 to 39 letters, digits and hyphens"),
        ));
    }
    Ok(Person { id, login, kind: kind.into(), site_admin })
}

pub fn plant(Seed { organization, created_at, users, repositories }: Seed) -> Result<()> {
    let (created_at, mut id) = (created_at.unwrap_or(Time::OF_A_SEED), 0);
    let no_admin = || Error::invalid("users", "users has no admin. Give one of them role = \"admin\".");
    let first_admin = users.iter().find(|user| user.role == Some(Role::Admin)).ok_or_else(no_admin)?.login.clone();
    each("users", users, |UserSeed { login, name, email, role, kind, site_admin }| {
        if User::find(&login)?.is_some() {
            return Err(Error::invalid("login", format!("two users have the login {login}. Rename one.")));
        }
        id += 1;
        let person = person(id, login, if kind == Some(Kind::Bot) { "Bot" } else { "User" }, site_admin)?;
        records::save(&User {
            person,
            name,
            email,
            is_admin: role == Some(Role::Admin),
            created_at,
            is_the_owner: false,
        })
    })?;
    let (owner, admin) = (person(1, organization.login, "Organization", false)?, User::given("users", &first_admin)?);
    records::save(&Organization { person: owner.clone(), name: organization.name, first_admin, created_at })?;
    each("repositories", repositories, |seed| {
        let mut repo = Repo::new(records::next("repositories")?, &owner, &seed.name, created_at)?;
        (repo.description, repo.private) = (seed.description.clone(), seed.private);
        repo.default_branch = seed.default_branch.clone().unwrap_or(repo.default_branch);
        records::save(&repo)?;
        fill(&Scope::new(admin.clone(), created_at, repo, Links::default()), seed)
    })
}

/// The same repository, with `author` as its user if there is one.
fn by(here: &Scope, author: Option<String>) -> Result<Scope> {
    let user = author.map_or(Ok(here.user.clone()), |login| User::given("author", &login))?;
    Ok(Scope::new(user, here.now, here.repo.clone(), Links::default()))
}

fn commit(here: &Scope, parent: Option<&str>, message: &str, files: &Files) -> Result<String> {
    let files = files.iter().map(|(path, text)| (path.as_str(), Some(text.as_bytes())));
    Authorship::by(here.signature(), message).commit_files(&here.git, parent, files)
}

fn fill(here: &Scope, seed: RepoSeed) -> Result<()> {
    let trunk = &here.repo.default_branch;
    // The branch is not there yet, so deleting it only has Git check its name.
    let unusable = |error| Error::invalid("default_branch", format!("default_branch: {error}"));
    here.git.set_ref(&format!("refs/heads/{trunk}"), None).map_err(unusable)?;
    if seed.default_labels != Some(false) {
        labels::add_the_stock_ones(here)?;
    }
    each("labels", seed.labels, |it| {
        Label::add(here, &it.name, it.color.as_deref(), it.description.as_deref()).map(drop)
    })?;
    if !seed.files.is_empty() {
        moves::advance(here, trunk, None, &commit(here, None, "Initial commit", &seed.files)?)?;
    }
    seed.protection.map(|rules| rules.impose(here, trunk)).transpose()?;
    each("branches", seed.branches, |BranchSeed { name, from, files, message, author, protection }| {
        let (here, from) = (by(here, author)?, from.as_ref().unwrap_or(trunk));
        if here.branch(&name)?.is_some() {
            return Err(Error::invalid("name", format!("there is a branch {name} already")));
        }
        let absent =
            || Error::invalid("from", format!("there is no branch {from} to start from. Give the repository files."));
        let mut tip = here.branch(from)?.ok_or_else(absent)?;
        if !files.is_empty() {
            tip = commit(&here, Some(&tip), &message.unwrap_or_else(|| format!("Work on {name}")), &files)?;
        }
        moves::advance(&here, &name, None, &tip)?;
        protection.map(|rules| rules.impose(&here, &name)).transpose().map(drop)
    })?;
    each("issues", seed.issues, |seed| {
        let here = by(here, seed.author)?;
        let mut issue = Issue::open(&here, &seed.title, seed.body.as_deref())?;
        labels::attach(&here, &mut issue, &seed.labels)?;
        issue.assign(&seed.assignees)?;
        if seed.state == Some(State::Closed) {
            issue.close(&here, "completed")?;
        }
        issue.touch(&here)?;
        each("comments", seed.comments, |it| comments::add(&by(&here, it.author)?, &mut issue, &it.body).map(drop))
    })?;
    each("pull_requests", seed.pull_requests, |seed| {
        let here = by(here, seed.author)?;
        let mut issue = Issue::open(&here, &seed.title, seed.body.as_deref())?;
        labels::attach(&here, &mut issue, &seed.labels)?;
        issue.assign(&seed.assignees)?;
        let mut request = Request::open(&here, issue, (&seed.head, seed.base.as_ref().unwrap_or(trunk)), seed.draft)?;
        request.ask(&seed.reviewers)?;
        request.touch(&here)
    })
}
