//! The commands: what they print, where they print it, and how they exit.

mod completions;
mod conventions;
mod progress;

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Client, Output, Project, assert_says};

/// The example, with one refund that waits for approval and one that waits for the customer to be told.
fn project_with_refunds() -> Project {
    let project = Project::example();
    for (run, amount) in [("large", 900), ("small", 10)] {
        let facts = json!({ "order-id": "A-1002", "amount": amount, "reason": "Broken\n\u{1b}[2J" });
        let arguments = json!({ "sessionId": run, "sliceId": "request", "facts": facts }).to_string();
        project.run(&["call", "complete-slice", &arguments, "--actor", "assistant"]).success();
    }
    project
}

fn json_lines(output: Output) -> Vec<Value> {
    output.success().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

/// Asserts that the command gave no result, and said why on stderr.
#[track_caller]
fn assert_fails(output: Output, code: i32, why: &[&str]) {
    assert_eq!((output.code, output.stdout.as_str()), (code, ""), "{}", output.stderr);
    assert_says(&output.stderr, why);
}

#[test]
fn demo_shows_a_run_its_refusals_and_what_replay_catches_and_leaves_nothing_behind() {
    let project = Project::new();
    let output = Output::of(project.command(&["demo"]).env("TMPDIR", project.path(""))).success();
    assert_says(&output.stdout, &["The run is completed, and PROD-1 is Done.", "no divergence"]);
    assert_says(&output.stdout, &[r#"slice "review", tool complete-slice by engineer) diverges"#]);
    assert!(output.stdout.lines().count() <= 30, "more than a screen: {}", output.stdout);
    assert_eq!((output.stdout.matches("REFUSED").count(), output.stderr.as_str()), (2, ""));
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);

    let entries = json_lines(project.run(&["demo", "--json"]));
    assert_eq!(entries.iter().filter(|entry| entry["status"] == "refused").count(), 2);
    assert!(entries.iter().any(|entry| entry["events"][0]["type"] == "change-shipped"));
}

#[test]
fn init_prints_settings_that_start_each_actors_server_from_anywhere() {
    let (project, elsewhere) = (Project::new(), Project::new());
    let output = project.run(&["init", "new/Rückgabe #1 50%?"]).success();
    assert_says(&output.stderr, &["Started a project", "skills/refund/request/SKILL.md"]);
    let settings = output.json();
    assert_eq!(Vec::from_iter(settings["mcpServers"].as_object().unwrap().keys()), ["assistant", "supervisor"]);
    for (actor, may_approve) in [("assistant", false), ("supervisor", true)] {
        let entry = &settings["mcpServers"][actor];
        let arguments: Vec<_> = entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        let mut command = elsewhere.command(&arguments);
        let canonical = |path| std::fs::canonicalize(path).unwrap();
        assert_eq!(canonical(entry["command"].as_str().unwrap().as_ref()), canonical(command.get_program()));
        let tools = Client::connect(&mut command).tool_names();
        assert_eq!(tools.iter().any(|name| name.ends_with("approve")), may_approve);
    }
    assert!(!elsewhere.path(".stagehost").exists());
}

#[test]
fn init_changes_no_file_that_is_there() {
    let project = Project::new();
    project.write("data/orders.json", "[1]").run(&["init"]).success();
    assert_eq!(project.read("data/orders.json"), "[1]");

    let actors = "[actors.claims-processor-one]\n[actors.claims-processor-two]\n";
    let output = project.write("stagehost.toml", actors).run(&["init", "--json"]);
    assert_says(&output.stderr, &["a project already"]);
    assert_eq!(json_lines(output)[0]["mcpServers"].as_object().unwrap().len(), 2);
    assert_eq!(project.read("stagehost.toml"), actors);
    assert_fails(project.run(&["init", "stagehost.toml"]), 2, &["stagehost.toml", "cannot be written"]);
}

#[test]
fn init_adds_no_example_to_a_project_of_connectors_alone() {
    let project = Project::with_probe("");
    let settings = project.run(&["init"]).success().json();
    assert_eq!(settings["mcpServers"]["stagehost"]["args"][0], "serve");
    assert!(!project.path("stagehost.toml").exists());
}

#[test]
fn tools_lists_what_a_server_offers_that_actor() {
    let project = Project::example();
    let offered = project.serve(&["--actor", "supervisor"]).tool_names();
    let listed = json_lines(project.run(&["tools", "--actor", "supervisor", "--json"])).remove(0);
    assert_eq!(column(&listed, "name"), json!(offered));
    assert_eq!(listed[0]["inputSchema"]["type"], "object");
    let text = project.run(&["tools", "--actor", "supervisor"]).success().stdout;
    assert_eq!(Vec::from_iter(text.lines().filter_map(|line| line.split(' ').next())), offered);
    assert_eq!(column(&project.run(&["tools", "--json", "--tools", "get-r*"]).json(), "name"), json!(["get-run"]));
}

#[test]
fn call_lets_automation_finish_and_exits_1_on_a_refusal() {
    let project = project_with_refunds();
    assert_says(&project.read("data/refunds.json"), &["A-1002"]);
    let approve = r#"{"sessionId": "large", "sliceId": "approve", "facts": {"verdict": "approve"}}"#;
    let refused = project.run(&["call", "complete-slice", approve, "--actor", "assistant"]);
    assert_eq!((refused.code, &refused.json()["success"], refused.stderr.as_str()), (1, &json!(false), ""));
    assert_eq!(project.run(&["call", "complete-slice", approve]).success().json()["success"], true);
    assert_eq!(project.run(&["run", "show", "large", "--json"]).json()["open"], json!(["notify"]));
    project.call("get-rum", json!({})).refused(&["get-run"]);
}

#[test]
fn call_reads_arguments_from_stdin_up_to_the_limit() {
    let project = Project::with_probe("");
    let call = |input: &[u8]| {
        let input = std::fs::File::open(project.write("input", input).path("input")).unwrap();
        Output::of(project.command(&["call", "probe-echo", "-"]).stdin(input))
    };
    assert_eq!(call("\u{feff}{\"to\": \"Zoë\"}\r\n".as_bytes()).success().json()["arguments"]["to"], "Zoë");
    assert_fails(call(&vec![b' '; (16 << 20) + 1]), 2, &["16 MiB"]);
    assert_fails(call(b"{\n\"to\": \"\xff\"}"), 2, &["line 2", "UTF-8"]);
    assert_fails(call("[".repeat(100_000).as_bytes()), 2, &["limit"]);
}

#[test]
fn log_prints_the_journal_and_filters_it() {
    let project = project_with_refunds();
    project.call("no\u{1b}[2J\nsuch-tool", json!({})).refused(&["not offered"]);
    let journal = project.journal();
    for entry in &journal {
        assert!(entry["seq"].is_u64() && ["actor", "tool", "status"].iter().all(|key| entry[key].is_string()));
    }
    let check = |flags: &[&str], is_wanted: fn(&Value) -> bool| {
        let wanted: Vec<_> = journal.iter().filter(|entry| is_wanted(entry)).cloned().collect();
        assert!(!wanted.is_empty() && wanted.len() < journal.len());
        assert_eq!(json_lines(project.run(&[&["log", "--json"], flags].concat())), wanted);
    };
    check(&["--after", "2"], |entry| entry["seq"].as_u64() > Some(2));
    check(&["--by", "Assistant"], |entry| entry["actor"] == "assistant");
    check(&["--run", " small", "--by", "assistant"], |entry| entry["run"] == "small" && entry["actor"] == "assistant");
    assert_eq!(project.run(&["log", "--after", &u64::MAX.to_string()]).success().stdout, "");

    let text = project.run(&["log"]).success().stdout;
    assert_says(&text, &["large/request", "-> approval-needed", "refused"]);
    assert_eq!((text.lines().count(), text.contains('\u{1b}')), (journal.len(), false));
}

#[test]
fn log_prints_a_long_journal_whole_and_stops_quietly_when_its_reader_has_gone() {
    let project = Project::new();
    let server = project.serve(&[]);
    (0..600).for_each(|_| drop(server.call("list-todos", json!({})).ok()));
    assert_eq!(column(&json!(project.journal()), "seq"), json!(Vec::from_iter(1..=601)));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Output::of(project.command(&["log"]).stdout(writer)).success().stderr, "");
}

#[test]
fn run_list_and_show_tell_where_runs_stand() {
    let project = project_with_refunds();
    project.call("complete-slice", json!({ "sessionId": "small", "sliceId": "notify", "facts": { "message": "Ok" } }));
    let list = |flags: &[&str]| json_lines(project.run(&[&["run", "list", "--json"], flags].concat())).remove(0);
    assert_eq!(column(&list(&[])["runs"], "status"), json!(["waiting", "completed"]));
    assert_eq!(column(&list(&["--status", "Waiting"])["runs"], "open"), json!([["approve"]]));
    let latest = project.run(&["run", "list", "--limit", "1"]).success();
    assert_says(&latest.stdout, &["completed", "small", "refund"]);
    assert_says(&latest.stderr, &["latest 1 of 2"]);
    assert_fails(project.run(&["run", "list", "--status", "failed"]), 0, &["no such runs"]);

    let run = json_lines(project.run(&["run", "show", "large", "--json"])).remove(0);
    assert_eq!(column(&run["events"], "type"), json!(["refund-requested", "approval-needed"]));
    let text = project.run(&["run", "show", "large "]).success().stdout;
    assert_says(&text, &["Run large of refund is waiting.", "approve: open, role manager, deadline", "amount: 900"]);
    assert!(!text.contains('\u{1b}'));
    assert_fails(project.run(&["run", "show", "medium"]), 1, &["no run \"medium\""]);
}

#[test]
fn run_retry_resumes_a_failed_run_once_its_cause_is_mended() {
    let project = Project::example();
    let orders = project.read("data/orders.json");
    let facts = json!({ "order-id": "A-1001", "amount": 5, "reason": "Late" });
    project.write("data/orders.json", "[{");
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "request", "facts": facts })).ok();

    let too_soon = project.run(&["run", "retry", "r"]);
    assert_eq!(too_soon.code, 1);
    assert_says(&too_soon.stdout, &["is failed", "orders.json"]);
    let run = project.write("data/orders.json", orders).run(&["run", "retry", "r", "--json"]).success().json();
    assert_eq!(run["open"], json!(["notify"]));
    for target in ["r", "unknown", "1"] {
        assert_fails(project.run(&["run", "retry", target]), 1, &["names no failed slice"]);
    }
    assert_eq!(project.read("data/refunds.json").matches("A-1001").count(), 1);
}

#[test]
fn run_cancel_ends_a_run_for_a_server_that_is_running_too() {
    let project = project_with_refunds();
    let server = project.serve(&["--actor", "supervisor"]);
    let run = project.run(&["run", "cancel", "large", "--actor", "ops", "--json"]).success().json();
    assert_eq!((&run["status"], &run["open"]), (&json!("cancelled"), &json!([])));
    server.complete("large", "approve", json!({ "verdict": "approve" })).refused(&["cancelled"]);
    assert_fails(project.run(&["run", "cancel", "large"]), 1, &["nothing to cancel"]);
    assert_fails(project.run(&["run", "cancel", "medium"]), 1, &["no run"]);
    let cancels = json_lines(project.run(&["log", "--json", "--run", "large"])).into_iter();
    let cancels: Value = cancels.filter(|entry| entry["tool"] == "run-cancel").collect();
    assert_eq!(column(&cancels, "actor"), json!(["ops", "owner"]));
    assert_eq!(column(&cancels, "status"), json!(["ok", "refused"]));
}

#[test]
fn every_command_takes_a_project_elsewhere_and_keeps_its_faults_off_stdout() {
    let (project, elsewhere) = (project_with_refunds(), Project::new());
    let elsewhere = elsewhere.on_the_database_of(&project);
    project.slice("broken/step", "role: any\ngivn: x");
    let root = project.path("").into_os_string().into_string().unwrap();
    for words in ["init", "tools", "call get-run {\"sessionId\":\"large\"}", "log", "run list", "run show large"] {
        let command = || elsewhere.command(&Vec::from_iter(words.split(' ').chain(["--json"])));
        let ways: [fn(&mut Command, &str) -> Output; 2] = [
            |command, root| Output::of(command.args(["--project", root])),
            |command, root| Output::of(command.env("MCP_PROJECT_ROOT", root)),
        ];
        for output in ways.map(|way| way(&mut command(), &root)) {
            assert_says(&output.stderr, &["skills/broken/step/SKILL.md"]);
            assert!(!json_lines(output).is_empty(), "{words}");
        }
    }
    assert!(!elsewhere.path(".stagehost").exists());
}

#[test]
fn bad_usage_exits_2_and_says_what_to_do() {
    let project = Project::new();
    let cases: [(&[&str], &str); 13] = [
        (&[], "Usage"),
        (&["sevre"], "serve"),
        (&["run"], "cancel"),
        (&["call"], "<TOOL>"),
        (&["call", "get-run", "{sessionId: a}"], "JSON object"),
        (&["call", "get-run", "[]"], "JSON object"),
        (&["log", "--after", "soon"], "--after"),
        (&["run", "list", "--status", "done"], "completed"),
        (&["tools", "--project", "missing"], "stagehost init"),
        (&["tools", "--env", "staging"], "staging"),
        (&["tools", "--actor", " "], "actor's name"),
        (&["serve", "--actor", ""], "actor's name"),
        (&["run", "cancel", "r", "--actor", ""], "actor's name"),
    ];
    for (arguments, why) in cases {
        assert_fails(Output::of(project.command(arguments).stdin(Stdio::null())), 2, &[why]);
    }
    assert!(!project.path("missing").exists());
    assert_fails(project.write("stagehost.toml", "\n[gate\n").run(&["tools"]), 2, &["stagehost.toml:2"]);
    assert_says(&project.run(&["--help"]).success().stdout, &["demo", "init", "serve", "tools", "call", "log", "run"]);
    assert_says(&project.run(&["--version"]).success().stdout, &["stagehost 0."]);
}

#[test]
fn a_database_that_cannot_be_used_is_named_and_left_as_it_is() {
    const DATABASE: &str = ".stagehost/environments/default.db";
    let project = Project::new().on_sqlite();
    project.run(&["log"]).success();
    rusqlite::Connection::open(project.path(DATABASE)).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_fails(project.run(&["log"]), 2, &["default.db", "version 99", "Upgrade"]);

    let (project, text) = (Project::new().on_sqlite(), "This is no database. ".repeat(100));
    assert_fails(project.write(DATABASE, &text).run(&["log"]), 2, &["default.db", "Move it away"]);
    assert_eq!(project.read(DATABASE), text);
}
