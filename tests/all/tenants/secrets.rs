use serde_json::json;

use super::{Tenant, assert_fails, is_on_disk, set_policy, with_input};
use crate::support::{Answer, Mock, Output, Project, assert_says, eventually};

const KEY: &str = "STAGEHOST_SECRET_KEY";

fn grants(mock: &Mock) -> String {
    format!("{}[secrets]\nTOKEN = {{ hosts = [\"{}\"] }}\n", mock.grant(), mock.url(""))
}

#[test]
fn a_secret_reaches_its_host_for_its_tenant_alone_and_is_never_on_disk() {
    let (host, mock) =
        (Project::new(), Mock::start(|request| Answer::text(200, request.header("authorization").unwrap())));
    set_policy(&host, &format!("[http]\nprivate = [\"{}\"]", mock.url("")), &[]).success();
    let [one, other] = ["one", "other"].map(|name| Tenant::with_probe(&host, name, &grants(&mock)));
    assert_says(&one.set_secret("TOKEN", "\u{feff}first-value\r\n").success().stderr, &["secret.key", KEY]);
    let (client, request) = (one.serve(), json!({ "url": mock.url("/"), "secret": "TOKEN" }));
    let sent = || client.call("probe-get", request.clone());
    assert!(!sent().ok().to_string().contains("first-value"));
    assert_eq!(mock.received()[0].header("authorization"), Some("Bearer first-value"));
    other.call("probe-get", request.clone()).refused(&["TOKEN is not set"]);

    one.set_secret("TOKEN", "second-value").success();
    eventually("the new value", || {
        sent().ok();
        mock.received().pop().filter(|last| last.header("authorization") == Some("Bearer second-value"))
    });
    let listed = one.run(&["secret", "list"]).success().stdout;
    assert!(listed.contains("TOKEN") && !listed.contains("value") && !is_on_disk(&host, "second-value"));
    one.run(&["secret", "remove", "TOKEN"]).success();
    eventually("the secret to go", || Some(sent()).filter(|reply| reply.is_error));
    assert_fails(one.run(&["secret", "remove", "TOKEN"]), 2, &["no secret TOKEN"]);
}

#[test]
fn a_wrong_or_missing_key_is_an_error_and_changes_nothing() {
    let host = Project::new();
    let (tenant, [right, wrong]) = (Tenant::create(&host, "acme", &[]), ["r", "w"].map(|it| it.repeat(32)));
    let set = |key: &str| with_input(tenant.command(&["secret", "set", "TOKEN"]).env(KEY, key), "value");
    let tools = |key: &str| Output::of(tenant.command(&["tools"]).env(KEY, key));
    assert_fails(set("short"), 2, &[KEY, "fewer than 32"]);
    set(&right).success();
    for (key, why) in [(&*wrong, "does not open"), ("", "key is missing")] {
        assert_fails(set(key), 2, &[KEY, why]);
        assert_fails(tools(key), 2, &[KEY, why]);
    }
    assert!(!host.path(".stagehost/secret.key").exists());
    tools(&right).success();

    tenant.run(&["secret", "remove", "TOKEN"]).success();
    set(&wrong).success();
}

#[test]
fn a_bad_name_or_value_is_refused_without_being_shown() {
    let host = Project::new();
    let tenant = Tenant::create(&host, "acme", &[]);
    let typed_together = tenant.set_secret("TOKEN=a-value", "");
    assert!(typed_together.code == 2 && !typed_together.stderr.contains("a-value"), "{typed_together:?}");
    assert_fails(tenant.set_secret("TOKEN", "\n"), 2, &["1 byte to 64 KiB"]);
    assert_fails(tenant.set_secret("TOKEN", &"x".repeat(70_000)), 2, &["1 byte to 64 KiB"]);
}

#[test]
fn the_local_project_has_stored_secrets_too_and_no_tenant_sees_them() {
    let (host, require) = (Project::with_probe("[secrets]\nTOKEN = {}"), json!({ "name": "TOKEN" }));
    let (tenant, client) = (Tenant::with_probe(&host, "acme", "[secrets]\nTOKEN = {}"), host.serve(&[]));
    with_input(&mut host.command(&["secret", "set", "TOKEN"]), "a-value").success();
    eventually("the secret", || Some(client.call("probe-require", require.clone())).filter(|reply| !reply.is_error));
    tenant.call("probe-require", require).refused(&["TOKEN"]);
}
