//! The floor of a call over stdio: this binary again, as an rmcp server whose one tool does nothing.

use std::process::Command;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::io::stdio_pipes;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::client::Client;
use crate::report::Work;

pub const FLAG: &str = "--serve-a-no-op";

/// Starts the server, and gives a call to it.
pub fn no_op() -> impl Work {
    let mut client = Client::connect(Command::new(std::env::current_exe().unwrap()).arg(FLAG));
    let arguments = json!({});
    move || client.call("no-op", &arguments)
}

/// On the runtime that `stagehost serve` has, and like it in a task.
pub fn serve() {
    let reactor = tokio::runtime::Runtime::new().unwrap();
    let server = reactor.spawn(async { NoOp.serve(stdio_pipes()).await.unwrap().waiting().await.unwrap() });
    reactor.block_on(server).unwrap();
}

struct NoOp;

impl ServerHandler for NoOp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text("{}")]).into())
    }
}
