//! One connection to a child server, over stdio or streamable HTTP.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::Launch;
use super::child::{Child, Log};
use super::remote::{over_http, with_causes};
use crate::grants::Size;
use crate::network::{self, MAX_BODY_BYTES, Unanswered};
use crate::waiting::finish_by;

/// How long a server that has let a call's time run out may take to show that it is not stuck.
const MOMENT: Duration = Duration::from_millis(500);
/// How rmcp's own errors begin for an answer that was lost with its HTTP session. They pass for the server's.
const LOST_WITH_THE_SESSION: [&str; 2] = ["Session expired (HTTP 404)", "streamable HTTP session was re-initialized"];

/// Dropping it closes the server's input, which is how MCP asks a server to end, and then waits for that.
pub(crate) struct Session {
    client: RunningService<RoleClient, Listener>,
    child: Option<Mutex<Child>>,
    reactor: tokio::runtime::Handle,
    is_broken: AtomicBool,
}

pub(crate) struct NoResult {
    pub why: Unanswered,
    pub retry_after: Option<Duration>,
}

struct NoSession {
    why: String,
    /// The server may be there, and speak another revision.
    has_refused: bool,
}

#[derive(Default)]
struct Listener {
    has_new_tools: AtomicBool,
}

impl Session {
    /// Must be called inside the reactor.
    pub(super) async fn open(launch: &Launch, log: &Log) -> Result<Self, String> {
        match Self::connect(launch, ClientLifecycleMode::Initialize, log).await {
            // A server of the latest revision alone has no `initialize`.
            Err(NoSession { why, has_refused: true }) => {
                let latest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                Self::connect(launch, latest, log).await.map_err(|_| why)
            }
            opened => opened.map_err(|failure| failure.why),
        }
    }

    async fn connect(launch: &Launch, mode: ClientLifecycleMode, log: &Log) -> Result<Self, NoSession> {
        let for_good = |why| NoSession { why, has_refused: false };
        let (client, child) = match &launch.settings.command {
            None => (Listener::default().serve_with_lifecycle(over_http(launch).map_err(for_good)?, mode).await, None),
            Some(program) => {
                let (mut child, output, input) = Child::spawn(launch.command(program), log)
                    .map_err(|error| for_good(format!("`{program}` cannot be run: {error}")))?;
                let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_BODY_BYTES);
                let client = Listener::default().serve_with_lifecycle(transport, mode).await;
                if client.as_ref().is_err_and(|error| !matches!(error, ClientInitializeError::JsonRpcError(_)))
                    && let Some(ending) = child.ending().await
                {
                    return Err(for_good(format!("it ended before it had answered ({ending})")));
                }
                (client, Some(Mutex::new(child)))
            }
        };
        let client = client.map_err(|error| NoSession { why: why_not_opened(&error), has_refused: true })?;
        client.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { client, child, reactor: tokio::runtime::Handle::current(), is_broken: false.into() })
    }

    pub(super) fn is_alive(&self) -> bool {
        let has_exited = self.child.as_ref().is_some_and(|child| child.lock().has_exited());
        !has_exited && !self.is_broken.load(Ordering::Relaxed) && !self.client.is_transport_closed()
    }

    pub(super) fn has_new_tools(&self) -> bool {
        self.client.service().has_new_tools.load(Ordering::Relaxed)
    }

    pub(super) async fn tools(&self) -> Result<Vec<Tool>, String> {
        self.client.service().has_new_tools.store(false, Ordering::Relaxed);
        self.client.list_all_tools().await.map_err(|error| format!("it did not list its tools: {error}"))
    }

    /// The server's own `CallToolResult`, as JSON.
    pub(crate) fn call(&self, tool: &str, arguments: &Value, deadline: Instant) -> Result<Value, NoResult> {
        if Instant::now() >= deadline {
            return Err(NoResult::not_sent("its time had run out".into()));
        }
        let _reactor = self.reactor.enter();
        let request = CallToolRequestParams::new(tool.to_owned());
        let request = request.with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let failed = |text: String| json!({ "isError": true, "content": [{ "type": "text", "text": text }] });
        match finish_by(deadline, self.client.call_tool(request)) {
            Some(Ok(result)) => Ok(json!(result)),
            Some(Err(ServiceError::McpError(error)))
                if !LOST_WITH_THE_SESSION.iter().any(|start| error.message.starts_with(start)) =>
            {
                Ok(failed(error.message.into_owned()))
            }
            Some(Err(error)) => {
                let lost = NoResult::of(error);
                self.is_broken.fetch_or(lost.retry_after.is_none(), Ordering::Relaxed);
                Err(lost)
            }
            None => {
                // One slow call is no reason to end the others, but a server that is stuck is started again.
                let is_stuck = finish_by(Instant::now() + MOMENT, self.client.list_tools(None)).is_none();
                self.is_broken.fetch_or(is_stuck, Ordering::Relaxed);
                Err(NoResult { why: Unanswered::Lost("its time ran out".into()), retry_after: None })
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.client.cancellation_token().cancel();
    }
}

impl NoResult {
    pub(crate) fn not_sent(why: String) -> Self {
        Self { why: Unanswered::NotSent(why), retry_after: None }
    }

    fn of(error: ServiceError) -> Self {
        let lost = |why| Self { why, retry_after: None };
        let cause = match error {
            ServiceError::TransportSend(failure) => failure.error,
            ServiceError::ResponseTooLarge { .. } => return lost(Unanswered::TooLarge(Size(MAX_BODY_BYTES as u64))),
            ServiceError::TransportClosed => return lost(Unanswered::Lost("the server has ended".into())),
            other => return lost(Unanswered::Lost(other.to_string())),
        };
        use StreamableHttpError::{AuthRequired, InsufficientScope, SessionExpired};
        let why = with_causes(&*cause);
        match cause.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            // A line that could not be written whole is no request.
            None if cause.is::<std::io::Error>() => Self::not_sent(why),
            Some(StreamableHttpError::Client(error)) if error.is_connect() => Self::not_sent(why),
            Some(SessionExpired | AuthRequired(_) | InsufficientScope(_)) => Self::not_sent(why),
            Some(StreamableHttpError::HttpStatus(answer)) => Self {
                why: if answer.status < 500 { Unanswered::NotSent(why) } else { Unanswered::Lost(why) },
                retry_after: answer.retry_after.as_deref().and_then(network::retry_after),
            },
            _ => lost(Unanswered::Lost(why)),
        }
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("stagehost", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_new_tools.store(true, Ordering::Relaxed);
    }
}

/// Without the name of the transport's type, which rmcp puts in front.
fn why_not_opened(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => with_causes(&*error.error),
        other => with_causes(other),
    }
}
