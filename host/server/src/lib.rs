//! MCP over stdio and streamable HTTP. Only this crate knows the protocol.

mod git;
mod handler;
mod http;
mod message;
mod services;
mod stdio;

pub use http::HttpServer;
pub use message::MAX_MESSAGE_BYTES;
pub use stdio::serve_stdio;
