//! Slices, rules and gating. Pure: no I/O, no clock and no async.
//!
//! Two file formats load into one [`Process`]. The [`engine`] moves a [`run::Run`] through it.

pub mod check;
pub mod engine;
pub mod example;
pub mod expression;
pub mod facts;
mod frontmatter;
mod load;
mod model;
pub mod names;
pub mod outcome;
mod reading;
pub mod run;
mod skill;
pub mod spelling;

pub use load::{Loaded, Problem, Prompt, Severity, SourceFile, load_folder};
pub use model::*;

/// Fact names and their values, in the order in which they were set.
pub type Facts = serde_json::Map<String, serde_json::Value>;
