//! The gateway's modes, results that are more than JSON, and what an operator sees of it all.

mod conformance;
mod daemon;
mod health;
mod proxy;
mod results;
mod selection;
mod telemetry;
mod traces;

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Client, Project, guest};

const MAY_ASK: &str = "[client]\nask = [\"elicitation\", \"sampling\", \"roots\"]\n";

fn with_fixtures(grants: &str) -> Project {
    let project = Project::new();
    project.connector("fixtures", &guest("conformance"), grants);
    project
}

/// A connector with no code to speak of, which lists these tools.
fn listing(project: &Project, name: &str, tools: &[(&str, &str)]) {
    let tool =
        |(server, name): &(&str, &str)| json!({ "name": name, "server": server, "inputSchema": { "type": "object" } });
    project.connector(name, &crate::sandbox::assembled::listing(tools.iter().map(tool).collect()), "");
}

/// For a server that has to come back on the same port. It is below the range that the system hands out.
fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(20_000..30_000))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

fn serve_at(project: &Project, port: u16) -> Client {
    let server = Client::spawn(&mut project.command(&["serve", "--http", &port.to_string()]));
    server.wait_for_stderr("Serving MCP at");
    server
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}
