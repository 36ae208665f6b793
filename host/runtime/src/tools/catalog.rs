//! The tools that an actor is offered.

use std::sync::Arc;

use serde_json::Value;
use stagehost_process::engine::Actor;
use stagehost_sandbox::{Form, Kind, Tool, ToolEffect};

use super::host_tools::{self, COMPACT, HOST_TOOLS};
use super::selection::{Selection, servers_of};
use super::slices;
use crate::Connection;
use crate::deployment::Deployment;

/// A tool as a client is told of it.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolInfo {
    pub name: String,
    /// The group that it belongs to, which `--tools` can select.
    pub server: String,
    pub description: String,
    pub input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    pub read_only: bool,
    pub idempotent: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub destructive: bool,
}

/// What `tools/list` answers.
pub(crate) fn shown(connection: &Connection, deployment: &Deployment, actor: &Actor) -> Vec<ToolInfo> {
    match connection.is_compact {
        true => COMPACT.into_iter().filter_map(host_tools::find).map(of_the_host).collect(),
        false => list(connection, deployment, actor),
    }
}

/// Gated tools are always on it, since some clients list only once.
pub(super) fn list(connection: &Connection, deployment: &Deployment, actor: &Actor) -> Vec<ToolInfo> {
    let own = HOST_TOOLS.iter().filter(|tool| tool.is_offered_to(connection)).map(of_the_host);
    let is_offered = |tool: &&Arc<Tool>| {
        tool.component.kind != Kind::Job && tool.declared.form != Form::Prompt && connection.may_call(tool, deployment)
    };
    let of_components = deployment.tools.values().filter(is_offered).map(|tool| {
        let gated =
            if deployment.is_gated(tool) { " Gated: it works only while a slice that lists it is open." } else { "" };
        ToolInfo {
            name: tool.name.clone(),
            server: servers_of(tool)[0].to_owned(),
            description: format!("{}{gated}", tool.declared.description),
            input_schema: tool.declared.input_schema.clone(),
            output_schema: tool.declared.output_schema.clone(),
            read_only: tool.declared.effect == ToolEffect::Read,
            idempotent: tool.declared.effect.is_repeatable(),
            destructive: tool.declared.destructive,
        }
    });
    let of_slices = slices::offered(connection, deployment, actor).into_iter().map(|tool| ToolInfo {
        name: tool.name.clone(),
        server: tool.of.process.name.clone(),
        description: slices::describe(tool.slice()),
        input_schema: host_tools::of_a_slice(),
        output_schema: None,
        read_only: true,
        idempotent: true,
        destructive: false,
    });
    own.chain(of_components).chain(of_slices).collect()
}

pub(crate) fn idle_patterns(connection: &Connection, deployment: &Deployment, actor: &Actor) -> Vec<String> {
    if connection.selection.typed.is_empty() {
        return Vec::new();
    }
    let tools = list(connection, deployment, actor);
    let is_idle = |pattern: &&String| {
        let alone = Selection::new(std::slice::from_ref(*pattern));
        !tools.iter().any(|tool| alone.has(&tool.name, &[&tool.server], Some(deployment)))
            && !deployment.tools.values().any(|tool| alone.has_tool(tool, deployment))
    };
    connection.selection.typed.iter().filter(is_idle).cloned().collect()
}

fn of_the_host(tool: &host_tools::HostTool) -> ToolInfo {
    ToolInfo {
        name: tool.name.into(),
        server: tool.server.into(),
        description: tool.description.into(),
        input_schema: tool.schema.clone(),
        output_schema: None,
        read_only: tool.read_only,
        idempotent: tool.read_only,
        destructive: false,
    }
}
