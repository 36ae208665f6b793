//! `connector add --verify`.

use super::mutations::{notes, rebuilt};
use super::*;

#[test]
fn a_new_version_replaces_the_old_only_if_the_history_replays_on_it() {
    let project = Project::new();
    let add = |wasm: &[u8], flags: &[&str]| {
        project.write("notes.wasm", wasm).run(&[&["connector", "add", "notes.wasm"], flags].concat())
    };
    let installed = || std::fs::read(project.path("connectors/notes.wasm")).unwrap();
    add(&notes(1), &["--verify", "default"]).success();
    project.call("notes-put", json!({ "text": "milk" })).ok();
    project.call("notes-list", json!({})).ok();

    let refused = add(&notes(2), &["--verify", "default"]);
    assert_eq!(refused.code, 1);
    assert_says(&refused.stdout, &["tool notes-list", "result.build"]);
    assert!(installed() == notes(1));
    assert_eq!(project.call("notes-list", json!({})).ok()["build"], 1);
    assert_eq!(add(&notes(2), &["--verify", "default", "--json"]).json()["divergence"]["tool"], "notes-list");
    assert_eq!(add(&notes(2), &["--verify", "nowhere"]).code, 2);

    add(&rebuilt(notes(1)), &["--verify", "default"]).success();
    assert!(installed() == rebuilt(notes(1)));

    // Once a change has been accepted, what came before it does not hold up the next version.
    add(&notes(2), &[]).success();
    project.call("notes-list", json!({})).ok();
    assert_eq!(add(&notes(1), &["--verify", "default"]).code, 1);
    add(&rebuilt(notes(2)), &["--verify", "default"]).success();
}
