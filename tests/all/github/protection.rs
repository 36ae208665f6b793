//! Protected branches.

use serde_json::{Value, json};

use super::{Hub, assert_refused, each};
use crate::support::Rest;

fn protect(hub: &Hub, actor: &str, branch: &str, mut rules: Value) -> Rest {
    for name in ["required_status_checks", "enforce_admins", "required_pull_request_reviews", "restrictions"] {
        rules[name] = rules[name].take();
    }
    hub.send(actor, &format!("PUT /branches/{branch}/protection"), rules)
}

#[test]
fn required_reviews_count_each_reviewers_latest_verdict() {
    let hub = Hub::with("protection = { required_pull_request_reviews = { required_approving_review_count = 2 } }", "");
    let pull = hub.propose("fix", "a", "a");
    let merge = || hub.merge("engineer", &pull, Value::Null);
    for actor in ["qa", "qa"] {
        hub.review(actor, &pull, "APPROVE").is(200);
        assert_refused(merge(), 405, "At least 2 approving reviews");
    }
    hub.review("director", &pull, "APPROVE").is(200);
    let objection = hub.review("lead", &pull, "REQUEST_CHANGES").is(200)["id"].take();
    hub.review("lead", &pull, "COMMENT").is(200);
    assert_refused(merge(), 405, "lead has requested changes");
    let dismiss =
        |actor| hub.send(actor, &format!("PUT {pull}/reviews/{objection}/dismissals"), json!({ "message": "Done" }));
    dismiss("engineer").is(403);
    dismiss("director").is(200);
    hub.write("fix", "b", "b");
    merge().is(200);
}

#[test]
fn a_stale_approval_is_dismissed_and_one_of_an_old_commit_does_not_count() {
    let hub = Hub::with("protection = { required_pull_request_reviews = { dismiss_stale_reviews = true } }", "");
    let pull = hub.propose("fix", "a", "a");
    let old = hub.review("qa", &pull, "APPROVE").is(200)["commit_id"].take();
    assert_eq!(hub.get(&pull)["mergeable_state"], "clean");
    hub.write("fix", "b", "b");
    assert_eq!(each(&hub.get(&format!("{pull}/reviews")), "/state"), json!(["DISMISSED"]));
    hub.send("qa", &format!("POST {pull}/reviews"), json!({ "event": "APPROVE", "commit_id": old })).is(200);
    assert_refused(hub.merge("qa", &pull, Value::Null), 405, "approving review");
}

#[test]
fn required_checks_have_to_pass_on_a_head_that_is_up_to_date() {
    let hub =
        Hub::with("protection = { required_status_checks = { strict = true, contexts = [\"ci\", \"style\"] } }", "");
    let pull = hub.propose("fix", "a", "a");
    let merge = || hub.merge("engineer", &pull, Value::Null);
    let style = |state: &str| {
        hub.send(
            "director",
            &format!("POST /statuses/{}", hub.tip("fix")),
            json!({ "state": state, "context": "style" }),
        )
        .is(201)
    };
    hub.try_to_write("lead", "main", ("b", "b"), "Meanwhile").is(201);
    style("success");
    assert_eq!(hub.get(&pull)["mergeable_state"], "behind");
    assert_refused(merge(), 405, "not up to date");
    hub.send("engineer", &format!("PUT {pull}/update-branch"), Value::Null).is(202);

    assert_refused(merge(), 405, r#"\"ci\" is expected"#);
    hub.send("engineer", "POST /actions/workflows/ci.yml/dispatches", json!({ "ref": "fix" })).is(204);
    assert_refused(merge(), 405, r#"\"ci\" is pending"#);
    hub.send("director", "POST /actions/runs/1/complete", json!({ "conclusion": "success" })).is(200);
    assert_refused(merge(), 405, r#"\"style\" is expected"#);
    style("failure");
    assert_refused(merge(), 405, r#"\"style\" is failing"#);
    assert_refused(
        hub.send("engineer", "PATCH /git/refs/heads/main", json!({ "sha": hub.tip("fix") })),
        422,
        "is failing",
    );
    style("success");
    merge().is(200);
}

#[test]
fn no_route_walks_around_required_reviews_and_enforce_admins_binds_admins() {
    let hub = Hub::start();
    let (pull, tip) = (hub.propose("fix", "a", "a"), hub.tip("main"));
    let readme = hub.get("/contents/README.md")["sha"].take();
    for (actor, enforce_admins) in [("engineer", false), ("lead", true)] {
        protect(&hub, "lead", "main", json!({ "required_pull_request_reviews": {}, "enforce_admins": enforce_admins }))
            .is(200);
        let words = "through a pull request";
        assert_refused(hub.try_to_write(actor, "main", ("b", "b"), "m"), 409, words);
        assert_refused(
            hub.send(actor, "DELETE /contents/README.md", json!({ "message": "m", "sha": readme })),
            409,
            words,
        );
        assert_refused(hub.send(actor, "POST /merges", json!({ "base": "main", "head": "fix" })), 409, words);
        assert_refused(hub.send(actor, "PATCH /git/refs/heads/main", json!({ "sha": hub.tip("fix") })), 422, words);
        let moving =
            json!({ "owner": "acme", "repo": "product", "path": "README.md", "new_path": "b", "message": "m" });
        assert!(hub.0.actor(actor).call("github_move_file", moving).fails(422).contains(words));
        hub.merge(actor, &pull, Value::Null).is(405);
    }
    assert_eq!(hub.tip("main"), tip);
    protect(&hub, "engineer", "main", json!({})).is(403);
    hub.send("engineer", "DELETE /branches/main/protection", Value::Null).is(403);
    protect(&hub, "lead", "main", json!({ "required_pull_request_reviews": {} })).is(200);
    hub.merge("lead", &pull, Value::Null).is(200);
}

#[test]
fn force_pushes_and_deletion_are_refused_even_to_admins_until_allowed() {
    let hub = Hub::with("branches = [{ name = \"release/1\", files = { a = \"a\" }, protection = {} }]", "");
    let rewind =
        || hub.send("lead", "PATCH /git/refs/heads/release/1", json!({ "sha": hub.tip("main"), "force": true }));
    let delete = || hub.send("lead", "DELETE /git/refs/heads/release/1", Value::Null);
    hub.write("release/1", "b", "b");
    assert_refused(rewind(), 422, "force-push");
    assert_refused(delete(), 422, "Cannot delete");
    assert_eq!(each(&hub.get("/branches?protected=true"), "/name"), json!(["release/1"]));
    protect(&hub, "lead", "release/1", json!({ "allow_force_pushes": true, "allow_deletions": true })).is(200);
    rewind().is(200);
    delete().is(204);
}

#[test]
fn linear_history_restrictions_and_locks_hold_and_other_rules_are_refused_by_name() {
    let hub = Hub::start();
    let pull = hub.propose("fix", "a", "a");
    let set = |rules| protect(&hub, "lead", "main", rules);
    set(json!({ "lock_branch": true })).is(200);
    assert_refused(hub.merge("qa", &pull, Value::Null), 405, "locked");
    set(json!({ "required_linear_history": true, "restrictions": { "users": ["qa"], "teams": [] } })).is(200);
    assert_refused(hub.try_to_write("engineer", "main", ("b", "b"), "m"), 409, "not authorized");
    assert_refused(hub.merge("qa", &pull, Value::Null), 405, "merge commits");
    assert_refused(hub.send("qa", "POST /merges", json!({ "base": "main", "head": "fix" })), 409, "merge commits");
    hub.merge("qa", &pull, json!({ "merge_method": "squash" })).is(200);

    assert_refused(set(json!({ "required_conversation_resolution": true })), 422, "required_conversation_resolution");
    assert_refused(
        set(json!({ "required_pull_request_reviews": { "require_code_owner_reviews": true } })),
        422,
        "require_code_owner_reviews",
    );
    assert_refused(set(json!({ "required_status_checks": { "context": ["ci"] } })), 422, "context");
}
