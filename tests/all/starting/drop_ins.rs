//! A drop-in's file is read once, and known by its fingerprint from then on.

use serde_json::json;

use super::sha256;
use crate::support::{Output, Project, assert_says, eventually, guest};

/// With the probe, once a server has started without reading as many bytes as that has.
fn with_a_known_file() -> Project {
    let (project, wasm) = (Project::new().on_sqlite(), guest("probe"));
    project.connector("probe", &wasm, "").run(&["tools"]).success();
    eventually("a start that does not read the file", || {
        let server = project.serve(&[]);
        let counts = std::fs::read_to_string(format!("/proc/{}/io", server.id())).unwrap();
        let read: usize = counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap();
        (read < wasm.len()).then_some(())
    });
    project
}

#[test]
fn a_known_file_is_not_read_again_until_it_changes_even_at_the_same_size_and_date() {
    let project = with_a_known_file();
    assert_eq!(project.call("probe-count", json!({ "key": "visits" })).ok()["count"], 1);

    let path = project.path("connectors/probe.wasm");
    let modified = path.metadata().unwrap().modified().unwrap();
    let mut file = std::fs::File::options().write(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, b"text").unwrap();
    file.set_modified(modified).unwrap();
    assert_says(&project.run(&["tools"]).stderr, &["connectors/probe.wasm", "not a whole WebAssembly component"]);
}

#[test]
fn a_known_file_is_still_held_to_its_pin() {
    let project = with_a_known_file();
    let pin = |digest: String| json!({ "version": 1, "digest": format!("sha256:{digest}") }).to_string();
    project.write("connectors/probe.pin", pin(sha256(guest("probe"))));
    assert_eq!(project.run(&["tools"]).success().stderr, "");
    project.write("connectors/probe.pin", pin(sha256("other bytes")));
    assert_says(&project.run(&["tools"]).stderr, &["connectors/probe.wasm", "is pinned to"]);
}

#[test]
fn stored_bytes_that_have_another_digest_are_not_compiled_under_the_files() {
    let project = with_a_known_file();
    let database = rusqlite::Connection::open(project.path(".stagehost/components.db")).unwrap();
    assert_eq!(database.execute("UPDATE blobs SET content = ?1", [guest("notes")]).unwrap(), 1);
    let mut command = project.command(&["tools"]);
    let output = Output::of(command.env("STAGEHOST_CACHE", project.path("cache")));
    assert_says(&output.stderr, &["connectors/probe.wasm", "its content has another digest"]);
}
