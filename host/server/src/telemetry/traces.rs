//! OpenTelemetry spans. While no variable asks for them, each function here returns at once.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use axum::extract::Request;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use stagehost_runtime::observation::{Call, Place};

/// How long after a request a run's jobs still count as part of its trace.
const CAUSE_LIFETIME: Duration = Duration::from_secs(600);
const MOST_CAUSES: usize = 10_000;
/// How long a collector that does not answer may hold up the exit.
const LAST_EXPORT_TIME: Duration = Duration::from_secs(2);

static TRACES: OnceLock<Traces> = OnceLock::new();

type Causes = HashMap<(Place, String), (SpanContext, Instant)>;

struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    /// The request that last moved each run on. When the first map is full it replaces the second.
    causes: Mutex<[Causes; 2]>,
}

/// The span of an HTTP request, for its MCP handler, which runs on another task.
#[derive(Clone)]
struct HttpSpan(SpanContext);

pub(super) fn start(reactor: &tokio::runtime::Handle) -> Result<(), String> {
    if let Some(provider) = super::export::provider(reactor)? {
        TRACES.get_or_init(|| Traces { tracer: provider.tracer("stagehost"), provider, causes: Mutex::default() });
    }
    Ok(())
}

pub(super) fn stop() {
    if let Some(traces) = TRACES.get() {
        drop(traces.provider.shutdown_with_timeout(LAST_EXPORT_TIME));
    }
}

pub(super) async fn within<T>(span: Option<Context>, work: impl Future<Output = T>) -> T {
    let work = std::pin::pin!(work);
    match span {
        Some(span) => work.with_context(span).await,
        None => work.await,
    }
}

pub(super) fn begin_http(method: &'static str, route: &'static str, request: &mut Request) -> Option<Context> {
    let tracer = &TRACES.get()?.tracer;
    let parent =
        TraceContextPropagator::new().extract_with_context(&Context::new(), &HeaderExtractor(request.headers()));
    let span = SpanBuilder::from_name(format!("{method} {route}"))
        .with_kind(SpanKind::Server)
        .with_attributes([KeyValue::new("http.request.method", method), KeyValue::new("http.route", route)])
        .start_with_context(tracer, &parent);
    request.extensions_mut().insert(HttpSpan(span.span_context().clone()));
    Some(parent.with_span(span))
}

/// Gives the trace's id.
pub(super) fn end_http(span: &Context, status: u16) -> String {
    let span = span.span();
    span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
    if status >= 500 {
        span.set_status(Status::error(""));
    }
    span.end();
    span.span_context().trace_id().to_string()
}

/// Does `work` in the span of an MCP request. A `traceparent` in its `_meta` wins over its HTTP request's.
pub(crate) fn in_a_request<T, F: Future<Output = T>>(
    method: &'static str,
    request: &RequestContext<RoleServer>,
    work: F,
) -> impl Future<Output = T> + use<T, F> {
    let span = TRACES.get().map(|traces| {
        let over_http = request.extensions.get::<http::request::Parts>().and_then(|it| it.extensions.get::<HttpSpan>());
        let outer = over_http.map_or_else(Context::new, |span| Context::new().with_remote_span_context(span.0.clone()));
        let meta = [("traceparent", request.meta.get_traceparent()), ("tracestate", request.meta.get_tracestate())];
        let meta: HashMap<String, String> =
            meta.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
        let parent = TraceContextPropagator::new().extract_with_context(&outer, &meta);
        let span = SpanBuilder::from_name(method)
            .with_kind(SpanKind::Server)
            .with_attributes([KeyValue::new("mcp.method.name", method)])
            .start_with_context(&traces.tracer, &parent);
        parent.with_span(span)
    });
    within(span, work)
}

/// Makes the request that is being served the parent of the run's next jobs, whichever thread they run on.
pub(super) fn hand_on(place: Place, run: &str) {
    let Some(traces) = TRACES.get() else { return };
    let cause = Context::map_current(|current| current.span().span_context().clone());
    if cause.is_valid() {
        let [recent, older] = &mut *traces.causes.lock();
        if recent.len() >= MOST_CAUSES / 2 {
            *older = std::mem::take(recent);
        }
        recent.insert((place, run.to_owned()), (cause, Instant::now()));
    }
}

/// Gives the trace's id.
pub(super) fn record_call(call: &Call, took: Duration) -> Option<String> {
    let traces = TRACES.get()?;
    let parent = Some(Context::current()).filter(Context::has_active_span).or_else(|| traces.cause_of(call));
    let attributes = [
        ("stagehost.kind", Some(call.kind)),
        ("stagehost.transport", Some(call.transport.name())),
        ("stagehost.tenant", call.place.tenant.as_deref()),
        ("stagehost.env", call.place.environment.as_deref()),
        ("stagehost.actor", Some(call.actor.as_str())),
        ("stagehost.tool", call.tool.as_deref()),
        ("stagehost.run", call.run.as_deref()),
        ("stagehost.slice", call.slice.as_deref()),
        ("stagehost.outcome", Some(call.outcome)),
    ];
    let mut span = SpanBuilder::from_name(format!("{} {}", call.kind, call.tool.as_deref().unwrap_or("(unknown)")))
        .with_start_time(SystemTime::now() - took)
        .with_attributes(attributes.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned()))))
        .start_with_context(&traces.tracer, &parent.unwrap_or_default());
    if matches!(call.outcome, "error" | "in_doubt") {
        span.set_status(Status::error(call.outcome));
    }
    Some(span.span_context().trace_id().to_string())
}

impl Traces {
    fn cause_of(&self, call: &Call) -> Option<Context> {
        let (key, causes) = ((call.place.clone(), call.run.clone()?), self.causes.lock());
        let (cause, at) = causes.iter().find_map(|causes| causes.get(&key))?;
        (at.elapsed() < CAUSE_LIFETIME).then(|| Context::new().with_remote_span_context(cause.clone()))
    }
}
