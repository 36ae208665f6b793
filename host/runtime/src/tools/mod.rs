//! Routes a call to the host's own tools, to a slice's, or to a component's.

mod catalog;
pub(crate) mod completion;
mod delivery;
mod discovery;
mod events;
mod gateway;
mod host_tools;
mod prompts;
mod request;
mod runs;
mod selection;
mod sessions;
mod slices;
mod todos;

use serde_json::{Value, json};
use stagehost_process::engine::{MAX_DEPTH, is_too_deep};
use stagehost_process::facts::coerce_arguments;
use stagehost_process::names::did_you_mean;
use stagehost_sandbox::hearing_progress;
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
use crate::hosting::Use;
use crate::observation::Watched;
use crate::{Answered, Connection, Error, Exchange, Reply, Result, refuse, services};
use host_tools::Serve;
use request::{Request, merge, serve};

const LONGEST_RUN_ID: usize = 200;
/// Enough of a name that nobody has to show what was meant.
const LONGEST_TOOL_NAME: usize = 256;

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
