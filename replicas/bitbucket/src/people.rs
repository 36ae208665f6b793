//! The workspace and its members.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, git};

use crate::lists::{self, FILTERED, PAGE};
use crate::{Route, links};

pub const WORKSPACE: &[Param] = &[Param::text("workspace").required()];

pub const ROUTES: &[Route] = &[
    Route::get("get_current_user", "/2.0/user", &[], |call| Ok(Response::ok(call.user.show(&call.base))))
        .tool("Gets the user whom you act as."),
    Route::get("get_user", "/2.0/users/{user}", &[&[Param::text("user").required()]], |call| {
        let missing = || Error::not_found(format!("There is no user {}.", call.str("user")));
        Ok(Response::ok(User::find(call.str("user"))?.ok_or_else(missing)?.show(&call.base)))
    }),
    Route::get("list_workspaces", "/2.0/workspaces", &[PAGE, FILTERED], |call| {
        lists::respond(call, [Workspace::load()], |it| Ok(it.show(&call.base)))
    }),
    Route::get("list_workspaces", "/2.0/user/workspaces", &[PAGE, FILTERED], |call| {
        let is_admin = call.user.level == Level::Admin;
        lists::respond(call, [Workspace::load()], |it| {
            Ok(json!({ "type": "workspace_access", "administrator": is_admin, "workspace": it.show(&call.base) }))
        })
    }),
    Route::get("get_workspace", "/2.0/workspaces/{workspace}", &[WORKSPACE], |call| {
        Ok(Response::ok(Workspace::named(call.str("workspace"))?.show(&call.base)))
    })
    .tool("Gets the workspace."),
    Route::get("list_workspace_members", "/2.0/workspaces/{workspace}/members", &[WORKSPACE, PAGE, FILTERED], |call| {
        let workspace = Workspace::named(call.str("workspace"))?;
        lists::respond(call, User::all(), |user| {
            let of = json!({ "type": "workspace", "slug": workspace.slug });
            Ok(json!({ "type": "workspace_membership", "user": user.show(&call.base), "workspace": of }))
        })
    })
    .tool("Lists the workspace's members."),
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    #[default]
    Write,
    Admin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct User {
    pub id: u64,
    pub username: String,
    pub display_name: String,
    pub email: Option<String>,
    pub level: Level,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Workspace {
    pub slug: String,
    pub name: String,
    pub is_private: bool,
    pub created: Time,
}

impl Record for User {
    fn key(&self) -> String {
        format!("users/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![("usernames".into(), part(&self.username))]
    }
}

impl Record for Workspace {
    fn key(&self) -> String {
        "workspace".into()
    }
}

impl User {
    /// By a username, an account id or a UUID.
    pub fn find(name: &str) -> Result<Option<Self>> {
        let id = name.trim_matches(['{', '}']).strip_prefix("user-").and_then(|id| id.parse().ok());
        let by_id = || id.map_or(Ok(None), |id| records::load(&format!("users/{}", pad(id))));
        records::find("usernames", &part(name.trim()))?.map_or_else(by_id, |user| Ok(Some(user)))
    }

    /// The user whom a request's `field` names, as text or as an account.
    pub fn given(field: &str, named: &Value) -> Result<Self> {
        let find = |name| {
            Self::find(name)?.ok_or_else(|| Error::invalid(field, format!("{field}: there is no user '{name}'.")))
        };
        let keys = ["uuid", "account_id", "username", "nickname"].map(|key| &named[key]);
        let mut names = [named].into_iter().chain(keys).filter_map(Value::as_str);
        let user = find(names.next().unwrap_or_default())?;
        // A guard may have checked only one of the names.
        for name in names {
            if find(name)?.id != user.id {
                return Err(Error::invalid(field, format!("{field}: '{name}' is another user. Name each user once.")));
            }
        }
        Ok(user)
    }

    pub fn all() -> impl Iterator<Item = Result<Self>> {
        records::under("users/", Order::Rising)
    }

    pub fn first_administrator() -> Result<Option<Self>> {
        Self::all().find(|user| user.as_ref().map_or(true, |user| user.level == Level::Admin)).transpose()
    }

    pub fn address(&self) -> String {
        self.email.clone().unwrap_or_else(|| format!("{}@users.noreply.invalid", self.username))
    }

    pub fn signature(&self, time: Time) -> git::Signature {
        git::signature(&self.display_name, &self.address(), time)
    }

    pub fn show(&self, base: &str) -> Value {
        let id = format!("user-{}", self.id);
        json!({
            "type": "user", "uuid": format!("{{{id}}}"), "account_id": id, "username": self.username,
            "nickname": self.username, "display_name": self.display_name,
            "links": links([("self", format!("{base}/2.0/users/{id}"))]),
        })
    }
}

impl Workspace {
    pub fn load() -> Result<Self> {
        records::load("workspace")?.ok_or_else(|| Error::new(500, "The workspace has not been seeded."))
    }

    pub fn named(slug: &str) -> Result<Self> {
        let workspace = Some(Self::load()?).filter(|it| it.slug.eq_ignore_ascii_case(slug) || slug == "{workspace-1}");
        workspace.ok_or_else(|| Error::not_found(format!("No workspace with identifier '{slug}'.")))
    }

    pub fn show(&self, base: &str) -> Value {
        let own = format!("{base}/2.0/workspaces/{}", self.slug);
        let repositories = format!("{base}/2.0/repositories/{}", self.slug);
        json!({
            "type": "workspace", "uuid": "{workspace-1}", "slug": self.slug, "name": self.name,
            "is_private": self.is_private, "created_on": self.created,
            "links": links([
                ("members", format!("{own}/members")), ("projects", format!("{own}/projects")),
                ("repositories", repositories), ("self", own),
            ]),
        })
    }
}
