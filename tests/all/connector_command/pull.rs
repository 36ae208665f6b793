//! Pulls from a stand-in, for what a real registry will not do.

use serde_json::json;

use super::artifact::{Artifact, POLICY_TYPE};
use super::*;
use crate::support::{Answer, Mock, Received, guest};

fn component() -> Artifact {
    Artifact::of(&[("application/wasm", &guest("probe"))])
}

fn serve(artifact: &Artifact, request: &Received) -> Answer {
    match artifact.blobs.iter().find(|(digest, _)| request.path.ends_with(digest)) {
        Some((_, bytes)) => Answer::text(200, bytes.clone()),
        None if request.path.contains("/manifests/") => Answer::json(200, artifact.manifest.clone()),
        None => Answer::text(200, ""),
    }
}

fn reference(registry: &Mock) -> String {
    format!("oci://127.0.0.1:{}/acme/probe:1", registry.port)
}

#[test]
fn an_artifact_that_is_not_what_it_claims_installs_nothing() {
    let changed = |change: fn(&mut Artifact)| {
        let mut artifact = component();
        change(&mut artifact);
        artifact
    };
    let mut tampered_policy = Artifact::of(&[("application/wasm", &guest("probe")), (POLICY_TYPE, POLICY.as_bytes())]);
    tampered_policy.blobs[1].1 = POLICY.replace(".com", ".org").into();
    for (artifact, cause) in [
        (changed(|it| it.blobs[0].1[100] ^= 1), "does not match its digest"),
        (changed(|it| it.blobs[0].1.push(0)), "too long"),
        (tampered_policy, "does not match its digest"),
        (changed(|it| it.manifest["layers"][0]["size"] = json!((128 << 20) + 1)), "128 MiB"),
        (changed(|it| it.manifest["layers"][0]["size"] = json!(-1)), "-1 bytes"),
        (changed(|it| it.manifest["layers"][0]["size"] = json!(100 << 20)), "shorter"),
        (Artifact::of(&[("application/wasm", b"#!/bin/sh")]), "component"),
        (Artifact::of(&[("application/vnd.oci.image.layer.v1.tar", b"a")]), "not a WebAssembly artifact"),
        (Artifact::of(&[("application/wasm", b"a"), ("application/wasm", b"b")]), "several layers"),
    ] {
        let (project, registry) = (Project::new(), Mock::start(move |request| serve(&artifact, request)));
        assert_bad_input(&add(&project, &[&reference(&registry), "--grant"]), &[&reference(&registry), cause]);
        assert_eq!(installed(&project), [""; 0]);
    }
}

#[test]
fn a_manifest_other_than_the_digest_asked_for_is_refused() {
    let (project, artifact) = (Project::new(), component());
    let registry = Mock::start(move |request| serve(&artifact, request));
    let pinned = format!("{}@{}", reference(&registry), digest(b"another"));
    assert_bad_input(&add(&project, &[&pinned]), &["does not match its digest"]);
}

#[test]
fn a_token_is_fetched_and_an_index_is_followed_to_its_wasm_entry() {
    let artifact = component();
    let entry = |architecture: &str, digest: String| {
        let platform = json!({ "architecture": architecture, "os": "linux" });
        json!({ "mediaType": artifact::MANIFEST_TYPE, "digest": digest, "size": 1, "platform": platform })
    };
    let index = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.index.v1+json",
        "manifests": [entry("amd64", digest(b"native")), entry("wasm", artifact.digest())],
    });
    let registry = Mock::start(move |request| match request.header("authorization") {
        _ if request.path.starts_with("/token") => Answer::json(200, json!({ "token": "for-anyone" })),
        Some("Bearer for-anyone") if request.path.ends_with("/manifests/1") => Answer::json(200, index.clone()),
        Some("Bearer for-anyone") => serve(&artifact, request),
        _ => {
            let challenge = format!("Bearer realm=\"http://{}/token\"", request.header("host").unwrap());
            Answer::text(401, "").header("www-authenticate", &challenge)
        }
    });
    let report = add(&Project::new(), &[&reference(&registry), "--json"]).success().json();
    assert_eq!((&report["name"], &report["digest"]), (&json!("probe"), &json!(digest(&guest("probe")))));
}

#[test]
fn a_registry_on_loopback_is_not_reached_through_a_proxy() {
    let (project, artifact) = (Project::new(), component());
    let (registry, proxy) = (Mock::start(move |request| serve(&artifact, request)), Mock::start(|_| Answer::HangUp));
    Output::of(project.command(&["connector", "add", &reference(&registry)]).env("HTTP_PROXY", proxy.url("")))
        .success();
    assert!(proxy.received().is_empty());
    assert!(registry.received().iter().all(|request| request.path.starts_with("/v2/")));
}

#[test]
fn a_registrys_error_is_short_and_cannot_drive_the_terminal() {
    let registry = Mock::start(|_| Answer::text(500, format!("\x1b[2Jbroken\r\n{}", "x".repeat(100_000))));
    let output = add(&Project::new(), &[&reference(&registry)]);
    assert_bad_input(&output, &["500", "broken"]);
    assert_cannot_drive_a_terminal(&output);
    assert!(output.stderr.len() < 2_000);
}
