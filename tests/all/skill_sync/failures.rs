//! A sync that fails says why, changes no skill, and lets the server start.

use serde_json::json;

use super::github::sha;
use super::{ASK, GRANT, NOT_SYNCED, SOURCE, skill, slice, start, synced_project};
use crate::support::{Answer, Project, assert_says};

#[track_caller]
fn assert_fails(project: &Project, flags: &[&str], parts: &[&str]) {
    assert_says(&start(project, flags), &[&[NOT_SYNCED], parts].concat());
    assert_eq!(skill(project, ASK), Some(slice("ask", "First.")));
    assert_eq!(skill(project, GRANT), Some(slice("grant", "First.")));
}

#[test]
fn one_file_that_fails_or_arrives_wrong_holds_back_every_change() {
    let (project, github) = synced_project();
    start(&project, &[]);
    github.push(&format!("models/{ASK}"), slice("ask", "Second.")).remove(&format!("models/{GRANT}"));
    github.push("models/leave/last.md", "Last.");
    let faults: [(fn() -> _, _); 3] = [
        (|| Answer::text(500, "Broken"), "500"),
        (|| Answer::HangUp, "no answer"),
        (|| Answer::text(200, "Las"), "leave/last.md did not arrive"),
    ];
    for (fault, cause) in faults {
        github.interfere(move |request| request.path.ends_with(&sha("Last.")).then(fault));
        assert_fails(&project, &[], &[cause]);
        assert_fails(&project, &["--force-sync"], &[cause]);
    }
    github.interfere(|_| None);
    assert_says(&start(&project, &[]), &["2 written, 1 removed"]);
}

#[test]
fn wrong_settings_name_their_fix_and_remove_nothing() {
    let (project, github) = synced_project();
    start(&project, &[]);
    let cases = [
        (SOURCE.replace("methods", "missing"), "Check `owner`, `repo` and `branch`"),
        (format!("{SOURCE}branch = \"gone\"\n"), "the branch \"gone\""),
        (SOURCE.replace("models", "model"), "has no folder \"model\""),
        (SOURCE.replace("methods", "methods/issues?"), "not a name on GitHub"),
    ];
    for (settings, fix) in cases {
        assert_fails(project.write("stagehost.toml", settings), &[], &[fix]);
    }
    project.write("stagehost.toml", SOURCE);
    github.state().token = Some("the-right-token");
    assert_fails(&project, &[], &["A private repository needs GITHUB_PERSONAL_ACCESS_TOKEN"]);
    project.write(".env", format!("{}GITHUB_PERSONAL_ACCESS_TOKEN=an-old-token\n", github.variable()));
    assert_fails(&project, &[], &["401", "is wrong or has expired"]);
}

#[test]
fn an_answer_that_is_no_listing_removes_nothing() {
    let (project, github) = synced_project();
    start(&project, &[]);
    github.interfere(|_| Some(Answer::text(200, "<html>Sign in to the network</html>")));
    assert_fails(&project, &[], &["Check GITHUB_API_URL"]);
    github.interfere(|_| Some(Answer::json(403, json!({ "message": "Resource not accessible\u{1b}[2J" }))));
    assert_fails(&project, &[], &["Resource not accessible\\u{1b}", "GITHUB_PERSONAL_ACCESS_TOKEN"]);
}

#[test]
fn a_repository_past_the_limits_is_refused_before_any_download() {
    let (project, github) = synced_project();
    start(&project, &[]);
    github.push("models/leave/ask/skill.md", "The same name on macOS.");
    assert_fails(&project, &[], &["differ only in letter case"]);
    github.push("models/leave/huge.json", vec![b' '; (4 << 20) + 1]);
    assert_fails(&project, &[], &["leave/huge.json", "over 4 MiB"]);
    github.remove("models/leave/huge.json");
    for number in 0..2_000 {
        github.push(&format!("models/leave/{number}.md"), "");
    }
    assert_fails(&project, &[], &["limit of 2000"]);
    assert_eq!(github.blob_requests(), 2);
}

#[test]
fn a_sync_that_meets_the_rate_limit_goes_on_where_it_stopped() {
    let (project, github) = synced_project();
    for number in 0..28 {
        github.push(&format!("models/leave/ask/{number}.md"), number.to_string());
    }
    github.state().allowance = Some(1 + 24);
    let said = start(&project, &[]);
    assert_says(&said, &[NOT_SYNCED, "until 2033-05-18T03:33:20Z", "for a higher limit", "6 files that are left"]);
    assert!(!project.path("skills").exists());

    github.state().allowance = Some(1 + 6);
    assert_says(&start(&project, &[]), &["30 written"]);
    assert!(!project.path(".stagehost/sync/fetched").exists());
}

#[test]
fn the_server_starts_with_its_local_skills_when_github_never_answers() {
    let (project, github) = synced_project();
    start(&project, &[]);
    github.interfere(|_| Some(Answer::Silence));
    let client = project.serve(&["--sync-timeout", "1"]);
    client.complete("first", "ask", json!({})).ok();
    client.wait_for_stderr("The time ran out");
}

#[test]
fn a_later_state_is_left_alone_and_a_damaged_one_loses_no_edit() {
    const STATE: &str = ".stagehost/sync/state.json";
    let (project, _github) = synced_project();
    start(&project, &[]);
    project.write(STATE, r#"{"version": 2}"#);
    assert_fails(&project, &[], &["has version 2", "Upgrade"]);
    assert_eq!(project.read(STATE), r#"{"version": 2}"#);

    project.write(&format!("skills/{ASK}"), slice("ask", "Mine."));
    for damaged in ["{".to_owned(), json!({ "version": 1, "files": { "../stagehost.toml": sha(SOURCE) } }).to_string()]
    {
        assert_says(&start(project.write(STATE, damaged), &[]), &["is damaged", "0 written, 0 removed"]);
    }
}
