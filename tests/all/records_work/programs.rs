//! The grant to run programs.

use std::io::Read;

use serde_json::{Value, json};

use super::with_runner;
use crate::support::{Project, assert_says, eventually};

const SHELL: &str = "[programs]\nrun = [\"sh -c *\"]\n";

fn script(text: &str) -> Value {
    json!({ "command": ["sh", "-c", text] })
}

/// A pipe whose reader comes to its end only once every process that holds it is gone.
fn watch(project: &Project) -> std::thread::JoinHandle<String> {
    let path = project.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    std::thread::spawn(move || {
        let mut text = String::new();
        std::fs::File::open(path).unwrap().read_to_string(&mut text).unwrap();
        text
    })
}

#[test]
fn only_a_command_that_fits_a_rule_runs_and_a_refusal_gives_the_rule() {
    let project = with_runner(
        "[programs]\nrun = [\"echo exact\", \"echo one *\", [\"echo\", \"a b\", \"...\"], \"absent-program\"]",
    );
    let client = project.serve(&[]);
    let run = |command: &[&str]| client.call("runner-run", json!({ "command": command }));
    for command in
        [&["echo", "exact"][..], &["echo", "one", "$(id); *"], &["echo", "a b"], &["echo", "a b", "-x", "{{PATH}}"]]
    {
        assert_eq!(run(command).ok()["stdout"], format!("{}\n", command[1..].join(" ")));
    }
    for command in
        [&["echo"][..], &["echo", "exact", "x"], &["echo", "one", "-n"], &["echo", "one"], &["/bin/echo", "exact"]]
    {
        run(command).refused(&["connectors/runner.toml", &format!("[programs]\nrun = [\"{}\"]", command.join(" "))]);
    }
    run(&["echo", "a c"]).refused(&["run = [[\"echo\",\"a c\"]]"]);
    run(&[]).refused(&["A command is a program"]);
    run(&["absent-program"]).refused(&["absent-program could not be started"]);
    with_runner("").call("runner-run", script("true")).refused(&["may not run"]);
}

#[test]
fn a_rule_that_would_not_mean_what_it_says_is_refused_by_line() {
    for (rule, why) in [("\"* x\"", "names no program"), ("\"a ... b\"", "before its end"), ("\"a 'b c'\"", "quotes")] {
        let output = with_runner(&format!("[programs]\nrun = [{rule}]")).run(&["log"]);
        assert_says(&output.stderr, &["runner.toml:2", why]);
    }
}

#[test]
fn a_program_has_the_project_folder_its_input_and_no_other_variable_than_those_granted() {
    let project = with_runner(&format!("{SHELL}env = {{ API_TOKEN = \"{{{{API_TOKEN}}}}\", MODE = \"quick\" }}"));
    project.write(".env", "API_TOKEN=made-up-token-123\nOTHER=from-the-file\n").write("here.txt", "here ");
    let mut arguments = script(
        "cat here.txt -; echo $MODE $API_TOKEN $OTHER $STAGEHOST_CACHE; echo https://me:pw@example.com/a@b >&2; exit 3",
    );
    arguments["input"] = "typed ".into();
    let (stdout, stderr) = ("here typed quick stagehost-secret-API_TOKEN-placeholder\n", "https://example.com/a@b\n");
    assert_eq!(project.call("runner-run", arguments).ok(), json!({ "status": 3, "stdout": stdout, "stderr": stderr }));
    let journal = project.journal();
    let statuses = journal.iter().filter(|entry| entry["tool"] == "runner-run").map(|entry| &entry["status"]);
    assert_eq!(Vec::from_iter(statuses), ["sending", "answered", "ok"]);
    assert!(!json!(journal).to_string().contains("made-up-token"));
}

#[test]
fn at_its_time_limit_a_program_is_ended_with_its_children_and_a_write_is_in_doubt() {
    let project = with_runner(&format!("{SHELL}[limits]\ntime = \"3s\""));
    let watcher = watch(&project);
    let reply = project.call("runner-run", script("trap '' TERM; (echo begun; sleep 600) > pipe & wait"));
    assert!(reply.refused(&[])["inDoubt"].is_u64());
    eventually("the children to end", || watcher.is_finished().then_some(()));
    assert_eq!(watcher.join().unwrap(), "begun\n");
}

#[test]
fn what_a_program_leaves_behind_is_ended_and_endless_output_ends_the_program() {
    let project = with_runner(&format!("{SHELL}[limits]\noutput = \"64KiB\""));
    let (watcher, client) = (watch(&project), project.serve(&[]));
    assert_eq!(client.call("runner-run", script("exec 3> pipe; sleep 600 & echo done")).ok()["stdout"], "done\n");
    eventually("the child to end", || watcher.is_finished().then_some(()));
    client.call("runner-look", script("yes")).refused(&["over 64KiB"]);
}

#[test]
fn a_host_that_is_killed_leaves_no_program_behind_and_does_not_run_it_again() {
    let project = with_runner(&format!("{SHELL}[limits]\ntime = \"10m\""));
    let (watcher, client) = (watch(&project), project.serve(&[]));
    let params = json!({ "name": "runner-run", "arguments": script("exec 3> pipe; echo ran >> runs; sleep 600") });
    client.send_line(
        json!({ "jsonrpc": "2.0", "id": "unawaited", "method": "tools/call", "params": params }).to_string(),
    );
    eventually("the program to start", || project.path("runs").metadata().ok().filter(|file| file.len() > 0));
    client.kill();
    eventually("the program to end", || watcher.is_finished().then_some(()));
    let _next = project.serve(&[]);
    eventually("the doubt", || project.journal().into_iter().find(|entry| entry["status"] == "in-doubt"));
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn no_program_runs_in_another_environment() {
    let project = with_runner(SHELL);
    project.run(&["log"]).success();
    project.run(&["env", "create", "copy", "--from", "default"]).success();
    let refusal = || project.run(&["call", "--env", "copy", "runner-look", &script("echo > ran").to_string()]).stdout;
    assert_says(&refusal(), &["no outside access"]);
    project.run(&["env", "connect", "copy"]).success();
    assert_says(&refusal(), &["only in the local `default` environment"]);
    assert!(!project.path("ran").exists());
}
