//! Language-model rules and instructions, against an endpoint on loopback.

use super::super::events;
use super::*;
use crate::support::{Answer, Client, Mock, assert_says};

fn says(text: &str) -> Answer {
    Answer::json(200, json!({ "choices": [{ "message": { "role": "assistant", "content": text } }] }))
}

fn serve(model: &Value, endpoint: &Mock) -> (Project, Client) {
    let project = shop(model);
    let url = endpoint.url("/v1");
    project.write(".env", format!("OPENROUTER_BASE_URL={url}\nOPENROUTER_API_KEY=made-up-key\nOPENROUTER_MODEL=small"));
    let client = project.serve(&[]);
    (project, client)
}

/// `held` if the model finds the message rude, and otherwise `passed`.
fn screening(given: &[&str]) -> Value {
    let is_rude = json!({ "factId": "id-message", "evaluationMode": "llm", "llmPrompt": "The message is rude." });
    json!([scenario(given, &[is_rude], &[outcome("held", &[])]), scenario(given, &[], &[outcome("passed", &[])])])
}

fn automated_screening() -> Value {
    let screen = json!({ "name": "screen", "scenarios": screening(&["asked"]) });
    json!({ "scenarioMatching": "first", "slices": [ask(&[fact("message", "text")]), screen] })
}

#[test]
fn a_rule_is_put_to_the_model_with_the_facts() {
    let endpoint =
        Mock::start(|request| says(if request.body.contains("Go away") { "Not false: true" } else { "False." }));
    let (project, client) = serve(&automated_screening(), &endpoint);

    for (message, outcome) in [("Go away", "held"), ("Good day", "passed")] {
        client.complete(message, "ask", json!({ "message": message })).ok();
        assert_eq!(client.settled(message)["status"], "completed");
        assert_eq!(events(&client, message), ["asked", outcome]);
    }

    let requests = endpoint.received();
    assert_eq!((requests.len(), requests[0].path.as_str()), (2, "/v1/chat/completions"));
    assert_eq!(requests[0].header("authorization"), Some("Bearer made-up-key"));
    assert_says(&requests[0].body, &["The message is rude.", "\"temperature\":0", "\"model\":\"small\""]);
    assert!(!json!(project.journal()).to_string().contains("made-up-key"));
}

#[test]
fn an_outage_is_retried_and_never_counts_as_false() {
    let endpoint = Mock::start(|request| match request.number {
        0 => Answer::text(503, "down"),
        1 => Answer::HangUp,
        2 => says("I cannot tell."),
        _ => says("true"),
    });
    let (_project, client) = serve(&automated_screening(), &endpoint);

    client.complete("r", "ask", json!({ "message": "Go away" })).ok();

    assert_eq!(client.settled("r")["status"], "completed");
    assert_eq!((events(&client, "r"), endpoint.received().len()), (vec!["asked".into(), "held".into()], 4));
}

#[test]
fn a_rejected_key_fails_the_run_until_an_operator_retries() {
    let endpoint = Mock::start(|request| if request.number == 0 { Answer::text(401, "who?") } else { says("true") });
    let (project, client) = serve(&automated_screening(), &endpoint);

    client.complete("r", "ask", json!({ "message": "Go away" })).ok();
    assert_says(client.settled("r")["reason"].as_str().unwrap(), &["401", "OPENROUTER_API_KEY"]);
    project.run(&["run", "retry", "r"]).success();

    assert_eq!(client.settled("r")["status"], "completed");
    assert_eq!(events(&client, "r"), ["asked", "slice-tool-failed", "held"]);
}

#[test]
fn an_actor_is_refused_during_an_outage_and_may_try_again() {
    let endpoint =
        Mock::start(|request| if request.body.contains("first") { Answer::text(503, "") } else { says("true") });
    let mut entry = ask(&[fact("message", "text")]);
    entry["scenarios"] = screening(&[]);
    let (_project, client) = serve(&json!({ "slices": [entry] }), &endpoint);

    client.complete("r", "ask", json!({ "message": "first" })).refused(&["503"]);
    client.complete("r", "ask", json!({ "message": "second" })).ok();

    assert_eq!(events(&client, "r"), ["held"]);
}

#[test]
fn an_instruction_sets_only_its_output_facts_in_either_form() {
    let endpoint = Mock::start(|_| says("```json\n{\"Summary\": \"Tea\", \"message\": \"forged\"}\n```"));
    let (summary, message) = (fact("summary", "text"), fact("message", "text"));
    let step = json!({ "mode": "instruction", "instruction": "Sum the message up." });

    for key in ["command", "automation"] {
        let scenarios = [scenario(&["asked"], &[], &[outcome("summed-up", &[summary.clone(), message.clone()])])];
        let slices =
            [ask(std::slice::from_ref(&message)), json!({ "name": "sum-up", key: step, "scenarios": scenarios })];
        let (_project, client) = serve(&json!({ "slices": slices }), &endpoint);

        client.complete("r", "ask", json!({ "message": "I would like tea" })).ok();

        assert_eq!(client.settled("r")["facts"], json!({ "message": "I would like tea", "summary": "Tea" }));
    }
    assert_says(&endpoint.received()[1].body, &["Sum the message up.", "I would like tea"]);
}
