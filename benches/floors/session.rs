//! An MCP client on one HTTP connection. It neither builds nor parses JSON, so that it costs little.

use crate::http::{Connection, Message};

pub const WITH_SESSIONS: &str = "2025-11-25";
pub const WITHOUT_SESSIONS: &str = "2026-07-28";

/// Dropping it closes the connection and leaves the session to the server.
pub struct Session {
    connection: Connection,
    revision: String,
    last_id: u64,
}

impl Session {
    pub fn open(connection: Connection, revision: &str) -> Self {
        let mut connection = connection.with("accept", "application/json, text/event-stream");
        if revision < WITHOUT_SESSIONS {
            let about = r#""capabilities":{},"clientInfo":{"name":"benchmarks","version":"1"}"#;
            let params = format!(r#"{{"protocolVersion":"{revision}",{about}}}"#);
            let request = format!(r#"{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{params}}}"#);
            let answer = connection.send("POST /mcp", "", &request);
            let id = answer.header("mcp-session-id").unwrap_or_else(|| panic!("no session began: {}", answer.body));
            connection = connection.with("mcp-session-id", id);
            connection.send("POST /mcp", "", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        }
        Self { connection: connection.with("mcp-protocol-version", revision), revision: revision.into(), last_id: 0 }
    }

    /// A refusal is quick and would flatter, so it panics.
    pub fn call(&mut self, tool: &str, arguments: &str) -> Message {
        let answer = self.try_call(tool, arguments);
        assert!(!is_refusal(&answer), "{tool} failed: {}", answer.body);
        answer
    }

    pub fn try_call(&mut self, tool: &str, arguments: &str) -> Message {
        self.last_id += 1;
        let (mut params, mut headers) = (format!(r#""name":"{tool}","arguments":{arguments}"#), String::new());
        if self.revision.as_str() >= WITHOUT_SESSIONS {
            let revision = format!(r#""io.modelcontextprotocol/protocolVersion":"{}""#, self.revision);
            params += &format!(r#","_meta":{{{revision},"io.modelcontextprotocol/clientCapabilities":{{}}}}"#);
            headers = format!("mcp-method: tools/call\r\nmcp-name: {tool}\r\n");
        }
        let request =
            format!(r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{{{params}}}}}"#, self.last_id);
        let answer = self.connection.send("POST /mcp", &headers, &request);
        assert!(answer.body.contains(r#""result":{"#), "{tool} failed: {} {}", answer.status(), answer.body);
        answer
    }

    /// Waits for the run's automation and deadlines, unless `answer` already says that it is complete.
    pub fn await_completion(&mut self, run: &str, mut answer: Message) {
        while !has_status(&answer, "completed") {
            assert!(has_status(&answer, "running") || has_status(&answer, "waiting"), "{}", answer.body);
            answer = self.call("get-next-event", &format!(r#"{{"sessionId":"{run}"}}"#));
            assert!(has_status(&answer, "completed") || !answer.body.contains(r#"\"event\":null"#), "{run} is stuck");
        }
    }

    pub fn end(mut self) {
        assert!(self.connection.send("DELETE /mcp", "", "").status() < 300);
    }
}

pub fn is_refusal(answer: &Message) -> bool {
    answer.body.contains(r#""isError":true"#)
}

fn has_status(answer: &Message, status: &str) -> bool {
    answer.body.contains(&format!(r#"\"status\":\"{status}\""#))
}
