//! A call to one of the host's own tools, which is one commit.

use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_process::engine::{Actor, Refusal};
use stagehost_store::{Origin, Status};

use super::{LONGEST_RUN_ID, completion};
use crate::connection::{Following, Memory};
use crate::deployment::Deployment;
use crate::state::{Commit, keys};
use crate::{Connection, Error, Reply, Result, refuse};

/// A call to one of the host's tools, with the write lock held.
pub(crate) struct Request<'a, 'c> {
    pub(super) commit: &'a mut Commit<'c>,
    pub(super) connection: &'a Connection,
    pub(super) deployment: Arc<Deployment>,
    pub(super) actor: Actor,
    pub(super) arguments: &'a Value,
    /// What the connection remembers if the call succeeds.
    pub(super) memory: Memory,
    /// What a reply has beside its own fields, be it a refusal or the end of a completion with jobs.
    pub(super) echo: Value,
    /// A completion whose jobs are still to run.
    pub(super) started: Option<completion::Started>,
}

/// Runs `handler` in one commit, and journals its reply or its refusal.
pub(super) fn serve(
    connection: &Connection,
    tool: &str,
    arguments: &Value,
    handler: impl FnOnce(&mut Request<'_, '_>) -> Result<Value>,
) -> Result<Reply> {
    // Held to the end, so that a connection's calls each see what the last one left.
    let mut memory = connection.memory.lock();
    let environment = if tool == "register-agent" { connection.home.clone() } else { connection.environment(&memory) };
    let mut commit = Commit::begin(&environment, &memory.actor, tool, Origin::Caller)?;
    commit.entry.arguments = arguments.clone();
    let deployment = environment.deployment(commit.view())?;
    let actor = memory.actor_in(&deployment);
    let mut request = Request {
        commit: &mut commit,
        connection,
        deployment,
        actor,
        arguments,
        memory: memory.clone(),
        echo: json!({}),
        started: None,
    };
    let outcome = handler(&mut request);
    let thawed = if request.commit.is_a_write() { request.commit.conditions.refuse_if_frozen() } else { Ok(()) };
    let outcome = thawed.and(outcome);
    let Request { memory: remembered, echo, started, .. } = request;
    let started = started.filter(|_| outcome.is_ok());
    let (status, mut reply) = match outcome {
        Ok(body) => (if started.is_some() { Status::Started } else { Status::Ok }, Reply::success(body)),
        Err(Error::Refused(refusal)) => {
            commit.discard();
            (Status::Refused, refusal_of(tool, &refusal))
        }
        Err(error) => return Err(error),
    };
    merge(&mut reply.body, &echo);
    // What is listed, and what is refused, depends on these.
    if !connection.selection.typed.is_empty() {
        commit.entry.connection["tools"] = json!(connection.selection.typed);
    }
    if connection.is_compact {
        commit.entry.connection["compact"] = true.into();
    }
    reply.body = commit.answer(status, reply.body)?;
    if !reply.is_error {
        *memory = remembered;
    }
    drop(memory);
    // In a replay the jobs are run in their turn, and nobody waits.
    if let Some(started) = started.filter(|_| environment.cues.get().is_none()) {
        reply = started.see_through(&environment)?;
        merge(&mut reply.body, &echo);
    }
    Ok(reply)
}

fn refusal_of(tool: &str, refusal: &Refusal) -> Reply {
    match tool {
        completion::TOOL => Reply { is_error: true, body: completion::refusal_body(refusal) },
        _ => Reply::refusal(refusal.to_string()),
    }
}

/// Adds the fields of one JSON object to another.
pub(super) fn merge(body: &mut Value, more: &Value) {
    if let (Some(body), Some(more)) = (body.as_object_mut(), more.as_object()) {
        body.extend(more.clone());
    }
}

impl<'a> Request<'a, '_> {
    /// An argument that is text and not blank.
    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// A whole number from 0 up.
    pub(super) fn count(&self, name: &str) -> Result<Option<u64>> {
        let Some(value) = self.arguments.get(name) else { return Ok(None) };
        value.as_u64().map_or_else(
            || refuse(format!("Argument \"{name}\": {value} is below zero. Give 0 or more.")),
            |it| Ok(Some(it)),
        )
    }

    /// The run that the call names.
    pub(super) fn named_run(&self) -> Result<Option<String>> {
        let Some(id) = self.text("sessionId") else { return Ok(None) };
        if id.len() > LONGEST_RUN_ID || id.contains(char::is_control) {
            return refuse(format!("Argument \"sessionId\": it must be one line of at most {LONGEST_RUN_ID} bytes."));
        }
        Ok(Some(self.memory.run_called(id)))
    }

    /// The run that the call names, or else the one that the connection or its actor last worked on.
    pub(super) fn run_id(&mut self) -> Result<Option<String>> {
        if let Some(id) = self.named_run()? {
            return Ok(Some(id));
        }
        let followed = self.memory.followed(self.commit.view())?;
        self.commit.entry.connection = json!({ "following": followed });
        Ok(followed)
    }

    pub(super) fn required_run_id(&mut self) -> Result<String> {
        let id = self.run_id()?.ok_or_else(|| {
            Refusal::new("Argument \"sessionId\" is required, since you have not worked on a run yet.")
        })?;
        self.commit.entry.run = Some(id.clone());
        Ok(id)
    }

    /// Makes `run` the one that the connection follows, and that its actor's next connection starts with.
    pub(super) fn follow(&mut self, run: &str) -> Result<()> {
        if self.memory.following.as_ref().is_none_or(|following| following.run != run) {
            self.memory.following = Some(Following { run: run.to_owned(), cursor: None });
        }
        let key = keys::following(&self.actor.name);
        if self.commit.view().json::<String>(&key)?.as_deref() != Some(run) {
            self.commit.put(key, &run);
        }
        Ok(())
    }

    /// A UUID from the call's seed.
    pub(super) fn new_run_id(&mut self) -> Result<String> {
        let fed = self.commit.environment.cues.get().map(|cues| Ok(cues.seed()));
        let seed = fed.unwrap_or_else(|| self.commit.conditions.seed_for(|| format!("{}/run", self.actor.name)))?;
        let random = stagehost_store::Digest::raw(seed.as_bytes());
        self.commit.entry.seed = Some(seed);
        // Ids that rise with time keep a new run's documents beside those of the last, however many there are.
        let id = uuid::Builder::from_unix_timestamp_millis(
            self.commit.now().unsigned_abs(),
            &std::array::from_fn(|index| random[index]),
        );
        Ok(id.into_uuid().to_string())
    }
}

impl Memory {
    pub(super) fn run_called(&self, id: &str) -> String {
        let alias = self.test.as_ref().and_then(|test| test.alias.as_ref()).filter(|(alias, _)| alias == id);
        alias.map_or(id, |(_, run)| run).to_owned()
    }

    pub(super) fn followed(&self, view: &dyn stagehost_store::View) -> Result<Option<String>> {
        match &self.following {
            Some(following) => Ok(Some(following.run.clone())),
            None => Ok(view.json(&keys::following(&self.actor))?),
        }
    }
}
