//! Limits on bodies: how large, how slow, and for how long they may flow.

use std::error::Error;
use std::io::Write;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::time::{Instant, Sleep, sleep};

use super::Failure;
use crate::message::MAX_MESSAGE_BYTES;

/// A body past the limit is read this much further and thrown away, since a client that is cut off while it sends sees a
/// broken connection and not the reason.
const MAX_DISCARDED_BYTES: usize = 3 * MAX_MESSAGE_BYTES;
const SLOWEST_BYTES_A_SECOND: f64 = 8_192.0;
/// However fast a client has been, it may not fall silent for longer.
pub(crate) const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// How much of a refused request is read so that its connection can be used again, and for how long.
const LEFTOVER: (u64, Duration) = (1 << 20, Duration::from_secs(1));

type NextFrame = Poll<Option<Result<Frame<Bytes>, axum::Error>>>;

/// A body whose frames pass through a function.
struct Watched<F> {
    body: Body,
    poll: F,
}

/// A request's body, which comes back if its route does not read all of it.
pub(super) struct Lent(Arc<Mutex<Body>>);

/// `None` if it is larger than a message may be.
pub(crate) async fn read_up_to_the_limit(body: Body) -> Result<Option<Bytes>, Failure> {
    let mut kept = Vec::new();
    Ok(copy(body, MAX_MESSAGE_BYTES, &mut kept).await?.then(|| kept.into()))
}

/// Says whether the body is within `limit`, and so has been written whole.
pub(crate) async fn copy(mut body: Body, limit: usize, out: &mut impl Write) -> Result<bool, Failure> {
    let (mut length, longest) = (0, limit + MAX_DISCARDED_BYTES);
    if body.size_hint().lower() > longest as u64 {
        return Ok(false);
    }
    while length <= longest
        && let Some(data) = next_chunk(&mut body).await?
    {
        length += data.len();
        if length <= limit {
            out.write_all(&data).map_err(Failure::internal)?;
        }
    }
    Ok(length <= limit)
}

async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, Failure> {
    let explain = |error: axum::Error| {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        let own = causes.find_map(|cause| cause.downcast_ref::<Failure>()).cloned();
        own.unwrap_or_else(|| Failure::bad_request(format!("The body cannot be read: {error}")))
    };
    Ok(body.frame().await.transpose().map_err(explain)?.map(|frame| frame.into_data().unwrap_or_default()))
}

/// Fails once the client has kept the server waiting for `patience`, and for longer than its bytes have earned.
pub(super) fn paced(body: Body, patience: Duration) -> Body {
    let (mut credit, mut waiting) = (patience, None::<Pin<Box<Sleep>>>);
    watched(body, move |body, context| {
        let Poll::Ready(frame) = body.poll_frame(context) else {
            ready!(waiting.get_or_insert_with(|| Box::pin(sleep(credit))).as_mut().poll(context));
            return failed(Failure::new(StatusCode::REQUEST_TIMEOUT, "The body came too slowly. Send it again."));
        };
        if let Some(timer) = waiting.take() {
            credit = timer.deadline().saturating_duration_since(Instant::now());
        }
        let bytes = frame.iter().flatten().filter_map(Frame::data_ref).map(Bytes::len).sum::<usize>();
        let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_A_SECOND);
        credit = (credit + earned).min(LONGEST_SILENCE.max(patience));
        Poll::Ready(frame)
    })
}

/// Ends as `end` does: cleanly, or with its failure.
pub(crate) fn until(body: Body, end: impl Future<Output = Result<(), Failure>> + Send + 'static) -> Body {
    let (mut end, mut outcome) = (Box::pin(end), None);
    watched(body, move |body, context| {
        if outcome.is_none()
            && let Poll::Ready(ended) = end.as_mut().poll(context)
        {
            outcome = Some(ended);
        }
        match &outcome {
            None => body.poll_frame(context),
            Some(Ok(())) => Poll::Ready(None),
            Some(Err(failure)) => failed(failure.clone()),
        }
    })
}

/// Keeps `kept` until the body is dropped.
pub(crate) fn holding(body: Body, kept: impl Send + Unpin + 'static) -> Body {
    watched(body, move |body, context| {
        let _captured = &kept;
        body.poll_frame(context)
    })
}

/// Runs `step` before each frame is passed on.
pub(super) fn before_each_frame(body: Body, step: impl Fn() -> Result<(), Failure> + Send + Unpin + 'static) -> Body {
    watched(body, move |body, context| {
        let frame = ready!(body.poll_frame(context));
        step().map_or_else(failed, |()| Poll::Ready(frame))
    })
}

fn watched(
    body: Body,
    poll: impl FnMut(Pin<&mut Body>, &mut Context<'_>) -> NextFrame + Send + Unpin + 'static,
) -> Body {
    Body::new(Watched { body, poll })
}

fn failed(failure: Failure) -> NextFrame {
    Poll::Ready(Some(Err(axum::Error::new(failure))))
}

impl Lent {
    pub(super) fn of(body: Body) -> (Self, Body) {
        let shared = Arc::new(Mutex::new(body));
        (Self(shared.clone()), Body::new(Self(shared)))
    }

    /// Says whether the next request can follow on the connection. `is_on_its_way` is false if the client waits to be
    /// asked for the body.
    pub(super) async fn finish(self, is_on_its_way: bool) -> bool {
        let Some(mut body) = Arc::into_inner(self.0).map(Mutex::into_inner).filter(|body| !body.is_end_stream()) else {
            return true;
        };
        let discard = async {
            let mut length = 0;
            while body.size_hint().lower().saturating_add(length) <= LEFTOVER.0 {
                match next_chunk(&mut body).await {
                    Ok(Some(chunk)) => length += chunk.len() as u64,
                    ended => return ended.is_ok(),
                }
            }
            false
        };
        is_on_its_way && tokio::time::timeout(LEFTOVER.1, discard).await.unwrap_or(false)
    }
}

impl HttpBody for Lent {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> NextFrame {
        let mut body = self.0.lock();
        let frame = ready!(Pin::new(&mut *body).poll_frame(context));
        if frame.is_none() {
            *body = Body::empty();
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.lock().size_hint()
    }
}

impl<F: FnMut(Pin<&mut Body>, &mut Context<'_>) -> NextFrame + Unpin> HttpBody for Watched<F> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> NextFrame {
        let Self { body, poll } = self.get_mut();
        poll(Pin::new(body), context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
