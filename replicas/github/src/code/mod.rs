//! What is in a repository's Git.

pub mod branches;
pub mod commits;
pub mod contents;
pub mod diffs;
pub mod moves;
pub mod objects;
pub mod protection;
pub mod refs;
pub mod rules;
