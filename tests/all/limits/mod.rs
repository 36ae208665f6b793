//! The limits of docs/limits.md that no test of another area reaches, and the link from each row to its tests.

mod built_ins;
mod calls;
mod files;
mod processes;
mod replicas;
mod slow;
mod table;

use serde_json::Value;

use crate::support::{Project, assert_says, guest};

fn with_glutton(grants: &str) -> Project {
    let project = Project::new();
    project.connector("glutton", &guest("glutton"), grants);
    project
}

/// `count` items with a comma between them. Each has its number in place of `#`.
fn numbered(count: usize, item: &str) -> String {
    Vec::from_iter((0..count).map(|number| item.replace('#', &number.to_string()))).join(", ")
}

/// A file of zeros that takes no room on the disk.
fn sparse(project: &Project, name: &str, bytes: u64) {
    std::fs::File::create(project.write(name, "").path(name)).unwrap().set_len(bytes).unwrap();
}

#[track_caller]
fn assert_fails(project: &Project, arguments: &[&str], parts: &[&str]) {
    let output = project.run(arguments);
    assert!((1..=2).contains(&output.code), "{output:?}");
    assert_says(&(output.stdout + &output.stderr), parts);
}

#[track_caller]
fn length(list: &Value) -> usize {
    list.as_array().unwrap_or_else(|| panic!("{list}")).len()
}
