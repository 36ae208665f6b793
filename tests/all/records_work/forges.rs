//! Issues and change requests, through replicas and live services.

use serde_json::{Value, json};

use super::{Desk, assert_has, column};
use crate::support::{Company, Project, assert_says};

const MERGE: &str = "merge-change-request";

/// With the issue 1 and one change request. Gives that one's number too.
fn company(vendor: &str, settings: &str) -> (Company, Value) {
    let project = Project::from_template(&format!("{vendor}_default"), settings);
    project.write("context/.gitkeep", "").write(".env", format!("STAGEHOST_REPOSITORY={vendor}:acme/product\n"));
    let company = Company::of(project);
    let base = if vendor == "github" { "github/repos/acme/product" } else { "gitlab/api/v4/projects/acme%2Fproduct" };
    let send = |method: &str, path: &str, body: Value| {
        let answer = company.rest("director", &format!("{method} /services/{base}/{path}"), body);
        assert!(answer.status < 300, "{answer:?}");
        answer.body
    };
    send("POST", "issues", json!({ "title": "Broken" }));
    let number = if vendor == "github" {
        send("PUT", "contents/first", json!({ "message": "m", "content": "YQ==" }));
        let tip = send("GET", "branches/main", Value::Null)["commit"]["sha"].take();
        send("POST", "git/refs", json!({ "ref": "refs/heads/fix", "sha": tip }));
        send("PUT", "contents/a", json!({ "branch": "fix", "message": "m", "content": "YQ==" }));
        send("POST", "pulls", json!({ "title": "Fix", "head": "fix", "base": "main" }))["number"].take()
    } else {
        send("POST", "repository/files/first", json!({ "branch": "main", "commit_message": "m", "content": "a" }));
        send("POST", "repository/branches", json!({ "branch": "fix", "ref": "main" }));
        send("POST", "repository/files/a", json!({ "branch": "fix", "commit_message": "m", "content": "a" }));
        send("POST", "merge_requests", json!({ "title": "Fix", "source_branch": "fix", "target_branch": "main" }))["iid"].take()
    };
    (company, number)
}

fn lead(project: Project) -> Desk {
    Desk { client: project.serve(&["--actor", "lead"]), project }
}

fn resolve_and_merge(desk: &Desk, number: &Value) {
    assert_eq!(column(&desk.ok("list_repo_issues", json!({}))["issues"], "author"), json!(["director"]));
    let plan = desk.ok("plan_repo_reconcile", json!({}));
    assert_eq!(column(&plan["actions"], "tool"), json!(["resolve_repo_issue", "merge_change_request"]));
    assert_eq!(column(&plan["blockers"], "scope"), json!(["local"]));
    let mut resolution = json!({ "id": 1, "resolution": "Fixed", "close": true, "confirmation": "close-issue:2" });
    desk.refused("resolve_repo_issue", resolution.clone(), "\"close-issue:1\"");
    resolution["confirmation"] = "close-issue:1".into();
    desk.ok("resolve_repo_issue", resolution);
    assert_eq!(column(&desk.ok("list_repo_issues", json!({ "state": "all" }))["issues"], "state"), json!(["closed"]));
    desk.refused("merge_change_request", json!({ "id": number }), MERGE);
    assert!(
        desk.ok("merge_change_request", json!({ "id": number, "confirmation": format!("{MERGE}:{number}") }))["commit"]
            .is_string()
    );
    let merged = desk.ok("list_repo_change_requests", json!({ "state": "merged" }));
    assert_has(&merged["change_requests"][0], json!({ "id": number, "source_branch": "fix" }));
}

#[test]
fn an_issue_is_resolved_and_a_change_merged_in_a_replica_as_the_caller() {
    for (vendor, comments) in [
        ("github", "repos/acme/product/issues/1/comments"),
        ("gitlab", "api/v4/projects/acme%2Fproduct/issues/1/notes"),
    ] {
        let (company, number) = company(vendor, "");
        let desk = lead(company.project);
        resolve_and_merge(&desk, &number);
        let company = Company { project: desk.project, ..company };
        let comments = company.rest("qa", &format!("GET /services/{vendor}/{comments}"), Value::Null).is(200);
        let comment = comments.as_array().unwrap().iter().find(|it| it["body"] == "Resolution: Fixed").unwrap();
        assert!(comment["user"]["login"] == "lead" || comment["author"]["username"] == "lead", "{comment}");
    }
}

#[test]
fn a_live_service_is_reached_in_the_same_way() {
    let (company, number) = company("github", "");
    let project = company.live("github", "lead");
    project
        .write("context/.gitkeep", "")
        .write(".env", project.read(".env") + "STAGEHOST_REPOSITORY=github:acme/product\n");
    let desk = lead(project);
    resolve_and_merge(&desk, &number);
    desk.refused("list_repo_issues", json!({ "repository": "gitlab:acme/product" }), "no gitlab service");
    desk.refused("resolve_repo_issue", json!({ "id": number, "resolution": "x" }), "is a pull request");
}

#[test]
fn a_gated_tool_or_ref_is_as_gated_through_these_tools() {
    for (vendor, gate) in [
        ("github", "tools = [\"github_merge_*\"]"),
        ("gitlab", "tools = [\"gitlab_merge_*\"]"),
        ("github", "refs = [\"refs/heads/main\"]"),
    ] {
        let (company, number) = company(vendor, &format!("[gate]\n{gate}\n"));
        let desk = lead(company.project);
        desk.refused(
            "merge_change_request",
            json!({ "id": number, "confirmation": format!("{MERGE}:{number}") }),
            "is gated",
        );
        desk.ok("run_repo_reconcile", json!({ "dry_run": false, "scope": "change_requests" }));
        assert_eq!(desk.ok("list_repo_change_requests", json!({}))["count"], 1);
    }
}

#[test]
fn a_slice_that_unlocks_the_merge_lets_it_through_both_gates() {
    let (company, number) = company("github", "[gate]\ntools = [\"*merge_*\"]\nrefs = [\"refs/heads/main\"]\n");
    company.project.slice("ship/approve", "role: any\nthen: approved");
    company
        .project
        .slice("ship/land", "given: [approved]\nrole: lead\nallowed-tools: merge_change_request\nthen: landed");
    let (desk, merge) = (lead(company.project), json!({ "id": number, "confirmation": format!("{MERGE}:{number}") }));
    desk.refused("merge_change_request", merge.clone(), "is gated");
    desk.client.complete("r", "approve", json!({})).ok();
    assert_eq!(desk.ok("merge_change_request", merge)["merged"], true);
}

#[test]
fn the_tools_are_on_only_with_records_and_run_no_program_unasked() {
    assert!(!Project::new().serve(&[]).tool_names().contains(&"inspect_repo_state".to_owned()));
    let refusal = Desk::new().client.call("inspect_repo_state", json!({})).refused(&[]);
    assert_says(refusal["error"].as_str().unwrap(), &["connectors/repo.toml:\n[programs]\nrun = [\n", "git push"]);
}

#[test]
fn a_merge_that_fails_says_that_nothing_was_queued() {
    let desk = lead(company("github", "").0.project);
    desk.refused(
        "merge_change_request",
        json!({ "id": 99, "confirmation": format!("{MERGE}:99") }),
        "Nothing was queued",
    );
}
