//! `get-github-methods`, as an agent calls it.

use serde_json::json;

use super::github::{GitHub, sha};
use super::{ASK, GRANT, slice, synced_project};
use crate::support::Project;

const TOOL: &str = "get-github-methods";

#[test]
fn without_a_source_the_list_is_empty_and_says_how_to_name_one() {
    let (project, github) = (Project::new(), GitHub::start());
    let listing = project.write(".env", github.variable()).call(TOOL, json!({})).ok();
    assert_eq!(listing["files"], json!([]));
    assert!(listing["message"].as_str().unwrap().contains("[[sync]]"));
    assert!(github.requests().is_empty());
}

#[test]
fn contents_are_those_that_were_listed_even_after_a_push() {
    let (project, github) = synced_project();
    let client = project.serve(&["--no-sync"]);
    let (files, text) = (client.call(TOOL, json!({})).ok()["files"].take(), slice("ask", "First."));
    let first =
        json!({ "process": "leave", "path": ASK, "sha": sha(&text), "size": text.len(), "repository": "acme/methods" });
    assert_eq!((&files[0], &files[1]["path"], files.get(2)), (&first, &json!(GRANT), None));

    github.push(&format!("models/{ASK}"), slice("ask", "Second."));
    let batch = client.call(TOOL, json!({ "shas": [sha(&text).to_uppercase()] })).ok();
    assert_eq!(batch, json!({ "contents": [{ "sha": sha(&text), "text": text }], "remaining": [] }));
    assert!(!project.path("skills").exists());
}

#[test]
fn a_batch_ends_once_it_is_full_and_says_what_remains() {
    let (project, github) = synced_project();
    let large = "x".repeat(1 << 20);
    github.push("models/leave/large.md", &large).push("models/leave/small.md", "small");
    let batch = project.call(TOOL, json!({ "shas": [sha(&large), sha("small")] })).ok();
    assert_eq!((batch["contents"].as_array().unwrap().len(), &batch["remaining"]), (1, &json!([sha("small")])));
}

#[test]
fn only_shas_in_the_configured_repositories_can_be_asked_for() {
    let (project, github) = synced_project();
    let client = project.serve(&["--no-sync"]);
    client
        .call(TOOL, json!({ "repository": "acme/payroll", "shas": [sha("")] }))
        .refused(&["`repository`", "acme/methods"]);
    client.call(TOOL, json!({ "shas": [sha(""), "../../issues"] })).refused(&["`shas[1]`"]);
    client.call(TOOL, json!({ "shas": vec![sha(""); 21] })).refused(&["more than 20"]);
    assert!(github.requests().is_empty());
}
