use super::*;
use crate::support::{Client, Project, Tour};

/// The client acts as `lead`.
fn use_every_tool(client: &Client) {
    let tour = Tour::of(client, "linear");
    let in_team = |tool: &str, mut arguments: Value| {
        arguments["teamId"] = "team-1".into();
        tour.call(tool, arguments)
    };
    let names = |page: Value| each(&page["nodes"], "/name");
    assert_eq!(tour.call("get_viewer", json!({}))["admin"], true);
    let page = tour.call("list_users", json!({ "first": 2 }));
    assert_eq!(names(tour.call("list_users", json!({ "after": page["pageInfo"]["endCursor"] }))), "qa");
    assert_eq!((page["pageInfo"]["hasNextPage"] == true, names(page)), (true, "lead engineer".into()));
    assert_eq!(names(tour.call("list_teams", json!({}))), "Product");
    assert_eq!(names(in_team("list_workflow_states", json!({}))), "Backlog Todo In Progress Done Canceled");
    let label = in_team("create_issue_label", json!({ "name": "UI", "color": "#112233" }))["issueLabel"].take();
    assert_eq!(names(in_team("list_issue_labels", json!({}))), "Bug Feature Improvement Money UI");

    let project = in_team("create_project", json!({ "name": "Shop", "leadId": "user-2" }))["project"]["id"].take();
    assert_eq!(
        tour.call("update_project", json!({ "id": project, "state": "Started" }))["project"]["state"],
        "started"
    );
    assert_says(
        &tour.reply("update_project", json!({ "id": project, "state": "odd" })).fails(400),
        &["backlog, planned"],
    );
    assert_eq!(tour.call("get_project", json!({ "id": project }))["lead"]["name"], "engineer");
    assert_eq!([names(tour.call("list_projects", json!({}))), names(in_team("list_projects", json!({})))], ["Shop"; 2]);
    let cycle = in_team("create_cycle", json!({ "name": "One", "startsAt": "2026-01-05" }))["cycle"].take();
    assert_eq!((&cycle["number"], &cycle["endsAt"]), (&json!(1), &json!("2026-01-19T00:00:00.000Z")));
    tour.call("update_cycle", json!({ "id": cycle["id"], "name": "First" }));
    assert_eq!(names(in_team("list_cycles", json!({}))), "First");

    let issue = json!({ "title": "New", "projectId": project, "cycleId": cycle["id"], "assigneeId": "user-3" });
    let issue = in_team("create_issue", issue)["issue"].take();
    assert_eq!(
        (&issue["identifier"], &issue["state"]["name"], &issue["priority"]),
        (&json!("PROD-4"), &json!("Backlog"), &json!(0))
    );
    let changed = tour.call("update_issue", json!({ "id": "PROD-4", "stateId": "state-3", "assigneeId": null }));
    assert_eq!((&changed["issue"]["state"]["type"], &changed["issue"]["assignee"]), (&json!("started"), &Value::Null));
    let labelled = tour.call("set_issue_labels", json!({ "issueId": issue["id"], "labelIds": [label["id"]] }));
    assert_eq!(names(labelled["issue"]["labels"].clone()), "UI");
    for body in ["First", "Second"] {
        tour.call("create_comment", json!({ "issueId": "PROD-4", "body": body }));
    }
    assert_eq!(each(&tour.call("list_comments", json!({ "issueId": "PROD-4" }))["nodes"], "/body"), "First Second");
    tour.call("create_issue_relation", json!({ "issueId": "PROD-4", "relatedIssueId": "PROD-1", "type": "blocks" }));
    let relations = tour.call("get_issue", json!({ "id": issue["id"] }))["relations"]["nodes"].take();
    assert_eq!(each(&relations, "/relatedIssue/identifier"), "PROD-1");
    assert_eq!(each(&in_team("list_issues", json!({ "projectId": project }))["nodes"], "/identifier"), "PROD-4");
    assert!(tour.call("archive_issue", json!({ "id": "PROD-3" }))["issue"]["archivedAt"].is_string());
    assert_eq!(each(&in_team("list_issues", json!({}))["nodes"], "/number"), "4 2 1");
    tour.reply("get_issue", json!({ "id": "PROD-99" })).fails(404);
    tour.reply("update_issue", json!({ "id": "PROD-4", "priority": 9 })).fails(400);
    tour.assert_whole();
}

#[test]
fn every_tool_works_on_the_replica() {
    use_every_tool(&Project::from_template(SEEDED, "").serve(&["--actor", "lead"]));
}

#[test]
fn every_tool_works_in_live_mode() {
    let linear = Linear::start("");
    let live = linear.0.live("linear", "lead");
    use_every_tool(&live.serve(&[]));
    assert_eq!(linear.find(r#"filter: { title: { eq: "New" } }"#), "4");
}
