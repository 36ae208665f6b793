use std::net::IpAddr;

use serde_json::json;

use super::{Grants, HostRule, Target, Verdict};
use crate::Variables;

fn grants(allow: &[&str], deny: &[&str]) -> Grants {
    serde_json::from_value(json!({ "http": { "allow": allow, "deny": deny } })).unwrap()
}

fn target(request: &str) -> Target {
    let (method, url) = request.split_once(' ').unwrap_or(("GET", request));
    Target { method: method.into(), url: url.parse().unwrap() }
}

fn allows(grants: &Grants, request: &str) -> bool {
    grants.judge(&target(request), &Variables::default()) == Verdict::Allowed
}

#[test]
fn a_rule_covers_what_it_names_and_nothing_like_it() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        (
            "HTTPS://API.example.com/",
            &["https://api.example.com/a?b", "POST https://API.EXAMPLE.com:443", "https://api.example.com./"],
            &["http://api.example.com", "https://api.example.com:444", "https://api.example.com@evil.test"],
        ),
        (
            "https://*.example.com",
            &["https://a.example.com", "https://a.b.example.com"],
            &["https://example.com", "https://badexample.com", "https://a.example.com.evil.test"],
        ),
        (
            "http://127.0.0.1:*",
            &["http://127.0.0.1", "http://127.1:9", "http://[::ffff:127.0.0.1]"],
            &["http://localhost"],
        ),
        ("*", &["http://a.test:9", "https://127.0.0.1"], &["http://169.254.1.1", "http://[fe80::1]"]),
        ("*://[::1]:8080", &["http://[::1]:8080", "https://[::1]:8080"], &["http://[::1]"]),
        ("10.0.0.0/8", &["http://10.1.2.3:9", "https://10.0.0.1"], &["http://11.0.0.1", "http://ten.test"]),
        ("https://bücher.example", &["https://xn--bcher-kva.example"], &["https://bucher.example"]),
        (
            "get, head https://a.test/v1/",
            &["https://a.test/v1", "HEAD https://a.test/v1/x?up=..", "https://a.test/x/../v1/y"],
            &["POST https://a.test/v1", "https://a.test/v10", "https://a.test/v1/%2e%2e/x", "https://a.test/v1/..%2Fx"],
        ),
    ];
    for (rule, covered, not_covered) in cases {
        let grants = grants(&[rule], &[]);
        covered.iter().for_each(|request| assert!(allows(&grants, request), "{rule} should cover {request}"));
        not_covered.iter().for_each(|request| assert!(!allows(&grants, request), "{rule} should not cover {request}"));
    }
}

#[test]
fn a_denied_path_is_denied_however_it_is_spelled() {
    let grants = grants(&["https://a.test"], &["https://a.test/admin"]);
    for path in ["/admin", "/ADMIN/x", "//admin", "/%61dmin", "/admin;x", "/x/..%2fadmin"] {
        assert!(!allows(&grants, &format!("https://a.test{path}")), "{path}");
    }
    assert!(allows(&grants, "https://a.test/administration"));
}

#[test]
fn a_name_leads_only_to_addresses_that_are_public_or_granted() {
    let may_connect = |allow: &[&str], deny: &[&str], url: &str, address: &str| {
        let (grants, address) = (grants(allow, deny), address.parse::<IpAddr>().unwrap());
        grants.judge_address(&target(url), address, &Variables::default()) == Verdict::Allowed
    };
    let (plain, tls) = ("http://a.test", "https://a.test");
    for address in ["127.0.0.1", "0.0.0.0", "169.254.1.1", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "fe80::1"] {
        assert!(!may_connect(&[plain], &[], plain, address) && !may_connect(&[tls], &[], tls, address), "{address}");
    }
    for address in ["10.0.0.5", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd00::1"] {
        assert!(!may_connect(&[plain], &[], plain, address) && may_connect(&[tls], &[], tls, address), "{address}");
    }
    assert!(may_connect(&[plain], &[], plain, "203.0.113.7"));
    assert!(!may_connect(&[plain], &["203.0.113.0/24"], plain, "203.0.113.7"));
    assert!(may_connect(&[plain, "10.0.0.0/8"], &[], plain, "10.0.0.5"));
    assert!(may_connect(&["http://localhost"], &[], "http://localhost", "127.0.0.1"));
}

#[test]
fn what_is_no_rule_is_refused_with_an_example() {
    for text in ["api.example.com", "ftp://a.test", "https://a.*.test", "https://a.test:x", "https://u@a.test", ""] {
        let error = HostRule::try_from(text.to_owned()).unwrap_err();
        assert!(error.contains("https://api.example.com"), "{text}: {error}");
    }
}

#[test]
fn any_text_is_refused_or_survives_being_stored() {
    let parts = ["https://", "*://", "*", ".", "a", "ü", ":", "80", "/", " ", "GET", ",", "[::1]", "${", "}", "%", "@"];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..7)).map(|_| random.choice(parts).unwrap()).collect();
        if let Ok(rule) = HostRule::try_from(text) {
            assert_eq!(serde_json::from_value::<HostRule>(json!(rule)).unwrap(), rule);
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
