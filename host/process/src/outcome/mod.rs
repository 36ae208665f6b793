//! Outcome models: one JSON file that holds a process's logic, and a Markdown prompt for each slice.
//!
//! `document` is the JSON as written and `loader` turns it into a [`crate::Process`]. What is left for run time is a
//! [`Comparison`], a [`Formula`] or a [`MappedJob`], each with its fact ids already resolved to names.

mod catalog;
mod comparison;
mod dates;
mod document;
#[cfg(test)]
mod fixtures;
mod formula;
mod job;
mod loader;
mod lookup;
mod nesting;
mod prompts;
mod push;
mod readings;
mod template;

pub use comparison::Comparison;
pub use formula::Formula;
pub use job::MappedJob;
pub(crate) use loader::{find_model, load};
pub(crate) use nesting::check_nesting;
pub(crate) use prompts::Header;
pub use push::{Pushed, pushed};
