//! Each operation's own rules, limits and costs.

use std::time::Instant;

use serde_json::json;

use super::oracle::Git;
use super::{Memory, ada, all, column, text};
use crate::{Error, MAX_OBJECT_BYTES, Repository};

#[test]
fn the_stored_bytes_are_fixed() {
    let mut memory = Memory::default();
    let commit = memory.commit(&[], &[("a", "hello\n")]);
    memory.set_ref("refs/heads/main", &commit);
    let stored = |key: &str| String::from_utf8_lossy(&memory.documents[&format!("git/hub/1/{key}")]).into_owned();
    assert_eq!(stored("objects/ce013625030ba8dba906f756967f9e9ca394464a"), "blob\nhello\n");
    assert_eq!(stored("refs/heads/main"), commit);
    assert!(stored(&format!("objects/{commit}")).starts_with("commit 1000 0\ntree "));
    assert_eq!(memory.run("commit", json!({ "id": commit }))["author"], ada(1_000));
}

#[test]
fn refs_are_listed_peeled_and_resolved() {
    let mut memory = Memory::default();
    let commit = memory.commit(&[], &[("a", "1")]);
    let tag = json!({ "name": "v1", "target": commit, "tagger": ada(5), "message": "First\n" });
    let tag_id = text(&memory.run("write-tag", tag.clone()));
    assert_eq!(memory.run("tag", json!({ "id": tag_id })), tag);
    memory.set_ref("refs/tags/v1", &tag_id);
    ["main", "fix/\u{e9}", "fix/b"].iter().for_each(|name| memory.set_ref(&format!("refs/heads/{name}"), &commit));

    let page = memory.run("refs", json!({ "prefix": "refs/heads/f", "window": { "skip": 1, "limit": 5 } }));
    assert_eq!(column(&page, "name"), ["refs/heads/fix/\u{e9}"]);
    assert_eq!(column(&memory.run("refs", json!({ "prefix": "", "window": all() })), "peeled"), [&*commit; 4]);
    assert_eq!(memory.run("refs", json!({ "prefix": "objects/", "window": all() })), json!([]));
    for revision in ["main", "heads/main", "refs/heads/main", "v1", &tag_id, &commit[..7].to_uppercase()] {
        assert_eq!(memory.run("resolve", json!({ "revision": revision })), commit, "{revision}");
    }
    for revision in ["", "fix", "a..b", &"0".repeat(40), &memory.blob("1")] {
        assert_eq!(memory.run("resolve", json!({ "revision": revision })), json!(null), "{revision}");
    }
    memory.run("set-ref", json!({ "name": "refs/heads/main", "target": null }));
    assert_eq!(memory.run("find-ref", json!({ "name": "refs/heads/main" })), json!(null));
}

#[test]
fn refs_that_a_clone_could_not_hold_are_refused() {
    let mut memory = Memory::default();
    let (commit, blob) = (memory.commit(&[], &[("a", "1")]), memory.blob("1"));
    memory.set_ref("refs/heads/a/b", &commit);
    let long = "n".repeat(300);
    for name in
        ["a", "a/b/c", "HEAD", "x..y", "x.lock", "x y", ".x", "x/", "", "x\n", "x@{1}", "../../objects/x", &long]
    {
        memory.refusal("set-ref", json!({ "name": format!("refs/heads/{name}"), "target": commit }));
    }
    assert!(memory.refusal("set-ref", json!({ "name": "main", "target": commit })).contains("refs/heads/main"));
    assert!(memory.refusal("set-ref", json!({ "name": "refs/heads/b", "target": blob })).contains("commit"));
    assert!(
        memory.refusal("set-ref", json!({ "name": "refs/tags/b", "target": "1".repeat(40) })).contains("no object")
    );
}

#[test]
fn edits_apply_in_order_and_folders_go_with_their_last_file() {
    let mut memory = Memory::default();
    let (base, id) = (memory.commit(&[], &[("a/b/c", "1"), ("a.txt", "2"), ("run", "3")]), memory.blob("four"));
    let edits = json!([
        { "path": "a/b/c" },
        { "path": "a", "id": id },
        { "path": "run", "id": id, "mode": "100755" },
        { "path": "run", "id": id },
        { "path": "z/module", "id": "1".repeat(40), "mode": "160000" },
    ]);
    let tree = memory.run("edit-tree", json!({ "base": base, "edits": edits }));
    let entries = memory.run("entries", json!({ "tree": tree, "path": "", "recursive": true, "window": all() }));
    assert_eq!(column(&entries, "path"), ["a", "a.txt", "run", "z", "z/module"]);
    assert_eq!(column(&entries, "mode"), ["100644", "100644", "100755", "040000", "160000"]);
    assert_eq!(memory.run("entry", json!({ "tree": tree, "path": "run" }))["size"], 4);
    assert_eq!(memory.run("entry", json!({ "tree": tree, "path": "run/x" })), json!(null));
    assert_eq!(
        memory.run("entries", json!({ "tree": tree, "path": "run", "recursive": false, "window": all() })),
        json!(null)
    );
}

#[test]
fn bad_paths_are_refused_and_store_nothing() {
    let mut memory = Memory::default();
    let (base, id) = (memory.commit(&[], &[("dir/file", "1")]), memory.blob("2"));
    let (before, deep, long) = (memory.documents.len(), ["d"; 101].join("/"), "n".repeat(4_001));
    let special =
        [".git", "a/.GIT/x", "git~1/x", ".git ", "a\\.git", ".g\u{200c}it", ".gitmodules/x", "..", "a/../b", "./a"];
    for path in special.into_iter().chain(["", "/a", "a/", "a//b", "a\0", "dir", "dir/file/x", &deep, &long]) {
        memory.refusal(
            "edit-tree",
            json!({ "base": base, "edits": [{ "path": "fine", "id": id }, { "path": path, "id": id }] }),
        );
    }
    assert!(
        memory.refusal("edit-tree", json!({ "base": base, "edits": [{ "path": "gone" }] })).contains("does not exist")
    );
    assert_eq!(memory.documents.len(), before);
}

#[test]
fn objects_are_taken_only_if_git_fsck_takes_them() {
    let mut memory = Memory::default();
    let entry = |mode: &str, name: &str, id: &str| {
        [format!("{mode} {name}\0").as_bytes(), crate::parse_id(id).unwrap().as_bytes()].concat()
    };
    let (blob, empty) = (memory.blob("1"), "4b825dc642cb6eb9a060e54bf8d69288fbee4904");
    let mut modules = |content: &str| entry("100644", ".gitmodules", &memory.blob(content));
    let commit =
        |who: &str, rest: &str| format!("tree {empty}\nauthor {who}\ncommitter A <a> 1 +0000\n{rest}").into_bytes();
    let cases = [
        (true, "tree", modules("[submodule \"lib\"]\n\tpath = lib\n\turl = ../lib.git\n")),
        (false, "tree", modules("[submodule \"lib\"]\n\turl = --upload-pack=x\n")),
        (false, "tree", modules("[submodule \"../lib\"]\n\tpath = lib\n")),
        (false, "tree", modules("[submodule \"lib\"]\n\tupdate = !make\n")),
        (false, "tree", entry("100644", ".gitattributes", &memory.blob("a".repeat(3_000)))),
        (true, "tree", entry("100644", "back\\slash: \"con\"", &blob)),
        (false, "tree", entry("120000", ".gitmodules", &blob)),
        (false, "tree", entry("040000", "padded", empty)),
        (false, "tree", entry("160000", "null", &"0".repeat(40))),
        (false, "tree", [entry("100644", "b", &blob), entry("100644", "a", &blob)].concat()),
        (
            false,
            "tree",
            [entry("100644", "a", &blob), entry("100644", "a.b", &blob), entry("40000", "a", empty)].concat(),
        ),
        (true, "commit", commit("A <a> 1 +0000", "gpgsig one\n two\n\nText")),
        (true, "commit", commit(" <> 0 -1200", "\n")),
        (false, "commit", commit("A <a> 1 +0000", "\nNUL \0")),
        (false, "commit", commit("A <a> 01 +0000", "\n")),
        (false, "commit", commit("A <a> 1 +00", "\n")),
        (false, "commit", commit("A<a> 1 +0000", "\n")),
        (false, "commit", commit("A <a> 99999999999999999999 +0000", "\n")),
        (false, "commit", commit("A <a> 1 +0000\nauthor B <b> 1 +0000", "\n")),
        (true, "tag", format!("object {blob}\ntype blob\ntag v\n\nText\n").into_bytes()),
        (false, "tag", format!("object {blob}\ntype blob\ntag v\ntagger nobody\n\n").into_bytes()),
    ];
    for (is_sound, kind, content) in cases {
        let case = String::from_utf8_lossy(&content).into_owned();
        assert_eq!(memory.open().write_object(kind, content.clone()).is_ok(), is_sound, "{case}");
        if let Some(git) = Git::new() {
            git.copy(&memory);
            git.run(&["hash-object", "-w", "--literally", "--stdin", "-t", kind], &content);
            assert_eq!(git.run(&["fsck", "--strict"], b"").status.success(), is_sound, "{case}");
        }
    }
    assert!(memory.open().write_object("tree", entry("100644", "lost", &"1".repeat(40))).is_err());
    assert!(matches!(memory.open().write_object("blob", vec![0; MAX_OBJECT_BYTES + 1]), Err(Error::TooLarge(_))));
    let forged = json!({ "name": "A <a> 1 +0000\ncommitter B", "email": "b", "seconds": 1, "offset": 0 });
    memory.refusal(
        "write-commit",
        json!({ "tree": empty, "parents": [], "author": forged, "committer": ada(1), "message": "" }),
    );
}

#[test]
fn a_one_file_commit_reads_and_writes_as_many_objects_among_10_000_files_as_among_100() {
    let [small, large] = [1, 100].map(|folders| {
        let mut memory = Memory::default();
        let id = memory.blob("old");
        let paths = (0..folders).flat_map(|folder| (0..100).map(move |file| format!("d{folder}/f{file}")));
        let edits: Vec<_> =
            paths.enumerate().map(|(n, path)| json!({ "path": format!("{path}-{n}"), "id": id })).collect();
        let tree = memory.run("edit-tree", json!({ "edits": edits }));
        let base = memory.commit_tree(&tree, &[], 1);
        let before = (memory.objects_read, memory.documents.len());
        let commit = memory.commit(&[&base], &[("d0/f0-0", "new")]);
        assert_eq!(memory.run("diff", json!({ "old": base, "new": commit, "window": all() }))["total_files"], 1);
        (memory.objects_read - before.0, memory.documents.len() - before.1)
    });
    assert_eq!(small, large);
}

#[test]
fn recent_history_is_read_without_the_rest_though_all_times_tie() {
    let mut memory = Memory::default();
    let fork = (0..500).fold(memory.commit(&[], &[]), |parent, _| memory.commit(&[&parent], &[]));
    let main = (0..5).fold(fork.clone(), |parent, _| memory.commit(&[&parent], &[]));
    let branch = memory.commit(&[&fork], &[("a", "1")]);
    memory.objects_read = 0;
    let page = memory.run("log", json!({ "history": { "from": [main] }, "window": { "skip": 5, "limit": 10 } }));
    assert_eq!((column(&page, "id").len(), &page[0]["id"]), (10, &json!(fork)));
    assert_eq!(memory.run("count", json!({ "history": { "from": [branch], "exclude": [main] } })), 1);
    assert_eq!(memory.run("merge-base", json!({ "one": main, "other": branch })), fork);
    assert!(memory.objects_read < 60, "{}", memory.objects_read);
}

#[test]
fn a_log_is_filtered_by_author_and_time() {
    let mut memory = Memory::default();
    let first = memory.commit(&[], &[]);
    let tip =
        [3_000, 500, 2_000].iter().fold(first, |parent, &time| memory.commit_tree(&json!(parent), &[&parent], time));
    let mut count = |mut history: serde_json::Value| {
        history["from"] = json!([tip]);
        memory.run("count", json!({ "history": history }))
    };
    assert_eq!(count(json!({ "since": 2_000 })), 2);
    assert_eq!(count(json!({ "until": 1_000 })), 2);
    assert_eq!(count(json!({ "authors": ["ADA@example.com"] })), 4);
    assert_eq!(count(json!({ "authors": ["Ad"] })), 0);
}

#[test]
fn a_long_patch_is_left_out_but_counted() {
    let mut memory = Memory::default();
    let commit =
        memory.commit(&[], &[("a", "1\n"), ("big", &format!("{}\n", "x".repeat(999)).repeat(1_100)), ("c", "\0")]);
    let diff = memory.run("diff", json!({ "new": commit, "window": { "skip": 1, "limit": 2 } }));
    assert_eq!(json!([diff["total_files"], diff["additions"]]), json!([3, 1_101]));
    let files = diff["files"].as_array().unwrap().iter().map(|file| json!([file["patch"], file["is_binary"]]));
    assert_eq!(files.collect::<Vec<_>>(), [json!([null, false]), json!([null, true])]);
}

#[test]
fn work_stops_at_the_deadline() {
    let mut memory = Memory::default();
    let history = json!({ "history": { "from": [memory.commit(&[], &[])] } }).to_string();
    let late = Repository::open(&mut memory, "hub", "1", Instant::now()).unwrap();
    assert!(matches!(late.run("count", &history), Err(Error::OutOfTime)));
}
