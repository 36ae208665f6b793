//! Requests routed to replicas, and seeded faults.

mod faults;
mod routing;

use serde_json::{Value, json};

use crate::support::{Answer, Company, Mock, Project, assert_says, guest};

const ISSUES: &str = "/repos/acme/product/issues";

/// A project with the GitHub replica and the probe. The mock is the real service, which the replica stands in for.
fn rehearsal(settings: &str) -> (Project, Mock) {
    let (project, real) =
        (Project::from_template("github_default", settings), Mock::start(|_| Answer::text(200, "real")));
    project.write("connectors/github.toml", format!("[http]\nserves = [\"{}\"]\n", real.url("/v3")));
    project.connector("probe", &guest("probe"), &real.grant());
    (project, real)
}

fn new_issue(real: &Mock) -> Value {
    json!({ "url": real.url(&format!("/v3{ISSUES}")), "body": r#"{"title": "By a connector"}"# })
}

fn in_product(mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    arguments
}

fn count_issues(project: &Project) -> usize {
    project.call("github_list_issues", in_product(json!({}))).result().as_array().unwrap().len()
}

fn body_of(answer: &Value) -> Value {
    serde_json::from_str(answer["body"].as_str().unwrap()).unwrap()
}
