//! The same rules for `git push`.

use std::process::Command;

use serde_json::json;

use super::{Lab, NONE, assert_like, each};
use crate::support::{Output, assert_says};

struct Checkout(tempfile::TempDir);

impl Checkout {
    fn of(lab: &Lab) -> Self {
        let checkout = Self(tempfile::tempdir().unwrap());
        checkout.git("qa", &format!("clone {}/acme/product.git .", lab.0.url("gitlab"))).success();
        checkout
    }

    /// `_` stands for a space within an argument.
    fn git(&self, actor: &str, arguments: &str) -> Output {
        let mut git = Command::new("git");
        git.current_dir(&self.0).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0");
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com", "-c"]);
        git.arg(format!("http.extraHeader=Authorization: Bearer actor:{actor}"));
        Output::of(git.args(arguments.split(' ').map(|argument| argument.replace('_', " "))))
    }

    /// Gives the commit's id.
    fn commit(&self, message: &str) -> String {
        std::fs::write(self.0.path().join("notes"), message).unwrap();
        self.git("qa", "add notes").success();
        self.git("qa", &format!("commit -m {message}")).success();
        self.git("qa", "rev-parse HEAD").stdout.trim().into()
    }

    #[track_caller]
    fn is_refused(&self, actor: &str, arguments: &str, part: &str) {
        let output = self.git(actor, arguments);
        assert_ne!(output.code, 0, "{output:?}");
        assert_says(&output.stderr, &[part]);
    }
}

#[test]
#[ignore = "needs git"]
fn a_push_obeys_levels_and_protection() {
    let lab = Lab::start();
    let checkout = Checkout::of(&lab);
    let head = checkout.commit("One");
    checkout.is_refused("guest", "fetch", "403");
    checkout.is_refused("reporter", "push origin HEAD:new", "403");
    checkout.is_refused("engineer", "push origin main", "protected branch main");
    checkout.is_refused("director", "push origin HEAD:refs/merge-requests/1/head", "hidden ref");
    checkout.git("lead", "push origin main").success();
    checkout.is_refused("director", "push --force origin HEAD~:main", "force push");
    checkout.is_refused("director", "push origin :main", "default branch");
    assert_eq!(lab.head("main")["id"], head);

    checkout.git("qa", "tag -a v1 -m First").success();
    checkout.git("qa", "push origin v1").success();
    lab.ask("qa", "POST /releases", json!({ "tag_name": "v1" })).is(201);
    assert_like(&lab.get("/repository/tags"), json!([{ "message": "First", "commit": { "id": head } }]));
    checkout.git("qa", "push origin :v1").success();
    assert_eq!(lab.get("/releases"), json!([]));
}

#[test]
#[ignore = "needs git"]
fn a_merge_request_follows_pushes_and_counts_as_merged_once_its_head_is_pushed_to_the_target() {
    let lab = Lab::start();
    lab.ask("qa", "POST /issues", json!({ "title": "A" })).is(201);
    lab.propose("fix", "Fix");
    lab.ask("qa", "POST /merge_requests/1/approve", NONE).is(201);
    let checkout = Checkout::of(&lab);
    let head = checkout.commit("Closes_#1");
    checkout.git("engineer", "push --force origin HEAD:fix").success();
    assert_eq!(each(&lab.get("/merge_requests/1/commits"), "id"), json!([head]));
    assert_eq!(lab.get("/merge_requests/1/approvals")["approved_by"], json!([]));
    assert_says(&checkout.git("qa", "ls-remote origin refs/merge-requests/1/head").stdout, &[&head]);
    assert_eq!(lab.get("/issues/1")["state"], "opened");

    checkout.git("lead", "push origin main").success();
    assert_like(&lab.get("/merge_requests/1"), json!({ "state": "merged", "changes_count": "1" }));
    assert_eq!(lab.get("/issues/1")["state"], "closed");
}
