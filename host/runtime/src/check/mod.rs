//! Checks a project's processes against its tools, gate and actors. The analysis itself is in `stagehost_process`.

mod workbench;

use std::collections::BTreeSet;

use serde::Serialize;
pub use stagehost_process::check::{Fault, Finding, Graph, Note};
use stagehost_process::check::{KnownTool, Report, Surroundings};
use stagehost_process::{Problem, load_folder};
use stagehost_sandbox::{Kind, ToolEffect};
use stagehost_store::{Digest, Sqlite, Store};
use wildmatch::WildMatch;
pub use workbench::Workbench;

use crate::Result;
use crate::deployment::{Deployment, Manifest};
use crate::project::{Project, Settings, Source, read_text};
use crate::services::{Service, template};

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    /// Of each process that loads.
    #[serde(skip)]
    pub graphs: Vec<Graph>,
    #[serde(flatten)]
    pub report: Report,
}

impl Workbench {
    /// Whatever is wrong with the project's files is a finding. It runs no job and starts no server.
    pub fn check(&self) -> Result<Checked> {
        let mut checked = Checked::default();
        let project = match Project::read(&self.root) {
            Ok(project) => project,
            Err(problem) => return Ok(checked.with([problem])),
        };
        let settings = project.settings.clone();
        let services = match settings.template.as_ref().map(|named| template::read(&self.root, named)) {
            Some(Ok(services)) => services,
            Some(Err(problem)) => return Ok(checked.with([problem])),
            None => self.every_service(),
        };
        let draft = self.draft(project, &services)?;
        let tools = self.known_tools(&draft.manifest)?;
        let surroundings = Surroundings {
            tools,
            servers: settings.servers.keys().cloned().collect(),
            actors: settings.actors.clone(),
        };
        for source in &draft.sources {
            checked.add(source, &settings.skills, &surroundings);
        }
        self.check_gate(&settings.gate.tools, &surroundings, &mut checked.report);
        let of_examples = self.examples(&settings).1;
        Ok(checked.with(draft.problems.into_iter().chain(of_examples)))
    }

    /// With no template in the settings, any environment may be made with any of them.
    fn every_service(&self) -> Vec<Service> {
        let replicas = self.shared.library.built_ins().iter().filter(|(built_in, _)| built_in.is_replica);
        let service =
            |name: &str| Service { id: name.into(), plugin: name.into(), is_offered: true, live: None, seed: None };
        replicas.map(|(built_in, _)| service(built_in.name)).collect()
    }

    fn known_tools(&self, manifest: &Manifest) -> Result<Vec<KnownTool>> {
        let (manifest, empty) = (manifest.without_skills().into(), Sqlite::in_memory()?);
        let deployment = Deployment::of(manifest, Digest::of(&[]), &*empty.read()?, &self.shared.library)?;
        let tools = deployment.tools.values().filter(|tool| !tool.declared.operator_only).map(|tool| KnownTool {
            names: deployment.names_of(tool).map(String::from).to_vec(),
            input_schema: tool.declared.input_schema.clone(),
            writes: tool.declared.effect != ToolEffect::Read,
            is_gated: deployment.is_gated(tool),
            is_a_job: tool.component.kind == Kind::Job && tool.component.service.is_none(),
        });
        Ok(tools.collect())
    }

    /// A pattern may be for a tool that is yet to be added, so only one that nearly names a tool is a fault.
    fn check_gate(&self, patterns: &[String], around: &Surroundings, report: &mut Report) {
        let text = read_text(&self.root, Settings::FILE).ok().flatten().unwrap_or_default();
        for pattern in patterns.iter().collect::<BTreeSet<_>>() {
            let matcher = WildMatch::new_case_insensitive(pattern);
            if around.tools.iter().any(|tool| tool.matches(&matcher)) || around.server_of(pattern).is_some() {
                continue;
            }
            let line = text.lines().position(|line| line.contains(pattern.as_str())).map_or(1, |index| index + 1);
            let hint = around.nearest_tool(pattern);
            let message = format!("The gate's \"{pattern}\" matches no tool, so it holds nothing back.{hint}");
            match hint.is_empty() {
                true => report.notes.push(Note { file: Settings::FILE.into(), line, message }),
                false => {
                    let problem = Problem::error(Settings::FILE, line, message, "Correct it, or remove it.");
                    report.findings.push(Finding::of(Fault::UnknownTool, problem));
                }
            }
        }
    }

    pub(crate) fn read_project(&self) -> Result<Project> {
        Ok(Project::read(&self.root)?)
    }
}

impl Checked {
    fn add(&mut self, source: &Source, skills: &str, surroundings: &Surroundings) {
        let Some(process) = load_folder(&source.name, &source.files).process else { return };
        let Report { mut findings, mut notes } = stagehost_process::check::check(&process, &source.files, surroundings);
        let files = findings.iter_mut().map(|it| &mut it.problem.file).chain(notes.iter_mut().map(|it| &mut it.file));
        files.for_each(|file| *file = format!("{skills}/{}/{file}", source.name));
        self.report.findings.append(&mut findings);
        self.report.notes.append(&mut notes);
        self.graphs.push(Graph::of(&process));
    }

    fn with(mut self, problems: impl IntoIterator<Item = Problem>) -> Self {
        self.report.findings.extend(problems.into_iter().map(|problem| Finding::of(Fault::Load, problem)));
        self.report.sort();
        self
    }
}
