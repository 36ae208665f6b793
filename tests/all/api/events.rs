//! Events that outside systems post.

use serde_json::{Value, json};

use super::{Server, order, run, shop, token};
use crate::support::assert_says;

const POST: &str = "POST /api/environments/default/events";

fn payment(key: &str, amount: u32) -> Value {
    json!({ "type": "Paid", "sessionId": "r", "payload": { "amount": amount }, "requestKey": key })
}

#[test]
fn an_event_that_is_posted_many_times_at_once_to_two_servers_is_published_once() {
    let project = shop();
    project.call("complete-slice", order("r", "tea")).ok();
    let (bank, servers) = (token(&project, "--actor bank"), [Server::start(&project, ""), Server::start(&project, "")]);
    let posts: Vec<_> = (0..8).map(|number| servers[number % 2].user(&bank)).collect();
    let posts: Vec<_> =
        posts.into_iter().map(|user| std::thread::spawn(move || user.send(POST, payment("k", 5)))).collect();
    let answers: Vec<_> = posts.into_iter().map(|post| post.join().unwrap().is(200)).collect();
    assert_eq!(answers.iter().filter(|answer| answer["repeated"] == false).count(), 1);
    assert!(answers.iter().all(|answer| answer["open"] == json!(["ship"])), "{answers:?}");
    let shown = project.run(&["run", "show", "r", "--json"]).json();
    assert_eq!(shown["events"].as_array().unwrap().iter().filter(|event| event["type"] == "paid").count(), 1);
    assert_eq!(shown["facts"]["amount"], 5);
    assert_says(&servers[0].user(&bank).send(POST, payment("k", 6)).is(422).to_string(), &["another event"]);
    project.write("recording", run(&project, "record -o -"));
    run(&project, "replay recording");

    run(&project, "env export default -o image");
    run(&project, "env import moved image");
    let moved = servers[0].user(&token(&project, "--env moved --actor bank")).with("idempotency-key", "k");
    assert_eq!(moved.send("POST /api/environments/moved/events", payment("", 5)).is(200)["repeated"], true);
    moved.send(POST, payment("other", 5)).is(403);
}

#[test]
fn only_a_declared_event_with_valid_facts_is_taken_and_a_refusal_does_not_use_up_its_key() {
    let project = shop();
    let server = Server::start(&project, "");
    let refusal = |event: Value| server.anyone().send(POST, event).is(422)["message"].as_str().unwrap().to_owned();
    assert_says(&refusal(payment("k", 5)), &["no run"]);
    project.call("complete-slice", order("r", "tea")).ok();
    for undeclared in ["shipped", "placed", "gossip", "run-cancelled"] {
        assert_says(&refusal(json!({ "type": undeclared, "sessionId": "r", "requestKey": "k" })), &[undeclared]);
    }
    assert_says(&refusal(json!({ "type": "placed", "payload": { "item": "tea" }, "requestKey": "k" })), &["external"]);
    assert_says(&refusal(json!({ "type": "paid", "sessionId": "r", "requestKey": "k" })), &["amount"]);
    // It is not taken for the run that its actor last worked on.
    assert_says(&refusal(json!({ "type": "paid", "payload": { "amount": 5 }, "requestKey": "k" })), &["sessionId"]);
    server.anyone().send(POST, payment(" ", 5)).is(400);
    assert_eq!(server.anyone().send(POST, payment("k", 5)).is(200)["repeated"], false);
}

#[test]
fn a_repeat_of_an_event_that_starts_a_run_gives_the_same_run() {
    let project = shop();
    project.slice("alarm/look", "given: rang\nexternal: [rang]\nrole: any\nthen: looked");
    let server = Server::start(&project, "");
    let ring = |key: &str| {
        server.anyone().send(POST, json!({ "type": "rang", "requestKey": key })).is(200)["sessionId"].take()
    };
    let runs = [ring("first"), ring("first"), ring("second")];
    assert!(runs[0] == runs[1] && runs[0] != runs[2], "{runs:?}");
    assert_eq!(server.anyone().ask("GET /api/environments/default/runs").is(200)["total"], 2);
}
