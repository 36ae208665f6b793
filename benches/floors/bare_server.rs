//! The floors of a call: this binary again, as a server that does nothing.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::io::stdio_pipes;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::client::Client;
use crate::http::Message;
use crate::load::{Contender, Runner};
use crate::report::Work;
use crate::running::Listening;
use crate::session::{Session, WITHOUT_SESSIONS};

pub const ON_STDIO: &str = "--serve-a-no-op";
pub const ON_HTTP: &str = "--serve-a-no-op-on-http";

/// As fast a server as the HTTP client can meet.
pub struct BareHttp(Listening);

/// Starts an rmcp server on stdio, and gives a call to it.
pub fn no_op() -> impl Work {
    let mut client = Client::connect(Command::new(std::env::current_exe().unwrap()).arg(ON_STDIO));
    let arguments = json!({});
    move || client.call("no-op", &arguments)
}

/// On the runtime that `stagehost serve` has, and like it in a task.
pub fn serve_stdio() {
    let reactor = tokio::runtime::Runtime::new().unwrap();
    let server = reactor.spawn(async { NoOp.serve(stdio_pipes()).await.unwrap().waiting().await.unwrap() });
    reactor.block_on(server).unwrap();
}

/// Gives every request the same answer, which is as long as Stagehost's.
pub fn serve_http() {
    let text = json!({ "status": "completed", "padding": "x".repeat(300) }).to_string();
    let body = json!({ "result": { "content": [{ "type": "text", "text": text }] } }).to_string();
    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    eprintln!("Serving MCP at http://{}/mcp", listener.local_addr().unwrap());
    for stream in listener.incoming() {
        let (mut stream, answer) = (BufReader::new(stream.unwrap()), answer.clone());
        std::thread::spawn(move || {
            while Message::read(&mut stream).and_then(|_| stream.get_mut().write_all(answer.as_bytes())).is_ok() {}
        });
    }
}

impl BareHttp {
    pub fn start() -> Self {
        Self(Listening::start(Command::new(std::env::current_exe().unwrap()).arg(ON_HTTP)))
    }
}

impl Contender for BareHttp {
    fn client(&self) -> Runner {
        let mut session = Session::open(self.0.connect(), WITHOUT_SESSIONS);
        Box::new(move || {
            let answer = session.call("no-op", "{}");
            session.await_completion("none", answer);
        })
    }

    fn peak_memory(&self) -> Option<u64> {
        None
    }

    fn completed_runs(&self) -> Option<u64> {
        None
    }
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
