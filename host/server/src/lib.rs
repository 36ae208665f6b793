//! MCP over stdio and streamable HTTP. Only this crate knows the protocol.

mod api;
mod auth;
mod client;
mod git;
mod handler;
mod http;
mod inspector;
mod message;
mod proxy;
mod services;
mod stdio;
mod telemetry;

pub use auth::{Acting, OAuthOptions};
pub use client::is_on_this_machine;
pub use http::{HttpOptions, HttpServer};
pub use message::MAX_MESSAGE_BYTES;
pub use proxy::{ProxyOptions, Starter, serve_proxy};
pub use stdio::serve_stdio;
pub use telemetry::{ACCESS_LOG, Telemetry};
