//! Protected branches.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result, git, records};
use wildmatch::WildMatchPattern;

use super::moves::Cause;
use crate::lists::{self, PAGE, SEARCH};
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, missing};

const NAME: &[Param] = &[PROJECT[0], Param::text("name").required().at_most(255)];
const FORCE: &[Param] = &[Param::boolean("allow_force_push"), lists::never("code_owner_approval_required")];
const LEVELS: &[Param] = &[Param::integer("push_access_level"), Param::integer("merge_access_level")];

const ALL: &str = in_project!("/protected_branches");
const ONE: &str = in_project!("/protected_branches/{name}");

pub const ROUTES: &[Route] = &[
    Route::get("list_protected_branches", ALL, &[PROJECT, &[SEARCH], PAGE], list),
    Route::get("get_protected_branch", ONE, &[NAME], get),
    Route::post("protect_branch", ALL, &[NAME, LEVELS, FORCE], create),
    Route::patch("protect_branch", ONE, &[NAME, FORCE], update),
    Route::delete("unprotect_branch", ONE, &[NAME], delete),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Protection {
    id: u64,
    /// `*` stands for anything.
    pub name: String,
    /// The least level that may. `NONE` means that no one may.
    push: Level,
    merge: Level,
    pub allows_force_push: bool,
}

impl Protection {
    pub fn new(name: &str) -> Result<Self> {
        let (id, level) = (records::next("protections")?, Level::MAINTAINER);
        Ok(Self { id, name: name.into(), push: level, merge: level, allows_force_push: false })
    }

    pub fn with_levels(self, push: Option<i64>, merge: Option<i64>) -> Result<Self> {
        let level = |field: &str, given: Option<i64>| match given.unwrap_or(40) {
            level @ (0 | 30 | 40 | 60) => Ok(Level(level as u8)),
            _ => Err(Error::invalid(field, format!("{field} must be 0 (no one), 30, 40 or 60"))),
        };
        Ok(Self { push: level("push_access_level", push)?, merge: level("merge_access_level", merge)?, ..self })
    }

    fn show(&self) -> Value {
        let access = |level: Level| {
            let description = match level {
                Level::NONE => "No one",
                Level::DEVELOPER => "Developers + Maintainers",
                Level::MAINTAINER => "Maintainers",
                _ => "Admins",
            };
            json!([{ "id": self.id, "access_level": level, "access_level_description": description }])
        };
        json!({
            "id": self.id, "name": self.name, "push_access_levels": access(self.push),
            "merge_access_levels": access(self.merge), "allow_force_push": self.allows_force_push,
            "code_owner_approval_required": false,
        })
    }
}

fn rules<'a>(scope: &'a Scope, branch: &'a str) -> impl Iterator<Item = &'a Protection> {
    // No branch has a space in its name, so only `*` is special.
    scope.project.protections.iter().filter(|rule| WildMatchPattern::<'*', ' '>::new(&rule.name).matches(branch))
}

pub fn is_protected(scope: &Scope, branch: &str) -> bool {
    rules(scope, branch).next().is_some()
}

/// Of several rules that match, the one that allows most counts.
pub fn allows(scope: &Scope, branch: &str, level: Level, cause: Cause) -> bool {
    let least = |rule: &Protection| if cause == Cause::Merge { rule.merge } else { rule.push };
    let is_let_in = rules(scope, branch).map(least).any(|least| least != Level::NONE && level >= least);
    level >= Level::DEVELOPER && (is_let_in || !is_protected(scope, branch))
}

pub fn need(scope: &Scope, branch: &str, cause: Cause) -> Result<()> {
    let (verb, instead) = match cause {
        Cause::Merge => ("merge into", "Ask someone who may."),
        _ => ("push into", "Push to another branch, and open a merge request."),
    };
    scope.need(Level::DEVELOPER, &format!("{verb} a branch"))?;
    if allows(scope, branch, scope.level, cause) {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "403 Forbidden - You are not allowed to {verb} the protected branch {branch}. {instead}"
    )))
}

pub fn check(scope: &Scope, branch: &str, old: Option<&str>, new: Option<&str>, cause: Cause) -> Result<()> {
    let forbidden = |what: &str| Err(Error::forbidden(format!("403 Forbidden - {what}")));
    let is_guarded = is_protected(scope, branch);
    if new.is_none() && branch == scope.project.default_branch {
        return forbidden("The default branch of a project cannot be deleted.");
    }
    if new.is_none() && is_guarded {
        return forbidden("A protected branch cannot be deleted. Unprotect it first.");
    }
    need(scope, branch, cause)?;
    let keeps_history = is_guarded && !rules(scope, branch).any(|rule| rule.allows_force_push);
    match old.zip(new) {
        Some((old, new)) if keeps_history && !git::is_ancestor(&scope.repository, old, new)? => {
            forbidden("You are not allowed to force push code to a protected branch on this project.")
        }
        _ => Ok(()),
    }
}

fn place(call: &Call, scope: &Scope) -> Result<usize> {
    scope
        .project
        .protections
        .iter()
        .position(|it| it.name == call.str("name"))
        .ok_or_else(|| missing("Protected Branch"))
}

fn list(call: &Call) -> Result<Response> {
    let mut rules = Scope::of_code(call)?.project.protections;
    rules.retain(|rule| lists::is_found(call, &[&rule.name]));
    lists::of(call, rules, |rule| Ok(rule.show()))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    Ok(Response::ok(scope.project.protections[place(call, &scope)?].show()))
}

fn create(call: &Call) -> Result<Response> {
    let (mut scope, name) = (Scope::needing(call, Level::MAINTAINER, "protect a branch")?, call.str("name"));
    super::check_name("Branch", name)?;
    if place(call, &scope).is_ok() {
        return Err(Error::conflict(format!("Protected branch '{name}' already exists")));
    }
    let rule = Protection { allows_force_push: call.is("allow_force_push"), ..Protection::new(name)? };
    let rule = rule.with_levels(call.integer("push_access_level"), call.integer("merge_access_level"))?;
    scope.project.protections.push(rule.clone());
    records::save(&scope.project).map(|()| Response::created(rule.show()))
}

fn update(call: &Call) -> Result<Response> {
    let mut scope = Scope::needing(call, Level::MAINTAINER, "protect a branch")?;
    let at = place(call, &scope)?;
    let rule = &mut scope.project.protections[at];
    rule.allows_force_push = call.boolean("allow_force_push").unwrap_or(rule.allows_force_push);
    let shown = rule.show();
    records::save(&scope.project).map(|()| Response::ok(shown))
}

fn delete(call: &Call) -> Result<Response> {
    let mut scope = Scope::needing(call, Level::MAINTAINER, "unprotect a branch")?;
    let at = place(call, &scope)?;
    scope.project.protections.remove(at);
    records::save(&scope.project).map(|()| Response::empty(204))
}
