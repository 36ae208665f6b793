//! What is in a repository's Git.

pub mod commits;
pub mod diffs;
pub mod files;
pub mod refs;
pub mod restrictions;
