//! Finds the faults of a process without running it.
//!
//! A gap or an overlap is reported only with facts for which the engine's own decision has shown it. What the
//! analysis cannot settle gives a note, which is no fault.

mod access;
mod cases;
mod endings;
mod events;
mod facts;
mod flow;
mod graph;
mod joins;
mod ledger;
mod links;
mod mermaid;
mod order;
mod progress;
mod rules;
#[cfg(test)]
mod tests;
mod values;
mod visit;
mod world;

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::{Facts, Problem, Process, Severity, Slice, SourceFile};
pub use graph::{Edge, EdgeKind, Graph, Node, NodeKind};
pub use progress::Progress;

/// The time that rules see: noon on 2026-01-01.
const NOW: i64 = 1_767_268_800_000;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub kind: Fault,
    #[serde(flatten)]
    pub problem: Problem,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
    /// Facts that show it. One that is to be left out is not among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Facts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Load,
    UnpublishedEvent,
    NamesDisagree,
    Unreachable,
    DeadEnd,
    UnknownFact,
    MissingFact,
    UnknownTool,
    UnknownRole,
    TypeError,
    UngatedTool,
    Gap,
    Overlap,
}

/// Something that was not checked, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    pub file: String,
    pub line: usize,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
}

/// What a process finds around it.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub tools: Vec<KnownTool>,
    /// Child servers, whose tools are not known without starting them.
    pub servers: Vec<String>,
    /// Each actor's roles.
    pub actors: BTreeMap<String, Vec<String>>,
}

#[derive(Debug)]
pub struct KnownTool {
    /// The name that it is listed under, and then any other that it is called by.
    pub names: Vec<String>,
    pub input_schema: Value,
    pub writes: bool,
    pub is_gated: bool,
    /// Only a slice's job can call it.
    pub is_a_job: bool,
}

/// `files` are those that `process` was loaded from, and the report's paths are theirs.
pub fn check(process: &Process, files: &[SourceFile], surroundings: &Surroundings) -> Report {
    let mut checker = Checker { process, files, report: Report::default() };
    let (links, ledger) = (links::Links::of(process), ledger::Ledger::of(process));
    events::check(&mut checker, &links);
    endings::check(&mut checker, &links);
    joins::check(&mut checker, &links);
    access::check(&mut checker, surroundings);
    facts::check(&mut checker, &ledger);
    order::check(&mut checker, &ledger);
    flow::check(&mut checker, &ledger, &links);
    let mut report = checker.report;
    report.sort();
    report
}

struct Checker<'a> {
    process: &'a Process,
    files: &'a [SourceFile],
    report: Report,
}

impl Checker<'_> {
    fn find(&mut self, kind: Fault, (slice, line): (&Slice, usize), message: String, fix: &str) -> &mut Finding {
        let severity = match kind {
            Fault::UnknownFact | Fault::MissingFact | Fault::UnknownTool | Fault::TypeError => Severity::Error,
            Fault::UngatedTool => Severity::Error,
            _ => Severity::Warning,
        };
        let problem = Problem { severity, ..Problem::error(&slice.written.file, line, message, fix) };
        let place = self.report.findings.len();
        self.report.findings.push(Finding { kind, problem, slice: Some(slice.name.clone()), example: None });
        &mut self.report.findings[place]
    }

    fn note(&mut self, (slice, line): (&Slice, usize), message: String) {
        self.report.notes.push(Note { file: slice.written.file.clone(), line, message });
    }

    fn has_found(&self, kinds: &[Fault], slice: &Slice) -> bool {
        self.report.findings.iter().any(|it| kinds.contains(&it.kind) && it.slice.as_ref() == Some(&slice.name))
    }

    fn text(&self, file: &str) -> &str {
        self.files.iter().find(|it| it.path == file).map_or("", |it| &it.text)
    }

    /// The first line from `from` on that has `words`, for a part of a value that spans several lines.
    fn line_with(&self, file: &str, from: usize, words: &str) -> usize {
        let mut lines = self.text(file).lines().skip(from.saturating_sub(1)).take_while(|it| from == 1 || *it != "---");
        lines.position(|line| line.contains(words)).map_or(from, |offset| from + offset)
    }
}

impl Report {
    pub fn sort(&mut self) {
        self.findings.sort_by_cached_key(|it| (it.problem.file.clone(), it.problem.line, it.problem.message.clone()));
        self.findings.dedup();
        self.notes.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        self.notes.dedup();
    }
}

impl Finding {
    pub fn of(kind: Fault, problem: Problem) -> Self {
        Self { kind, problem, slice: None, example: None }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{}:{}: note: {}", self.file, self.line, self.message).replace(char::is_control, " "))
    }
}
