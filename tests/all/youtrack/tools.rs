use super::*;
use crate::support::{Client, Project, Tour};

/// The client acts as `lead`.
fn use_every_tool(client: &Client) {
    let tour = Tour::of(client, "youtrack");
    let on = |tool: &str, mut arguments: Value| {
        arguments["issueId"] = "PROD-4".into();
        tour.call(tool, arguments)
    };
    let in_product = || json!({ "projectId": "PROD" });
    assert_eq!(tour.call("get_current_user", json!({}))["login"], "lead");
    assert_eq!(each(&tour.call("list_users", json!({ "skip": 1 })), "/login"), "engineer qa");
    assert_eq!(each(&tour.call("list_projects", json!({})), "/shortName"), "PROD");
    assert_eq!(tour.call("get_project", in_product())["leader"]["login"], "engineer");

    let made = tour.call("create_issue", json!({ "projectId": "project-1", "summary": "New", "assignee": "qa" }));
    assert_eq!(each(&made["customFields"], "/value/name"), "Normal Bug Open qa");
    let changed = on("update_issue", json!({ "summary": "Newer", "priority": "minor", "assignee": "Unassigned" }));
    assert_eq!(each(&changed["customFields"], "/value/name"), "Minor Bug Open -");
    assert!(on("apply_command", json!({ "query": "Fixed" }))["issues"][0]["resolved"].is_number());
    assert_eq!(tour.call("get_issue", json!({ "issueId": made["id"] }))["summary"], "Newer");
    assert_eq!(each(&tour.call("list_issues", json!({ "query": "#Resolved" })), "/idReadable"), "PROD-4 PROD-2");
    tour.reply("get_issue", json!({ "issueId": "PROD-99" })).fails(404);

    on("create_comment", json!({ "text": "Done" }));
    assert_eq!(each(&on("list_comments", json!({})), "/author/login"), "lead");
    assert_eq!(
        on("create_link", json!({ "relatedIssueId": "PROD-1", "linkType": "depends on" }))["direction"],
        "INWARD"
    );
    on("create_link", json!({ "relatedIssueId": "PROD-2", "linkType": "Relates" }));
    assert_eq!(each(&on("list_links", json!({})), "/issues/0/idReadable"), "PROD-2 PROD-1");
    assert_eq!(on("create_work_item", json!({ "durationMinutes": 90 }))["duration"]["presentation"], "1h 30m");
    assert_eq!(each(&on("list_work_items", json!({})), "/duration/minutes"), "90");
    assert_eq!(on("list_vcs_changes", json!({})), json!([]));
    let tag = tour.call("create_tag", json!({ "projectId": "PROD", "name": "urgent" }));
    assert_eq!(each(&tour.call("list_tags", in_product()), "/name"), "money urgent");
    assert_eq!(each(&on("set_issue_tags", json!({ "tagIds": [tag["id"]] }))["tags"], "/name"), "urgent");

    let board = tour.call("list_agiles", json!({}))[0]["id"].take();
    let sprint = tour.call("create_sprint", json!({ "agileId": board, "name": "One", "startAt": "2026-01-01" }));
    assert_eq!(sprint["start"], 1_767_225_600_000_u64);
    tour.call("update_sprint", json!({ "agileId": board, "sprintId": sprint["id"], "archived": true }));
    assert_eq!(each(&tour.call("list_sprints", json!({ "agileId": board })), "/archived"), "true");
    tour.assert_whole();
}

#[test]
fn every_tool_works_on_the_replica() {
    use_every_tool(&Project::from_template(SEEDED, "").serve(&["--actor", "lead"]));
}

#[test]
fn every_tool_works_in_live_mode() {
    let youtrack = YouTrack::start("");
    let live = youtrack.0.live("youtrack", "lead");
    use_every_tool(&live.serve(&[]));
    assert_eq!(youtrack.find("Newer"), "4");
}
