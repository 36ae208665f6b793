//! Requests to a replica's HTTP API. Each is resolved to an operation and its arguments before the gate.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_process::engine::is_too_deep;
use stagehost_sandbox::ToolEffect;
use stagehost_store::{Origin, Status};

use super::{Fault, ServiceCall, tool_of};
use crate::hosting::Use;
use crate::state::Commit;
use crate::{Connection, Error, Result};

/// Longer than clients usually wait.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct ServiceRequest {
    /// The service's URL as the client knows it, which links start with.
    pub base: String,
    pub method: String,
    /// From the base, and still encoded.
    pub path: String,
    pub query: String,
    pub accept: String,
    pub content_type: String,
    /// `None` if it is not text, or is too large to keep.
    pub body: Option<String>,
    pub body_bytes: usize,
}

/// It has one of `json`, `text` and `base64`, or no body.
#[derive(Debug, Deserialize)]
pub struct ServiceResponse {
    pub status: u16,
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    pub json: Option<Value>,
    pub text: Option<String>,
    pub base64: Option<String>,
    /// By a fault rule, the client hears nothing for this long, and then its connection is closed.
    #[serde(skip)]
    pub silence: Option<Duration>,
}

impl ServiceResponse {
    pub fn into_http(self) -> Result<http::Response<Vec<u8>>, String> {
        let Self { status, headers, json, text, base64, .. } = self;
        let mut response = http::Response::builder().status(status);
        if json.is_some() && !headers.iter().any(|(name, _)| name == "content-type") {
            response = response.header("content-type", "application/json");
        }
        for (name, value) in headers.iter().filter(|(name, _)| name != "content-length" && name != "transfer-encoding")
        {
            response = response.header(name, value);
        }
        let bytes = base64.map(|encoded| BASE64.decode(encoded)).transpose().map_err(|error| error.to_string())?;
        let bytes = bytes.or(json.map(|json| json.to_string()).or(text).map(String::into_bytes));
        response.body(bytes.unwrap_or_default()).map_err(|error| error.to_string())
    }
}

#[derive(Deserialize)]
struct Resolved {
    name: String,
    route: String,
    effect: ToolEffect,
    arguments: Value,
}

impl Connection {
    /// Blocks. It is refused only if there is no such replica.
    pub fn serve_request(&self, id: &str, request: ServiceRequest) -> Result<ServiceResponse> {
        match self.home.admit(Use::Call) {
            Err(Error::OverQuota(over)) => {
                let headers = [("retry-after", over.retry_after_seconds().to_string())];
                read(json!({ "status": 429, "headers": headers, "json": { "message": over.to_string() } }))
            }
            permit => permit.and_then(|_permit| self.serve_request_within(id, request, None)),
        }
    }

    pub(crate) fn serve_request_within(
        &self,
        id: &str,
        request: ServiceRequest,
        within: Option<(String, String)>,
    ) -> Result<ServiceResponse> {
        let ServiceRequest { base, method, path, query, accept, content_type, body, body_bytes } = request;
        let environment = &self.home;
        let deployment = environment.deployment(&*environment.store.read()?)?;
        let tool = |operation| Ok::<_, Error>(tool_of(deployment.replica(id)?, "request", operation, ToolEffect::Read));
        let asked = json!({
            "method": method, "path": path, "query": query, "contentType": content_type, "body": body, "bodyBytes": body_bytes,
        });
        let resolver = tool("$resolve")?;
        let mut answer = match environment.ask(&deployment, &resolver, &asked)?.0 {
            Ok(resolved) => {
                let Resolved { name, route, effect, arguments } = read(resolved)?;
                let http = json!({ "route": route, "base": base, "path": path, "query": query, "accept": accept });
                self.call_service(id, ServiceCall { operation: name.clone(), name, effect, arguments, http, within })?
                    .body
            }
            Err(refusal) => {
                let actor = self.memory.lock().actor.clone();
                let mut commit = Commit::begin(environment, &actor, &resolver.name, Origin::Caller)?;
                // Not the query, where some clients put their token.
                commit.entry.arguments = json!({ "method": method, "path": path });
                let result = json!({ "status": refusal.body["status"], "error": refusal.message });
                commit.finish(Status::Refused, result)?;
                Some(refusal.body)
                    .filter(|body| body.is_object() && !is_too_deep(body))
                    .unwrap_or_else(|| json!({ "error": { "status": 500, "message": refusal.message } }))
            }
        };
        let (fault, wait) = (Fault::deserialize(&answer["fault"]).ok(), answer["retryAfterSeconds"].as_u64());
        if answer.get("status").is_none() {
            // The host has refused it, and the replica knows how its vendor would say so.
            let error = json!({ "status": answer["error"]["status"].as_u64().unwrap_or(400), "message": answer["error"]["message"] });
            let worded = environment.ask(&deployment, &tool("$refuse")?, &error)?.0;
            answer = worded.unwrap_or_else(|_| json!({ "status": error["status"], "json": error }));
        }
        let mut response: ServiceResponse = read(answer)?;
        response.headers.extend(wait.map(|seconds| ("retry-after".into(), seconds.to_string())));
        response.silence = match fault {
            Some(Fault::Timeout) => Some(LONGEST_SILENCE),
            Some(Fault::LostAnswer) => Some(Duration::ZERO),
            _ => None,
        };
        Ok(response)
    }
}

fn read<T: serde::de::DeserializeOwned>(answer: Value) -> Result<T> {
    serde_json::from_value(answer).map_err(|error| Error::Setup(format!("The replica's answer is wrong: {error}.")))
}
