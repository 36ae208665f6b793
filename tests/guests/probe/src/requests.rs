//! Tools that send HTTP requests, one for each kind of effect.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::http::Request;
use stagehost_sdk::{Error, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Requests {
    url: String,
    body: Option<String>,
    /// The variable whose value is sent as a Bearer token.
    secret: Option<String>,
    /// How many requests to send, at least one. The last answer is returned.
    times: Option<u32>,
    /// How many milliseconds to sleep first.
    pause: Option<u64>,
}

pub fn get(requests: Requests) -> Result<Value> {
    send("GET", requests)
}

pub fn post(requests: Requests) -> Result<Value> {
    send("POST", requests)
}

pub fn put(requests: Requests) -> Result<Value> {
    send("PUT", requests)
}

fn send(method: &str, Requests { url, body, secret, times, pause }: Requests) -> Result<Value> {
    pause.into_iter().map(std::time::Duration::from_millis).for_each(std::thread::sleep);
    let mut request = Request::new(method, url).body(body.unwrap_or_default());
    if let Some(name) = secret {
        let token = std::env::var(&name).map_err(|_| Error::new(format!("The variable {name} is not set.")))?;
        request = request.bearer(&token);
    }
    let mut response = request.send()?;
    for _ in 1..times.unwrap_or(1) {
        response = request.send()?;
    }
    Ok(json!({ "status": response.status, "body": response.text() }))
}
