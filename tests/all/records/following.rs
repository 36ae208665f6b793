//! The index follows the files, unasked.

use std::fs;

use serde_json::json;

use super::{Desk, bare_project, column, file, succeed};

fn note(id: &str, title: &str) -> String {
    file("Note", id, &format!("{{title: {title}}}"))
}

#[test]
fn the_very_next_call_sees_edits_deletions_and_swapped_folders() {
    let desk = Desk::of(bare_project());
    let (path, found) =
        (|name| desk.project.path(name), |text: &str| desk.ids("search_entities", json!({ "text": text })));
    desk.project.write("context/notes/2026/a.md", note("NOTE-a", "word0"));
    // In place and at the same length, faster than a file's times may tick.
    for round in 1..6 {
        assert_eq!(found(&format!("word{}", round - 1)), ["NOTE-a"]);
        fs::write(path("context/notes/2026/a.md"), note("NOTE-a", &format!("word{round}"))).unwrap();
    }
    assert_eq!(found("word4"), [""; 0]);
    fs::rename(path("context/notes"), path("context/moved")).unwrap();
    assert_eq!(desk.ok("get_entity", json!({ "id": "NOTE-a" }))["path"], "context/moved/2026/a.md");

    // As a switch of branches does.
    desk.project
        .write("context/moved/2026/b.md", note("NOTE-b", "other"))
        .write("context/c.md", note("NOTE-c", "other"));
    fs::remove_file(path("context/moved/2026/a.md")).unwrap();
    assert_eq!(desk.ids("list_used_ids", json!({})), ["NOTE-b", "NOTE-c"]);
    fs::remove_dir_all(path("context/moved")).unwrap();
    assert_eq!(found("other"), ["NOTE-c"]);

    // Another process has seen none of this happen.
    desk.project.write("context/c.md", note("NOTE-c", "last"));
    assert_eq!(desk.project.call("get_entity", json!({ "id": "NOTE-c" })).ok()["title"], "last");
    assert_eq!(found("last"), ["NOTE-c"]);
}

#[test]
fn a_call_reads_only_the_files_that_have_changed() {
    let desk = Desk::new();
    (0..20).for_each(|number| desk.put("Note", &format!("NOTE-{number}"), "{title: T}"));
    desk.workitem("Written by a tool");
    desk.put("Note", "NOTE-7", "{title: Edited}");
    for _ in 0..2 {
        desk.ok("stats", json!({}));
    }
    let read_by = |entry: &serde_json::Value| {
        let effects = entry["effects"].as_array().unwrap().iter().filter(|effect| effect["kind"] == "file-read");
        effects.map(|effect| effect["request"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let reads: Vec<_> = desk.project.journal().iter().filter(|entry| entry["tool"] == "stats").map(read_by).collect();
    assert_eq!(reads, [vec!["context/by-hand/NOTE-7.md"], vec![]]);
}

#[test]
fn another_environment_lays_its_own_writes_over_the_folder_and_follows_it_even_when_frozen() {
    let desk = Desk::new();
    let id = desk.workitem("Shared");
    desk.project.run(&["env", "create", "trial", "--from", "default"]).success();
    let trial = desk.project.serve(&["--env", "trial"]);
    succeed(&trial, "stats", json!({}));
    desk.project.run(&["env", "diff", "default", "trial"]).success();

    succeed(&trial, "transition_workitem", json!({ "id": id, "to_state": "cancelled" }));
    desk.project.run(&["env", "freeze", "trial"]).success();
    desk.put("WorkItem", "BACK-late", "{title: Late, state: review}");
    assert_eq!(column(&succeed(&trial, "query_workitems", json!({})), "state"), ["cancelled", "review"]);
    assert_eq!(column(&desk.ok("query_workitems", json!({})), "state"), ["backlog", "review"]);
    trial.call("create_workitem", json!({ "title": "No" })).refused(&["frozen"]);
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let desk = Desk::new();
    let id = desk.workitem("Kept");
    let database = rusqlite::Connection::open(desk.project.path(".stagehost/environments/default.db")).unwrap();
    for part in ["head", "rows/", "terms/"] {
        let damage = "UPDATE state SET value = x'ff' WHERE CAST(key AS TEXT) LIKE 'cache/records/' || ? || '%'";
        assert!(database.execute(damage, [part]).unwrap() > 0);
        assert_eq!(desk.ids("search_entities", json!({ "text": "title:kept" })), [id.as_str()], "{part}");
    }
}
