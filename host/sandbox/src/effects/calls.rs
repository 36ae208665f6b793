//! Calls a tool: for the host, or for a job that is itself being called.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use stagehost_store::{EffectKind, Sqlite};
use wildmatch::WildMatch;

use super::{Aftermath, Asker, CallStart, Effects, Outside, Setback, World};
use crate::bindings::JobIndices;
use crate::engine::{DEEPEST_CALL, Exports, Linked};
use crate::foreign::Functions;
use crate::grants::{Grants, Missing};
use crate::{Code, Component, Folder, Installed, Kind, Sandbox, Stop, Tool, ToolEffect, ToolError, Toolbox, instance};

/// What a tool said, unless the host stopped it.
pub(super) type Answer = Result<Result<Value, ToolError>, Stop>;

/// A tool, its arguments, and the deadline of the job that calls it.
type Call<'a> = (&'a Tool, &'a Value, Option<Instant>);

impl Effects {
    /// Runs `tool` on a fresh instance. Blocks until it ends, which its time limit bounds.
    pub fn call(self: Box<Self>, tool: &Tool, arguments: &Value) -> (Answer, Aftermath) {
        let (mut answer, mut effects) = self.call_within(tool, arguments, None);
        if effects.has_left_a_write_behind() && !matches!(answer, Err(Stop::InDoubt(_) | Stop::Store(_))) {
            answer = Err(Stop::InDoubt("after a restart it did not come to a write that it had begun before".into()));
        }
        effects.explain(&tool.component, &mut answer);
        (answer, effects.finish())
    }

    pub(crate) fn call_within(
        mut self: Box<Self>,
        tool: &Tool,
        arguments: &Value,
        deadline: Option<Instant>,
    ) -> (Answer, Box<Self>) {
        let Code::Component(code) = &tool.component.code else {
            return (self.call_server(tool, arguments, deadline), self);
        };
        // Before the clock starts: compiling is the host's time, not the component's.
        let linked = match self.world.sandbox.link(code) {
            Ok(linked) => linked,
            Err(why) => return (Err(Stop::Trap(why)), self),
        };
        let held_before = self.held.clone();
        self.depth += 1;
        let (answer, mut effects) = match &linked.exports {
            Exports::Tools(tools) => self.call_tool(linked, tools, (tool, arguments, deadline)),
            Exports::Functions(functions) => self.call_function(linked, functions, (tool, arguments, deadline)),
        };
        effects.depth -= 1;
        effects.is_opaque |= matches!(answer, Err(Stop::Time(_) | Stop::OverQuota(_)));
        if !matches!(answer, Ok(Ok(_))) {
            effects.held = held_before;
        }
        (answer, effects)
    }

    fn call_tool(self: Box<Self>, linked: &Linked, tools: &JobIndices, call: Call<'_>) -> (Answer, Box<Self>) {
        let ((tool, arguments, deadline), component) = (call, &call.0.component);
        let (answer, effects) =
            instance::run(self, (component, linked, tool.declared.effect), deadline, async |instance, store| {
                let guest = tools.load(&mut *store, &instance)?;
                let prefix = component.service.as_ref().map_or("", |service| &service.prefix);
                let name = tool.declared.name.strip_prefix(prefix).unwrap_or_default();
                guest.stagehost_component_tools().call_call(store, name, &arguments.to_string()).await
            });
        let (limit, secrets) = (component.grants.limits.output, effects.secrets(component));
        let answer = answer.and_then(|answer| match answer {
            Ok(text) | Err(text) if text.len() as u64 > limit.0 => Err(Stop::Output(limit)),
            Ok(text) => Ok(serde_json::from_str(&text)
                .map(|result| secrets.scrub_value(result))
                .map_err(|error| ToolError::new(format!("{} gave a result that is not JSON: {error}.", tool.name)))),
            Err(text) => {
                let error = serde_json::from_str(&text).unwrap_or_else(|_| ToolError::new(text));
                let (message, body) = (secrets.scrub_text(error.message), secrets.scrub_value(error.body));
                Ok(Err(ToolError { message, body, ..error }))
            }
        });
        (answer, effects)
    }

    fn call_function(self: Box<Self>, linked: &Linked, functions: &Functions, call: Call<'_>) -> (Answer, Box<Self>) {
        let ((tool, arguments, deadline), component) = (call, &call.0.component);
        let ready = match functions.prepare(&tool.declared.name, arguments) {
            Ok(ready) => ready,
            Err(why) => return (Ok(Err(ToolError::new(why))), self),
        };
        let (returned, effects) =
            instance::run(self, (component, linked, tool.declared.effect), deadline, async |instance, store| {
                ready.call(instance, store).await
            });
        let (limit, secrets) = (component.grants.limits.output, effects.secrets(component));
        let answer = returned.and_then(|(value, is_an_error)| {
            if value.to_string().len() as u64 > limit.0 {
                return Err(Stop::Output(limit));
            }
            let body = secrets.scrub_value(value);
            if !is_an_error {
                return Ok(Ok(body));
            }
            let message = body["err"].as_str().map_or_else(|| body.to_string(), str::to_owned);
            Ok(Err(ToolError { message, retryable: false, body }))
        });
        (answer, effects)
    }

    /// Adds to a failure what the host refused on the way, which WASI's error codes cannot carry.
    fn explain(&mut self, component: &Installed, answer: &mut Answer) {
        if let Ok(Err(error)) = answer
            && self.world.outside == Outside::NotYet
            && component.grants.secrets.keys().any(|name| error.message.contains(name.as_str()))
        {
            const SEALED: &str = "\nThis environment has no secrets until `stagehost env connect`.";
            error.message += SEALED;
            if let Some(Value::String(of_a_service)) = error.body.pointer_mut("/error/message") {
                *of_a_service += SEALED;
            }
        }
        let advice = std::mem::take(&mut self.advice);
        let (message, body) = match answer {
            Ok(Err(error)) => (&mut error.message, Some(&mut error.body)),
            Err(Stop::Trap(why)) => (why, None),
            _ => {
                let tell = |it: &String| tracing::debug!("{}: {}", component.name, instance::for_the_log(it));
                return advice.iter().for_each(tell);
            }
        };
        let misses_a_file =
            ["no such file", "pre-opened", "enoent", "no-entry"].map(|it| message.to_lowercase().contains(it));
        let on_folders = self.advice_on_folders.take().filter(|_| misses_a_file.contains(&true));
        self.is_opaque |= on_folders.is_some() && self.world.share.is_some();
        let advice = if advice.is_empty() { Vec::from_iter(on_folders) } else { advice };
        let unsaid: Vec<String> = advice.into_iter().filter(|advice| !message.contains(advice.as_str())).collect();
        if !unsaid.is_empty() {
            *message = format!("{message}\n{}", unsaid.join("\n"));
            if let Some(Value::Object(body)) = body {
                body.entry("error").or_insert_with(|| message.as_str().into());
            }
        }
    }

    /// The tool that a job asks for and its arguments, if the job may call it.
    pub(crate) fn admit_call(
        &mut self,
        asker: Asker<'_>,
        name: &str,
        arguments: &str,
    ) -> Result<(Arc<Tool>, Value), Setback> {
        let (caller, secrets) = (asker.component, self.secrets(asker.component));
        let name = &secrets.scrub_text(name.to_owned());
        let what = (EffectKind::Call, name.as_str());
        let (is_a_job, tools) = (caller.kind == Kind::Job, &caller.grants.tools);
        let (granted, missing) =
            if is_a_job { (&tools.call, Missing::Tool(name)) } else { (&tools.as_caller, Missing::ToolAsCaller(name)) };
        let refusal = if !is_a_job && granted.is_empty() {
            Some(format!(
                "{} is not a job, and only a job may call tools, unless they are under [tools] as-caller.",
                caller.name
            ))
        } else if !granted.iter().any(|pattern| WildMatch::new(pattern).matches(name)) {
            Some(format!("{} may not call {name}. {}", caller.name, caller.to_allow(missing)))
        } else {
            (self.depth >= DEEPEST_CALL).then(|| format!("Jobs may call one another only {DEEPEST_CALL} deep."))
        };
        if let Some(message) = refusal {
            return Err(self.refuse(what, "denied", message));
        }
        let parsed = serde_json::from_str(arguments).map_err(|error| format!("The arguments are not JSON: {error}."));
        // An exposed secret stays with the component that it was exposed to.
        let parsed = parsed.map(|arguments| secrets.scrub_value(arguments));
        let prepared =
            parsed.and_then(|mut arguments| Ok((self.world.toolbox.prepare(name, &mut arguments)?, arguments)));
        let (tool, arguments) = prepared.map_err(|message| self.refuse(what, "invalid", message))?;
        if !is_a_job {
            self.admit_as_the_caller(&tool).map_err(|message| self.refuse(what, "denied", message))?;
        }
        if tool.declared.effect != ToolEffect::Read {
            self.refuse_if_it_only_reads(asker, what)?;
        }
        self.traffic += arguments.to_string().len();
        self.note(EffectKind::Call, json!({ "tool": name, "component": tool.component.code.digest() }), Value::Null);
        Ok((tool, arguments))
    }

    /// A connector is not a way round the gate: what needs a slice, it calls only when a slice has admitted its own call.
    fn admit_as_the_caller(&self, tool: &Tool) -> Result<(), String> {
        // With this setting the slice is one that an agent has pushed.
        let is_within_a_slice = self.start.context["slice"].is_string() && self.world.outside != Outside::ToolsThatRead;
        let name = &tool.name;
        if is_within_a_slice {
            Ok(())
        } else if tool.component.kind == Kind::Job {
            Err(format!("{name} is for slices alone, so it cannot be called for an actor."))
        } else if self.world.toolbox.needs_a_slice(tool) {
            Err(format!(
                "{name} is gated, so another tool cannot call it for you. Call it yourself while a slice lists it."
            ))
        } else {
            Ok(())
        }
    }

    /// A component's answer to `tools.list`, from an instance that has no grants and an empty store.
    pub(crate) fn list(sandbox: &Arc<Sandbox>, code: &Arc<Component>, tools: &JobIndices) -> Result<String, String> {
        struct NoTools;
        impl Toolbox for NoTools {
            fn prepare(&self, name: &str, _: &mut Value) -> Result<Arc<Tool>, String> {
                Err(format!("{name} cannot be called while tools are being listed."))
            }
        }
        let world = World {
            sandbox: sandbox.clone(),
            store: Arc::new(Sqlite::in_memory().map_err(|error| error.to_string())?),
            folder: Arc::new(Folder::default()),
            writes_folder: false,
            outside: Outside::None,
            variables: Arc::default(),
            servers: Arc::default(),
            share: None,
            gated_refs: Vec::new(),
            toolbox: Arc::new(NoTools),
        };
        let unknown = Arc::new(Installed {
            name: "component".into(),
            kind: Kind::Connector,
            grants: Grants::default(),
            has_policy_file: false,
            code: Code::Component(code.clone()),
            service: None,
        });
        let effects = Self::new(world, CallStart::default(), None);
        let (listing, _) =
            instance::run(effects, (&unknown, sandbox.link(code)?, ToolEffect::Read), None, async |instance, store| {
                tools.load(&mut *store, &instance)?.stagehost_component_tools().call_list(store).await
            });
        listing.map_err(|stop| format!("it could not list its tools: {stop}"))
    }
}
