//! A child server on stdio whose tools are lines of shell.

use serde_json::{Value, json};

use super::tool;
use crate::support::Project;

/// Writes the server `name` into the project, and gives its settings. A tool whose name begins with `get` reads.
pub fn server(project: &Project, name: &str, tools: &[(&str, &str)]) -> String {
    let listed: Value = tools.iter().map(|(name, _)| tool(name, name.starts_with("get"))).collect();
    project.write("server.sh", include_str!("server.sh")).write(&format!("{name}/tools.json"), listed.to_string());
    for (tool, script) in tools {
        project.write(&format!("{name}/{tool}.sh"), script);
    }
    format!("[servers.{name}]\ncommand = \"sh\"\nargs = [\"server.sh\", \"./{name}\"]\n")
}

/// A script that answers with this result.
pub fn replying(result: Value) -> String {
    format!("reply '{result}'")
}

fn lines(project: &Project, file: &str) -> Vec<String> {
    std::fs::read_to_string(project.path(file)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The id of each process that has run the server.
pub fn starts(project: &Project, name: &str) -> Vec<String> {
    lines(project, &format!("{name}/starts"))
}

/// Each call's tool and arguments.
pub fn calls(project: &Project, name: &str) -> Vec<Value> {
    let params = |line: &String| serde_json::from_str::<Value>(line).unwrap()["params"].take();
    lines(project, &format!("{name}/calls")).iter().map(params).map(|it| json!([it["name"], it["arguments"]])).collect()
}
