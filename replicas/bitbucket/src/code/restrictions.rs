//! Branch restrictions. They bind administrators too.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, git};
use wildmatch::WildMatch;

use crate::lists::{self, PAGE};
use crate::people::{Level, User};
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, links};

const ID: &[Param] = &[REPOSITORY[0], REPOSITORY[1], Param::integer("id").required()];
const RULE: &[Param] = &[
    Param::any("kind").required(),
    Param::text("pattern").required().at_most(255),
    Param::integer("value"),
    Param::objects("users"),
    Param::choice("branch_match_kind", &["glob"]),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_branch_restrictions", in_repository!("/branch-restrictions"), &[REPOSITORY, PAGE], |call| {
        let scope = Scope::of(call)?;
        lists::respond(call, Restriction::all(&scope), |it| it.show(&scope))
    }),
    Route::post("create_branch_restriction", in_repository!("/branch-restrictions"), &[REPOSITORY, RULE], |call| {
        let (scope, kind) = (Scope::of(call)?, call.parse("kind")?.unwrap_or(Kind::Push));
        scope.need(Level::Admin, "restrict branches")?;
        let users = call.get("users").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let made = Restriction::add(&scope, (kind, call.filled("pattern")?), call.id("value"), users)?;
        made.show(&scope).map(Response::created)
    }),
    Route::get("get_branch_restriction", in_repository!("/branch-restrictions/{id}"), &[ID], |call| {
        let scope = Scope::of(call)?;
        Restriction::of(call, &scope)?.show(&scope).map(Response::ok)
    }),
    Route::delete("delete_branch_restriction", in_repository!("/branch-restrictions/{id}"), &[ID], |call| {
        let scope = Scope::of(call)?;
        scope.need(Level::Admin, "restrict branches")?;
        records::remove(&Restriction::of(call, &scope)?).map(|()| Response::empty(204))
    }),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Push,
    Force,
    Delete,
    RestrictMerges,
    RequireApprovalsToMerge,
    RequirePassingBuildsToMerge,
    ResetPullrequestApprovalsOnChange,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restriction {
    id: u64,
    repository: u64,
    pub kind: Kind,
    pattern: String,
    pub value: u64,
    /// Those who are exempt from `push` and `restrict_merges`.
    pub users: Vec<u64>,
}

impl Record for Restriction {
    fn key(&self) -> String {
        format!("restrictions/{}/{}", pad(self.repository), pad(self.id))
    }
}

impl Restriction {
    pub fn add(scope: &Scope, (kind, pattern): (Kind, &str), value: u64, users: &[Value]) -> Result<Self> {
        if matches!(kind, Kind::RequireApprovalsToMerge | Kind::RequirePassingBuildsToMerge) && value == 0 {
            return Err(Error::invalid("value", "This kind of restriction needs a value of 1 or more."));
        }
        let users = users.iter().map(|user| Ok(User::given("users", user)?.id)).collect::<Result<_>>()?;
        let made = Self {
            id: records::next("restrictions")?,
            repository: scope.repo.id,
            kind,
            pattern: pattern.into(),
            value,
            users,
        };
        records::save(&made).map(|()| made)
    }

    pub fn on(scope: &Scope, branch: &str) -> Result<Vec<Self>> {
        Self::all(scope)
            .filter(|it| it.as_ref().map_or(true, |it| WildMatch::new(&it.pattern).matches(branch)))
            .collect()
    }

    fn all(scope: &Scope) -> impl Iterator<Item = Result<Self>> + use<> {
        records::under(&format!("restrictions/{}/", pad(scope.repo.id)), Order::Rising)
    }

    fn of(call: &Call, scope: &Scope) -> Result<Self> {
        let found = Self::all(scope).find(|it| it.as_ref().map_or(true, |it| it.id == call.id("id")));
        found.unwrap_or_else(|| Err(Error::not_found("There is no such branch restriction.")))
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let users = self.users.iter().map(|id| scope.show_user(*id)).collect::<Result<Value>>()?;
        Ok(json!({
            "type": "branchrestriction", "id": self.id, "kind": self.kind, "branch_match_kind": "glob",
            "pattern": self.pattern, "value": Some(self.value).filter(|value| *value > 0), "users": users, "groups": [],
            "links": links([("self", scope.link(format_args!("/branch-restrictions/{}", self.id)))]),
        }))
    }
}

pub fn check_push(scope: &Scope, branch: &str, old: Option<&str>, new: Option<&str>) -> Result<()> {
    for Restriction { kind, users, .. } in Restriction::on(scope, branch)? {
        let what = match (kind, old, new) {
            (Kind::Push, ..) if !users.contains(&scope.user.id) => "change it other than by a pull request",
            (Kind::Delete, _, None) => "delete it",
            (Kind::Force, Some(old), Some(new)) if !git::is_ancestor(&scope.git, old, new)? => "rewrite its history",
            _ => continue,
        };
        return Err(Error::forbidden(format!("The branch {branch} is restricted, and you may not {what}.")));
    }
    Ok(())
}
