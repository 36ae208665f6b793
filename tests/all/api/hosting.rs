//! Tenants, deployments, tokens and secrets through the admin API.

use serde_json::json;

use super::{Server, each, order, shop, token};
use crate::support::{Project, assert_says};

#[test]
fn a_tenant_is_made_deployed_used_rolled_back_and_deleted_with_no_folder_on_the_host() {
    let (project, source) = (Project::new(), shop());
    let (secret, server) = (token(&project, "--operator"), Server::start(&project, ""));
    let operator = server.user(&secret);
    let bearer = |made: serde_json::Value| server.user(made["token"].as_str().unwrap());
    operator.send("POST /api/tenants", json!({ "name": "acme", "quotas": { "environments": 5 } })).is(201);
    assert_eq!(each(&operator.ask("GET /api/tenants").is(200)["tenants"], "name"), json!(["acme"]));
    let admin = bearer(operator.send("POST /api/tokens", json!({ "tenant": "acme", "kind": "tenant-admin" })).is(201));

    let deploy = |files| admin.send("POST /api/tenants/acme/deployments", json!({ "files": files }));
    let [place, ship] = ["place", "ship"].map(|slice| format!("skills/order/{slice}/SKILL.md"));
    deploy(json!({ &place: source.read(&place), &ship: source.read(&ship) })).is(201);
    for path in ["../escaped", "/tmp/escaped", "skills/../../escaped"] {
        deploy(json!({ path: "x" })).is(400);
    }
    let clerk = bearer(admin.send("POST /api/tokens", json!({ "actor": "clerk" })).is(201));
    clerk.call("complete-slice", order("first", "tea")).ok();
    deploy(json!({ "skills/other/begin/SKILL.md": source.read(&place).replace("place", "begin") })).is(201);
    clerk.call("complete-slice", order("second", "tea")).refused(&["place"]);
    admin.ask("POST /api/tenants/acme/rollback").is(200);
    clerk.call("complete-slice", order("second", "tea")).ok();
    assert!(admin.ask("GET /api/tenants/acme/deployments").is(200)["deployments"].as_array().unwrap().len() >= 2);

    admin.send("PUT /api/secrets/API_KEY", json!({ "value": "hush-hush" })).is(200);
    let secrets = admin.ask("GET /api/secrets");
    assert!(secrets.text.contains("API_KEY") && !secrets.text.contains("hush-hush"), "{secrets:?}");
    admin.ask("DELETE /api/secrets/API_KEY").is(200);
    assert_eq!(admin.ask("GET /api/secrets").is(200)["secrets"], json!([]));

    operator.ask("DELETE /api/tenants/acme").is(200);
    assert_eq!([clerk.status_on_mcp(), admin.ask("GET /api/me").status], [401; 2]);
    operator.ask("GET /api/tenants/acme").is(404);
    assert_eq!(each(&operator.ask("GET /api/tokens").is(200)["tokens"], "kind"), json!(["operator"]));
}

#[test]
fn an_admin_makes_and_revokes_no_token_that_is_greater_or_lasts_longer_than_its_own() {
    let project = shop();
    let [admin, operator] = ["--tenant-admin --expires 1h", "--operator"].map(|flags| token(&project, flags));
    let server = Server::start(&project, "");
    let (admin, operator) = (server.user(&admin), server.user(&operator));
    admin.send("POST /api/tokens", json!({ "kind": "operator" })).is(403);
    admin.send("POST /api/tokens", json!({ "kind": "tenant-admin", "tenant": "acme" })).is(403);
    assert_says(&admin.send("POST /api/tokens", json!({})).is(400).to_string(), &["actor"]);
    let made = admin.send("POST /api/tokens", json!({ "actor": "clerk", "expires": "30d" })).is(201);
    assert_eq!(made["expires"], admin.ask("GET /api/me").is(200)["expires"]);
    assert_eq!(each(&admin.ask("GET /api/tokens").is(200)["tokens"], "kind"), json!(["tenant-admin", "actor"]));

    let revoke = |token: serde_json::Value| admin.ask(&format!("DELETE /api/tokens/{}", token["id"].as_str().unwrap()));
    assert_eq!(
        revoke(operator.ask("GET /api/me").is(200)).is(404),
        revoke(json!({ "id": "0123456789abcdef" })).is(404)
    );
    revoke(made.clone()).is(200);
    assert_eq!(server.user(made["token"].as_str().unwrap()).status_on_mcp(), 401);
}

#[test]
fn a_tenant_over_its_quota_gets_429_with_a_time_and_can_still_read_its_usage() {
    let project = shop();
    super::add_tenant(&project, "acme");
    let [operator, admin, clerk] = ["--operator", "--tenant acme --tenant-admin", "--tenant acme --actor clerk"]
        .map(|flags| token(&project, flags));
    let server = Server::start(&project, "");
    let (operator, admin, clerk) = (server.user(&operator), server.user(&admin), server.user(&clerk));
    operator.send("PUT /api/tenants/acme/quotas", json!({ "calls": 2 })).is(200);
    let event = json!({ "type": "paid", "sessionId": "r", "requestKey": "k" });
    let requests: [&dyn Fn() -> _; 4] = [
        &|| admin.ask("GET /api/environments"),
        &|| admin.ask("POST /api/environments/default/tools/list-todos"),
        &|| clerk.send("POST /api/environments/default/events", event.clone()),
        &|| clerk.initialize("/mcp"),
    ];
    for request in requests {
        let refusal = (0..20).map(|_| request()).find(|answer| answer.status == 429).unwrap();
        assert!(refusal.header("retry-after").parse::<u64>().unwrap() >= 1);
        assert_eq!(refusal.body["details"]["quota"], "calls");
    }
    assert_says(&admin.ask("GET /api/tenants/acme/usage").is(200).to_string(), &["calls"]);
    operator.ask("GET /api/environments?tenant=acme").is(200);
}
