//! Paging, errors and links over HTTP, and the gate in front of it.

use serde_json::json;

use super::{API, COMPANY, Lab, NONE, assert_like, each};
use crate::support::{Company, assert_says};

#[test]
fn lists_have_paging_headers_and_absolute_links() {
    let lab = Lab::start();
    for number in 1..=5 {
        lab.ask("qa", "POST /issues", json!({ "title": format!("Bug {number}") })).is(201);
    }
    for filter in ["state=opened", "search=bug"] {
        let page = lab.ask("qa", &format!("GET /issues?{filter}&per_page=2&page=2"), NONE);
        let headers = ["x-page", "x-per-page", "x-prev-page", "x-next-page", "x-total", "x-total-pages"];
        assert_eq!(headers.map(|name| page.header(name)), ["2", "2", "1", "3", "5", "3"], "{filter}");
        let next = format!("{}{API}/projects/acme%2Fproduct/issues?{filter}&per_page=2&page=3", lab.0.origin);
        assert_says(page.header("link"), &[&format!("<{next}>; rel=\"next\"")]);
        assert_eq!(each(&page.body, "iid"), json!([3, 2]));
        let last = lab.0.rest("qa", &next.replace(&lab.0.origin, "GET "), NONE);
        assert_eq!((last.header("x-next-page"), each(&last.body, "iid")), ("", json!([1])));
    }
    assert_eq!(lab.ask("qa", "GET /issues?per_page=1000", NONE).header("x-per-page"), "100");
    assert_eq!(lab.get("/issues?page=9"), json!([]));
}

#[test]
fn links_name_the_host_that_was_asked() {
    let lab = Lab::start();
    let home = format!("{}/acme/product", lab.0.url("gitlab"));
    assert_like(&lab.get(""), json!({ "web_url": home, "http_url_to_repo": format!("{home}.git") }));
    assert_eq!(lab.propose("fix", "Fix")["web_url"], format!("{home}/-/merge_requests/1"));
}

#[test]
fn errors_have_gitlabs_bodies() {
    let lab = Lab::start();
    assert_eq!(lab.ask("qa", "GET /repository/branches/x", NONE).is(404), json!({ "message": "404 Branch Not Found" }));
    assert_eq!(lab.ask("qa", "POST /issues", json!({})).is(400)["error"], "title is missing");
    let too_long = json!({ "message": { "title": ["is too long (maximum is 255 characters)"] } });
    assert_eq!(lab.ask("qa", "POST /issues", json!({ "title": "x".repeat(256) })).is(400), too_long);
    lab.ask("qa", "GET /issues/one", NONE).is(404);
    lab.ask("qa", "GET /wikis", NONE).is(404);
}

#[test]
fn any_text_in_a_path_gets_an_answer_that_is_no_server_error() {
    let lab = Lab::start();
    for text in ["%00", "%C3%BC", "a%2F..%2Fb", "-1", "18446744073709551616", "%2A", "%25", &"x".repeat(3_000)] {
        for path in ["labels", "issues", "releases", "protected_branches", "repository/branches", "repository/tags"] {
            lab.ask("lead", &format!("GET /{path}/{text}"), NONE).is(404);
        }
        for path in
            ["repository/commits/_", "repository/files/_/raw", "repository/tree?path=_", "repository/blobs/_/raw"]
        {
            let answer = lab.ask("lead", &format!("GET /{}", path.replace('_', text)), NONE);
            assert!(matches!(answer.status, 400 | 404), "{path} {}", answer.text);
        }
        lab.api("lead", &format!("GET /projects/{text}"), NONE).is(404);
        assert_eq!(lab.api("lead", &format!("GET /users?username={text}"), NONE).is(200), json!([]));
    }
}

#[test]
fn a_gated_tool_is_gated_as_a_route() {
    let lab = Lab(Company::start(COMPANY, "[gate]\ntools = [\"gitlab_merge_*\", \"gitlab_delete_label\"]"));
    lab.propose("fix", "Fix");
    assert_says(&lab.merge(NONE).is(403).to_string(), &["gitlab_merge_merge_request"]);
    lab.ask("lead", "DELETE /labels/bug", NONE).is(403);
    lab.ask("lead", "DELETE /labels?name=bug", NONE).is(403);
    assert_eq!(lab.get("/merge_requests/1")["state"], "opened");
}

#[test]
fn a_gated_ref_is_not_moved_by_any_route() {
    let lab = Lab(Company::start(COMPANY, "[gate]\nrefs = [\"refs/heads/main\"]"));
    let head = lab.head("main");
    lab.propose("fix", "Fix");
    lab.merge(NONE).is(403);
    lab.act("director", "main", json!([{ "action": "create", "file_path": "a" }])).is(403);
    assert_eq!((lab.head("main"), lab.get("/merge_requests/1")["state"].take()), (head, json!("opened")));
}
