//! The form of mmc-mcp's later releases.

use super::super::{events, log_event};
use super::*;
use crate::support::Client;

fn next_event(client: &Client) -> Value {
    client.call("get-next-event", json!({})).ok()["event"].take()
}

#[test]
fn only_the_first_match_fires_and_the_end_is_announced() {
    let speed = json!({ "id": "id-speed", "name": "speed", "options": ["Slow", "Fast"] });
    let day = json!({ "id": "id-day", "name": "day", "defaultValue": "TODAY()", "defaultIsFormula": true });
    let link = json!({
        "job": { "toolId": "find-json-record", "staticParams": { "collection": "customers", "searchField": "id" } },
        "inputMappings": { "find": "@customer-id" },
        "outputMappings": { "loyaltyTier": { "factId": "id-tier", "factName": "tier" } },
    });
    let tiered = outcome("tiered", &[fact("tier", "text"), calculated("greeting", "Dear {{tier}} member")]);
    let project = shop(&json!({ "slices": [
        ask(&[fact("customer-id", "text"), speed, day]),
        { "name": "look-up", "automation": { "mode": "job", "jobLink": link }, "scenarios": [
            scenario(&["asked"], &[rule("tier", "equals", "gold")], &[tiered]),
            scenario(&["asked"], &[], &[outcome("untiered", &[])]),
        ] },
    ] }));
    let client = project.serve(&[]);
    let id = client.call("start-workflow", json!({})).ok()["correlationId"].take();
    let ask = |speed: &str| {
        let facts = json!({ "customer-id": "c1", "speed": speed });
        client.call("complete-slice", json!({ "correlationId": id, "sliceId": "shop--ask", "facts": facts }))
    };

    ask("warp").refused(&["Slow, Fast"]);
    ask("fast").ok();

    let end = next_event(&client);
    assert_eq!((&end["type"], &end["correlationId"]), (&json!("workflow_completed"), &id));
    assert!(next_event(&client).is_null());
    let (run, today) = (id.as_str().unwrap(), &end["timestamp"].as_str().unwrap()[..10]);
    let facts = &client.settled(run)["facts"];
    assert_eq!((&facts["speed"], &facts["greeting"]), (&json!("Fast"), &json!("Dear Gold member")));
    assert!(("2020"..=today).contains(&facts["day"].as_str().unwrap()), "{facts}");
    assert_eq!(events(&client, run), ["asked", "tiered"]);
}

#[test]
fn a_slice_waits_for_its_callback() {
    let paid = json!({ "id": "o-paid", "name": "Payment Received", "facts": [fact("paid", "numeric")] });
    let covers =
        json!({ "factId": "id-paid", "operator": "is greater than or equal to", "compareToFactId": "id-price" });
    let project = shop(&json!({
        "externalOutcomes": [paid],
        "outcomeLinks": [{ "type": "external", "fromId": "o-paid", "toId": "q-payment" }],
        "slices": [
            ask(&[fact("price", "numeric")]),
            { "name": "thank", "scenarios": [scenario(&["asked"], &[], &[outcome("thanked", &[])])] },
            { "name": "ship", "queries": [{ "id": "q-payment" }],
              "scenarios": [scenario(&["asked"], &[covers], &[outcome("shipped", &[])])] },
        ],
    }));
    let client = project.serve(&[]);

    assert_eq!(client.complete("r", "ask", json!({ "price": 60 })).ok()["status"], "waiting");
    assert_eq!([(); 2].map(|()| next_event(&client)["type"].take()), ["branch_completed", "awaiting_callback"]);
    log_event(&client, "r", "Payment Received", json!({ "paid": "$60", "price": 1 })).ok();

    assert_eq!(next_event(&client)["type"], "workflow_completed");
    assert_eq!(client.settled("r")["facts"]["price"], 60);
    assert_eq!(events(&client, "r"), ["asked", "thanked", "payment-received", "shipped"]);
}

#[test]
fn a_loop_asks_again_and_does_not_act_on_the_last_rounds_events() {
    let (verdict, draft) = (fact("verdict", "text"), fact("draft", "text"));
    let judge = |given: &str| {
        [("yes", "accepted"), ("no", "returned")].map(|(answer, event)| {
            scenario(&[given], &[rule("verdict", "equals", answer)], &[outcome(event, std::slice::from_ref(&verdict))])
        })
    };
    let judging = [judge("asked"), judge("redrafted")].concat();
    let project = shop(&json!({ "scenarioMatching": "first", "slices": [
        ask(std::slice::from_ref(&draft)),
        { "name": "judge", "interface": {}, "scenarios": judging },
        { "name": "redraft", "interface": {}, "scenarios": [scenario(&["returned"], &[], &[outcome("redrafted", &[draft])])] },
    ] }));
    let client = project.serve(&[]);
    client.complete("r", "ask", json!({ "draft": "one" })).ok();

    for draft in ["two", "three"] {
        client.complete("r", "judge", json!({ "verdict": "no" })).ok();
        client.complete("r", "judge", json!({ "verdict": "yes" })).refused(&["has been closed"]);
        assert_eq!(client.complete("r", "redraft", json!({ "draft": draft })).ok()["open"], json!(["judge"]));
    }

    assert_eq!(client.complete("r", "judge", json!({ "verdict": "yes" })).ok()["status"], "completed");
    assert_eq!(client.settled("r")["facts"], json!({ "draft": "three", "verdict": "yes" }));
}
