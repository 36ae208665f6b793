//! Races and kills. Whatever was acknowledged is in the branch's history, and the branch still moves.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use super::{Git, company, remote};
use crate::support::{Client, Company, eventually};

/// One round of a writer that uses `git`. The commit, if it was acknowledged.
fn push_a_commit(git: &Git, name: &str) -> Option<String> {
    (git.run("fetch").code == 0).then_some(())?;
    git.says("reset --hard origin/main");
    let commit = git.commit(name, name.repeat(2_000));
    (git.run("push origin main").code == 0).then_some(commit)
}

/// The same through tools.
fn make_a_commit(client: &Client, name: &str) -> Option<String> {
    let file =
        json!({ "owner": "acme", "repo": "product", "branch": "main", "path": name, "content": name, "message": name });
    Some(client.try_call("github_create_or_update_file", file)?.result()["commit"]["sha"].as_str().unwrap().to_owned())
}

fn company_with_main() -> Company {
    let company = company("");
    let git = Git::clone(&company, "lead", "");
    git.commit("README", "Hello");
    git.says("push origin main");
    company
}

#[track_caller]
fn assert_all_are_on_main(company: &Company, acknowledged: Vec<String>) -> Git {
    let git = Git::clone(company, "lead", "");
    git.is_sound();
    let history = git.says("rev-list main");
    assert_eq!(acknowledged.iter().find(|commit| !history.contains(*commit)), None);
    git
}

#[test]
#[ignore = "needs git"]
fn writers_on_several_servers_lose_none_of_each_others_commits() {
    const EACH: usize = 6;
    let (company, acknowledged) = (&company_with_main(), &Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for actor in ["engineer", "qa"] {
            scope.spawn(move || {
                let git = Git::clone(company, actor, "");
                for number in 0..EACH {
                    let commit = eventually("a push to win", || push_a_commit(&git, &format!("{actor}-push-{number}")));
                    acknowledged.lock().unwrap().push(commit);
                }
            });
            scope.spawn(move || {
                let client = company.actor(actor);
                for number in 0..EACH {
                    let commit = make_a_commit(&client, &format!("{actor}-tool-{number}")).unwrap();
                    acknowledged.lock().unwrap().push(commit);
                }
            });
        }
    });
    let git = assert_all_are_on_main(company, acknowledged.lock().unwrap().clone());
    assert_eq!((git.count("main"), git.says("ls-files").lines().count()), (1 + 4 * EACH, 1 + 4 * EACH));
}

#[test]
#[ignore = "needs git"]
fn kills_during_pushes_and_commits_lose_nothing_acknowledged_and_jam_no_branch() {
    let (mut company, mut rng) = (company_with_main(), fastrand::Rng::with_seed(7));
    let (git, acknowledged, names) =
        (Git::clone(&company, "engineer", ""), Mutex::new(Vec::new()), AtomicUsize::new(0));
    let name = || format!("file-{}", names.fetch_add(1, Ordering::Relaxed));
    let note = |commit: Option<String>| commit.map(|commit| acknowledged.lock().unwrap().push(commit));
    for round in 0..12 {
        let (before, client) = (acknowledged.lock().unwrap().len(), company.actor("qa"));
        std::thread::scope(|scope| {
            // They take turns, since the tools would win every race with a push.
            scope.spawn(|| {
                let write =
                    || if round % 2 == 0 { push_a_commit(&git, &name()) } else { make_a_commit(&client, &name()) };
                while note(write()).is_some() {}
            });
            eventually("a write", || (acknowledged.lock().unwrap().len() > before).then_some(()));
            // Not a wait for anything: it picks the moment of the kill.
            std::thread::sleep(Duration::from_millis(rng.u64(..200)));
            company.server.kill();
            client.kill();
        });
        company = Company::of(company.project);
        git.says(&format!("remote set-url origin {}", remote(&company)));
    }
    note(push_a_commit(&git, &name())).unwrap();
    assert_all_are_on_main(&company, acknowledged.into_inner().unwrap());
}
