//! `stagehost connector`.

mod add;
mod artifact;
mod docker_registry;
mod list_and_remove;
mod new;
mod pull;
mod scaffolds;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Output, Project, assert_says};

const READ_DATA: &str = "[files]\nread = [\"data\"]\n";
const POLICY: &str = "version: \"1.0\"\npermissions:\n  network:\n    allow: [{host: api.example.com}]\n";

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

fn add(project: &Project, arguments: &[&str]) -> Output {
    project.run(&[&["connector", "add"], arguments].concat())
}

/// What `connector list --json` says of one connector, or null.
#[track_caller]
fn listed(project: &Project, name: &str) -> Value {
    let all = project.run(&["connector", "list", "--json"]).success().json();
    all.as_array().unwrap().iter().find(|connector| connector["name"] == name).cloned().unwrap_or_default()
}

/// The names in `connectors/`, hidden ones too.
fn installed(project: &Project) -> Vec<String> {
    let entries = std::fs::read_dir(project.path("connectors")).into_iter().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_bad_input(output: &Output, parts: &[&str]) {
    assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{output:?}");
    assert_says(&output.stderr, parts);
}

#[track_caller]
fn assert_cannot_drive_a_terminal(output: &Output) {
    let mut letters = output.stdout.chars().chain(output.stderr.chars());
    assert!(letters.all(|letter| letter == '\n' || !letter.is_control()), "{output:?}");
}
