//! Real clients, unmodified. The scripts are in `tests/clients/github`.

use std::process::Command;

use crate::support::{Company, Output};

fn run(program: &str, script: &str, prefix: &str) {
    let company = Company::start("github_default", "");
    let mut client = Command::new(program);
    client.arg(format!("{}/tests/clients/github/{script}", env!("CARGO_MANIFEST_DIR")));
    Output::of(client.arg(company.url("github") + prefix).env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1"))
        .success();
}

#[test]
#[ignore = "needs python3 with PyGithub"]
fn pygithub_takes_a_change_from_issue_to_merge_at_either_base() {
    run("python3", "with_pygithub.py", "");
    run("python3", "with_pygithub.py", "/api/v3");
}

#[test]
#[ignore = "needs node, and `npm ci` in tests/clients/github"]
fn octokit_takes_a_change_from_issue_to_merge_and_every_routes_reply_fits_githubs_description() {
    run("node", "with-octokit.js", "");
}
