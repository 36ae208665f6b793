//! Every tool, called once at least, on a replica and in live mode.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{LINES, Lab, NONE, assert_like};
use crate::support::{Client, assert_says};

struct Tour<'a> {
    lab: &'a Lab,
    client: Client,
    called: RefCell<BTreeSet<String>>,
}

#[test]
fn every_tool_works_on_the_replica() {
    let lab = Lab::start();
    Tour::take(&lab, lab.0.actor("lead"));
}

#[test]
fn every_tool_works_in_live_mode() {
    let lab = Lab::start();
    let live = lab.0.live("gitlab", "lead");
    Tour::take(&lab, live.serve(&[]));
}

#[test]
#[ignore = "needs ../shared"]
fn every_tool_and_argument_of_mcpsystem_is_offered() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/tools/gitlab.json");
    let theirs: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let ours = Lab::start().0.actor("lead").tools();
    for tool in theirs {
        let (name, schema) = (&tool["name"], &tool["inputSchema"]);
        let own = &ours.iter().find(|it| it["name"] == *name).unwrap_or_else(|| panic!("no {name}"))["inputSchema"];
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        for (argument, wanted) in schema["properties"].as_object().unwrap() {
            let offered = &own["properties"][argument];
            assert_eq!(offered["type"], wanted["type"], "{name} {argument}");
            let mut fields = wanted["items"]["properties"].as_object().into_iter().flatten();
            assert!(fields.all(|(field, _)| offered["items"]["properties"][field].is_object()), "{name} {argument}");
            assert!(list(&wanted["enum"]).iter().all(|it| list(&offered["enum"]).contains(it)), "{name} {argument}");
        }
        assert!(list(&own["required"]).iter().all(|it| list(&schema["required"]).contains(it)), "{name}");
    }
}

impl<'a> Tour<'a> {
    fn take(lab: &'a Lab, client: Client) {
        let tour = Self { lab, client, called: RefCell::default() };
        tour.people();
        tour.issues();
        tour.repository();
        tour.merge_requests();
        tour.pipelines();
        tour.releases();
        let listed = tour.client.tool_names().into_iter().filter(|name| name.starts_with("gitlab_"));
        assert_eq!(listed.collect::<BTreeSet<_>>(), tour.called.into_inner());
    }

    /// Calls a tool with the arguments of `on` and `more`.
    #[track_caller]
    fn call(&self, tool: &str, on: &Value, more: Value, wanted: Value) -> Value {
        let arguments = [on, &more].into_iter().filter_map(Value::as_object).flatten();
        let arguments = arguments.map(|(name, value)| (name.clone(), value.clone())).collect();
        self.called.borrow_mut().insert(format!("gitlab_{tool}"));
        let result = self.client.call(&format!("gitlab_{tool}"), arguments).result();
        assert_like(&result, wanted);
        result
    }

    fn people(&self) {
        let group = &json!({ "group": "acme" });
        self.call("get_current_user", &NONE, NONE, json!({ "id": 2, "username": "lead" }));
        self.call("list_users", &NONE, json!({ "search": "ENGIN" }), json!([{ "username": "engineer" }]));
        self.call("get_group", group, NONE, json!({ "full_path": "acme" }));
        self.call("list_group_members", group, json!({ "query": "qa" }), json!([{ "access_level": 30 }]));
        self.call("list_projects", group, NONE, json!([{ "path_with_namespace": "acme/product" }]));
        self.call("get_project", &NONE, json!({ "project": "1" }), json!({ "default_branch": "main" }));
        let page = self.client.call("gitlab_list_users", json!({ "per_page": 2 })).ok();
        assert_says(page["more"].as_str().unwrap(), &["page 2"]);
        assert_says(&self.client.call("gitlab_get_project", json!({ "project": "no/ne" })).fails(404), &["Project"]);
    }

    fn issues(&self) {
        let (project, issue) = (&json!({ "project": "acme/product" }), &json!({ "project": "1", "issue_iid": 1 }));
        self.call("create_label", project, json!({ "name": "a/b ü", "color": "#fff" }), json!({ "id": 4 }));
        self.call("update_label", project, json!({ "name": "a/b ü", "new_name": "c" }), json!({ "name": "c" }));
        self.call("list_labels", project, json!({ "search": "bug" }), json!([{ "color": "#d9534f" }]));
        let new = json!({ "title": "Slow cart", "labels": "c,bug", "assignee_ids": [3] });
        self.call("create_issue", project, new, json!({ "labels": ["bug", "c"], "assignee": { "id": 3 } }));
        self.call("delete_label", project, json!({ "name": "c" }), NONE);
        self.call("get_issue", issue, NONE, json!({ "labels": ["bug"] }));
        self.call("update_issue", issue, json!({ "state_event": "close" }), json!({ "closed_by": { "id": 2 } }));
        self.call("list_issues", project, json!({ "state": "opened" }), json!([]));
        self.call("search_issues", project, json!({ "search": "cart slow" }), json!([{ "iid": 1 }]));
        self.notes("issue", issue);
        self.call("delete_issue", issue, NONE, NONE);
        self.call("list_issues", project, NONE, json!([]));
    }

    fn notes(&self, kind: &str, on: &Value) {
        let id = &self.call(&format!("create_{kind}_note"), on, json!({ "body": "a" }), json!({ "body": "a" }))["id"];
        self.call(&format!("update_{kind}_note"), on, json!({ "note_id": id, "body": "b" }), json!({ "id": id }));
        self.call(&format!("get_{kind}_note"), on, json!({ "note_id": id }), json!({ "body": "b" }));
        self.call(&format!("delete_{kind}_note"), on, json!({ "note_id": id }), NONE);
        self.call(&format!("list_{kind}_notes"), on, NONE, json!([]));
    }

    fn repository(&self) {
        let (project, path) = (&json!({ "project": "acme/product" }), "docs/grüße 100%.md");
        let branch = &json!({ "project": "acme/product", "branch": "fix/it" });
        let file = &json!({ "project": "1", "branch": "fix/it", "file_path": path, "commit_message": "Greet" });
        let read = &json!({ "project": "1", "ref": "fix/it", "file_path": path });
        self.call("create_branch", branch, json!({ "ref": "main" }), json!({ "protected": false }));
        self.call("create_repository_file", file, json!({ "content": "a\n" }), json!({ "file_path": path }));
        let as_base64 = json!({ "content": "Ygo=", "encoding": "base64" });
        self.call("update_repository_file", file, as_base64, json!({ "branch": "fix/it" }));
        self.call("get_repository_file", read, NONE, json!({ "content": "Ygo=", "size": 2 }));
        self.call("get_raw_file", read, NONE, json!("b\n"));
        self.call(
            "get_repository_tree",
            project,
            json!({ "ref": "fix/it", "path": "docs" }),
            json!([{ "path": path }]),
        );
        let changed = json!([{ "new_path": path, "diff": "@@ -1 +1 @@\n-a\n+b\n" }]);
        self.call("get_commit_diff", project, json!({ "sha": "fix/it" }), changed);
        self.call("delete_repository_file", file, NONE, NONE);
        let moved = json!([{ "action": "move", "previous_path": "README.md", "file_path": "READ.md" }]);
        let new = json!({ "commit_message": "Move", "actions": moved });
        let id = &self.call("create_repository_commit", branch, new, json!({ "title": "Move" }))["id"];
        self.call("get_commit", project, json!({ "sha": id }), json!({ "stats": { "total": 0 } }));
        self.call("get_branch", branch, NONE, json!({ "commit": { "id": id } }));
        self.call("list_commits", project, json!({ "ref_name": "fix/it", "path": path }), json!([{}, {}, {}]));
        let compared = json!({ "commit": { "id": id }, "diffs": [{ "renamed_file": true, "old_path": "README.md" }] });
        self.call("compare_repository", project, json!({ "from_ref": "main", "to_ref": "fix/it" }), compared);
        self.call("delete_branch", branch, NONE, NONE);
        self.call("list_branches", project, NONE, json!([{ "name": "main", "default": true, "protected": true }]));
    }

    fn merge_requests(&self) {
        let (project, it) = (&json!({ "project": "1" }), &json!({ "project": "1", "merge_request_iid": 1 }));
        self.lab.branch("fix");
        let head = self.lab.edit("fix", "1", "one");
        let new = json!({ "title": "Fix", "source_branch": "fix", "target_branch": "main", "reviewer_ids": [4] });
        self.call("create_merge_request", project, new, json!({ "sha": head, "reviewers": [{ "username": "qa" }] }));
        self.call("update_merge_request", it, json!({ "title": "Mend" }), json!({ "title": "Mend" }));
        self.call("get_merge_request_changes", it, NONE, json!({ "changes": [{ "new_path": "src/lines.txt" }] }));
        self.call("list_merge_request_diffs", it, NONE, json!([{ "old_path": "src/lines.txt" }]));
        self.call("list_merge_request_commits", it, NONE, json!([{ "id": head }]));
        self.notes("merge_request", it);
        let id = &self.call("create_merge_request_discussion", it, json!({ "body": "Why?" }), json!({}))["id"];
        let reply = json!({ "discussion_id": id, "body": "So." });
        self.call("create_merge_request_discussion_note", it, reply, json!({ "type": "DiscussionNote" }));
        let resolved = json!({ "notes": [{ "resolved": true }, { "resolved": true }] });
        self.call("resolve_merge_request_discussion", it, json!({ "discussion_id": id, "resolved": true }), resolved);
        self.call("list_merge_request_discussions", it, NONE, json!([{ "id": id, "resolved": true }]));
        self.call("approve_merge_request", it, NONE, json!({ "approved_by": [{ "user": { "id": 2 } }] }));
        self.call("unapprove_merge_request", it, NONE, json!({ "approved": false }));
        self.call("get_merge_request_approvals", it, NONE, json!({ "approved_by": [] }));
        self.call("create_merge_request_pipeline", it, NONE, json!({ "sha": head, "status": "pending" }));
        self.call("list_merge_request_pipelines", it, NONE, json!([{ "source": "merge_request_event" }]));

        self.lab.add("main", "new.txt");
        self.call("rebase_merge_request", it, NONE, json!({ "rebase_in_progress": true }));
        let (head, target) = (self.lab.head("fix")["id"].take(), self.lab.edit("main", "1", "uno"));
        self.call("get_merge_request", it, NONE, json!({ "conflict_paths": ["src/lines.txt"] }));
        let actions = json!([{ "action": "update", "file_path": "src/lines.txt", "content": LINES }]);
        let resolution = json!({ "commit_message": "Settle", "actions": actions });
        self.call("resolve_merge_request_conflicts", it, resolution, json!({ "parent_ids": [head, target] }));
        self.call("merge_merge_request", it, NONE, json!({ "state": "merged", "merged_by": { "id": 2 } }));
        self.call("list_merge_requests", project, json!({ "state": "merged" }), json!([{ "iid": 1 }]));
    }

    fn pipelines(&self) {
        let (project, it) = (&json!({ "project": "1" }), &json!({ "project": "1", "pipeline_id": 2 }));
        let job = |id: u64| json!({ "job_id": id });
        self.call("create_pipeline", project, json!({ "ref": "main" }), json!({ "id": 2, "status": "pending" }));
        self.call("list_pipeline_jobs", it, NONE, json!([{ "id": 2, "name": "test", "status": "pending" }]));
        self.call("cancel_pipeline", it, NONE, json!({ "status": "canceled" }));
        self.call("retry_pipeline", it, NONE, json!({ "status": "pending" }));
        self.call("cancel_job", project, job(3), json!({ "status": "canceled" }));
        self.call("retry_job", project, job(3), json!({ "id": 4, "status": "pending" }));
        self.lab.complete("director", 2, "manual").is(200);
        self.call("play_job", project, job(4), json!({ "status": "pending" }));
        self.lab.complete("director", 2, "success").is(200);
        self.call("get_job", project, job(4), json!({ "status": "success", "pipeline": { "id": 2 } }));
        self.call("get_job_trace", project, job(4), json!("It is success."));
        self.call("get_pipeline", it, NONE, json!({ "status": "success" }));
        self.call("get_latest_pipeline", project, NONE, json!({ "id": 2 }));
        self.call("list_pipelines", project, NONE, json!([{ "id": 2 }, { "id": 1 }]));
        self.call("list_jobs", project, json!({ "scope": "canceled" }), json!([{ "id": 3 }, { "id": 2 }]));
        self.call("list_commit_statuses", project, json!({ "sha": "main" }), json!([{ "status": "success" }]));
    }

    fn releases(&self) {
        let (project, it) = (&json!({ "project": "1" }), &json!({ "project": "1", "tag_name": "v/1" }));
        self.call("create_tag", it, json!({ "ref": "main", "message": "First" }), json!({ "message": "First" }));
        self.call("create_release", it, json!({ "description": "New" }), json!({ "name": "v/1" }));
        let commit = json!({ "id": self.lab.head("main")["id"] });
        self.call("get_tag", it, NONE, json!({ "release": { "description": "New" }, "commit": commit }));
        let changes = json!({ "name": "One", "released_at": "2026-02-03T04:05:06+01:00" });
        self.call("update_release", it, changes, json!({ "released_at": "2026-02-03T03:05:06.000Z" }));
        self.call("get_release", it, NONE, json!({ "name": "One" }));
        self.call("delete_release", it, NONE, json!({ "name": "One" }));
        self.call("delete_tag", it, NONE, NONE);
        self.call("create_release", project, json!({ "tag_name": "v2", "ref": "main" }), json!({ "tag_name": "v2" }));
        self.call("list_releases", project, NONE, json!([{ "tag_name": "v2" }]));
        self.call("list_tags", project, NONE, json!([{ "name": "v2" }]));
    }
}
