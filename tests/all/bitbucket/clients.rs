use std::process::Command;

use super::*;
use crate::support::Output;

#[test]
#[ignore = "needs git"]
fn git_clones_and_pushes_and_a_pull_request_follows_the_push() {
    let (bitbucket, folder) = (Bitbucket::start(""), tempfile::tempdir().unwrap());
    let git = |actor: &str, words: &str| {
        let mut git = Command::new("git");
        git.current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com", "-c"]);
        Output::of(git.arg(format!("http.extraHeader=Authorization: Bearer actor:{actor}")).args(words.split(' ')))
    };
    git("guest", &format!("clone -b fix/cart {}/acme/product.git .", bitbucket.0.url("bitbucket"))).success();
    git("guest", "commit --allow-empty -m More").success();
    assert_ne!(git("guest", "push").code, 0);
    git("engineer", "push").success();
    let head = git("guest", "rev-parse HEAD").stdout;
    assert_eq!(bitbucket.get("pullrequests/1")["source"]["commit"]["hash"], head.trim());

    bitbucket.by("lead", "POST branch-restrictions", json!({ "kind": "force", "pattern": "*" })).is(201);
    assert_says(&git("engineer", "push --force origin HEAD~2:fix/cart").stderr, &["rewrite its history"]);
    git("engineer", "push origin HEAD:main").success();
    assert_eq!(bitbucket.get("pullrequests/1")["state"], "MERGED");

    git("engineer", "push origin HEAD:cart.py:refs/tags/of-a-file").success();
    assert_eq!(each(&bitbucket.get("refs/tags")["values"], "/target"), "null");
}

#[test]
#[ignore = "needs python3 with atlassian-python-api"]
fn atlassians_python_client_takes_a_change_from_issue_to_merge() {
    let bitbucket = Bitbucket::start("");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/bitbucket/change.py");
    Output::of(Command::new("python3").arg(script).arg(bitbucket.0.url("bitbucket")).env("NO_PROXY", "127.0.0.1"))
        .success();
    assert_eq!(bitbucket.text("src/main/coupon.py"), "keep = True\n");
}
