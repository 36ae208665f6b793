//! The limits that built-in components set themselves.

use serde_json::{Value, json};

use super::{length, numbered};
use crate::support::{Answer, Mock, Project, assert_says};

#[test]
fn a_page_of_a_collection_has_up_to_a_thousand_rows() {
    let project = Project::new();
    project.write("data/many.json", format!("[{}]", numbered(1_001, r#"{"id": #}"#)));
    let page =
        project.call("json-paginated-read", json!({ "collection": "many", "rows": 5_000, "returns": "page" })).ok();
    assert_eq!(length(&page["page"]), 1_000);
}

#[test]
fn an_answer_that_nests_too_deeply_comes_as_text() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let mock = Mock::start(move |request| {
        Answer::text(200, nested(request.path[1..].parse().unwrap())).header("content-type", "application/json")
    });
    let project = Project::new();
    let client = project.write("connectors/http-request.toml", mock.grant()).serve(&[]);
    let body = |path| client.call("http-get", json!({ "url": mock.url(path) })).ok()["body"].take();
    assert_eq!([body("/32").is_array(), body("/33") == nested(33)], [true; 2]);
}

#[test]
fn a_blobs_path_has_up_to_1024_characters() {
    let (project, mock) = (Project::new(), Mock::start(|_| Answer::text(404, "")));
    project.write(
        ".env",
        format!("AZURE_STORAGE_CONNECTION_STRING=BlobEndpoint={};SharedAccessSignature=sig=a", mock.url("")),
    );
    let download = json!({ "containerName": "lake", "outputFormat": "csv", "blobPath": "p".repeat(1_025) });
    project.call("azure-blob-download", download).refused(&["1 to 1024"]);
}

#[test]
fn a_sync_takes_up_to_20_sources_and_64_mib_and_leaves_out_long_paths() {
    let file = |path: String, size: u64| json!({ "path": path, "type": "blob", "mode": "100644", "sha": "1".repeat(40), "size": size });
    let github = Mock::start(move |request| {
        let tree: Value = match request.path.contains("/large/") {
            true => (0..17).map(|number| file(format!("p/{number}.md"), 4 << 20)).collect(),
            false => json!([file(format!("{}.md", vec!["n".repeat(200); 5].join("/")), 1)]),
        };
        Answer::json(200, json!({ "sha": "2".repeat(40), "tree": tree, "truncated": false }))
    });
    let project = Project::new();
    project.write(".env", format!("GITHUB_API_URL={}", github.url("")));
    for (sources, limit) in [
        (numbered(21, "{ owner = 'acme', repo = 'r#' }"), "more than 20 sources"),
        ("{ owner = 'acme', repo = 'large' }".into(), "limit of 64 MiB"),
        ("{ owner = 'acme', repo = 'deep' }".into(), "no plain path"),
    ] {
        project.write("stagehost.toml", format!("sync = [{sources}]"));
        assert_says(&project.run(&["serve", "--sync-timeout", "120"]).success().stderr, &[limit]);
    }
    assert!(github.received().iter().all(|request| !request.path.contains("/blobs/")));
}

#[test]
fn record_tools_cut_a_long_list_and_refuse_too_many_steps_or_items() {
    let project = Project::new();
    let envelope = "apiVersion: processkit.projectious.work/v2\nkind: Role\nspec: { name: R }";
    std::fs::create_dir(project.path("context")).unwrap();
    for number in 0..1_001 {
        let text = format!("---\n{envelope}\nmetadata: {{ id: ROLE-{number} }}\n---\n");
        std::fs::write(project.path(&format!("context/{number}.md")), text).unwrap();
    }
    let client = project.write(".env", "STAGEHOST_REPOSITORY=github:acme/product").serve(&[]);
    let page = client.call("list_roles", json!({ "limit": 5_000, "with_total": true })).ok();
    assert_eq!((length(&page["items"]), &page["next_offset"]), (1_000, &json!(1_000)));
    let steps = json!({ "title": "Long", "process_definition_artifact": "ART-1", "steps": vec!["Step"; 201] });
    client.call("create_process_instance", steps).refused(&["1 to 200"]);
    client.call("list_repo_issues", json!({ "limit": 1_001 })).refused(&["0 to 1000"]);
}
