//! Reading and setting a branch's protection.

use serde_json::{Value, json};
use stagehost_replica_kit::{self as kit, Error, Param, Response, Result};

use super::branches::{self, BRANCH};
use super::rules::Rules;
use crate::people::User;
use crate::scope::{REPO, Scope, unsupported};
use crate::shapes::{in_url, join, links};
use crate::{Call, Route};

const RULES: &[Param] = &[
    Param::object("required_status_checks").required().nullable().doc("{strict, contexts}"),
    Param::boolean("enforce_admins").required().nullable(),
    Param::object("required_pull_request_reviews")
        .required()
        .nullable()
        .doc("{required_approving_review_count, dismiss_stale_reviews}"),
    Param::object("restrictions").required().nullable().doc("{users, teams}: who may push."),
    Param::boolean("required_linear_history"),
    Param::boolean("allow_force_pushes"),
    Param::boolean("allow_deletions"),
    Param::boolean("lock_branch"),
    Param::boolean("block_creations").unlisted(),
    Param::boolean("required_conversation_resolution").unlisted(),
    Param::boolean("allow_fork_syncing").unlisted(),
];
const ALWAYS_OFF: [&str; 3] = ["block_creations", "required_conversation_resolution", "allow_fork_syncing"];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("get_branch_protection", "/repos/{owner}/{repo}/branches/{branch*}/protection",
        &[REPO, BRANCH], |call| get(call, ""))
        .tool("What a protected branch requires."),
    Route::get("get_branch_protection", "/repos/{owner}/{repo}/branches/{branch*}/protection/required_status_checks",
        &[REPO, BRANCH],
        |call| get(call, "/required_status_checks")),
    Route::get("get_branch_protection",
        "/repos/{owner}/{repo}/branches/{branch*}/protection/required_pull_request_reviews", &[REPO, BRANCH],
        |call| get(call, "/required_pull_request_reviews")),
    Route::get("get_branch_protection", "/repos/{owner}/{repo}/branches/{branch*}/protection/enforce_admins",
        &[REPO, BRANCH],
        |call| get(call, "/enforce_admins")),
    Route::put("update_branch_protection", "/repos/{owner}/{repo}/branches/{branch*}/protection",
        &[REPO, BRANCH, RULES], update)
        .tool("Protects a branch, in place of the rules that it had. Null switches a rule off. For admins."),
    // It is an update to no rules, so a gate on that has to cover it.
    Route::delete("update_branch_protection", "/repos/{owner}/{repo}/branches/{branch*}/protection",
        &[REPO, BRANCH], delete),
];

pub fn url(here: &Scope, branch: &str) -> String {
    format!("{}/branches/{}/protection", here.url, in_url(branch))
}

pub fn show(here: &Scope, branch: &str, rules: &Rules) -> Result<Value> {
    let url = url(here, branch);
    let mut shown = json!({
        "url": url, "enforce_admins": { "url": format!("{url}/enforce_admins"), "enabled": rules.enforce_admins },
    });
    let switches = [
        ("required_linear_history", rules.required_linear_history),
        ("allow_force_pushes", rules.allow_force_pushes),
        ("allow_deletions", rules.allow_deletions),
        ("lock_branch", rules.lock_branch),
    ];
    for (name, is_on) in switches.into_iter().chain(ALWAYS_OFF.map(|name| (name, false))) {
        shown[name] = json!({ "enabled": is_on });
    }
    let mut add = |name: &str, part: Value, paths: &[(&str, &str)]| {
        let url = format!("{url}/{name}");
        shown[name] = join(join(json!({ "url": url }), part), links(&url, paths));
    };
    if let Some(checks) = &rules.required_status_checks {
        let each: Value = checks.contexts.iter().map(|context| json!({ "context": context, "app_id": null })).collect();
        add("required_status_checks", join(json!(checks), json!({ "checks": each })), &[("contexts", "/contexts")]);
    }
    if let Some(reviews) = &rules.required_pull_request_reviews {
        add("required_pull_request_reviews", json!(reviews), &[]);
    }
    if let Some(pushers) = &rules.restrictions {
        let users = pushers.users.iter().map(|login| Ok(User::given("users", login)?.person.show(&here.links)));
        let part = json!({ "users": users.collect::<Result<Value>>()?, "teams": [], "apps": [] });
        add("restrictions", part, &[("users", "/users"), ("teams", "/teams"), ("apps", "/apps")]);
    }
    Ok(shown)
}

fn rules_of(here: &Scope, branch: &str) -> Result<Rules> {
    match Rules::of(here, branch)? {
        Some(rules) => Ok(rules),
        None => branches::tip(here, branch).and(Err(Error::not_found("Branch not protected"))),
    }
}

fn get(call: &Call, part: &str) -> Result<Response> {
    let (here, branch) = (Scope::to_read(call)?, call.str("branch"));
    let shown = show(&here, branch, &rules_of(&here, branch)?)?;
    shown.pointer(part).cloned().map(Response::ok).ok_or_else(|| Error::not_found("That rule is not enabled"))
}

fn update(call: &Call) -> Result<Response> {
    let (here, branch) = (Scope::to_administer(call)?, call.str("branch"));
    branches::tip(&here, branch)?;
    ALWAYS_OFF.iter().try_for_each(|name| unsupported(name, call.is(name)))?;
    let is_a_rule = |name: &str| !ALWAYS_OFF.contains(&name) && !["owner", "repo", "branch"].contains(&name);
    let given: Value = call.0.clone().into_iter().filter(|(name, value)| is_a_rule(name) && !value.is_null()).collect();
    show(&here, branch, &kit::parse::<Rules>(&given)?.impose(&here, branch)?).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let (here, branch) = (Scope::to_administer(call)?, call.str("branch"));
    rules_of(&here, branch)?.lift(&here, branch).map(|()| Response::empty(204))
}
