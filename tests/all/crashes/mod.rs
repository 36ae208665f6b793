//! Processes that are killed, stalled or stopped, and processes that share a project.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod points;
mod random_kills;
#[cfg(unix)]
mod signals;

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::thread;

use serde_json::{Value, json};

use crate::support::{Client, Project, eventually};

fn gapless_journal(project: &Project) -> Vec<Value> {
    let journal = project.journal();
    journal.iter().zip(1..).for_each(|(entry, seq)| assert_eq!(entry["seq"], seq));
    journal
}

/// Completing `begin` sets off three jobs: one counts, one takes a while, and one counts again.
fn slow_project() -> Project {
    let project = Project::with_probe("[limits]\ntime = \"120s\"");
    project.slice("slow/begin", "role: any\nthen: begun").slice(
        "slow/work",
        "given: begun\nthen: worked\njobs:
  - { tool: probe-count, with: { key: before } }
  - { tool: probe-sleep, with: { ms: 1000 } }
  - { tool: probe-count, with: { key: after } }",
    );
    project
}

fn counters(server: &Client) -> Value {
    server.call("probe-scan", json!({ "prefix": "" })).ok()["entries"].take()
}

#[test]
fn another_server_resumes_a_killed_slice_at_the_job_that_was_cut_short() {
    let project = slow_project();
    let first = project.serve(&[]);
    first.complete("r", "begin", json!({})).ok();
    eventually("the first job", || (counters(&first) != json!([])).then_some(()));
    first.kill();

    let second = project.serve(&[]);
    assert_eq!(second.settled("r")["status"], "completed");
    assert_eq!(counters(&second), json!([["after", 1], ["before", 1]]));
}

#[test]
fn a_backlog_of_more_runs_than_there_are_workers_outlasts_a_kill() {
    const RUNS: usize = 70;
    let project = slow_project();
    let first = project.serve(&[]);
    (0..RUNS).for_each(|run| drop(first.complete(&run.to_string(), "begin", json!({})).ok()));
    first.kill();

    let second = project.serve(&[]);
    (0..RUNS).for_each(|run| assert_eq!(second.settled(&run.to_string())["status"], "completed"));
    assert_eq!(counters(&second), json!([["after", RUNS], ["before", RUNS]]));
}

#[test]
fn a_deadline_that_passes_while_no_server_runs_fires_once() {
    let project = Project::new();
    project.slice("timed/begin", "role: any\nthen: begun");
    project.slice("timed/answer", "role: any\ngiven: begun\nthen: answered\ndeadline: { after: 500ms, then: late }");
    project.serve(&[]).complete("r", "begin", json!({})).ok();
    thread::sleep(std::time::Duration::from_millis(500));

    let servers =
        thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| project.serve(&[]))).map(|it| it.join().unwrap()));
    eventually("the deadline", || (servers[0].settled("r")["status"] == "completed").then_some(()));
    assert_eq!(gapless_journal(&project).iter().filter(|entry| entry["tool"] == "deadline").count(), 1);
}

#[test]
fn processes_that_start_at_the_same_instant_on_a_fresh_project_all_work() {
    const PROCESSES: usize = 6;
    for _ in 0..3 {
        let (project, start) = (Project::with_probe(""), Barrier::new(PROCESSES));
        let count = || {
            start.wait();
            project.call("probe-count", json!({ "key": "starts" })).ok()["count"].as_u64().unwrap()
        };
        let counts = thread::scope(|scope| [(); PROCESSES].map(|()| scope.spawn(count)).map(|it| it.join().unwrap()));
        assert_eq!(BTreeSet::from(counts), (1..=PROCESSES as u64).collect());
        let journal = gapless_journal(&project);
        assert_eq!(journal.iter().filter(|entry| entry["tool"] == "deploy").count(), 1);
    }
}
