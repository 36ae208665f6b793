//! Reads a slice's queries and its command, or the later form's automation, into jobs.

use serde_json::Value;

use super::scenarios::is_blank;
use super::slice::SliceReader;
use crate::outcome::catalog::Names;
use crate::outcome::document::{self, Step, Text};
use crate::outcome::job::{Argument, MappedJob, OLD_LOOKUP, Output, RECORD, RETURNS};
use crate::outcome::lookup::{FactPath, text_of};
use crate::{Action, Job, Kind, Scenario};

#[derive(Clone, Copy)]
enum Mode {
    Job,
    Instruction,
    Passthrough,
}

const MODES: [(&str, Mode); 3] =
    [("job", Mode::Job), ("instruction", Mode::Instruction), ("passthrough", Mode::Passthrough)];

/// A step that does something, once its mode has been applied.
struct Task<'a> {
    step: &'a Step,
    work: Work<'a>,
    is_query: bool,
    location: String,
}

enum Work<'a> {
    Call(&'a document::Job),
    Ask(&'a Text),
}

impl<'a> SliceReader<'_, 'a> {
    /// `carried` are the facts of the slice's given events.
    pub(super) fn jobs(&mut self, scenarios: &[Scenario], carried: &Names) -> Vec<Job> {
        let tasks = self.tasks();
        if self.kind == Kind::Automated && self.written.scenarios.is_empty() && !tasks.is_empty() {
            let message = "An automation with no scenarios publishes its outcomes and runs none of its jobs.";
            self.report.warn(&self.written.name, message, "Add a scenario with a \"given\" and a \"then\".");
            return Vec::new();
        }
        // A job that does not say where its result goes must not overwrite a fact that has another source.
        let mut spoken_for = self.context.catalog.names_of(self.written.interface_facts());
        spoken_for.extend(carried.iter().chain(calculated_wherever_published(scenarios).iter()));
        let mut jobs = Vec::new();
        for task in tasks {
            let open = self.open_facts(&task, carried, &spoken_for);
            let line = self.report.line(match task.work {
                Work::Call(job) => job.layers().fold(&job.tool_id, |at, layer| at.or(&layer.tool_id)),
                Work::Ask(text) => text,
            });
            let (name, action) = match task.work {
                Work::Call(job) => {
                    let name = job.layers().find_map(|layer| layer.name.filled());
                    (name, self.mapped_job(job, &open, &task.location).map(Action::Mapped))
                }
                Work::Ask(text) => (None, self.instruction(text, &task, open)),
            };
            let Some(action) = action else { continue };
            let name = name.or(task.step.name.filled()).unwrap_or(&task.location).into();
            let job = Job { name, is_query: task.is_query, retries: 0, action, line };
            spoken_for.extend(job.products());
            jobs.push(job);
        }
        jobs
    }

    fn tasks(&mut self) -> Vec<Task<'a>> {
        let written = self.written;
        let mut tasks = Vec::new();
        for (index, step) in written.queries.iter().enumerate() {
            let work = self.work(&step.mode, step.any_job(), step.text.or(&step.instruction));
            tasks.extend(work.map(|work| Task { step, work, is_query: true, location: format!("queries[{index}]") }));
        }
        tasks.extend(self.main_task());
        tasks
    }

    /// What the later form's automation does, else what the command does.
    fn main_task(&mut self) -> Option<Task<'a>> {
        let (automation, command) = (self.written.automation.as_ref(), self.written.command.as_ref());
        let command_works = command.is_some_and(|step| step.any_job().is_some() || !step.instruction.is_empty());
        let later = automation.filter(|step| {
            step.linked_job().is_some() || !step.instruction.is_empty() || !step.mode.is_empty() && !command_works
        });
        let (step, job, location) = match later {
            // Without a mode beside it, an automation's flat `job` is the old form's unused copy.
            Some(step) if step.mode.is_empty() => (step, step.linked_job(), "automation"),
            Some(step) => (step, step.any_job(), "automation"),
            None => (command?, command?.any_job(), "command"),
        };
        let mode = automation.map_or(&step.mode, |automation| automation.mode.or(&step.mode));
        let work = self.work(mode, job, &step.instruction)?;
        Some(Task { step, work, is_query: false, location: location.into() })
    }

    fn work(&mut self, mode: &Text, job: Option<&'a document::Job>, instruction: &'a Text) -> Option<Work<'a>> {
        let (call, ask) = (job.map(Work::Call), instruction.filled().map(|_| Work::Ask(instruction)));
        let work = match self.report.choose("mode", mode, &MODES) {
            None => return call.or(ask),
            Some(Mode::Passthrough) => return None,
            Some(Mode::Job) => call,
            Some(Mode::Instruction) => ask,
        };
        if work.is_none() {
            let message = format!("The mode is \"{0}\", but there is no {0}, so nothing is run.", &**mode);
            self.report.warn(mode, message, "Add it, or set the mode to \"passthrough\".");
        }
        work
    }

    /// The facts that a task fills when it names none, likeliest first.
    fn open_facts(&self, task: &Task, carried: &Names, spoken_for: &Names) -> Vec<String> {
        let (written, catalog) = (self.written, &self.context.catalog);
        let without = |facts: Names, taken: &Names| -> Vec<String> {
            facts.into_vec().into_iter().filter(|fact| !taken.contains(fact)).collect()
        };
        let automation = written.automation.iter().filter(|_| !task.is_query);
        let declared = automation.chain([task.step]).flat_map(|step| step.output_facts.iter());
        let own = || catalog.names_of(task.step.facts.iter());
        let published = catalog.names_of(written.own_outcomes().flat_map(|outcome| outcome.facts.iter()));
        let (first, second) = match (task.is_query, &task.work) {
            (true, Work::Ask(_)) => (without(own(), carried), own().into_vec()),
            (true, Work::Call(_)) => (without(own(), carried), without(published, spoken_for)),
            (false, _) if self.kind == Kind::Automated => (without(published, spoken_for), without(own(), spoken_for)),
            (false, _) => (without(published, spoken_for), Vec::new()),
        };
        [catalog.names_of(declared).into_vec(), first, second]
            .into_iter()
            .find(|facts| !facts.is_empty())
            .unwrap_or_default()
    }

    fn instruction(&mut self, text: &Text, task: &Task, outputs: Vec<String>) -> Option<Action> {
        if outputs.is_empty() {
            let message = format!("The instruction in {} has no fact to fill, so it is not run.", task.location);
            self.report.warn(text, message, "List the facts that it gives in \"outputFacts\".");
            return None;
        }
        Some(Action::Instruction { text: text.to_string(), outputs })
    }

    fn mapped_job(&mut self, job: &document::Job, open: &[String], location: &str) -> Option<MappedJob> {
        let Some(tool) = job.layers().map(|layer| &layer.tool_id).find(|tool| !tool.is_empty()) else {
            let at = job.layers().fold(&job.name, |at, layer| at.or(&layer.name));
            self.report.error(at, format!("The job in {location} has no \"toolId\"."), "Name the tool that it calls.");
            return None;
        };
        let mut mapped = MappedJob {
            tool: tool.to_string(),
            arguments: self.arguments(job, tool, location),
            output: Output::Discarded,
        };

        let catalog = &self.context.catalog;
        let inputs: Names = mapped.reads().iter().map(|path| &path.fact).collect();
        let returned = job.layers().find_map(|layer| catalog.name_of(layer.returned_fact.as_ref()?));
        let returned = returned.or_else(|| open.iter().map(String::as_str).find(|fact| !inputs.contains(fact)));
        let mappings: Vec<(String, FactPath)> = entries(job, |layer| &layer.output_mappings)
            .filter_map(|(field, target)| {
                Some((field.clone(), self.mapped_fact(target, tool, &format!("{location}.outputMappings.{field}"))?))
            })
            .collect();
        if !mappings.is_empty() {
            mapped.output = Output::Mapped(mappings);
        } else if let Some(fact) = returned {
            mapped.output = Output::Returned(fact.into());
        }

        let mut dynamic = job.layers().flat_map(|layer| layer.dynamic_params.iter());
        let wants_returns = mapped.tool == OLD_LOOKUP || dynamic.any(|name| name == RETURNS);
        if wants_returns && mapped.arguments.iter().all(|(name, _)| name != RETURNS) {
            mapped.arguments.push((RETURNS.into(), Argument::Constant(returned.unwrap_or(RECORD).into())));
        }
        Some(mapped)
    }

    fn arguments(&mut self, job: &document::Job, at: &Text, location: &str) -> Vec<(String, Argument)> {
        let mut arguments = Vec::new();
        let is_set = |(name, value): &(&String, &Value)| *name != RETURNS || !is_blank(value);
        for (name, written) in entries(job, |layer| &layer.static_params).filter(is_set) {
            let location = format!("{location}.staticParams.{name}");
            match Argument::parse(written, &self.context.catalog) {
                Ok(argument) => {
                    self.note_reads(argument.reads(), at, &location);
                    arguments.push((name.clone(), argument));
                }
                Err(reason) => self.report.error(at, format!("{location} is too large: {reason}."), "Shorten it."),
            }
        }
        for (name, source) in entries(job, |layer| &layer.input_mappings) {
            if let Some(path) = self.mapped_fact(source, at, &format!("{location}.inputMappings.{name}")) {
                self.reads.insert(&path.fact);
                arguments.push((name.clone(), Argument::Fact(path)));
            }
        }
        arguments
    }

    /// Reads `"ID"`, `"@fact"`, `"@fact.field"` or `{factId, factName, fieldName}`. `None` if it is blank.
    fn mapped_fact(&mut self, written: &Value, at: &Text, location: &str) -> Option<FactPath> {
        let catalog = &self.context.catalog;
        let filled = |value: &Value| Some(text_of(value).trim().to_owned()).filter(|text| !text.is_empty());
        let path = if written.is_object() {
            let (id, name) = (filled(&written["factId"]), filled(&written["factName"]));
            let known = id.as_deref().and_then(|id| catalog.with_id(id));
            let fact = known.or(name.as_deref()).or(id.as_deref())?;
            FactPath::new(catalog.called(fact).unwrap_or(fact), filled(&written["fieldName"]).as_deref())
        } else {
            catalog.path(&filled(written)?)
        };
        if catalog.called(&path.fact).is_none() {
            self.unknown_fact(&path.fact, at, location);
        }
        Some(path)
    }
}

/// The entries of one of a job's maps: the job's own, then those of the link around it, which so win.
fn entries(
    job: &document::Job,
    map: fn(&document::Job) -> &Option<crate::Facts>,
) -> impl Iterator<Item = (&String, &Value)> {
    job.layers().collect::<Vec<_>>().into_iter().rev().flat_map(map).flatten()
}

fn calculated_wherever_published(scenarios: &[Scenario]) -> Names {
    let facts = || scenarios.iter().flat_map(|scenario| &scenario.then).flat_map(|outcome| &outcome.facts);
    let passed_on: Names = facts().filter(|fact| fact.calculated.is_none()).map(|fact| &fact.name).collect();
    facts().map(|fact| &fact.name).filter(|name| !passed_on.contains(name)).collect()
}
