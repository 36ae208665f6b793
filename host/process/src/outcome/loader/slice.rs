//! Reads one slice. Its scenarios, triggers, jobs and inputs each have a file beside this one.

use serde_json::json;

use super::Context;
use super::report::Report;
use crate::outcome::catalog::Names;
use crate::outcome::document::{self, Text};
use crate::outcome::lookup::FactPath;
use crate::outcome::prompts::PromptFile;
use crate::{Dialect, Job, Kind, Slice, Written};

pub(super) struct SliceReader<'r, 'a> {
    pub context: &'r Context<'a>,
    pub written: &'a document::Slice,
    pub kind: Kind,
    pub report: &'r mut Report<'a>,
    /// The facts that its rules, formulas and arguments have read so far.
    pub reads: Names,
}

impl<'r, 'a> SliceReader<'r, 'a> {
    pub fn new(context: &'r Context<'a>, written: &'a document::Slice, report: &'r mut Report<'a>) -> Self {
        report.slice = Some(written.name.or(&written.id));
        let kind = match written.interface {
            None => Kind::Automated,
            Some(_) if written.command.is_none() && written.own_outcomes().next().is_none() => Kind::View,
            Some(_) => Kind::Interface,
        };
        Self { context, written, kind, report, reads: Names::default() }
    }

    pub fn read(mut self, position: usize, prompt: Option<&PromptFile>) -> Slice {
        let (written, catalog) = (self.written, &self.context.catalog);
        let mut slice = self.identity(position, prompt);
        let mut scenarios = self.scenarios();
        slice.triggers = self.triggers(&mut scenarios, prompt.map_or(&[], |prompt| &prompt.header.triggers));
        slice.scenarios = scenarios.into_iter().map(|read| read.scenario).collect();

        let given = slice.scenarios.iter().flat_map(|scenario| &scenario.given).map(String::as_str);
        let carried = catalog.carried_by(given.chain(slice.listens_to()));
        slice.jobs = self.jobs(&slice.scenarios, &carried);
        if self.kind == Kind::Interface {
            slice.facts = self.inputs(&slice, &carried);
        }

        let mut scope = catalog.names_of(written.declared_facts());
        scope.extend(carried.iter().chain(self.reads.iter()).chain(slice.jobs.iter().flat_map(Job::products)));
        slice.scope = Some(scope.into_vec());
        slice.prompt = match prompt.filter(|prompt| !prompt.body.trim().is_empty()) {
            Some(prompt) => self.body_of(prompt),
            None => plain_prompt(&slice),
        };
        slice
    }

    /// A stale prompt may tell an agent to log an event that the model no longer has, which would start nothing.
    fn body_of(&self, prompt: &PromptFile) -> String {
        let own = self.written.own_outcomes().map(document::Outcome::event).collect::<Names>().into_vec();
        let is_stale = |event: &&String| !self.context.publishers.contains_key(&crate::names::kebab(event));
        match (prompt.header.publishes.as_ref().filter(is_stale), &own[..]) {
            (Some(stale), [only]) => prompt
                .body
                .split_inclusive('\n')
                .map(|line| match line.trim().strip_prefix("type:").map(str::trim) == Some(stale) {
                    true => format!("{}: {only}\n", line.split(':').next().unwrap_or_default()),
                    false => line.to_owned(),
                })
                .collect(),
            _ => prompt.body.into(),
        }
    }

    /// The slice with its names, description and role, and nothing yet of what it does.
    fn identity(&self, position: usize, prompt: Option<&PromptFile>) -> Slice {
        let (written, process) = (self.written, self.context.process);
        let name = written.name.to_string();
        let header = prompt.map(|prompt| &prompt.header);
        let header_name = header.and_then(|header| header.name.as_deref());
        let skill_id = header.and_then(|header| header.skill_id.as_deref());
        let numbered = format!("slice-{}-{name}", written.number(position));
        let usual_name = if self.context.dialect == Dialect::OutcomeModel { &numbered } else { &name };
        let aliases = [header_name, Some(&numbered), written.id.filled(), skill_id];
        let description = header
            .and_then(|header| header.description.as_deref())
            .or_else(|| written.interface.as_ref()?.description.filled());
        Slice {
            aliases: aliases.into_iter().flatten().filter(|alias| *alias != name).collect::<Names>().into_vec(),
            tool_name: skill_id.map_or_else(|| format!("{process}--{}", header_name.unwrap_or(usual_name)), Into::into),
            description: description.map_or_else(|| format!("The {name} step of {process}."), Into::into),
            hidden: written.hidden,
            kind: self.kind,
            role: written.role.filled().map(str::to_lowercase),
            name,
            written: self.places(prompt),
            ..Slice::default()
        }
    }

    fn places(&self, prompt: Option<&PromptFile>) -> Written {
        let (written, report) = (self.written, &*self.report);
        let given = written.scenarios.iter().flat_map(|scenario| scenario.given.iter());
        Written {
            file: report.file.path.clone(),
            line: report.line(&written.name),
            given: given.map(|outcome| (outcome.event(), report.line(&outcome.name))).collect(),
            role: report.line(&written.role),
            prompt: prompt.map(|prompt| prompt.path.into()),
            ..Written::default()
        }
    }

    /// The name of the fact with this id. An unknown id is a warning, and is taken for a name.
    pub fn fact_with_id(&mut self, id: &str, at: &Text, location: &str) -> String {
        let catalog = &self.context.catalog;
        catalog.with_id(id).map(Into::into).unwrap_or_else(|| {
            self.unknown_fact(id, at, location);
            catalog.called(id).unwrap_or(id).into()
        })
    }

    /// Records that `paths` are read, and warns of those whose fact is declared nowhere.
    pub fn note_reads(&mut self, paths: Vec<&FactPath>, at: &Text, location: &str) {
        for path in paths {
            if self.context.catalog.called(&path.fact).is_none() {
                self.unknown_fact(&path.fact, at, location);
            }
            self.reads.insert(&path.fact);
        }
    }

    pub fn unknown_fact(&mut self, id: &str, at: &Text, location: &str) {
        let message = format!("{location} refers to \"{id}\", which is no fact's id, so it is looked up as a name.");
        self.report.warn(at, message, "Use the id of a declared fact, or add this one to the slice's \"facts\".");
        self.report.unknown_facts.push(json!({ "sliceName": &*self.written.name, "location": location, "factId": id }));
    }
}

fn plain_prompt(slice: &Slice) -> String {
    let bullet = |name: &String| format!("\n- `{name}`");
    let (task, facts): (_, String) = match slice.kind {
        Kind::Interface => (
            format!("Call `complete-slice` with the sliceId `{}`.", slice.name),
            slice.facts.iter().map(|fact| bullet(&fact.name)).collect(),
        ),
        Kind::View => {
            ("Show the user where the run stands.".into(), slice.scope.iter().flatten().map(bullet).collect())
        }
        Kind::Automated => ("The host runs this step.".into(), String::new()),
    };
    let heading = if facts.is_empty() { "" } else { " The facts are:\n" };
    format!("# {}\n\n{}\n\n{task}{heading}{facts}", slice.name, slice.description)
}
