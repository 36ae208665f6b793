//! Turns the files of one folder in `skills/` into a process, with every problem found on the way.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Process, outcome, skill};

/// A file's decoded text, with no BOM and with `\n` line ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the process's folder, with `/`.
    pub path: String,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Loaded {
    /// Absent if the folder holds no slices, or if any problem is an error: half a process is no gate.
    pub process: Option<Process>,
    pub prompts: Vec<Prompt>,
    pub problems: Vec<Problem>,
}

/// An ordinary Agent Skills file, which is served as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Loads the folder called `name` from its `.md` and `.json` files, which come sorted by path.
pub fn load_folder(name: &str, files: &[SourceFile]) -> Loaded {
    let mut loaded = match outcome::find_model(name, files) {
        Some(model) => match outcome::check_nesting(model) {
            Ok(()) => outcome::load(name, model, files),
            Err(problem) => Loaded { problems: vec![problem], ..Loaded::default() },
        },
        None => skill::load(name, files),
    };
    if loaded.problems.iter().any(|problem| problem.severity == Severity::Error) {
        loaded.process = None;
    }
    loaded
}

impl Problem {
    pub fn error(file: &str, line: usize, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Error, file: file.into(), line, message: message.into(), fix: fix.into() }
    }

    pub fn warning(file: &str, line: usize, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, line, message, fix) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        // They quote files that anyone may have written, which must not drive the terminal.
        let [file, message, fix] = [&self.file, &self.message, &self.fix]
            .map(|text| text.replace(|it: char| it.is_control() && it != '\n', " "));
        write!(out, "{file}:{}: {severity}: {message}\n  fix: {fix}", self.line)
    }
}
