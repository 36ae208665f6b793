use super::*;
use crate::support::{Client, Project, Tour};

/// The client acts as `lead`.
fn use_every_tool(client: &Client) {
    let tour = Tour::of(client, "bitbucket");
    let call = |tool: &str, arguments: Value| tour.call(tool, in_product(arguments));
    let list = |tool: &str, arguments: Value, pointer: &str| each(&call(tool, arguments)["values"], pointer);
    let acme = || json!({ "workspace": "acme" });
    assert_eq!(tour.call("get_current_user", json!({}))["nickname"], "lead");
    assert_eq!(tour.call("get_workspace", acme())["slug"], "acme");
    assert_eq!(
        each(&tour.call("list_workspace_members", acme())["values"], "/user/nickname"),
        "lead engineer qa guest"
    );
    assert_eq!(each(&tour.call("list_repositories", acme())["values"], "/full_name"), "acme/product");
    assert_says(
        call("get_repository", json!({}))["links"]["clone"][0]["href"].as_str().unwrap(),
        &["/acme/product.git"],
    );

    call("create_branch", json!({ "name": "feature/a", "target": "main" }));
    let files = json!({ "message": "a & b\n", "old.txt": null });
    let commit =
        call("create_commit", json!({ "branch": "feature/a", "message": "Add", "files": files }))["hash"].take();
    assert_eq!(call("get_branch", json!({ "name": "feature/a" }))["target"]["hash"], commit);
    assert_eq!(call("get_commit", json!({ "commit": commit }))["author"]["user"]["nickname"], "lead");
    assert_eq!(list("list_commits", json!({ "include": "feature/a", "exclude": "main" }), "/message"), "Add");
    assert_eq!(call("get_file", json!({ "commit": "feature/a", "path": "message" }))["data"], "YSAmIGIK");
    assert_says(call("get_diff", json!({ "spec": "main..feature/a" }))["patch"].as_str().unwrap(), &["+a & b", "-old"]);
    assert_eq!(call("create_tag", json!({ "name": "v1", "target": "main", "message": "One" }))["type"], "tag");
    assert_eq!(
        (list("list_tags", json!({}), "/name"), call("get_tag", json!({ "name": "v1" }))["name"].take()),
        ("v1".into(), json!("v1"))
    );

    assert_eq!(
        call("create_issue", json!({ "title": "New", "content": "Text", "assignee": "qa" }))["assignee"]["nickname"],
        "qa"
    );
    call("update_issue", json!({ "issue_id": 3, "state": "on hold", "assignee": null }));
    assert_eq!(call("get_issue", json!({ "issue_id": 3 }))["assignee"], Value::Null);
    assert_eq!(list("list_issues", json!({ "state": "new" }), "/id"), "2 1");
    call("create_issue_comment", json!({ "issue_id": 3, "content": "Later" }));
    assert_eq!(list("list_issue_comments", json!({ "issue_id": 3 }), "/content/raw"), "Later");

    let opened = json!({ "title": "Add", "source_branch": "feature/a", "destination_branch": "main" });
    let pull = || json!({ "pull_request_id": 2 });
    assert_eq!(call("create_pull_request", opened)["id"], 2);
    assert_eq!(call("get_pull_request_diff", pull())["truncated"], false);
    call("create_pull_request_comment", json!({ "pull_request_id": 2, "content": "Fine" }));
    assert_eq!(list("list_pull_request_comments", pull(), "/user/nickname"), "lead");
    assert_eq!(call("request_changes", pull())["state"], "changes_requested");
    assert_eq!(call("approve_pull_request", pull())["approved"], true);
    call("merge_pull_request", pull());
    assert_eq!(call("get_pull_request", pull())["state"], "MERGED");
    call("decline_pull_request", json!({ "pull_request_id": 1 }));
    assert_eq!(list("list_pull_requests", json!({ "state": "merged,declined" }), "/state"), "MERGED DECLINED");
    call("delete_branch", json!({ "name": "feature/a" }));
    assert_eq!(list("list_branches", json!({}), "/name"), "fix/cart main");

    let pipeline = json!({ "pipeline_uuid": call("create_pipeline", json!({ "ref_name": "main" }))["uuid"] });
    assert_eq!(call("get_pipeline", pipeline.clone())["state"]["name"], "PENDING");
    assert_eq!(list("list_pipelines", json!({}), "/build_number"), "1");
    let step = call("list_pipeline_steps", pipeline.clone())["values"][0]["uuid"].take();
    assert_eq!(
        call("get_pipeline_step_log", json!({ "pipeline_uuid": pipeline["pipeline_uuid"], "step_uuid": step })),
        ""
    );
    assert_eq!(list("list_commit_statuses", json!({ "commit": "main" }), "/state"), "INPROGRESS");
    tour.assert_whole();
}

#[test]
fn every_tool_works_on_the_replica() {
    use_every_tool(&Project::from_template(SEEDED, "").serve(&["--actor", "lead"]));
}

#[test]
fn every_tool_works_in_live_mode() {
    let bitbucket = Bitbucket::start("");
    let live = bitbucket.0.live("bitbucket", "lead");
    use_every_tool(&live.serve(&[]));
    assert_eq!(bitbucket.text("src/main/message"), "a & b\n");
}
