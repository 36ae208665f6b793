//! MCP on standard input and output for a server that speaks streamable HTTP.
//!
//! Messages pass through as they are, so the client and the server agree on the revision. rmcp's own client
//! transport would parse and rebuild them, and decides by itself what to send again.

mod answers;
mod message;
mod mirrors;
mod notices;
mod session;
mod upstream;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use crate::stdio::{self, ANSWER_TIME, MOST_REQUESTS_AT_ONCE, Output};
use message::Message;
use session::{Lifecycle, Session};
use upstream::{Failure, Upstream};

/// In the range that JSON-RPC leaves to servers.
const NOT_ANSWERED: i32 = -32000;
/// The id of the proxy's own requests. Each is outside any session, or in one that nothing else uses yet.
const OWN_ID: &str = "stagehost-proxy";
/// For a message that has no answer, and so holds up the ones after it.
const NOTICE_TIME: Duration = Duration::from_secs(10);

/// Starts the server if it should be, and blocks until it listens. It is told whether the server has ever answered,
/// and says whether it now runs.
pub type Starter = Arc<dyn Fn(bool) -> anyhow::Result<bool> + Send + Sync>;

pub struct ProxyOptions {
    pub url: Url,
    pub token: Option<String>,
    /// How long a request waits for a server that cannot be reached.
    pub patience: Duration,
    pub starter: Option<Starter>,
}

struct Proxy {
    upstream: Upstream,
    patience: Duration,
    starter: Mutex<Option<Starter>>,
    output: Output,
    session: watch::Sender<Session>,
    /// Held while a session is being opened.
    lifecycle: Mutex<Lifecycle>,
    room: Semaphore,
}

/// Serves one client until it has closed standard input and had its answers.
pub async fn serve_proxy(ProxyOptions { url, token, patience, starter }: ProxyOptions) -> anyhow::Result<()> {
    let upstream = Upstream::new(url, token.as_deref())?;
    let (mut messages, output, _) = stdio::open(Message::parse);
    let proxy = Arc::new(Proxy {
        upstream,
        patience,
        starter: Mutex::new(starter),
        output,
        session: watch::Sender::new(Session::default()),
        lifecycle: Mutex::default(),
        room: Semaphore::new(MOST_REQUESTS_AT_ONCE),
    });
    let (mut requests, mut streams) = (JoinSet::new(), JoinSet::new());
    let mut under_way = HashMap::<String, AbortHandle>::new();
    while let Some(message) = messages.recv().await {
        while requests.try_join_next().or_else(|| streams.try_join_next()).is_some() {}
        under_way.retain(|_, task| !task.is_finished());
        let (id, proxy) = (message.id().to_string(), proxy.clone());
        match (message.method(), message.is_a_request()) {
            ("initialize", true) => proxy.initialize(message).await,
            ("subscriptions/listen", true) => {
                drop(under_way.insert(id, streams.spawn(proxy.follow_subscription(message))))
            }
            (_, true) => drop(under_way.insert(id, requests.spawn(proxy.answer(message)))),
            ("notifications/initialized", _) => {
                proxy.confirm(&message).await;
                streams.abort_all();
                streams.spawn(proxy.follow_session());
            }
            ("notifications/cancelled", _) => {
                // Without a session, closing the request's connection is what cancels it.
                under_way.remove(&message.value["params"]["requestId"].to_string()).iter().for_each(AbortHandle::abort);
                proxy.pass_on(&message).await;
            }
            _ => proxy.pass_on(&message).await,
        }
    }
    while let Ok(Some(_)) = tokio::time::timeout(ANSWER_TIME, requests.join_next()).await {}
    streams.shutdown().await;
    proxy.end_session().await;
    Ok(())
}

impl Proxy {
    async fn answer(self: Arc<Self>, request: Message) {
        let _room = self.room.acquire().await;
        let outcome = self.persist(&request, || self.attempt(&request)).await;
        if let Ok(response) = &outcome {
            self.remember(&request, response).await;
        }
        self.reply(&request, outcome).await;
    }

    async fn attempt(&self, request: &Message) -> Result<Value, Failure> {
        let session = self.session_for(request).await?;
        let response = self.exchange(request, &session).await.inspect_err(|failure| self.note(failure, &session))?;
        if response["error"]["code"] != mirrors::HEADER_MISMATCH || session.id.is_some() || request.tool().is_none() {
            return Ok(response);
        }
        self.learn_schema(request, &session).await?;
        self.exchange(request, &session).await
    }

    /// Tries again for as long as it is known that `request` has done nothing.
    async fn persist<T, F>(&self, request: &Message, attempt: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (mut pauses, mut failing_since, mut failed_start) = (Pauses::default(), None, None);
        loop {
            let failure = match attempt().await {
                Ok(done) => return Ok(done),
                Err(failure) => failure,
            };
            let is_first = failing_since.is_none();
            let waited = failing_since.get_or_insert_with(Instant::now).elapsed();
            if !failure.allows_repeating(request) || (!is_first && waited >= self.patience) {
                return Err(failed_start.unwrap_or(failure));
            }
            if let Failure::Unreachable(why) = &failure {
                if is_first {
                    tracing::info!("{} cannot be reached: {why}", self.upstream.shown);
                }
                // One more try follows a start that fails, since another server may just have taken the port.
                if let Some(failure) = failed_start {
                    return Err(failure);
                }
                failed_start = self.start_server().await.err();
            }
            pauses.wait().await;
        }
    }

    async fn start_server(&self) -> Result<(), Failure> {
        let starter = self.starter.lock().await;
        let (Some(start), has_answered) = (starter.clone(), self.upstream.has_answered()) else { return Ok(()) };
        let started = tokio::task::spawn_blocking(move || start(has_answered)).await;
        let started = started.map_err(anyhow::Error::from).and_then(|started| started);
        if started.map_err(|error| Failure::Unreachable(format!("{error:#}")))? {
            tracing::info!("The project's daemon is running. `stagehost daemon stop` ends it.");
        }
        Ok(())
    }

    /// Sends a notification, or an answer to the server. Either means something only in the session that it is of.
    async fn pass_on(&self, message: &Message) {
        let session = self.session.borrow().clone();
        if session.revision.is_some()
            && let Ok(Err(failure)) = tokio::time::timeout(NOTICE_TIME, self.upstream.post(message, &session)).await
        {
            self.note(&failure, &session);
        }
    }

    async fn reply(&self, request: &Message, outcome: Result<Value, Failure>) {
        let response = outcome.unwrap_or_else(|failure| {
            let (message, may_have_arrived) = failure.explain(&self.upstream.shown, request);
            tracing::warn!("{message}");
            let error =
                json!({ "code": NOT_ANSWERED, "message": message, "data": { "mayHaveArrived": may_have_arrived } });
            json!({ "jsonrpc": "2.0", "id": request.id(), "error": error })
        });
        self.tell(&response).await;
    }

    /// On a task of its own, so that a request that is cancelled meanwhile leaves no half line.
    async fn tell(&self, message: &Value) {
        let (output, message) = (self.output.clone(), message.clone());
        // A client that has gone also closes standard input, which is what ends the proxy.
        drop(tokio::spawn(async move { output.write(&message).await }).await);
    }
}

/// The waits between tries, which grow to a second.
#[derive(Default)]
struct Pauses(Duration);

impl Pauses {
    async fn wait(&mut self) {
        self.0 = (self.0 * 2).clamp(Duration::from_millis(25), Duration::from_secs(1));
        tokio::time::sleep(self.0).await;
    }

    /// Starts from the shortest again after a stream that has held for a while.
    fn forget_if_steady(&mut self, opened: Instant) {
        if opened.elapsed() > 2 * self.0 {
            *self = Self::default();
        }
    }
}
