//! `wasi:http`. Requests wait in an outbox until the instance does, and then leave one at a time as the same
//! effect as the host's own `http` import, so their order in the journal does not depend on the network.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::bindings::stagehost::component::types::{Failure, Request, Response};
use crate::instance::Line;
use crate::network::MAX_BODY_BYTES;

/// As many as a call may send. With fewer, whether a burst fits would depend on when the instance next yields.
const MAX_WAITING: usize = 1_000;

type Answer = Result<http::Response<WasiBody>, Error>;
type Connection = Box<dyn Future<Output = Result<(), Error>> + Send>;

#[derive(Clone, Default)]
pub(crate) struct Outbox(Arc<Mutex<Vec<Waiting>>>);

struct Waiting {
    /// With as much of its body as has been written.
    request: Request,
    rest: WasiBody,
    answer: oneshot::Sender<Answer>,
}

impl WasiHttpHooks for Outbox {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        connection: Connection,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Connection), Error>> + Send> {
        let ((head, rest), (answer, answered)) = (request.into_parts(), oneshot::channel());
        let headers = crate::network::header_pairs(&head.headers);
        let request = Request { method: head.method.to_string(), url: head.uri.to_string(), headers, body: Vec::new() };
        let mut waiting = self.0.lock();
        if waiting.len() < MAX_WAITING {
            waiting.push(Waiting { request, rest, answer });
        }
        Box::new(async move { Ok((answered.await.unwrap_or(Err(Error::ConnectionLimitReached))?, connection)) })
    }
}

impl Outbox {
    /// Sends each request that has been written to its end. Ready only if that has ended the call.
    pub(crate) fn serve(&self, line: &Line, context: &mut Context<'_>) -> Poll<wasmtime::Error> {
        let all = std::mem::take(&mut *self.0.lock());
        let mut room = MAX_BODY_BYTES.saturating_sub(all.iter().map(|it| it.request.body.len()).sum());
        for mut waiting in all {
            let answer = match waiting.collect_body(&mut room, context) {
                Poll::Pending => {
                    self.0.lock().push(waiting);
                    continue;
                }
                Poll::Ready(Err(error)) => Err(error),
                Poll::Ready(Ok(())) => match line.ask(|effects, asker| effects.send(asker, waiting.request)) {
                    Ok(answer) => answer.map_err(to_error).and_then(to_response),
                    Err(stopped) => return Poll::Ready(stopped),
                },
            };
            drop(waiting.answer.send(answer));
        }
        Poll::Pending
    }
}

impl Waiting {
    fn collect_body(&mut self, room: &mut usize, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        while let Some(frame) = std::task::ready!(Pin::new(&mut self.rest.frame()).poll(context)) {
            let data = frame?.into_data().unwrap_or_default();
            *room = room.checked_sub(data.len()).ok_or(Error::HttpRequestBodySize(Some(MAX_BODY_BYTES as u64)))?;
            self.request.body.extend(data);
        }
        Poll::Ready(Ok(()))
    }
}

fn to_response(Response { status, headers, body }: Response) -> Answer {
    let mut response = http::Response::builder().status(status);
    for (name, value) in headers {
        // Scrubbing a secret from the body changes its length.
        let is_the_length = name.eq_ignore_ascii_case("content-length") && !body.is_empty();
        response = response.header(name, if is_the_length { body.len().to_string() } else { value });
    }
    let body = Full::new(Bytes::from(body)).map_err(|never| match never {}).boxed_unsync();
    response.body(body).map_err(|_| Error::HttpProtocolError)
}

fn to_error(failure: Failure) -> Error {
    match failure.code.as_str() {
        "denied" => Error::HttpRequestDenied,
        _ => Error::InternalError(Some(failure.message)),
    }
}
