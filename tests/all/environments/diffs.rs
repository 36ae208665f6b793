//! `env diff`.

use super::*;

#[track_caller]
fn diff(project: &Project, words: &str) -> Output {
    let output = try_env(project, &format!("diff {words}"));
    assert_eq!(output.code, 1, "{output:?}");
    output
}

#[test]
fn records_refs_and_objects_are_compared_and_reads_and_indexes_are_not() {
    let project = with_ledger(BOOKS, "");
    env(&project, "snapshot default before");
    entries(&project, "default");
    assert_eq!(env(&project, "diff before default").stdout, "");

    add_entry(&project, "default", "lunch");
    project.call("ledger_audit_entry", json!({ "id": 1 })).ok();
    let shown = diff(&project, "before default").stdout;
    assert_says(&shown, &["~ ledger record entries/0000000001\n    audited: false -> true\n", "+ ledger record"]);
    assert_says(
        &shown,
        &["~ ledger ref books/refs/heads/main", "1 inserted, 0 deleted, 2 updated; Git objects: 3 added"],
    );

    let back = diff(&project, "default before --json").json();
    assert_eq!(back["summary"], json!({ "inserted": 0, "deleted": 1, "updated": 2 }));
    assert_eq!(back["gitObjects"], json!({ "added": 0, "removed": 3 }));
    assert_eq!(column(&back["changes"], "kind"), ["record", "record", "ref"]);
    assert_eq!((&back["changes"][1]["before"]["text"], &back["changes"][1]["after"]), (&json!("lunch"), &Value::Null));
}

#[test]
fn a_file_that_one_side_has_written_is_compared_with_the_projects() {
    let project = Project::with_probe("[files]\nwrite = [\"out\"]");
    project.write("data/users.json", r#"[{"id": 1, "name": "Ada"}, {"id": 2, "name": "Alan"}]"#);
    env(&project, "create trial");
    call(&project, "trial", "json-write", json!({ "collection": "users", "data": { "id": 2, "name": "Grace" } })).ok();
    call(&project, "trial", "probe-write-file", json!({ "path": "out/new", "text": "Hello" })).ok();
    let shown = diff(&project, "default trial").stdout;
    assert_says(&shown, &["+ file out/new", "~ file data/users.json\n    [1].name: \"Alan\" -> \"Grace\"\n"]);
}

#[test]
fn runs_and_services_are_compared() {
    let project = Project::example();
    env(&project, "snapshot default empty");
    complete(&project, "default", ("r", "request"), large_refund()).ok();
    env(&project, "snapshot default asked");
    project.run(&["run", "cancel", "r"]).success();
    assert_says(&diff(&project, "empty asked").stdout, &["+ run r", "waiting"]);
    assert_says(&diff(&project, "asked default").stdout, &["~ run r", "status: \"waiting\" -> \"cancelled\""]);

    project.write("later.toml", BOOKS).write("connectors/ledger.wasm", guest("ledger"));
    env(&project, "create served --template later.toml");
    assert_says(&diff(&project, "empty served").stdout, &["~ service", "ledger: null ->"]);
}

#[test]
fn what_agents_have_written_cannot_drive_the_terminal() {
    let project = Project::with_probe("");
    env(&project, "snapshot default before");
    project.call("probe-count", json!({ "key": "a\u{1b}[2J\n+ forged" })).ok();
    let shown = diff(&project, "before default").stdout;
    assert!(!shown.contains('\u{1b}') && !shown.contains("\n+ forged"), "{shown:?}");
}
