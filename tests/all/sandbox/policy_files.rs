//! Wassette's `NAME.policy.yaml`.

use serde_json::{Value, json};

use super::assembled::returning;
use super::{offered_grant, once_allowed};
use crate::support::{Answer, Mock, Project, assert_says, guest};

const FILE: &str = "connectors/foreign.policy.yaml";
const HEAD: &str = "$schema: ignored\nversion: \"1.0\"\ndescription: For a test.\npermissions:\n";

fn with_policy(permissions: &str) -> Project {
    let project = Project::new();
    project.write(FILE, format!("{HEAD}{permissions}")).write("connectors/foreign.wasm", guest("foreign"));
    project
}

#[test]
fn an_empty_policy_grants_nothing_and_its_refusals_give_lines_of_yaml_that_do() {
    let (mock, project) = (Mock::start(|_| Answer::text(200, "hello")), with_policy(""));
    let client = project.write(".env", "REGION=north\n").serve(&[]);
    for (tool, arguments) in [("fetch", json!({ "url": mock.url("/") })), ("config", json!({ "name": "REGION" }))] {
        let (file, lines) = offered_grant(&client.call(tool, arguments.clone()));
        assert_eq!(file, FILE);
        project.write(FILE, format!("{HEAD}{lines}"));
        once_allowed(&client, tool, &arguments);
    }
    assert_eq!(mock.received().len(), 1);

    project.write("connectors/data/a.txt", "text");
    let (_, lines) = offered_grant(&client.call("read-file", json!({ "path": "data/a.txt" })));
    project.write(FILE, format!("{HEAD}{}", lines.replace("FOLDER", "data")));
    once_allowed(&client, "read-file", &json!({ "path": "data/a.txt" }));
    let write = json!({ "path": "data/b.txt", "text": "" });
    project.write(FILE, format!("{HEAD}{}", offered_grant(&client.call("write-file", write.clone())).1));
    once_allowed(&client, "write-file", &write);
}

#[test]
fn network_rules_hold_with_their_schemes_wildcards_ports_and_denials() {
    let [mock, other] = [(); 2].map(|()| Mock::start(|_| Answer::text(200, "hello")));
    let project = with_policy(&format!(
        "  network:
    allow:
      - host: Any.localhost
      - host: https://secure.localhost/
      - host: http://one.localhost:{}/ignored/path
      - host: '*.shop.localhost'
      - cidr: 127.0.0.0/8
    deny:
      - host: admin.shop.localhost
",
        mock.port
    ));
    let client = project.serve(&[]);
    let fetch = |host: &str, port: u16| client.call("fetch", json!({ "url": format!("http://{host}:{port}/a") }));
    for host in ["any.localhost", "one.localhost", "api.shop.localhost", "127.0.0.1"] {
        fetch(host, mock.port).ok();
    }
    for host in ["secure.localhost", "one.localhost", "shop.localhost", "admin.shop.localhost"] {
        fetch(host, other.port).refused(&["HttpRequestDenied", "may not reach"]);
    }
    assert!(other.received().is_empty());
    fetch("any.localhost", other.port).ok();
}

#[test]
fn storage_starts_at_the_components_folder_and_is_seen_under_its_own_name() {
    let elsewhere = Project::new();
    let far = elsewhere.write("a.txt", "far").path("").display().to_string();
    let project = with_policy(&format!(
        "  storage:
    allow:
      - {{ uri: 'fs://out/**', access: [read, write] }}
      - {{ uri: 'fs://{far}', access: [read] }}
      - {{ uri: 'fs://.', access: [read, write] }}
      - {{ uri: 's3://skipped', access: [read] }}
    deny:
      - {{ uri: 'fs://out/hidden', access: [read] }}
"
    ));
    let client = project.write("connectors/out/hidden/a.txt", "denied").serve(&[]);
    let write = |path: &str| client.call("write-file", json!({ "path": path, "text": "new" }));
    write("out/a.txt").ok();
    assert_eq!(project.read("connectors/out/a.txt"), "new");
    assert_eq!(client.call("read-file", json!({ "path": format!("{far}a.txt") })).ok()["ok"], "far");
    write(&format!("{far}a.txt")).refused(&["may not write"]);
    client.call("read-file", json!({ "path": "out/hidden/a.txt" })).refused(&["its grants deny it"]);
    for path in ["foreign.policy.yaml", "foreign.toml"] {
        write(path).refused(&["no tool may change"]);
    }
    write("out/../foreign.toml").refused(&["leads out"]);
}

#[test]
fn environment_keys_reach_the_guest_both_ways_however_the_file_was_saved() {
    let keys = "  environment:\n    allow:\n      - key: REGION\n      - key: SHOP\n    deny:\n      - key: SHOP\n";
    let project = with_policy("");
    project.write(FILE, format!("\u{feff}{HEAD}{keys}").replace('\n', "\r\n"));
    let client = project.write(".env", "REGION=north\nSHOP=corner\nOTHER=private\n").serve(&[]);
    for (name, value) in [("REGION", json!("north")), ("SHOP", Value::Null), ("OTHER", Value::Null)] {
        assert_eq!(client.call("variable", json!({ "name": name })).ok(), value);
        assert_eq!(client.call("config", json!({ "name": name })).body["ok"], value);
    }
}

#[test]
fn memory_is_limited_in_both_of_its_forms() {
    for (resources, limit) in [("{ limits: { memory: 4Mi, cpu: 500m } }", "4MiB"), ("{ memory: 6 }", "6MiB")] {
        let project = with_policy(&format!("  resources: {resources}"));
        let too_many = json!({ "count": 8_000_000 });
        project.call("local_demo_shapes_1_0_0_zeros", too_many).refused(&[&format!("memory limit of {limit}")]);
    }
}

#[test]
fn a_rule_that_cannot_be_enforced_is_refused_by_name_and_line() {
    let rules = [
        ("network", "host: api.*.example.com", "\"api.*.example.com\""),
        ("network", "cidr: 10.0.0.0/99", "\"10.0.0.0/99\""),
        ("storage", "{ uri: 'fs://work/*/out', access: [read] }", "\"fs://work/*/out\""),
        ("storage", "{ uri: 'fs://work', access: [] }", "\"fs://work\""),
        ("environment", "key: SHOP_*", "\"SHOP_*\""),
    ];
    let project = Project::new();
    for (number, (section, rule, _)) in rules.iter().enumerate() {
        let policy = format!("{HEAD}  {section}:\n    deny:\n      - {rule}\n\n# The end.\n");
        project.write(&format!("connectors/c{number}.policy.yaml"), policy);
        project.write(&format!("connectors/c{number}.wasm"), returning(1, &["answer"]));
    }
    project.write(FILE, "version: \"2.0\"").write("connectors/foreign.wasm", returning(1, &["answer"]));
    let output = project.run(&["call", "answer"]);
    assert_eq!(output.code, 1);
    for (number, (_, _, name)) in rules.iter().enumerate() {
        let line = output.stderr.lines().find(|line| line.contains(name));
        assert_says(line.unwrap_or(&output.stderr), &[name, &format!("connectors/c{number}.policy.yaml:7")]);
    }
    assert_says(&output.stderr, &["foreign.policy.yaml:1", "\"2.0\" is not known"]);
}
