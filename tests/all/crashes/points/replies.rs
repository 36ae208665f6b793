//! A power cut at the instant of each reply, while many calls share the log and its syncs.

use std::collections::BTreeSet;
use std::thread;

use serde_json::{Value, json};
use stagehost_store::{Filter, Sqlite, Store};

use super::machine::{Machine, Point};
use super::operation::Kind;
use super::power::{Image, put_back};
use super::rig::Rig;
use super::tracer::trace;
use crate::support::{Answer, Client, Mock, Project, Reply, guest};

const CLIENTS: usize = 16;
const ROUNDS: usize = 3;

#[test]
fn no_reply_to_a_write_leaves_before_a_sync_that_covers_it() {
    let project = Project::with_probe("").on_sqlite();
    project.slice("note/take", "role: any\nthen: taken");
    project.run(&["tools"]).success();
    let machine = Machine::new(&project.path(""));
    machine.follow_syncs();
    machine.state().output = Some(Vec::new());
    let (server, _) = trace(&machine, project.command(&["serve"]), |command| {
        let client = Client::spawn(command);
        (client.id(), client)
    });
    let about = json!({ "name": "tests", "version": "1" });
    server.request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }));

    // The request's id is also what it writes.
    let write = |name: String, tool: &str, arguments: fn(&str) -> Value| {
        let params = json!({ "name": tool, "arguments": arguments(&name) });
        server.send_line(json!({ "jsonrpc": "2.0", "id": name, "method": "tools/call", "params": params }).to_string());
        Reply::of(&server.take(|message| message["id"] == name).unwrap()["result"]).ok();
    };
    let be_a_client = |client: usize| {
        for round in 0..ROUNDS {
            write(format!("count-{client}-{round}"), "probe-count", |name| json!({ "key": name }));
            server.call("probe-echo", json!({})).ok();
            let completion = |name: &str| json!({ "sessionId": name, "sliceId": "take", "facts": {} });
            write(format!("run-{client}-{round}"), "complete-slice", completion);
        }
    };
    thread::scope(|scope| (0..CLIENTS).for_each(|client| drop(scope.spawn(move || be_a_client(client)))));
    server.kill();

    let (mut line, mut checked, mut stored) = (Vec::new(), 0, BTreeSet::new());
    for (bytes, image) in machine.state().output.take().unwrap() {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend(part);
            let Some(whole) = line.ends_with(b"\n").then(|| std::mem::take(&mut line)) else { continue };
            if let Some(name) = serde_json::from_slice::<Value>(&whole).unwrap_or_default()["id"].as_str() {
                if !stored.contains(name) {
                    stored = written_in(&image);
                }
                assert!(stored.contains(name), "a power cut would lose {name}, which has been acknowledged");
                checked += 1;
            }
        }
    }
    assert_eq!((checked, stored.len()), (2 * CLIENTS * ROUNDS, 2 * CLIENTS * ROUNDS));
}

/// What they have read may be another call's write, which is committed but not yet synced.
#[test]
fn a_repeat_and_a_write_that_changes_nothing_wait_for_a_sync_and_so_does_an_idempotent_request() {
    let rig = Rig::new(Project::new().on_sqlite());
    let machine = rig.machine.clone();
    let syncs = move || {
        let is_a_sync = |it: &&Point| matches!(it, Point::Disk(Kind::Sync, path) if path.ends_with("default.db-wal"));
        machine.state().points.iter().filter(is_a_sync).count()
    };
    let so_far = syncs.clone();
    let vendor = Mock::start(move |_| Answer::text(200, so_far().to_string()));
    rig.project.connector("probe", &guest("probe"), &vendor.grant());
    rig.run("init --records").unwrap();
    rig.project.slice("note/take", "role: any\nthen: taken");
    rig.project.slice("note/file", "role: any\ngiven: [taken, read]\nexternal: [read]\nthen: filed");
    rig.is_traced.set(true);
    rig.call("complete-slice", json!({ "sessionId": "r", "sliceId": "take", "facts": {} })).unwrap();
    let event = json!({ "type": "read", "sessionId": "r", "requestKey": "k" });
    rig.call("log-event-to-bus", event.clone()).unwrap();
    let mut item = json!({ "title": "Mend the roof" });
    item["id"] = rig.call("create_workitem", item.clone()).unwrap()["id"].take();
    rig.call("update_workitem", item.clone()).unwrap();

    let syncs_of = |tool, arguments| {
        let before = syncs();
        rig.call(tool, arguments).unwrap();
        syncs() - before
    };
    let calls = [("probe-echo", json!({})), ("log-event-to-bus", event), ("update_workitem", item)];
    let counts = calls.map(|(tool, arguments)| syncs_of(tool, arguments));
    let before = syncs();
    let answer = rig.call("probe-put", json!({ "url": vendor.url("/") })).unwrap();
    let before_it_left = answer["body"].as_str().unwrap().parse::<usize>().unwrap() - before;
    assert_eq!((counts, before_it_left), ([0, 1, 1], 1));
    rig.stop_the_server();
}

/// The keys and runs that the journal has.
fn written_in(image: &Image) -> BTreeSet<String> {
    let folder = tempfile::tempdir().unwrap();
    put_back(image, folder.path());
    let store = Sqlite::open(&folder.path().join(".stagehost/environments/default.db")).unwrap();
    let entries = store.read().unwrap().entries(&Filter { limit: usize::MAX, ..Filter::default() }).unwrap();
    entries.into_iter().filter_map(|entry| entry.arguments["key"].as_str().map(String::from).or(entry.run)).collect()
}
