//! The form of mmc-mcp 1.5.4, without its quirks.

use super::super::{column, events, history, log_event, refusals, serve_as};
use super::*;
use crate::support::assert_says;

/// ask -> look-up (automated, with a job in the flat form) -> confirm -> the view `receipt`.
fn discounts() -> Project {
    let (id, value) = (fact("customer-id", "identifier"), fact("order-value", "numeric"));
    let (customer, rate) = (fact("customer", "record"), fact("rate", "numeric"));
    let mut entry = ask(&[id.clone(), value.clone()]);
    entry["scenarios"] = json!([
        scenario(&[], &[rule("order-value", "is greater than", "0")], &[outcome("Asked", &[])]),
        { "whenBusinessRules": [rule("order-value", "is less than", "0")], "error": "The value is negative" },
    ]);
    let job = json!({
        "toolId": "json-read",
        "staticParams": { "collection": "customers", "searchField": "id" },
        "inputMappings": { "find": "id-customer-id" },
        "returnedFact": customer,
    });
    let is_gold =
        json!({ "factId": "id-customer", "factField": "Loyalty Tier", "operator": "equals", "value": "gold" });
    let rated = outcome("rated", &[customer.clone(), calculated("rate", "20"), calculated("off", "order-value * 0.2")]);
    let confirmed = outcome("confirmed", &[rate.clone(), fact("note", "text")]);
    let project = shop(&json!({ "slices": [
        entry,
        { "name": "look-up", "facts": [customer], "queries": [{ "name": "customer", "job": job }], "scenarios": [
            scenario(&["asked"], &[is_gold], &[rated]),
            { "given": [{ "name": "asked" }], "whenBusinessRules": [rule("customer", "is empty", "")], "error": "Who?" },
        ] },
        { "name": "confirm", "role": "Clerk", "interface": {}, "command": { "facts": [rate] },
          "scenarios": [scenario(&["rated"], &[], &[confirmed])] },
        { "name": "receipt", "interface": {}, "queries": [{ "name": "buyer", "facts": [id], "job": job }],
          "scenarios": [scenario(&["confirmed"], &[], &[])] },
    ] }));
    project.write("data/roles.json", r#"[{"username": "cleo", "roles": ["clerk"]}]"#);
    project
}

fn order(customer: &str, value: &str) -> Value {
    json!({ "customer-id": customer, "orderValue": value })
}

#[test]
fn a_lookup_runs_and_its_facts_reach_todos_and_views_under_their_plain_names() {
    let project = discounts();
    let cleo = serve_as(&project, "cleo");

    cleo.complete("r", "shop--slice-1-ask", order("C1", "$1,000")).ok();
    assert_eq!(cleo.settled("r")["facts"]["order-value"], "1000");
    let todo = &cleo.call("list-todos", json!({})).ok()["todos"][0];
    assert_eq!((&todo["payload"]["off"], &todo["payload"]["customer"]["id"]), (&json!("200"), &json!("c1")));
    assert_eq!(log_event(&cleo, "r", "confirmed", json!({})).ok()["status"], "completed");

    assert_eq!(history(&cleo, "r")[2]["payload"], json!({ "rate": "20", "note": "" }));
    assert_eq!(cleo.call("get-next-event", json!({})).ok()["event"]["type"], "confirmed");
    let view = cleo.call("shop--slice-4-receipt", json!({})).text;
    assert_says(&view, &["\"rate\": \"20\"", "Current values of buyer", "\"loyaltyTier\": \"Gold\""]);
    assert_eq!(cleo.call("list-todos", json!({})).ok()["todos"], json!([]));
}

#[test]
fn the_gate_holds_and_facts_that_are_not_the_slices_are_ignored_with_a_warning() {
    let project = discounts();
    let (cleo, eve) = (serve_as(&project, "cleo"), serve_as(&project, "eve"));

    cleo.complete("r", "confirm", json!({})).refused(&["waits for rated"]);
    let forged = json!({ "customer-id": "c1", "order-value": 60, "off": 60, "customer": { "id": "boss" } });
    assert_says(eve.complete("r", "ask", forged).ok()["warning"].as_str().unwrap(), &["Ignored", "\"off\""]);
    assert_eq!(eve.settled("r")["facts"]["off"], "12");
    eve.complete("r", "confirm", json!({})).refused(&["role \"clerk\""]);
    eve.complete("r", "look-up", json!({})).refused(&["is automated"]);
    eve.complete("r", "ask", order("c1", "1")).refused(&["already started"]);
    log_event(&eve, "r", "rated", json!({ "rate": 99 })).refused(&["Only the host"]);
    assert_eq!(refusals(&project).len(), 5);

    let reply = cleo.complete("r", "confirm", json!({ "rate": 99 })).ok();
    assert_says(reply["warning"].as_str().unwrap(), &["\"rate\" was set by automation"]);
    assert_eq!(cleo.settled("r")["facts"]["rate"], "20");
}

#[test]
fn bad_facts_and_no_match_are_never_a_silent_success() {
    let project = discounts();
    let client = project.serve(&[]);

    client.complete("r", "ask", order("c1", "60abc")).refused(&["\"order-value\"", "60abc"]);
    client.complete("r", "ask", order("c1", "1,5")).refused(&["\"order-value\"", "ambiguous"]);
    client.complete("r", "ask", order("c1", "0")).refused(&["match no scenario"]);
    client.complete("r", "ask", json!({})).refused(&["match no scenario"]);
    assert_eq!(client.complete("r", "ask", order("c1", "-1")).refused(&[])["errors"], json!(["The value is negative"]));

    for (customer, event) in [("c2", "slice-misconfigured"), ("c9", "slice-errored")] {
        client.complete(customer, "ask", order(customer, "5")).ok();
        assert_eq!(client.settled(customer)["status"], "failed");
        let delivered = client.call("get-next-event", json!({})).ok();
        assert_eq!(delivered["event"]["payload"]["originalEvent"]["type"], event);
    }
}

#[test]
fn every_scenario_fires_whose_operator_holds() {
    let cases = [
        ("blank", "is empty", "", "text"),
        ("text", "is not empty", "", "blank"),
        ("text", "equals", " green TEA ", "number"),
        ("number", "does not equal", "Green tea", "text"),
        ("text", "contains", "N T", "number"),
        ("number", "does not contain", "tea", "text"),
        ("text", "starts with", "green", "number"),
        ("text", "ends with", "TEA", "number"),
        ("number", "is greater than", "999", "text"),
        ("number", "is greater than or equal to", "$1,000", "text"),
        ("number", "is less than", "1000.5", "text"),
        ("number", "is less than or equal to", "1000", "blank"),
    ];
    let scenarios = cases.iter().flat_map(|(holds, operator, value, fails)| {
        let case = |fact, event| scenario(&["asked"], &[rule(fact, operator, value)], &[outcome(event, &[])]);
        [case(holds, operator), case(fails, "wrong")]
    });
    let entry = ask(&[fact("blank", "text"), fact("text", "text"), fact("number", "numeric")]);
    let project = shop(&json!({ "slices": [entry, { "name": "judge", "scenarios": scenarios.collect::<Value>() }] }));
    let client = project.serve(&[]);

    client.complete("r", "ask", json!({ "text": "Green tea", "number": "1,000" })).ok();

    assert_eq!(events(&client, "r")[1..], cases.map(|(_, operator, ..)| operator.replace(' ', "-")));
}

#[test]
fn a_join_fires_once_and_a_view_never_holds_a_run_up() {
    let step = |name: &str, given: &[&str], then: &[&str]| {
        let then: Vec<_> = then.iter().map(|event| outcome(event, &[])).collect();
        json!({ "name": name, "scenarios": [scenario(given, &[], &then)] })
    };
    let (mut progress, mut sign) = (step("progress", &["packed"], &[]), step("sign", &["joined"], &["signed"]));
    (progress["interface"], sign["interface"]) = (json!({}), json!({}));
    let (fork, join) =
        (step("fork", &["asked"], &["packed", "billed"]), step("join", &["packed", "billed"], &["joined"]));
    let project = shop(&json!({ "slices": [ask(&[]), fork, join, progress, sign] }));
    let client = project.serve(&[]);
    let todos = || column(&client.call("list-todos", json!({})).ok()["todos"], "sliceName");

    assert_eq!(client.complete("r", "ask", json!({})).ok()["open"], json!(["sign"]));
    assert_eq!(todos(), ["progress", "sign"]);
    assert_eq!(client.complete("r", "sign", json!({})).ok()["status"], "completed");

    assert!(todos().is_empty());
    assert_eq!(events(&client, "r"), ["asked", "packed", "billed", "joined", "signed"]);
}

#[test]
fn a_bom_and_any_spelling_of_a_trigger_leave_a_slice_working() {
    let triggers = [("plain", "other | asked"), ("quoted", "'asked'"), ("listed", "\r\n  - other\r\n  - asked")];
    let automations = triggers.map(|(name, _)| json!({ "name": name, "outcomes": [outcome(name, &[])] }));
    let slices: Vec<_> = [ask(&[])].into_iter().chain(automations).collect();
    let project = Project::new();
    project.write("skills/shop/shop.json", format!("\u{feff}{:#}", json!({ "slices": slices })).replace('\n', "\r\n"));
    for (name, trigger) in triggers {
        let text =
            format!("\u{feff}---\r\ndescription: Not: valid: YAML\r\ntriggers_on_event: {trigger}\r\n---\r\nText");
        project.write(&format!("skills/shop/{name}/{name}.md"), text);
    }
    let client = project.serve(&[]);

    client.complete("r", "ask", json!({})).ok();

    assert_eq!(events(&client, "r"), ["asked", "plain", "quoted", "listed"]);
}
