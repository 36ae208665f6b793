//! Routes a call to the host's own tools, to a slice's, or to a component's.

mod catalog;
pub(crate) mod completion;
mod delivery;
mod discovery;
mod events;
mod gateway;
mod host_tools;
mod prompts;
mod runs;
mod selection;
mod sessions;
mod slices;
mod todos;

use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_process::engine::{Actor, MAX_DEPTH, Refusal, is_too_deep};
use stagehost_process::facts::coerce_arguments;
use stagehost_process::names::did_you_mean;
use stagehost_sandbox::hearing_progress;
use stagehost_store::{Origin, Status};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

pub use catalog::ToolInfo;
pub(crate) use catalog::{idle_patterns, shown};
pub(crate) use delivery::Cursor;
pub(crate) use host_tools::names;
pub use prompts::PromptInfo;
pub(crate) use prompts::{prompt, prompts};
pub(crate) use runs::describe_run;
pub(crate) use selection::Selection;

use crate::calls::{Flight, Via};
use crate::connection::{Following, Memory};
use crate::deployment::Deployment;
use crate::hosting::Use;
use crate::observation::Watched;
use crate::state::{Commit, keys};
use crate::{Answered, Connection, Error, Exchange, Reply, Result, refuse, services};
use host_tools::Serve;

const LONGEST_RUN_ID: usize = 200;
/// Enough of a name that nobody has to show what was meant.
const LONGEST_TOOL_NAME: usize = 256;

/// A call to one of the host's tools, with the write lock held.
pub(crate) struct Request<'a, 'c> {
    commit: &'a mut Commit<'c>,
    connection: &'a Connection,
    deployment: Arc<Deployment>,
    actor: Actor,
    arguments: &'a Value,
    /// What the connection remembers if the call succeeds.
    memory: Memory,
    /// What a reply has beside its own fields, be it a refusal or the end of a completion with jobs.
    echo: Value,
    /// A completion whose jobs are still to run.
    started: Option<completion::Started>,
}

pub(crate) async fn call(
    connection: &Connection,
    exchange: &Exchange,
    (tool, mut arguments): (&str, Value),
    watched: Option<&mut Watched>,
) -> Result<Answered> {
    let permit = match connection.home.admit(Use::Call) {
        Err(Error::OverQuota(over)) => return Ok(Reply { is_error: true, body: over.body() }.into()),
        other => other?,
    };
    let mut tool = tool[..tool.floor_char_boundary(LONGEST_TOOL_NAME)].to_owned();
    let (mut unwatched_name, mut unwatched_run) = (None, None);
    let (name, run) =
        watched.map_or((&mut unwatched_name, &mut unwatched_run), |it| (&mut it.call.tool, &mut it.call.run));
    loop {
        let host_tool = host_tools::find(&tool).filter(|tool| tool.is_offered_to(connection));
        *name = host_tool.map(|tool| tool.name.to_owned());
        if let Err(why) = fit_arguments(host_tool.map(|tool| &tool.schema), &mut arguments) {
            return on_a_thread(|| serve(connection, &tool, &arguments, |_| refuse(why))).await.map(Answered::from);
        }
        let reply = match host_tool.map(|tool| &tool.serve) {
            Some(Serve::With(handler)) => on_a_thread(|| serve(connection, &tool, &arguments, handler)).await,
            Some(Serve::Waiting) => {
                drop(permit);
                delivery::next_event(connection, &tool, &arguments).await
            }
            Some(Serve::Slice) => on_a_thread(|| slices::brief(connection, &tool, &arguments, None)).await,
            Some(Serve::Gateway(handler)) => {
                on_a_thread(|| handler(connection, &tool, &arguments, exchange.transport)).await
            }
            Some(Serve::Dispatch) => {
                tool = arguments["name"].as_str().unwrap_or_default().chars().take(LONGEST_TOOL_NAME).collect();
                arguments = arguments.get_mut("arguments").map(Value::take).unwrap_or_default();
                continue;
            }
            None => return on_a_thread(|| call_deployed(connection, exchange, (&tool, arguments), name)).await,
        }?;
        *run = reply.body["sessionId"].as_str().filter(|id| id.len() <= LONGEST_RUN_ID).map(str::to_owned);
        return Ok(reply.into());
    }
}

/// Blocks this thread on a call, once there is room. With all of tokio's 512 threads blocked, none would be left to
/// drive the timers and sockets that those calls wait for.
pub async fn on_a_thread<T>(call: impl FnOnce() -> T) -> T {
    static ROOM: Semaphore = Semaphore::const_new(384);
    // Tried first, since a wait may yield even when there is room, and a call that yields can be dropped.
    let _room = match ROOM.try_acquire() {
        Ok(room) => Some(room),
        Err(_) => ROOM.acquire().await.ok(),
    };
    block_in_place(call)
}

fn fit_arguments(schema: Option<&Value>, arguments: &mut Value) -> Result<(), String> {
    if is_too_deep(arguments) {
        *arguments = Value::Null;
        return Err(format!("The arguments nest more than {MAX_DEPTH} levels deep. Flatten them."));
    }
    if arguments.is_null() {
        *arguments = json!({});
    }
    let Some(fields) = arguments.as_object_mut() else { return Err("The arguments must be a JSON object.".into()) };
    let Some(schema) = schema else { return Ok(()) };
    // Later releases of mmc-mcp call it this.
    if let Some(id) =
        fields.shift_remove("correlationId").filter(|_| fields.get("sessionId").is_none_or(Value::is_null))
    {
        fields.insert("sessionId".into(), id);
    }
    coerce_arguments(schema, arguments)?;
    // Text that held JSON has just become JSON.
    fit_arguments(None, arguments)
}

/// Calls a component's tool or a slice's.
fn call_deployed(
    connection: &Connection,
    exchange: &Exchange,
    (tool, mut arguments): (&str, Value),
    name: &mut Option<String>,
) -> Result<Answered> {
    let memory = connection.memory.lock().clone();
    let environment = connection.environment(&memory);
    // The flight looks its tool up afresh, so the deployment as it was last seen is enough to tell that it is one.
    let last_seen = environment.loaded_deployment().filter(|deployment| deployment.tools.contains_key(tool));
    let deployment = last_seen.map_or_else(|| environment.deployment(&*environment.store.read()?), Ok)?;
    if let Some(tool) =
        deployment.tool(tool).filter(|tool| connection.may_call(tool, &deployment) && exchange.is_for(tool))
    {
        *name = Some(tool.name.clone());
        exchange.add_input(tool, &mut arguments);
        let via = if tool.declared.operator_only { Via::Operator } else { Via::Tool };
        let flight = Flight::direct(&environment, &memory.actor, &tool.name, arguments)?.via(via);
        let (reply, _) = hearing_progress(exchange.on_progress.clone(), || flight.run())?;
        let reply = if tool.component.service.is_some() { services::in_a_services_form(reply) } else { reply };
        return Ok(Answered { reply, tool: Some(tool.clone()) });
    }
    let actor = memory.actor_in(&deployment);
    // A name that was shortened for clients is also taken in full.
    let offered = slices::offered(connection, &deployment, &actor);
    if let Some(slice) =
        offered.iter().find(|it| it.name == tool).or(offered.iter().find(|it| it.slice().tool_name == tool))
    {
        *name = Some(slice.name.clone());
        return slices::brief(connection, tool, &arguments, Some(slice)).map(Answered::from);
    }
    let refused = serve(connection, tool, &arguments, |_| {
        let vendor = tool.split('_').next().unwrap_or_default();
        let is_a_replica =
            environment.shared.library.built_ins().iter().any(|(it, _)| it.is_replica && it.name == vendor);
        let mut services = deployment.manifest.components.values().filter_map(|entry| entry.service.as_ref());
        if is_a_replica && !services.any(|service| service.plugin == vendor) {
            return refuse(format!(
                "This environment has no {vendor} service, and so no tool \"{tool}\". Name one that has with --env, or set \
                 `template` in stagehost.toml."
            ));
        }
        let offered = catalog::list(connection, &deployment, &actor);
        let guess = did_you_mean(tool, offered.iter().map(|tool| tool.name.as_str()));
        let advice =
            if connection.is_compact { "Find one with search-tools" } else { "Use one from the list of tools" };
        refuse(format!("{} is not offered a tool \"{tool}\".{guess} {advice}.", actor.name))
    });
    refused.map(Answered::from)
}

/// Runs `handler` in one commit, and journals its reply or its refusal.
fn serve(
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
    commit.finish(status, reply.body.clone())?;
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
fn merge(body: &mut Value, more: &Value) {
    if let (Some(body), Some(more)) = (body.as_object_mut(), more.as_object()) {
        body.extend(more.clone());
    }
}

impl<'a> Request<'a, '_> {
    /// An argument that is text and not blank.
    fn text(&self, name: &str) -> Option<&'a str> {
        self.arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// A whole number from 0 up.
    fn count(&self, name: &str) -> Result<Option<u64>> {
        let Some(value) = self.arguments.get(name) else { return Ok(None) };
        value.as_u64().map_or_else(
            || refuse(format!("Argument \"{name}\": {value} is below zero. Give 0 or more.")),
            |it| Ok(Some(it)),
        )
    }

    /// The run that the call names.
    fn named_run(&self) -> Result<Option<String>> {
        let Some(id) = self.text("sessionId") else { return Ok(None) };
        if id.len() > LONGEST_RUN_ID || id.contains(char::is_control) {
            return refuse(format!("Argument \"sessionId\": it must be one line of at most {LONGEST_RUN_ID} bytes."));
        }
        Ok(Some(self.memory.run_called(id)))
    }

    /// The run that the call names, or else the one that the connection or its actor last worked on.
    fn run_id(&mut self) -> Result<Option<String>> {
        if let Some(id) = self.named_run()? {
            return Ok(Some(id));
        }
        let followed = self.memory.followed(self.commit.view())?;
        self.commit.entry.connection = json!({ "following": followed });
        Ok(followed)
    }

    fn required_run_id(&mut self) -> Result<String> {
        let id = self.run_id()?.ok_or_else(|| {
            Refusal::new("Argument \"sessionId\" is required, since you have not worked on a run yet.")
        })?;
        self.commit.entry.run = Some(id.clone());
        Ok(id)
    }

    /// Makes `run` the one that the connection follows, and that its actor's next connection starts with.
    fn follow(&mut self, run: &str) -> Result<()> {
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
    fn new_run_id(&mut self) -> Result<String> {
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
    fn run_called(&self, id: &str) -> String {
        let alias = self.test.as_ref().and_then(|test| test.alias.as_ref()).filter(|(alias, _)| alias == id);
        alias.map_or(id, |(_, run)| run).to_owned()
    }

    fn followed(&self, view: &dyn stagehost_store::View) -> Result<Option<String>> {
        match &self.following {
            Some(following) => Ok(Some(following.run.clone())),
            None => Ok(view.json(&keys::following(&self.actor))?),
        }
    }
}
