//! One connection to a child server, over stdio or streamable HTTP.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr};

use super::Launch;
use crate::grants::Size;
use crate::instance::for_the_log;
use crate::network::{self, MAX_BODY_BYTES, Unanswered};
use crate::secrets::Secrets;
use crate::waiting::finish_by;

/// How long a server may take to end by itself once its input is closed, and to answer a ping.
const MOMENT: Duration = Duration::from_millis(500);
const LONGEST_LOG_LINE: u64 = 64 << 10;

pub(super) struct Session {
    client: RunningService<RoleClient, Listener>,
    child: Option<Mutex<Child>>,
    is_broken: AtomicBool,
}

pub(crate) struct NoResult {
    pub why: Unanswered,
    pub retry_after: Option<Duration>,
}

#[derive(Default)]
struct Listener {
    has_new_tools: AtomicBool,
}

impl Session {
    /// Must be called inside the reactor.
    pub(super) fn open(name: &str, launch: &Launch, deadline: Instant) -> Result<Self, String> {
        let last_words = Arc::new(Mutex::new(String::new()));
        let connect = |mode| finish_by(deadline, Self::connect(name, launch, mode, &last_words));
        let too_slow = || Err("it did not answer `initialize` in time".to_owned());
        let opened = connect(ClientLifecycleMode::Initialize).unwrap_or_else(too_slow).or_else(|why| {
            // A server of the latest revision alone has no `initialize`.
            let latest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            (Instant::now() < deadline).then(|| connect(latest)).flatten().and_then(Result::ok).ok_or(why)
        });
        opened.map_err(|why| match &*last_words.lock() {
            words if words.is_empty() => why,
            words => format!("{why}; its last words were \"{words}\""),
        })
    }

    async fn connect(
        name: &str,
        launch: &Launch,
        mode: ClientLifecycleMode,
        last_words: &Arc<Mutex<String>>,
    ) -> Result<Self, String> {
        let (client, child) = match &launch.settings.command {
            None => (Listener::default().serve_with_lifecycle(over_http(launch)?, mode).await, None),
            Some(program) => {
                let mut command = launch.command(program);
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
                let mut child = command.spawn().map_err(|error| format!("`{program}` cannot be run: {error}"))?;
                let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
                let ((output, input), log) = pipes.ok_or("it has no standard input and output")?;
                let secrets = Secrets::named(&launch.secrets);
                let listening = tokio::spawn(pass_on_log(name.to_owned(), log, secrets, last_words.clone()));
                let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_BODY_BYTES);
                let client = Listener::default().serve_with_lifecycle(transport, mode).await;
                if client.is_err() {
                    drop(tokio::time::timeout(MOMENT, listening).await);
                }
                (client, Some(Mutex::new(child)))
            }
        };
        Ok(Self { client: client.map_err(|error| with_causes(&error))?, child, is_broken: false.into() })
    }

    pub(super) fn is_alive(&self) -> bool {
        let has_exited = self.child.as_ref().is_some_and(|child| !matches!(child.lock().try_wait(), Ok(None)));
        !has_exited && !self.is_broken.load(Ordering::Relaxed) && !self.client.is_transport_closed()
    }

    pub(super) fn has_new_tools(&self) -> bool {
        self.client.service().has_new_tools.load(Ordering::Relaxed)
    }

    pub(super) async fn tools(&self) -> Result<Vec<Tool>, String> {
        self.client.service().has_new_tools.store(false, Ordering::Relaxed);
        self.client.list_all_tools().await.map_err(|error| format!("it did not list its tools: {error}"))
    }

    pub(super) fn call(&self, tool: &str, arguments: &Value, deadline: Instant) -> Result<Value, NoResult> {
        let request = CallToolRequestParams::new(tool.to_owned());
        let request = request.with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let failed = |text: String| json!({ "isError": true, "content": [{ "type": "text", "text": text }] });
        match finish_by(deadline, self.client.call_tool(request)) {
            Some(Ok(result)) => Ok(json!(result)),
            Some(Err(ServiceError::McpError(error))) => Ok(failed(error.message.into_owned())),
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
    /// Closes its input, which is how MCP asks a server to end. One that does not is killed with its `Child`.
    fn drop(&mut self) {
        self.client.cancellation_token().cancel();
        let deadline = Instant::now() + MOMENT;
        while self.child.as_mut().is_some_and(|child| matches!(child.get_mut().try_wait(), Ok(None))) {
            if Instant::now() >= deadline {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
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
            None => Self::not_sent(why),
            Some(StreamableHttpError::Client(error)) if error.is_connect() => Self::not_sent(why),
            Some(SessionExpired | AuthRequired(_) | InsufficientScope(_)) => Self::not_sent(why),
            Some(StreamableHttpError::HttpStatus(answer)) => Self {
                why: if answer.status < 500 { Unanswered::NotSent(why) } else { Unanswered::Lost(why) },
                retry_after: answer.retry_after.as_deref().and_then(network::retry_after),
            },
            Some(_) => lost(Unanswered::Lost(why)),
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

fn over_http(launch: &Launch) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let url = url::Url::parse(launch.settings.url.as_deref().unwrap_or_default());
    let url = url.map_err(|error| format!("its url is wrong: {error}"))?;
    let header = |(name, value): (&String, &String)| {
        name.parse().ok().zip(value.parse().ok()).ok_or(format!("its header \"{name}\" cannot be sent"))
    };
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(launch.settings.headers.iter().map(header).collect::<Result<_, _>>()?)
        .max_json_response_size(MAX_BODY_BYTES)
        .max_sse_event_size(MAX_BODY_BYTES);
    drop(rustls::crypto::CryptoProvider::install_default(network::cryptography()));
    // A failure on a connection that had gone stale while idle could not be told from a lost answer.
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0);
    if network::is_this_machine(url.host_str().unwrap_or_default()) {
        client = client.no_proxy();
    }
    Ok(StreamableHttpClientTransport::with_client(client.build().map_err(|error| with_causes(&error))?, config))
}

async fn pass_on_log(name: String, log: ChildStderr, secrets: Secrets, last_words: Arc<Mutex<String>>) {
    let (mut log, mut line) = (BufReader::new(log), Vec::new());
    while (&mut log).take(LONGEST_LOG_LINE).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
        let text = for_the_log(secrets.scrub_text(String::from_utf8_lossy(&line).into_owned()).trim());
        line.clear();
        if !text.is_empty() {
            tracing::debug!("{name}: {text}");
            let mut words = last_words.lock();
            let all = format!("{words} {text}");
            *words = all[all.ceil_char_boundary(all.len().saturating_sub(600))..].trim().to_owned();
        }
    }
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string);
    match (error.to_string(), root.unwrap_or_default()) {
        (text, root) if text.contains(&root) => text,
        (text, root) => format!("{text}: {root}"),
    }
}
