//! The limits that other tests do not come near.

use gix_pack::data::entry::Header;
use serde_json::{Value, json};

use super::wire::{NONE, lines, pack};
use super::{Memory, all};
use crate::parse_id;

#[test]
fn long_names_windows_and_attribute_lines_are_refused() {
    let mut memory = Memory::default();
    let (commit, attributes) = (memory.commit(&[], &[]), memory.blob("x".repeat(2_048)));
    let name = format!("refs/heads/{}", vec!["n".repeat(200); 5].join("/"));
    for (operation, arguments, limit) in [
        ("set-ref", json!({ "name": name, "target": commit }), "1000 bytes"),
        ("diff", json!({ "new": commit, "window": { "skip": 0, "limit": 100_001 } }), "100000 items"),
        ("edit-tree", json!({ "edits": [{ "path": ".gitattributes", "id": attributes }] }), "2047 bytes"),
    ] {
        let refusal = memory.refusal(operation, arguments);
        assert!(refusal.contains(limit), "{refusal}");
    }
}

#[test]
fn a_push_with_too_many_refs_or_bytes_is_refused_and_stores_nothing() {
    let mut memory = Memory::default();
    let mut delete = |count: usize, length: usize| {
        let command = |number| format!("{} {NONE} refs/tags/{number:0length$}", "1".repeat(40));
        let mut commands = Vec::from_iter((0..count).map(command));
        commands[0] += "\0report-status";
        memory.push_request(&lines(&Vec::from_iter(commands.iter().map(String::as_str).chain([""]))))
    };
    assert!(delete(10_001, 5).contains("10000 refs at most"));
    assert!(delete(300, 60_000).contains("16 MiB"));
    let large = pack(&vec![(Header::Blob, vec![0; 26 << 20]); 5]);
    assert!(memory.push("refs/tags/t", &"1".repeat(40), &large).contains("128 MiB at most"));
    assert!(memory.documents.is_empty());
}

#[test]
fn patches_are_left_out_once_those_of_a_diff_are_too_long_together() {
    let mut memory = Memory::default();
    let text = format!("{}\n", "x".repeat(999_000));
    let commit = memory.commit(&[], &["a", "b", "c", "d", "e"].map(|path| (path, text.as_str())));
    let diff = memory.run("diff", json!({ "new": commit, "window": all() }));
    let has_a_patch = |file: &Value| file["patch"].is_string();
    assert_eq!(
        Vec::from_iter(diff["files"].as_array().unwrap().iter().map(has_a_patch)),
        [true, true, true, true, false]
    );
}

#[test]
fn a_diff_through_too_many_trees_is_refused() {
    let mut memory = Memory::default();
    let mut id = memory.blob("1");
    // Each tree names the one before many times, so a few small objects unfold to a vast folder.
    for (mode, count, length) in [("100644", 10, 3_000), ("40000", 50, 2), ("40000", 50, 2)] {
        let entry =
            |number| [format!("{mode} {number:0length$}\0").as_bytes(), parse_id(&id).unwrap().as_bytes()].concat();
        let tree = (0..count).flat_map(entry).collect();
        id = memory.open().write_object("tree", tree).unwrap();
    }
    let refusal = memory.refusal("diff", json!({ "new": id, "window": all() }));
    assert!(refusal.contains("64 MiB of trees"), "{refusal}");
}
