//! The working tree, with the real `git`.

use std::process::Command;

use serde_json::json;

use super::{Desk, assert_has, column};
use crate::support::{Output, Project};

#[track_caller]
fn git(project: &Project, words: &str) -> String {
    let mut command = Command::new("git");
    command.current_dir(project.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    Output::of(command.args(words.split(' '))).success().stdout.trim().to_owned()
}

/// With the grants that the refusal gives, and a bare repository as `origin`.
fn repository(settings: &str) -> Desk {
    let project = Project::new();
    project.write("stagehost.toml", settings).write("context/.gitkeep", "").write(".gitignore", "origin.git\n");
    for words in [
        "init -b main",
        "config user.name Ada",
        "config user.email ada@example.com",
        "init --bare origin.git",
        "remote add origin ./origin.git",
    ] {
        git(&project, words);
    }
    let refusal = project.call("inspect_repo_state", json!({})).refused(&[]);
    let (_, grant) = refusal["error"].as_str().unwrap().split_once("repo.toml:\n").unwrap();
    project
        .write("connectors/repo.toml", grant.replace("run = [", "run = [\"git diff --check\", \"git diff --quiet\","));
    Desk::of(project)
}

#[test]
#[ignore = "needs git"]
fn changes_are_checked_committed_and_pushed_and_text_never_becomes_an_option() {
    let desk = repository("");
    desk.project.write("--all", "1").write("*", "1").write("größe a.txt", "1").write(".env", "KEY=made-up");
    let first = desk.ok(
        "commit_local_changes",
        json!({ "message": "--amend $(id)", "paths": ["--all", "*"], "checks": [["git", "diff", "--check"]] }),
    );
    assert_eq!(
        git(&desk.project, "show --name-only --format=%H%n%s"),
        format!("{}\n--amend $(id)\n\n*\n--all", first["commit"].as_str().unwrap())
    );
    git(&desk.project, "mv -- --all moved");
    let state = desk.ok("inspect_repo_state", json!({ "project_root": desk.project.path("").canonicalize().unwrap() }));
    assert_has(&state["changes"][0], json!({ "path": "moved", "from": "--all" }));
    assert!(column(&state["changes"], "path").as_array().unwrap().contains(&json!("größe a.txt")));
    desk.refused("inspect_repo_state", json!({ "project_root": "/elsewhere" }), "only be this project");

    desk.project.write("*", "2");
    let checks = [
        (json!(["git", "diff", "--quiet"]), "nothing was committed"),
        (json!(["make"]), "run = [\"make\"]"),
        (json!(["git", "remote", "-v"]), "only `git diff`"),
    ];
    for (check, why) in checks {
        desk.refused("commit_local_changes", json!({ "message": "m", "checks": [check] }), why);
    }
    assert_eq!(
        column(
            &desk.ok("run_repo_reconcile", json!({ "scope": "local", "commit_message": "m", "push": true }))["actions"],
            "tool"
        ),
        json!(["commit_local_changes", "push_current_branch"])
    );
    assert_eq!(git(&desk.project, "rev-list --count HEAD"), "1");
    let done = desk.ok(
        "run_repo_reconcile",
        json!({ "scope": "local", "commit_message": "Rest", "push": true, "dry_run": false }),
    );
    assert_eq!(git(&desk.project, "-C origin.git rev-parse main"), done["done"]["commit"]["commit"]);
    assert_eq!(done["actions"], json!([]));
    assert_eq!(git(&desk.project, "status --short"), "?? .env");
    desk.project.write(".gitignore", "origin.git\n.env\n");
    desk.ok("commit_local_changes", json!({ "message": "Ignore it" }));
    desk.refused("commit_local_changes", json!({ "message": "Again" }), "nothing to commit");
    for (arguments, why) in [
        (json!({ "branch": "--force" }), "`branch`"),
        (json!({ "branch": "main:other" }), "`branch`"),
        (json!({ "remote": "--all" }), "no remote"),
    ] {
        desk.refused("push_current_branch", arguments, why);
    }
}

#[test]
#[ignore = "needs git"]
fn a_gated_ref_is_not_pushed_and_a_gated_tool_not_reached_by_another() {
    let desk = repository("[gate]\nrefs = [\"refs/heads/main\"]\ntools = [\"commit_local_changes\"]\n");
    desk.refused(
        "run_repo_reconcile",
        json!({ "commit_message": "m", "dry_run": false }),
        "commit_local_changes is gated",
    );
    git(&desk.project, "commit --allow-empty -m m");
    git(&desk.project, "branch fix");
    desk.refused("push_current_branch", json!({}), "refs/heads/main is gated");
    desk.refused("run_repo_reconcile", json!({ "push": true, "dry_run": false }), "refs/heads/main is gated");
    desk.ok("push_current_branch", json!({ "branch": "fix" }));
    assert_eq!(git(&desk.project, "-C origin.git for-each-ref --format=%(refname)"), "refs/heads/fix");
}

#[test]
#[ignore = "needs git"]
fn the_provider_is_read_from_a_remotes_address_without_its_login() {
    let desk = repository("");
    let remotes = [
        ("git@github.com:acme/product.git", "github", json!("acme/product")),
        ("https://me:made-up-password@gitlab.example.com/a/b/c", "gitlab", json!("a/b/c")),
        ("http://127.0.0.1:3001/services/github/acme/product.git", "github", json!("acme/product")),
        ("https://example.com/github/product", "unknown", json!(null)),
    ];
    for (url, provider, path) in remotes {
        git(&desk.project, &format!("remote set-url origin {url}"));
        assert_has(&desk.ok("detect_repo_provider", json!({})), json!({ "provider": provider, "repository": path }));
    }
    assert!(!json!(desk.project.journal()).to_string().contains("made-up-password"));
}
