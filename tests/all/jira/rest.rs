use serde_json::{Value, json};

use super::{Jira, each, refused, task};

/// Every `self` link in a reply.
fn links(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(links).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(links).chain(value["self"].as_str().map(str::to_owned)).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_link_leads_back_here_in_the_version_that_was_asked() {
    let jira = Jira::start();
    let (other, sprint) = (jira.create(json!({})), jira.sprint("One"));
    let update = json!({
        "comment": [{ "add": { "body": "Hello" } }],
        "worklog": [{ "add": { "timeSpent": "1h" } }],
        "issuelinks": [{ "add": { "type": { "id": "10000" }, "outwardIssue": { "key": other } } }],
    });
    let (fields, properties) = (task(json!({ "customfield_10020": sprint })), json!([{ "key": "a b", "value": 1 }]));
    let issue = json!({ "fields": fields, "update": update, "properties": properties, "transition": { "id": "31" } });
    jira.send("POST api/2/issue", issue).is(201);
    let base = format!("{}/rest/", jira.0.url("jira"));
    for version in ["api/2", "api/3"] {
        let replies = ["issue/PROD-2?expand=transitions", "issue/PROD-2/properties"]
            .map(|it| jira.get(&format!("{version}/{it}")));
        let found: std::collections::BTreeSet<_> = replies.iter().flat_map(links).collect();
        assert!(found.len() >= 15, "{found:?}");
        for link in found {
            let path = link.strip_prefix(&base).unwrap();
            assert!(path.starts_with(version) || path.starts_with("agile/1.0"), "{link}");
            assert!(jira.get(path).is_object());
        }
    }
}

#[test]
fn the_lists_that_clients_look_things_up_in_are_there() {
    let jira = Jira::start();
    jira.create(json!({}));
    for (path, list, field, wanted) in [
        ("status", "", "/name", "To Do In Progress Done Review Shipped"),
        ("statuscategory", "", "/key", "new indeterminate done"),
        ("project/OPS/statuses", "/0/statuses", "/name", "To Do Review Shipped"),
        ("resolution", "", "/id", "10000 10001 10002 10003"),
        ("issueLinkType", "/issueLinkTypes", "/name", "Blocks Clones Duplicate Relates"),
        ("project", "", "/key", "OPS PROD"),
        ("project/search?orderBy=-key&keys=ops&keys=prod", "/values", "/key", "PROD OPS"),
        ("user/search?query=ACME", "", "/accountId", "engineer"),
        ("user/assignable/search?project=PROD&startAt=2", "", "/accountId", "engineer qa"),
        ("issue/createmeta/PROD/issuetypes?maxResults=2", "/issueTypes", "/name", "Epic Story"),
        ("issue/createmeta/PROD/issuetypes/10003?maxResults=2", "/fields", "/required", "true false"),
        (
            "issue/createmeta?projectKeys=OPS&issuetypeNames=Bug,Subtask&expand=projects.issuetypes.fields",
            "/projects/0/issuetypes",
            "/fields/parent/required",
            "false true",
        ),
        ("issue/PROD-1/editmeta", "/fields/labels/operations", "", "add set remove"),
        (
            "issue/PROD-1/transitions?expand=transitions.fields",
            "/transitions",
            "/fields/resolution/name",
            "- Resolution",
        ),
    ] {
        assert_eq!(each(jira.get(&format!("api/3/{path}")).pointer(list).unwrap(), field), wanted, "{path}");
    }
}

#[test]
fn fields_chooses_what_an_issue_shows() {
    let jira = Jira::start();
    jira.create(json!({}));
    let names =
        |issue: &Value| issue["fields"].as_object().map_or(Vec::new(), |fields| fields.keys().cloned().collect());
    assert_eq!(
        names(&jira.get("api/3/issue/PROD-1?fields=status,summary&fields=labels")),
        ["summary", "status", "labels"]
    );
    assert_eq!(
        names(&jira.get("api/3/issue/PROD-1")).len() - 1,
        names(&jira.get("api/3/issue/PROD-1?fields=-comment")).len()
    );
    assert_eq!(jira.get("api/3/issue/PROD-1?fields=duedate&expand=names")["names"], json!({ "duedate": "Due date" }));
    assert!(names(&jira.get("api/3/search/jql?jql=project%3DPROD")["issues"][0]).is_empty());
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let jira = Jira::start();
    jira.create(json!({}));
    for (path, status, said) in [
        ("api/3/issue/PROD-1?fields=colour", 400, "'colour' does not exist"),
        ("api/3/issue/PROD-1?expand=renderedFields", 400, "renderedFields"),
        ("api/3/project/search?status=archived", 400, "status is not supported"),
        ("api/3/search/jql?jql=order+by+key", 400, "Unbounded"),
        ("api/3/search/jql?jql=project%3DPROD&startAt=1", 400, "startAt"),
        ("api/3/search?maxResults=many", 400, "maxResults"),
        ("agile/1.0/board/1/sprint?state=open", 400, "'open'"),
        ("api/3/issue/PROD-2", 404, "Issue does not exist"),
        ("api/3/issue/PROD-1%2F..", 404, "Issue does not exist"),
        ("api/3/dashboard", 404, "no route"),
    ] {
        refused(jira.send(&format!("GET {path}"), Value::Null), status, said);
    }
    refused(jira.try_create(json!({ "description": "a".repeat(4 << 20) })), 413, "larger than");
}

#[test]
fn a_bulk_request_creates_what_it_can_and_pages_follow_on() {
    let jira = Jira::start();
    let requests = ["One", "", "Two"].map(|summary| json!({ "fields": task(json!({ "summary": summary })) }));
    let answer = jira.send("POST api/2/issue/bulk", json!({ "issueUpdates": requests })).is(201);
    assert_eq!(
        (each(&answer["issues"], "/key"), each(&answer["errors"], "/failedElementNumber")),
        ("PROD-1 PROD-2".into(), "1".into())
    );

    let first = jira.get("agile/1.0/board?maxResults=1");
    let second = jira.get(first["nextPage"].as_str().unwrap().split_once("/rest/").unwrap().1);
    assert_eq!(each(&json!([first, second]), "/isLast"), "false true");
    assert_eq!(jira.get("api/2/search?maxResults=1000")["maxResults"], 100);
    assert_eq!(
        jira.get("api/2/search?maxResults=0"),
        json!({ "startAt": 0, "maxResults": 0, "total": 2, "issues": [] })
    );
}
