//! Issues, their lists and search, and what every route has in common.

use serde_json::{Value, json};

use super::{Hub, assert_has, assert_refused, each};
use crate::support::assert_says;

fn with_three_issues() -> Hub {
    let hub = Hub::start();
    hub.send("lead", "POST /milestones", json!({ "title": "Spring sale" })).is(201);
    hub.open_issue(
        json!({ "title": "Cart skips an item", "labels": ["bug", "needs triage"], "assignees": ["engineer"] }),
    );
    hub.open_issue(json!({ "title": "Dark mode", "body": "Ask @lead about the cart", "milestone": 1 }));
    hub.send("lead", "POST /issues", json!({ "title": "Slow checkout", "labels": ["bug"] })).is(201);
    hub.send("engineer", "POST /issues/1/comments", json!({ "body": "Off by one" })).is(201);
    hub.send("lead", "PATCH /issues/3", json!({ "state": "closed", "state_reason": "not_planned" })).is(200);
    hub
}

#[test]
fn each_filter_and_sort_of_the_list_is_honoured() {
    let hub = with_three_issues();
    for (query, numbers) in [
        ("", json!([2, 1])),
        ("state=all&direction=asc", json!([1, 2, 3])),
        ("state=closed", json!([3])),
        ("state=all&labels=BUG", json!([3, 1])),
        ("state=all&labels=bug,needs%20triage", json!([1])),
        ("labels=nothing", json!([])),
        ("assignee=engineer", json!([1])),
        ("assignee=none", json!([2])),
        ("state=all&creator=lead", json!([3])),
        ("mentioned=lead", json!([2])),
        ("milestone=1", json!([2])),
        ("milestone=none", json!([1])),
        ("since=2999-01-01T00:00:00Z", json!([])),
        ("sort=comments", json!([1, 2])),
        ("state=all&labels=bug&per_page=1&page=2", json!([1])),
    ] {
        assert_eq!(each(&hub.get(&format!("/issues?{query}")), "/number"), numbers, "{query}");
    }
}

#[test]
fn search_honours_its_qualifiers_and_refuses_others_by_name() {
    let hub = with_three_issues();
    let pull = hub.propose("fix", "a.txt", "a");
    hub.review("lead", &pull, "APPROVE").is(200);
    let search = |query: &str| {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        hub.0.rest("engineer", &format!("GET /services/github/search/issues?q={encoded}"), Value::Null)
    };
    for (query, numbers) in [
        ("CART repo:acme/product", json!([2, 1])),
        ("cart in:title", json!([1])),
        ("cart NOT dark", json!([1])),
        ("\"off by one\"", json!([1])),
        ("nonsense", json!([])),
        ("is:issue -label:bug", json!([2])),
        ("label:\"needs triage\",question", json!([1])),
        ("is:closed reason:\"not planned\"", json!([3])),
        ("assignee:@me", json!([1])),
        ("involves:lead is:issue sort:created-asc", json!([2, 3])),
        ("milestone:\"Spring sale\"", json!([2])),
        ("no:label org:acme", json!([4, 2])),
        ("comments:>0", json!([1])),
        ("created:<2000-01-01", json!([])),
        ("closed:2000-01-01..*", json!([3])),
        ("is:pr is:unmerged base:main review:approved reviewed-by:lead", json!([4])),
        ("is:merged", json!([])),
    ] {
        let found = search(query).is(200);
        assert_eq!(each(&found["items"], "/number"), numbers, "{query}");
        assert_eq!(found["total_count"], numbers.as_array().unwrap().len());
    }
    for (query, named) in [
        ("reactions:>1", "reactions:"),
        ("is:shiny", "is:shiny"),
        ("a OR b", "OR"),
        ("created:soon", "soon"),
        ("repo:acme/nothing", "acme/nothing"),
        ("a in:labels", "in:labels"),
        ("a sort:reactions", "sort:reactions"),
        ("\"open", "quote"),
        (" ", "blank"),
    ] {
        assert_refused(search(query), 422, named);
    }
}

#[test]
fn pages_link_to_each_other_under_the_base_that_was_asked() {
    let hub = with_three_issues();
    for root in ["/services/github", "/services/github/api/v3"] {
        let path = format!("{root}/repos/acme/product/issues");
        let page = hub.0.rest("qa", &format!("GET {path}?state=all&per_page=1&page=2"), Value::Null);
        let link = |page, rel| format!("<{}{path}?state=all&per_page=1&page={page}>; rel=\"{rel}\"", hub.0.origin);
        assert_says(page.header("link"), &[&link(1, "prev"), &link(3, "next"), &link(3, "last")]);
        assert_has(&page.is(200), json!([{ "number": 2, "url": format!("{}{path}/2", hub.0.origin) }]));
    }
    assert_eq!(hub.get("/issues?page=9"), json!([]));
}

#[test]
fn bad_requests_get_githubs_errors_and_use_up_no_number() {
    let hub = Hub::start();
    let blank = hub.send("qa", "POST /issues", json!({ "title": " " })).is(422);
    assert_has(
        &blank,
        json!({
            "message": "Validation Failed", "status": "422", "errors": [{ "field": "title", "code": "missing_field" }],
        }),
    );
    assert_has(&hub.send("qa", "GET /issues/7", Value::Null).is(404), json!({ "message": "Not Found" }));
    assert_has(&hub.send("stranger", "GET /issues", Value::Null).is(401), json!({ "message": "Bad credentials" }));
    for (request, body, named) in [
        ("POST /issues", json!({ "title": "a", "assignees": ["nobody"] }), "nobody"),
        ("POST /issues", json!({ "title": "a", "milestone": 4 }), "milestone"),
        ("POST /issues", json!({ "title": "a", "priority": 1 }), "priority"),
        ("POST /issues", json!({ "title": "a", "body": "x".repeat(65_537) }), "65536"),
        ("GET /issues?type=bug", Value::Null, "type"),
        ("GET /issues?state=shut", Value::Null, "state"),
        ("GET /issues?since=yesterday", Value::Null, "since"),
        ("POST /labels", json!({ "name": "BUG" }), "already_exists"),
        ("POST /labels", json!({ "name": "new", "color": "red" }), "color"),
    ] {
        assert_refused(hub.send("qa", request, body), 422, named);
    }
    assert_eq!(hub.open_issue(json!({ "title": "First" }))["number"], 1);
}

#[test]
fn closing_and_reopening_keep_the_reason_and_the_counts() {
    let hub = with_three_issues();
    let set = |state: &str| hub.send("lead", "PATCH /issues/2", json!({ "state": state })).is(200);
    let closed = json!({
        "state_reason": "completed", "closed_by": { "login": "lead" }, "milestone": { "open_issues": 0,
        "closed_issues": 1 },
    });
    assert_has(&set("closed"), closed);
    assert_eq!(hub.get("")["open_issues_count"], 1);
    assert_has(
        &set("open"),
        json!({ "state_reason": "reopened", "closed_at": null, "milestone": { "open_issues": 1 } }),
    );
    hub.send("lead", "DELETE /issues/comments/1", Value::Null).is(204);
    assert_eq!(hub.get("/issues/1")["comments"], 0);
}

#[test]
fn an_unknown_label_is_created_and_issues_follow_its_renaming_and_deletion() {
    let hub = with_three_issues();
    assert_has(&hub.get("/labels/needs%20triage"), json!({ "color": "ededed", "default": false }));
    hub.send("qa", "PATCH /labels/needs%20triage", json!({ "new_name": "triage" })).is(200);
    hub.send("qa", "DELETE /labels/bug", Value::Null).is(204);
    assert_eq!(each(&hub.get("/issues/1")["labels"], "/name"), json!(["triage"]));
    assert_refused(hub.send("qa", "DELETE /issues/2/labels/triage", Value::Null), 404, "Label does not exist");
}

#[test]
fn only_an_admin_changes_a_repository_and_an_archived_one_is_read_only() {
    let hub = with_three_issues();
    hub.send("engineer", "PATCH ", json!({ "archived": true })).is(403);
    hub.send("lead", "PATCH ", json!({ "archived": true })).is(200);
    assert_refused(hub.send("lead", "POST /issues", json!({ "title": "a" })), 403, "archived");
    assert_refused(hub.try_to_write("lead", "main", ("a", "a"), "a"), 403, "archived");
    assert_eq!(hub.get("/issues/1")["number"], 1);
    hub.send("lead", "PATCH ", json!({ "archived": false, "name": "shop" })).is(200);
    hub.send("qa", "GET ", Value::Null).is(404);
    hub.0.rest("qa", "GET /services/github/repos/ACME/Shop/contents/cart.txt", Value::Null).is(200);
}

#[test]
fn a_long_list_is_filtered_whole_and_a_search_gives_its_first_thousand() {
    let issue = |n| format!("{{ title = \"Fault\", author = \"{}\" }},", if n % 1_000 == 1 { "qa" } else { "lead" });
    let hub = Hub::with(&format!("issues = [{}]", (1..=2_001).map(issue).collect::<String>()), "");
    assert_eq!(each(&hub.get("/issues?creator=qa"), "/number"), json!([2_001, 1_001, 1]));
    let search = |page| hub.0.server.call("github_search_issues", json!({ "q": "fault", "per_page": 1, "page": page }));
    let last = search(1_000).ok();
    assert_has(&last["result"], json!({ "total_count": 2_001, "items": [{ "number": 1_002 }] }));
    assert_says(last["more"].as_str().unwrap(), &["first 1000", "Narrow"]);
    search(1_001).fails(422);
}
