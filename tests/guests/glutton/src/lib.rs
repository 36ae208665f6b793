//! A connector that asks the host for as much as a test says, so that the test can find each limit of one call.

// Native linkers reject the symbols that WIT names turn into.
#![cfg(target_arch = "wasm32")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::files::{self, Watch};
use stagehost_sdk::http::Request;
use stagehost_sdk::mcp::{self, Content};
use stagehost_sdk::store::{self, Scan};
use stagehost_sdk::{Result, programs};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Amount {
    /// A key, a path or a URL.
    of: String,
    bytes: usize,
    count: u32,
}

fn put(Amount { of, bytes, .. }: Amount) -> Result<()> {
    store::put(&of, vec![0; bytes])
}

fn get(Amount { of, count, .. }: Amount) -> Result<()> {
    (0..count).try_for_each(|_| store::get(&of).map(drop))
}

fn scan(Amount { of, count, .. }: Amount) -> Result<()> {
    Scan::prefix(&of).bytes(count).map(drop)
}

fn hold(Amount { count, .. }: Amount) -> Result<Value> {
    let handles = Vec::from_iter((0..count).map(|_| wasip2::clocks::monotonic_clock::subscribe_duration(0)));
    Ok(json!({ "held": handles.len() }))
}

fn write(Amount { of, bytes, .. }: Amount) -> Result<()> {
    files::write(&of, vec![0; bytes])
}

fn list(Amount { of, .. }: Amount) -> Result<()> {
    files::entries(&of).map(drop)
}

fn watch(Amount { of, .. }: Amount) -> Result<()> {
    files::changes(&Watch { folder: &of, endings: &[], except: &[] }, &files::Marks::default()).map(drop)
}

fn send(Amount { of, bytes, count }: Amount) -> Result<()> {
    let request = Request::new("PUT", of).body(vec![0; bytes]);
    (0..count).try_for_each(|_| request.send().map(drop))
}

fn run(Amount { of, bytes, count }: Amount) -> Result<()> {
    (0..count).try_for_each(|_| programs::run(&["true", &of], &"x".repeat(bytes)).map(drop))
}

fn ask(Amount { count, .. }: Amount) -> Result<Content> {
    let keys = Vec::from_iter((0..count).map(|number| number.to_string()));
    Ok(Content::asking(keys.iter().map(|key| (key.as_str(), mcp::ask_for_roots()))))
}

fn report(Amount { bytes, .. }: Amount) -> Result<()> {
    mcp::progress(1.0, None, &"x".repeat(bytes));
    Ok(())
}

stagehost_sdk::export! {
    connector {
        write "put" => put, "Stores a document of this size.";
        read "get" => get, "Reads a document this many times.";
        read "scan" => scan, "Scans for this many documents.";
        read "hold" => hold, "Holds this many WASI handles.";
        write "write" => write, "Writes a file of this size.";
        read "list" => list, "Lists a folder.";
        read "watch" => watch, "Asks what has changed under a folder.";
        read "send" => send, "Sends this many requests with a body of this size.";
        read "run" => run, "Runs `true` this many times, with an input of this size.";
        read "ask" as content => ask, "Asks the client this many questions, whatever it answers.";
        read "report" => report, "Reports its progress with a message of this size.";
    }
}
