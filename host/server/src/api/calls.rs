//! Calls that come through the API: to tools, operators' tools among them, and the events of outside systems.

use std::time::Duration;

use http::{HeaderName, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_runtime::hosting::Access;
use stagehost_runtime::{Connection, ConnectionOptions, Exchange, Transport, on_a_thread};

use super::request::Call;
use super::route::{Needs, Nothing, Outcome, Route, Takes, answer};
use crate::http::{Failure, header};

const REQUEST_KEY: HeaderName = HeaderName::from_static("idempotency-key");

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /environments/{env}/connectors", "listConnectors", |call, Nothing {}| {
            answer(json!({ "connectors": call.host()?.connectors()? }))
        })
        .about("List the connectors, jobs and replicas", "Each with its `grants` and `tools`, in `connectors`."),
        Route::new("GET /environments/{env}/tools", "listTools", |call, As { actor }| {
            answer(json!({ "tools": connect(call, actor, true)?.tools()? }))
        })
        .about("List an actor's tools, with those for operators", "Each with its `inputSchema`, in `tools`."),
        // The call path meters these two.
        Route::waiting("POST /environments/{env}/tools/{tool}", "callTool", call_tool)
            .about("Call a tool, as `stagehost call` does. A CI verdict is such a call", "The tool's result.")
            .takes(Takes::Argument("arguments"))
            .unmetered(),
        Route::waiting("POST /environments/{env}/events", "postEvent", post_event)
            .about(
                "Post an event that a process declares as external",
                "The run's `sessionId`, `status` and `open` as they were after the event, and whether it was `repeated`.",
            )
            .needs(Needs::Anyone)
            .unmetered(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct As {
    /// By default, owner.
    actor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    /// The tool's name.
    tool: String,
    /// Who calls. By default, owner.
    actor: Option<String>,
    /// The tool's arguments.
    #[serde(default)]
    arguments: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Event {
    /// The event's name.
    r#type: String,
    /// The run. Left out, the event starts one, if its process starts from outside.
    session_id: Option<String>,
    /// The event's facts.
    #[serde(default)]
    payload: Map<String, Value>,
    /// Where it comes from.
    source: Option<String>,
    /// Makes a repeat harmless. Up to 300 bytes. It is required, here or as the header Idempotency-Key.
    request_key: Option<String>,
    /// Who posts it. An actor's token names none, and for others it is owner by default.
    actor: Option<String>,
}

async fn call_tool(call: Call, ToolCall { tool, actor, arguments }: ToolCall) -> Outcome {
    make(&call, on_a_thread(|| connect(&call, actor, true)).await?, &tool, arguments.into()).await
}

async fn post_event(call: Call, event: Event) -> Outcome {
    let Event { r#type, session_id, payload, source, request_key, actor } = event;
    let keys = [request_key.as_deref().unwrap_or_default(), header(&call.headers, REQUEST_KEY)];
    let Some(key) = keys.into_iter().map(str::trim).find(|key| !key.is_empty()) else {
        let why = "Give the event a requestKey or an Idempotency-Key header, and send the same one with a repeat.";
        return Err(Failure::bad_request(why));
    };
    let source = source.unwrap_or_else(|| "outside".to_owned());
    let arguments =
        json!({ "type": r#type, "sessionId": session_id, "payload": payload, "source": source, "requestKey": key });
    make(&call, on_a_thread(|| connect(&call, actor, false)).await?, "log-event-to-bus", arguments).await
}

/// An admin may be any actor, as it could make a token for any.
fn connect(call: &Call, named: Option<String>, is_an_operators: bool) -> Result<Connection, Failure> {
    let actor = match call.caller.access {
        Access::Actor { .. } => Some(call.caller.acting_as(named.as_deref())?.actor),
        _ => named,
    };
    let environment = call.environment().map_err(|failure| match failure.status {
        // The usual words suggest the names of other environments.
        StatusCode::NOT_FOUND if Needs::Admin.check(&call.caller).is_err() => {
            Failure::not_found("There is no such environment.")
        }
        _ => failure,
    })?;
    let tools = if is_an_operators { call.served.offer.tools.clone() } else { Vec::new() };
    let options =
        ConnectionOptions { actor, tools, is_fleeting: true, is_an_operators, ..ConnectionOptions::default() };
    Ok(Connection::new(&environment, &options)?)
}

async fn make(call: &Call, connection: Connection, tool: &str, arguments: Value) -> Outcome {
    let exchange = Exchange { transport: Transport::Http, ..Exchange::default() };
    let reply = tokio::select! {
        biased;
        answered = connection.attempt(&exchange, tool, arguments) => answered?.reply,
        () = call.served.stopped() => return Err(Failure::unavailable("This server is stopping. Try again.")),
    };
    if !reply.is_error {
        return answer(reply.body);
    }
    let error = &reply.body["error"];
    let message = error.as_str().or(error["message"].as_str()).map_or_else(|| reply.text(), str::to_owned);
    let retry_after = reply.body.get("quota").and(reply.body["retryAfterSeconds"].as_u64()).map(Duration::from_secs);
    let (status, code) = match retry_after {
        Some(_) => (StatusCode::TOO_MANY_REQUESTS, None),
        None => (StatusCode::UNPROCESSABLE_ENTITY, Some("refused")),
    };
    Err(Failure { status, message, code, retry_after, details: Some(reply.body.into()) })
}
