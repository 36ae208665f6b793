//! HTTP grants, by the `http` import and by `wasi:http`.

use std::net::ToSocketAddrs;

use serde_json::json;

use super::{Both, offered_grant, with_both, with_foreign};
use crate::support::{Answer, Client, Mock};

fn hello() -> Mock {
    Mock::start(|_| Answer::text(200, "hello"))
}

fn send_both_ways(client: &Client, method: &str, url: &str) -> Both {
    let ours = client.call(&format!("probe-{}", method.to_lowercase()), json!({ "url": url }));
    Both([ours, client.call("fetch", json!({ "url": url, "method": method }))])
}

#[test]
fn a_rule_covers_one_scheme_host_and_port() {
    let (granted, other) = (hello(), hello());
    let project = with_both(&granted.grant());
    let client = project.serve(&[]);
    let [ours, wasi] = send_both_ways(&client, "GET", &granted.url("/a?b=c")).ok();
    assert_eq!((&ours["body"], &wasi["ok"]), (&json!("hello"), &json!("200 hello")));
    let (https, by_name) = (granted.url("").replace("http:", "https:"), format!("http://localhost:{}", granted.port));
    for origin in [other.url(""), https, by_name] {
        send_both_ways(&client, "GET", &format!("{origin}/")).refused(&[&format!("may not reach {origin}.")]);
    }
    client.call("fetch", json!({ "url": other.url("/") })).refused(&["HttpRequestDenied"]);
    assert_eq!(granted.received().iter().map(|it| &*it.path).collect::<Vec<_>>(), ["/a?b=c"; 2]);
    assert!(other.received().is_empty());
}

#[test]
fn methods_and_path_prefixes_narrow_a_rule_and_deny_wins() {
    let mock = hello();
    let (url, path) = (mock.url(""), |path: &str| mock.url(path));
    let allow = format!("allow = [\"GET {url}/v1\", \"get, put {url}/notes/*\"]");
    let project = with_both(&format!("[http]\n{allow}\ndeny = [\"{url}/v1/admin\"]"));
    let client = project.serve(&[]);
    for (method, url) in [("GET", path("/v1")), ("GET", path("/v1/a?b")), ("PUT", path("/notes/1"))] {
        send_both_ways(&client, method, &url).ok();
    }
    for (method, url) in [("POST", path("/v1/a")), ("GET", path("/v10")), ("PUT", path("/notes/../v1"))] {
        send_both_ways(&client, method, &url).refused(&[&format!("may not send {method} to")]);
    }
    for url in [path("/v1/admin"), path("/v1/%41dmin/users"), path("/v1/a/..%2Fadmin")] {
        send_both_ways(&client, "GET", &url).refused(&["its grants deny it with"]);
    }
    let overridden = json!({ "url": path("/v1"), "header": "X-HTTP-Method-Override: DELETE" });
    client.call("fetch", overridden).refused(&["may not send DELETE"]);
    assert_eq!(mock.received().len(), 6);

    let (file, lines) = offered_grant(&client.call("probe-post", json!({ "url": path("/v1/a b") })));
    project.write(&file, lines).call("probe-post", json!({ "url": path("/v1/a b") })).ok();
}

#[test]
fn a_wildcard_covers_subdomains_and_ports_but_not_the_parent() {
    let mock = hello();
    let project = with_both("[http]\nallow = [\"http://*.shop.localhost:*\"]\ndeny = [\"*://admin.shop.localhost:*\"]");
    let (client, url) = (project.serve(&[]), |host: &str| format!("http://{host}.localhost:{}/", mock.port));
    for host in ["api.shop", "A.B.Shop"] {
        send_both_ways(&client, "GET", &url(host)).ok();
    }
    for host in ["shop", "workshop", "admin.shop"] {
        send_both_ways(&client, "GET", &url(host)).refused(&["may not reach"]);
    }
    assert_eq!(mock.received().len(), 4);
    assert_eq!(mock.received()[0].header("host"), Some(&*format!("api.shop.localhost:{}", mock.port)));
}

#[test]
fn a_rule_can_follow_a_variable() {
    let (granted, other) = (hello(), hello());
    let project = with_both("[http]\nallow = [\"${SHOP_URL}\"]\n[variables]\nSHOP_URL = {}");
    let client = project.write(".env", format!("SHOP_URL={}\n", granted.url("/api"))).serve(&[]);
    send_both_ways(&client, "GET", &granted.url("/a")).ok();
    send_both_ways(&client, "GET", &other.url("/a")).refused(&["may not reach"]);
}

#[test]
fn a_denied_range_holds_for_the_address_that_a_name_leads_to() {
    let mock = hello();
    let project = with_both("[http]\nallow = [\"http://localhost:*\"]\ndeny = [\"127.0.0.0/8\", \"::1/128\"]");
    let replies = send_both_ways(&project.serve(&[]), "GET", &format!("http://localhost:{}/", mock.port));
    replies.refused(&["leads to 127.0.0.1", "deny with \"127.0.0.0/8\""]);
    assert!(mock.received().is_empty());
}

#[test]
fn a_granted_name_does_not_lead_to_a_local_address_that_is_not_granted() {
    let hosts = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let lines = hosts.lines().filter_map(|line| line.split('#').next()?.strip_prefix("127.0.0.1"));
    let mut names = lines.filter(|rest| rest.starts_with(char::is_whitespace)).flat_map(str::split_whitespace);
    let is_loopback = |name: &str| (name, 0).to_socket_addrs().is_ok_and(|mut all| all.all(|it| it.ip().is_loopback()));
    let Some(name) = names.find(|name| !name.ends_with("localhost") && is_loopback(name)) else {
        return eprintln!("skipped: /etc/hosts has no other name for 127.0.0.1");
    };
    let mock = hello();
    let origin = format!("http://{name}:{}", mock.port);
    let project = with_both(&format!("[http]\nallow = [\"{origin}\"]"));
    let replies = send_both_ways(&project.serve(&[]), "GET", &format!("{origin}/"));
    replies.refused(&["that name leads to", "not a public address"]);
    assert!(mock.received().is_empty());

    project.write("connectors/probe.toml", format!("[http]\nallow = [\"{origin}\", \"{}\"]", mock.url("")));
    assert_eq!(project.call("probe-get", json!({ "url": origin })).ok()["body"], "hello");
}

#[test]
fn wasi_http_carries_headers_and_large_bodies_both_ways() {
    let mock = Mock::start(|request| Answer::text(201, request.body.to_uppercase()));
    let (project, body) = (with_foreign(&mock.grant()), "abcdefghij".repeat(200_000));
    let request = json!({ "url": mock.url("/"), "method": "POST", "body": body, "header": "X-Note: kept" });
    let answer = project.serve(&[]).call("fetch", request).ok();
    assert!(answer["ok"] == format!("201 {}", body.to_uppercase()));
    assert_eq!(mock.received()[0].header("x-note"), Some("kept"));
}
