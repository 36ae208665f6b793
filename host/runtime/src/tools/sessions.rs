//! Tools about the connection itself: who it is, and whether it is a test.

use serde_json::{Value, json};
use stagehost_process::engine::Refusal;
use stagehost_process::{Severity, outcome};

use super::Request;
use crate::calls::Given;
use crate::connection::{TestSession, actor_name};
use crate::deployment::Draft;
use crate::project::Source;
use crate::state::keys;
use crate::{OWNER, Result, refuse};

/// What the process that a test session pushes is called.
const PUSHED_PROCESS: &str = "test";

pub(super) fn register_agent(request: &mut Request<'_, '_>) -> Result<Value> {
    let typed = request.arguments["username"].as_str().unwrap_or_default();
    let name = actor_name(typed).map_err(|why| Refusal::new(format!("Argument \"username\": {why}")))?;
    let memory = &mut request.memory;
    let (is_fleeting, is_in_a_test) = (request.connection.is_fleeting, memory.test.is_some());
    request.commit.entry.given = Given { is_fleeting, is_in_a_test, ..Given::default() }.journaled();
    if memory.actor != OWNER && memory.actor != name {
        return refuse(format!(
            "This connection is {0}, and cannot become another actor. Carry on as {0}.",
            memory.actor
        ));
    }
    // Left out, it stays as it is: leaving a test by accident would make the next calls real.
    let is_a_test = request.arguments["testMode"].as_bool().unwrap_or(memory.test.is_some());
    let has_changed = memory.actor != name || is_a_test != memory.test.is_some();
    if has_changed && request.connection.is_fleeting {
        return refuse(
            "This request belongs to no session, so the next one would not remember it. To act as one actor, add \
             ?actor=NAME to the server's URL. For a test session, connect over stdio or with protocol revision 2025-11-25.",
        );
    }
    if has_changed {
        memory.following = None;
        memory.offer_version += 1;
    }
    if is_a_test != memory.test.is_some() {
        let copy = is_a_test.then(|| request.commit.environment.throw_away_copy(request.commit.view())).transpose()?;
        memory.test = copy.map(|environment| TestSession { environment, alias: None });
    }
    let roles = request.deployment.actor(&name).roles;
    memory.actor = name;
    Ok(json!({ "success": true, "username": typed, "roles": roles, "testMode": is_a_test }))
}

pub(super) fn register_skills(request: &mut Request<'_, '_>) -> Result<Value> {
    let Some(test) = &mut request.memory.test else {
        return refuse("Pushed skills run only in a test session. Call register-agent with testMode true first.");
    };
    test.alias = None;
    request.memory.following = None;
    request.memory.offer_version += 1;
    let skills = request.arguments["skills"].as_array().map_or(&[][..], Vec::as_slice);
    let pushed = outcome::pushed(PUSHED_PROCESS, skills).map_err(Refusal::new)?;
    let mut draft = Draft { manifest: request.deployment.manifest.without_skills(), ..Draft::default() };
    let source = Source { name: PUSHED_PROCESS.to_owned(), files: pushed.files };
    let Some(digest) = draft.add_source(source, "pushed", &request.commit.environment.shared.library) else {
        let errors = draft.problems.iter().filter(|problem| problem.severity == Severity::Error);
        return Err(Refusal { reasons: errors.map(ToString::to_string).collect() }.into());
    };
    draft.manifest.skills.insert(PUSHED_PROCESS.to_owned(), digest);
    request.commit.deploy(&draft)?;
    request.commit.delete(keys::following(&request.actor.name));
    Ok(json!({ "success": true, "registered": pushed.registered, "factWarnings": pushed.fact_warnings }))
}
