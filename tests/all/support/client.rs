use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::{PATIENCE, assert_says, eventually};

/// A server on stdio, and a client that threads may share. Dropping it kills the server.
pub struct Client {
    server: Mutex<Child>,
    input: Mutex<ChildStdin>,
    stdout: Arc<Lines>,
    stderr: Arc<Lines>,
    next_id: AtomicU64,
}

/// What a tool answered. `body` is `text` as JSON, or as a string if it is not JSON.
#[derive(Debug)]
pub struct Reply {
    pub is_error: bool,
    pub body: Value,
    pub text: String,
}

/// The lines that nobody has taken yet, each also as JSON, and whether the stream has ended.
#[derive(Default)]
struct Lines {
    state: Mutex<(Vec<(String, Value)>, bool)>,
    changed: Condvar,
}

impl Client {
    /// Starts the server and sends nothing.
    pub fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self {
            input: Mutex::new(server.stdin.take().unwrap()),
            stdout: Lines::follow(server.stdout.take().unwrap()),
            stderr: Lines::follow(server.stderr.take().unwrap()),
            server: Mutex::new(server),
            next_id: AtomicU64::new(1),
        }
    }

    pub fn connect(command: &mut Command) -> Self {
        let client = Self::spawn(command);
        let about = json!({ "name": "tests", "version": "1" });
        client
            .request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }));
        client.send_line(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string());
        client
    }

    /// A server that has gone is noticed when its answer is waited for.
    pub fn send_line(&self, line: impl AsRef<[u8]>) {
        let _ = self.input.lock().unwrap().write_all(&[line.as_ref(), b"\n"].concat());
    }

    /// Takes the first message that `is_wanted`, waiting for it. `None` if the server has gone.
    pub fn take(&self, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let position = |lines: &[(String, Value)]| lines.iter().position(|(_, message)| is_wanted(message));
        let state = self.stdout.state.lock().unwrap();
        let is_pending = |(lines, has_ended): &mut (Vec<_>, bool)| !*has_ended && position(lines).is_none();
        let (mut state, wait) = self.stdout.changed.wait_timeout_while(state, PATIENCE, is_pending).unwrap();
        assert!(!wait.timed_out(), "the server sent no such message:\n{}", self.stderr());
        position(&state.0).map(|position| state.0.remove(position).1)
    }

    /// The whole JSON-RPC response. `None` if the server has gone.
    pub fn try_request(&self, method: &str, params: Value) -> Option<Value> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send_line(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
        self.take(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The response's result.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        let response = self.try_request(method, params);
        let mut response = response.unwrap_or_else(|| panic!("the server has gone:\n{}", self.stderr()));
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    pub fn try_call(&self, tool: &str, arguments: Value) -> Option<Reply> {
        Some(Reply::of(&self.try_request("tools/call", json!({ "name": tool, "arguments": arguments }))?["result"]))
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        Reply::of(&self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    #[track_caller]
    pub fn complete(&self, run: &str, slice: &str, facts: Value) -> Reply {
        self.call("complete-slice", json!({ "sessionId": run, "sliceId": slice, "facts": facts }))
    }

    /// What `get-run` answers once the run's automation has come to rest.
    #[track_caller]
    pub fn settled(&self, run: &str) -> Value {
        let look =
            || Some(self.call("get-run", json!({ "sessionId": run })).ok()).filter(|it| it["status"] != "running");
        eventually("the run to come to rest", look)
    }

    pub fn tools(&self) -> Vec<Value> {
        serde_json::from_value(self.request("tools/list", json!({}))["tools"].take()).unwrap()
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The lines of stdout that have not been taken.
    pub fn untaken(&self) -> Vec<String> {
        self.stdout.untaken()
    }

    pub fn stderr(&self) -> String {
        self.stderr.untaken().join("\n")
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, part: &str) -> String {
        eventually(&format!("{part:?} on stderr"), || Some(self.stderr()).filter(|text| text.contains(part)))
    }

    pub fn id(&self) -> u32 {
        self.server.lock().unwrap().id()
    }

    /// Such as `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// As `kill -9`.
    pub fn kill(&self) {
        let mut server = self.server.lock().unwrap();
        let _ = server.kill();
        let _ = server.wait();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Lines {
    fn follow(stream: impl Read + Send + 'static) -> Arc<Self> {
        let lines = Arc::new(Self::default());
        let shared = lines.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
                let message = serde_json::from_slice(&line).unwrap_or_default();
                shared.state.lock().unwrap().0.push((String::from_utf8_lossy(&line).into_owned(), message));
                shared.changed.notify_all();
            }
            shared.state.lock().unwrap().1 = true;
            shared.changed.notify_all();
        });
        lines
    }

    fn untaken(&self) -> Vec<String> {
        self.state.lock().unwrap().0.iter().map(|(line, _)| line.clone()).collect()
    }
}

impl Reply {
    /// From the result of `tools/call`.
    #[track_caller]
    pub fn of(result: &Value) -> Self {
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}")).to_owned();
        let body = serde_json::from_str(&text).unwrap_or_else(|_| text.as_str().into());
        Self { is_error: result["isError"] == true, body, text }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(!self.is_error, "{}", self.text);
        self.body
    }

    /// Asserts that it is an error whose message has all these parts.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> Value {
        assert!(self.is_error, "expected a refusal, got {}", self.text);
        assert_says(self.body["error"].as_str().unwrap_or(&self.text), parts);
        self.body
    }
}
