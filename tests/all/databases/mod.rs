//! Backups, pruning, and what is peculiar to PostgreSQL. The other modules run on it with `STAGEHOST_TEST_DATABASE`.

mod backups;
#[cfg(unix)]
mod connecting;
#[cfg(unix)]
mod fleet;
#[cfg(unix)]
mod moving;
#[cfg(unix)]
mod outages;
mod pruning;
mod scheduling;
#[cfg(unix)]
pub mod server;

use serde_json::{Value, json};

use crate::support::{Output, Project, assert_says};

/// `stagehost` with these words, which has to succeed.
#[track_caller]
fn run(project: &Project, words: &str) -> Output {
    project.run(&Vec::from_iter(words.split(' '))).success()
}

#[track_caller]
fn fails(project: &Project, words: &str, code: i32, parts: &[&str]) -> String {
    let output = project.run(&Vec::from_iter(words.split(' ')));
    assert_eq!((output.code, &*output.stdout), (code, ""), "{words}: {}", output.stderr);
    assert_says(&output.stderr, parts);
    output.stderr
}

#[track_caller]
fn count(project: &Project) -> Value {
    project.call("probe-count", json!({ "key": "k" })).ok()["count"].take()
}

/// Completing `ask` sets off a job that counts, and `answer` is then open for an hour.
fn with_errand(project: Project) -> Project {
    project.slice("errand/ask", "role: any\nthen: asked");
    project.slice("errand/work", "given: asked\njobs: [{ tool: probe-count, with: { key: jobs } }]\nthen: worked");
    project.slice("errand/answer", "role: any\ngiven: worked\nthen: answered\ndeadline: { after: 1h, then: late }");
    project
}

#[track_caller]
fn complete(project: &Project, run: &str, slice: &str) {
    project.call("complete-slice", json!({ "sessionId": run, "sliceId": slice, "facts": {} })).ok();
}
