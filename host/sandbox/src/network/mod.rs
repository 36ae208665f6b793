//! Sends one request and reads its answer. Grants, secrets and the journal are for the caller.

mod addresses;
mod trusted;

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use rustls::crypto::CryptoProvider;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, Transport};
use ureq::{Agent, Error};

pub(crate) use addresses::{Reach, is_localhost};
pub use trusted::client_for;

use crate::bindings::stagehost::component::types::Response;
use crate::grants::Size;

pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(86_400);

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[error("there is no answer")]
pub(crate) enum Unanswered {
    /// The server has not acted on it.
    NotSent(String),
    /// The server may have acted on it.
    Lost(String),
    /// Its name leads to an address that is not granted.
    Denied(String),
    TooLarge(Size),
}

/// With `fresh`, the request gets a connection of its own: a failure on one that had gone stale while idle
/// could not be told from a lost answer.
pub(crate) fn send(
    request: http::Request<Vec<u8>>,
    check_address: impl Fn(IpAddr) -> Result<(), Unanswered> + 'static,
    time_left: Duration,
    fresh: bool,
) -> Result<Response, Unanswered> {
    if time_left.is_zero() {
        return Err(Unanswered::NotSent("the call's time had run out".into()));
    }
    static AGENTS: [OnceLock<Agent>; 2] = [OnceLock::new(), OnceLock::new()];
    let agent = AGENTS[usize::from(fresh)].get_or_init(|| agent(if fresh { 0 } else { 32 }));
    let host = request.uri().host().unwrap_or_default().to_owned();
    let has_no_body =
        request.body().is_empty() && matches!(request.method().as_str(), "GET" | "HEAD" | "DELETE" | "OPTIONS");
    let request = request.map(|body| match has_no_body {
        true => ureq::Body::builder().data([]),
        false => ureq::Body::builder().data(body),
    });
    // Shorter than the whole, so that a server that cannot be reached is known not to have been.
    let to_connect = Some(time_left.min(Duration::from_secs(30)) / 3);
    let request = agent.configure_request(request).timeout_global(Some(time_left));
    let mut request = request.timeout_resolve(to_connect).timeout_connect(to_connect);
    if is_this_machine(&host) {
        request = request.proxy(None);
    }
    let request = request.build();
    let answer = addresses::checking(&host, Box::new(check_address), || match has_no_body {
        true => agent.run(request.map(|_| ())),
        false => agent.run(request),
    });
    let (head, mut body) = answer.map_err(explain)?.into_parts();
    let body = body.with_config().limit(MAX_BODY_BYTES as u64).read_to_vec().map_err(explain)?;
    Ok(Response { status: head.status.as_u16(), headers: header_pairs(&head.headers), body })
}

pub(crate) fn header_pairs(headers: &http::HeaderMap) -> Vec<(String, String)> {
    headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
}

/// How long a `Retry-After` header asks to wait: it has either seconds or a date.
pub(crate) fn retry_after(header: &str) -> Option<Duration> {
    let seconds = header.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let until_date = || httpdate::parse_http_date(header).ok().map(|date| date.duration_since(SystemTime::now()));
    Some(seconds.or_else(|| Some(until_date()?.unwrap_or_default()))?.min(LONGEST_RETRY_AFTER))
}

/// No proxy could reach such a host.
pub(crate) fn is_this_machine(host: &str) -> bool {
    is_localhost(host) || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[allow(deprecated, reason = "the other provider adds minutes of C to every cold build")]
pub(crate) fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The system's certificates, which include a company's own, or else Mozilla's.
fn trusted_roots() -> RootCerts {
    match rustls_native_certs::load_native_certs().certs {
        none if none.is_empty() => RootCerts::WebPki,
        found => found.iter().map(|root| Certificate::from_der(root).to_owned()).into(),
    }
}

fn agent(idle_connections: usize) -> Agent {
    let tls = TlsConfig::builder().provider(TlsProvider::Rustls).root_certs(trusted_roots());
    let tls = tls.unversioned_rustls_crypto_provider(Arc::new(cryptography()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        // A redirect is an answer: following it here would slip past the grants.
        .max_redirects(0)
        .allow_non_standard_methods(true)
        .max_idle_connections(idle_connections)
        .user_agent(concat!("stagehost/", env!("CARGO_PKG_VERSION")))
        .build();
    Agent::with_parts(config, Opening::default(), addresses::Checked)
}

/// Opens a connection, through its proxy and its TLS handshake. Whatever fails there, no request has left.
#[derive(Debug, Default)]
struct Opening(DefaultConnector);

impl Connector for Opening {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<Self::Out>, Error> {
        self.0.connect(details, chained).map_err(not_sent)
    }
}

fn not_sent(error: Error) -> Error {
    match error {
        Error::Other(other) if other.is::<Unanswered>() => Error::Other(other),
        Error::Io(io) => Error::Other(Box::new(Unanswered::NotSent(io.to_string()))),
        _ => Error::Other(Box::new(Unanswered::NotSent(error.to_string()))),
    }
}

fn explain(error: Error) -> Unanswered {
    match error {
        Error::BodyExceedsLimit(_) => Unanswered::TooLarge(Size(MAX_BODY_BYTES as u64)),
        Error::Other(other) => other.downcast().map_or_else(|other| Unanswered::Lost(other.to_string()), |why| *why),
        Error::HostNotFound | Error::ConnectionFailed | Error::BadUri(_) => Unanswered::NotSent(error.to_string()),
        _ => Unanswered::Lost(error.to_string()),
    }
}
