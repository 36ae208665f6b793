//! MCP on standard input and output, one message a line.
//!
//! rmcp's own line transport drops a line that it cannot parse without a word, which leaves the client waiting.
//! This one answers each such line with an error, and carries on.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use stagehost_runtime::{Connection, ConnectionOptions, Environment};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, mpsc, watch};

use crate::handler::Handler;
use crate::message::{self, MAX_MESSAGE_BYTES, Unreadable};

/// How much of the end of an oversized message is searched for its id.
const TAIL_BYTES: usize = 256;
/// Further requests wait their turn. Each may block a thread, and with all of tokio's 512 blocked none would be
/// left to drive the timers and sockets that they wait for.
pub(crate) const MOST_REQUESTS_AT_ONCE: usize = 256;
/// How long the next answer is waited for. Once input has ended, rmcp by itself allows five seconds for them all.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(120);

/// Serves one client until it has closed standard input and had its answers.
pub async fn serve_stdio(environment: Arc<Environment>, options: ConnectionOptions) -> anyhow::Result<()> {
    let connection = Arc::new(Connection::new(&environment, &options)?);
    let (received, output, hung_up) = open(message::parse);
    let lines = Lines { received, output, unanswered: HashSet::new(), has_asked: false };
    match Handler::new(connection, Some(hung_up)).serve(lines).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

type Parse<T> = fn(&[u8]) -> Result<T, Box<Unreadable>>;

/// Gives the client's messages, the way to answer it, and whether it has closed standard input.
pub(crate) fn open<T: Send + 'static>(parse: Parse<T>) -> (mpsc::Receiver<T>, Output, watch::Receiver<bool>) {
    let (input, output) = stdio_pipes();
    let (output, (messages, received), (hang_up, hung_up)) =
        (Output(Arc::new(Mutex::new(output))), mpsc::channel(16), watch::channel(false));
    let errors = output.clone();
    tokio::spawn(async move {
        if let Err(error) = read_lines(input, parse, &errors, &messages).await {
            tracing::debug!("The client has gone: {error}");
        }
        hang_up.send_replace(true);
    });
    (received, output, hung_up)
}

struct Lines {
    received: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
    /// The client's requests that are still to be answered.
    unanswered: HashSet<RequestId>,
    /// Whether the client has ever been sent a request.
    has_asked: bool,
}

#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<StdioWriter>>);

impl Output {
    pub(crate) async fn write(&self, message: &impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let mut output = self.0.lock().await;
        output.write_all(&line).await?;
        output.flush().await
    }
}

impl Lines {
    fn forget(&mut self, request: Option<&RequestId>) {
        if let Some(id) = request {
            self.unanswered.remove(id);
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(_) => self.has_asked = true,
            JsonRpcMessage::Response(response) => self.forget(Some(&response.id)),
            JsonRpcMessage::Error(error) => self.forget(error.id.as_ref()),
            JsonRpcMessage::Notification(_) => {}
        }
        let output = self.output.clone();
        async move { output.write(&message).await }
    }

    /// rmcp drops this future whenever it has something to send, and then asks again.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.unanswered.len() >= MOST_REQUESTS_AT_ONCE {
            tokio::time::sleep(ANSWER_TIME).await;
        }
        while let Some(message) = self.received.recv().await {
            match &message {
                JsonRpcMessage::Request(request) => drop(self.unanswered.insert(request.id.clone())),
                JsonRpcMessage::Notification(notice) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                        self.forget(cancelled.params.request_id.as_ref());
                    }
                }
                // Before the first request, rmcp would end the session over an answer to nothing.
                _ if !self.has_asked => continue,
                _ => {}
            }
            return Some(message);
        }
        if !self.unanswered.is_empty() {
            tokio::time::sleep(ANSWER_TIME).await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.flush().await
    }
}

async fn read_lines<T>(
    input: StdioReader,
    parse: Parse<T>,
    output: &Output,
    messages: &mpsc::Sender<T>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let mut read_line = async || {
        let mut line = Vec::new();
        (&mut input).take((MAX_MESSAGE_BYTES + "\r\n".len()) as u64).read_until(b'\n', &mut line).await.map(|_| line)
    };
    loop {
        let line = read_line().await?;
        let text = message::trim(&line);
        let parsed = if line.is_empty() {
            return Ok(());
        } else if without_its_end(&line).len() > MAX_MESSAGE_BYTES {
            let mut tail = line[line.len() - TAIL_BYTES..].to_vec();
            while !tail.ends_with(b"\n") {
                let rest = read_line().await?;
                if rest.is_empty() {
                    break;
                }
                tail.extend(&rest[rest.len().saturating_sub(TAIL_BYTES)..]);
                tail.drain(..tail.len() - TAIL_BYTES);
            }
            Err(Unreadable::too_large(text, &tail).into())
        } else if text.is_empty() {
            continue;
        } else {
            parse(text)
        };
        match parsed {
            Ok(message) => messages.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(unreadable) if unreadable.is_a_notification() => {}
            Err(unreadable) => output.write(&unreadable.response()).await?,
        }
    }
}

fn without_its_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}
