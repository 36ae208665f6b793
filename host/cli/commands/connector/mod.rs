//! Starts, installs, lists and removes connectors.

mod add;
mod credentials;
mod installed;
mod list;
mod new;
mod registry;
mod remove;
mod source;
mod verify;

use std::fmt::Display;

use anyhow::Result;
use stagehost_runtime::grants::Grants;

use crate::output::{Answer, one_line};
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start a connector of your own, in Rust, Python or JavaScript
    New(new::Arguments),
    /// Install a component from a file or an OCI registry, and show the grants that it asks for
    Add(add::Arguments),
    /// Show every connector, its tools and what it may do
    List,
    /// Delete a connector's files: its component, its grants and its pin
    Remove {
        /// A name from `stagehost connector list`
        name: String,
    },
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    match action {
        Action::New(arguments) => new::execute(&arguments, options),
        Action::Add(arguments) => add::execute(&arguments, options),
        Action::List => list::execute(options),
        Action::Remove { name } => remove::execute(&name, options),
    }
}

/// Text that a component or a registry had a hand in, fit for a terminal.
fn harmless(text: impl Display) -> String {
    one_line(&text.to_string(), 1_000)
}

/// Grants in plain words. No line is cut short, since its end may be what matters.
fn permissions(grants: &Grants) -> Vec<String> {
    grants.describe().iter().map(|line| one_line(line, usize::MAX)).collect()
}
