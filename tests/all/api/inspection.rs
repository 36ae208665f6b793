//! The readings that the inspector draws.

use serde_json::{Value, json};

use crate::support::{Company, each};

fn get(company: &Company, path: &str) -> crate::support::Rest {
    company.rest("owner", &format!("GET /api/environments/default/{path}"), Value::Null)
}

#[test]
fn all_six_services_show_their_tickets_in_one_form_and_looking_is_not_journaled() {
    let company = Company::start("software_company_default", "");
    let qa = company.actor("qa");
    let fields =
        json!({ "project": { "key": "PROD" }, "summary": "T", "description": "B", "issuetype": { "name": "Bug" } });
    for (service, project, arguments) in [
        ("github", "acme/product", json!({ "owner": "acme", "repo": "product", "title": "T", "body": "B" })),
        ("gitlab", "acme/product", json!({ "project": "acme/product", "title": "T", "description": "B" })),
        (
            "bitbucket",
            "acme/product",
            json!({ "workspace": "acme", "repo_slug": "product", "title": "T", "content": "B" }),
        ),
        ("jira", "PROD", json!({ "fields": fields })),
        ("linear", "PROD", json!({ "teamId": "PROD", "title": "T", "description": "B" })),
        ("youtrack", "PROD", json!({ "projectId": "PROD", "summary": "T", "description": "B" })),
    ] {
        qa.call(&format!("{service}_create_issue"), arguments).ok();
        let head = get(&company, "log?order=desc&limit=1").is(200)["head"].take();
        let view = |query: &str| get(&company, &format!("services/{service}/view?{query}")).is(200);
        assert_eq!(each(&view("")["items"], "/id"), project);
        let tickets = format!("section=tickets&project={project}");
        let listed = view(&tickets)["items"][0].take();
        assert_eq!([&listed["title"], &listed["author"], &listed["state"]], ["T", "qa", "open"], "{service}");
        let one = view(&format!("{tickets}&id={}", each(&view(&tickets)["items"], "/id")))["items"][0].take();
        assert_eq!([&one["title"], &one["body"], &one["author"], &one["state"]], ["T", "B", "qa", "open"], "{service}");
        get(&company, &format!("services/{service}/view?{tickets}&id=99")).is(404);
        assert_eq!(get(&company, "log?order=desc&limit=1").is(200)["head"], head);
    }
    get(&company, "services/jira/view?section=changes").is(404);
}

#[test]
fn each_git_host_shows_a_change_with_its_review_build_and_diff() {
    let company = Company::start("software_company_default", "");
    let (engineer, lead) = (company.actor("engineer"), company.actor("lead"));
    let with = |mut place: Value, more: Value| {
        (place.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap()), place).1
    };

    let hub = |more| with(json!({ "owner": "acme", "repo": "product" }), more);
    let mut parents = json!([]);
    for (name, text) in [("main", "a\n"), ("fix", "b\n")] {
        let commit =
            hub(json!({ "message": name, "author": "engineer", "parent_shas": parents, "files": { "f": text } }));
        parents = json!([engineer.call("github_create_commit", commit).result()["sha"]]);
        engineer.call("github_create_branch", hub(json!({ "name": name, "head_sha": parents[0] }))).ok();
    }
    engineer.call("github_create_pull_request", hub(json!({ "title": "T", "head": "fix", "base": "main" }))).ok();
    company
        .rest("lead", "POST /services/github/repos/acme/product/pulls/1/reviews", json!({ "event": "APPROVE" }))
        .is(200);
    company.project.call("github_create_commit_status", hub(json!({ "sha": parents[0], "state": "pending" }))).ok();

    let lab = |more| with(json!({ "project": "acme/product" }), more);
    for (branch, start, action, text) in [("main", None, "create", "a\n"), ("fix", Some("main"), "update", "b\n")] {
        let actions = json!([{ "action": action, "file_path": "f", "content": text }]);
        let commit = json!({ "branch": branch, "start_branch": start, "commit_message": "M", "actions": actions });
        lead.call("gitlab_create_repository_commit", lab(commit)).ok();
    }
    let request = json!({ "title": "T", "source_branch": "fix", "target_branch": "main" });
    engineer.call("gitlab_create_merge_request", lab(request)).ok();
    lead.call("gitlab_approve_merge_request", lab(json!({ "merge_request_iid": 1 }))).ok();
    engineer.call("gitlab_create_pipeline", lab(json!({ "ref": "fix" }))).ok();

    let bucket = |more| with(json!({ "workspace": "acme", "repo_slug": "product" }), more);
    for (branch, text) in [("main", "a\n"), ("fix", "b\n")] {
        lead.call(
            "bitbucket_create_commit",
            bucket(json!({ "branch": branch, "message": "M", "files": { "f": text } })),
        )
        .ok();
    }
    let request = json!({ "title": "T", "source_branch": "fix", "destination_branch": "main" });
    engineer.call("bitbucket_create_pull_request", bucket(request)).ok();
    lead.call("bitbucket_approve_pull_request", bucket(json!({ "pull_request_id": 1 }))).ok();
    engineer.call("bitbucket_create_pipeline", bucket(json!({ "ref_name": "fix" }))).ok();

    for (service, builds) in [("github", ""), ("gitlab", "fix"), ("bitbucket", "fix")] {
        let view =
            |query: &str| get(&company, &format!("services/{service}/view?project=acme/product&{query}")).is(200);
        assert_eq!(each(&view("section=changes")["items"], "/target"), "main", "{service}");
        assert_eq!(each(&view("section=builds")["items"], "/source"), builds, "{service}");
        let change = view("section=changes&id=1");
        assert_eq!(
            [each(&change["remarks"], "/author"), each(&change["remarks"], "/state")],
            ["lead", "done"],
            "{service}"
        );
        assert_eq!(each(&change["builds"], "/state"), "open", "{service}");
        assert!(change["files"][0]["patch"].as_str().unwrap().contains("-a\n+b"), "{change}");
    }
}

#[test]
fn the_changes_between_two_entries_are_those_between_forks_at_them() {
    let company = Company::start("youtrack_default", "");
    let head = || get(&company, "log?order=desc&limit=1").is(200)["head"].as_u64().unwrap();
    company.server.call("youtrack_create_issue", json!({ "projectId": "PROD", "summary": "Old" })).ok();
    company.server.call("youtrack_list_users", json!({})).ok();
    let from = head();
    company.server.call("youtrack_apply_command", json!({ "issueId": "PROD-1", "query": "Fixed tag new" })).ok();
    let to = head();
    company.server.call("youtrack_update_issue", json!({ "issueId": "PROD-1", "summary": "Later" })).ok();
    for (name, at) in [("a", from), ("b", to)] {
        company.project.run(&["env", "create", name, "--from", "default", "--at", &at.to_string()]).success();
    }
    let mut of_forks = company.project.run(&["env", "diff", "a", "b", "--json"]).json();
    of_forks["isPartial"] = false.into();
    assert_eq!(of_forks["summary"], json!({ "inserted": 1, "deleted": 0, "updated": 1 }));
    assert_eq!(get(&company, &format!("changes?from={from}&to={to}")).is(200), of_forks);
    assert_eq!(get(&company, &format!("changes?from={from}&to={to}&lookBack=1")).is(200)["isPartial"], true);
    get(&company, &format!("changes?from={to}&to={from}")).is(400);
    get(&company, &format!("changes?from={0}&to={0}", u64::MAX)).is(400);
}
