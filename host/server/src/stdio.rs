//! MCP on standard input and output, one message a line.
//!
//! rmcp's own line transport drops a line that it cannot parse without a word, which leaves the client waiting.
//! This one answers each such line with an error, and carries on.

use std::io;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer, ServiceExt};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use stagehost_runtime::{ConnectionOptions, Environment};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, mpsc, watch};

use crate::handler::Handler;
use crate::{MAX_MESSAGE_BYTES, too_large};

/// How much of the end of an oversized message is searched for its id.
const TAIL_BYTES: usize = 256;

/// Serves one client until it closes standard input.
pub async fn serve_stdio(environment: Arc<Environment>, options: ConnectionOptions) -> anyhow::Result<()> {
    let (input, output) = stdio_pipes();
    let (output, (messages, received), (hang_up, hung_up)) =
        (Output(Arc::new(Mutex::new(output))), mpsc::channel(16), watch::channel(false));
    let errors = output.clone();
    tokio::spawn(async move {
        if let Err(error) = read_lines(input, &errors, &messages).await {
            tracing::debug!("The client has gone: {error}");
        }
        hang_up.send_replace(true);
    });
    match Handler::new(environment, options, Some(hung_up)).serve(Lines { received, output }).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

struct Lines {
    received: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
}

#[derive(Clone)]
struct Output(Arc<Mutex<StdioWriter>>);

impl Output {
    async fn write(&self, message: &impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let mut output = self.0.lock().await;
        output.write_all(&line).await?;
        output.flush().await
    }

    async fn refuse(&self, id: Option<RequestId>, error: ErrorData) -> io::Result<()> {
        self.write(&serde_json::json!({ "jsonrpc": "2.0", "id": id, "error": error })).await
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move { output.write(&message).await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.flush().await
    }
}

async fn read_lines(
    input: StdioReader,
    output: &Output,
    messages: &mpsc::Sender<ClientJsonRpcMessage>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let mut read_line = async || {
        let mut line = Vec::new();
        (&mut input).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await.map(|_| line)
    };
    let is_cut_off = |line: &[u8]| line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n");
    loop {
        let line = read_line().await?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            return Ok(());
        } else if is_cut_off(&line) {
            let mut tail = line[line.len() - TAIL_BYTES..].to_vec();
            loop {
                let rest = read_line().await?;
                tail.extend(&rest[rest.len().saturating_sub(TAIL_BYTES)..]);
                tail.drain(..tail.len() - TAIL_BYTES);
                if !is_cut_off(&rest) {
                    break;
                }
            }
            output
                .refuse(
                    Envelope::of(text).id.or_else(|| id_at_the_end(&tail)),
                    ErrorData::invalid_request(too_large(), None),
                )
                .await?;
        } else if !text.is_empty() {
            match serde_json::from_slice(text) {
                Ok(message) => messages.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe)?,
                Err(error) => match Envelope::of(text) {
                    Envelope { id, .. } if !error.is_data() => {
                        let why = format!("The line is not JSON, or nests more than 128 levels deep: {error}");
                        output.refuse(id, ErrorData::parse_error(why, None)).await?;
                    }
                    // A notification is never answered, however wrong it is.
                    Envelope { id: None, has_method: true } => {}
                    Envelope { id, .. } => {
                        output
                            .refuse(id, ErrorData::invalid_request("The line is not a JSON-RPC 2.0 message.", None))
                            .await?;
                    }
                },
            }
        }
    }
}

/// Some clients write the id last, where it is past the part of an oversized message that is kept.
fn id_at_the_end(tail: &[u8]) -> Option<RequestId> {
    let start = tail.windows(4).rposition(|window| window == b"\"id\"")?;
    let mut fields: serde_json::Value = serde_json::from_slice(&[b"{", &tail[start..]].concat()).ok()?;
    serde_json::from_value(fields["id"].take()).ok()
}

/// What can be told of a message that cannot be read whole.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    has_method: bool,
}

impl Envelope {
    fn of(text: &[u8]) -> Self {
        let mut envelope = Self::default();
        // It is expected to fail somewhere, and what was found before that stands.
        let _ = serde_json::Deserializer::from_slice(text).deserialize_map(&mut envelope);
        envelope
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            self.has_method |= name == "method";
            match name.as_str() {
                "id" => self.id = fields.next_value()?,
                _ => fields.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}
