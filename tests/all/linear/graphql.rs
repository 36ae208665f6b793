use std::process::Command;

use super::*;
use crate::support::{Output, Project};

#[test]
fn a_filter_finds_what_it_says_and_nothing_else() {
    let linear = Linear::start("");
    for (filter, found) in [
        ("{}", "3 2 1"),
        (r#"{ state: { type: { neq: "completed" } } }"#, "3 1"),
        ("{ assignee: { isMe: { eq: true } } }", "1"),
        ("{ assignee: { null: true }, priority: { gte: 1, lt: 4 } }", "2"),
        (r#"{ or: [{ title: { containsIgnoreCase: "CART" } }, { number: { in: [2] } }] }"#, "2 1"),
        (r#"{ labels: { name: { eq: "Money" } } }"#, "1"),
        (r#"{ labels: { every: { name: { nin: ["Bug"] } } } }"#, "3 2"),
        (r#"{ completedAt: { lte: "2026-01-01" }, team: { key: { eq: "PROD" } } }"#, "2"),
        (r#"{ state: { id: { eq: "state-1" } }, title: { startsWith: "D" } }"#, "3"),
    ] {
        assert_eq!(linear.find(&format!("filter: {filter}")), found, "{filter}");
    }
}

#[test]
fn lists_page_both_ways_by_creation_or_by_change_and_leave_out_what_is_archived() {
    let linear = Linear::start("");
    let first =
        linear.data("{ issues(first: 1) { edges { cursor node { number } } pageInfo { hasNextPage endCursor } } }");
    let (info, edge) = (&first["issues"]["pageInfo"], &first["issues"]["edges"][0]);
    assert_eq!((&info["hasNextPage"], &info["endCursor"]), (&json!(true), &edge["cursor"]));
    assert_eq!(linear.find(&format!("after: {}", edge["cursor"])), "2 1");
    assert_eq!(linear.find("last: 2"), "2 1");
    linear.data(r#"mutation { issueUpdate(id: "prod-1", input: { title: "Changed" }) { success } }"#);
    linear.data(r#"mutation { issueArchive(id: "PROD-2") { success } }"#);
    assert_eq!(linear.find("orderBy: updatedAt"), "1 3");
    assert_eq!(linear.find("orderBy: updatedAt, includeArchived: true"), "2 1 3");
}

#[test]
fn what_is_wrong_or_not_supported_is_refused_by_name_and_changes_nothing() {
    let linear = Linear::start("");
    let update = |input: &str| {
        format!("mutation {{ issueUpdate(id: \"PROD-1\", input: {{ title: \"New\", {input} }}) {{ success }} }}")
    };
    for (query, status, part) in [
        ("{ viewer { id ".to_owned(), 400, "line 1"),
        ("{ roadmaps { nodes { id } } }".into(), 400, "roadmaps"),
        ("{ issues(filter: { subscribers: {} }) { nodes { id } } }".into(), 400, "subscribers"),
        ("{ issues(first: 251) { nodes { id } } }".into(), 200, "1 to 250"),
        ("{ issues(sort: [{ priority: {} }]) { nodes { id } } }".into(), 200, "sort is not supported"),
        (r#"{ issues(filter: { createdAt: { gt: "-P2W" } }) { nodes { id } } }"#.into(), 200, "duration"),
        (r#"{ issue(id: "PROD-9") { id } }"#.into(), 200, "Entity not found: Issue"),
        (r#"mutation { issueDelete(id: "PROD-1") { success } }"#.into(), 400, "issueDelete"),
        (update("sortOrder: 1"), 400, "sortOrder"),
        (update("priority: 5"), 200, "priority"),
        (update("stateId: null"), 200, "stateId"),
        (update("assigneeId: \"nobody\""), 200, "Entity not found: User"),
        (update("parentId: \"PROD-1\""), 200, "ancestor"),
        (r#"mutation { issueCreate(input: { teamId: "PROD", title: " " }) { success } }"#.into(), 200, "title"),
    ] {
        refused(linear.send(&query, json!({})), status, part);
    }
    assert_eq!(linear.find(r#"filter: { title: { eq: "New" } }"#), "");
    let made =
        linear.data(r#"mutation { issueCreate(input: { teamId: "PROD", title: "Next" }) { issue { identifier } } }"#);
    assert_eq!(made["issueCreate"]["issue"]["identifier"], "PROD-4");
    let stranger = linear.0.rest("stranger", "POST /services/linear/graphql", json!({ "query": "{ viewer { id } }" }));
    refused(stranger, 401, "stranger");
}

#[test]
fn a_mutation_is_gated_and_guarded_as_its_tool_is_however_it_is_written() {
    let linear = Linear::start(r#"gate = { tools = ["linear_update_issue"] }"#);
    let update = r#"mutation A($id: String! = "PROD-1", $state: String) { other: issueUpdate(id: $id, input: { stateId: $state }) { success } }"#;
    refused(linear.send(update, json!({ "state": "state-4" })), 403, "is gated");
    for hidden in [
        r#"mutation { commentCreate(input: {}) { success } issueUpdate(id: "PROD-1", input: {}) { success } }"#,
        r#"mutation { ...F } fragment F on Mutation { issueUpdate(id: "PROD-1", input: {}) { success } }"#,
    ] {
        refused(linear.send(hidden, json!({})), 400, "one a request");
    }
    refused(linear.send(&format!("query B {{ viewer {{ id }} }} {update}"), json!({})), 400, "operationName");

    let project = &linear.0.project;
    project.slice("close/ask", "role: any\nthen: asked");
    let guard = r#"guards: { linear_update_issue: 'args.id == "PROD-1" && args.stateId == "state-4"' }"#;
    project.slice(
        "close/do",
        &format!("given: [asked]\nrole: any\nallowed-tools: linear_update_issue\n{guard}\nthen: done"),
    );
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" })).ok();
    refused(linear.send(update, json!({ "state": "state-4", "id": "PROD-3" })), 403, "is gated");
    assert_eq!(linear.send(update, json!({ "state": "state-4" })).is(200)["data"]["other"]["success"], true);
    assert_eq!(linear.find("filter: { completedAt: { null: false } }"), "2 1");

    project.run(&["env", "freeze", "default"]).success();
    assert_eq!(linear.find("first: 1"), "3");
}

#[test]
fn a_faulty_seed_is_refused_with_its_key() {
    for (from, to, part) in [
        ("admin = true", "admin = false", "admin = true"),
        ("qa@acme.local", "LEAD@acme.local", "users[2].email"),
        ("\"Done\"", "\"Shipped\"", "issues[1]: there is no state Shipped"),
        ("name = \"Product\"", "nmae = \"Product\"", "nmae"),
    ] {
        let output = Project::from_template(&SEEDED.replace(from, to), "").run(&["tools"]);
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &["company.toml:", part]);
    }
}

#[test]
#[ignore = "needs node, and `npm ci` in tests/clients/linear"]
fn linears_own_sdk_creates_finds_and_updates_an_issue() {
    let linear = Linear::start("");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/linear/with-sdk.js");
    Output::of(Command::new("node").arg(script).arg(linear.0.url("linear") + "/graphql")).success();
    assert_eq!(
        linear.find(r#"filter: { title: { eq: "Checkout loses the coupon" }, state: { name: { eq: "Done" } } }"#),
        "4"
    );
}
