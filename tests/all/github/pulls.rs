//! Pull requests, reviews and merges.

use serde_json::{Value, json};

use super::{CART, Hub, assert_has, assert_refused, each};

#[test]
fn each_method_merges_the_latest_lines_of_both_branches() {
    for (method, parents, subjects) in [
        ("merge", 2, vec!["Merge pull request #1 from acme/fix"]),
        ("squash", 1, vec!["fix (#1)", "Write cart.txt", "Initial commit"]),
        ("rebase", 1, vec!["Write later.txt", "Write cart.txt", "Write cart.txt", "Initial commit"]),
    ] {
        let hub = Hub::start();
        let pull = hub.propose("fix", "cart.txt", &CART.replacen('1', "one", 1));
        let head = hub.write("fix", "later.txt", "later");
        let base = hub.write("main", "cart.txt", &CART.replace("12", "twelve"));
        assert_has(
            &hub.get(&pull),
            json!({ "head": { "sha": head }, "base": { "sha": base }, "mergeable": true, "commits": 2 }),
        );
        assert_eq!(hub.get("/git/ref/pull/1/head")["object"]["sha"], head);

        let sha = hub.merge("qa", &pull, json!({ "merge_method": method })).is(200)["sha"].take();
        assert_eq!(hub.file("main", "cart.txt"), CART.replacen('1', "one", 1).replace("12", "twelve"));
        assert_eq!(hub.file("main", "later.txt"), "later");
        let history = hub.get("/commits");
        assert_eq!((&history[0]["sha"], history[0]["parents"].as_array().unwrap().len()), (&sha, parents));
        for (position, subject) in subjects.into_iter().enumerate() {
            assert_eq!(history[position]["commit"]["message"].as_str().unwrap().lines().next(), Some(subject));
        }
        // What it showed stays, whatever happens to the branches.
        hub.write("fix", "after.txt", "after");
        let merged = json!({
            "merged": true, "merge_commit_sha": sha, "merged_by": { "login": "qa" }, "head": { "sha": head },
            "changed_files": 2,
        });
        assert_has(&hub.get(&pull), merged);
        assert_refused(hub.merge("qa", &pull, Value::Null), 405, "merged already");
        assert_refused(hub.send("qa", &format!("PATCH {pull}"), json!({ "state": "open" })), 422, "merged");
    }
}

#[test]
fn a_conflict_stops_every_method_until_it_is_resolved() {
    let hub = Hub::start();
    let pull = hub.propose("fix", "README.md", "Ours\n");
    let base = hub.write("main", "README.md", "Theirs\n");
    assert_has(&hub.get(&pull), json!({ "mergeable": false, "mergeable_state": "dirty" }));
    for method in ["merge", "squash", "rebase"] {
        assert_refused(hub.merge("lead", &pull, json!({ "merge_method": method })), 405, "README.md");
    }
    assert_refused(hub.send("lead", "POST /merges", json!({ "base": "main", "head": "fix" })), 409, "README.md");
    assert_eq!(hub.tip("main"), base);
    hub.write("fix", "README.md", "Theirs\n");
    assert_has(&hub.get(&pull), json!({ "mergeable": true, "mergeable_state": "clean" }));
}

#[test]
fn a_draft_a_closed_pull_request_and_a_stale_sha_are_not_merged() {
    let hub = Hub::start();
    let pull = hub.propose("fix", "a", "a");
    let edit = |change| hub.send("engineer", &format!("PATCH {pull}"), change).is(200);
    edit(json!({ "draft": true }));
    assert_refused(hub.merge("lead", &pull, Value::Null), 405, "draft");
    let reviewed = edit(json!({ "draft": false, "state": "closed" }))["head"]["sha"].take();
    assert_refused(hub.merge("lead", &pull, Value::Null), 405, "closed");
    let pushed = hub.write("fix", "b", "b");
    assert_eq!(edit(json!({ "state": "open" }))["head"]["sha"], pushed);
    assert_refused(hub.merge("lead", &pull, json!({ "sha": reviewed })), 409, "Head branch was modified");
    hub.send("lead", "PATCH ", json!({ "allow_squash_merge": false, "delete_branch_on_merge": true })).is(200);
    assert_refused(hub.merge("lead", &pull, json!({ "merge_method": "squash" })), 405, "Squash merges are not allowed");
    hub.merge("lead", &pull, json!({ "sha": pushed })).is(200);
    assert_eq!(each(&hub.get("/branches"), "/name"), json!(["main"]));
}

#[test]
fn a_pull_request_needs_new_commits_and_no_open_twin() {
    let hub = Hub::start();
    hub.propose("fix", "a", "a");
    hub.branch("same");
    for (head, words) in [
        ("acme:fix", "already exists"),
        ("same", "No commits between"),
        ("main", "No commits between"),
        ("nowhere", "nowhere"),
    ] {
        assert_refused(
            hub.send("qa", "POST /pulls", json!({ "title": "t", "head": head, "base": "main" })),
            422,
            words,
        );
    }
    hub.send("qa", "PATCH /git/refs/heads/fix", json!({ "sha": hub.tip("main"), "force": true })).is(200);
    assert_refused(hub.merge("qa", "/pulls/1", Value::Null), 405, "no commits");
    assert_eq!(hub.open_issue(json!({ "title": "An issue" }))["number"], 2);
    hub.send("qa", "GET /pulls/2", Value::Null).is(404);
}

#[test]
fn deleting_a_branch_closes_the_pull_requests_from_it_and_into_it() {
    let hub = Hub::start();
    let (from, into) = (hub.propose("fix", "a", "a"), hub.propose("stacked", "b", "b"));
    hub.send("qa", &format!("PATCH {into}"), json!({ "base": "fix" })).is(200);
    hub.send("qa", "DELETE /git/refs/heads/fix", Value::Null).is(204);
    assert_eq!(hub.get("/pulls"), json!([]));
    for pull in [from, into] {
        assert_has(&hub.get(&pull), json!({ "state": "closed", "merged": false, "changed_files": 1 }));
        assert_refused(hub.send("qa", &format!("PATCH {pull}"), json!({ "state": "open" })), 422, "no branch fix");
    }
}

#[test]
fn fixes_closes_an_issue_once_it_reaches_the_default_branch() {
    let hub = Hub::with("issues = [{ title = \"a\" }, { title = \"b\" }, { title = \"c\" }, { title = \"d\" }]", "");
    let open = || each(&hub.get("/issues"), "/number");
    hub.branch("develop");
    let pull = hub.propose("fix", "a", "a");
    hub.try_to_write("qa", "fix", ("b", "b"), "Closes #2, see #3").is(201);
    hub.send("qa", &format!("PATCH {pull}"), json!({ "body": "Fixes #4", "base": "develop" })).is(200);
    hub.merge("qa", &pull, Value::Null).is(200);
    assert_eq!(open(), json!([4, 3, 2, 1]));

    let release =
        json!({ "title": "t", "head": "develop", "base": "main", "body": "Resolves acme/product#1. Fixes #99" });
    hub.send("qa", "POST /pulls", release).is(201);
    hub.merge("lead", "/pulls/6", Value::Null).is(200);
    assert_eq!(open(), json!([4, 3]));
    assert_has(&hub.get("/issues/2"), json!({ "state_reason": "completed", "closed_by": { "login": "lead" } }));
}

#[test]
fn an_author_neither_judges_nor_is_asked_to_review_their_own_pull_request() {
    let hub = Hub::start();
    let pull = hub.propose("fix", "a", "a");
    let ask =
        |login: &str| hub.send("qa", &format!("POST {pull}/requested_reviewers"), json!({ "reviewers": [login] }));
    assert_refused(ask("engineer"), 422, "author");
    assert_refused(ask("nobody"), 422, "nobody");
    assert_refused(hub.review("engineer", &pull, "APPROVE"), 422, "your own");
    assert_refused(hub.review("engineer", &pull, "REQUEST_CHANGES"), 422, "your own");
    hub.review("engineer", &pull, "COMMENT").is(200);
    ask("lead").is(201);
    ask("qa").is(201);
    hub.review("lead", &pull, "COMMENT").is(200);
    assert_eq!(each(&hub.get(&pull)["requested_reviewers"], "/login"), json!(["qa"]));
}

#[test]
fn a_comment_sits_on_a_line_of_the_diff_and_a_pending_one_is_its_authors_alone() {
    let hub = Hub::start();
    let pull = hub.propose("fix", "cart.txt", &CART.replace("11", "eleven"));
    let comment = |mut place: Value| {
        (place["body"], place["commit_id"]) = ("Hm".into(), hub.tip("fix").into());
        hub.send("qa", &format!("POST {pull}/comments"), place)
    };
    assert_refused(comment(json!({ "path": "README.md", "line": 1 })), 422, "README.md");
    assert_refused(comment(json!({ "path": "cart.txt", "line": 1 })), 422, "part of the diff");
    assert_refused(comment(json!({ "path": "cart.txt", "line": 9, "start_line": 10 })), 422, "start_line");
    let old_line = comment(json!({ "path": "cart.txt", "line": 11, "side": "LEFT" })).is(201);
    assert_has(&old_line, json!({ "position": 4, "diff_hunk": "@@ -8,5 +8,5 @@\n 8\n 9\n 10\n-11" }));

    let draft = json!({ "comments": [{ "path": "cart.txt", "position": 5, "body": "Why?" }] });
    assert_eq!(hub.send("lead", &format!("POST {pull}/reviews"), draft).is(200)["state"], "PENDING");
    assert_eq!((hub.get(&format!("{pull}/reviews")), &hub.get(&pull)["review_comments"]), (json!([]), &json!(1)));
    hub.send("qa", &format!("POST {pull}/reviews/1/events"), json!({ "event": "APPROVE" })).is(404);
    hub.send("lead", &format!("POST {pull}/reviews/1/events"), json!({ "event": "REQUEST_CHANGES" })).is(200);
    assert_has(&hub.get(&format!("{pull}/comments")), json!([{ "side": "LEFT" }, { "line": 11, "side": "RIGHT" }]));
}
