use serde_json::json;

use super::*;
use crate::support::{Answer, Mock, guest};

#[test]
fn the_list_says_what_each_connector_may_do() {
    let project = Project::with_probe("[http]\nallow = [\"https://api.example.com\"]\n");
    project.write("connectors/bare.wasm", guest("budget-top"));
    let text = project.run(&["connector", "list"]).success().stdout;
    let entry = |heading: &str| text.split("\n\n").find(|entry| entry.starts_with(heading)).expect(&text).to_owned();
    assert_says(&entry("json (built-in connector)"), &["json-read", "data", &digest(&guest("json"))]);
    assert_says(&entry("probe ("), &["https://api.example.com", "(not pinned)"]);
    assert_says(&entry("bare (job)"), &["may     use 256"]);

    let probe = listed(&project, "probe");
    assert_eq!((&probe["digest"], &probe["pin"]), (&json!(digest(&guest("probe"))), &json!(null)));
    assert_says(&probe["may"].to_string(), &["https://api.example.com"]);
}

#[test]
fn a_child_server_is_listed_as_unconfined_even_when_it_is_down() {
    let (project, server) = (Project::new(), Mock::start(|_| Answer::text(500, "down")));
    project.write("stagehost.toml", format!("[servers.chat]\nurl = \"{}\"\n", server.url("/mcp")));
    let text = project.run(&["connector", "list"]).success().stdout;
    assert_says(&text, &["chat (child server)", &server.url(""), "outside the sandbox"]);
    assert_bad_input(&project.run(&["connector", "remove", "chat"]), &["child server", "settings"]);
    project.write("chat.wasm", guest("probe"));
    assert_bad_input(&add(&project, &["chat.wasm"]), &["child server", "--name"]);
}

#[test]
fn remove_takes_all_of_one_connectors_files_and_no_others() {
    let project = Project::new();
    for file in ["a.WASM", "a.toml", "a.policy.yaml", "a.pin", "a.b.toml", "ab.toml", "a.md"] {
        project.write(&format!("connectors/{file}"), "broken");
    }
    let report = project.run(&["connector", "remove", "a", "--json"]).success().json();
    let removed = ["a.WASM", "a.pin", "a.toml", "a.policy.yaml"].map(|file| format!("connectors/{file}"));
    assert_eq!(report["removed"], json!(removed));
    assert_eq!(installed(&project), ["a.b.toml", "a.md", "ab.toml"]);
}

#[test]
fn only_a_connector_in_the_folder_can_be_removed() {
    let project = Project::with_probe("");
    project.write("stagehost.toml", "").write("connectors/json.toml", READ_DATA);
    assert_bad_input(&project.run(&["connector", "remove", "json"]), &["built in"]);
    for name in ["../stagehost", "prob", ""] {
        assert_bad_input(&project.run(&["connector", "remove", name]), &["no connector", "connector list"]);
    }
    assert!(project.path("stagehost.toml").exists());
    assert_eq!(installed(&project), ["json.toml", "probe.toml", "probe.wasm"]);
}
