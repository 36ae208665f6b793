//! How much a process may hold, and how much its tools give at once.

use serde_json::json;

use super::{assert_fails, length, numbered};
use crate::support::{Answer, Mock, Project, assert_says};

#[test]
fn a_slice_or_an_example_with_too_much_in_it_is_reported_with_the_limit() {
    let (project, many) = (Project::new(), |item| numbered(201, item));
    let cases = [
        (format!("facts: {{ {} }}", many("f#: text")), "more than 200 facts"),
        (format!("external: {{ {} }}", many("e#: {}")), "more than 200 external events"),
        (format!("scenarios: [{}]", many("{ when: false }")), "more than 200 scenarios"),
        (format!("then: [{}]", many("e#")), "more than 200 events in then"),
        (format!("given: [{}]", many("e#")), "more than 200 items in given"),
        (format!("given: [{{ any: [{}] }}]", many("e#")), "more than 200 events in any"),
        (format!("not-by: [{}]", many("go")), "more than 200 slices in not-by"),
        (format!("given: e\nallowed-tools: [{}]", many("t#")), "more than 200 allowed tools"),
        (format!("given: e\nallowed-tools: '*'\nguards: {{ {} }}", many("t#: true")), "more than 200 guards"),
        ("jobs: { tool: json-read, retries: 21 }".into(), "from 0 to 20"),
        (format!("then: {}", "e".repeat(129)), "up to 128 bytes"),
        (format!("scenarios: {{ when: \"'a'.matches('{}')\" }}", "a".repeat(1_025)), "longer than 1024 bytes"),
        ("given: e\ndeadline: { after: 15300w, then: late }".into(), "up to 292 years"),
    ];
    for (number, (keys, _)) in cases.iter().enumerate() {
        project.slice(&format!("p{number}/go"), &format!("role: any\n{keys}"));
    }
    let (examples, steps) = (numbered(501, "{ name: e#, steps: [] }"), numbered(501, "{ advance: 1s }"));
    let answers = numbered(501, "{ tool: t#, result: 1 }");
    project
        .slice("tested/go", "role: any")
        .write("skills/tested/examples/a.yaml", format!("version: 1\nexamples: [{examples}]"));
    project.write(
        "skills/tested/examples/b.yaml",
        format!("version: 1\nanswers: [{answers}]\nexamples: [{{ name: e, steps: [{steps}] }}]"),
    );
    let of_examples = ["more than 500 examples", "more than 500 steps", "more than 500 answers"];
    assert_fails(&project, &["check"], &[&cases.map(|(_, limit)| limit)[..], &of_examples].concat());
}

#[test]
fn check_says_where_a_slice_has_more_cases_than_it_tries() {
    let (project, facts) = (Project::new(), numbered(13, "f#: boolean"));
    let all = numbered(13, "f#").replace(',', " &&");
    project.slice(
        "wide/go",
        &format!("role: any\nfacts: {{ {facts} }}\nscenarios: [{{ when: {all}, then: a }}, {{ then: b }}]"),
    );
    assert_says(&project.run(&["check", "--json"]).json()["notes"].to_string(), &["wide/go", "too many cases"]);
}

#[test]
fn a_long_name_in_an_argument_is_refused() {
    let project = Project::new();
    let client = project.slice("shop/go", "role: any").serve(&[]);
    client.complete("r", &"s".repeat(301), json!({})).refused(&["sliceId", "300 bytes"]);
    client.call("register-agent", json!({ "username": "ann", "testMode": true })).ok();
    let skill = json!({ "name": "n".repeat(201), "markdown": "Text." });
    client.call("register-skills", json!({ "skills": [skill] })).refused(&["1 to 200"]);
}

#[test]
fn start_workflow_shows_200_starts() {
    let project = Project::new();
    for number in 0..201 {
        project.slice(&format!("p{number}/go"), "role: any");
    }
    assert_eq!(length(&project.call("start-workflow", json!({})).ok()["starts"]), 200);
}

#[test]
fn a_search_for_tools_gives_a_hundred_at_a_time() {
    let project = Project::new();
    let names = Vec::from_iter((0..101).map(|number| format!("count{number}")));
    let wasm = crate::sandbox::assembled::returning(1, &Vec::from_iter(names.iter().map(String::as_str)));
    let client = project.connector("many", &wasm, "").serve(&["--compact"]);
    let found = client.call("search-tools", json!({ "server": "many", "limit": 500 })).ok();
    assert_eq!((length(&found["tools"]), &found["nextSkip"]), (100, &json!(100)));
}

#[test]
fn a_page_of_todos_ends_at_a_thousand() {
    let project = Project::new();
    project.slice("wide/start", "role: any\nthen: started");
    for number in 0..334 {
        project.slice(&format!("wide/step{number}"), "given: started\nrole: any");
    }
    let client = project.serve(&[]);
    ["a", "b", "c"].iter().for_each(|run| drop(client.complete(run, "start", json!({})).ok()));
    let page = client.call("list-todos", json!({ "limit": 5_000 })).ok();
    assert_eq!(length(&page["todos"]), 1_000);
    assert_eq!(length(&client.call("list-todos", json!({ "after": page["nextAfter"] })).ok()["todos"]), 2);
}

#[test]
fn a_page_of_events_ends_once_it_has_8_mib() {
    let project = Project::new();
    project.slice("notes/start", "role: any\nthen: started").slice("notes/end", "given: started\nrole: any");
    let client = project.serve(&[]);
    client.complete("r", "start", json!({})).ok();
    let note = json!({ "sessionId": "r", "type": "noted", "payload": { "text": "x".repeat(3 << 20) } });
    (0..3).for_each(|_| drop(client.call("log-event-to-bus", note.clone()).ok()));
    let page = client.call("get-session-events", json!({ "sessionId": "r" })).ok();
    assert_eq!((length(&page["events"]), &page["total"]), (3, &json!(4)));
}

#[test]
fn an_actor_is_not_kept_waiting_for_over_ten_seconds() {
    let server = Mock::start(|_| Answer::text(429, "busy").header("retry-after", "11"));
    let project = Project::new();
    project.write("connectors/http-request.toml", format!("limits.time = '10s'\n{}", server.grant()));
    let job = json!({ "tool": "http-get", "with": { "url": server.url("/") }, "retries": 3 });
    project.slice("shop/ask", &format!("role: any\njobs: {job}"));
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" })).refused(&["429"]);
    assert_eq!(server.received().len(), 1);
}
