//! Prompts: slices, ordinary Agent Skills, and what components compute.

use std::sync::Arc;

use serde_json::Value;
use stagehost_process::engine::{Actor, Refusal, may_act};
use stagehost_process::run::Run;
use stagehost_sandbox::{Form, Kind, Tool};

use super::slices::is_for;
use crate::Connection;
use crate::deployment::Deployment;

#[derive(Debug, Clone)]
pub struct PromptInfo {
    pub name: String,
    pub description: String,
    /// Of its arguments. Null if it takes none.
    pub input_schema: Value,
}

pub(crate) fn prompts(connection: &Connection, deployment: &Deployment, actor: &Actor) -> Vec<PromptInfo> {
    let info = |name: &str, description: &str, input_schema| PromptInfo {
        name: name.to_owned(),
        description: description.trim().to_owned(),
        input_schema,
    };
    let slices = deployment.slice_tools.iter().filter(|tool| is_for(tool.slice(), actor));
    let slices = slices.map(|tool| info(&tool.name, &tool.slice().description, Value::Null));
    let plain = deployment.prompts().map(|it| info(&it.name, &it.description, Value::Null));
    let computed = computed(connection, deployment)
        .map(|tool| info(&tool.name, &tool.declared.description, tool.declared.input_schema.clone()));
    slices.chain(plain).chain(computed).collect()
}

/// A prompt's description and text. One that a component computes has no text: it is a call under its name.
pub(crate) fn prompt(
    connection: &Connection,
    deployment: &Deployment,
    actor: &Actor,
    name: &str,
) -> Result<(String, Option<String>), Refusal> {
    if let Some(plain) = deployment.prompts().find(|prompt| prompt.name == name) {
        return Ok((plain.description.clone(), Some(plain.body.clone())));
    }
    if let Some(tool) = computed(connection, deployment).find(|tool| tool.name == name) {
        return Ok((tool.declared.description.clone(), None));
    }
    let (_, slice) = deployment.find_slice(name)?;
    may_act(slice, &Run::default(), actor)?;
    Ok((slice.description.trim().to_owned(), Some(slice.prompt.clone())))
}

fn computed<'a>(connection: &'a Connection, deployment: &'a Deployment) -> impl Iterator<Item = &'a Arc<Tool>> {
    deployment.tools.values().filter(move |tool| {
        tool.declared.form == Form::Prompt
            && tool.component.kind != Kind::Job
            && connection.may_call(tool, deployment)
            && deployment.prompts().all(|plain| plain.name != tool.name)
    })
}
