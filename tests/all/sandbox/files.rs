//! Granted folders, by the `files` import and by `wasi:filesystem`.

use serde_json::json;

use super::{read_both_ways, with_both, with_foreign, write_both_ways};
use crate::support::{Project, guest};

const GRANTS: &str = "[files]\nread = [\"in\"]\nwrite = [\"out\"]\ndeny = [\"in/hidden\", \"out/kept/a.txt\"]";

fn project() -> Project {
    let project = with_both(GRANTS);
    project.write("in/a.txt", "inside").write("in/hidden/a.txt", "denied").write("out/kept/a.txt", "denied");
    project.write("other/a.txt", "outside").write("inner/a.txt", "outside");
    project
}

#[test]
fn a_guest_reads_and_writes_its_folders_as_granted_and_no_others() {
    let project = project();
    let client = project.serve(&[]);
    assert_eq!(read_both_ways(&client, "in/a.txt").ok(), [json!({ "text": "inside" }), json!({ "ok": "inside" })]);
    write_both_ways(&client, "out/Rückgabe 1.txt").ok();
    assert_eq!(project.read("out/Rückgabe 1.txt"), "changedchanged");
    assert_eq!(client.call("list-folder", json!({ "path": "out" })).ok()["ok"], json!(["Rückgabe 1.txt", "kept"]));

    write_both_ways(&client, "in/a.txt").refused(&["may not write in/a.txt", "write = [\"in\"]"]);
    client.call("remove-file", json!({ "path": "in/a.txt" })).refused(&["may not write"]);
    client.call("move-file", json!({ "old": "in/a.txt", "new": "out/a.txt" })).refused(&["may not write"]);
    assert_eq!(project.read("in/a.txt"), "inside");
    for path in ["other/a.txt", "inner/a.txt", project.path("other/a.txt").to_str().unwrap()] {
        read_both_ways(&client, path).refused(&["[files]", "read = ["]);
    }
}

#[test]
fn two_dots_do_not_lead_out_of_a_folder() {
    let project = project();
    let client = project.serve(&[]);
    for path in ["out/../other/a.txt", "out/kept/../../other/a.txt", "out/missing/../../other/a.txt"] {
        read_both_ways(&client, path).refused(&["\"..\""]);
        write_both_ways(&client, path).refused(&["\"..\""]);
    }
    client.call("move-file", json!({ "old": "out/../other", "new": "out/taken" })).refused(&["leads out"]);
    assert_eq!(project.read("other/a.txt"), "outside");
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_out_of_a_folder_and_none_can_be_made() {
    let project = project();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link("../other/a.txt", "out/file");
    link("../other", "out/folder");
    link(project.path("other/a.txt").to_str().unwrap(), "out/absolute");
    link("../other/new.txt", "out/dangling");
    link("a.txt", "in/alias");
    let client = project.serve(&[]);
    for path in ["out/file", "out/folder/a.txt", "out/absolute"] {
        read_both_ways(&client, path).refused(&[path, "leads out of the granted folder"]);
    }
    for path in ["out/file", "out/folder/a.txt", "out/folder/new.txt", "out/absolute", "out/dangling"] {
        write_both_ways(&client, path).refused(&[path, "link"]);
    }
    assert_eq!(project.read("other/a.txt"), "outside");
    assert!(!project.path("other/new.txt").exists());
    assert_eq!(read_both_ways(&client, "in/alias").ok(), [json!({ "text": "inside" }), json!({ "ok": "inside" })]);

    client.call("symlink-file", json!({ "target": "../other", "name": "made" })).refused(&["not-permitted"]);
    client.call("link-file", json!({ "old": "out/kept/a.txt", "new": "out/made" })).refused(&["not permitted"]);
    assert!(project.path("out/made").symlink_metadata().is_err());
}

#[test]
fn a_denied_path_is_not_opened_or_moved_into_the_open() {
    let project = project();
    let client = project.serve(&[]);
    for path in ["in/hidden/a.txt", "in/./hidden//a.txt", "in/HIDDEN/a.txt", "out/kept/a.txt"] {
        read_both_ways(&client, path).refused(&["its grants deny it"]);
    }
    write_both_ways(&client, "out/kept/a.txt").refused(&["its grants deny it"]);
    client.call("move-file", json!({ "old": "out/kept", "new": "out/open" })).refused(&["its grants deny it"]);
    assert_eq!(project.read("out/kept/a.txt"), "denied");
}

#[cfg(unix)]
#[test]
fn a_socket_or_pipe_in_a_folder_is_not_opened() {
    let project = project();
    let _socket = std::os::unix::net::UnixListener::bind(project.path("in/socket")).unwrap();
    read_both_ways(&project.serve(&[]), "in/socket").refused(&["not a plain file"]);
}

#[test]
fn a_folder_can_be_outside_the_project_and_seen_under_another_name() {
    let (elsewhere, project) = (Project::new(), Project::new());
    elsewhere.write("a.txt", "far");
    let folder = json!(elsewhere.path(""));
    let grants = format!("[files]\nread = [{folder}]\nseen-as = {{ {folder} = \"/mnt\" }}");
    project.connector("foreign", &guest("foreign"), &grants).connector("probe", &guest("probe"), &grants);
    assert_eq!(project.call("read-file", json!({ "path": "/mnt/a.txt" })).ok()["ok"], "far");
    assert_eq!(project.call("probe-read-file", json!({ "path": elsewhere.path("a.txt") })).ok()["text"], "far");
}

#[test]
fn a_plain_function_that_is_said_to_read_cannot_write() {
    let project = with_foreign("[files]\nwrite = [\"out\"]\n[tools]\nread = [\"write-*\"]");
    project.write("out/a.txt", "kept");
    project.call("write-file", json!({ "path": "out/a.txt", "text": "!" })).refused(&["declared to read"]);
    assert_eq!(project.read("out/a.txt"), "kept");
}
