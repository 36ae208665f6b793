//! Outcomes and facts that an actor has no right to.

use serde_json::json;

use super::*;
use crate::support::assert_says;

#[test]
fn logging_an_outcome_passes_the_same_checks_as_completing_its_slice() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    let approval = json!({ "verdict": "approve" });

    log_event(&rob, "r", "approved", approval.clone()).refused(&["not open"]);
    log_event(&ann, "r", "proposed", json!({ "title": "T" })).refused(&["\"lines\" is missing"]);
    log_event(&ann, "r", "proposed", json!({ "title": "T", "lines": 1 })).ok();
    for spelling in ["approved", "Approved", " APPROVED "] {
        log_event(&ann, "r", spelling, approval.clone()).refused(&["role \"reviewer\""]);
    }
    log_event(&ann, "r", "merged", json!({})).refused(&["not open"]);
    log_event(&rob, "r", "approved", json!({ "verdict": "reject" })).refused(&["lead to rejected, not to approved"]);
    assert_eq!(events(&ann, "r"), ["proposed", "assessed"]);
    assert_eq!(refusals(&project).len(), 7);

    let reply = log_event(&rob, "r", "approved", approval).ok();
    assert_eq!((&reply["eventType"], &reply["source"]), (&json!("approved"), &json!("llm")));
    assert_eq!((&reply["sessionId"], &reply["open"]), (&json!("r"), &json!(["merge"])));
}

#[test]
fn only_the_host_completes_automation_and_publishes_its_own_events() {
    let project = change_process();
    project.slice("change/nag", "given: assessed\nrole: any\nthen: nagged\ndeadline: {after: 1w, then: overdue}");
    let owner = project.serve(&[]);
    propose(&owner, "r");

    owner.complete("r", "assess", json!({ "risk": "low" })).refused(&["is automated"]);
    for event in ["assessed", "overdue", "slice-errored", "Slice_Tool_Failed", "slice-misconfigured", "run-cancelled"] {
        for run in ["r", "new"] {
            log_event(&owner, run, event, json!({})).refused(&["Only the host"]);
        }
    }

    assert_eq!(events(&owner, "r"), ["proposed", "assessed"]);
    assert!(events(&owner, "new").is_empty());
    assert_eq!(refusals(&project).len(), 13);
}

#[test]
fn an_actor_sets_only_its_own_slices_facts() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));

    let early = json!({ "title": "T", "lines": 1, "verdict": "approve" });
    ann.complete("r", "propose", early).refused(&["\"verdict\" cannot be set by \"propose\""]);
    propose(&ann, "r");
    let before = ann.settled("r");
    rob.complete("r", "review", json!({ "verdict": "approve", "lines": 1 })).refused(&["\"lines\" cannot be set"]);
    for name in ["risk", "Risk"] {
        let facts = json!({ "verdict": "approve", name: "low" });
        rob.complete("r", "review", facts).refused(&["\"risk\" was set by automation"]);
    }
    let twice = json!({ "verdict": "reject", "Verdict": "approve" });
    rob.complete("r", "review", twice).refused(&["given twice"]);

    assert_eq!(ann.settled("r"), before);
    assert_eq!(refusals(&project).len(), 5);
    rob.complete("r", "review", json!({ "verdict": "approve", "risk": "high" })).ok();
}

#[test]
fn a_process_in_which_an_actors_fact_could_hide_automations_is_not_served() {
    let project = Project::new();
    project
        .slice("loan/ask", "role: any\nfacts: {credit_limit: integer}\nthen: asked")
        .slice("loan/rate", "given: asked\nscenarios: [{then: rated, set: {credit-limit: 10}}]");
    let client = project.serve(&[]);

    client.complete("r", "ask", json!({ "credit_limit": 1000 })).refused(&["There is no slice"]);

    let report = client.wait_for_stderr("skills/loan/rate/SKILL.md:5: error");
    assert_says(&report, &["\"credit-limit\" from \"credit_limit\" in ask/SKILL.md"]);
}

#[test]
fn a_note_is_kept_but_sets_no_facts_and_opens_nothing() {
    let project = change_process();
    let ann = serve_as(&project, "ann");

    log_event(&ann, "r", "said-hello", json!({ "verdict": "approve" })).ok();
    assert_says(ann.settled("r")["next"].as_str().unwrap(), &["has not started"]);
    propose(&ann, "r");
    let reply = log_event(&ann, "r", "looks-good", json!({ "risk": "low" })).ok();

    assert_says(reply["warning"].as_str().unwrap(), &["sets no facts"]);
    let run = ann.settled("r");
    assert_eq!(run["facts"], json!({ "title": "Fix the typo", "lines": 500, "risk": "high" }));
    assert_eq!(run["open"], json!(["review"]));
    assert_eq!(events(&ann, "r"), ["said-hello", "proposed", "assessed", "looks-good"]);
}

#[test]
fn an_external_event_sets_only_its_declared_facts_in_a_run_that_has_started() {
    let project = Project::new();
    project.slice("shop/order", "role: any\nfacts: {price: decimal}\nthen: ordered").slice(
        "shop/ship",
        "given: [ordered, paid]\nexternal: {paid: {amount: decimal}}
scenarios: [{when: amount >= price, then: shipped}, {then: short}]",
    );
    let client = project.serve(&[]);

    log_event(&client, "r", "paid", json!({ "amount": 5 })).refused(&["There is no run"]);
    assert_eq!(client.complete("r", "order", json!({ "price": 60 })).ok()["status"], "waiting");
    log_event(&client, "r", "paid", json!({ "amount": 1, "price": 1 })).refused(&["\"price\" cannot be set"]);
    log_event(&client, "r", "paid", json!({ "amount": "lots" })).refused(&["\"amount\""]);

    assert_eq!(log_event(&client, "r", "Paid", json!({ "amount": "$60" })).ok()["status"], "completed");
    assert_eq!(events(&client, "r"), ["ordered", "paid", "shipped"]);
}

#[test]
fn an_event_that_a_run_waits_for_is_its_own_even_if_another_process_publishes_it() {
    let project = change_process();
    project.slice("trip/plan", "role: any\nthen: planned");
    project.slice("trip/book", "given: [planned, approved, visa-granted]\nthen: booked");
    let client = project.serve(&[]);

    log_event(&client, "r", "visa-granted", json!({})).refused(&["There is no run"]);
    client.complete("r", "plan", json!({})).ok();
    log_event(&client, "r", "approved", json!({})).ok();
    log_event(&client, "r", "visa-granted", json!({})).ok();

    assert_eq!(events(&client, "r"), ["planned", "approved", "visa-granted", "booked"]);
}
