use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::*;
use crate::support::{eventually, guest};

/// A component that needs to read `data/`, in `built/` with the grants that it asks for.
fn with_download(grants_file: &str, grants: &str) -> Project {
    let project = Project::new();
    project.write("built/top.wasm", guest("json")).write(&format!("built/{grants_file}"), grants);
    project.write("data/users.json", r#"[{"id": 1}]"#);
    project
}

fn may_read_data(project: &Project) -> bool {
    let arguments = json!({ "collection": "users", "searchField": "id", "find": "1" });
    !project.call("top_json-read", arguments).is_error
}

/// The same code under another digest: an empty custom section is added.
fn next_version(wasm: &[u8]) -> Vec<u8> {
    [wasm, b"\0\x02\x01v"].concat()
}

#[test]
fn asking_is_not_granting() {
    let project = with_download("top.toml", READ_DATA);
    let output = add(&project, &["built/top.wasm"]).success();
    assert_says(&output.stderr, &["json-read (read)", "built/top.toml, it asks to", "data", "not granted", "--grant"]);
    assert_says(&output.stdout, &["Added top", "top_json-read", "(pinned)"]);
    assert_eq!(installed(&project), ["top.pin", "top.wasm"]);
    assert!(!may_read_data(&project));

    let report = add(&project, &["built/top.wasm", "--json"]).success().json();
    assert_eq!((&report["granted"], &report["asked"]["files"]["read"]), (&json!(false), &json!(["data"])));
    assert_eq!(report["grants"]["files"]["read"], json!([]));
}

#[test]
fn with_the_flag_the_grants_are_installed_and_the_digest_is_pinned() {
    let project = with_download("top.toml", &format!("\u{feff}{}", READ_DATA.replace('\n', "\r\n")));
    let report = add(&project, &["built/top.wasm", "--grant", "--json"]).success().json();
    let pin = json!({ "version": 1, "digest": digest(&guest("json")), "source": "built/top.wasm" });
    assert_eq!((&report["granted"], &report["pin"]), (&json!(true), &pin));
    assert_eq!(serde_json::from_str::<Value>(&project.read("connectors/top.pin")).unwrap(), pin);
    assert_eq!(installed(&project), ["top.pin", "top.toml", "top.wasm"]);
    assert!(may_read_data(&project));
}

#[test]
fn grants_that_are_there_stay_until_others_are_granted() {
    let project = with_download("policy.yaml", POLICY);
    project.write("connectors/top.toml", READ_DATA);
    assert_says(&add(&project, &["built/top.wasm"]).success().stderr, &["api.example.com", "not granted"]);
    assert_eq!(project.read("connectors/top.toml"), READ_DATA);

    // Left in place, the TOML file would win over the policy.
    assert_says(&add(&project, &["built/top.wasm", "--grant"]).success().stdout, &["api.example.com"]);
    assert_eq!(installed(&project), ["top.pin", "top.policy.yaml", "top.wasm"]);
    assert!(!may_read_data(&project));
}

#[test]
fn a_policy_that_asks_for_nothing_needs_no_answer() {
    let project = with_download("policy.yaml", "version: \"1.0\"\npermissions: {}\n");
    let output = add(&project, &["built/top.wasm"]).success();
    assert!(!output.stderr.contains("grant"), "{output:?}");
}

#[test]
fn a_connector_added_under_another_name_keeps_the_grants_beside_its_file() {
    let project = with_download("top.policy.yaml", POLICY);
    add(&project, &["built/top.wasm", "--name", "other", "--grant"]).success();
    assert_eq!(installed(&project), ["other.pin", "other.policy.yaml", "other.wasm"]);
}

#[test]
fn a_file_that_was_replaced_behind_its_pin_is_served_once_it_is_added_again() {
    let project = with_download("top.toml", READ_DATA);
    add(&project, &["built/top.wasm", "--grant"]).success();
    let next = next_version(&guest("json"));
    project.write("connectors/top.wasm", &next);
    assert_eq!(listed(&project, "top")["digest"], digest(&guest("json")));

    let report = add(&project, &["connectors/top.wasm", "--json"]).success().json();
    assert_eq!((&report["digest"], &report["granted"]), (&json!(digest(&next)), &json!(true)));
}

#[test]
fn a_running_server_follows_add_and_remove() {
    let project = with_download("top.toml", READ_DATA);
    let client = project.serve(&[]);
    let is_offered = || client.tool_names().contains(&"top_json-read".to_owned());
    add(&project, &["built/top.wasm", "--grant"]).success();
    eventually("the tool to come", || is_offered().then_some(()));
    client.call("top_json-read", json!({ "collection": "users", "searchField": "id", "find": "1" })).ok();
    project.run(&["connector", "remove", "top"]).success();
    eventually("the tool to go", || (!is_offered()).then_some(()));
}

#[test]
fn what_cannot_be_used_changes_nothing() {
    let project = with_download("top.toml", READ_DATA);
    add(&project, &["built/top.wasm", "--grant"]).success();
    let files =
        || installed(&project).iter().map(|it| std::fs::read(project.path("connectors").join(it)).unwrap()).collect();
    let before: Vec<Vec<u8>> = files();

    let wasm = guest("json");
    project
        .write("half.wasm", &wasm[..wasm.len() / 2])
        .write("module.wasm", b"\0asm\x01\0\0\0")
        .write("empty.wasm", "");
    project.write("greedy.wasm", &wasm).write("greedy.toml", "[files]\nreed = [\"data\"]\n");
    std::fs::File::create(project.path("huge.wasm")).unwrap().set_len((128 << 20) + 1).unwrap();
    for (source, cause) in [
        ("half.wasm", "component"),
        ("module.wasm", "component"),
        ("empty.wasm", "component"),
        ("missing.wasm", "cannot be read"),
        ("built", "is not a file"),
        ("huge.wasm", "128 MiB"),
    ] {
        assert_bad_input(&add(&project, &[source, "--name", "top", "--grant"]), &[source, cause]);
    }
    assert_bad_input(&add(&project, &["greedy.wasm", "--name", "top", "--grant"]), &["greedy.toml:2", "reed"]);
    for name in ["json", "../top", ""] {
        assert_bad_input(&add(&project, &["built/top.wasm", "--name", name]), &["--name"]);
    }
    assert!(files() == before);
}

#[test]
fn grants_that_cannot_be_read_do_not_stop_an_add_that_grants_nothing() {
    let project = with_download("top.toml", "[files]\n\"\\u001b[2J\" = 1\n");
    let output = add(&project, &["built/top.wasm"]).success();
    assert_says(&output.stderr, &["Nothing is granted", "built/top.toml:2"]);
    assert_cannot_drive_a_terminal(&output);
    assert_eq!(installed(&project), ["top.pin", "top.wasm"]);
}

#[test]
fn a_components_own_words_cannot_drive_the_terminal() {
    let mut wasm = guest("json");
    let (project, word) = (Project::new(), b"collection");
    let listing = add(project.write("top.wasm", &wasm), &["top.wasm"]).success().stderr;
    let description = listing.lines().find_map(|line| line.split_once("(read): ")).unwrap().1;
    let start = wasm.windows(word.len()).position(|bytes| bytes == &description.as_bytes()[..word.len()]).unwrap();
    wasm[start..start + 5].copy_from_slice(b"\x1b[2J\r");
    project.write("top.wasm", wasm).write("top.toml", "[variables]\nA = { default = \"\\u001b[2J\" }\n");
    let output = add(&project, &["top.wasm", "--grant"]).success();
    assert_says(&output.stderr, &["(read):  [2J"]);
    assert_cannot_drive_a_terminal(&output);
    assert_cannot_drive_a_terminal(&project.run(&["connector", "list"]).success());
}

#[test]
#[ignore = "needs script, from util-linux"]
fn at_a_terminal_only_a_yes_grants() {
    for (answer, is_granted) in [("\n", false), ("no\n", false), ("Y\n", true)] {
        let project = with_download("top.toml", READ_DATA);
        let stagehost = project.command(&[]);
        let mut terminal = Command::new("script");
        terminal.args(["-qec", r#""$STAGEHOST" connector add built/top.wasm"#, "/dev/null"]);
        terminal.env_clear().envs(stagehost.get_envs().filter_map(|(name, value)| Some((name, value?))));
        terminal.env("STAGEHOST", stagehost.get_program()).current_dir(project.path(""));
        let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut keyboard = terminal.stdin.take().unwrap();
        keyboard.write_all(answer.as_bytes()).unwrap();
        let screen = terminal.wait_with_output().unwrap().stdout;
        assert_says(&String::from_utf8_lossy(&screen), &["Grant this? [y/N]", "Added top"]);
        assert_eq!(may_read_data(&project), is_granted, "{answer:?}");
    }
}
