//! processkit's tools about the server itself: where each tool comes from, and whether all of it works.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use stagehost_sandbox::{Code, servers};

use super::selection::servers_of;
use super::{Request, ToolInfo, merge, serve};
use crate::deployment::{ConnectorOrigin, Deployment, SERVER_PATIENCE};
use crate::{Connection, Environment, Reply, Result, Transport};

/// The servers of the three tools here, which their counts leave out.
pub(super) const SERVERS: [&str; 2] = ["processkit-gateway", "aggregate-mcp"];
const MOST_FAULTS_SHOWN: usize = 10;

/// What depends on the process and the transport is added after the commit, so that a replay gives the same entry.
pub(super) fn list(connection: &Connection, tool: &str, arguments: &Value, transport: Transport) -> Result<Reply> {
    let mut reply = serve(connection, tool, arguments, |request| {
        let tools = counted(request);
        let mut sources = BTreeMap::<&str, Vec<&str>>::new();
        for tool in &tools {
            sources.entry(source_name(tool, &request.deployment)).or_default().push(&tool.server);
        }
        let rows: Vec<_> = tools.iter().map(|tool| row(tool, &request.deployment, &sources)).collect();
        let servers: BTreeSet<_> = tools.iter().map(|tool| &tool.server).collect();
        Ok(json!({ "count": rows.len(), "source_server_count": servers.len(), "tools": rows }))
    })?;
    merge(&mut reply.body, &json!({ "runtime": runtime(connection, transport) }));
    Ok(reply)
}

pub(super) fn health(connection: &Connection, tool: &str, arguments: &Value, transport: Transport) -> Result<Reply> {
    let environment = connection.environment(&connection.memory.lock());
    // Its own entry is the proof that the database takes writes.
    let journaled = serve(connection, tool, arguments, |request| Ok(json!({ "tool_count": counted(request).len() })));
    let mut checks = vec![("database".to_owned(), journaled.as_ref().err().map(ToString::to_string))];
    checks.push(("project".to_owned(), check_project(&environment)));
    if let Some(deployment) = environment.loaded_deployment() {
        checks.extend(check_components(connection, &environment, &deployment));
    }
    checks.extend(check_servers(&environment));

    let is_ok = checks.iter().all(|(_, fault)| fault.is_none());
    let check = |(name, fault): &(String, Option<String>)| match fault {
        None => json!({ "name": name, "ok": true }),
        Some(fault) => json!({ "name": name, "ok": false, "error": fault }),
    };
    let origin = environment.origin.get().filter(|_| transport != Transport::Local);
    let body = json!({
        "ok": is_ok,
        "server": "stagehost",
        "runtime": runtime(connection, transport),
        "tool_count": journaled.map_or(Value::Null, |mut reply| reply.body["tool_count"].take()),
        "endpoint": origin.map(|origin| format!("{origin}/mcp")),
        "calls_in_doubt": environment.calls_in_doubt().ok().map(|calls| calls.len()),
        "checks": checks.iter().map(check).collect::<Vec<_>>(),
    });
    Ok(Reply { is_error: !is_ok, body })
}

/// Only where the errors are, since their words may quote a file that the caller is not to read.
fn check_project(environment: &Environment) -> Option<String> {
    let faults = environment.shared.faults.lock();
    let places = faults[..faults.len().min(MOST_FAULTS_SHOWN)].join(", ");
    (!faults.is_empty()).then(|| format!("It has errors in {places}. `stagehost tools` prints them."))
}

/// Starts each component that the connection has a tool of.
fn check_components(
    connection: &Connection,
    environment: &Environment,
    deployment: &Deployment,
) -> Vec<(String, Option<String>)> {
    let offered = deployment.tools.values().filter(|tool| connection.may_call(tool, deployment));
    let components: BTreeMap<_, _> = offered.map(|tool| (servers_of(tool)[1], &tool.component.code)).collect();
    let check = |(name, code): (&str, &Code)| {
        let Code::Component(code) = code else { return None };
        Some((format!("component {name}"), environment.shared.library.sandbox.ask_for_listing(code).err()))
    };
    components.into_iter().filter_map(check).collect()
}

fn check_servers(environment: &Environment) -> Vec<(String, Option<String>)> {
    let all = environment.shared.local.read().servers.clone();
    servers::start_all(all.values(), SERVER_PATIENCE);
    let fault = |(tools, failure): (Option<_>, Option<String>)| {
        failure.or_else(|| tools.is_none().then(|| "It has not answered yet.".to_owned()))
    };
    all.values().map(|server| (format!("server {}", server.name), fault(server.report()))).collect()
}

fn counted(request: &Request<'_, '_>) -> Vec<ToolInfo> {
    request.offered_tools().into_iter().filter(|tool| !SERVERS.contains(&&*tool.server)).collect()
}

fn runtime(connection: &Connection, transport: Transport) -> Value {
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "transport": if transport == Transport::Http { "streamable-http" } else { transport.name() },
        "compact": connection.is_compact,
    })
}

/// What its server calls it.
fn source_name<'a>(tool: &'a ToolInfo, deployment: &'a Deployment) -> &'a str {
    let declared = deployment.tools.get(&tool.name).map_or(&tool.name, |tool| &tool.declared.name);
    declared.strip_prefix(&format!("{}__", tool.server.replace('-', "_"))).unwrap_or(declared)
}

fn row(tool: &ToolInfo, deployment: &Deployment, sources: &BTreeMap<&str, Vec<&str>>) -> Value {
    let source_tool = source_name(tool, deployment);
    let (others, is_renamed) = (&sources[source_tool], source_tool != tool.name);
    json!({
        "name": tool.name,
        "source_skill": tool.server,
        "source_server_path": source_path(tool, deployment),
        "source_tool": source_tool,
        "annotations": { "readOnlyHint": tool.read_only, "destructiveHint": tool.destructive, "idempotentHint": tool.idempotent },
        "permission_class": match (tool.read_only, tool.destructive) {
            (true, _) => "read-only",
            (false, false) => "guarded-write",
            (false, true) => "destructive-write",
        },
        "collision_status": match (others.len(), is_renamed) {
            (1, _) => "unique",
            (_, false) => "primary",
            (_, true) => "namespaced_duplicate",
        },
        "collision_sources": if others.len() > 1 { &others[..] } else { &[] },
        "deduplicated": others.len() > 1 && is_renamed,
        "gated": deployment.tools.get(&tool.name).is_some_and(|tool| deployment.is_gated(tool)),
    })
}

fn source_path(tool: &ToolInfo, deployment: &Deployment) -> String {
    let Some(tool) = deployment.tools.get(&tool.name) else { return "host".to_owned() };
    let name = &tool.component.name;
    match deployment.manifest.components.get(name).filter(|entry| entry.service.is_none()).map(|entry| entry.origin) {
        Some(ConnectorOrigin::DropIn) => format!("connectors/{name}.wasm"),
        Some(ConnectorOrigin::BuiltIn) => format!("built-in:{name}"),
        Some(ConnectorOrigin::Server) | None => name.clone(),
    }
}
