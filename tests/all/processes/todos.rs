//! Todos and claims.

use serde_json::json;

use super::*;
use crate::support::assert_says;

fn todos(client: &Client, status: &str) -> Value {
    client.call("list-todos", json!({ "status": status })).ok()["todos"].take()
}

fn on(client: &Client, tool: &str, todo: &Value) -> Reply {
    client.call(tool, json!({ "todoId": todo["id"] }))
}

#[test]
fn a_todo_shows_the_facts_to_those_who_may_complete_its_slice_until_someone_has() {
    let project = change_process();
    let (max, rob) = (serve_as(&project, "max"), serve_as(&project, "rob"));
    propose(&max, "r");

    let todo = &todos(&rob, "pending")[0];
    let fields = ["workflowSessionId", "sliceName", "role", "status", "triggerEventType"];
    assert_eq!(fields.map(|field| todo[field].clone()), ["r", "review", "reviewer", "pending", "assessed"]);
    assert_eq!(todo["payload"], json!({ "title": "Fix the typo", "lines": 500, "risk": "high" }));
    assert_eq!(todos(&max, "pending"), json!([]));
    on(&max, "claim-todo", todo).refused(&["max completed \"propose\""]);
    serve_as(&project, "eve").call("list-todos", json!({})).refused(&["eve has no roles"]);

    review(&rob, "r", "approve").ok();
    assert_eq!(todos(&rob, "pending"), json!([]));
    assert_eq!(todos(&rob, "completed")[0]["id"], todo["id"]);
    on(&rob, "claim-todo", todo).refused(&["is closed"]);
}

#[test]
fn a_claim_keeps_others_out_until_it_is_given_back() {
    let project = change_process();
    let [ann, rob, ria] = ["ann", "rob", "ria"].map(|actor| serve_as(&project, actor));
    propose(&ann, "r");
    let todo = &todos(&rob, "pending")[0];

    on(&ann, "claim-todo", todo).refused(&["role \"reviewer\""]);
    let claimed = on(&rob, "claim-todo", todo).ok();
    assert_eq!(claimed["todo"]["claimedBy"], "rob");
    assert_eq!(on(&rob, "claim-todo", todo).ok(), claimed);
    assert_eq!(column(&todos(&rob, "pending"), "status"), ["claimed"]);
    assert_eq!(todos(&ria, "pending"), json!([]));
    for tool in ["claim-todo", "unclaim-todo", "resolve-todo"] {
        on(&ria, tool, todo).refused(&["claimed by rob"]);
    }
    review(&ria, "r", "approve").refused(&["claimed by rob"]);
    assert_eq!(refusals(&project).len(), 5);

    on(&rob, "unclaim-todo", todo).ok();
    on(&rob, "unclaim-todo", todo).refused(&["not claimed"]);
    on(&ria, "claim-todo", todo).ok();
    // A claim makes its run the one that a call without a sessionId means.
    ria.call("log-event-to-bus", json!({ "type": "approved", "payload": { "verdict": "approve" } })).ok();
    assert_eq!(todos(&ria, "claimed"), json!([]));
}

#[test]
fn the_owner_can_free_a_claim() {
    let project = change_process();
    let (owner, rob) = (project.serve(&[]), serve_as(&project, "rob"));
    propose(&owner, "r");
    let todo = &todos(&rob, "pending")[0];
    on(&rob, "claim-todo", todo).ok();

    on(&owner, "unclaim-todo", todo).ok();

    assert_eq!(todos(&rob, "pending"), json!([todo]));
}

#[test]
fn resolving_a_todo_publishes_nothing() {
    let project = change_process();
    let rob = serve_as(&project, "rob");
    propose(&serve_as(&project, "ann"), "r");
    let todo = &todos(&rob, "pending")[0];

    on(&rob, "resolve-todo", todo).refused(&["complete-slice"]);
    on(&rob, "claim-todo", todo).ok();
    assert_says(on(&rob, "resolve-todo", todo).ok()["warning"].as_str().unwrap(), &["still open"]);
    assert_eq!((todos(&rob, "pending"), &rob.settled("r")["open"]), (json!([]), &json!(["review"])));

    review(&rob, "r", "approve").ok();
    assert_eq!(on(&rob, "resolve-todo", todo).ok()["todo"]["status"], "completed");
    assert_eq!(column(&todos(&rob, "completed"), "sliceName"), ["review"]);
}

#[test]
fn todos_are_paged_oldest_first_across_roles() {
    let project = change_process();
    let (ann, max) = (serve_as(&project, "ann"), serve_as(&project, "max"));
    for run in ["a", "b", "c", "d", "e"] {
        propose(&ann, run);
    }
    review(&max, "b", "approve").ok();

    let (mut pages, mut after) = (Vec::new(), Value::Null);
    while pages.is_empty() || !after.is_null() {
        let page = max.call("list-todos", json!({ "limit": "2", "after": after })).ok();
        pages.push(column(&page["todos"], "workflowSessionId").concat());
        after = page["nextAfter"].clone();
    }

    assert_eq!(pages, ["ac", "de", "b"]);
    assert_eq!(column(&max.call("list-todos", json!({ "role": "Author" })).ok()["todos"], "sliceName"), ["merge"]);
    max.call("list-todos", json!({ "status": "open" })).refused(&["pending, claimed or completed"]);
    for id in ["7", "todo-999-1", "todo-1-1"] {
        max.call("claim-todo", json!({ "todoId": id })).refused(&["list-todos"]);
    }
}
