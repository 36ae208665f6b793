use super::*;

#[test]
fn a_merge_takes_both_branches_as_they_stand_and_resolves_the_issue_that_it_names() {
    let bitbucket = Bitbucket::start("");
    bitbucket.commit("main", json!({ "cart.py": "one\ntwo\nthree\nfour\nFIVE\n" })).ok();
    bitbucket.commit("fix/cart", json!({ "old.txt": null, "größe.txt": "new\n" })).ok();
    refused(bitbucket.act("lead", "merge"), 403, "not every reviewer");
    bitbucket.act("qa", "request-changes").is(200);
    refused(bitbucket.act("lead", "merge"), 403, "changes have been requested");
    bitbucket.act("qa", "approve").is(200);
    refused(bitbucket.act("engineer", "merge"), 403, "admin permission");

    let merged = bitbucket.by("lead", "POST pullrequests/1/merge", json!({ "close_source_branch": true })).is(200);
    assert_eq!(bitbucket.text("src/main/cart.py"), "ONE\ntwo\nthree\nfour\nFIVE\n");
    assert_eq!(each(&bitbucket.get("src/main/")["values"], "/path"), "cart.py größe.txt");
    let tip = bitbucket.get("commit/main");
    assert_eq!(
        (&tip["hash"], &tip["parents"][1]["hash"]),
        (&merged["merge_commit"]["hash"], &merged["source"]["commit"]["hash"])
    );
    assert_eq!(each(&bitbucket.get("refs/branches")["values"], "/name"), "main");
    assert_eq!(bitbucket.get("issues/1")["state"], "resolved");
    assert_says(&bitbucket.text("pullrequests/1/diff"), &["+ONE", "deleted file"]);
    refused(bitbucket.act("lead", "merge"), 409, "already closed");
}

#[test]
fn each_strategy_makes_its_own_history_and_a_conflict_is_named() {
    for (strategy, commits) in [("squash", 3), ("rebase_fast_forward", 3), ("merge_commit", 4)] {
        let bitbucket = Bitbucket::start("");
        bitbucket.act("qa", "approve").is(200);
        let merge = |strategy| bitbucket.by("lead", "POST pullrequests/1/merge", json!({ "merge_strategy": strategy }));
        bitbucket.commit("main", json!({ "other": "x" })).ok();
        refused(merge("fast_forward"), 409, "fast-forwarded");
        merge(strategy).is(200);
        assert_eq!(bitbucket.get("commits/main")["values"].as_array().unwrap().len(), commits, "{strategy}");
    }
    let bitbucket = Bitbucket::start("");
    bitbucket.act("qa", "approve").is(200);
    bitbucket.commit("main", json!({ "cart.py": "1\ntwo\nthree\nfour\nfive\n" })).ok();
    refused(bitbucket.act("lead", "merge"), 409, "cart.py");
    refused(bitbucket.act("guest", "decline"), 403, "write permission");
    assert_eq!(bitbucket.act("engineer", "decline").is(200)["state"], "DECLINED");
    assert_eq!(
        [bitbucket.get("pullrequests")["size"].take(), bitbucket.get("pullrequests?state=DECLINED")["size"].take()],
        [0, 1]
    );
}

#[test]
fn restrictions_hold_and_only_an_administrator_gives_a_verdict() {
    let bitbucket = Bitbucket::start("");
    for kind in ["push", "require_passing_builds_to_merge", "reset_pullrequest_approvals_on_change"] {
        let rule = json!({ "kind": kind, "pattern": "ma*", "value": 1 });
        bitbucket.by("engineer", "POST branch-restrictions", rule.clone()).is(403);
        bitbucket.by("lead", "POST branch-restrictions", rule).is(201);
    }
    assert_says(&bitbucket.commit("main", json!({ "a": "a" })).fails(403), &["main is restricted"]);
    bitbucket.act("qa", "approve").is(200);
    bitbucket.commit("fix/cart", json!({ "a": "a" })).ok();
    refused(bitbucket.act("lead", "merge"), 403, "not every reviewer");
    bitbucket.act("qa", "approve").is(200);

    let start = || bitbucket.by("engineer", "POST pipelines/", json!({ "target": { "ref_name": "fix/cart" } })).is(201);
    let end =
        |actor, number: u64, state| bitbucket.by(actor, &format!("PUT pipelines/{number}"), json!({ "state": state }));
    start();
    refused(end("engineer", 1, "SUCCESSFUL"), 403, "admin permission");
    refused(
        bitbucket.by("qa", "POST commit/fix%2Fcart/statuses/build", json!({ "key": "k", "state": "SUCCESSFUL" })),
        403,
        "admin",
    );
    assert_eq!(
        end("lead", 1, "FAILED").is(200)["state"],
        json!({ "name": "COMPLETED", "result": { "name": "FAILED" } })
    );
    end("lead", 1, "SUCCESSFUL").is(409);
    refused(bitbucket.act("lead", "merge"), 403, "successful");
    let verdict = in_product(json!({ "pipeline_uuid": start()["uuid"], "state": "SUCCESSFUL", "log": "All passed" }));
    assert!(bitbucket.0.server.call("bitbucket_update_pipeline", verdict.clone()).is_error);
    bitbucket.0.project.call("bitbucket_update_pipeline", verdict).ok();
    bitbucket.act("lead", "merge").is(200);
}

#[test]
fn the_gate_covers_every_way_to_move_a_gated_branch() {
    let bitbucket = Bitbucket::start(r#"gate = { tools = ["bitbucket_merge_*"], refs = ["refs/heads/main"] }"#);
    bitbucket.act("qa", "approve").is(200);
    refused(bitbucket.act("lead", "merge"), 403, "is gated");
    bitbucket.commit("main", json!({ "a": "a" })).fails(403);
    assert_eq!(bitbucket.get("commits/main")["values"].as_array().unwrap().len(), 1);
}

#[test]
fn approvals_given_for_another_destination_are_reset() {
    let bitbucket = Bitbucket::start("");
    let rule = json!({ "kind": "reset_pullrequest_approvals_on_change", "pattern": "main" });
    bitbucket.by("lead", "POST branch-restrictions", rule).is(201);
    bitbucket.commit("aside", json!({ "a": "a" })).ok();
    let aim_at = |name: &str| {
        bitbucket.by("engineer", "PUT pullrequests/1", json!({ "destination": { "branch": { "name": name } } })).is(200)
    };
    bitbucket.act("qa", "approve").is(200);
    assert_eq!(aim_at("main")["participants"][0]["approved"], true);
    aim_at("aside");
    bitbucket.commit("fix/cart", json!({ "unread.txt": "x" })).ok();
    aim_at("main");
    refused(bitbucket.act("lead", "merge"), 403, "not every reviewer");
}

#[test]
fn a_pull_request_is_not_aimed_where_another_from_its_branch_is_open() {
    let bitbucket = Bitbucket::start("");
    bitbucket.commit("aside", json!({ "a": "a" })).ok();
    let to = |name| json!({ "title": "T", "destination": { "branch": { "name": name } } });
    let mut second = to("aside");
    second["source"] = json!({ "branch": { "name": "fix/cart" } });
    bitbucket.by("engineer", "POST pullrequests", second).is(201);
    refused(bitbucket.by("engineer", "PUT pullrequests/2", to("main")), 400, "Pull request 1 is open");
    bitbucket.act("engineer", "decline").is(200);
    bitbucket.by("engineer", "PUT pullrequests/2", to("main")).is(200);
}

#[test]
fn a_reviewer_may_be_named_in_several_ways_only_if_they_agree() {
    let bitbucket = Bitbucket::start("");
    let mut reviewer = bitbucket.get("pullrequests/1")["reviewers"][0].take();
    let name = |reviewer: &Value| bitbucket.by("engineer", "PUT pullrequests/1", json!({ "reviewers": [reviewer] }));
    name(&reviewer).is(200);
    reviewer["nickname"] = "lead".into();
    refused(name(&reviewer), 400, "'lead' is another user");
}

#[test]
fn an_earlier_pipeline_that_ends_late_leaves_the_later_ones_verdict() {
    let bitbucket = Bitbucket::start("");
    for _ in 0..2 {
        bitbucket.by("engineer", "POST pipelines/", json!({ "target": { "ref_name": "fix/cart" } })).is(201);
    }
    bitbucket.by("lead", "PUT pipelines/2", json!({ "state": "FAILED" })).is(200);
    bitbucket.by("lead", "PUT pipelines/1", json!({ "state": "SUCCESSFUL" })).is(200);
    assert_eq!(each(&bitbucket.get("pullrequests/1/statuses")["values"], "/state"), "FAILED");
}
