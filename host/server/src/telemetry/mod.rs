//! Log lines, metrics and traces for calls and HTTP requests. None of them has an argument, a result or a header.

mod export;
mod metrics;
mod traces;

use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use stagehost_runtime::observation::{Call, Observer, Place, observe_with};
use stagehost_runtime::{EntryStatus, Origin};

use metrics::METRICS;
pub(crate) use metrics::metrics;
pub(crate) use traces::in_a_request;

/// The target of the one line that each call and each HTTP request logs.
pub const ACCESS_LOG: &str = "access";

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const ROUTES: [&str; 7] = ["/mcp", "/services", "/api", "/health", "/ready", "/metrics", "/.well-known"];

/// Dropping it sends the spans that are left, which needs the runtime that it was started with.
pub struct Telemetry(());

impl Telemetry {
    /// Starts to observe this process's calls.
    pub fn start(reactor: &tokio::runtime::Handle) -> Self {
        if let Err(why) = traces::start(reactor) {
            tracing::warn!("No traces are sent: {why}.");
        }
        observe_with(Calls);
        Self(())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        traces::stop();
    }
}

struct Calls;

impl Observer for Calls {
    fn began(&self) {
        METRICS.calls_in_flight.inc();
    }

    fn ended(&self, call: &Call, took: Duration) {
        METRICS.calls_in_flight.dec();
        METRICS.count_call(call, took);
        let trace_id = traces::record_call(call, took);
        tracing::info!(
            target: ACCESS_LOG,
            kind = call.kind,
            transport = call.transport.name(),
            tenant = call.place.tenant,
            env = call.place.environment,
            actor = call.actor,
            tool = call.tool,
            run = call.run,
            slice = call.slice,
            outcome = call.outcome,
            duration_ms = milliseconds(took),
            trace_id,
            "call"
        );
    }

    fn committed(&self, origin: Origin, status: EntryStatus, moved: Option<(Place, &str)>) {
        METRICS.count_entry(origin, status);
        if let Some((place, run)) = moved {
            traces::hand_on(place, run);
        }
    }
}

/// Middleware for every route. A request counts as ended once its response has begun.
pub(crate) async fn layer(mut request: Request, next: Next) -> Response {
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str()).unwrap_or("other");
    let is_under = |route: &&str| {
        request.uri().path().strip_prefix(*route).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let route = ROUTES.into_iter().find(is_under).unwrap_or("other");
    // Probes and scrapes come every few seconds, and would drown the rest.
    let is_a_probe = matches!(route, "/health" | "/ready" | "/metrics");
    let span = if is_a_probe { None } else { traces::begin_http(method, route, &mut request) };
    let began = Instant::now();
    let response = traces::within(span.clone(), next.run(request)).await;
    let (status, took) = (response.status().as_u16(), began.elapsed());
    METRICS.count_request(method, route, status, took);
    let trace_id = span.map(|span| traces::end_http(&span, status));
    if !is_a_probe {
        tracing::info!(target: ACCESS_LOG, method, route, status, duration_ms = milliseconds(took), trace_id, "request");
    }
    response
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1_000.0
}
