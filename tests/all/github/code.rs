//! Files, refs, history and releases.

use serde_json::{Value, json};

use super::{Hub, assert_has, assert_refused, each, text};

#[test]
fn a_file_is_replaced_or_deleted_only_by_one_who_has_read_it() {
    let hub = Hub::start();
    let (tip, stale) = (hub.tip("main"), "0".repeat(40));
    let put = |path: &str, sha: Value| {
        hub.send("qa", &format!("PUT /contents/{path}"), json!({ "message": "m", "content": "eA==", "sha": sha }))
    };
    assert_refused(put("cart.txt", Value::Null), 422, "sha");
    assert_refused(put("cart.txt", json!(stale)), 409, "does not match");
    assert_refused(
        hub.send("qa", "DELETE /contents/cart.txt", json!({ "message": "m", "sha": stale })),
        409,
        "does not match",
    );
    hub.send("qa", "DELETE /contents/nothing", json!({ "message": "m", "sha": stale })).is(404);
    for path in ["cart.txt/below", ".git/config", "a%2F..%2Fb"] {
        put(path, Value::Null).is(422);
    }
    assert_refused(hub.send("qa", "PUT /contents/a", json!({ "message": "m", "content": "!" })), 422, "Base64");
    assert_refused(hub.try_to_write("qa", "nowhere", ("a", "a"), "m"), 404, "nowhere");
    assert_eq!(hub.tip("main"), tip);
}

#[test]
fn a_ref_moves_backwards_only_by_force_and_some_never() {
    let hub = Hub::start();
    let first = hub.tip("main");
    let second = hub.write("main", "a", "a");
    let create = |name: &str, sha: &str| hub.send("qa", "POST /git/refs", json!({ "ref": name, "sha": sha }));
    assert_refused(create("refs/heads/main", &first), 422, "already exists");
    assert_refused(create("refs/heads/new", &"1".repeat(40)), 422, "does not exist");
    for name in ["main", "refs/heads/a..b", "refs/heads/main/below", "refs/pull/1/head"] {
        create(name, &first).is(422);
    }
    assert_refused(hub.send("qa", "DELETE /git/refs/heads/main", Value::Null), 422, "default branch");
    assert_refused(hub.send("qa", "PATCH /git/refs/heads/main", json!({ "sha": first })), 422, "fast forward");
    assert_eq!(hub.tip("main"), second);
    hub.send("qa", "PATCH /git/refs/heads/main", json!({ "sha": first, "force": true })).is(200);
    assert_eq!(hub.tip("main"), first);
}

#[test]
fn history_follows_the_ref_and_its_filters() {
    let hub = Hub::start();
    hub.branch("side");
    let on_side = ["a", "b", "c"].map(|path| hub.write("side", path, path));
    hub.try_to_write("lead", "main", ("d", "d"), "By the lead").is(201);
    let messages = |query: &str| each(&hub.get(&format!("/commits?{query}")), "/commit/message");
    assert_eq!(messages(""), json!(["By the lead", "Initial commit"]));
    assert_eq!(messages("sha=side&per_page=2&page=2"), json!(["Write a", "Initial commit"]));
    assert_eq!(messages("sha=side&path=b"), json!(["Write b"]));
    assert_eq!(messages("author=lead"), json!(["By the lead"]));
    assert_eq!(messages("until=2026-01-01T00:00:00Z"), json!(["Initial commit"]));
    assert_eq!(hub.get("/commits/side")["author"]["login"], "engineer");

    let compared = hub.get("/compare/main...side?per_page=2");
    assert_has(&compared, json!({ "status": "diverged", "ahead_by": 3, "behind_by": 1 }));
    assert_eq!(each(&compared["commits"], "/sha"), json!(on_side[..2]));
    assert_eq!(each(&compared["files"], "/filename"), json!(["a", "b", "c"]));
    assert_eq!(each(&hub.get("/compare/main...side?per_page=2&page=2")["commits"], "/sha"), json!(on_side[2..]));
}

#[test]
fn changing_or_moving_a_script_leaves_it_executable() {
    let hub = Hub::start();
    let script = json!({ "tree": [{ "path": "bin/run", "mode": "100755", "type": "blob", "content": "a" }] });
    let tree = hub.send("qa", "POST /git/trees", script).is(201)["sha"].take();
    let first = hub.send("qa", "POST /git/commits", json!({ "message": "m", "tree": tree })).is(201)["sha"].take();
    let call = |tool: &str, mut arguments: Value| {
        (arguments["owner"], arguments["repo"], arguments["message"]) = ("acme".into(), "product".into(), "m".into());
        hub.0.server.call(tool, arguments)
    };
    let second =
        call("github_create_commit", json!({ "author": "qa", "parent_shas": [first], "files": { "bin/run": "b" } }))
            .result();
    hub.send("qa", "POST /git/refs", json!({ "ref": "refs/heads/tools", "sha": second["sha"] })).is(201);
    call("github_move_file", json!({ "branch": "tools", "path": "bin", "new_path": "bin/run" })).fails(422);
    call("github_move_file", json!({ "branch": "tools", "path": "bin/run", "new_path": "go" })).result();
    assert_has(&hub.get("/git/trees/tools?recursive=1")["tree"], json!([{ "path": "go", "mode": "100755" }]));
    assert_eq!(hub.file("tools", "go"), "b");
    call("github_create_commit", json!({ "author": "nobody" })).fails(422);
    call("github_create_commit", json!({ "author": "qa", "parent_shas": ["abc"] })).fails(422);
}

#[test]
fn a_draft_release_gets_its_tag_when_it_is_published() {
    let hub = Hub::start();
    hub.send("qa", "POST /releases", json!({ "tag_name": "v1", "draft": true })).is(201);
    assert_eq!(hub.get("/tags"), json!([]));
    hub.send("qa", "GET /releases/latest", Value::Null).is(404);
    hub.send("qa", "PATCH /releases/1", json!({ "draft": false })).is(200);
    assert_has(&hub.get("/tags"), json!([{ "name": "v1", "commit": { "sha": hub.tip("main") } }]));
    assert_refused(hub.send("qa", "POST /releases", json!({ "tag_name": "v1" })), 422, "already_exists");
    assert_refused(
        hub.send("qa", "POST /releases", json!({ "tag_name": "v2", "target_commitish": "nowhere" })),
        422,
        "nowhere",
    );
}

#[test]
fn a_files_download_url_gives_its_bytes() {
    let hub = Hub::start();
    hub.branch("fix/cart");
    hub.write("fix/cart", "docs/a%20b.txt", "Grüße");
    let url = text(&hub.get("/contents/docs?ref=fix/cart")[0]["download_url"]);
    assert_eq!(hub.0.rest("qa", &url.replace(&hub.0.origin, "GET "), Value::Null).text, "Grüße");
}

#[test]
fn a_route_under_a_commit_that_is_not_served_is_a_404() {
    let hub = Hub::start();
    assert_refused(hub.send("qa", "GET /commits/main/pulls", Value::Null), 404, "no route");
    assert_refused(hub.send("qa", "GET /commits/fix/absent", Value::Null), 422, "No commit found");
    hub.branch("fix/pulls");
    assert_eq!(hub.get("/commits/fix/pulls")["sha"], hub.tip("main"));
}
