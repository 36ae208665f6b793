//! A client for any protocol revision on either transport.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{AsSendBody, Body};

use crate::support::{Client, PATIENCE, Project, Reply, eventually};

pub const LAST_WITH_SESSIONS: &str = "2025-11-25";
/// It has no `initialize`: each request says what that did.
pub const STATELESS: &str = "2026-07-28";
pub const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", LAST_WITH_SESSIONS, STATELESS];

/// `stagehost serve --http` on a free port. Dropping it kills the server.
pub struct HttpServer {
    pub process: Client,
    /// Without a path.
    pub url: String,
}

pub struct Session<'a> {
    revision: &'static str,
    wire: Wire<'a>,
}

enum Wire<'a> {
    Stdio(&'a Client),
    Http { url: String, session: Option<String> },
}

impl HttpServer {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let process = Client::spawn(&mut project.command(&[&["serve", "--http", "127.0.0.1:0"], flags].concat()));
        let url = eventually("the server's address", || {
            Some(process.stderr().split_once("Serving MCP at ")?.1.split_once("/mcp")?.0.to_owned())
        });
        Self { process, url }
    }

    /// `query` follows `/mcp`.
    pub fn connect(&self, revision: &'static str, query: &str) -> Session<'static> {
        Session { revision, wire: Wire::Http { url: format!("{}/mcp{query}", self.url), session: None } }.open()
    }
}

impl<'a> Session<'a> {
    pub fn on_stdio(server: &'a Client, revision: &'static str) -> Self {
        Self { revision, wire: Wire::Stdio(server) }.open()
    }

    fn open(mut self) -> Self {
        if self.revision == STATELESS {
            return self;
        }
        let (initialize, initialized) = handshake(self.revision);
        let result = match &mut self.wire {
            Wire::Stdio(server) => {
                let result = server.request("initialize", initialize["params"].clone());
                server.send_line(initialized.to_string());
                result
            }
            Wire::Http { url, session } => {
                let response = send("POST", url, &[], initialize.to_string());
                *session = Some(response.headers()["mcp-session-id"].to_str().unwrap().to_owned());
                assert_eq!(self.send("POST", &[], initialized.to_string()).status(), 202);
                answer(response)["result"].take()
            }
        };
        assert_eq!(result["protocolVersion"], self.revision);
        self
    }

    pub fn id(&self) -> &str {
        let Wire::Http { session: Some(id), .. } = &self.wire else { panic!("there is no HTTP session") };
        id
    }

    /// One HTTP request, with the headers of the session.
    pub fn send(&self, method: &str, headers: &[(&str, &str)], body: impl AsSendBody) -> Response<Body> {
        let Wire::Http { url, session } = &self.wire else { panic!("this is not HTTP") };
        let mut headers = headers.to_vec();
        headers.extend(session.as_deref().map(|id| ("mcp-session-id", id)));
        // Earlier revisions do not have this header.
        headers.extend((self.revision >= "2025-06-18").then_some(("mcp-protocol-version", self.revision)));
        send(method, url, &headers, body)
    }

    /// The response's result.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        let mut message = self.message(method, params);
        match &self.wire {
            Wire::Stdio(server) => server.request(method, message["params"].take()),
            Wire::Http { .. } => {
                let mut response = answer(self.post(&message));
                assert!(response.get("error").is_none(), "{response}");
                response["result"].take()
            }
        }
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        Reply::of(&self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    /// The names in `tools/list` or `prompts/list`.
    pub fn names_of(&self, kind: &str) -> Vec<String> {
        let list = self.request(&format!("{kind}/list"), json!({}));
        list[kind].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The methods of the notifications that the server sends from now on.
    pub fn listen(&self) -> impl Iterator<Item = String> + use<'a> {
        let wanted = json!({ "notifications": { "toolsListChanged": true, "promptsListChanged": true } });
        let subscription = (self.revision == STATELESS).then(|| self.message("subscriptions/listen", wanted));
        let mut messages: Box<dyn Iterator<Item = Value>> = match (&self.wire, &subscription) {
            (&Wire::Stdio(server), _) => {
                subscription.iter().for_each(|message| server.send_line(message.to_string()));
                Box::new(std::iter::from_fn(move || server.take(|message| message["method"].is_string())))
            }
            (Wire::Http { .. }, Some(message)) => messages(self.post(message)),
            (Wire::Http { .. }, None) => messages(self.send("GET", &[], ())),
        };
        if subscription.is_some() {
            assert_eq!(messages.next().unwrap()["method"], "notifications/subscriptions/acknowledged");
        }
        messages.filter_map(|message| message["method"].as_str().map(str::to_owned))
    }

    fn message(&self, method: &str, mut params: Value) -> Value {
        if self.revision == STATELESS {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision,
                "io.modelcontextprotocol/clientInfo": { "name": "tests", "version": "1" },
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        json!({ "jsonrpc": "2.0", "id": fastrand::u64(..).to_string(), "method": method, "params": params })
    }

    fn post(&self, message: &Value) -> Response<Body> {
        let routing = [("mcp-method", &message["method"]), ("mcp-name", &message["params"]["name"])];
        let routing = routing.into_iter().filter(|_| self.revision == STATELESS);
        let headers: Vec<_> = routing.filter_map(|(name, value)| Some((name, value.as_str()?))).collect();
        self.send("POST", &headers, message.to_string())
    }
}

/// The request and the notification that open a session.
pub fn handshake(revision: &str) -> (Value, Value) {
    let about = json!({ "name": "tests", "version": "1" });
    let params = json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": about });
    (
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
    )
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: impl AsSendBody) -> Response<Body> {
    let usual = [("accept", "application/json, text/event-stream"), ("content-type", "application/json")];
    let request = Request::builder().method(method).uri(url);
    let request = usual.iter().chain(headers).fold(request, |request, (name, value)| request.header(*name, *value));
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
    config.build().new_agent().run(request.body(body).unwrap()).unwrap()
}

pub fn text(response: Response<Body>) -> String {
    response.into_body().read_to_string().unwrap()
}

/// The JSON-RPC response in an HTTP response.
pub fn answer(response: Response<Body>) -> Value {
    messages(response).find(|message| message.get("method").is_none()).unwrap()
}

/// The one message of a JSON body, or those of an event stream as they come.
fn messages(response: Response<Body>) -> Box<dyn Iterator<Item = Value>> {
    if response.body().mime_type() != Some("text/event-stream") {
        let (status, body) = (response.status(), text(response));
        return Box::new(std::iter::once(serde_json::from_str(&body).unwrap_or_else(|_| panic!("{status}: {body}"))));
    }
    let lines = BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok);
    Box::new(lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()))
}
