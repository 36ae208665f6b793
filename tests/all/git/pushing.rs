//! Pushes, and the gate.

use serde_json::{Value, json};

use super::{Git, company};
use crate::support::Company;

const PRODUCT: &str = "/services/github/repos/acme/product";
const GATED_MAIN: &str = "[gate]\nrefs = [\"refs/heads/main\"]\n";

fn has_commit(company: &Company, id: &str) -> bool {
    company.rest("lead", &format!("GET {PRODUCT}/git/commits/{id}"), Value::Null).status == 200
}

#[test]
#[ignore = "needs git"]
fn branches_and_tags_are_made_forced_and_deleted_and_each_push_is_journaled() {
    let company = company("");
    let git = Git::clone(&company, "engineer", "");
    let (first, second) = (git.commit("a", "1"), git.commit("a", "2"));
    git.says("push origin main main:refs/heads/caf\u{e9}/x main:refs/tags/v1");
    assert_eq!(
        company.rest("qa", &format!("GET {PRODUCT}/git/ref/heads/main"), Value::Null).is(200)["object"]["sha"],
        second
    );

    git.says(&format!("push --force origin {first}:caf\u{e9}/x"));
    assert_eq!(git.on_server("caf\u{e9}/x"), first);
    git.is_refused("push origin main:refs/heads/caf\u{e9}", &["remote rejected", "refs/heads/caf\u{e9}/x exists"]);
    git.says("push origin :caf\u{e9}/x :v1");
    assert_eq!(git.says("ls-remote --refs"), format!("{second}\trefs/heads/main"));

    let pushes: Vec<_> =
        company.project.journal().into_iter().filter(|entry| entry["tool"] == "github_git_push").collect();
    assert_eq!((pushes.len(), &pushes[1]["actor"]), (4, &json!("engineer")));
    assert_eq!(
        pushes[1]["arguments"]["updates"],
        json!([{ "ref": "refs/heads/caf\u{e9}/x", "old": second, "new": first }])
    );
}

#[test]
#[ignore = "needs git"]
fn a_push_too_large_for_one_buffer_is_streamed_and_the_next_is_a_delta_on_it() {
    let company = company("");
    let git = Git::clone(&company, "engineer", "");
    let mut content = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut content);
    for _ in 0..2 {
        content.extend(b"more");
        git.commit("large.bin", &content);
        git.says("push origin main");
    }
    let copy = Git::clone(&company, "qa", "");
    assert!(std::fs::read(copy.folder.path().join("large.bin")).unwrap() == content);
}

#[test]
#[ignore = "needs git"]
fn unsound_and_oversized_objects_are_refused_with_the_reason() {
    let company = company("");
    let git = Git::clone(&company, "engineer", "");
    git.commit("a", "1");
    let tree = git.feed("mktree", format!("100644 blob {}\t.GIT\n", git.says("rev-parse HEAD:a")).as_bytes());
    let unsound = git.says(&format!("commit-tree -m Unsound {tree}"));
    git.is_refused(
        &format!("push origin main {unsound}:refs/heads/unsound"),
        &[".GIT", "main -> main", "remote rejected"],
    );
    git.commit("huge.bin", vec![0; 33 << 20]);
    git.is_refused("push origin main", &["32 MiB at most"]);
    assert_eq!(git.says("ls-remote --refs"), format!("{}\trefs/heads/main", git.says("rev-parse main~")));
}

#[test]
#[ignore = "needs git"]
fn a_gated_ref_is_made_once_and_then_moves_by_no_transport() {
    let company = company(GATED_MAIN);
    let git = Git::clone(&company, "lead", "");
    let first = git.commit("a", "1");
    git.says("push origin main");
    let second = git.commit("a", "2");
    git.says("branch topic main~");

    git.is_refused("push --atomic origin main topic", &["follow the process", "atomic push"]);
    assert_eq!(git.on_server("topic"), "");
    git.is_refused("push origin main topic", &["refs/heads/main is gated", "topic -> topic"]);
    assert_eq!(git.on_server("topic"), first);
    assert!(!has_commit(&company, &second), "what only a refused ref leads to is not kept");

    git.says("push origin main:topic");
    assert!(has_commit(&company, &second));
    company.rest("lead", &format!("PATCH {PRODUCT}/git/refs/heads/main"), json!({ "sha": second })).is(403);
    git.is_refused("push origin :main", &["remote rejected"]);
    assert_eq!(git.on_server("refs/heads/main"), first);
}

#[test]
#[ignore = "needs git"]
fn a_gated_push_goes_through_only_while_a_slice_lists_it() {
    let project = crate::support::Project::from_template(
        "github_default",
        &format!("{GATED_MAIN}tools = [\"github_git_push\"]\n"),
    );
    project.slice("release/approve", "role: any\nthen: approved");
    project.slice("release/upload", "given: approved\nrole: lead\nallowed-tools: github_git_push\nthen: uploaded");
    let company = Company::of(project);
    let git = Git::clone(&company, "lead", "");
    let first = git.commit("a", "1");
    git.is_refused("push origin main", &["github_git_push is gated", "\"upload\" of release"]);
    assert!(!has_commit(&company, &first));

    company.server.complete("run-1", "approve", json!({})).ok();
    git.says("push origin main");
    let second = git.commit("a", "2");
    git.says("push origin main");
    company.server.complete("run-1", "upload", json!({})).ok();
    git.commit("a", "3");
    git.is_refused("push origin main", &["github_git_push is gated"]);
    assert_eq!(git.on_server("refs/heads/main"), second);
}

#[test]
#[ignore = "needs git"]
fn someone_outside_the_organization_neither_reads_nor_writes_a_private_repository() {
    let company = company("");
    let mut git = Git::clone(&company, "lead", "");
    git.commit("a", "1");
    git.actor = "stranger".into();
    git.is_refused("fetch", &[]);
    git.is_refused("push origin main", &[]);
    git.actor = "lead".into();
    assert_eq!(git.says("ls-remote"), "");
}
