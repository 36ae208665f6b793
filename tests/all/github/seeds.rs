//! Seeds and imports.

use serde_json::{Value, json};

use super::{Hub, PEOPLE, assert_has, each, template};
use crate::support::{Company, Project, assert_says};

const BUSY: &str = r#"
files = { "a.txt" = "a" }
default_labels = false
labels = [{ name = "urgent", color = "ff0000" }]
branches = [{ name = "fix", author = "engineer", files = { "a.txt" = "b" } }]
issues = [
    { title = "Broken", author = "qa", labels = ["urgent"], assignees = ["engineer"], comments = [
        { author = "lead", body = "Soon" },
    ] },
    { title = "Old", state = "closed" },
]
pull_requests = [{ title = "Mend", head = "fix", author = "engineer", body = "Fixes #1", reviewers = ["lead"] }]
"#;

/// Calls a tool on `acme/product` in an environment.
fn call(project: &Project, environment: &str, tool: &str, mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    let output =
        project.run(&["call", "--json", "--env", environment, &format!("github_{tool}"), &arguments.to_string()]);
    output.success().json()["result"].take()
}

#[test]
fn a_seed_holds_files_branches_issues_and_pull_requests() {
    let hub = Hub(Company::start(&template(BUSY), ""));
    assert_eq!(each(&hub.get("/labels"), "/name"), json!(["urgent"]));
    let broken = json!({
        "user": { "login": "qa" }, "comments": 1, "assignee": { "login": "engineer" },
        "created_at": "2026-01-01T00:00:00Z",
    });
    assert_has(&hub.get("/issues?state=all"), json!([{ "title": "Mend" }, { "state": "closed" }, broken]));
    assert_has(&hub.get("/pulls/3"), json!({ "mergeable": true, "requested_reviewers": [{ "login": "lead" }] }));
    hub.merge("lead", "/pulls/3", Value::Null).is(200);
    assert_eq!((hub.file("main", "a.txt"), hub.get("/issues")), ("b".into(), json!([])));
}

#[test]
fn a_wrong_seed_is_refused_with_its_key() {
    let project = Project::new();
    for (seed, words) in [
        (template("privat = true"), &["repositories[0]", "privat", "private"][..]),
        (template("issues = [{ title = \"a\", author = \"nobody\" }]"), &["issues[0]", "nobody"]),
        (template("branches = [{ name = \"fix\" }]"), &["branches[0]", "files"]),
        (template("files = { \"../a\" = \"a\" }"), &["../a"]),
        (template("default_branch = \"a..b\""), &["default_branch"]),
        (template("[[services.seed.repositories]]\nname = \"Product\""), &["repositories[1]", "already exists"]),
        (PEOPLE.replace("\"admin\"", "\"member\""), &["role = \"admin\""]),
        (PEOPLE.replace("\"qa\"", "\"Lead\""), &["users[3]", "Lead"]),
    ] {
        let output = project.write("company.toml", seed).run(&["env", "create", "wrong", "--template", "company.toml"]);
        assert_eq!(output.code, 2, "{output:?}");
        assert_says(&output.stderr, words);
    }
}

#[test]
fn equal_seeds_and_calls_give_equal_replies() {
    let project = Project::new();
    project.write("company.toml", template(BUSY));
    let [one, other] = ["one", "other"].map(|name| {
        project.run(&["env", "create", name, "--template", "company.toml", "--seed", "7"]).success();
        let merged = call(&project, name, "merge_pull_request", json!({ "pull_number": 3 }));
        (merged, call(&project, name, "list_issues", json!({ "state": "all", "sort": "updated" })))
    });
    assert_eq!(one, other);
}

#[test]
#[ignore = "needs ../shared"]
fn mcpsystems_export_reads_back_whole_and_its_counters_carry_on() {
    let mut export: Value =
        serde_json::from_slice(&std::fs::read("../shared/samples/export-v1.json").unwrap()).unwrap();
    export["services"].as_array_mut().unwrap().retain(|service| service["pluginId"] == "github");
    // The sample has no runs and no releases.
    let (tables, at) = (&mut export["services"][0]["relational"], "2026-02-01T00:00:00+00:00");
    let head = tables["github_pull_requests"]["rows"][0]["head_sha"].clone();
    tables["github_workflow_runs"]["rows"] =
        json!([[4, 1, "ci.yml", "push", "completed", "failure", "fix/cart", head, 2, 1, 3, at, at]]);
    tables["github_workflow_jobs"]["rows"] = json!([[6, 4, "test", "completed", "failure", null, at, "1 failed"]]);
    tables["github_tags"]["rows"] = json!([[1, "v1", head]]);
    tables["github_releases"]["rows"] = json!([[3, 1, "v1", "main", null, null, 0, 0, 2, at, at]]);
    let project = Project::new();
    project.write("export.json", export.to_string()).run(&["env", "import", "old", "export.json"]).success();

    let call = |tool, arguments| call(&project, "old", tool, arguments);
    let issue = json!({
        "state": "closed", "comments": 1, "labels": [{ "name": "bug" }], "assignees": [{ "login": "engineer" }],
    });
    assert_has(&call("get_issue", json!({ "issue_number": 1 })), issue);
    let pull = || json!({ "pull_number": 2 });
    assert_has(
        &call("get_pull_request", pull()),
        json!({ "merged_by": { "login": "lead" }, "changed_files": 1, "review_comments": 1 }),
    );
    assert_has(&call("list_reviews", pull()), json!([{ "state": "APPROVED", "body": "Ship it" }]));
    assert_has(&call("list_review_comments", pull()), json!([{ "path": "src/cart.py", "line": 2 }]));
    assert_eq!(each(&call("list_commits", json!({})), "/author/login"), json!(["lead", "engineer", "lead"]));
    assert_eq!(call("get_workflow_job_log", json!({ "job_id": 6 })), "1 failed");
    assert_eq!(call("get_ref", json!({ "ref": "tags/v1" }))["object"]["sha"], head);

    assert_has(
        &call("create_issue", json!({ "title": "New", "labels": ["new"] })),
        json!({ "number": 3, "id": 3, "labels": [{ "id": 10 }] }),
    );
    assert_eq!(call("create_issue_comment", json!({ "issue_number": 1, "body": "Again" }))["id"], 2);
    assert_has(
        &call("dispatch_workflow", json!({ "workflow_id": "ci.yml", "ref": "main" })),
        json!({ "id": 5, "run_number": 3 }),
    );
    assert_eq!(call("create_release", json!({ "tag_name": "v2" }))["id"], 4);
}
