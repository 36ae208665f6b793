//! New code upgrades the store that earlier code has written, together with its deployment or not at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::support::{Answer, Client, Mock, eventually};

/// Drops a build of a test guest in. Build 2 has another layout than 1, and the migration to 3 fails.
fn install(project: &Project, name: &str, build: u8) {
    const MARK: &[u8] = b"this-is-build-";
    let mut wasm = guest(name);
    let position = wasm.windows(MARK.len()).position(|bytes| bytes == MARK).unwrap();
    wasm[position + MARK.len()] = b'0' + build;
    project.write(&format!("connectors/{name}.wasm"), wasm);
}

fn with_a_note() -> Project {
    let project = Project::new();
    install(&project, "notes", 1);
    project.call("notes-put", json!({ "text": "a" })).ok();
    project
}

#[track_caller]
fn notes(project: &Project, name: &str) -> Value {
    call(project, name, "notes-list", json!({})).ok()
}

fn first_layout() -> Value {
    json!({ "build": 1, "documents": { "begun": 1, "note/a": "a" } })
}

fn second_layout() -> Value {
    json!({ "build": 2, "documents": { "begun": 1, "note/a": { "text": "a" } } })
}

fn migrations(project: &Project) -> Vec<Value> {
    project.journal().iter().filter_map(|entry| entry["arguments"].get("migrated").cloned()).collect()
}

fn await_build(server: &Client, build: u8) -> Value {
    eventually("the new build", || Some(server.call("notes-list", json!({})).ok()).filter(|it| it["build"] == build))
}

#[test]
fn a_store_starts_at_0_and_each_step_runs_once_in_the_entry_of_its_deployment() {
    let project = with_a_note();
    let servers = [project.serve(&[]), project.serve(&[])];
    assert_eq!(notes(&project, "default"), first_layout());
    install(&project, "notes", 2);
    assert_eq!(servers.each_ref().map(|server| await_build(server, 2)), [second_layout(), second_layout()]);

    drop(servers);
    std::fs::remove_file(project.path("connectors/notes.wasm")).unwrap();
    project.call("notes-list", json!({})).refused(&[]);
    install(&project, "notes", 2);
    assert_eq!(notes(&project, "default"), second_layout());
    let steps = [json!({ "notes": { "from": 0, "to": 1 } }), json!({ "notes": { "from": 1, "to": 2 } })];
    assert_eq!(migrations(&project), steps);
}

#[test]
fn a_failed_migration_writes_nothing_and_the_earlier_build_keeps_serving() {
    let project = with_a_note();
    let server = project.serve(&[]);
    install(&project, "notes", 3);
    let said = server.wait_for_stderr("keeps serving");
    assert_says(&said, &["connectors/notes.wasm", "from layout 1", "The third layout is not ready"]);
    assert_eq!(server.call("notes-list", json!({})).ok(), first_layout());

    // The rest of the project is still deployed, and a new process says why too.
    project.slice("chore/begin", "role: any\nthen: begun");
    assert_says(&project.run(&["tools"]).success().stderr, &["The third layout is not ready"]);
    complete(&project, "default", ("r", "begin"), json!({})).ok();
    // There is no such step, so this build traps.
    install(&project, "notes", 4);
    assert_says(&project.run(&["tools"]).success().stderr, &["crashed", "keeps serving"]);
    assert_eq!(notes(&project, "default"), first_layout());

    install(&project, "notes", 2);
    assert_eq!(await_build(&server, 2), second_layout());
    install(&project, "notes", 1);
    server.wait_for_stderr("has layout 2, and this build knows up to 1");
    assert_eq!(notes(&project, "default"), second_layout());
}

#[test]
fn the_layout_travels_with_snapshots_copies_and_images() {
    let project = with_a_note();
    env(&project, "snapshot default old");
    env(&project, "export default -o old.image");
    install(&project, "notes", 2);
    env(&project, "export default -o new.image");
    let makings = ["create a --from old", "import b old.image", "create c --from default", "import d new.image"];
    for (name, making) in ["a", "b", "c", "d"].into_iter().zip(makings) {
        env(&project, making);
        assert_eq!(notes(&project, name), second_layout(), "{making}");
    }
    assert_eq!(image(&project, "old"), project.read("old.image"));

    install(&project, "notes", 1);
    env(&project, "import e new.image");
    let tools = project.run(&["tools", "--env", "e"]).success();
    assert_says(&tools.stderr, &["has layout 2", "not served"]);
    assert!(!tools.stdout.contains("notes-"));
}

#[test]
fn a_migration_waits_for_a_frozen_environment_to_be_thawed() {
    let project = with_a_note();
    env(&project, "freeze default");
    let server = project.serve(&[]);
    install(&project, "notes", 2);
    server.wait_for_stderr("frozen");
    assert_eq!(notes(&project, "default"), first_layout());
    env(&project, "thaw default");
    assert_eq!(server.call("notes-list", json!({})).ok(), second_layout());
}

#[test]
fn a_call_that_began_before_a_migration_cannot_write_the_old_layout_after_it() {
    let is_released = Arc::new(AtomicBool::new(false));
    let seen = is_released.clone();
    let mock =
        Mock::start(move |_| eventually("the release", || seen.load(Ordering::SeqCst).then(|| Answer::text(200, ""))));
    let project = with_a_note();
    project.write("connectors/notes.toml", format!("{}[limits]\ntime = \"120s\"", mock.grant()));
    let server = project.serve(&[]);
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| server.call("notes-put", json!({ "text": "late", "after": mock.url("/") })));
        mock.wait_for(1);
        install(&project, "notes", 2);
        await_build(&server, 2);
        is_released.store(true, Ordering::SeqCst);
        slow.join().unwrap().refused(&["notes was upgraded"]);
    });
    assert_eq!(notes(&project, "default"), second_layout());
}

#[test]
fn notes_that_are_written_during_a_migration_are_all_in_the_new_layout() {
    let project = with_a_note();
    let (writer, mut acknowledged) = (project.serve(&[]), 1);
    std::thread::scope(|scope| {
        let upgrade = scope.spawn(|| (install(&project, "notes", 2), project.run(&["tools"]).success()).1);
        while !upgrade.is_finished() {
            acknowledged +=
                usize::from(!writer.call("notes-put", json!({ "text": acknowledged.to_string() })).is_error);
        }
        assert_eq!(upgrade.join().unwrap().stderr, "");
    });
    let all = notes(&project, "default");
    let wrapped = all["documents"].as_object().unwrap().values().filter(|note| note["text"].is_string());
    assert_eq!(wrapped.count(), acknowledged);
}

#[test]
fn each_service_of_a_replica_is_migrated_and_a_new_one_is_seeded_in_the_latest_layout() {
    let project = with_ledger(&format!("{BOOKS}{}", BOOKS.replacen("ledger", "spare", 1)), "");
    assert_eq!(entries(&project, "default"), ["opening", "rent"]);
    install(&project, "ledger", 3);
    assert_says(&project.run(&["tools"]).success().stderr, &["ledger.wasm", "do not balance", "keeps serving"]);
    assert_eq!(entries(&project, "default"), ["opening", "rent"]);
    refused(&project, "create new --template company.toml", 2, &["do not balance"]);

    install(&project, "ledger", 2);
    assert_eq!(entries(&project, "default"), ["OPENING", "RENT"]);
    assert_eq!(project.call("spare_list_entries", json!({})).result()[0]["text"], "OPENING");
    env(&project, "create new --template company.toml");
    assert_eq!(entries(&project, "new"), ["opening", "rent"]);
}
