//! What the store holds.

mod activity;
mod agile;
mod issue;
mod project;
mod user;

pub use activity::{Change, Comment, Item, Link, Worklog};
pub use agile::{Board, Sprint, SprintState};
pub use issue::{Issue, Scope, Sequence};
pub use project::{Project, Status, Transition};
pub use user::User;
