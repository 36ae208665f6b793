//! Seeds, and MCPSystem's export.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{COMPANY, Lab, NONE, assert_like, each};
use crate::support::{Company, Project, assert_says};

const CONTENT: &str = r#"
settings = { merge_method = "ff" }
protected_branches = [{ name = "main", merge_access_level = 30 }]
branches = [{ name = "fix", files = { "README.md" = "Better\n", "new" = "" } }]
issues = [{ title = "Old", closed = true }, { title = "Bad", author = "qa", labels = ["odd"], assignees = ["lead"] }]
merge_requests = [{ title = "Closes #2", source_branch = "fix", author = "engineer", reviewers = ["qa"] }]
"#;

#[test]
fn a_seed_may_hold_branches_issues_and_merge_requests() {
    let lab = Lab(Company::start(&format!("{COMPANY}{CONTENT}"), ""));
    let bad = json!({ "author": { "username": "qa" }, "labels": ["odd"], "created_at": "2026-01-01T00:00:00.000Z" });
    assert_like(&lab.get("/issues"), json!([bad, { "state": "closed" }]));
    let merged = lab.ask("engineer", "PUT /merge_requests/1/merge", NONE).is(200);
    assert_like(&merged, json!({ "sha": lab.head("main")["id"], "reviewers": [{ "id": 4 }], "changes_count": "2" }));
    assert_eq!(lab.get("/issues/2")["state"], "closed");
}

#[test]
fn a_wrong_seed_names_its_key() {
    let project = Project::new();
    for (right, wrong, parts) in [
        ("path = \"product\"", "paht = \"product\"", ["projects[0]", "paht"]),
        ("path = \"product\"", "path = \"a/b\"", ["projects[0]", "letters"]),
        ("username = \"qa\"", "username = \"Lead\"", ["users[3]", "twice"]),
        ("access_level = 40", "access_level = 45", ["users[1]", "access_level"]),
        ("admin = true, access_level = 50", "admin = false", ["users", "access_level = 50"]),
        ("author = \"qa\"", "author = \"qb\"", ["issues[1]", "qb"]),
        ("source_branch = \"fix\"", "source_branch = \"fax\"", ["merge_requests[0]", "fax"]),
        ("\"ff\"", "\"fast\"", ["merge_method", "rebase_merge"]),
    ] {
        project.write("wrong.toml", format!("{COMPANY}{CONTENT}").replace(right, wrong));
        let output = project.run(&["env", "create", "wrong", "--template", "wrong.toml"]);
        assert_eq!(output.code, 2, "{output:?}");
        assert_says(&output.stderr, &parts);
    }
}

#[test]
fn equal_seeds_and_calls_give_equal_bytes() {
    let project = Project::new();
    project.write("company.toml", format!("{COMPANY}{CONTENT}"));
    let request = json!({ "project": "1", "merge_request_iid": 1 });
    let comment = json!({ "project": "1", "merge_request_iid": 1, "body": "Why?" });
    let [one, other] = ["one", "other"].map(|name| {
        project.run(&["env", "create", name, "--template", "company.toml", "--seed", "1"]).success();
        let client = project.serve(&["--env", name, "--actor", "lead"]);
        let thread = client.call("gitlab_create_merge_request_discussion", comment.clone()).result();
        let merged = client.call("gitlab_merge_merge_request", request.clone()).result();
        project.run(&["env", "export", name, "-o", name]).success();
        (thread, merged, project.read(name))
    });
    assert_eq!(one, other);
}

/// The service in an export, on its own, as the environment `old`.
fn imported(service: Value) -> impl Fn(&str, Value) -> Value {
    let project = Project::new();
    project.write("old.json", json!({ "formatVersion": 1, "mcpSurfaces": [], "services": [service] }).to_string());
    project.run(&["env", "import", "old", "old.json"]).success();
    let client = project.serve(&["--env", "old", "--actor", "lead"]);
    move |tool, mut arguments| {
        let _kept = &project;
        arguments["project"] = "acme/product".into();
        client.call(&format!("gitlab_{tool}"), arguments).result()
    }
}

#[test]
fn imported_pipelines_tags_and_releases_read_back_and_counters_carry_on() {
    let (sha, by) = ("e27d43da5c4853abc0ce02a7b0c0f26d8c112914", "A <a@example.com> 0 +0000");
    let commit = format!("tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\nauthor {by}\ncommitter {by}\n\nA\n");
    let content = BASE64_STANDARD.encode(commit);
    let table = |rows: Value| {
        let mut rows = rows.as_array().unwrap().clone();
        for (row, time) in
            (0..rows.len()).flat_map(|row| ["created_at", "updated_at", "released_at"].map(|it| (row, it)))
        {
            rows[row][time] = "2026-03-01T00:00:00+00:00".into();
        }
        json!({ "columns": [], "primaryKey": [], "rows": rows })
    };
    let job = |id, status| {
        json!({
            "id": id, "pipeline_id": 7, "name": "test", "stage": "test", "status": status,
            "allow_failure": 0, "trace": status,
        })
    };
    let tables = json!({
        "gitlab_namespaces": table(json!([{ "id": 1, "name": "Acme", "path": "acme", "visibility": "private" }])),
        "gitlab_users": table(json!([{ "id": 1, "username": "lead", "is_admin": 0 }])),
        "gitlab_group_members": table(json!([{ "user_id": 1, "access_level": 50 }])),
        "gitlab_projects": table(json!([{
            "id": 1, "name": "Product", "path": "product", "visibility": "private", "default_branch": "main",
            "next_issue_iid": 5, "next_merge_request_iid": 1, "next_pipeline_iid": 4,
        }])),
        "gitlab_branches": table(json!([{ "project_id": 1, "name": "main", "head_sha": sha, "protected": 0 }])),
        "gitlab_tags": table(json!([{ "project_id": 1, "name": "v1", "commit_sha": sha, "message": "One" }])),
        "gitlab_releases": table(json!([{
            "id": 1, "project_id": 1, "tag_name": "v1", "name": "First", "author_id": 1,
        }])),
        "gitlab_pipelines": table(json!([
            { "id": 7, "project_id": 1, "iid": 3, "ref": "main", "sha": sha, "source": "api", "status": "success" },
        ])),
        "gitlab_jobs": table(json!([job(10, "success"), job(9, "failed")])),
        "gitlab_commit_statuses": table(json!([{
            "project_id": 1, "id": 1, "commit_sha": sha, "name": "lint", "status": "success",
        }])),
    });
    let git = json!({
        "repositories": { "1": { "refs": {}, "objects": [{ "sha": sha, "type": "commit", "content": content }] } },
    });
    let service = json!({
        "instanceId": "gitlab", "pluginId": "gitlab", "pluginVersion": "0.1.0", "relational": tables, "git": git,
    });
    let call = imported(service);
    assert_like(&call("list_tags", json!({})), json!([{ "name": "v1", "message": "One", "commit": { "id": sha } }]));
    assert_like(&call("list_releases", json!({})), json!([{ "name": "First", "author": { "username": "lead" } }]));
    assert_eq!(each(&call("list_commit_statuses", json!({ "sha": sha })), "name"), json!(["test", "lint"]));
    assert_eq!(call("get_job_trace", json!({ "job_id": 9 })), "failed");
    assert_eq!(call("get_pipeline", json!({ "pipeline_id": 7 }))["status"], "success");
    assert_like(&call("create_pipeline", json!({ "ref": "v1" })), json!({ "id": 8, "iid": 4, "tag": true }));
    assert_eq!(call("create_issue", json!({ "title": "Next" }))["iid"], 5);
}

#[test]
#[ignore = "needs ../shared"]
fn mcpsystems_own_export_reads_back_whole() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/export-v1.json");
    let export: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let call =
        imported(export["services"].as_array().unwrap().iter().find(|it| it["pluginId"] == "gitlab").unwrap().clone());
    let issue = json!({ "state": "closed", "labels": ["bug"], "assignees": [{ "id": 3 }], "user_notes_count": 1 });
    assert_like(&call("list_issues", json!({})), json!([issue]));
    let (request, main) = (json!({ "merge_request_iid": 1 }), call("get_branch", json!({ "branch": "main" })));
    let merged = json!({
        "state": "merged", "merge_commit_sha": main["commit"]["id"], "changes": [{ "new_path": "src/cart.py" }],
    });
    assert_like(&call("get_merge_request_changes", request.clone()), merged);
    assert_like(
        &call("get_merge_request_approvals", request.clone()),
        json!({ "approved_by": [{ "user": { "id": 2 } }] }),
    );
    assert_like(&call("list_merge_request_discussions", request), json!([{ "resolved": true, "notes": [{}, {}] }]));
    assert_like(&call("create_issue", json!({ "title": "Next" })), json!({ "id": 2, "iid": 2 }));
    assert_eq!(call("create_issue_note", json!({ "issue_iid": 2, "body": "A" }))["id"], 4);
}
