//! Real clients, unmodified, each taking a change from an issue to its merge.

use std::process::Command;

use serde_json::json;

use super::{Lab, assert_like};
use crate::support::{Company, Output};

fn run(program: &str, script: &str) {
    let (lab, home) = (Lab(Company::start("gitlab_default", "")), tempfile::tempdir().unwrap());
    let mut command = Command::new(program);
    command.arg(format!("{}/tests/clients/gitlab/{script}", env!("CARGO_MANIFEST_DIR"))).arg(lab.0.url("gitlab"));
    command.current_dir(&home).env_clear().env("HOME", home.path());
    Output::of(command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)))).success();
    assert_like(&lab.get("/merge_requests"), json!([{ "state": "merged", "merged_by": { "username": "lead" } }]));
    assert_eq!(lab.get("/issues/1")["state"], "closed");
}

#[test]
#[ignore = "needs python3 with python-gitlab"]
fn python_gitlab_ships_a_change() {
    run("python3", "ship.py");
}

#[test]
#[ignore = "needs glab and git"]
fn glab_ships_a_change() {
    run("sh", "ship.sh");
}
