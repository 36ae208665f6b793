//! Reads the server's messages from a response, be it JSON or a stream of events.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::StatusCode;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http_body_util::{BodyExt, Limited};
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseStream;

use super::Proxy;
use super::message::Message;
use super::session::Session;
use super::upstream::Failure;
use crate::client::cause_of;

const MAX_RESPONSE_BYTES: usize = 256 << 20;
const LONGEST_QUOTE: usize = 500;

pub(super) type Messages = BoxStream<'static, Result<Value, Failure>>;

pub(super) async fn messages(response: Response) -> Result<Messages, Failure> {
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let (status, retry_after) = (response.status(), header(RETRY_AFTER));
    let is_a_stream = header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream"));
    let body = Limited::new(reqwest::Body::from(response), MAX_RESPONSE_BYTES);
    if is_a_stream && status.is_success() {
        return Ok(events(body));
    }
    let bytes = body.collect().await.map_err(|error| Failure::Unanswered(cause_of(&*error)))?.to_bytes();
    let is_about_the_token = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    match serde_json::from_slice::<Value>(&bytes) {
        Ok(message) if message["jsonrpc"] == "2.0" && !is_about_the_token && !status.is_server_error() => {
            Ok(stream::iter([Ok(message)]).boxed())
        }
        _ => {
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_QUOTE)]);
            let mut quote = text.split_whitespace().collect::<Vec<_>>().join(" ");
            quote.extend(retry_after.map(|seconds| format!(" Try again in {seconds} s.")));
            // A gateway's 502 or 504, like a 503 for a commit that was cut off, says nothing of what was done.
            Err(match status.is_client_error() || status.is_redirection() {
                true => Failure::Refused(status, quote),
                false => Failure::Unanswered(format!("{status}, with no MCP message. {quote}")),
            })
        }
    }
}

fn events(body: Limited<reqwest::Body>) -> Messages {
    let messages = SseStream::new(body.map_err(std::io::Error::other)).filter_map(|event| {
        std::future::ready(match event {
            // Some events only keep the stream alive.
            Ok(event) => event.data.and_then(|data| serde_json::from_str(&data).ok()).filter(Value::is_object).map(Ok),
            Err(error) => Some(Err(Failure::Unanswered(cause_of(&error)))),
        })
    });
    messages.boxed()
}

impl Proxy {
    /// Sends `request` once and gives its response.
    pub(super) async fn exchange(&self, request: &Message, session: &Session) -> Result<Value, Failure> {
        self.read_answer(request, self.upstream.post(request, session).await?).await
    }

    /// What comes before the response, such as progress or a question, goes to the client at once.
    pub(super) async fn read_answer(&self, request: &Message, response: Response) -> Result<Value, Failure> {
        let mut messages = messages(response).await?;
        while let Some(mut message) = messages.next().await.transpose()? {
            if message.get("method").is_none() {
                // An error from before the request was read has no id.
                message["id"] = request.id().clone();
                return Ok(message);
            }
            self.tell(&message).await;
        }
        Err(Failure::Unanswered("the stream ended".to_owned()))
    }
}
