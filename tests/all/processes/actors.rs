//! Roles, `not-by` and `register-agent`.

use serde_json::json;

use super::*;

fn register(client: &Client, name: &str) -> Reply {
    client.call("register-agent", json!({ "username": name }))
}

#[test]
fn the_wrong_role_is_refused_whatever_the_arguments_claim() {
    let project = change_process();
    let (ann, eve) = (serve_as(&project, "ann"), serve_as(&project, "eve"));

    eve.complete("r", "propose", json!({ "title": "T", "lines": 1 })).refused(&["role \"author\"", "eve"]);
    propose(&ann, "r");
    let facts = json!({ "verdict": "approve" });
    let claim = json!({ "sessionId": "r", "sliceId": "review", "facts": facts, "actor": "rob", "role": "reviewer" });
    eve.call("complete-slice", claim.clone()).refused(&["role \"reviewer\""]);
    eve.call("call-tool", json!({ "name": "complete-slice", "arguments": claim })).refused(&["role \"reviewer\""]);

    assert_eq!(refusals(&project), ["eve complete-slice"; 3]);
    // An actor has its own name as a role.
    review(&serve_as(&project, "Reviewer"), "r", "approve").ok();
}

#[test]
fn not_by_binds_an_actor_with_both_roles_and_the_owner() {
    let project = change_process();
    let (max, owner) = (serve_as(&project, "max"), project.serve(&[]));
    propose(&max, "by-max");
    propose(&owner, "by-owner");

    review(&max, "by-max", "approve").refused(&["max completed \"propose\"", "another actor"]);
    review(&owner, "by-owner", "approve").refused(&["owner completed \"propose\""]);
    log_event(&owner, "by-owner", "approved", json!({ "verdict": "approve" })).refused(&["owner completed"]);
    review(&serve_as(&project, " MAX "), "by-max", "approve").refused(&["max completed"]);

    assert_eq!(refusals(&project).len(), 4);
    review(&owner, "by-max", "approve").ok();
    review(&max, "by-owner", "approve").ok();
}

#[test]
fn not_by_remembers_every_round_of_a_loop() {
    let project = change_process();
    let (ann, max, owner) = (serve_as(&project, "ann"), serve_as(&project, "max"), project.serve(&[]));
    propose(&ann, "r");

    for reviser in [&max, &ann] {
        review(&owner, "r", "reject").ok();
        reviser.complete("r", "revise", json!({ "lines": 5 })).ok();
        review(&max, "r", "approve").refused(&["max completed \"revise\""]);
    }
}

#[test]
fn register_agent_narrows_the_owner_once() {
    let project = change_process();
    project.write("data/roles.json", r#"[{"username": "Zoe", "roles": ["Reviewer"]}]"#);
    let client = project.serve(&[]);
    propose(&client, "r");

    register(&client, " ").refused(&["username"]);
    let reply = register(&client, "ZOE").ok();
    assert_eq!(reply, json!({ "success": true, "username": "ZOE", "roles": ["reviewer"], "testMode": false }));
    register(&client, "zoe").ok();
    for other in ["owner", "ann"] {
        register(&client, other).refused(&["This connection is zoe"]);
    }

    review(&client, "r", "approve").ok();
    client.complete("r", "merge", json!({})).refused(&["role \"author\"", "zoe"]);
    assert_eq!(refusals(&project)[1..], ["zoe register-agent", "zoe register-agent", "zoe complete-slice"]);
}

#[test]
fn a_connection_with_an_actor_cannot_become_another() {
    let project = change_process();
    let eve = serve_as(&project, "eve");

    register(&eve, "ann").refused(&["cannot become another"]);
    eve.call("register-agent", json!({ "username": "ann", "testMode": true })).refused(&["cannot become another"]);

    assert_eq!(register(&eve, "eve").ok()["roles"], json!([]));
    eve.complete("r", "propose", json!({ "title": "T", "lines": 1 })).refused(&["role \"author\""]);
}

#[test]
fn no_tool_grants_a_role() {
    let project = change_process();
    project.write("data/roles.json", "[]");
    let eve = serve_as(&project, "eve");

    for collection in ["roles", "Roles", "roles.json"] {
        let write = json!({ "collection": collection, "data": { "username": "eve", "roles": ["author"] } });
        eve.call("json-write", write).refused(&["roles.json"]);
    }

    assert_eq!(project.read("data/roles.json"), "[]");
}
