//! What a push with the `git` program does to pull requests, issues and protected branches.

use std::process::Command;

use serde_json::{Value, json};

use super::{Hub, assert_has};
use crate::support::{Output, assert_says};

/// A clone, worked in by `engineer`.
struct Checkout(tempfile::TempDir);

impl Checkout {
    fn of(hub: &Hub) -> Self {
        let checkout = Self(tempfile::tempdir().unwrap());
        checkout.git(&["clone", &format!("{}/acme/product.git", hub.0.url("github")), "."]).success();
        checkout
    }

    fn git(&self, arguments: &[&str]) -> Output {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=E", "-c", "user.email=e@acme.test"]);
        git.args(["-c", "http.extraHeader=Authorization: Bearer actor:engineer"]);
        Output::of(git.args(arguments).current_dir(self.0.path()))
    }

    fn commit(&self, message: &str) -> String {
        std::fs::write(self.0.path().join("work.txt"), message).unwrap();
        self.git(&["add", "."]).success();
        self.git(&["commit", "-m", message]).success();
        self.git(&["rev-parse", "HEAD"]).success().stdout.trim().to_owned()
    }
}

#[test]
#[ignore = "needs git"]
fn pushes_move_a_pull_requests_head_merge_it_and_close_issues() {
    let hub = Hub::with("issues = [{ title = \"a\" }]", "");
    let work = Checkout::of(&hub);
    work.commit("Start");
    work.git(&["push", "origin", "HEAD:refs/heads/fix", "HEAD:refs/heads/other"]).success();
    for head in ["fix", "other"] {
        hub.send("qa", "POST /pulls", json!({ "title": "t", "head": head, "base": "main" })).is(201);
    }
    work.git(&["push", "origin", ":other"]).success();
    assert_has(&hub.get("/pulls/3"), json!({ "state": "closed", "merged": false }));

    let head = work.commit("Fixes #1");
    work.git(&["push", "origin", "HEAD:fix"]).success();
    assert_eq!((&hub.get("/pulls/2")["head"]["sha"], &hub.get("/issues/1")["state"]), (&json!(head), &json!("open")));
    assert_says(&work.git(&["ls-remote", "origin", "refs/pull/2/head"]).success().stdout, &[&head]);
    assert_says(&work.git(&["push", "--force", "origin", "HEAD~:refs/pull/2/head"]).stderr, &["read-only"]);

    work.git(&["push", "origin", "HEAD:main"]).success();
    assert_has(&hub.get("/pulls/2"), json!({ "merged": true, "merge_commit_sha": head, "commits": 2 }));
    assert_eq!(hub.get("/issues/1")["state"], "closed");
}

#[test]
#[ignore = "needs git"]
fn protection_holds_for_a_push() {
    let keys = "protection = { required_pull_request_reviews = {} }\n\
        branches = [{ name = \"stable\", files = { a = \"a\" }, protection = {} }]";
    let hub = Hub::with(keys, "");
    let (work, before) = (Checkout::of(&hub), hub.get("/git/refs"));
    work.commit("Unreviewed");
    for (refspec, words) in
        [("HEAD:main", "through a pull request"), ("+HEAD:stable", "force-push"), (":stable", "Cannot delete")]
    {
        assert_says(&work.git(&["push", "origin", refspec]).stderr, &["remote rejected", words]);
    }
    assert_eq!(hub.get("/git/refs"), before);
    hub.send("lead", "PATCH ", json!({ "archived": true })).is(200);
    assert_ne!(work.git(&["push", "origin", "HEAD:refs/heads/new"]).code, 0);
    hub.send("qa", "GET /branches/new", Value::Null).is(404);
}
