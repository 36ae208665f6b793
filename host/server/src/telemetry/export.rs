//! Sends spans to a collector by OTLP over HTTP, as the standard `OTEL_` variables say.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry_http::{Bytes, HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use url::Url;

use crate::client::{cause_of, client_for};

const USUAL_ENDPOINT: &str = "http://localhost:4318";
const USUAL_TIMEOUT_MS: u64 = 10_000;

/// `None` if no variable asks for traces.
pub(super) fn provider(reactor: &tokio::runtime::Handle) -> Result<Option<SdkTracerProvider>, String> {
    let (endpoint, exporter) =
        (of_the_exporter("ENDPOINT"), variable("OTEL_TRACES_EXPORTER").map(|it| it.to_lowercase()));
    let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    match exporter.as_deref() {
        _ if is_disabled => return Ok(None),
        Some("none") => return Ok(None),
        None if endpoint.is_none() => return Ok(None),
        None | Some("otlp") => {}
        Some(other) => return Err(format!("OTEL_TRACES_EXPORTER is \"{other}\". Set it to otlp or none")),
    }
    if let Some(other) = of_the_exporter("PROTOCOL").filter(|it| !it.eq_ignore_ascii_case("http/protobuf")) {
        return Err(format!("OTEL_EXPORTER_OTLP_PROTOCOL is \"{other}\". Set it to http/protobuf, or unset it"));
    }
    let url =
        Url::parse(endpoint.as_deref().unwrap_or(USUAL_ENDPOINT)).ok().filter(|it| it.scheme().starts_with("http"));
    let url = url.ok_or(format!("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL such as {USUAL_ENDPOINT}"))?;
    let collector = Collector {
        client: client_for(&url).map_err(|error| cause_of(&error))?,
        reactor: reactor.clone(),
        timeout: Duration::from_millis(
            of_the_exporter("TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(USUAL_TIMEOUT_MS),
        ),
        is_failing: AtomicBool::new(false),
    };
    let exporter = SpanExporter::builder().with_http().with_http_client(collector).build();
    let exporter = exporter.map_err(|error| error.to_string())?;
    Ok(Some(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource()).build()))
}

fn resource() -> Resource {
    let resource = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
    if is_named { resource } else { resource.with_service_name("stagehost") }.build()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn of_the_exporter(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

#[derive(Debug)]
struct Collector {
    client: reqwest::Client,
    /// The exporter has a thread of its own, with no runtime.
    reactor: tokio::runtime::Handle,
    timeout: Duration,
    /// So that an outage is logged once.
    is_failing: AtomicBool,
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let (mut request, client) = (reqwest::Request::try_from(request)?, self.client.clone());
        *request.timeout_mut() = Some(self.timeout);
        let sent = self.reactor.spawn(async move { client.execute(request).await }).await?;
        let fault = match &sent {
            Ok(response) => Some(response.status()).filter(|it| !it.is_success()).map(|it| format!("it answered {it}")),
            Err(error) => Some(cause_of(error)),
        };
        let was_failing = self.is_failing.swap(fault.is_some(), Ordering::Relaxed);
        if let Some(fault) = fault.filter(|_| !was_failing) {
            tracing::warn!("The collector does not take traces: {fault}. Check OTEL_EXPORTER_OTLP_ENDPOINT.");
        }
        Ok(http::Response::from(sent?).map(|_| Bytes::new()))
    }
}
