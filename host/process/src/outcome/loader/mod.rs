//! Turns a model and its prompts into a process, and reports everything that is wrong with them in one pass.

mod dialect;
mod externals;
mod inputs;
mod jobs;
mod report;
mod rules;
mod scenarios;
mod slice;
#[cfg(test)]
mod tests;
mod triggers;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::catalog::Catalog;
use super::document::{self, Model};
use super::prompts;
use crate::engine::HOST_EVENTS;
use crate::spelling::{AnySpelling, is_key};
use crate::{Dialect, Loaded, Problem, Process, SourceFile, names};
use externals::Externals;
use report::Report;
use slice::SliceReader;

pub(super) const MOST_SLICES: usize = 500;

/// What every slice of one model is read against.
struct Context<'a> {
    process: &'a str,
    dialect: Dialect,
    catalog: Catalog<'a>,
    externals: Externals,
    /// Each event that a slice publishes, with the names of the slices that do.
    publishers: BTreeMap<String, Vec<&'a str>>,
}

/// The file that holds the model of the folder called `name`, if it has one.
pub(crate) fn find_model<'a>(name: &str, files: &'a [SourceFile]) -> Option<&'a SourceFile> {
    let has_skill_files = files.iter().any(|file| crate::skill::skill_folder(&file.path).is_some());
    let at_top = || files.iter().filter(|file| !file.path.contains('/') && file.path.to_lowercase().ends_with(".json"));
    let own_name = format!("{name}.json").to_lowercase();
    match at_top().find(|file| file.path.to_lowercase() == own_name) {
        Some(file) if !has_skill_files || has_slices(file) => Some(file),
        _ if has_skill_files => None,
        _ => at_top().find(|file| has_slices(file)),
    }
}

/// A broken file that mentions slices counts, so that its fault is reported.
fn has_slices(file: &SourceFile) -> bool {
    match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&file.text) {
        Ok(keys) => keys.keys().any(|key| is_key(key, "slices")),
        Err(error) => !error.is_data() && file.text.contains("\"slices\""),
    }
}

pub(crate) fn load(name: &str, model: &SourceFile, files: &[SourceFile]) -> Loaded {
    load_with_unknown_facts(name, model, files).0
}

pub(super) fn load_with_unknown_facts(name: &str, file: &SourceFile, files: &[SourceFile]) -> (Loaded, Vec<Value>) {
    let model = match parse(file) {
        Ok(model) => model,
        Err(problem) => return (Loaded { problems: vec![problem], ..Loaded::default() }, Vec::new()),
    };
    let mut report = Report::new(file);
    let process = read_process(name, &model, files, &mut report);
    let Report { mut problems, unknown_facts, .. } = report;
    problems.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
    problems.dedup();
    (Loaded { process: Some(process), prompts: Vec::new(), problems }, unknown_facts)
}

fn parse(file: &SourceFile) -> Result<Model, Problem> {
    let AnySpelling::<Model>(model) = serde_json::from_str(&file.text).map_err(|error| {
        let (fault, fix) = if error.is_data() {
            ("The model has the wrong shape", "Give the value that ends here the shape that is expected.")
        } else {
            ("The model is not valid JSON", "Mend the JSON here, or export the model again.")
        };
        let message = format!("{fault}: {} (column {}).", document::reason(&error), error.column());
        Problem::error(&file.path, error.line().max(1), message, fix)
    })?;
    match model.slices.as_deref().map(<[_]>::len) {
        None => Err(Problem::error(&file.path, 1, "The model has no \"slices\".", "Add a \"slices\" list at its top.")),
        Some(0) => Err(Problem::warning(&file.path, 1, "The model's \"slices\" list is empty.", "Add a slice.")),
        Some(count) if count > MOST_SLICES => {
            let message = format!("The model has {count} slices, and the limit is {MOST_SLICES}.");
            Err(Problem::error(&file.path, 1, message, "Split it into several processes."))
        }
        Some(_) => Ok(model),
    }
}

fn read_process<'a>(name: &'a str, model: &'a Model, files: &[SourceFile], report: &mut Report<'a>) -> Process {
    check_names(model, report);
    let prompts = prompts::read(files);
    let assigned = prompts::assign(model.slices(), &prompts, &mut report.problems);
    let catalog = Catalog::of(model);
    let mut publishers = BTreeMap::<_, Vec<&str>>::new();
    for slice in model.slices() {
        for outcome in slice.own_outcomes() {
            publishers.entry(outcome.event()).or_default().push(&slice.name);
        }
    }
    let externals = Externals::read(model, &catalog, &publishers, report);
    let dialect = dialect::recognise(model, &prompts, report);
    let context = Context { process: name, dialect, catalog, externals, publishers };
    let slices = model.slices().iter().zip(assigned).enumerate();
    let slices =
        slices.map(|(position, (slice, prompt))| SliceReader::new(&context, slice, report).read(position, prompt));
    Process { name: name.into(), dialect, slices: slices.collect(), externals: context.externals.events }
}

fn check_names(model: &Model, report: &mut Report) {
    for (position, slice) in model.slices().iter().enumerate() {
        let name = &slice.name;
        if name.is_empty() {
            let message = format!("Slice number {} has no name.", position + 1);
            report.error(name.or(&slice.id), message, "Give it a \"name\".");
        } else if model.slices()[..position].iter().any(|earlier| names::same(&earlier.name, name)) {
            let fix = "Rename one of them. Letter case and punctuation do not tell slices apart.";
            report.error(name, format!("Two slices are called \"{}\".", &**name), fix);
        }
    }
}

/// The event of an outcome that a slice or the outside publishes, unless its name cannot be used.
fn published_event(outcome: &document::Outcome, report: &mut Report) -> Option<String> {
    let event = named_event(outcome, report)?;
    if HOST_EVENTS.contains(&event.as_str()) {
        let fix = "Rename the outcome. To fail a scenario, give it an \"error\".";
        report.error(&outcome.name, format!("Only the host publishes \"{event}\"."), fix);
        return None;
    }
    Some(event)
}

fn named_event(outcome: &document::Outcome, report: &mut Report) -> Option<String> {
    let event = outcome.event();
    if event.is_empty() {
        report.error(outcome.name.or(&outcome.id), "An outcome has no name.", "Give it a \"name\".");
        return None;
    }
    Some(event)
}
