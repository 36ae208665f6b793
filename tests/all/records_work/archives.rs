use serde_json::json;

use super::{Desk, assert_has, column};
use crate::support::{Project, assert_says};

#[test]
fn old_finished_records_move_into_an_archive_where_they_are_found_and_read_back() {
    let desk = Desk::new();
    for (id, state) in [("BACK-a", "done"), ("BACK-b", "done"), ("BACK-c", "review")] {
        desk.record("WorkItem", id, json!({ "title": format!("Quokka {id}"), "state": state }));
    }
    desk.ok("transition_workitem", json!({ "id": "BACK-c", "to_state": "done" }));
    let file = desk.project.read("context/by-hand/BACK-a.md");
    assert_eq!(
        desk.ok("describe_archive_policy", json!({}))["archivable_states"]["WorkItem"],
        json!(["done", "cancelled"])
    );
    assert_has(&desk.ok("plan_archive", json!({ "limit": 1 })), json!({ "count": 1, "total": 2 }));
    desk.refused("create_archive", json!({ "state": "review", "dry_run": false }), "Only finished records");
    desk.ok("create_archive", json!({}));
    desk.refused("extract_archive_payload", json!({ "entity_id": "BACK-a" }), "not archived");

    let archives =
        [(); 2].map(|()| desk.ok("create_archive", json!({ "kind": "workitem", "limit": 1, "dry_run": false })));
    assert_ne!(archives[0]["archive_path"], archives[1]["archive_path"]);
    assert_eq!(desk.events(&archives[0]["archive_id"]), json!(["context_archive.created"]));
    assert!(!desk.project.path("context/by-hand/BACK-a.md").exists());
    assert_eq!(desk.ok("extract_archive_payload", json!({ "entity_id": "BACK-a" }))["text"], file);
    assert!(
        column(&desk.ok("search_entities", json!({ "text": "quokka" })), "id")
            .as_array()
            .unwrap()
            .contains(&json!("BACK-a"))
    );
    assert_eq!(desk.ok("plan_archive", json!({}))["count"], 0);
}

#[test]
#[ignore = "needs ../shared and tar"]
fn processkits_archive_is_read_and_ours_is_read_by_tar() {
    let project = Project::new();
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/records/context");
    let run = |program: &str, arguments: &[&str]| {
        crate::support::Output::of(std::process::Command::new(program).args(arguments).current_dir(project.path("")))
            .success()
            .stdout
    };
    run("cp", &["-R", samples, "."]);
    run("chmod", &["-R", "u+w", "."]);
    let desk = Desk::of(project);
    let theirs = desk.ok("extract_archive_payload", json!({ "entity_id": "MIG-RUNTIME-DRIFT-20260512T052703" }));
    assert_says(theirs["text"].as_str().unwrap(), &["kind: Migration"]);
    let ours = desk.ok("create_archive", json!({ "older_than_days": 0, "dry_run": false }));
    let mut tar = std::process::Command::new("tar");
    let listed =
        crate::support::Output::of(tar.arg("-tzf").arg(desk.project.path(ours["archive_path"].as_str().unwrap())))
            .success();
    assert_eq!(json!(Vec::from_iter(listed.stdout.lines())), column(&ours["candidates"], "path"));
}
