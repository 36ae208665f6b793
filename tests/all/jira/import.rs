use serde_json::{Value, json};

use super::{document, each, keys, task};
use crate::support::{Client, Project};

fn import(project: &Project, file: &str) -> Client {
    project.run(&["env", "import", "old", file]).success();
    project.serve(&["--env", "old", "--actor", "qa"])
}

#[test]
fn an_imported_company_reads_back_whole_and_its_counters_carry_on() {
    const THEN: &str = "2026-02-01T10:00:00.123456+00:00";
    let table = |columns: &str, rows: Value| json!({ "columns": columns.split(' ').collect::<Vec<_>>(), "primaryKey": ["id"], "rows": rows });
    let rich = format!("\u{1e}json:{}", document("Rich"));
    let relational = json!({
        "jira_users": table("id account_id display_name email active is_admin", json!([[1, "qa", "QA", null, 1, 1]])),
        "jira_projects": table("id key name description lead_account_id next_issue_number", json!([[1, "PROD", "Product", null, "qa", 8]])),
        "jira_boards": table("id name board_type project_id", json!([[1, "Board", "scrum", 1]])),
        "jira_sprints": table("id board_id name state goal created_at", json!([[4, 1, "Four", "active", null, THEN]])),
        "jira_issues": table(
            "id project_id issue_number summary description issue_type status priority reporter_account_id created_at updated_at",
            json!([
                [1, 1, 1, "One", rich, "Bug", "Done", "High", "qa", THEN, "2026-03-01T00:00:00+00:00"],
                [2, 1, 2, "Two", "Plain", "Task", "To Do", "Low", "qa", THEN, THEN],
            ]),
        ),
        "jira_issue_labels": table("issue_id label", json!([[1, "cart"]])),
        "jira_sprint_issues": table("sprint_id issue_id", json!([[4, 2]])),
        "jira_issue_links": table("id link_type outward_issue_id inward_issue_id", json!([[1, "Blocks", 2, 1]])),
        "jira_comments": table("id issue_id author_account_id body created_at updated_at", json!([[6, 1, "qa", "Plain", THEN, THEN]])),
    });
    let service =
        json!({ "instanceId": "jira", "pluginId": "jira", "pluginVersion": "0.1.0", "relational": relational });
    let project = Project::new();
    project.write(
        "old.json",
        json!({ "formatVersion": 1, "mcpSurfaces": ["jira_rest_v3"], "services": [service] }).to_string(),
    );
    let client = import(&project, "old.json");
    let call = |tool: &str, arguments| client.call(&format!("jira_{tool}"), arguments).result();

    let fields = &call("get_issue", json!({ "issueIdOrKey": "PROD-1" }))["fields"];
    assert_eq!((&fields["description"], &fields["labels"]), (&document("Rich"), &json!(["cart"])));
    assert_eq!(fields["comment"]["comments"][0]["body"], document("Plain"));
    assert_eq!(each(&fields["issuelinks"], "/outwardIssue/key"), "PROD-2");
    assert_eq!(keys(&call("search_issues", json!({ "jql": "project = PROD" }))), "PROD-1 PROD-2");
    assert_eq!(keys(&call("search_issues", json!({ "jql": "comment ~ plain" }))), "PROD-1");
    assert_eq!(keys(&call("list_sprint_issues", json!({ "sprintId": 4 }))), "PROD-2");
    assert_eq!(call("create_issue", json!({ "fields": task(json!({})) }))["key"], "PROD-8");
    assert_eq!(call("add_comment", json!({ "issueIdOrKey": "3", "body": "New" }))["id"], "7");
    assert_eq!(call("create_sprint", json!({ "name": "Five", "originBoardId": 1 }))["id"], 5);
}

#[test]
#[ignore = "needs ../shared"]
fn the_jira_of_a_real_export_is_imported() {
    let sample = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/export-v1.json")).unwrap();
    let mut export: Value = serde_json::from_slice(&sample).unwrap();
    export["services"].as_array_mut().unwrap().retain(|service| service["pluginId"] == "jira");
    let project = Project::new();
    let client = import(project.write("old.json", export.to_string()), "old.json");
    let fields = &client.call("jira_get_issue", json!({ "issueIdOrKey": "PROD-1" })).result()["fields"];
    assert_eq!((&fields["resolution"]["name"], &fields["assignee"]["accountId"]), (&json!("Done"), &json!("engineer")));
    assert_eq!(fields["comment"]["comments"][1]["body"], document("Verified."));
}
