//! MCP on stdio and on streamable HTTP, spoken on the wire so that no client library hides a fault.

mod http;
mod revisions;
mod stdio;
pub mod wire;

use serde_json::{Value, json};

const MAX_MESSAGE_BYTES: usize = 16 << 20;
const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;

/// The arguments of `complete-slice` that start a refund in the example project.
fn refund_request(run: &str, amount: u32) -> Value {
    let facts = json!({ "order-id": "A-1002", "amount": amount, "reason": "Broken" });
    json!({ "sessionId": run, "sliceId": "request", "facts": facts })
}

/// A `ping` of exactly this many bytes.
fn ping_of_size(id: u32, bytes: usize) -> String {
    let ping = |padding| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping","params":{{"padding":"{padding}"}}}}"#);
    ping("x".repeat(bytes - ping(String::new()).len()))
}

/// A call whose arguments nest this deep. Its id comes last, as the TypeScript SDK writes it.
fn nested_call(id: u32, depth: usize) -> String {
    let arguments = format!(r#"{{"deep":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    format!(
        r#"{{"method":"tools/call","params":{{"name":"start-workflow","arguments":{arguments}}},"jsonrpc":"2.0","id":{id}}}"#
    )
}
