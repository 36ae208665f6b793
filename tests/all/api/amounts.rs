//! How much a tenant may keep, and how fast its admin may change it.

use serde_json::{Value, json};

use super::issuer::{Issuer, Key};
use super::limits::{connect, head, until_closed};
use super::{Server, add_tenant, run, shop, token};
use crate::support::{Project, assert_says};

#[test]
fn a_tenants_changes_have_a_rate_of_their_own_which_holds_up_no_other_request() {
    let project = shop();
    ["acme", "other"].iter().for_each(|name| add_tenant(&project, name));
    let tokens =
        ["--operator", "--tenant acme --tenant-admin", "--tenant other --tenant-admin"].map(|it| token(&project, it));
    let server = Server::start(&project, "");
    let [operator, admin, other] = tokens.map(|token| server.user(&token));
    assert_eq!(admin.ask("GET /api/tenants/acme/usage").is(200)["quotas"]["changes"], 300);
    operator.send("PUT /api/tenants/acme/quotas", json!({ "changes": 1 })).is(200);
    let made = admin.send("POST /api/tokens", json!({ "actor": "clerk" })).is(201);
    for (request, body) in [
        ("POST /api/tokens", json!({ "actor": "clerk" })),
        ("PUT /api/secrets/KEY", json!({ "value": "hush-hush" })),
        ("DELETE /api/secrets/KEY", json!({})),
        ("POST /api/tenants/acme/deployments", json!({ "files": {} })),
        ("POST /api/tenants/acme/rollback", json!({})),
    ] {
        let refusal = admin.send(request, body);
        assert!(refusal.header("retry-after").parse::<u64>().is_ok_and(|wait| wait <= 60), "{request}: {refusal:?}");
        assert_eq!(refusal.is(429)["details"]["quota"], "changes");
    }
    admin.ask("GET /api/secrets").is(200);
    admin.ask(&format!("DELETE /api/tokens/{}", made["id"].as_str().unwrap())).is(200);
    operator.send("POST /api/tokens", json!({ "tenant": "acme", "actor": "clerk" })).is(201);
    other.send("POST /api/tokens", json!({ "actor": "clerk" })).is(201);
}

/// Copies the one document whose key is like `pattern` until there are `count`, which is quicker than making them.
fn multiply(project: &Project, pattern: &str, count: usize) {
    let numbers = format!("WITH RECURSIVE n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < {count})");
    let copy = "INSERT INTO state (key, value) SELECT CAST(key || i AS BLOB), value FROM state, n WHERE CAST(key AS TEXT) LIKE ?";
    let store = rusqlite::Connection::open(project.path(".stagehost/control.db")).unwrap();
    assert_eq!(store.execute(&format!("{numbers} {copy}"), [pattern]), Ok(count - 1));
}

#[test]
fn a_tenant_has_up_to_256_secrets_and_10_000_tokens() {
    let project = Project::new().on_sqlite();
    run(&project, "tenant create acme");
    let (secret, server) = (token(&project, "--tenant acme --tenant-admin"), Server::start(&project, ""));
    let admin = server.user(&secret);
    let set = |name: &str| admin.send(&format!("PUT /api/secrets/{name}"), json!({ "value": "hush-hush" }));
    assert_says(&set(&"N".repeat(129)).is(400).to_string(), &["128 letters"]);
    let labelled = admin.send("POST /api/tokens", json!({ "actor": "clerk", "label": "l".repeat(201) }));
    assert_says(&labelled.is(400).to_string(), &["200 bytes"]);

    multiply(&project, "owned/%/tokens/%", 10_000);
    assert_says(&admin.send("POST /api/tokens", json!({ "actor": "clerk" })).is(409).to_string(), &["10000 tokens"]);
    set("KEY").is(200);
    multiply(&project, "secrets/%", 256);
    assert_says(&set("MORE").is(409).to_string(), &["256 secrets"]);
}

#[test]
fn a_deployment_past_its_limits_is_refused() {
    let project = Project::new();
    run(&project, "tenant create acme");
    let (secret, server) = (token(&project, "--operator"), Server::start(&project, ""));
    let deploy =
        |files: Value| server.user(&secret).send("POST /api/tenants/acme/deployments", json!({ "files": files }));
    let components = Value::from_iter((0..65).map(|number| (format!("connectors/c{number}.wasm"), "")));
    assert_says(&deploy(components).is(400).to_string(), &["64 components"]);
    for path in ["n".repeat(256), vec!["n".repeat(250); 5].join("/")] {
        deploy(json!({ format!("data/{path}"): "" })).is(400);
    }
    let announced = head(
        "POST /api/tenants/acme/deployments",
        &format!("Authorization: Bearer {secret}\r\nContent-Length: 9000000000\r\n"),
    );
    assert_says(&until_closed(connect(&server, &announced)), &["413", "64 MiB"]);
    std::fs::File::create(project.write("data/large", "").path("data/large"))
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    assert_says(&project.run(&["deploy", "--tenant", "acme"]).stderr, &["256 MiB"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_ends_eight_hours_after_it_was_last_used() {
    let database = crate::databases::server::Server::start();
    let project = shop().on_postgres(&database.url("schema=aged"));
    let server = Server::start(&project, "");
    let session = server.anyone().in_a_session();
    let age = |minutes: u32| {
        let (document, place) = ("convert_from(value, 'UTF8')::jsonb", "'{content,expires}'");
        let earlier = format!("to_jsonb(({document} #>> {place})::bigint - {minutes} * 60000)");
        let aged = format!("convert_to(jsonb_set({document}, {place}, {earlier})::text, 'UTF8')");
        database.sql(&format!("UPDATE aged.state SET value = {aged} WHERE head LIKE 'sessions/%'"));
        session.status_on_mcp()
    };
    assert_eq!([age(7 * 60 + 50), age(10)], [200, 404]);
}

#[test]
fn the_session_that_has_been_idle_longest_makes_room_for_the_thousand_and_first() {
    let project = Project::new().on_sqlite();
    let server = Server::start(&project, "");
    let (user, [first, second]) = (server.anyone(), [(); 2].map(|()| server.anyone().in_a_session()));
    (0..999).for_each(|_| drop(user.initialize("/mcp").is(200)));
    assert_eq!([first.status_on_mcp(), second.status_on_mcp()], [404, 200]);
}

#[test]
fn an_issuers_keys_past_the_first_hundred_or_in_a_large_document_are_not_taken() {
    let (project, key) = (shop(), Key::ecdsa());
    let status = |keys: Value, id: &str| {
        let issuer = Issuer::start(keys);
        let server = Server::start(&project, &issuer.flags());
        server.user(&key.sign(id, &issuer.claims(json!({})))).status_on_mcp()
    };
    let many = Value::from_iter((0..101).map(|number| key.public(&number.to_string())));
    assert_eq!([status(many.clone(), "99"), status(many, "100")], [200, 401]);
    assert_eq!(status(json!([key.public("0"), { "padding": "x".repeat(1 << 20) }]), "0"), 503);
}
