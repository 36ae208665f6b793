//! The record tools beyond the core kinds, repository management, and the grants that it rests on.

mod as_caller;
#[cfg(unix)]
mod programs;

use crate::support::{Project, guest};

fn with_runner(grants: &str) -> Project {
    let project = Project::new();
    project.connector("runner", &guest("runner"), grants);
    project
}
