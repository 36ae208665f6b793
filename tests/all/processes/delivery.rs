//! `get-next-event`, and the tools that read history.

use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::assert_says;

fn next_now(client: &Client) -> Value {
    client.call("get-next-event", json!({ "timeout": 0 })).ok()
}

/// Sends `get-next-event`, and gives what waits for its answer, which must come before the wait has run out.
fn start_waiting<'a>(client: &'a Client, arguments: Value) -> impl FnOnce() -> Value + 'a {
    let runs_out = Instant::now() + Duration::from_secs(60);
    let params = json!({ "name": "get-next-event", "arguments": arguments });
    client.send_line(json!({ "jsonrpc": "2.0", "id": "wait", "method": "tools/call", "params": params }).to_string());
    client.request("ping", json!({}));
    move || {
        let response = client.take(|message| message["id"] == "wait").unwrap();
        assert!(Instant::now() < runs_out, "nothing ended the wait");
        Reply::of(&response["result"]).ok()
    }
}

#[test]
fn a_wait_ends_with_the_event_whichever_server_publishes_it() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));

    let on_the_same_connection = start_waiting(&ann, json!({}));
    propose(&ann, "r");
    let event = &on_the_same_connection()["event"];
    assert_eq!(["type", "source", "sessionId"].map(|key| event[key].clone()), ["assessed", "change/assess", "r"]);
    assert_eq!((&event["payload"], &event["sequence"]), (&json!({ "risk": "high" }), &json!(2)));

    let on_another_server = start_waiting(&ann, json!({}));
    review(&rob, "r", "approve").ok();
    let reply = on_another_server();
    assert_eq!((&reply["event"]["type"], &reply["open"]), (&json!("approved"), &json!(["merge"])));
}

#[test]
fn a_restart_neither_loses_an_event_nor_repeats_one() {
    let project = change_process();
    let ann = serve_as(&project, "ann");
    propose(&ann, "r");
    assert_eq!(next_now(&ann)["event"]["type"], "assessed");
    drop(ann);
    assert!(next_now(&serve_as(&project, "ann"))["event"].is_null());

    review(&serve_as(&project, "rob"), "r", "approve").ok();

    let ann = serve_as(&project, "ann");
    assert_eq!(next_now(&ann)["event"]["type"], "approved");
    assert!(next_now(&ann)["event"].is_null());
    assert_eq!(ann.call("get-next-event", json!({ "after": 0 })).ok()["event"]["type"], "approved");
}

#[test]
fn each_actor_hears_of_an_event_once_and_only_of_its_own_run() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    propose(&ann, "other");
    propose(&ann, "r");

    let heard = at_once(6, |_| next_now(&ann)["event"].take());

    let heard: Vec<_> = heard.iter().filter(|event| !event.is_null()).map(|event| &event["sessionId"]).collect();
    assert_eq!(heard, ["r"]);
    assert!(next_now(&rob)["event"].is_null());
    assert_eq!(rob.call("get-next-event", json!({ "sessionId": "r" })).ok()["event"]["type"], "assessed");
}

#[test]
fn the_last_event_comes_wrapped_and_then_there_is_no_more_to_wait_for() {
    let project = change_process();
    let ann = serve_as(&project, "ann");
    propose(&ann, "r");
    review(&serve_as(&project, "rob"), "r", "approve").ok();
    ann.complete("r", "merge", json!({})).ok();

    let event = &next_now(&ann)["event"];
    assert_eq!((&event["type"], &event["source"]), (&json!("unexpected_last_event"), &json!("event-router")));
    assert_eq!(event["payload"]["originalEvent"]["type"], "merged");

    let (entries, reply) = (project.journal().len(), start_waiting(&ann, json!({}))());
    assert_eq!((&reply["event"], &reply["status"]), (&Value::Null, &json!("completed")));
    assert_eq!(project.journal().len(), entries, "an empty poll is not journaled");
}

#[test]
fn a_wait_with_bad_arguments_is_refused_rather_than_left_to_run_out() {
    let project = change_process();
    let client = project.serve(&[]);

    client.call("get-next-event", json!({ "timeout": "soon" })).refused(&["timeout"]);
    client.call("get-next-event", json!({ "timeout": 0, "after": -1 })).refused(&["after"]);
    client.call("get-next-event", json!({ "timeout": 0, "sessionId": "r".repeat(201) })).refused(&["sessionId"]);
}

#[test]
fn events_dump_pages_newest_first() {
    let project = change_process();
    let ann = serve_as(&project, "ann");
    propose(&ann, "a");
    propose(&ann, "b");
    let dump = |arguments| ann.call("events-dump", arguments);

    let first = dump(json!({ "limit": "3", "timezone": "UTC" })).ok();
    assert_eq!((&first["nextSkip"], &first["totalEvents"]), (&json!(3), &json!(4)));
    assert!(first["eventLogDump"].as_str().unwrap().starts_with("#4 "));
    let last = dump(json!({ "skip": "3" })).ok();
    assert_says(last["eventLogDump"].as_str().unwrap(), &["#1 ", "proposed from change/propose in run a"]);
    assert!(last["nextSkip"].is_null());
    assert_eq!(dump(json!({ "sessionId": "b" })).ok()["totalEvents"], 2);
    dump(json!({ "limit": "many" })).refused(&["limit"]);
    dump(json!({ "timezone": "Mars/Olympus" })).refused(&["timezone"]);
}
