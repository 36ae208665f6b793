//! Project records: Markdown files with YAML front matter, under `context/`.
//!
//! The files are the truth. [`Records`] reads and edits them, and keeps an index of them in the component's cache.
//! Kinds, schemas, state machines and folders are the project's data, so a [`Tool`] needs only a few lines.

mod document;
mod ids;
mod index;
mod kinds;
mod query;
mod record;
mod records;
mod search;
mod settings;
mod signature;
pub mod time;
mod tool;
mod validate;
mod writing;
pub mod yaml;

pub use document::{OLD_API_VERSION, front_matter};
pub use ids::{Allocation, IdFormat, slug};
pub use index::Unreadable;
pub use kinds::Machine;
pub use query::Query;
pub use record::{API_VERSION, Record};
pub use records::Records;
pub use search::Ranking;
pub use settings::read_text;
pub use signature::{Args, input_schema};
pub use stagehost_sdk::{Error, Result};
pub use tool::{Server, Tool, call, list, refusal};
pub use writing::Draft;

/// The folder that holds the records.
pub const FOLDER: &str = "context";
