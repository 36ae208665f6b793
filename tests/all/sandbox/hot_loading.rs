use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};

use serde_json::json;
use sha2::{Digest, Sha256};

use super::assembled::returning;
use super::{once_allowed, wait_for_list_changed};
use crate::support::{Answer, Client, Mock, Project, assert_says, eventually, guest};

const FILE: &str = "connectors/version.wasm";

fn version(number: u32) -> Vec<u8> {
    returning(number, &["version"])
}

#[track_caller]
fn wait_for_version(client: &Client, number: u32) {
    eventually(&format!("version {number}"), || (client.call("version", json!({})).ok() == number).then_some(()));
}

fn is_listed(client: &Client, tool: &str) -> bool {
    client.tool_names().iter().any(|name| name == tool)
}

#[test]
fn a_connector_is_added_replaced_and_removed_and_the_client_is_told() {
    let project = Project::new();
    let client = project.serve(&[]);
    assert!(!is_listed(&client, "version"));

    project.write(FILE, version(1));
    wait_for_list_changed(&client);
    assert!(is_listed(&client, "version"));
    assert_eq!(client.call("version", json!({})).ok(), 1);

    project.write(FILE, returning(2, &["version", "extra"]));
    wait_for_list_changed(&client);
    assert!(is_listed(&client, "extra"));
    assert_eq!(client.call("version", json!({})).ok(), 2);

    std::fs::remove_file(project.path(FILE)).unwrap();
    wait_for_list_changed(&client);
    assert!(!is_listed(&client, "version"));
    client.call("version", json!({})).refused(&["version"]);
}

#[test]
fn a_skill_is_added_and_removed_and_the_client_is_told() {
    let project = Project::new();
    let client = project.serve(&[]);
    project.slice("errand/ask", "role: any\nthen: asked");
    wait_for_list_changed(&client);
    client.complete("1", "ask", json!({})).ok();
    std::fs::remove_dir_all(project.path("skills/errand")).unwrap();
    wait_for_list_changed(&client);
    client.complete("2", "ask", json!({})).refused(&["no slice"]);
}

#[test]
fn grants_are_given_and_taken_away_with_no_restart() {
    let (project, arguments) = (Project::with_probe(""), json!({ "path": "in/a.txt" }));
    let client = project.write("in/a.txt", "text").serve(&[]);
    client.call("probe-read-file", arguments.clone()).refused(&["may not read"]);
    project.write("connectors/probe.toml", "[files]\nread = [\"in\"]");
    once_allowed(&client, "probe-read-file", &arguments);

    project.write("connectors/probe.toml", "[files]\nread = [");
    client.wait_for_stderr("connectors/probe.toml:2");
    client.call("probe-read-file", arguments.clone()).ok();

    // Also from code that is kept because its file is broken.
    project.write("connectors/probe.wasm", "broken");
    std::fs::remove_file(project.path("connectors/probe.toml")).unwrap();
    let refusal =
        eventually("a refusal", || Some(client.call("probe-read-file", arguments.clone())).filter(|it| it.is_error));
    refusal.refused(&["may not read"]);
}

#[test]
fn a_call_in_flight_finishes_on_the_old_code() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let mock = Mock::start(move |_| Answer::text(200, format!("{}", released.lock().unwrap().recv().is_ok())));
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"200s\"", mock.grant()));
    let client = project.serve(&[]);
    std::thread::scope(|threads| {
        let call = threads.spawn(|| client.call("probe-post", json!({ "url": mock.url("/"), "times": 2 })));
        mock.wait_for(1);
        project.write("connectors/probe.wasm", returning(2, &["probe-post"]));
        wait_for_list_changed(&client);
        assert_eq!(client.call("probe-post", json!({})).ok(), 2);
        (0..2).for_each(|_| release.send(()).unwrap());
        assert_eq!(call.join().unwrap().ok(), json!({ "status": 200, "body": "true" }));
    });
    assert_eq!(mock.received().len(), 2);
}

#[test]
fn a_broken_or_half_copied_file_is_named_and_the_old_version_keeps_serving() {
    let project = Project::new();
    let (client, whole) = (project.write(FILE, version(1)).serve(&[]), version(2));
    let broken: [(&[u8], &str); 4] = [
        (&whole[..whole.len() / 2], "not a whole WebAssembly component"),
        (&whole[..8], "it has no tools"),
        (b"\0asm\x01\0\0\0", "a core module, not a component"),
        (b"<html>Not found</html>", "magic header"),
    ];
    for (bytes, cause) in broken {
        std::fs::write(project.path(FILE), bytes).unwrap();
        let said = client.wait_for_stderr(cause);
        assert_says(said.lines().find(|line| line.contains(cause)).unwrap(), &[FILE]);
        assert_eq!(client.call("version", json!({})).ok(), 1);
    }
    client.wait_for_stderr("last good version keeps serving");
    assert_eq!(project.call("version", json!({})).ok(), 1, "also after a restart");
    std::fs::write(project.path(FILE), whole).unwrap();
    wait_for_version(&client, 2);
}

#[test]
fn adding_or_removing_a_component_never_renames_anothers_tools() {
    let project = Project::new();
    let client = project.write("connectors/m.wasm", returning(1, &["shared"])).serve(&[]);
    project.write("connectors/a.wasm", returning(2, &["shared", "get-run", "json-read"]));
    wait_for_list_changed(&client);
    for (tool, answer) in [("shared", 1), ("a_shared", 2), ("a_get-run", 2), ("a_json-read", 2)] {
        assert_eq!(client.call(tool, json!({})).ok(), answer);
        assert_eq!(project.call(tool, json!({})).ok(), answer, "also after a restart");
    }
    std::fs::remove_file(project.path("connectors/m.wasm")).unwrap();
    wait_for_list_changed(&client);
    assert!(is_listed(&client, "a_shared") && !is_listed(&client, "shared"));
}

#[test]
fn a_drop_in_does_not_replace_a_built_in() {
    let project = Project::new();
    project.write("connectors/json.wasm", returning(1, &["describe-data-sources"]));
    let output = project.run(&["call", "describe-data-sources"]).success();
    assert_says(&output.stderr, &["connectors/json.wasm", "name of a built-in"]);
    assert_eq!(output.json()["collections"], json!([]));
}

#[test]
fn a_pinned_component_is_replaced_only_with_its_pin() {
    let pin = |wasm: &[u8]| {
        let digest: String = Sha256::digest(wasm).iter().map(|byte| format!("{byte:02x}")).collect();
        json!({ "version": 1, "digest": format!("sha256:{digest}") }).to_string()
    };
    let project = Project::new();
    let client = project.write("connectors/version.pin", pin(&version(1))).write(FILE, version(1)).serve(&[]);
    project.write(FILE, version(2));
    assert_says(&client.wait_for_stderr("but it is pinned to"), &[FILE, "delete connectors/version.pin"]);
    assert_eq!(client.call("version", json!({})).ok(), 1);
    project.write("connectors/version.pin", pin(&version(2)));
    wait_for_version(&client, 2);

    project.write("connectors/version.pin", "{").write(FILE, version(3));
    client.wait_for_stderr("connectors/version.pin:1");
    assert_eq!(client.call("version", json!({})).ok(), 2);
    std::fs::remove_file(project.path("connectors/version.pin")).unwrap();
    wait_for_version(&client, 3);
}

#[test]
fn a_hundred_swaps_under_steady_load_fail_no_call() {
    /// Ends the load even if the test fails.
    struct Ends<'a>(&'a AtomicBool);
    impl Drop for Ends<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let project = Project::new();
    let client = project.connector("probe", &guest("probe"), "").write(FILE, version(0)).serve(&[]);
    let (has_ended, counted) = (AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|threads| {
        let _ends = Ends(&has_ended);
        for _ in 0..2 {
            threads.spawn(|| {
                let mut latest = 0;
                while !has_ended.load(Ordering::Relaxed) {
                    let seen = client.call("version", json!({})).ok().as_u64().unwrap();
                    assert!(seen >= std::mem::replace(&mut latest, seen), "an old version came back");
                    client.call("probe-count", json!({ "key": "calls" })).ok();
                    counted.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        for number in 1..=100 {
            // By turns a rename and a copy over the file, which is empty for a moment.
            match number % 2 {
                0 => _ = project.write(FILE, version(number)),
                _ => std::fs::write(project.path(FILE), version(number)).unwrap(),
            }
            wait_for_version(&client, number);
        }
    });
    assert_eq!(client.call("probe-count", json!({ "key": "calls" })).ok()["count"], counted.into_inner() + 1);
}
