//! Runs the examples in `skills/PROCESS/examples/`, each in an environment of its own that lives in memory.

mod judging;
mod script;
mod staging;
mod steps;

use std::collections::BTreeSet;

use serde::Serialize;
use stagehost_process::engine::DEADLINE;
use stagehost_process::example::{self, Example};
use stagehost_process::{Kind, Problem, Process, load_folder};

use crate::check::Workbench;
use crate::project::{Settings, read_text};
use crate::{Error, Result};
pub(crate) use script::Script;

const FOLDER: &str = "examples";

#[derive(Debug, Default, Serialize)]
pub struct Tested {
    pub examples: Vec<Outcome>,
    pub unreached: Vec<Unreached>,
    /// What is wrong with files of examples, none of whose examples has run.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub process: String,
    pub name: String,
    pub file: String,
    pub line: usize,
    pub passed: bool,
    /// Those of the first step that has any.
    pub failures: Vec<Failure>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    pub line: usize,
    /// Such as `events` or `fact amount`.
    pub what: String,
    pub expected: String,
    pub got: String,
}

/// A scenario or a deadline that no example has fired.
#[derive(Debug, Serialize)]
pub struct Unreached {
    pub process: String,
    pub slice: String,
    pub file: String,
    pub line: usize,
    pub scenario: String,
}

pub(crate) struct Found {
    process: String,
    file: String,
    example: Example,
}

/// A process, a slice and a scenario's id.
type Reached = BTreeSet<(String, String, String)>;

impl Workbench {
    /// Runs the examples whose file or name has one of `filters`, or all. `tell` hears of each as it ends.
    pub fn test(&self, filters: &[String], mut tell: impl FnMut(&Outcome)) -> Result<Tested> {
        let project = self.read_project()?;
        let skills = &project.settings.skills;
        let (all, problems) = self.examples(&project.settings);
        let is_wanted = |found: &&Found| {
            let text = format!("{}\n{}", found.file, found.example.name).to_lowercase();
            filters.is_empty() || filters.iter().any(|filter| text.contains(&filter.to_lowercase()))
        };
        let (mut tested, mut reached) = (Tested { problems, ..Tested::default() }, Reached::new());
        for Found { process, file, example } in all.iter().filter(is_wanted) {
            let failures = match self.run_example(process, example, &mut reached) {
                Err(error @ Error::Store(_)) => return Err(error),
                Err(error) => vec![Failure::new(example.line, "the example", "that it can run", error.to_string())],
                Ok(failures) => failures,
            };
            let (process, name, file) = (process.clone(), example.name.clone(), file.clone());
            let outcome = Outcome { process, name, file, line: example.line, passed: failures.is_empty(), failures };
            tell(&outcome);
            tested.examples.push(outcome);
        }
        if tested.examples.is_empty() && tested.problems.is_empty() && !filters.is_empty() {
            return Err(Error::Setup(format!(
                "No example has \"{}\" in its name or its path.",
                filters.join("\" or \"")
            )));
        }
        for source in project.skills.iter().filter_map(|(_, source)| source.as_ref()) {
            // What a filter has left out may well reach the rest.
            let mut own = all.iter().filter(|found| found.process == source.name).peekable();
            let has_run_all = (filters.is_empty() || own.peek().is_some()) && own.all(|found| is_wanted(&found));
            if let Some(process) = load_folder(&source.name, &source.files).process.filter(|_| has_run_all) {
                tested.unreached.extend(unreached(&process, skills, &reached));
            }
        }
        Ok(tested)
    }

    /// The examples of all processes, and what is wrong with their files.
    pub(crate) fn examples(&self, settings: &Settings) -> (Vec<Found>, Vec<Problem>) {
        let skills = &settings.skills;
        let (mut all, mut problems, folder) = (Vec::new(), Vec::new(), self.root.join(skills));
        for path in settings.skill_files(&self.root) {
            let inside =
                path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let [process, examples, .., name] = inside.split('/').collect::<Vec<_>>()[..] else { continue };
            if !examples.eq_ignore_ascii_case(FOLDER) {
                continue;
            }
            // The folder of an ordinary Agent Skill, or of a slice, may have any YAML in it.
            let is_a_skills = ["", examples].iter().any(|it| has_a_skill_file(&folder.join(process).join(it)));
            if is_a_skills || ![".yaml", ".yml"].iter().any(|ending| name.to_lowercase().ends_with(ending)) {
                continue;
            }
            let file = format!("{skills}/{inside}");
            let text = read_text(&self.root, &file).map_err(|problem| vec![problem]);
            match text.and_then(|text| example::read(&file, &text.unwrap_or_default())) {
                Ok(examples) => {
                    let found = |example| Found { process: process.to_owned(), file: file.clone(), example };
                    all.extend(examples.into_iter().map(found));
                }
                Err(found) => problems.extend(found),
            }
        }
        (all, problems)
    }
}

fn has_a_skill_file(folder: &std::path::Path) -> bool {
    std::fs::read_dir(folder).into_iter().flatten().flatten().any(|it| it.file_name().eq_ignore_ascii_case("SKILL.md"))
}

fn unreached(process: &Process, skills: &str, reached: &Reached) -> Vec<Unreached> {
    let mut unreached = Vec::new();
    for slice in process.slices.iter().filter(|slice| slice.kind != Kind::View) {
        let scenarios = slice.scenarios.iter().map(|scenario| {
            let when = match (scenario.conditions.is_empty(), slice.scenarios.len()) {
                (true, 1) => "always".to_owned(),
                (true, _) => "otherwise".to_owned(),
                (false, _) => format!("when {}", scenario.when()),
            };
            (scenario.id.as_str(), scenario.line, when)
        });
        let deadline = slice.deadline.iter().map(|deadline| (DEADLINE, deadline.line, "its deadline".to_owned()));
        for (id, line, scenario) in scenarios.chain(deadline) {
            if !reached.contains(&(process.name.clone(), slice.name.clone(), id.to_owned())) {
                let file = format!("{skills}/{}/{}", process.name, slice.written.file);
                unreached.push(Unreached {
                    process: process.name.clone(),
                    slice: slice.name.clone(),
                    file,
                    line,
                    scenario,
                });
            }
        }
    }
    unreached
}

impl Failure {
    fn new(line: usize, what: impl Into<String>, expected: impl Into<String>, got: impl Into<String>) -> Self {
        Self { line, what: what.into(), expected: expected.into(), got: got.into() }
    }
}
