//! A job that calls other tools, so that a test can see which it may.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use stagehost_sdk::{Result, calls};

#[derive(Deserialize, JsonSchema)]
struct Call {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

fn relay(Call { tool, arguments }: Call) -> Result<Value> {
    calls::call(&tool, &arguments)
}

stagehost_sdk::export! {
    job {
        write "relay" => relay, "Calls a tool and returns its result.";
    }
}
