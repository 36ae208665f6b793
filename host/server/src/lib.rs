//! MCP over stdio and streamable HTTP. Only this crate knows the protocol.

mod handler;
mod http;
mod stdio;

pub use http::HttpServer;
pub use stdio::serve_stdio;

/// The largest message that either transport takes.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

fn too_large() -> String {
    format!("The message is larger than {} MiB, which is the limit. Send less at a time.", MAX_MESSAGE_BYTES >> 20)
}
