//! Tools that show what an instance sees, and run into its limits.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_sdk::{NoArguments, Result, clock, context, log, random, variables};

pub fn echo(arguments: Map<String, Value>) -> Result<Value> {
    let random = format!("{:016x}", u64::from_be_bytes(random::bytes()?));
    Ok(json!({ "arguments": arguments, "context": context::get()?, "time": clock::now(), "random": random }))
}

pub fn count_calls(_: NoArguments) -> Result<Value> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    Ok(json!({ "calls": CALLS.fetch_add(1, Ordering::Relaxed) + 1 }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Variable {
    name: String,
}

pub fn variable(Variable { name }: Variable) -> Result<Value> {
    Ok(json!({ "value": std::env::var(name).ok() }))
}

pub fn require_variable(Variable { name }: Variable) -> Result<Value> {
    Ok(json!({ "value": variables::get(&name)? }))
}

pub fn spin(_: NoArguments) -> Result<()> {
    loop {
        black_box(());
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Sleep {
    ms: u64,
}

pub fn sleep(Sleep { ms }: Sleep) -> Result<Value> {
    std::thread::sleep(Duration::from_millis(ms));
    Ok(json!({ "slept": ms }))
}

pub fn hog(_: NoArguments) -> Result<()> {
    loop {
        black_box(vec![1_u8; 1 << 20].leak());
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Flood {
    bytes: usize,
}

pub fn flood(Flood { bytes }: Flood) -> Result<Value> {
    Ok(Value::from_iter([("text", "x".repeat(bytes))]))
}

pub fn trap(_: NoArguments) -> Result<()> {
    panic!("the probe was asked to trap")
}

pub fn print(_: NoArguments) -> Result<Value> {
    println!("probe on stdout");
    eprintln!("probe on stderr");
    log::warn("probe in the log");
    Ok(json!({ "printed": true }))
}
