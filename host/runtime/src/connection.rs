//! One client's line to an environment: who it is, and what little it remembers between calls.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_process::engine::Actor;
use stagehost_sandbox::{Kind, Tool};
use tokio::task::block_in_place;
use wildmatch::WildMatch;

use crate::deployment::Deployment;
use crate::tools::{self, PromptInfo, ToolInfo};
use crate::{Environment, Error, Result};

/// Who a local caller is unless it says otherwise. It has every role, and is still bound by `not-by`.
pub const OWNER: &str = "owner";

const LONGEST_ACTOR_NAME: usize = 128;

#[derive(Debug, Clone, Default)]
pub struct ConnectionOptions {
    pub actor: Option<String>,
    /// Patterns for the only tools to offer. With none, all are.
    pub tools: Vec<String>,
    /// It ends after one call, so nothing that it is told to remember would hold.
    pub is_fleeting: bool,
    /// It is the command line and no agent, so it has the operators' tools too.
    pub is_an_operators: bool,
}

pub struct Connection {
    pub(crate) home: Arc<Environment>,
    pub(crate) is_fleeting: bool,
    pub(crate) memory: Mutex<Memory>,
    offered: Vec<WildMatch>,
    is_an_operators: bool,
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub actor: String,
    /// The run that a call without a `sessionId` means.
    pub following: Option<Following>,
    pub test: Option<TestSession>,
    pub offer_version: u64,
}

#[derive(Clone)]
pub(crate) struct Following {
    pub run: String,
    /// Its own place among the run's events, so that two connections of one actor each hear of all of them.
    pub cursor: Option<tools::Cursor>,
}

#[derive(Clone)]
pub(crate) struct TestSession {
    pub environment: Arc<Environment>,
    /// The client keeps one `sessionId`, which stands for the latest run that it has started.
    pub alias: Option<(String, String)>,
}

/// What a tool answers. A body that is a string is text for a person or a model to read.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub is_error: bool,
    pub body: Value,
}

impl Reply {
    pub(crate) fn success(body: Value) -> Self {
        Self { is_error: false, body }
    }

    pub(crate) fn refusal(why: impl AsRef<str>) -> Self {
        Self { is_error: true, body: json!({ "success": false, "error": why.as_ref() }) }
    }

    /// The body as one block of text.
    pub fn text(&self) -> String {
        self.body.as_str().map_or_else(|| self.body.to_string(), str::to_owned)
    }
}

impl Connection {
    pub fn new(environment: &Arc<Environment>, options: &ConnectionOptions) -> Result<Self> {
        let actor = actor_name(options.actor.as_deref().unwrap_or(OWNER)).map_err(Error::Setup)?;
        Ok(Self {
            home: environment.clone(),
            is_fleeting: options.is_fleeting,
            is_an_operators: options.is_an_operators,
            memory: Mutex::new(Memory { actor, following: None, test: None, offer_version: 0 }),
            offered: options.tools.iter().map(|pattern| WildMatch::new(pattern)).collect(),
        })
    }

    /// Makes a call, which is journaled whatever comes of it. Dropping the future ends only a wait for events.
    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        tools::call(self, tool, arguments).await.unwrap_or_else(|error| {
            tracing::warn!("{tool}: {error}");
            Reply::refusal(error.to_string())
        })
    }

    pub fn tools(&self) -> Result<Vec<ToolInfo>> {
        block_in_place(|| self.with_deployment(|deployment, actor| tools::list(self, deployment, actor)))
    }

    /// What a reply of `tool` is as structured content, if the tool has an output schema or is a service's.
    pub fn structured(&self, tool: &str, reply: &Reply) -> Option<Value> {
        let environment = self.environment(&self.memory.lock());
        let tool = environment.loaded_deployment()?.tool(tool)?.clone();
        if tool.component.service.is_some() {
            // Without the note on further pages, which is in the text, since clients unwrap only a lone `result`.
            return Some(if reply.is_error { reply.body.clone() } else { json!({ "result": reply.body["result"] }) });
        }
        tool.declared.output_schema.as_ref()?;
        // A refusal by the host is not of the tool's type, but a returned `err` is.
        let result = if reply.is_error { json!({ "err": reply.body.get("err")? }) } else { reply.body.clone() };
        Some(json!({ "result": result }))
    }

    pub fn prompts(&self) -> Result<Vec<PromptInfo>> {
        block_in_place(|| self.with_deployment(tools::prompts))
    }

    /// The description and the text of a prompt.
    pub fn prompt(&self, name: &str) -> Result<(String, String)> {
        block_in_place(|| Ok(self.with_deployment(|deployment, actor| tools::prompt(deployment, actor, name))??))
    }

    /// The run that the connection last worked on.
    pub fn following(&self) -> Option<String> {
        self.memory.lock().following.as_ref().map(|following| following.run.clone())
    }

    /// Rises when a call of the connection's own has changed the tools that it is offered.
    pub fn offer_version(&self) -> u64 {
        self.memory.lock().offer_version
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.offered.is_empty() || self.offered.iter().any(|pattern| pattern.matches(tool))
    }

    /// A job passes, so that the gate can say why it is refused.
    pub(crate) fn may_call(&self, tool: &Tool) -> bool {
        let is_withheld = tool.component.service.is_some() && tool.component.kind == Kind::Job;
        self.offers(&tool.name) && (self.is_an_operators || !(tool.declared.operator_only || is_withheld))
    }

    /// The environment that its calls go to.
    pub(crate) fn environment(&self, memory: &Memory) -> Arc<Environment> {
        memory.test.as_ref().map_or(&self.home, |test| &test.environment).clone()
    }

    fn with_deployment<T>(&self, read: impl FnOnce(&Deployment, &Actor) -> T) -> Result<T> {
        let memory = self.memory.lock().clone();
        let environment = self.environment(&memory);
        let deployment = environment.deployment(&*environment.store.read()?)?;
        Ok(read(&deployment, &memory.actor_in(&deployment)))
    }
}

impl Memory {
    /// In a test session one person plays every part.
    pub(crate) fn actor_in(&self, deployment: &Deployment) -> Actor {
        let actor = deployment.actor(&self.actor);
        Actor { has_every_role: actor.has_every_role || self.test.is_some(), ..actor }
    }
}

/// An actor's name as it is kept, or what is wrong with it.
pub(crate) fn actor_name(typed: &str) -> Result<String, String> {
    let name = typed.trim().to_lowercase();
    if name.is_empty() || name.len() > LONGEST_ACTOR_NAME || name.contains(char::is_control) {
        return Err(format!("An actor's name is one line of 1 to {LONGEST_ACTOR_NAME} bytes."));
    }
    Ok(name)
}
