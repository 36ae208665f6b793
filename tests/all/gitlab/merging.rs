//! When and how a merge request is merged.

use serde_json::{Value, json};

use super::{LINES, Lab, NONE, assert_like, assert_refused, each};

impl Lab {
    #[track_caller]
    pub(super) fn assert_held(&self, status: &str, reason: &str) {
        assert_eq!(self.get("/merge_requests/1")["detailed_merge_status"], status);
        assert_refused(self.merge(NONE), 405, reason);
    }

    fn lines(&self) -> String {
        self.ask("lead", "GET /repository/files/src%2Flines.txt/raw", NONE).text
    }

    #[track_caller]
    fn parents(&self, commit: &Value) -> Value {
        self.get(&format!("/repository/commits/{}", commit.as_str().unwrap()))["parent_ids"].take()
    }
}

#[test]
fn a_merge_request_follows_both_branches_and_merges_line_by_line() {
    let lab = Lab::start();
    let opened = lab.propose("fix", "Fix");
    let (head, target) = (lab.add("fix", "later"), lab.edit("main", "9", "nine"));
    let refs = json!({ "base_sha": opened["diff_refs"]["base_sha"], "head_sha": head, "start_sha": target });
    assert_like(&lab.get("/merge_requests/1"), json!({ "sha": head, "diff_refs": refs, "has_conflicts": false }));
    assert_eq!(lab.get("/repository/commits/refs%2Fmerge-requests%2F1%2Fhead")["id"], head);
    assert_refused(lab.merge(json!({ "sha": opened["sha"] })), 409, "SHA does not match");

    let merged = lab.merge(json!({ "sha": head })).is(200);
    assert_like(&lab.head("main"), json!({ "id": merged["merge_commit_sha"], "parent_ids": [target, head] }));
    assert_eq!(lab.lines(), LINES.replace('1', "fix").replace('9', "nine"));
    lab.add("fix", "too-late");
    assert_eq!(each(&lab.get("/merge_requests/1/diffs"), "new_path"), json!(["later", "src/lines.txt"]));
    lab.assert_held("not_open", "merged");
    lab.ask("lead", "PUT /merge_requests/1", json!({ "state_event": "reopen" })).is(409);
}

#[test]
fn a_conflict_holds_it_until_exactly_those_paths_are_resolved() {
    let lab = Lab::start();
    lab.propose("fix", "Fix");
    let resolve = |paths: &[&str]| {
        let action = |path| json!({ "action": "update", "file_path": path, "content": "both\n" });
        let body = json!({ "commit_message": "Settle", "actions": paths.iter().map(action).collect::<Value>() });
        lab.ask("engineer", "POST /merge_requests/1/resolve_conflicts", body)
    };
    assert_refused(resolve(&["src/lines.txt"]), 409, "no conflicts");
    lab.edit("main", "1", "one");
    lab.add("main", "theirs");
    lab.assert_held("conflict", "src/lines.txt");
    lab.ask("engineer", "PUT /merge_requests/1/rebase", NONE).is(202);
    assert_eq!(lab.get("/merge_requests/1")["merge_error"], "Rebase failed: there are conflicts in src/lines.txt");
    assert_refused(resolve(&["README.md"]), 400, "exactly these paths: src/lines.txt");
    assert_refused(resolve(&["README.md", "src/lines.txt"]), 400, "exactly");
    resolve(&["src/lines.txt"]).is(201);
    assert_like(&lab.merge(NONE).is(200), json!({ "merge_error": null, "conflict_paths": [] }));
    assert_eq!(lab.lines(), "both\n");
    lab.get("/repository/files/theirs?ref=fix");
}

#[test]
fn squashing_puts_one_commit_under_the_merge_commit() {
    let lab = Lab::start();
    lab.propose("fix", "Fix");
    lab.add("fix", "more");
    let target = lab.add("main", "other");
    let merged = lab.merge(json!({ "squash": true, "should_remove_source_branch": true })).is(200);
    assert_eq!(lab.parents(&merged["merge_commit_sha"]), json!([target, merged["squash_commit_sha"]]));
    assert_eq!(lab.parents(&merged["squash_commit_sha"]), json!([target]));
    assert_like(&lab.get("/repository/commits")[1], json!({ "title": "Fix", "author_name": "engineer" }));
    assert_eq!(each(&lab.get("/repository/branches"), "name"), json!(["main"]));
    assert_eq!(lab.get("/merge_requests/1/commits").as_array().unwrap().len(), 2);
}

#[test]
fn a_fast_forward_needs_a_rebase_which_keeps_approvals() {
    let lab = Lab::with(json!({ "merge_method": "ff", "approvals_before_merge": 1 }));
    lab.propose("fix", "Fix");
    lab.ask("qa", "POST /merge_requests/1/approve", NONE).is(201);
    let target = lab.add("main", "other");
    lab.assert_held("need_rebase", "Rebase");
    lab.ask("engineer", "PUT /merge_requests/1/rebase", NONE).is(202);
    let merged = lab.merge(NONE).is(200);
    assert_eq!(merged["merge_commit_sha"], NONE);
    assert_like(&lab.head("main"), json!({ "id": merged["sha"], "parent_ids": [target] }));
}

#[test]
fn drafts_open_threads_and_missing_approvals_hold_it() {
    let lab =
        Lab::with(json!({ "only_allow_merge_if_all_discussions_are_resolved": true, "approvals_before_merge": 1 }));
    lab.ask("lead", "POST /approvals", json!({ "merge_requests_author_approval": false })).is(201);
    let refs = lab.propose("fix", "draft: Fix")["diff_refs"].take();
    lab.assert_held("draft_status", "draft");
    assert_eq!(lab.get("/merge_requests?wip=no"), json!([]));
    lab.ask("engineer", "PUT /merge_requests/1", json!({ "title": "Fix" })).is(200);

    let comment = |line| {
        let position = json!({ "head_sha": refs["head_sha"], "new_path": "src/lines.txt", "new_line": line });
        lab.ask("qa", "POST /merge_requests/1/discussions", json!({ "body": "Why?", "position": position }))
    };
    assert_refused(comment(10), 400, "new_line must be from 1 to 9");
    let thread = format!("PUT /merge_requests/1/discussions/{}", comment(1).is(201)["id"].as_str().unwrap());
    lab.assert_held("discussions_not_resolved", "threads");
    lab.ask("reporter", &thread, json!({ "resolved": true })).is(403);
    lab.ask("qa", &thread, json!({ "resolved": true })).is(200);

    let approve = |actor| lab.ask(actor, "POST /merge_requests/1/approve", NONE);
    assert_refused(approve("engineer"), 403, "author");
    assert_refused(approve("reporter"), 403, "Developer");
    approve("qa").is(201);
    assert_refused(approve("qa"), 401, "already");
    lab.add("fix", "unseen");
    lab.assert_held("not_approved", "1 more approval");
    approve("qa").is(201);
    lab.merge(NONE).is(200);
}

#[test]
fn reviewers_need_not_approve_unless_the_project_says_so() {
    let lab = Lab::start();
    lab.propose("fix", "Fix");
    lab.ask("engineer", "PUT /merge_requests/1", json!({ "reviewer_ids": [2, 4] })).is(200);
    assert_eq!(each(&lab.get("/merge_requests?reviewer_username=qa"), "iid"), json!([1]));
    assert_eq!(lab.merge(NONE).is(200)["state"], "merged");
}

#[test]
fn closing_words_close_issues_once_they_reach_the_default_branch() {
    let lab = Lab::start();
    for title in ["A", "B", "C", "D"] {
        lab.ask("qa", "POST /issues", json!({ "title": title })).is(201);
    }
    lab.propose("fix", "Fix");
    lab.ask("engineer", "PUT /merge_requests/1", json!({ "description": "Closes #1 and #99. See #2" })).is(200);
    let commit = |branch, message| json!({ "branch": branch, "commit_message": message, "content": "" });
    lab.ask("lead", "POST /repository/files/a", commit("fix", "Fixes acme/product#3")).is(201);
    assert_eq!(each(&lab.get("/merge_requests/1/closes_issues"), "iid"), json!([1, 3]));
    assert_eq!(lab.get("/issues?state=closed"), json!([]));
    lab.merge(json!({ "squash": true, "merge_commit_message": "Done" })).is(200);
    assert_eq!(each(&lab.get("/issues?state=closed"), "iid"), json!([3, 1]));
    lab.ask("lead", "POST /repository/files/b", commit("main", "Resolves #4")).is(201);
    assert_eq!(each(&lab.get("/issues?state=opened"), "iid"), json!([2]));
}

#[test]
fn deleting_its_source_branch_closes_it_and_leaves_it_readable() {
    let lab = Lab::start();
    let head = lab.propose("fix", "Fix")["sha"].take();
    let open = |source, target| {
        lab.ask("qa", "POST /merge_requests", json!({ "title": "A", "source_branch": source, "target_branch": target }))
    };
    assert_refused(open("fix", "main"), 409, "!1");
    assert_refused(open("main", "main"), 422, "same");
    lab.branch("stage");
    open("fix", "stage").is(201);
    lab.ask("qa", "DELETE /repository/branches/stage", NONE).is(204);
    assert_refused(lab.ask("lead", "PUT /merge_requests/2/merge", NONE), 405, "target branch is gone");
    lab.ask("qa", "DELETE /repository/branches/fix", NONE).is(204);
    assert_like(&lab.get("/merge_requests"), json!([{ "state": "closed" }, { "state": "closed", "sha": head }]));
    assert_eq!(each(&lab.get("/merge_requests/1/diffs"), "new_path"), json!(["src/lines.txt"]));

    let reopen = || lab.ask("qa", "PUT /merge_requests/1", json!({ "state_event": "reopen" }));
    assert_refused(reopen(), 400, "source_branch");
    lab.branch("fix");
    reopen().is(200);
    lab.assert_held("commits_status", "no commit");
    lab.ask("director", "DELETE /merge_requests/2", NONE).is(204);
    assert_eq!(each(&lab.get("/merge_requests"), "iid"), json!([1]));
}
