use serde_json::json;

use super::{Tenant, assert_fails, is_on_disk, set_policy};
use crate::support::{Project, assert_says, eventually};

#[test]
fn tenants_are_made_listed_and_named_with_care() {
    let host = Project::new();
    assert_eq!(host.run(&["tenant", "list", "--json"]).success().json(), json!([]));
    host.run(&["tenant", "create", " Acme ", "--calls", "600", "--storage", "1GiB"]).success();
    assert_says(&host.run(&["tenant", "list"]).success().stdout, &["acme", "calls 600", "storage 1GiB"]);
    assert_fails(host.run(&["tenant", "create", "acme"]), 2, &["already"]);
    assert_fails(host.run(&["tenant", "create", "../acme"]), 2, &["cannot be the name of a tenant"]);
    assert_fails(host.run(&["tenant", "quota", "acme", "--memory", "12"]), 2, &["no unit"]);
    assert_fails(host.run(&["tenant", "quota", "acme", "--calls", "many"]), 2, &["whole number"]);
    let changed = host.run(&["tenant", "quota", "ACME", "--calls", "default", "--json"]).success().json();
    assert_eq!((&changed["quotas"]["calls"], &changed["quotas"]["storage"]), (&json!(null), &json!("1GiB")));
    for command in [&["tools"][..], &["log"], &["env", "list"], &["run", "list"], &["secret", "list"], &["deploy"]] {
        assert_fails(host.run(&[command, &["--tenant", "nobody"]].concat()), 2, &["no tenant \"nobody\""]);
    }
    assert_fails(host.run(&["connector", "remove", "json", "--tenant", "acme"]), 2, &["Leave out --tenant"]);
}

#[test]
fn tenants_with_the_same_project_share_no_state() {
    let host = Project::new();
    let [one, other] = ["one", "other"].map(|name| Tenant::with_probe(&host, name, ""));
    let count = |tenant: &Tenant| tenant.call("probe-count", json!({ "key": "visits" })).ok();
    let first = count(&one);
    assert_ne!(count(&one), first);
    assert_eq!(count(&other), first);
    one.run(&["env", "create", "staging"]).success();
    assert_fails(other.run(&["env", "create", "copy", "--from", "staging"]), 2, &["no environment"]);
    assert_fails(host.run(&["tools", "--env", "staging"]), 2, &["no environment"]);
}

#[test]
fn a_deleted_tenant_stops_being_served_and_its_name_inherits_nothing() {
    let host = Project::new().on_sqlite();
    let tenant = Tenant::with_probe(&host, "acme", "");
    tenant.set_secret("TOKEN", "a-value").success();
    tenant.run(&["env", "create", "staging"]).success();
    set_policy(&host, "preopens = true", &["--tenant", "acme"]).success();
    let client = tenant.serve();
    client.call("probe-count", json!({ "key": "a-telling-key" })).ok();
    assert!(is_on_disk(&host, "a-telling-key"));

    host.run(&["tenant", "delete", "acme"]).success();
    let again = Tenant::create(&host, "acme", &[]);
    let refusal = eventually("a refusal", || Some(client.call("probe-echo", json!({}))).filter(|it| it.is_error));
    refusal.refused(&["deleted"]);
    assert!(!again.run(&["tools"]).success().stdout.contains("probe"));
    assert_eq!(again.run(&["secret", "list", "--json"]).json(), json!([]));
    assert_eq!(again.run(&["deploy", "--history", "--json"]).json(), json!([]));
    assert_eq!(again.run(&["tenant", "policy", "--json"]).json()["preopens"], false);
    assert_eq!((&again.usage()["calls"], &again.usage()["environments"]), (&json!(0), &json!(1)));
    drop(client);
    host.run(&["tenant", "delete", "acme"]).success();
    assert!(!is_on_disk(&host, "a-telling-key"));
}
