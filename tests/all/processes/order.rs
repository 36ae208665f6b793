//! Steps in order, and steps skipped, reordered or repeated.

use serde_json::json;

use super::*;

#[test]
fn each_completion_says_what_is_open_next() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));

    let reply = propose(&ann, "r");
    assert_eq!((&reply["success"], &reply["sliceName"]), (&json!(true), &json!("propose")));
    assert_eq!((&reply["eventsLogged"], &reply["errors"]), (&json!(["proposed"]), &json!([])));
    assert_eq!((&reply["status"], &reply["open"]), (&json!("waiting"), &json!(["review"])));
    let reply = review(&rob, "r", "APPROVE").ok();
    assert_eq!((&reply["matchedScenarios"], &reply["unmatchedScenarios"]), (&json!(1), &json!(1)));
    assert_eq!(reply["open"], json!(["merge"]));
    assert_eq!(ann.complete("r", "change--merge", json!({})).ok()["status"], "completed");

    let facts = json!({ "title": "Fix the typo", "lines": 500, "risk": "high", "verdict": "approve" });
    assert_eq!(ann.settled("r")["facts"], facts);
    let sources = column(&json!(history(&ann, "r")), "source");
    assert_eq!(sources, ["change/propose", "change/assess", "change/review", "change/merge"]);
}

#[test]
fn a_skipped_step_is_refused_and_journaled() {
    let project = change_process();
    let ann = serve_as(&project, "ann");

    ann.complete("r", "merge", json!({})).refused(&["not open", "approved", "Start the run", "propose"]);
    ann.call("get-run", json!({ "sessionId": "r" })).refused(&["no run"]);
    propose(&ann, "r");
    let before = ann.settled("r");
    let body = ann.complete("r", "merge", json!({})).refused(&["waits for approved", "Open now: \"review\""]);
    assert_eq!((&body["success"], &body["sliceId"]), (&json!(false), &json!("merge")));
    assert_eq!(body["errors"].as_array().unwrap().len(), 1);
    ann.complete("r", "revise", json!({ "lines": 1 })).refused(&["waits for rejected"]);

    assert_eq!(ann.settled("r"), before);
    let completion = "ann complete-slice";
    assert_eq!(refusals(&project), [completion, "ann get-run", completion, completion]);
}

#[test]
fn a_repeated_step_or_a_branch_not_taken_is_refused() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    propose(&ann, "r");

    ann.complete("r", "propose", json!({ "title": "Other", "lines": 1 })).refused(&["already started"]);
    review(&rob, "r", "reject").ok();
    review(&rob, "r", "approve").refused(&["has been closed"]);
    ann.complete("r", "merge", json!({})).refused(&["not open"]);

    assert_eq!(events(&ann, "r"), ["proposed", "assessed", "rejected"]);
    assert_eq!(refusals(&project).len(), 3);
}

#[test]
fn an_approval_in_one_run_opens_nothing_in_another() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    // One id is the start of the other, as their keys in the store are.
    propose(&ann, "r");
    propose(&ann, "r/2");
    review(&rob, "r", "approve").ok();

    ann.complete("r/2", "merge", json!({})).refused(&["not open"]);
    ann.complete("r", "merge", json!({})).ok();
    ann.complete("r", "merge", json!({})).refused(&["the run is completed"]);
}

#[test]
fn a_run_belongs_to_one_process_and_a_connection_to_none() {
    let project = change_process();
    project.slice("leave/propose", "role: any\nthen: leave-asked");
    project.slice("leave/grant", "given: leave-asked\nrole: any\nthen: leave-granted");
    let client = project.serve(&[]);

    client.complete("a", "propose", json!({})).refused(&["\"change--propose\" or \"leave--propose\""]);
    client.complete("a", "change--propose", json!({ "title": "T", "lines": 1 })).ok();
    client.complete("a", "leave/propose", json!({})).refused(&["belongs to change"]);
    client.complete("a", "grant", json!({})).refused(&["belongs to change"]);
    client.complete("a", "reviw", json!({})).refused(&["Did you mean \"review\""]);

    let second = client.call("log-event-to-bus", json!({ "type": "leave-asked" })).ok();
    assert_ne!(second["sessionId"], "a");
    assert_eq!(client.call("log-event-to-bus", json!({ "type": "leave-granted" })).ok()["status"], "completed");
    assert_eq!(events(&client, "a"), ["proposed", "assessed"]);
}

#[test]
fn an_external_event_starts_a_process_that_has_no_entry_slice() {
    let project = change_process();
    project.slice("alarm/page", "given: rang\nexternal: {rang: {floor: integer}}\nthen: paged");
    let client = project.serve(&[]);
    propose(&client, "r");

    let ring = |floor| client.call("log-event-to-bus", json!({ "type": "rang", "payload": { "floor": floor } })).ok();

    for run in column(&json!([ring(1), ring(2)]), "sessionId") {
        assert_eq!(events(&client, &run), ["rang", "paged"]);
    }
}

#[test]
fn start_workflow_gives_an_id_that_works_as_a_correlation_id() {
    let project = change_process();
    let ann = serve_as(&project, "ann");

    let started = ann.call("start-workflow", json!({})).ok();
    assert_eq!(column(&started["starts"], "sliceId"), ["change--propose"]);
    let (id, facts) = (&started["correlationId"], json!({ "title": "T", "lines": 1 }));
    ann.call("complete-slice", json!({ "correlationId": id, "sliceId": "propose", "facts": facts })).ok();

    assert_eq!(ann.call("get-run", json!({})).ok()["sessionId"], *id);
    assert_ne!(ann.call("start-workflow", json!({})).ok()["correlationId"], *id);
}

#[test]
fn a_cancelled_run_takes_nothing_more() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    propose(&ann, "r");
    project.run(&["run", "cancel", "r"]).success();

    review(&rob, "r", "approve").refused(&["was cancelled"]);
    ann.complete("r", "propose", json!({ "title": "T", "lines": 1 })).refused(&["was cancelled"]);
    log_event(&ann, "r", "a-note", json!({})).refused(&["was cancelled"]);

    let run = ann.settled("r");
    assert_eq!((&run["status"], &run["open"]), (&json!("cancelled"), &json!([])));
    assert_eq!(rob.call("list-todos", json!({})).ok()["todos"], json!([]));
}
