//! Takes the steps of an example, as the calls that its actors would make.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use stagehost_process::Facts;
use stagehost_process::example::{Act, Example, Step};
use stagehost_process::expression::Scope;
use stagehost_process::run::Run;

use super::judging::Aftermath;
use super::{Failure, Reached};
use crate::check::Workbench;
use crate::state::{events_back_from, load_run};
use crate::{Connection, ConnectionOptions, Environment, OWNER, Reply, Result};

/// The id of the run that a step belongs to unless it names another.
const RUN: &str = "example";
const PATIENCE: Duration = Duration::from_secs(60);

struct Performance<'a> {
    workbench: &'a Workbench,
    environment: Arc<Environment>,
    process: &'a str,
    /// The results that steps have kept.
    kept: Facts,
}

impl Workbench {
    pub(super) fn run_example(&self, process: &str, example: &Example, reached: &mut Reached) -> Result<Vec<Failure>> {
        let (environment, script) = self.stage(process, example)?;
        let mut performance = Performance { workbench: self, environment, process, kept: Facts::new() };
        let mut failures = Vec::new();
        script.add(&example.answers);
        for step in &example.steps {
            script.add(&step.answers);
            let unmet = performance.take(step)?;
            let unused = script.withdraw(step.answers.len());
            // Each of these explains those after it.
            let kinds = [script.take_unanswered(step.line), unmet, unused];
            failures = kinds.into_iter().find(|failures| !failures.is_empty()).unwrap_or_default();
            if !failures.is_empty() {
                break;
            }
        }
        reached.append(&mut script.reached.lock());
        Ok(if failures.is_empty() { script.withdraw(example.answers.len()) } else { failures })
    }
}

impl Performance<'_> {
    fn take(&mut self, step: &Step) -> Result<Vec<Failure>> {
        let id = step.run.as_deref().unwrap_or(RUN);
        let before = self.run(id)?;
        let input =
            match step.input.render(Scope { facts: &self.names(&before), args: None, now: self.environment.now() }) {
                Ok(input) => input,
                Err(why) => return Ok(vec![Failure::new(step.line, "what the step hands in", "a value", why)]),
            };
        let mut reply = match &step.act {
            Act::Complete(slice) => {
                let slice = if slice.contains("--") { slice.clone() } else { format!("{}--{slice}", self.process) };
                self.call(step, "complete-slice", json!({ "sessionId": id, "sliceId": slice, "facts": input }))?
            }
            Act::Publish(event) => {
                let arguments = json!({ "sessionId": id, "type": event, "source": self.process, "payload": input });
                self.call(step, "log-event-to-bus", arguments)?
            }
            Act::Call(tool) => self.call(step, tool, input)?,
            Act::Advance(length) => self.environment.advance(OWNER, length).map(|()| Reply::success(json!({})))?,
        };
        self.environment.work_off_the_line(PATIENCE)?;
        if let (Act::Call(name), false) = (&step.act, reply.is_error)
            && let Some(tool) = self.environment.loaded_deployment().and_then(|it| it.tool(name).cloned())
        {
            reply.body = tool.for_a_job(reply.body);
        }
        self.kept.extend(step.keep.clone().map(|name| (name, reply.body.clone())));

        let run = self.run(id)?;
        let view = self.environment.store.read()?;
        let events = events_back_from(&*view, run.last_event, before.last_event).map(|event| Ok(event?.name));
        let mut events = events.collect::<Result<Vec<_>>>()?;
        events.reverse();
        let (names, now, root) = (self.names(&run), self.environment.now(), &self.workbench.root);
        Aftermath { step, reply, before, run, events, names, now, view: &*view, root }.failures()
    }

    fn call(&self, step: &Step, tool: &str, arguments: serde_json::Value) -> Result<Reply> {
        let options = ConnectionOptions { actor: step.actor.clone(), ..ConnectionOptions::default() };
        let connection = Connection::new(&self.environment, &options)?;
        Ok(self.workbench.reactor.block_on(connection.call(tool, arguments)))
    }

    fn run(&self, id: &str) -> Result<Run> {
        Ok(load_run(&*self.environment.store.read()?, id)?.unwrap_or_default())
    }

    /// What `${...}` in a step can name.
    fn names(&self, run: &Run) -> Facts {
        run.facts.clone().into_iter().chain(self.kept.clone()).collect()
    }
}
