//! `--seed`: a virtual clock, and randomness that follows from the calls.

use super::*;
use crate::support::{Answer, Mock};

/// A run forks into two automated slices that race to write, and then waits for an hour at most.
fn racing() -> Project {
    let project = with_ledger(BOOKS, "");
    let writes = |text: &str| {
        Vec::from_iter((1..=3).map(|it| format!("{{tool: ledger_add_entry, with: {{text: {text}{it}}}}}")))
    };
    project.slice("race/start", "role: any\nthen: started");
    for side in ["left", "right"] {
        project.slice(
            &format!("race/{side}"),
            &format!("given: started\njobs: [{}]\nthen: {side}", writes(side).join(", ")),
        );
    }
    project.slice("race/judge", "given: [left, right]\nrole: any\nthen: judged\ndeadline: {after: 1h, then: late}");
    project.slice("race/note", &format!("given: late\njobs: [{}]\nthen: noted", writes("late").join(", ")));
    project
}

/// Makes the same calls by `ask`, and gives the image that they lead to.
fn play(project: &Project, name: &str, ask: impl Fn(&str, Value) -> Reply) -> String {
    for _ in 0..2 {
        ask("ledger_add_entry", json!({ "text": "same" })).ok();
        let run = ask("start-workflow", json!({})).ok()["sessionId"].take();
        ask("complete-slice", json!({ "sessionId": run, "sliceId": "start" })).ok();
    }
    env(project, &format!("advance {name} 90m"));
    ask("ledger_add_entry", json!({ "text": "last" })).ok();
    image(project, name)
}

#[test]
fn equal_seeds_and_calls_export_equal_bytes_by_command_or_by_a_server_that_is_polled() {
    let (mock, project, elsewhere) = (Mock::start(|_| Answer::text(200, "")), racing(), racing());
    elsewhere.connector("probe", &guest("probe"), &mock.grant());
    env(&project, "create one --template company.toml --seed 7");
    env(&project, "create other --template company.toml --seed 8");
    env(&elsewhere, "create served --template company.toml --seed 7");
    let by_command = |name: &str| play(&project, name, |tool, arguments| call(&project, name, tool, arguments));

    let (server, _second) = (elsewhere.serve(&["--env", "served"]), elsewhere.serve(&["--env", "served"]));
    let served = play(&elsewhere, "served", |tool, arguments| {
        let reply = server.call(tool, arguments.clone());
        arguments["sessionId"].as_str().map(|run| server.settled(run));
        server.call("ledger_list_entries", json!({})).ok();
        server.call("list-todos", json!({})).ok();
        server.call("probe-get", json!({ "url": mock.url("/") })).ok();
        server.call("ledger_add_entry", json!({ "text": "" })).refused(&[]);
        reply
    });
    assert_eq!(by_command("one"), served);
    by_command("other");

    let [one, other] = ["one", "other"].map(|name| call(&project, name, "ledger_list_entries", json!({})).result());
    assert_eq!(column(&one, "text"), column(&other, "text"));
    let receipts =
        std::collections::BTreeSet::from_iter([&one, &other].into_iter().flat_map(|it| column(it, "receipt")));
    assert_eq!(receipts.len(), 2 + 2 * 21, "only the template's entries are the same");
    assert_eq!(column(&one, "at")[21..], ["2026-01-01T01:00:00.000Z", "2026-01-01T01:30:00.000Z"]);
}

#[test]
fn seeded_copies_of_one_snapshot_are_equal_though_its_clock_was_real() {
    let project = with_ledger(BOOKS, "");
    add_entry(&project, "default", "real");
    env(&project, "snapshot default start");
    let played = ["one", "other"].map(|name| {
        env(&project, &format!("create {name} --from start --seed 1"));
        add_entry(&project, name, "virtual");
        image(&project, name)
    });
    assert_eq!(played[0], played[1]);
}

#[test]
fn an_advance_stops_at_each_deadline_so_that_the_next_counts_from_there() {
    let project = Project::new();
    project.slice("chase/ask", "role: any\nthen: asked");
    project.slice("chase/answer", "given: asked\nrole: any\nthen: answered\ndeadline: {after: 24h, then: overdue}");
    project.slice("chase/remind", "given: overdue\nrole: any\nthen: reminded\ndeadline: {after: 24h, then: lapsed}");
    env(&project, "create a --seed 1");
    let server = project.serve(&["--env", "a"]);
    server.complete("r", "ask", json!({})).ok();

    env(&project, "advance a 23h59m");
    assert_eq!(server.settled("r")["open"], json!(["answer"]));
    assert_says(&env(&project, "advance a 3d").stdout, &["clock at 2026-01-04T23:59:00"]);
    let events = server.call("get-session-events", json!({ "sessionId": "r" })).ok()["events"].take();
    let days: Vec<_> = column(&events, "timestamp").iter().map(|time| time[5..13].to_owned()).collect();
    assert_eq!(
        (column(&events, "type")[2].as_str(), days.join(" ").as_str()),
        ("lapsed", "01-01T00 01-02T00 01-03T00")
    );
}

#[test]
fn only_a_virtual_clock_moves_and_only_forward() {
    let project = Project::new();
    env(&project, "create a --seed 1");
    refused(&project, "advance default 1h", 1, &["real one", "--seed"]);
    for duration in ["soon", "-1h", "99999999d"] {
        refused(&project, &format!("advance a {duration}"), 2, &[duration]);
    }
    env(&project, "freeze a");
    refused(&project, "advance a 1h", 1, &["frozen"]);
    assert_says(&env(&project, "thaw a").stdout, &["clock at 2026-01-01T00:00:00"]);
}

#[test]
fn a_retry_does_not_wait_for_a_clock_that_stands_still() {
    let mock = Mock::start(|request| if request.number % 3 < 2 { Answer::HangUp } else { Answer::text(200, "") });
    let project = Project::with_probe(&mock.grant());
    let jobs = format!("jobs: [{{tool: probe-get, with: {{url: \"{}\"}}, retries: 2}}]", mock.url("/"));
    project.slice("fetch/ask", &format!("role: any\n{jobs}\nthen: asked"));
    project.slice("fetch/again", &format!("given: asked\n{jobs}\nthen: fetched"));
    env(&project, "create a --seed 1");
    complete(&project, "a", ("by-command", "ask"), json!({})).ok();
    assert_eq!(run_in(&project, "a", "by-command")["status"], "completed");
    let server = project.serve(&["--env", "a"]);
    server.complete("served", "ask", json!({})).ok();
    assert_eq!((server.settled("served")["status"].take(), mock.received().len()), (json!("completed"), 12));
}
