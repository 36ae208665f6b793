//! The commands under `[programs] run` in the component's grants.
//!
//! A program runs in the project's folder, with no shell, and what it does stays done if the call fails. Hand a
//! caller's text over as `input`, or after `--`, so that it cannot become an option.

use serde::Deserialize;
use serde_json::json;

use crate::{Result, host};

/// How a program ended.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Its exit status, or `None` if a signal ended it.
    pub status: Option<i32>,
    /// What it printed. Bytes that are not UTF-8 are replaced.
    pub stdout: String,
    /// What it printed as errors.
    pub stderr: String,
}

impl Output {
    /// Whether its exit status is 0.
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }
}

/// Runs the program `command[0]` to its end, with `input` as its standard input. Any exit status is an [`Output`].
pub fn run(command: &[&str], input: &str) -> Result<Output> {
    let output = host::programs::run(&json!({ "command": command, "input": input }).to_string())?;
    Ok(serde_json::from_str(&output)?)
}
