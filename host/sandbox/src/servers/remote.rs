//! The way to a server that has a URL.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::FixedInterval;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};

use super::Launch;
use crate::network::{self, MAX_BODY_BYTES};

/// Shorter than a call, so that a server that cannot be reached is known not to have been.
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// How often a stream that has broken off is asked for again, before its answer counts as lost.
const RECONNECTIONS: usize = 2;

pub(super) fn over_http(launch: &Launch) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let url = url::Url::parse(launch.settings.url.as_deref().unwrap_or_default());
    let url = url.map_err(|error| format!("its url is wrong: {error}"))?;
    let header = |(name, value): (&String, &String)| {
        name.parse().ok().zip(value.parse().ok()).ok_or(format!("its header \"{name}\" cannot be sent"))
    };
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(launch.settings.headers.iter().map(header).collect::<Result<_, _>>()?)
        // A new session is the host's to open, so that it lists the tools again.
        .reinit_on_expired_session(false)
        .max_json_response_size(MAX_BODY_BYTES)
        .max_sse_event_size(MAX_BODY_BYTES);
    let mut reconnection = FixedInterval::default();
    reconnection.max_times = Some(RECONNECTIONS);
    config.retry_config = Arc::new(reconnection);

    let client = network::client_for(&url, TIME_TO_CONNECT).map_err(|error| with_causes(&error))?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// An error and its first cause, without the URL that reqwest adds, which may hold a secret.
pub(super) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let error = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(inner)) => inner,
        _ => error,
    };
    let text = |error: &dyn Error| error.to_string().split(" for url (").next().unwrap_or_default().to_owned();
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    match (text(error), text(root)) {
        (own, root) if own.contains(&root) => own,
        (own, root) => format!("{own}: {root}"),
    }
}
