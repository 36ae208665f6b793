//! An environment that is stored with a seed for a replica which the host lacks.

use serde_json::{Value, json};

use super::sha256;
use crate::support::{Project, assert_says, eventually, guest};

/// Imports an image whose one service, `ledger`, is still to be filled with an entry of this text.
fn import(project: &Project, name: &str, text: Value) {
    let seed = json!({ "operation": "$seed", "input": { "entries": [{ "text": text }] }, "origin": "books.toml:3" });
    let services = json!([{ "id": "ledger", "plugin": "ledger", "is_offered": true, "live": null, "seed": seed }]);
    let heading = json!({ "format": "stagehost-environment", "version": 1 });
    let lines = format!("{heading}\n{}\n", json!({ "key": "services", "text": services.to_string() }));
    project.write("image.jsonl", format!("{lines}{}\n", json!({ "end": 2, "sha256": sha256(&lines) })));
    project.run(&["env", "import", name, "image.jsonl"]).success();
}

#[test]
fn a_service_is_seeded_once_its_replica_is_dropped_in() {
    let project = Project::new();
    import(&project, "good", json!("rent"));
    import(&project, "bad", json!(4));
    project.run(&["env", "create", "copy", "--from", "good"]).success();
    let server = project.serve(&["--env", "good"]);
    let is_served = || server.tool_names().contains(&"ledger_list_entries".to_owned());
    assert!(!is_served());

    project.write("connectors/ledger.wasm", guest("ledger"));
    eventually("the service's tools", || is_served().then_some(()));
    let entries = server.call("ledger_list_entries", json!({})).result();
    assert_eq!((entries.as_array().unwrap().len(), &entries[0]["text"]), (1, &json!("rent")));
    let in_the_copy = project.run(&["call", "--json", "--env", "copy", "ledger_list_entries"]).success();
    assert_eq!(in_the_copy.json()["result"], entries);

    let tools = project.run(&["tools", "--env", "bad"]).success();
    assert_says(&tools.stderr, &["books.toml:3", "cannot be filled", "not served"]);
    assert!(!tools.stdout.contains("ledger_"));
}
