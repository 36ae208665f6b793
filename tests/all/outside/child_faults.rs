//! Child servers that die, hang or do not start, and hosts that end before them.

use std::process::Command;
use std::thread::JoinHandle;

use serde_json::json;

use super::scripted::{calls, server, starts};
use super::{
    SECRET, ask, assert_nowhere, await_doubt, await_ending, await_tool, in_doubt, run_job, send_call, with_job,
};
use crate::support::{Client, Output, Project, assert_says, eventually};

const HANG: &str = "sleep 600";
const DIE_ONCE: &str = "if mkdir \"$folder/died\"; then exit 1; fi; say done";
const HANG_ONCE: &str = "if mkdir \"$folder/hung\"; then sleep 600; fi; say done";

fn serving(tools: &[(&str, &str)], more: &str) -> (Project, Client) {
    let project = Project::new();
    project.write("stagehost.toml", server(&project, "shop", tools) + more);
    let client = project.serve(&[]);
    await_tool(&client, &format!("shop_{}", tools[0].0));
    (project, client)
}

/// Makes the server `shop` start a process that ignores SIGTERM and then run `script`. The thread ends once
/// both are gone, since they hold a pipe open.
fn with_a_stubborn_helper(project: &Project, script: &str) -> JoinHandle<()> {
    project.write("shop/start.sh", format!("trap '' TERM; exec 3>pipe; sleep 600 & : >helping; {script}"));
    let pipe = project.path("pipe");
    Output::of(Command::new("mkfifo").arg(&pipe)).success();
    std::thread::spawn(move || drop(std::fs::read(pipe).unwrap()))
}

#[test]
fn a_server_that_dies_while_idle_is_started_again_unasked() {
    let (project, client) = serving(&[("quit", "say bye; exit"), ("buy", "say bought")], "");
    client.call("shop_quit", json!({})).ok();
    eventually("a second start", || (starts(&project, "shop").len() == 2).then_some(()));
    assert_eq!(client.call("shop_buy", json!({})).ok()["buyResult"], "bought");
}

#[test]
fn a_write_is_in_doubt_when_its_server_dies_in_mid_call() {
    let (project, client) = serving(&[("buy", DIE_ONCE)], "");
    let seq = client.call("shop_buy", json!({})).refused(&["in doubt", "the server has ended"])["inDoubt"].to_string();
    assert_eq!(calls(&project, "shop").len(), 1);
    assert_eq!(project.run(&["run", "retry", &seq, "--json"]).success().json()["result"]["buyResult"], "done");
    client.call("shop_buy", json!({})).ok();
}

#[test]
fn a_read_is_retried_once_when_its_server_dies_in_mid_call() {
    let (project, client) = serving(&[("get", DIE_ONCE), ("get-poison", "exit 1")], "");
    assert_eq!(client.call("shop_get", json!({})).ok()["getResult"], "done");
    client.call("shop_get-poison", json!({})).refused(&["got no answer"]);
    assert_eq!((calls(&project, "shop").len(), in_doubt(&project).len()), (4, 0));
}

#[test]
fn a_stuck_server_costs_a_call_its_time_limit_and_is_started_again() {
    let (project, client) = serving(&[("buy", HANG), ("get-slowly", HANG), ("get", "say here")], "timeout = \"2s\"\n");
    client.call("shop_buy", json!({})).refused(&["in doubt", "time ran out"]);
    client.call("shop_get-slowly", json!({})).refused(&["raise `timeout` under [servers.shop]"]);
    assert_eq!(client.call("shop_get", json!({})).ok()["getResult"], "here");
    assert_eq!(in_doubt(&project).len(), 1);
}

#[test]
fn after_a_kill_of_the_host_a_servers_write_is_in_doubt_and_its_read_is_retried() {
    let project = Project::new();
    let settings = server(&project, "bank", &[("pay", HANG_ONCE)]) + &server(&project, "shop", &[("get", HANG_ONCE)]);
    project.write("stagehost.toml", settings);
    with_job(&project, "bank_pay", json!({}), 3);
    let client = project.serve(&[]);
    ["bank_pay", "shop_get"].iter().for_each(|tool| await_tool(&client, tool));
    ask(&client);
    send_call(&client, "shop_get", json!({}));
    eventually("both calls", || {
        (project.path("bank/hung").exists() && project.path("shop/hung").exists()).then_some(())
    });
    client.kill();

    let client = project.serve(&[]);
    assert_eq!(await_ending(&project, "shop_get")["result"]["getResult"], "done");
    let (call, seq) = await_doubt(&project);
    assert_eq!((&call["tool"], calls(&project, "bank").len()), (&json!("bank_pay"), 1));
    project.run(&["run", "retry", &seq]).success();
    assert_eq!(client.settled("r")["facts"]["answer"]["payResult"], "done");
}

#[test]
fn servers_that_are_missing_exit_hang_or_print_noise_leave_the_rest_working() {
    let project = Project::new();
    let mut settings = "[servers.missing]\ncommand = \"./not-there\"\nargs = [\"{{UNSET}}\"]\n".to_owned();
    let noise = r#"echo 'Listening...'; echo '{"level": 30}'; printf '\377\n\n'"#;
    for (name, start) in [("hangs", HANG), ("exits", "echo \"bad token $TOKEN\" >&2; exit 3"), ("noisy", noise)] {
        settings +=
            &(server(&project, name, &[("get", &format!("{noise}; say here"))]) + "env.TOKEN = \"{{TOKEN}}\"\n");
        project.write(&format!("{name}/start.sh"), start);
    }
    project.write("stagehost.toml", settings).write(".env", format!("TOKEN='{SECRET}'"));
    let client = project.serve(&[]);
    await_tool(&client, "noisy_get");
    assert_eq!(client.call("noisy_get", json!({})).ok()["getResult"], "here");
    let log = client.wait_for_stderr("the server exits did not start");
    assert_says(&log, &["hangs is still starting", "`./not-there` cannot be run", "nothing for UNSET", "status: 3"]);
    assert_says(&log, &["bad token stagehost-secret-TOKEN-placeholder"]);
    assert_nowhere(SECRET, &project, &[&log]);
    client.kill();

    let before = starts(&project, "hangs");
    project.run(&["run", "list"]).success();
    project.call("noisy_get", json!({})).ok();
    assert_eq!(starts(&project, "hangs"), before, "a command that does not need the server tried it again");
}

#[test]
fn a_job_waits_for_a_server_that_is_slow_to_start() {
    let project = Project::new();
    project.write("stagehost.toml", server(&project, "shop", &[("buy", "say bought")]));
    project.write("shop/start.sh", "until [ -f ready ]; do sleep 0.1; done");
    with_job(&project, "shop_buy", json!({}), 0);
    let client = project.serve(&[]);
    ask(&client);
    assert_eq!(client.call("get-run", json!({ "sessionId": "r" })).ok()["status"], "running");
    project.write("ready", "");
    assert_eq!(client.settled("r")["facts"]["answer"]["buyResult"], "bought");
    await_tool(&client, "shop_buy");
}

#[test]
fn a_job_says_why_its_server_does_not_start_and_a_command_finds_the_server_once_it_is_mended() {
    let project = Project::new();
    project.write("stagehost.toml", server(&project, "shop", &[("buy", "say bought")]));
    project.write("shop/start.sh", "echo 'no licence' >&2; exit 1");
    with_job(&project, "shop_buy", json!({}), 0);
    assert_eq!(run_job(&project.serve(&[]))["status"], "failed");
    assert_says(&project.run(&["run", "show", "r"]).stdout, &["did not start", "no licence"]);
    project.write("shop/start.sh", "");
    assert_eq!(project.call("shop_buy", json!({})).ok()["buyResult"], "bought");
    project.run(&["run", "retry", "r"]).success();
}

#[test]
fn nothing_that_a_server_started_outlives_the_host_or_its_settings() {
    for ending in ["call", "tools", "killed", "killed while it starts", "removed", "removed while it starts"] {
        let project = Project::new();
        project.write("stagehost.toml", server(&project, "shop", &[("get", "say here")]));
        let watcher = with_a_stubborn_helper(&project, if ending.ends_with("starts") { HANG } else { "" });
        let client = match ending {
            "call" => (project.call("shop_get", json!({})).ok(), None).1,
            "tools" => (project.run(&["tools"]).success(), None).1,
            _ => Some(Client::spawn(&mut project.command(&["serve"]))),
        };
        eventually("the helper", || project.path("helping").exists().then_some(()));
        match &client {
            Some(client) if ending.starts_with("killed") => client.kill(),
            _ => _ = project.write("stagehost.toml", ""),
        }
        eventually(&format!("the processes to end ({ending})"), || watcher.is_finished().then_some(()));
    }
}
