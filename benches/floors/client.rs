//! The least that an MCP client on stdio can be: it writes a line and blocks until it has read one.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::report::time;
use crate::running::{Pid, Running};

/// Dropping it kills the server.
pub struct Client {
    server: Running,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
    response: String,
}

impl Client {
    pub fn connect(command: &mut Command) -> Self {
        let mut server = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (input, output) = (server.0.stdin.take().unwrap(), BufReader::new(server.0.stdout.take().unwrap()));
        let mut client = Self { server, input, output, last_id: 0, response: String::new() };
        let about = json!({ "name": "benchmarks", "version": "1" });
        client
            .request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }));
        client.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").unwrap();
        client
    }

    /// How long the answer took. A refusal is quick and would flatter, so it panics.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Duration {
        let taken = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(!self.response.contains(r#""isError":true"#), "{tool} failed: {}", self.response);
        taken
    }

    /// What the last call answered.
    pub fn answer(&self) -> Value {
        let response: Value = serde_json::from_str(&self.response).unwrap();
        serde_json::from_str(response["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
    }

    /// How long the answer took. It must have `tool`.
    pub fn list_tools(&mut self, tool: &str) -> Duration {
        let taken = self.request("tools/list", json!({}));
        assert!(self.response.contains(&format!("{tool}\"")), "{tool} is not listed");
        taken
    }

    pub fn pid(&self) -> Pid {
        self.server.pid()
    }

    /// Lets the server end by itself, so that the next finds nothing to recover.
    pub fn close(self) {
        let Self { mut server, input, .. } = self;
        drop(input);
        server.0.wait().unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Duration {
        self.last_id += 1;
        let line = format!("{}\n", json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        let (taken, ()) = time(|| {
            self.input.write_all(line.as_bytes()).unwrap();
            self.read_line();
            while self.response.contains(r#""method":"notifications/"#) {
                self.read_line();
            }
        });
        assert!(self.response.contains(r#""result":"#), "{method} failed: {:?}", self.response);
        taken
    }

    fn read_line(&mut self) {
        self.response.clear();
        self.output.read_line(&mut self.response).unwrap();
    }
}
