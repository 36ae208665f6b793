//! Files, commits and branches, through the API.

use serde_json::json;

use super::{Lab, NONE, assert_like, assert_refused, each};
use crate::support::{Company, assert_says};

#[test]
fn each_action_of_a_commit_sees_those_before_it() {
    let lab = Lab::start();
    let actions = json!([
        { "action": "create", "file_path": "a", "content": "AP8=", "encoding": "base64" },
        { "action": "move", "previous_path": "a", "file_path": "bin/b" },
        { "action": "chmod", "file_path": "bin/b", "execute_filemode": true },
        { "action": "delete", "file_path": "README.md" },
        { "action": "create", "file_path": "README.md/inside" },
    ]);
    lab.act("lead", "main", actions).is(201);
    let paths = json!(["README.md", "bin", "src", "README.md/inside", "bin/b", "src/lines.txt"]);
    assert_eq!(each(&lab.get("/repository/tree?recursive=true"), "path"), paths);
    assert_like(&lab.get("/repository/files/bin%2Fb?ref=HEAD"), json!({ "content": "AP8=", "execute_filemode": true }));
}

#[test]
fn a_commit_with_a_wrong_action_changes_nothing() {
    let lab = Lab::start();
    let old = lab.head("main");
    let head = lab.edit("main", "1", "one");
    for (action, part) in [
        (json!({ "action": "create", "file_path": "README.md", "content": "" }), "already exists"),
        (json!({ "action": "update", "file_path": "none", "content": "" }), "doesn't exist"),
        (json!({ "action": "update", "file_path": "README.md" }), "content is missing"),
        (json!({ "action": "delete", "file_path": "src" }), "directory"),
        (json!({ "action": "move", "file_path": "README.md", "previous_path": "src/lines.txt" }), "already exists"),
        (json!({ "action": "move", "file_path": "x" }), "previous_path"),
        (json!({ "action": "create", "file_path": "../x" }), "../x"),
        (json!({ "action": "create", "file_path": ".git/config" }), ".git"),
        (json!({ "action": "create", "file_path": "README.md/x" }), "README.md"),
        (json!({ "action": "create", "file_path": "x", "content": "!", "encoding": "base64" }), "Base64"),
        (json!({ "action": "create", "file_path": "x", "colour": "red" }), "colour"),
        (json!({ "action": "delete", "file_path": "src/lines.txt", "last_commit_id": old["id"] }), "has changed"),
    ] {
        assert_refused(
            lab.act("lead", "main", json!([{ "action": "create", "file_path": "fine" }, action])),
            400,
            part,
        );
    }
    assert_eq!(lab.head("main")["id"], head);
    assert_refused(lab.ask("lead", "GET /repository/files/fine?ref=main", NONE), 404, "404 File Not Found");
    assert_refused(lab.ask("lead", "GET /repository/files/README.md?ref=a..b", NONE), 404, "404 Commit Not Found");
}

#[test]
fn a_new_branch_needs_a_start_and_a_good_name() {
    let lab = Lab::start();
    let mut commit = json!({ "branch": "new", "commit_message": "A", "content": "a" });
    assert_refused(lab.ask("qa", "POST /repository/files/a", commit.clone()), 400, "start_branch");
    commit["start_branch"] = "main".into();
    lab.ask("qa", "POST /repository/files/a", commit.clone()).is(201);
    assert_refused(lab.ask("qa", "POST /repository/files/b", commit), 400, "already exists");
    for name in ["a b", "a..b", "HEAD", "-x", "refs/heads/x", "x.lock", "new", "new/below", ""] {
        lab.ask("qa", "POST /repository/branches", json!({ "branch": name, "ref": "main" })).is(400);
    }
    assert_eq!(each(&lab.get("/repository/branches?search=%5Ene"), "name"), json!(["new"]));
    assert_eq!(each(&lab.get("/repository/commits?ref_name=new"), "title"), json!(["A", "Initial commit"]));
    assert_eq!(each(&lab.get("/repository/commits?ref_name=main..new"), "title"), json!(["A"]));
    assert_eq!(each(&lab.get("/repository/commits"), "title"), json!(["Initial commit"]));
}

#[test]
fn protection_holds_for_every_route_that_moves_a_branch() {
    let lab = Lab::start();
    let (first, file) =
        (lab.head("main")["id"].take(), json!({ "branch": "main", "commit_message": "A", "content": "" }));
    lab.add("main", "second");
    lab.ask("lead", "POST /protected_branches", json!({ "name": "release/*", "push_access_level": 0 })).is(201);
    let actions = json!([{ "action": "create", "file_path": "a" }]);
    let forced =
        json!({ "branch": "main", "commit_message": "A", "actions": actions, "start_sha": first, "force": true });
    for (actor, request, body, part) in [
        ("engineer", "POST /repository/files/a", file.clone(), "protected branch main"),
        ("engineer", "PUT /repository/files/README.md", file, "protected branch main"),
        ("engineer", "DELETE /repository/files/README.md?branch=main&commit_message=A", NONE, "protected branch main"),
        ("engineer", "POST /repository/commits", forced.clone(), "protected branch main"),
        ("director", "POST /repository/commits", forced.clone(), "force push"),
        ("director", "POST /repository/branches", json!({ "branch": "release/1", "ref": "main" }), "release/1"),
        ("director", "DELETE /repository/branches/main", NONE, "default branch"),
    ] {
        assert_refused(lab.ask(actor, request, body), 403, part);
    }
    lab.ask("lead", "PATCH /protected_branches/main", json!({ "allow_force_push": true })).is(200);
    assert_eq!(lab.ask("lead", "POST /repository/commits", forced).is(201)["parent_ids"], json!([first]));

    lab.propose("fix", "Fix");
    lab.add("main", "third");
    lab.ask("lead", "POST /protected_branches", json!({ "name": "fix" })).is(201);
    assert_refused(lab.ask("engineer", "PUT /merge_requests/1/rebase", NONE), 403, "protected branch fix");
    assert_refused(lab.ask("lead", "PUT /merge_requests/1/rebase", NONE), 403, "force push");
    assert_refused(lab.ask("lead", "DELETE /repository/branches/fix", NONE), 403, "Unprotect");
    assert_refused(lab.ask("engineer", "PUT /merge_requests/1/merge", NONE), 403, "merge into");
    lab.ask("lead", "DELETE /protected_branches/main", NONE).is(204);
    lab.ask("engineer", "PUT /merge_requests/1/merge", json!({ "should_remove_source_branch": true })).is(200);
    assert_like(&lab.get("/repository/branches/fix"), json!({ "merged": true, "protected": true }));
}

#[test]
fn an_empty_repository_has_empty_lists_and_takes_a_first_commit() {
    let lab = Lab(Company::start("gitlab_default", ""));
    for list in ["tree", "commits", "branches", "tags"] {
        assert_eq!(lab.get(&format!("/repository/{list}")), json!([]), "{list}");
    }
    assert_eq!(lab.get("")["empty_repo"], true);
    lab.add("main", "a");
    assert_eq!(lab.head("main")["parent_ids"], json!([]));
}

#[test]
fn a_long_file_is_read_in_parts() {
    let lab = Lab::start();
    let content = "é".repeat(100_000) + "end";
    lab.act("lead", "main", json!([{ "action": "create", "file_path": "long", "content": content }])).is(201);
    let read = |offset| {
        lab.0.server.call("gitlab_get_raw_file", json!({ "project": "1", "file_path": "long", "offset": offset })).ok()
    };
    assert_says(read(0)["more"].as_str().unwrap(), &["offset 100000"]);
    assert_eq!(read(100_000), json!({ "result": "end" }));
    assert_eq!(lab.ask("qa", "GET /repository/files/long/raw", NONE).text, content);
}
