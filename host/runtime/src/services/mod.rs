//! An environment's services: each is a replica component with a store of its own, or the real thing behind it.

mod faults;
pub mod git;
mod requests;
mod routing;
mod seeding;
pub(crate) mod template;
mod views;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_git::Staged;
use stagehost_process::Problem;
use stagehost_process::names::did_you_mean;
use stagehost_sandbox::grants::HostRule;
use stagehost_sandbox::{Aftermath, CallStart, Declared, Effects, Installed, Outside, Tool, ToolEffect, ToolError};
use stagehost_store::View;

pub use faults::{Fault, FaultRule, Faults};
pub use requests::{ServiceRequest, ServiceResponse};
pub(crate) use routing::Routing;

use crate::calls::{Flight, Via};
use crate::deployment::Deployment;
use crate::state::keys;
use crate::{Connection, Environment, Reply, Result, refuse};

/// What a service's id has in front among the components of a deployment, and so in the keys of its state.
pub(crate) const PREFIX: &str = "service:";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Service {
    pub id: String,
    /// The name of its replica component.
    pub plugin: String,
    /// Whether agents are offered its tools.
    pub is_offered: bool,
    pub live: Option<Live>,
    /// Until its store has been filled, which waits for a host that has its plugin.
    pub seed: Option<Seed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seed {
    /// `$seed` or `$import`.
    pub operation: String,
    pub input: Value,
    /// Where it was written, for its errors.
    pub origin: String,
    /// The template, until the seed is stored.
    #[serde(skip)]
    pub text: Option<Arc<str>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Live {
    pub url: String,
    /// The variable that holds it.
    pub secret: Option<String>,
    pub user: Option<String>,
}

/// A call to a service that does not come as one of its tools.
#[derive(Debug, Clone)]
pub(crate) struct ServiceCall {
    /// What the gate and the journal call it, after the service's prefix.
    pub name: String,
    /// What the replica calls it.
    pub operation: String,
    pub effect: ToolEffect,
    pub arguments: Value,
    /// For the replica's context, if it came as an HTTP request.
    pub http: Value,
    /// The run and slice of the connector's call that sent it.
    pub within: Option<(String, String)>,
}

impl Service {
    /// For a service whose replica is none of `replicas`: a warning, or an error if its environment `is_new`.
    pub(crate) fn missing<'a>(&self, replicas: impl Iterator<Item = &'a str>, is_new: bool) -> Result<Problem> {
        let Self { id, plugin, seed, .. } = self;
        let fix = format!("Drop one in as connectors/{plugin}.wasm.{}", did_you_mean(plugin, replicas));
        let (file, line) = seed.as_ref().map_or(("connectors", 1), Seed::place);
        let message = format!("there is no replica \"{plugin}\" for the service {id}");
        match is_new {
            true => Err(Problem::error(file, line, message, fix).into()),
            false => Ok(Problem::warning(file, line, format!("{message}, so that is not served"), fix)),
        }
    }
}

impl Live {
    pub(crate) fn new(url: String, secret: Option<String>, user: Option<String>) -> Result<Self, String> {
        let live = Self { url: url.trim().trim_end_matches('/').to_owned(), secret, user };
        let is_a_name =
            |name: &String| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !live.url.starts_with("http") || live.url.contains(['*', ' ', '@', '?', '#']) || live.origin().is_none() {
            Err("its url is not one such as \"https://api.example.com\"".into())
        } else if !live.secret.iter().all(is_a_name) {
            Err("its secret is the name of a variable in .env, such as \"API_TOKEN\"".into())
        } else {
            Ok(live)
        }
    }

    /// All that it is granted.
    pub(crate) fn origin(&self) -> Option<HostRule> {
        self.url.clone().try_into().ok()
    }
}

/// `None` if the environment has never been given any.
pub(crate) fn stored(view: &dyn View) -> Result<Option<Vec<Service>>> {
    Ok(view.json(keys::SERVICES)?)
}

/// Whether it is a service, and not a live one.
pub(crate) fn is_a_replica(component: &Installed) -> bool {
    component.service.as_ref().is_some_and(|service| service.context["live"].is_null())
}

/// An operation of a service as a tool, under the name that the deployment has for it if it has one.
pub(crate) fn tool_of(service: &Arc<Installed>, name: &str, operation: &str, effect: ToolEffect) -> Tool {
    let prefix = service.service.as_ref().map_or("", |binding| &binding.prefix);
    let declared =
        Declared { name: format!("{prefix}{operation}"), input_schema: json!({}), effect, ..Declared::default() };
    Tool { name: format!("{prefix}{name}"), declared, component: service.clone() }
}

/// A refusal by the host, in the form that a service's own have.
pub(crate) fn in_a_services_form(mut reply: Reply) -> Reply {
    if let Some(message) = reply.body["error"].as_str().filter(|_| reply.is_error) {
        reply.body["error"] = match message.starts_with("Argument") {
            true => json!({ "type": "invalid_arguments", "message": message }),
            false if reply.body.get("inDoubt").is_some() => json!({ "type": "in_doubt", "message": message }),
            false if message.contains(" was stopped: ") || message.starts_with("Nothing was written.") => {
                json!({ "type": "service_error", "status": 500, "message": message })
            }
            false => json!({ "type": "forbidden", "status": 403, "message": message }),
        };
    }
    reply
}

impl Deployment {
    /// A service that is a replica, as only those have routes and repositories here.
    pub(crate) fn replica(&self, id: &str) -> Result<&Arc<Installed>> {
        match self.services.get(id) {
            Some(service) if is_a_replica(service) => Ok(service),
            Some(_) => refuse(format!("The service {id} is live, so its API is at its own URL.")),
            None if self.services.is_empty() => refuse("This environment has no services. Give it a template."),
            None => {
                let ids = self.services.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                refuse(format!("This environment has no service \"{id}\". It has {ids}."))
            }
        }
    }
}

impl Connection {
    /// Takes the call path, so it is gated and journaled. A refusal has a service's form.
    pub(crate) fn call_service(&self, id: &str, call: ServiceCall) -> Result<Reply> {
        self.call_service_with(id, call, None)
    }

    fn call_service_with(&self, id: &str, call: ServiceCall, pushed: Option<Arc<Staged>>) -> Result<Reply> {
        let memory = self.memory.lock().clone();
        let environment = self.environment(&memory);
        let deployment = environment.deployment(&*environment.store.read()?)?;
        let ServiceCall { name, operation, effect, arguments, http, within } = call;
        let tool = tool_of(deployment.replica(id)?, &name, &operation, effect);
        let via = Via::Service { id: id.to_owned(), name, operation, effect, http, within };
        let flight = Flight::direct(&environment, &memory.actor, &tool.name, arguments)?;
        Ok(in_a_services_form(flight.via(via).with_pushed(pushed).run()?.0))
    }
}

impl Environment {
    /// Runs an operation off the call path, at a fixed time: nothing is journaled or written unless the caller commits it.
    fn ask(
        &self,
        deployment: &Arc<Deployment>,
        tool: &Tool,
        input: &Value,
    ) -> Result<(Result<Value, ToolError>, Aftermath)> {
        let start = CallStart {
            clock: crate::conditions::EPOCH,
            seed: String::new(),
            context: json!({ "actor": crate::OWNER }),
        };
        let (answer, aftermath) =
            Effects::new(self.world(deployment.clone(), Outside::None), start, None).call(tool, input);
        match answer {
            Err(stagehost_sandbox::Stop::Store(error)) => Err(error.into()),
            Err(stop) => Ok((Err(ToolError::new(format!("The replica was stopped: {stop}."))), aftermath)),
            Ok(answer) => Ok((answer, aftermath)),
        }
    }
}
