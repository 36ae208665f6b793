//! A connector that runs the command that it is given, so that a test can see which it may.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_sdk::{Result, calls, programs};

#[derive(Deserialize, JsonSchema)]
struct Run {
    command: Vec<String>,
    #[serde(default)]
    input: String,
}

fn run(Run { command, input }: Run) -> Result<Value> {
    let output = programs::run(&Vec::from_iter(command.iter().map(String::as_str)), &input)?;
    Ok(json!({ "status": output.status, "stdout": output.stdout, "stderr": output.stderr }))
}

#[derive(Deserialize, JsonSchema)]
struct Call {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

fn call(Call { tool, arguments }: Call) -> Result<Value> {
    calls::call(&tool, &arguments)
}

stagehost_sdk::export! {
    connector {
        write "runner-run" => run, "Runs a command.";
        read "runner-look" => run, "Runs a command that only reads.";
        write "runner-call" => call, "Calls a tool as its caller.";
    }
}
