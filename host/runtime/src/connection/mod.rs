//! One client's line to an environment: who it is, and what little it remembers between calls.

mod exchange;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_process::engine::Actor;
use stagehost_sandbox::{Kind, Tool};
use tokio::task::block_in_place;

use crate::deployment::Deployment;
use crate::observation::Watched;
use crate::tools::{self, PromptInfo, Selection, ToolInfo};
use crate::{Environment, Error, Result};
pub use exchange::{Answered, Exchange, Transport};

/// Who a local caller is unless it says otherwise. It has every role, and is still bound by `not-by`.
pub const OWNER: &str = "owner";

const LONGEST_ACTOR_NAME: usize = 128;

#[derive(Debug, Clone, Default)]
pub struct ConnectionOptions {
    pub actor: Option<String>,
    /// Patterns for the only tools, or servers of tools, to offer. With none, all are.
    pub tools: Vec<String>,
    /// It is shown only the tools that find, describe and call the others.
    pub is_compact: bool,
    /// It ends after one call, so nothing that it is told to remember would hold.
    pub is_fleeting: bool,
    /// It is the command line and no agent, so it has the operators' tools too.
    pub is_an_operators: bool,
}

pub struct Connection {
    pub(crate) home: Arc<Environment>,
    pub(crate) is_fleeting: bool,
    pub(crate) memory: Mutex<Memory>,
    pub(crate) selection: Selection,
    pub(crate) is_compact: bool,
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

    pub fn refusal(why: impl AsRef<str>) -> Self {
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
            selection: Selection::new(&options.tools),
            is_compact: options.is_compact,
        })
    }

    /// Makes a call, which is journaled whatever comes of it. Dropping the future ends only a wait for events.
    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.call_over(&Exchange::default(), tool, arguments).await.reply
    }

    /// The same, for a transport.
    pub async fn call_over(&self, exchange: &Exchange, tool: &str, arguments: Value) -> Answered {
        self.attempt(exchange, tool, arguments).await.unwrap_or_else(|error| {
            tracing::warn!("{tool}: {error}");
            Reply::refusal(error.to_string()).into()
        })
    }

    /// The same, for a transport that tells a failure of the host from the tool's answer.
    pub async fn attempt(&self, exchange: &Exchange, tool: &str, arguments: Value) -> Result<Answered> {
        if !self.home.is_deployed() {
            tools::on_a_thread(|| self.home.await_deployment()).await?;
        }
        let kind = if exchange.is_for_a_prompt { "prompt" } else { "tool" };
        let mut watched = Watched::begin(kind, exchange.transport, &self.home, || self.actor());
        let answered = tools::call(self, exchange, (tool, arguments), watched.as_mut()).await;
        if let Some(watched) = watched {
            watched.end(answered.as_ref().ok().map(|it| &it.reply));
        }
        answered
    }

    /// The tools that its client is shown.
    pub fn tools(&self) -> Result<Vec<ToolInfo>> {
        block_in_place(|| self.with_deployment(|deployment, actor| tools::shown(self, deployment, actor)))
    }

    /// That of a component's or a child server's tool which its client is shown. It does not block.
    pub fn input_schema(&self, tool: &str) -> Option<Value> {
        let deployment = self.home.loaded_deployment().filter(|_| !self.is_compact)?;
        let tool = deployment
            .tool(tool)
            .filter(|tool| tool.component.kind != Kind::Job && self.may_call(tool, &deployment))?;
        Some(tool.declared.input_schema.clone())
    }

    /// Those of its patterns that select none of its tools.
    pub fn idle_patterns(&self) -> Result<Vec<String>> {
        block_in_place(|| self.with_deployment(|deployment, actor| tools::idle_patterns(self, deployment, actor)))
    }

    pub fn prompts(&self) -> Result<Vec<PromptInfo>> {
        block_in_place(|| self.with_deployment(|deployment, actor| tools::prompts(self, deployment, actor)))
    }

    /// The description and the text of a prompt. One without text is computed, by a call under its name.
    pub fn prompt(&self, name: &str) -> Result<(String, Option<String>)> {
        block_in_place(|| Ok(self.with_deployment(|deployment, actor| tools::prompt(self, deployment, actor, name))??))
    }

    /// The environment that it was made for, also while it is in a test.
    pub fn home(&self) -> &Arc<Environment> {
        &self.home
    }

    pub fn actor(&self) -> String {
        self.memory.lock().actor.clone()
    }

    pub fn is_compact(&self) -> bool {
        self.is_compact
    }

    /// The run that the connection last worked on.
    pub fn following(&self) -> Option<String> {
        self.memory.lock().following.as_ref().map(|following| following.run.clone())
    }

    /// Rises when a call of the connection's own has changed the tools that it is offered.
    pub fn offer_version(&self) -> u64 {
        self.memory.lock().offer_version
    }

    /// A job passes, so that the gate can say why it is refused.
    pub(crate) fn may_call(&self, tool: &Tool, deployment: &Deployment) -> bool {
        let is_withheld = tool.component.service.is_some() && tool.component.kind == Kind::Job;
        self.selection.has_tool(tool, deployment)
            && (self.is_an_operators || !(tool.declared.operator_only || is_withheld))
    }

    /// The environment that its calls go to.
    pub(crate) fn environment(&self, memory: &Memory) -> Arc<Environment> {
        memory.test.as_ref().map_or(&self.home, |test| &test.environment).clone()
    }

    fn with_deployment<T>(&self, read: impl FnOnce(&Deployment, &Actor) -> T) -> Result<T> {
        let memory = self.memory.lock().clone();
        let deployment = self.environment(&memory).offered_deployment()?;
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
