//! The server as an OAuth resource server.

use ring::hmac;
use serde_json::{Value, json};

use super::issuer::{AUDIENCE, Issuer, Key, jwt, now};
use super::server::assert_ends;
use super::{Server, add_tenant, order, run, shop, token};
use crate::support::{assert_says, eventually};

#[test]
fn a_client_finds_the_issuer_from_a_refusal_and_its_jwt_selects_tenant_environment_and_actor() {
    let (project, key) = (shop(), Key::ecdsa());
    add_tenant(&project, "acme");
    run(&project, "env create trial --tenant acme");
    let issuer = Issuer::start(json!([{ "kty": "unheard-of" }, key.public("a")]));
    let claims = "--oauth-tenant-claim https://hub.example/tenant --oauth-env-claim place.env --oauth-scope mcp:use";
    let server = Server::start(&project, &format!("{} {claims}", issuer.flags()));

    let refusal = server.anyone().initialize("/mcp");
    let metadata = "resource_metadata=\"https://hub.example/.well-known/oauth-protected-resource/mcp\"";
    assert_eq!(
        refusal.header("www-authenticate"),
        format!("Bearer realm=\"Stagehost\", {metadata}, scope=\"mcp:use\"")
    );
    for path in ["/mcp", ""] {
        let metadata = server.anyone().ask(&format!("GET /.well-known/oauth-protected-resource{path}")).is(200);
        assert_eq!(
            [&metadata["resource"], &metadata["authorization_servers"]],
            [&json!(AUDIENCE), &json!([issuer.url()])]
        );
    }

    let user = |changes: Value| {
        let mut claims =
            json!({ "https://hub.example/tenant": "Acme", "place": { "env": "trial" }, "scope": "openid mcp:use" });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        server.user(&key.sign("a", &issuer.claims(claims)))
    };
    let session = user(json!({ "aud": ["other", AUDIENCE] })).in_a_session();
    session.call("complete-slice", order("r", "tea")).ok();
    assert_says(&run(&project, "log --json --tenant acme --env trial --run r"), &[r#""actor":"ada""#]);
    let in_the_session = |changes| session.with("authorization", user(changes).header("authorization")).status_on_mcp();
    assert_eq!(in_the_session(json!({ "scope": null, "scp": ["mcp:use"] })), 200);
    assert_eq!(in_the_session(json!({ "sub": "ADA" })), 403);
    session.ask("GET /api/environments").is(403);

    let lacking = user(json!({ "scope": "mcp:user" })).initialize("/mcp");
    assert_eq!(lacking.status, 403);
    assert_says(lacking.header("www-authenticate"), &["insufficient_scope", "scope=\"mcp:use\"", metadata]);
    for changes in [
        json!({ "sub": " Owner" }),
        json!({ "sub": "host" }),
        json!({ "sub": "" }),
        json!({ "sub": null }),
        json!({ "place": null }),
        json!({ "https://hub.example/tenant": null }),
        json!({ "https://hub.example/tenant": "" }),
        json!({ "https://hub.example/tenant": ["acme"] }),
        json!({ "https://hub.example/tenant": "absent" }),
    ] {
        assert_eq!(user(changes.clone()).status_on_mcp(), 403, "{changes}");
    }
    assert_eq!(server.user(&token(&project, "--actor clerk")).status_on_mcp(), 200);
}

#[test]
fn a_jwt_that_is_not_the_issuers_for_this_server_and_for_now_gets_401() {
    let (project, key) = (shop(), Key::ecdsa());
    let shared = json!({ "kid": "shared", "kty": "oct", "k": "c2VjcmV0" });
    let issuer = Issuer::start(json!([key.public("a"), shared]));
    let server = Server::start(&project, &issuer.flags());
    let (sound, signed) = (issuer.claims(json!({})), |changes| key.sign("a", &issuer.claims(changes)));
    let by_secret = |id: &str, secret: &[u8]| {
        let sign = |text: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), text).as_ref().to_vec();
        jwt(&json!({ "alg": "HS256", "kid": id }), &sound, sign)
    };
    let good = signed(json!({}));
    assert_eq!(server.user(&good).status_on_mcp(), 200);
    let wrong = [
        signed(json!({ "aud": "https://hub.example" })),
        signed(json!({ "aud": null })),
        signed(json!({ "iss": "https://other.example" })),
        signed(json!({ "iss": null })),
        signed(json!({ "exp": now() - 10 })),
        signed(json!({ "exp": null })),
        signed(json!({ "nbf": now() + 600 })),
        Key::ecdsa().sign("a", &sound),
        Key::edwards().sign("a", &sound),
        by_secret("shared", b"secret"),
        by_secret("a", key.public("a").to_string().as_bytes()),
        jwt(&json!({ "alg": "none" }), &sound, |_| Vec::new()),
        "actor:ada".to_owned(),
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let damaged = (0..50).map(|_| {
        let place = random.usize(..good.len() - 1);
        let other = ["A", ".", "_"].into_iter().cycle().skip(random.usize(..3)).find(|it| **it != good[place..=place]);
        format!("{}{}{}", &good[..place], other.unwrap(), &good[place + 1..])
    });
    for jwt in wrong.into_iter().chain(damaged) {
        assert_eq!(server.user(&jwt).status_on_mcp(), 401, "{jwt}");
    }
}

#[test]
fn keys_are_fetched_again_when_the_issuer_comes_up_or_rotates_them_and_not_for_each_unknown_one() {
    let (project, old, new) = (shop(), Key::ecdsa(), Key::edwards());
    let issuer = Issuer::start(Value::Null);
    let server = Server::start(&project, &issuer.flags());
    let [before, after] =
        [(&old, "old"), (&new, "new")].map(|(key, id)| server.user(&key.sign(id, &issuer.claims(json!({})))));
    assert_eq!(before.status_on_mcp(), 503);

    *issuer.published.lock().unwrap() = json!([old.public("old")]);
    eventually("the first keys", || (before.status_on_mcp() == 200).then_some(()));
    let stream = before.in_a_session().begin("GET /mcp", "");
    let fetches = || issuer.mock.received().iter().filter(|request| request.path == "/keys").count();
    let (began, earlier) = (std::time::Instant::now(), fetches());
    (0..20).for_each(|_| assert_eq!(after.status_on_mcp(), 401));
    assert!((fetches() - earlier) as u64 <= began.elapsed().as_secs() + 1);

    *issuer.published.lock().unwrap() = json!([new.public("new")]);
    eventually("the new keys", || (after.status_on_mcp() == 200).then_some(()));
    assert_eq!(before.status_on_mcp(), 401);
    assert_ends(stream);
}

/// ring makes no RSA keys, so the file has a public key and JWTs that OpenSSL signed with its private one.
#[test]
fn jwts_that_are_signed_with_rsa_are_taken() {
    let (project, signed) = (shop(), serde_json::from_str::<Value>(include_str!("rsa.json")).unwrap());
    let issuer = Issuer::start(json!([signed["key"]]));
    let keys = issuer.mock.url("/keys");
    let server = Server::start(
        &project,
        &format!("--oauth-issuer https://issuer.example --oauth-audience hub --oauth-jwks-url {keys}"),
    );
    for (algorithm, jwt) in signed["jwts"].as_object().unwrap() {
        assert_eq!(server.user(jwt.as_str().unwrap()).ask("GET /api/me").is(200)["actor"], "ada", "{algorithm}");
    }
}

#[test]
fn settings_that_would_let_keys_be_swapped_are_refused() {
    let project = shop();
    let cases: [(&[&str], &str); 3] = [
        (&["--oauth-issuer", "http://issuer.example"], "not an https URL"),
        (
            &["--oauth-issuer", "https://issuer.example", "--oauth-jwks-url", "http://issuer.example/keys"],
            "--oauth-jwks-url",
        ),
        (&["--oauth-audience", "hub"], "--oauth-issuer"),
    ];
    for (flags, why) in cases {
        let output = project.run(&[&["serve", "--http", "0"], flags].concat());
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &[why]);
    }
}
