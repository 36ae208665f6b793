//! Tools, as components declare them and as a deployment offers them.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_store::Digest;

use crate::Component;
use crate::grants::{Grants, Size};

/// A component's answer to `tools.list`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub version: u32,
    pub kind: Kind,
    pub tools: Vec<Declared>,
    /// It exports `migrate`. Only the host sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub migrates: bool,
    /// What the host found wrong, short of refusing the component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Connector,
    Job,
    Replica,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Declared {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub input_schema: Value,
    /// Of `{"result": ...}`. Only the host sets it, from the type that a plain function returns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    #[serde(default)]
    pub effect: ToolEffect,
    /// No agent is offered it and no slice can run it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub operator_only: bool,
    /// The group that it belongs to, where its component has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    #[serde(default, skip_serializing_if = "Form::is_json")]
    pub form: Form,
    /// It deletes, or does what cannot be undone. This is only a label.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub destructive: bool,
}

/// How a tool's result is shown to an MCP client. It is declared, so that data which passes through a tool cannot
/// choose it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// One block of text.
    #[default]
    Json,
    /// The same, but a list has a block for each item.
    Items,
    /// The result has the blocks.
    Content,
    /// It is offered as a prompt, and the result has the messages.
    Prompt,
}

impl Form {
    fn is_json(&self) -> bool {
        *self == Self::Json
    }

    /// Whether its result may be questions for the client.
    pub fn may_ask(self) -> bool {
        matches!(self, Self::Content | Self::Prompt)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolEffect {
    Read,
    /// Writes, and doing so twice is the same as once.
    Idempotent,
    #[default]
    Write,
    /// A plain function, which may do anything.
    Undeclared,
}

impl ToolEffect {
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::Read | Self::Idempotent)
    }
}

/// A component or a child server in a deployment.
#[derive(Clone)]
pub struct Installed {
    /// Also the name of its part of the store.
    pub name: String,
    pub kind: Kind,
    pub grants: Grants,
    /// Its grants came from Wassette's kind of file.
    pub has_policy_file: bool,
    pub code: Code,
    /// For a replica.
    pub service: Option<Binding>,
}

/// What makes a replica one service of an environment.
#[derive(Clone)]
pub struct Binding {
    /// The deployment puts this in front of the names that the replica declares.
    pub prefix: String,
    /// Where its HTTP API is on the host.
    pub path: String,
    /// What the replica finds under `service` in its context.
    pub context: Value,
}

#[derive(Clone)]
pub enum Code {
    Component(Arc<Component>),
    /// With the digest of its settings.
    Server(Digest),
}

impl Code {
    pub fn digest(&self) -> &Digest {
        match self {
            Self::Component(component) => &component.digest,
            Self::Server(digest) => digest,
        }
    }
}

pub struct Tool {
    /// What it is called in the deployment, which differs from its declared name if that was taken.
    pub name: String,
    pub declared: Declared,
    pub component: Arc<Installed>,
}

impl Tool {
    /// A service's result comes inside `{"result": ...}`, beside what only an agent needs.
    pub fn for_a_job(&self, mut result: Value) -> Value {
        match result.get_mut("result").filter(|_| self.component.service.is_some()) {
            Some(inside) => inside.take(),
            None => result,
        }
    }
}

/// Where a job finds the tools that it calls.
pub trait Toolbox: Send + Sync {
    /// The tool, with `arguments` made to fit its schema, or why it cannot be called.
    fn prepare(&self, name: &str, arguments: &mut Value) -> Result<Arc<Tool>, String>;

    /// Whether only a slice unlocks the tool.
    fn needs_a_slice(&self, _: &Tool) -> bool {
        true
    }
}

/// A tool's own account of why it failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolError {
    pub message: String,
    #[serde(default)]
    pub retryable: bool,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

impl ToolError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retryable: false, body: Value::Null }
    }
}

/// Why the host ended a call before the component had answered.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("it ran past its time limit of {0:?}. If it needs longer, raise `time` under [limits] in its grants")]
    Time(Duration),
    #[error("it ran past its memory limit of {0}. If it needs more, raise `memory` under [limits] in its grants")]
    Memory(Size),
    #[error("it put out more than its limit of {0}. Ask for less, or raise `output` under [limits] in its grants")]
    Output(Size),
    #[error("it wrote more than its limit of {0}. If it needs more, raise `storage` under [limits] in its grants")]
    Storage(Size),
    #[error(transparent)]
    OverQuota(crate::OverQuota),
    #[error("it crashed: {0}")]
    Trap(String),
    /// A request that must not be repeated may or may not have taken effect.
    #[error("{0}")]
    InDoubt(String),
    /// The journal would not take the call's next step.
    #[error("{0}")]
    Withdrawn(String),
    #[error(transparent)]
    Store(#[from] stagehost_store::Error),
}
