use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Jira, TWO_PROJECTS, document, each, keys, refused, task};
use crate::support::{Client, Company, Project, assert_says};

/// Takes two issues through every tool there is. The client acts as `lead`.
fn use_every_tool(client: &Client) {
    let used = RefCell::new(BTreeSet::new());
    let reply = |tool: &str, arguments: Value| {
        used.borrow_mut().insert(format!("jira_{tool}"));
        client.call(&format!("jira_{tool}"), arguments)
    };
    let call = |tool: &str, arguments: Value| reply(tool, arguments).result();
    let on_the_first = |tool: &str, mut arguments: Value| {
        arguments["issueIdOrKey"] = "PROD-1".into();
        call(tool, arguments)
    };

    assert_eq!(call("get_current_user", json!({}))["displayName"], "Team Lead");
    assert_eq!(each(&call("list_users", json!({ "startAt": 2, "maxResults": 2 })), "/accountId"), "engineer qa");
    assert_eq!(each(&call("list_projects", json!({ "query": "produ" }))["values"], "/key"), "PROD");
    assert_eq!(call("get_project", json!({ "projectIdOrKey": 2 }))["lead"]["accountId"], "qa");
    assert_eq!(each(&call("list_priorities", json!({})), "/name"), "Highest High Medium Low Lowest");
    assert_eq!(each(&call("list_issue_types", json!({})), "/id"), "10000 10001 10002 10003 10004");

    assert_eq!(call("create_issue", json!({ "fields": task(json!({ "description": "Plain" })) }))["key"], "PROD-1");
    call("create_issue", json!({ "fields": task(json!({})) }));
    assert_eq!(on_the_first("update_issue", json!({ "update": { "labels": [{ "add": "cart" }] } })), Value::Null);
    on_the_first("assign_issue", json!({ "accountId": "qa" }));
    let [inward, outward] = ["PROD-1", "PROD-2"].map(|key| json!({ "key": key }));
    call("create_issue_link", json!({ "type": { "name": "Blocks" }, "inwardIssue": inward, "outwardIssue": outward }));
    let comment = on_the_first("add_comment", json!({ "body": document("Frist") }));
    on_the_first("update_comment", json!({ "id": comment["id"], "body": "First" }));
    assert_eq!(on_the_first("list_comments", json!({}))["comments"][0]["body"], document("First"));
    on_the_first("add_worklog", json!({ "timeSpent": "1d 30m", "comment": "Looked" }));
    assert_eq!(each(&on_the_first("list_worklogs", json!({}))["worklogs"], "/timeSpentSeconds"), "30600");
    let fields = &on_the_first("get_issue", json!({}))["fields"];
    assert_eq!((&fields["description"], &fields["labels"]), (&document("Plain"), &json!(["cart"])));
    assert_eq!(fields["assignee"]["accountId"], "qa");
    on_the_first("assign_issue", json!({ "accountId": null }));

    assert_eq!(each(&call("list_boards", json!({ "type": "scrum" }))["values"], "/name"), "PROD board");
    assert_eq!(call("create_sprint", json!({ "name": "One", "originBoardId": 1 }))["state"], "future");
    call("move_issues_to_sprint", json!({ "sprintId": 1, "issues": ["PROD-1", "PROD-2"] }));
    call("move_issues_to_backlog", json!({ "issues": ["PROD-2"] }));
    call(
        "update_sprint",
        json!({ "sprintId": 1, "state": "active", "startDate": "2026-01-05", "endDate": "2026-01-19" }),
    );
    assert_eq!(call("get_sprint", json!({ "sprintId": 1 }))["startDate"], "2026-01-05T00:00:00.000Z");
    assert_eq!(
        each(&call("list_sprints", json!({ "boardId": 1, "state": "active,closed" }))["values"], "/name"),
        "One"
    );
    assert_eq!(keys(&call("list_sprint_issues", json!({ "sprintId": 1, "fields": ["summary", "status"] }))), "PROD-1");
    assert_eq!(keys(&call("list_backlog", json!({ "boardId": 1 }))), "PROD-2");

    assert_eq!(each(&on_the_first("list_transitions", json!({}))["transitions"], "/id"), "21 31");
    on_the_first("transition_issue", json!({ "transition": { "id": "31" } }));
    let reopened = reply("transition_issue", json!({ "issueIdOrKey": "PROD-1", "transition": { "id": "21" } }));
    assert_says(&reopened.fails(409), &["From Done", "11 (To Do)"]);
    let untitled = reply("create_issue", json!({ "fields": task(json!({ "summary": " " })) }));
    assert_eq!(untitled.fails(400), "summary: You must specify a summary of the issue.");

    let page = reply("search_issues", json!({ "jql": "", "maxResults": 1 })).ok();
    assert_says(page["more"].as_str().unwrap(), &["nextPageToken"]);
    assert_eq!(each(&page["result"]["issues"], "/fields/status/name"), "Done");
    let rest = call("search_issues", json!({ "jql": "", "nextPageToken": page["result"]["nextPageToken"] }));
    assert_eq!((keys(&rest).as_str(), &rest["isLast"]), ("PROD-2", &json!(true)));
    on_the_first("delete_issue", json!({}));
    assert_eq!(keys(&call("search_issues", json!({ "jql": "assignee IS EMPTY" }))), "PROD-2");

    let listed: BTreeSet<_> = client.tool_names().into_iter().filter(|name| name.starts_with("jira_")).collect();
    assert_eq!(used.into_inner(), listed);
}

#[test]
fn every_tool_works_on_the_replica() {
    use_every_tool(&Project::from_template(TWO_PROJECTS, "").serve(&["--actor", "lead"]));
}

#[test]
fn every_tool_works_in_live_mode() {
    let jira = Jira::start();
    use_every_tool(&jira.0.live("jira", "lead").serve(&[]));
    assert_eq!(jira.find("reporter = lead"), "PROD-2");
}

#[test]
fn a_list_that_is_cut_says_how_to_get_the_rest() {
    let project = Project::from_template("jira_default", "");
    assert_says(
        project.call("jira_list_users", json!({ "maxResults": 3 })).ok()["more"].as_str().unwrap(),
        &["startAt 3"],
    );
}

#[test]
fn a_gated_tool_is_gated_on_every_path_to_it() {
    let jira =
        Jira(Company::start(TWO_PROJECTS, "[gate]\ntools = [\"jira_transition_issue\", \"jira_create_sprint\"]"));
    let issue = jira.create(json!({}));
    let done = json!({ "transition": { "id": "31" } });
    for version in ["2", "3", "latest"] {
        refused(
            jira.send(&format!("POST api/{version}/issue/{issue}/transitions"), done.clone()),
            403,
            "jira_transition_issue",
        );
    }
    refused(jira.edit(&issue, done), 400, "cannot change the status");
    refused(jira.edit(&issue, json!({ "fields": { "status": { "name": "Done" } } })), 400, "Use a transition");
    refused(
        jira.send("POST agile/latest/sprint", json!({ "name": "One", "originBoardId": 1 })),
        403,
        "jira_create_sprint",
    );
    assert_eq!(jira.fields(&issue)["status"]["name"], "To Do");
}
