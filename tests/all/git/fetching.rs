//! Clones and fetches, in both versions of the protocol.

use super::history::{self, START};
use super::{Git, company, remote};
use crate::support::{Company, assert_says};

const VERSIONS: [&str; 2] = ["--config protocol.version=0", "--config protocol.version=2"];

fn company_with_history(commits: usize) -> (Company, Git) {
    let company = company("");
    let author = Git::clone(&company, "lead", "");
    author.feed("fast-import --quiet", &history::generate(commits));
    author.says("push origin refs/heads/*:refs/heads/* refs/tags/*:refs/tags/*");
    (company, author)
}

/// How many objects a command brings.
fn objects_fetched(git: &Git, words: &str) -> usize {
    let output = git.run(&format!("-c fetch.unpackLimit=1 {words}")).success();
    let held = git.says("count-objects -v");
    let packed = held.lines().find_map(|line| line.strip_prefix("in-pack: "));
    packed.unwrap_or_else(|| panic!("{output:?}")).parse().unwrap()
}

#[test]
#[ignore = "needs git"]
fn a_thousand_commits_come_back_with_the_same_hashes() {
    let (company, author) = company_with_history(1_000);
    author.says("tag --annotate --message Again of-a-tag v1");
    author.says("tag of-a-tree main^{tree}");
    author.says("tag --annotate --message Key of-a-file main:side.txt");
    author.says("push origin --tags");
    for version in VERSIONS {
        let copy = Git::clone(&company, "qa", &format!("--bare {version}"));
        copy.is_sound();
        assert_eq!(copy.count("--all"), 1_100);
        assert_eq!(copy.says("show-ref --dereference"), author.says("show-ref --dereference --heads --tags"));
        assert_eq!(copy.says("symbolic-ref HEAD"), "refs/heads/main");
    }
}

#[test]
#[ignore = "needs git"]
fn a_clone_of_an_empty_repository_starts_on_its_default_branch() {
    let company = company("");
    let git = Git::outside_any_repository("lead");
    let output = git.run(&format!("clone {} .", remote(&company).trim_end_matches(".git"))).success();
    assert_says(&output.stderr, &["empty repository"]);
    assert_eq!(git.says("symbolic-ref HEAD"), "refs/heads/main");
    assert_eq!(git.says("-c protocol.version=0 ls-remote"), "");
}

#[test]
#[ignore = "needs git"]
fn a_fetch_brings_only_what_is_new_however_much_the_client_has_of_its_own() {
    let (company, author) = company_with_history(30);
    author.says("reset --hard");
    for (round, version) in VERSIONS.iter().enumerate() {
        let reader = Git::clone(&company, "qa", version);
        // Enough for several rounds of negotiation, whose requests Git compresses.
        let own = "commit refs/heads/own\ncommitter A <a@example.com> 4000000000 +0000\ndata 0\n".repeat(300);
        reader.feed("fast-import --quiet", own.as_bytes());
        let before = objects_fetched(&reader, "fetch");
        let tip = author.commit("news.txt", version);
        author.says(&format!("tag --annotate --message New new-{round}"));
        author.says("push --follow-tags origin main");

        // The commit, its tree, the file and the tag.
        assert_eq!(objects_fetched(&reader, "fetch") - before, 4, "{version}");
        assert_eq!(reader.says(&format!("rev-parse new-{round}^{{}} origin/main")), format!("{tip}\n{tip}"));
        reader.is_sound();
    }
}

#[test]
#[ignore = "needs git"]
fn shallow_clones_end_where_those_from_git_itself_end() {
    let (company, author) = company_with_history(110);
    let since = format!("--shallow-since={}", START + 52);
    let old = format!("fetch --depth 1 origin {}", author.says("rev-parse main~70"));
    let cases = [
        (
            "--depth 1",
            vec!["fetch --deepen 2", "fetch --depth 15", "fetch --depth 4", "fetch", &old, "fetch --unshallow"],
        ),
        ("--depth 3 --no-single-branch", vec!["fetch --tags"]),
        (&since, vec!["fetch --deepen 1"]),
        ("--shallow-exclude v1", vec!["fetch --unshallow"]),
    ];
    for version in VERSIONS {
        for (flags, steps) in &cases {
            let (ours, gits) =
                (Git::clone(&company, "qa", &format!("{flags} {version}")), Git::outside_any_repository("qa"));
            gits.says(&format!("clone {flags} file://{} .", author.folder.path().display()));
            for step in ["status"].iter().chain(steps) {
                let [ours, gits] = [&ours, &gits].map(|git| (git.says(step), git.says("rev-list --all --parents")).1);
                assert_eq!(ours, gits, "{version} {flags}, after {step}");
            }
            ours.is_sound();
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_shallow_clone_pulls_and_pushes() {
    let (company, author) = company_with_history(12);
    author.says("reset --hard");
    for version in VERSIONS {
        let shallow = Git::clone(&company, "lead", &format!("--depth 1 {version}"));
        author.commit("theirs.txt", version);
        author.says("push origin main");
        shallow.says("pull");
        let tip = shallow.commit("ours.txt", version);
        shallow.says("push");
        author.says("pull origin main");
        assert_eq!((author.says("rev-parse HEAD"), shallow.count("HEAD")), (tip, 3));
    }
}

#[test]
#[ignore = "needs git"]
fn what_no_ref_leads_to_any_more_cannot_be_fetched() {
    let (company, author) = company_with_history(5);
    author.says("reset --hard");
    let withdrawn = author.commit("secret.txt", "oops");
    author.says("push origin HEAD:refs/heads/oops");
    author.says("push origin :oops");
    for version in VERSIONS {
        Git::clone(&company, "qa", version).is_refused(&format!("fetch origin {withdrawn}"), &["No ref", &withdrawn]);
    }
}

#[test]
#[ignore = "needs git"]
fn a_repository_or_a_service_that_is_not_there_is_named_as_such() {
    let (company, git) = (company(""), Git::outside_any_repository("lead"));
    git.is_refused(&format!("clone {}/acme/other.git", company.url("github")), &["not found"]);
    git.is_refused(&format!("clone {}/acme/product.git", company.url("hub")), &["no service \"hub\"", "It has github"]);
}
