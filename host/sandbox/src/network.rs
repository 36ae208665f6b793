//! Sends one request and reads its answer. Grants, secrets and the journal are for the caller.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ureq::tls::{TlsConfig, TlsProvider};
use ureq::{Agent, Error, Timeout};

use crate::bindings::stagehost::component::types::Response;

pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;

/// Why there is no answer.
pub(crate) enum Unanswered {
    /// Nothing reached the server.
    NotSent(String),
    /// The server may have acted on it.
    Lost(String),
    TooLarge,
}

/// With `fresh`, the request gets a connection of its own: a failure on one that had gone stale while idle
/// could not be told from a lost answer.
pub(crate) fn send(request: http::Request<Vec<u8>>, time_left: Duration, fresh: bool) -> Result<Response, Unanswered> {
    static AGENTS: [OnceLock<Agent>; 2] = [OnceLock::new(), OnceLock::new()];
    let agent = AGENTS[usize::from(fresh)].get_or_init(|| agent(if fresh { 0 } else { 32 }));
    let is_local = matches!(request.uri().host(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let has_no_body =
        request.body().is_empty() && matches!(request.method().as_str(), "GET" | "HEAD" | "DELETE" | "OPTIONS");
    let request = request.map(|body| match has_no_body {
        true => ureq::Body::builder().data([]),
        false => ureq::Body::builder().data(body),
    });
    // Shorter than the whole, so that a server that cannot be reached is known not to have been.
    let to_connect = Some(time_left.min(Duration::from_secs(30)) / 3);
    let mut request = agent.configure_request(request).timeout_global(Some(time_left)).timeout_connect(to_connect);
    if is_local {
        request = request.proxy(None);
    }
    let request = request.build();
    let answer = match has_no_body {
        true => agent.run(request.map(|_| ())),
        false => agent.run(request),
    };
    let (head, mut body) = answer.map_err(explain)?.into_parts();
    let body = body.with_config().limit(MAX_BODY_BYTES as u64).read_to_vec().map_err(explain)?;
    let headers =
        head.headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    Ok(Response { status: head.status.as_u16(), headers: headers.collect(), body })
}

fn agent(idle_connections: usize) -> Agent {
    #[allow(deprecated, reason = "the other provider adds minutes of C to every cold build")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().provider(TlsProvider::Rustls).unversioned_rustls_crypto_provider(cryptography);
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        // A redirect is an answer: following it here would slip past the grants.
        .max_redirects(0)
        .allow_non_standard_methods(true)
        .max_idle_connections(idle_connections)
        .user_agent(concat!("stagehost/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent()
}

fn explain(error: Error) -> Unanswered {
    let could_not_connect = |io: &std::io::Error| {
        use ErrorKind::{AddrNotAvailable, ConnectionRefused, HostUnreachable, NetworkUnreachable};
        let is_tls = |inner: &(dyn std::error::Error + Send + Sync + 'static)| {
            matches!(inner.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        };
        matches!(io.kind(), ConnectionRefused | HostUnreachable | NetworkUnreachable | AddrNotAvailable)
            || io.get_ref().is_some_and(is_tls)
            || io.to_string().contains("failed to lookup address")
    };
    match &error {
        Error::BodyExceedsLimit(_) => Unanswered::TooLarge,
        Error::Io(io) if could_not_connect(io) => Unanswered::NotSent(io.to_string()),
        Error::Timeout(Timeout::Resolve | Timeout::Connect)
        | Error::HostNotFound
        | Error::ConnectionFailed
        | Error::ConnectProxyFailed(_)
        | Error::BadUri(_)
        | Error::Rustls(rustls::Error::InvalidCertificate(_)) => Unanswered::NotSent(error.to_string()),
        _ => Unanswered::Lost(error.to_string()),
    }
}
