//! Broken skill files, and facts and arguments that are not what was asked for.

use serde_json::json;

use super::*;
use crate::support::assert_says;

#[test]
fn broken_skills_are_reported_with_file_line_and_fix_while_the_others_run() {
    let project = change_process();
    project
        .slice("key/start", "role: any\nthen: started")
        .slice("key/next", "given: started\nrole: any\nnot-bye: start")
        .slice("syntax/start", "role: any\nscenarios:\n  - when: 1 +\n    then: started")
        .write("skills/model/model.json", "{\n  \"slices\": [\n    {\"name\": \"a\"},\n  ]\n}")
        .write("skills/binary/start/SKILL.md", b"---\nrole: any\n---\n\xff\xfe\xfd")
        .write("skills/notes.md", "Stray.")
        .write("skills/change/ideas.md", "Stray.");
    let client = project.serve(&[]);

    propose(&client, "r");
    client.complete("k", "key--start", json!({})).refused(&["There is no slice"]);

    for place in [
        "skills/key/next/SKILL.md:6: error",
        "skills/syntax/start/SKILL.md:6: error",
        "skills/model/model.json:4: error",
        "skills/binary/start/SKILL.md:4: error",
        "skills/notes.md:1: warning",
        "skills/change/ideas.md:1: warning",
    ] {
        eventually(place, || client.stderr().split_once(place)?.1.lines().nth(1)?.contains("fix: ").then_some(()));
    }
    assert_says(&client.stderr(), &["\"not-by\""]);
    assert!(client.untaken().iter().all(|line| line.contains("\"jsonrpc\"")));
}

#[test]
fn a_process_that_an_edit_breaks_keeps_its_last_good_version() {
    let project = change_process();
    let ann = serve_as(&project, "ann");

    project.slice("change/review", "given: assessed\nrole: [unclosed");
    ann.wait_for_stderr("its last good version keeps serving");

    assert_eq!(propose(&ann, "r")["open"], json!(["review"]));
}

#[test]
fn a_bom_crlf_and_utf_16_make_no_difference() {
    let project = Project::new();
    let text = "---\nname: go\ndescription: Goes.\nrole: any\nthen: gone\n---\nOne.\nTwo.\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project
        .write("skills/bom/go/SKILL.md", format!("\u{feff}{text}"))
        .write("skills/crlf/go/SKILL.md", &windows[3..])
        .write("skills/wide/go/SKILL.md", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let client = project.serve(&[]);

    for name in ["bom--go", "crlf--go", "wide--go"] {
        let prompt = client.request("prompts/get", json!({ "name": name }));
        assert_eq!(prompt["description"], "Goes.");
        assert_eq!(prompt["messages"][0]["content"]["text"], "One.\nTwo.");
        assert_eq!(client.complete(name, name, json!({})).ok()["eventsLogged"], json!(["gone"]));
    }
}

fn order_process() -> Project {
    let project = Project::new();
    project.slice(
        "shop/order",
        "role: any
facts:
  order-value: decimal
  code: {type: text, default: none}
  due: {type: date, optional: true}
  extra: {type: any, optional: true}
scenarios: [{when: order_value > 0, then: ordered}]",
    );
    project
}

#[test]
fn numbers_are_read_as_people_write_them_or_refused_with_the_reason() {
    let project = order_process();
    let client = project.serve(&[]);

    for (typed, kept) in [("$60", json!(60)), ("1,000", json!(1000)), (" 1,234.50 € ", json!(1234.5))] {
        client.complete(typed, "order", json!({ "orderValue": typed })).ok();
        assert_eq!(client.settled(typed)["facts"], json!({ "order-value": kept, "code": "none" }));
    }
    for (typed, reason) in [("60abc", "not a number"), ("1,5", "ambiguous"), ("", "not a number")] {
        client.complete("r", "order", json!({ "order-value": typed })).refused(&["\"order-value\"", reason]);
    }
    let body = client.complete("r", "order", json!({ "code": ["007"], "due": "01/02/2026" })).refused(&[]);
    assert_eq!(body["errors"].as_array().unwrap().len(), 3, "every fault is named at once: {body}");
}

#[test]
fn facts_that_match_no_scenario_are_refused_and_start_no_run() {
    let project = order_process();
    let client = project.serve(&[]);

    client.complete("r", "order", json!({ "order-value": 0 })).refused(&["match no scenario", "order_value > 0"]);

    client.call("get-run", json!({ "sessionId": "r" })).refused(&["no run"]);
    client.complete("r", "order", json!({ "order-value": 1 })).ok();
}

#[test]
fn a_condition_that_cannot_be_checked_does_not_fall_through_to_a_laxer_one() {
    let project = Project::new();
    let scenarios = "scenarios: [{when: amount > 100, then: held}, {then: paid}]";
    project.slice("pay/ask", &format!("role: any\nfacts: {{amount: {{type: any, optional: true}}}}\n{scenarios}"));
    let client = project.serve(&[]);

    for facts in [json!({}), json!({ "amount": "1000" }), json!({ "amount": [1000] })] {
        client.complete("r", "ask", facts).refused(&["`amount > 100` cannot be checked"]);
    }
}

#[test]
fn arguments_of_the_wrong_shape_or_size_are_refused_by_name() {
    let project = order_process();
    let client = project.serve(&[]);
    let with_extra = |extra: Value| client.complete("r", "order", json!({ "order-value": 1, "extra": extra }));

    client.call("complete-slice", json!({ "sliceId": "order" })).refused(&["sessionId"]);
    client.call("complete-slice", json!({ "sessionId": "r" })).refused(&["sliceId"]);
    for id in [" ", "a\nb", &"r".repeat(201)] {
        client.complete(id, "order", json!({ "order-value": 1 })).refused(&["sessionId"]);
    }
    client.complete("r", "order", json!([1])).refused(&["facts"]);
    with_extra((0..70).fold(json!(1), |inner, _| json!([inner]))).refused(&["64 levels"]);
    with_extra("x".repeat(4 << 20).into()).refused(&["4 MiB"]);
    log_event(&client, "r", "--", json!({})).refused(&["type"]);

    let as_text = json!({ "sessionId": 7, "sliceId": "Order", "facts": r#"{"order-value": 1}"# });
    assert_eq!(client.call("complete-slice", as_text).ok()["sessionId"], "7");
}
