//! A server over HTTP, and its users.

use std::process::{Child, Stdio};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::support::{PATIENCE, Project, Reply, Rest, eventually};

/// Dropping it kills the process.
pub struct Server {
    pub process: Child,
    /// As in `127.0.0.1:1234`.
    pub address: String,
    stderr: NamedTempFile,
}

/// Sends the same headers with each request.
#[derive(Clone)]
pub struct User {
    address: String,
    headers: Vec<(String, String)>,
    agent: Agent,
}

impl Server {
    /// `flags` are split at spaces.
    pub fn start(project: &Project, flags: &str) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        let mut command = project.command(&["serve", "--http", "127.0.0.1:0"]);
        command.args(flags.split_whitespace()).stdin(Stdio::null()).stderr(stderr.reopen().unwrap());
        let mut server = Self { process: command.spawn().unwrap(), address: String::new(), stderr };
        server.address = eventually("the server's address", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{}", server.stderr());
            Some(server.stderr().split_once("Serving MCP at http://")?.1.split_once("/mcp")?.0.to_owned())
        });
        server
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }

    pub fn anyone(&self) -> User {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
        User { address: self.address.clone(), headers: Vec::new(), agent: config.build().new_agent() }
    }

    pub fn user(&self, token: &str) -> User {
        self.anyone().bearing(token)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl User {
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut user = self.clone();
        user.headers.retain(|(own, _)| own != name);
        user.headers.push((name.to_owned(), value.to_owned()));
        user
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn at(&self, server: &Server) -> Self {
        Self { address: server.address.clone(), ..self.clone() }
    }

    /// `line` is as in `GET /api/me`. The answer's body is still to be read.
    pub fn begin(&self, line: &str, body: &str) -> Response<Body> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let mut request = request.header("accept", "application/json, text/event-stream");
        if self.header("content-type").is_empty() {
            request = request.header("content-type", "application/json");
        }
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        match ["GET", "DELETE"].contains(&method) {
            true => self.agent.run(request.body(()).unwrap()).unwrap(),
            false => self.agent.run(request.body(body).unwrap()).unwrap(),
        }
    }

    /// Of an event stream, `body` is the last message.
    pub fn send_text(&self, line: &str, body: &str) -> Rest {
        let (head, mut body) = self.begin(line, body).into_parts();
        let text = String::from_utf8_lossy(&body.read_to_vec().unwrap()).into_owned();
        let last_event = text.lines().rev().find_map(|line| line.strip_prefix("data:"));
        let body = serde_json::from_str(last_event.unwrap_or(&text)).unwrap_or_default();
        Rest { status: head.status.as_u16(), headers: head.headers, body, text }
    }

    pub fn send(&self, line: &str, body: Value) -> Rest {
        self.send_text(line, &body.to_string())
    }

    /// With no body.
    pub fn ask(&self, line: &str) -> Rest {
        self.send_text(line, "")
    }

    /// In its session if it has one, and else by the revision that has none.
    pub fn mcp(&self, method: &str, mut params: Value) -> Rest {
        let mut user = self.clone();
        if self.header("mcp-session-id").is_empty() {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            user = user.with("mcp-protocol-version", "2026-07-28").with("mcp-method", method);
            user = params["name"].as_str().map_or(user.clone(), |name| user.with("mcp-name", name));
        }
        user.send("POST /mcp", json!({ "jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params }))
    }

    pub fn try_call(&self, tool: &str, arguments: Value) -> Rest {
        self.mcp("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        Reply::of(&self.try_call(tool, arguments).is(200)["result"])
    }

    /// The status of a request that needs no more than a caller.
    pub fn status_on_mcp(&self) -> u16 {
        self.mcp("prompts/list", json!({})).status
    }

    pub fn initialize(&self, path: &str) -> Rest {
        let about = json!({ "name": "tests", "version": "1" });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about });
        self.send(
            &format!("POST {path}"),
            json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }),
        )
    }

    #[track_caller]
    pub fn in_a_session(&self) -> Self {
        let opened = self.initialize("/mcp");
        let user =
            self.with("mcp-session-id", opened.header("mcp-session-id")).with("mcp-protocol-version", "2025-11-25");
        opened.is(200);
        user.send("POST /mcp", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).is(202);
        user
    }
}

/// Reads a stream to its end, and fails if that came only because the client gave up.
#[track_caller]
pub fn assert_ends(stream: Response<Body>) {
    assert_eq!(stream.status(), 200);
    let outcome = stream.into_body().read_to_vec();
    assert!(!matches!(outcome, Err(ureq::Error::Timeout(_))), "the stream stayed open");
}
