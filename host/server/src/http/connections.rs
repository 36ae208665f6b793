//! Takes connections, cuts off those that stall, and lets the requests under way finish when the server stops.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use http::HeaderValue;
use http::header::{CONNECTION, EXPECT};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::bodies::{self, LONGEST_SILENCE, Lent};

/// With the request line.
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Longer than a proxy usually keeps a connection, so that it is never closed under one of the proxy's requests.
const IDLE_TIME: Duration = Duration::from_secs(620);
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// Accepting fails when no file can be opened, and would fail again at once.
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_millis(100);

/// The address at which a request reached this machine.
#[derive(Clone, Copy)]
pub(super) struct ReachedAt(pub IpAddr);

#[derive(Clone, Copy)]
enum Phase {
    Idle(Instant),
    ReadingHeaders(Instant),
    Serving,
}

struct Progress {
    phase: Phase,
    /// Since when the client has taken nothing of what there is for it.
    blocked: Option<Instant>,
}

/// A stream that notes its progress.
struct Observed {
    stream: TcpStream,
    progress: Arc<Mutex<Progress>>,
}

/// Lives as long as a request and its answer do.
struct Exchange(Arc<Mutex<Progress>>);

/// Never ends. Each connection holds a receiver of `stopping` until it closes, unless it came after the stop.
pub(super) async fn accept(listener: TcpListener, routes: Router, patience: Duration, stopping: watch::Sender<bool>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let stop = Some(stopping.subscribe()).filter(|stop| !*stop.borrow());
                tokio::spawn(serve(stream, routes.clone(), patience, stop));
            }
            Err(error) => {
                tracing::warn!("A connection cannot be taken: {error}");
                tokio::time::sleep(PAUSE_AFTER_AN_ERROR).await;
            }
        }
    }
}

async fn serve(stream: TcpStream, routes: Router, patience: Duration, mut stop: Option<watch::Receiver<bool>>) {
    // Without this, each call in a session waits 40 ms for an acknowledgement.
    drop(stream.set_nodelay(true));
    let Ok(here) = stream.local_addr() else { return };
    let progress = Arc::new(Mutex::new(Progress { phase: Phase::ReadingHeaders(Instant::now()), blocked: None }));
    let routes = TowerToHyperService::new(routes);
    let answer = |mut request: http::Request<Incoming>| {
        let exchange = Exchange::begin(&progress);
        request.extensions_mut().insert(ReachedAt(here.ip().to_canonical()));
        let is_on_its_way = !request.headers().contains_key(EXPECT);
        let (parts, body) = request.into_parts();
        let (lent, body) = Lent::of(bodies::paced(Body::new(body), patience));
        let response = routes.call(http::Request::from_parts(parts, body));
        async move {
            let mut response = response.await?;
            // Hyper would close the connection unannounced, under the client's next request.
            if !lent.finish(is_on_its_way).await {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response.map(|body| bodies::holding(body, exchange)))
        }
    };
    let mut settings = http1::Builder::new();
    // Hyper's own limit on headers would count the time in which a connection is idle.
    settings.header_read_timeout(None).max_header_size(MAX_HEADER_BYTES).keep_alive(stop.is_some());
    let stream = TokioIo::new(Observed { stream, progress: progress.clone() });
    let mut connection = pin!(settings.serve_connection(stream, service_fn(answer)));
    let mut is_closing = stop.is_none();
    loop {
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = async { stop.as_mut()?.changed().await.ok() }, if !is_closing => {
                is_closing = true;
                connection.as_mut().graceful_shutdown();
            }
            () = tokio::time::sleep(WATCH_INTERVAL) => if progress.lock().has_stalled(patience) {
                return;
            }
        }
    }
}

impl Progress {
    fn has_stalled(&self, patience: Duration) -> bool {
        self.blocked.is_some_and(|since| since.elapsed() > LONGEST_SILENCE)
            || match self.phase {
                Phase::Idle(since) => since.elapsed() > IDLE_TIME,
                Phase::ReadingHeaders(since) => since.elapsed() > patience,
                Phase::Serving => false,
            }
    }
}

impl Exchange {
    fn begin(progress: &Arc<Mutex<Progress>>) -> Self {
        progress.lock().phase = Phase::Serving;
        Self(progress.clone())
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.0.lock().phase = Phase::Idle(Instant::now());
    }
}

impl AsyncRead for Observed {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.stream).poll_read(context, into);
        let mut progress = self.progress.lock();
        if outcome.is_ready() && matches!(progress.phase, Phase::Idle(_)) {
            progress.phase = Phase::ReadingHeaders(Instant::now());
        }
        outcome
    }
}

impl AsyncWrite for Observed {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.stream).poll_write(context, bytes);
        let blocked = &mut self.progress.lock().blocked;
        *blocked = outcome.is_pending().then(|| blocked.unwrap_or_else(Instant::now));
        outcome
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
