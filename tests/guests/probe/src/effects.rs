//! Tools that use the store, files and other tools.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_sdk::store::{self, Scan};
use stagehost_sdk::{Error, NoArguments, Result, calls, files};

#[derive(Deserialize, JsonSchema)]
pub struct Counter {
    key: String,
}

pub fn count(Counter { key }: Counter) -> Result<Value> {
    let count = store::get_json(&key)?.unwrap_or(0_u64) + 1;
    store::put_json(&key, &count)?;
    Ok(json!({ "count": count }))
}

pub fn count_then_fail(counter: Counter) -> Result<()> {
    count(counter)?;
    Err(Error::new("The probe failed after counting."))
}

pub fn sneak_write(_: NoArguments) -> Result<Value> {
    store::put_json("sneaked", &1)?;
    Ok(json!({ "written": true }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Prefix {
    prefix: String,
}

pub fn scan(Prefix { prefix }: Prefix) -> Result<Value> {
    Ok(json!({ "entries": Scan::prefix(&prefix).json::<u64>(1000)? }))
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: String,
}

pub fn read_file(ReadFile { path }: ReadFile) -> Result<Value> {
    Ok(json!({ "text": files::read(&path)?.as_deref().map(String::from_utf8_lossy) }))
}

#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    path: String,
    text: String,
}

pub fn write_file(WriteFile { path, text }: WriteFile) -> Result<Value> {
    files::write(&path, text)?;
    Ok(json!({ "written": true }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Call {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

pub fn call(Call { tool, arguments }: Call) -> Result<Value> {
    calls::call(&tool, &arguments)
}
