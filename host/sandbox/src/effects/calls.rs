//! Calls a tool: for the host, or for a job that is itself being called.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use stagehost_store::{EffectKind, Sqlite};
use wildmatch::WildMatch;

use super::{Aftermath, Asker, CallStart, Effects, Outside, Setback, World};
use crate::engine::DEEPEST_CALL;
use crate::grants::Grants;
use crate::{Component, Folder, Installed, Kind, Sandbox, Stop, Tool, ToolEffect, ToolError, Toolbox, instance};

/// What a tool said, unless the host stopped it.
type Answer = Result<Result<Value, ToolError>, Stop>;

impl Effects {
    /// Runs `tool` on a fresh instance. Blocks until it ends, which its time limit bounds.
    pub fn call(self: Box<Self>, tool: &Tool, arguments: &Value) -> (Answer, Aftermath) {
        let (answer, effects) = self.call_within(tool, arguments, None);
        (answer, effects.finish())
    }

    pub(crate) fn call_within(
        mut self: Box<Self>,
        tool: &Tool,
        arguments: &Value,
        deadline: Option<Instant>,
    ) -> (Answer, Box<Self>) {
        let (held_before, component) = (self.held.clone(), &tool.component);
        self.depth += 1;
        let (answer, mut effects) =
            instance::run(self, (component, tool.declared.effect), deadline, async |guest, store| {
                guest.stagehost_component_tools().call_call(store, &tool.declared.name, &arguments.to_string()).await
            });
        effects.depth -= 1;
        let (limit, secrets) = (component.grants.limits.output, effects.secrets(component));
        let answer = answer.and_then(|answer| match answer {
            Ok(text) | Err(text) if text.len() as u64 > limit.0 => Err(Stop::Output(limit)),
            Ok(text) => Ok(serde_json::from_str(&secrets.scrub_text(text))
                .map_err(|error| ToolError::new(format!("{} gave a result that is not JSON: {error}.", tool.name)))),
            Err(text) => {
                let text = secrets.scrub_text(text);
                Ok(Err(serde_json::from_str(&text).unwrap_or_else(|_| ToolError::new(text))))
            }
        });
        if !matches!(answer, Ok(Ok(_))) {
            effects.held = held_before;
        }
        (answer, effects)
    }

    /// The tool that a job asks for and its arguments, if the job may call it.
    pub(crate) fn admit_call(
        &mut self,
        asker: Asker<'_>,
        name: &str,
        arguments: &str,
    ) -> Result<(Arc<Tool>, Value), Setback> {
        let (caller, what) = (asker.component, (EffectKind::Call, name));
        let refusal = if caller.kind != Kind::Job {
            Some(format!("{} is not a job, and only a job may call tools.", caller.name))
        } else if !caller.grants.tools.call.iter().any(|pattern| WildMatch::new(pattern).matches(name)) {
            Some(format!(
                "{0} may not call {name}. To allow it, add to connectors/{0}.toml:\n[tools]\ncall = [{1}]",
                caller.name,
                json!(name)
            ))
        } else {
            (self.depth >= DEEPEST_CALL).then(|| format!("Jobs may call one another only {DEEPEST_CALL} deep."))
        };
        if let Some(message) = refusal {
            return Err(self.refuse(what, "denied", message));
        }
        let parsed = serde_json::from_str(arguments).map_err(|error| format!("The arguments are not JSON: {error}."));
        let prepared =
            parsed.and_then(|mut arguments| Ok((self.world.toolbox.prepare(name, &mut arguments)?, arguments)));
        let (tool, arguments) = prepared.map_err(|message| self.refuse(what, "invalid", message))?;
        if tool.declared.effect != ToolEffect::Read {
            self.refuse_if_it_only_reads(asker, what)?;
        }
        self.traffic += arguments.to_string().len();
        self.note(EffectKind::Call, json!({ "tool": name, "component": tool.component.code.digest }), Value::Null);
        Ok((tool, arguments))
    }

    /// A component's answer to `tools.list`, from an instance that has no grants and an empty store.
    pub(crate) fn list(sandbox: &Arc<Sandbox>, code: &Arc<Component>) -> Result<String, String> {
        struct NoTools;
        impl Toolbox for NoTools {
            fn prepare(&self, name: &str, _: &mut Value) -> Result<Arc<Tool>, String> {
                Err(format!("{name} cannot be called while tools are being listed."))
            }
        }
        sandbox.link(code)?;
        let world = World {
            sandbox: sandbox.clone(),
            store: Arc::new(Sqlite::in_memory().map_err(|error| error.to_string())?),
            folder: Arc::new(Folder::default()),
            writes_folder: false,
            outside: Outside::None,
            variables: Arc::default(),
            toolbox: Arc::new(NoTools),
        };
        let unknown = Installed {
            name: "component".into(),
            kind: Kind::Connector,
            grants: Grants::default(),
            code: code.clone(),
        };
        let effects = Self::new(world, CallStart::default(), None);
        let (listing, _) =
            instance::run(effects, (&Arc::new(unknown), ToolEffect::Read), None, async |guest, store| {
                guest.stagehost_component_tools().call_list(store).await
            });
        listing.map_err(|stop| format!("it could not list its tools: {stop}"))
    }
}
