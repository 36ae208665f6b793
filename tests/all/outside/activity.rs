//! mmc-mcp's third example, which posts a budget report to Slack. Its prompts are of another version than its model.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::scripted::{calls, replying, server};
use super::{SECRET, assert_nowhere, text_result};
use crate::support::{Answer, Client, Mock, Output, Project, assert_says};

const REPORT: &str = "1. Project 12: $12,000";

fn start() -> (Project, Mock, Client) {
    let project = Project::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples/mmc/skills/activity-1");
    std::fs::create_dir(project.path("skills")).unwrap();
    Output::of(Command::new("cp").arg("-R").arg(example).arg(project.path("skills"))).success();
    let budgets: Value = (1..=12).map(|n| json!({ "name": format!("Project {n}"), "budget": n * 1_000 })).collect();
    project.write("data/budgets.json", budgets.to_string());

    let channels = json!([{ "id": "C01", "name": "random" }, { "id": "C42", "name": "general" }]);
    let list = replying(text_result(json!({ "ok": true, "channels": channels })));
    let post = replying(text_result(json!({ "ok": true, "ts": "1.5" })));
    server(&project, "slack", &[("slack_list_channels", &list), ("slack_post_message", &post)]);
    let env = json!({ "SLACK_BOT_TOKEN": "{{SLACK_BOT_TOKEN}}" });
    let slack = json!({ "name": "slack", "command": "sh", "args": ["server.sh", "./slack"], "env": env });
    project.write("config/config.json", json!({ "externalServers": [slack] }).to_string());

    let model = Mock::start(|request| {
        let answer = match request.body.contains("Extract the channel ID") {
            true => json!({ "general-channel-id": "C42" }),
            false => json!({ "formatted-message": REPORT }),
        };
        Answer::json(200, json!({ "choices": [{ "message": { "content": answer.to_string() } }] }))
    });
    let url = model.url("/v1");
    project.write(
        ".env",
        format!("OPENROUTER_BASE_URL={url}\nOPENROUTER_API_KEY=model-key\nSLACK_BOT_TOKEN='{SECRET}'\n"),
    );
    let client = project.serve(&[]);
    (project, model, client)
}

fn assert_posted((project, model, client): &(Project, Mock, Client)) {
    let run = client.settled("r");
    assert_eq!(run["status"], "completed", "{run}");
    let post = json!(["slack_post_message", { "channel_id": "C42", "text": REPORT }]);
    assert_eq!(calls(project, "slack"), [json!(["slack_list_channels", {}]), post]);
    let asked = model.received();
    assert_eq!(asked.len(), 2);
    assert_says(&asked[0].body, &["Project 12", "Project 3"]);
    assert!(!asked[0].body.contains("Project 2"), "only the top ten");
    assert_says(&asked[1].body, &["C42", "general"]);
    assert_says(&project.run(&["run", "show", "r"]).stdout, &["post-general-channel-messaged"]);
    [SECRET, "model-key"].iter().for_each(|secret| assert_nowhere(secret, project, &[&client.stderr()]));
}

#[test]
#[ignore = "needs ../shared"]
fn the_example_runs_to_its_end_from_the_slice_in_its_model() {
    let started = start();
    started.2.complete("r", "request-top-projects-report", json!({})).ok();
    assert_posted(&started);
}

#[test]
#[ignore = "needs ../shared"]
fn the_example_runs_to_its_end_from_the_name_in_its_prompt() {
    let started = start();
    started.2.complete("r", "slice-1-request-budget-report-for-slack", json!({})).ok();
    assert_posted(&started);
}

#[test]
#[ignore = "needs ../shared"]
fn the_example_runs_to_its_end_for_an_agent_that_does_as_its_tool_says() {
    let started = start();
    let client = &started.2;
    let name = client.tool_names().into_iter().find(|name| name.ends_with("report-for-slack")).unwrap();
    let brief = client.call(&name, json!({})).text;
    let after = |key: &str| brief.lines().find_map(|line| line.trim().strip_prefix(key)).map(str::trim);
    match after("type:") {
        Some(event) => {
            client.call("log-event-to-bus", json!({ "sessionId": "r", "type": event, "source": after("source:") }))
        }
        None => client.complete("r", &name, json!({})),
    }
    .ok();
    assert_posted(&started);
}
