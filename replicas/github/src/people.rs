//! The organisation and its members.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Signature};
use stagehost_replica_kit::records::{self, Order, Record, part};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, Time, encode};

use crate::repositories::Repo;
use crate::scope::{REPO, Scope};
use crate::shapes::{Links, join, links, time};
use crate::{Call, Route};

pub const ORGANIZATION: &[Param] = &[Param::text("organization").required()];
const USERNAME: &[Param] = &[Param::text("username").required()];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("get_authenticated_user", "/user", &[], |call| Ok(Response::ok(call.user.profile(&Links::of(call)))))
        .tool("The user that you act as."),
    Route::get("get_user", "/users/{username}", &[USERNAME], get_user).tool("A user's profile."),
    Route::get("get_organization", "/orgs/{organization}",
        &[ORGANIZATION], get_organization).tool("An organisation's profile."),
    Route::get("list_organizations", "/user/orgs", &[Page::PARAMS], list_organizations),
    Route::get("list_organization_members", "/orgs/{organization}/members",
        &[ORGANIZATION, &[Param::choice("role", &["all", "admin", "member"])], Page::PARAMS], list_members)
        .tool("Lists an organisation's members."),
    Route::get("check_membership", "/orgs/{organization}/members/{username}", &[ORGANIZATION, USERNAME],
        |call| Organization::named(call.str("organization")).and_then(|_| check_user(call))),
    Route::get("list_collaborators", "/repos/{owner}/{repo}/collaborators", &[REPO, Page::PARAMS], list_collaborators),
    Route::get("get_permission", "/repos/{owner}/{repo}/collaborators/{username}/permission",
        &[REPO, USERNAME], get_permission),
    Route::get("check_collaborator", "/repos/{owner}/{repo}/collaborators/{username}", &[REPO, USERNAME],
        |call| Scope::to_read(call).and_then(|_| check_user(call))),
    Route::get("list_assignees", "/repos/{owner}/{repo}/assignees", &[REPO, Page::PARAMS], list_collaborators),
    Route::get("check_assignee", "/repos/{owner}/{repo}/assignees/{username}", &[REPO, USERNAME],
        |call| Scope::to_read(call).and_then(|_| check_user(call))),
];

/// What a reply says of a user or an organisation in passing. It never changes, so records hold a copy.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub id: u64,
    pub login: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub site_admin: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub person: Person,
    pub name: Option<String>,
    pub email: Option<String>,
    pub is_admin: bool,
    pub created_at: Time,
    /// The caller is the project's `owner`, who acts as this user.
    #[serde(skip)]
    pub is_the_owner: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Organization {
    pub person: Person,
    pub name: Option<String>,
    pub first_admin: String,
    pub created_at: Time,
}

impl Record for User {
    fn key(&self) -> String {
        format!("users/{}", part(&self.person.login))
    }
}

impl Record for Organization {
    fn key(&self) -> String {
        "organization".into()
    }
}

impl Person {
    pub fn is(&self, login: &str) -> bool {
        self.login.eq_ignore_ascii_case(login)
    }

    pub fn show(&self, Links { api, web }: &Links) -> Value {
        let (login, url) = (encode(&self.login), format!("{api}/users/{}", encode(&self.login)));
        let own = json!({
            "login": self.login, "id": self.id, "node_id": format!("{}_{}", self.kind, self.id), "type": self.kind,
            "site_admin": self.site_admin, "url": url, "html_url": format!("{web}/{login}"),
            "avatar_url": format!("{web}/{login}.png"), "gravatar_id": "",
        });
        #[rustfmt::skip]
        let paths = [
            ("followers", "/followers"), ("following", "/following{/other_user}"), ("gists", "/gists{/gist_id}"),
            ("starred", "/starred{/owner}{/repo}"), ("subscriptions", "/subscriptions"), ("organizations", "/orgs"),
            ("repos", "/repos"), ("events", "/events{/privacy}"), ("received_events", "/received_events"),
        ];
        join(own, links(&url, &paths))
    }

    pub fn show_all(people: &[Self], links: &Links) -> Value {
        people.iter().map(|person| person.show(links)).collect()
    }
}

impl User {
    pub fn find(login: &str) -> Result<Option<Self>> {
        records::load(&format!("users/{}", part(login)))
    }

    /// The user that an argument names.
    pub fn given(field: &str, login: &str) -> Result<Self> {
        let unknown = || Error::invalid(field, format!("{field}: {login} is not a member of the organization"));
        Self::find(login)?.ok_or_else(unknown)
    }

    fn named(login: &str) -> Result<Self> {
        Self::find(login)?.ok_or_else(|| Error::not_found(format!("Not Found: there is no user {login}")))
    }

    pub fn of_the_owner() -> Result<Self> {
        Ok(Self { is_the_owner: true, ..Self::named(&Organization::the_one()?.first_admin)? })
    }

    pub fn all() -> Result<Vec<Self>> {
        let mut users: Vec<Self> = records::under("users/", Order::Rising).collect::<Result<_>>()?;
        users.sort_by_key(|user| user.person.id);
        Ok(users)
    }

    pub fn require_admin(&self) -> Result<()> {
        if self.is_admin { Ok(()) } else { Err(Error::forbidden("Must have admin rights to do this.")) }
    }

    pub fn address(&self) -> String {
        self.email.clone().unwrap_or_else(|| hidden_address(&self.person.login))
    }

    pub fn signature(&self, time: Time) -> Signature {
        git::signature(self.name.as_ref().unwrap_or(&self.person.login), &self.address(), time)
    }

    pub fn permissions(&self) -> Value {
        json!({ "admin": self.is_admin, "maintain": self.is_admin, "push": true, "triage": true, "pull": true })
    }

    fn as_collaborator(&self, links: &Links) -> Value {
        let role = if self.is_admin { "admin" } else { "write" };
        join(self.person.show(links), json!({ "permissions": self.permissions(), "role_name": role }))
    }

    fn profile(&self, links: &Links) -> Value {
        let more = json!({
            "name": self.name, "email": self.email, "company": null, "blog": "", "location": null, "hireable": null,
            "bio": null, "public_repos": 0, "public_gists": 0, "followers": 0, "following": 0,
            "user_view_type": "public", "created_at": time(self.created_at), "updated_at": time(self.created_at),
        });
        join(self.person.show(links), more)
    }
}

/// What stands in commits for a user who shows no address.
pub fn hidden_address(login: &str) -> String {
    format!("{login}@users.noreply.github.com")
}

impl Organization {
    fn the_one() -> Result<Self> {
        let unseeded = || Error::new(401, "Bad credentials: this replica has no users. Give its service a seed.");
        records::load("organization")?.ok_or_else(unseeded)
    }

    pub fn named(login: &str) -> Result<Self> {
        let other = || Error::not_found(format!("Not Found: there is no organization {login}"));
        Some(Self::the_one()?).filter(|it| it.person.is(login)).ok_or_else(other)
    }

    fn show(&self, Links { api, web }: &Links) -> Result<Value> {
        let (Person { id, login, .. }, repos) = (&self.person, Repo::all()?);
        let url = format!("{api}/orgs/{login}");
        let mut own = json!({
            "login": login, "id": id, "node_id": format!("Organization_{id}"), "type": "Organization", "url": url,
            "html_url": format!("{web}/{login}"), "avatar_url": format!("{web}/{login}.png"), "description": null,
            "has_organization_projects": false, "has_repository_projects": false, "public_gists": 0,
            "public_repos": repos.iter().filter(|repo| !repo.private).count(), "followers": 0, "following": 0,
            "created_at": time(self.created_at), "updated_at": time(self.created_at), "archived_at": null,
        });
        if let Some(name) = &self.name {
            own["name"] = name.as_str().into();
        }
        #[rustfmt::skip]
        let paths = [
            ("repos", "/repos"), ("events", "/events"), ("hooks", "/hooks"), ("issues", "/issues"),
            ("members", "/members{/member}"), ("public_members", "/public_members{/member}"),
        ];
        Ok(join(own, links(&url, &paths)))
    }
}

fn get_user(call: &Call) -> Result<Response> {
    let login = call.str("username");
    let user = User::named(login).or_else(|error| {
        let Organization { person, name, created_at, .. } = Organization::named(login).map_err(|_| error)?;
        Ok::<_, Error>(User { person, name, email: None, is_admin: false, created_at, is_the_owner: false })
    })?;
    Ok(Response::ok(user.profile(&Links::of(call))))
}

fn check_user(call: &Call) -> Result<Response> {
    User::named(call.str("username")).map(|_| Response::empty(204))
}

fn get_organization(call: &Call) -> Result<Response> {
    Organization::named(call.str("organization"))?.show(&Links::of(call)).map(Response::ok)
}

fn list_organizations(call: &Call) -> Result<Response> {
    Page::numbered(call, 30).of(vec![Organization::the_one()?]).respond(call, |it| it.show(&Links::of(call)))
}

fn list_members(call: &Call) -> Result<Response> {
    Organization::named(call.str("organization"))?;
    let (mut users, links) = (User::all()?, Links::of(call));
    users.retain(|user| call.str("role") != if user.is_admin { "member" } else { "admin" });
    Page::numbered(call, 30).of(users).respond(call, |user| Ok(user.person.show(&links)))
}

fn list_collaborators(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Page::numbered(call, 30).of(User::all()?).respond(call, |user| Ok(user.as_collaborator(&here.links)))
}

fn get_permission(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let user = User::named(call.str("username"))?.as_collaborator(&here.links);
    Ok(Response::ok(json!({ "permission": user["role_name"], "role_name": user["role_name"], "user": user })))
}
