//! MCP over streamable HTTP at `/mcp`, and `/health`.

use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use http::header::{CONTENT_TYPE, HOST, ORIGIN};
use http::{Method, StatusCode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use stagehost_runtime::{Connection, ConnectionOptions, Environment, OWNER};
use tokio::net::TcpListener;
use url::{Host, Url};

use crate::handler::Handler;
use crate::message::{self, MAX_MESSAGE_BYTES, Unreadable};
use crate::telemetry;

/// Long, since an agent may wait for a person, and a session that ends forgets its actor.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(8 * 3600);
/// A body past the limit is read this far and thrown away, since a client that is cut off while it sends sees a
/// broken connection and not the reason.
const MAX_DISCARDED_BYTES: usize = 4 * MAX_MESSAGE_BYTES;

tokio::task_local! {
    /// Who sent the request that is being served. rmcp makes handlers without showing them the request.
    static CALLER: ConnectionOptions;
}

pub struct HttpServer {
    listener: TcpListener,
}

#[derive(Clone)]
pub(crate) struct Served {
    pub environment: Arc<Environment>,
    options: ConnectionOptions,
}

impl HttpServer {
    /// `address` is `HOST:PORT`, a port or a URL. Nothing tells who a client is, so only loopback is allowed.
    pub async fn bind(address: &str) -> anyhow::Result<Self> {
        let address = address.trim().trim_start_matches("http://").trim_end_matches('/').trim_end_matches("/mcp");
        let port_alone = address.trim_start_matches(':').parse::<u16>().ok();
        let address = port_alone.map_or_else(|| address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let found = tokio::net::lookup_host(&address).await;
        let mut found: Vec<SocketAddr> =
            found.with_context(|| format!("\"{address}\" is not an address such as 127.0.0.1:3001"))?.collect();
        if !found.iter().all(|address| address.ip().is_loopback()) {
            bail!(
                "{address} is not on loopback, and without tokens anyone who reached it could act as any actor. Use 127.0.0.1."
            );
        }
        found.sort_by_key(SocketAddr::is_ipv6);
        let listener = TcpListener::bind(&found[..])
            .await
            .with_context(|| format!("{address} cannot be listened on. Choose another port"))?;
        Ok(Self { listener })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub async fn serve(self, environment: Arc<Environment>, options: ConnectionOptions) -> anyhow::Result<()> {
        let served = Served { environment, options };
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE_TIME);
        // `admit` checks Host and Origin, for every route.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_json_response(true);
        let environment = served.environment.clone();
        let handler = move || {
            let options = CALLER.try_with(ConnectionOptions::clone).map_err(std::io::Error::other)?;
            Ok(Handler::new(Arc::new(Connection::new(&environment, &options).map_err(std::io::Error::other)?), None))
        };
        let mcp = StreamableHttpService::new(
            handler,
            Arc::new(sessions),
            config.with_max_request_body_bytes(MAX_MESSAGE_BYTES),
        );
        let routes = Router::new().route_service("/mcp", mcp.clone()).route_service("/mcp/", mcp);
        let routes = routes.route_layer(middleware::from_fn(read_message));
        let routes = routes.route_layer(middleware::from_fn_with_state(served.clone(), identify));
        let unknown = async || (StatusCode::NOT_FOUND, "Nothing is here. MCP is at /mcp, as streamable HTTP.\n");
        let routes = routes.route("/services/{*path}", any(crate::services::serve));
        let routes = routes.route("/health", get(health)).route("/metrics", get(telemetry::metrics)).fallback(unknown);
        let routes =
            routes.layer(middleware::from_fn(admit)).layer(middleware::from_fn(telemetry::layer)).with_state(served);
        // Without this, each call in a session waits 40 ms for an acknowledgement.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, routes).await?)
    }
}

/// Keeps out what a web page could send.
async fn admit(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let all = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    let is_to_here = all(HOST).next().is_some() && all(HOST).all(|host| is_loopback(&format!("http://{host}")));
    if !is_to_here || !all(ORIGIN).all(is_loopback) {
        let why = "The Host and Origin headers must name this machine, as 127.0.0.1 or localhost.\n";
        return (StatusCode::FORBIDDEN, why).into_response();
    }
    next.run(request).await
}

/// A session is the caller's who began it, whatever the URL of a later request says.
async fn identify(State(served): State<Served>, request: Request, next: Next) -> Response {
    let options = match options_for(request.uri().query().unwrap_or_default(), served) {
        Ok(options) => options,
        Err((status, why)) => return (status, why + "\n").into_response(),
    };
    let revision = request.headers().get("mcp-protocol-version");
    let is_fleeting = revision.is_some_and(|revision| revision.as_bytes() >= &b"2026-07-28"[..]);
    CALLER.scope(ConnectionOptions { is_fleeting, ..options }, next.run(request)).await
}

/// Who the client is. `?actor=` allows no more than `register-agent` does.
fn options_for(query: &str, served: Served) -> Result<ConnectionOptions, (StatusCode, String)> {
    match &url::form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()[..] {
        [] => options_as(None, served),
        [(name, actor)] if name.eq_ignore_ascii_case("actor") => options_as(Some(actor), served),
        // Ignoring a misspelt parameter would serve the client as `owner`.
        _ => Err((StatusCode::BAD_REQUEST, "The URL takes ?actor=NAME once, and no other parameter.".into())),
    }
}

pub(crate) fn options_as(actor: Option<&str>, served: Served) -> Result<ConnectionOptions, (StatusCode, String)> {
    let mut options = served.options;
    let Some(actor) = actor.map(|actor| actor.trim().to_lowercase()) else { return Ok(options) };
    let fixed = options.actor.replace(actor.clone()).map(|fixed| fixed.trim().to_lowercase());
    if let Some(fixed) = fixed.filter(|fixed| fixed != OWNER && *fixed != actor) {
        return Err((
            StatusCode::FORBIDDEN,
            format!("This server acts only as {fixed}. Name no other actor, by ?actor= or by a token."),
        ));
    }
    Connection::new(&served.environment, &options).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    Ok(options)
}

/// Reads a message before rmcp does, so that a bad one is refused as it is on stdio.
async fn read_message(request: Request, next: Next) -> Response {
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let text = match read_up_to_the_limit(body).await {
        Ok(Some(bytes)) => bytes.slice_ref(message::trim(&bytes)),
        Ok(None) => return json(StatusCode::PAYLOAD_TOO_LARGE, &Unreadable::too_large(&[], &[]).response()),
        Err(error) => return (StatusCode::BAD_REQUEST, format!("The body cannot be read: {error}\n")).into_response(),
    };
    let response = next.run(Request::from_parts(parts, text.clone().into())).await;
    // Only a message that has been refused is parsed twice.
    match (response.status() == StatusCode::BAD_REQUEST).then(|| message::parse(&text)) {
        Some(Err(unreadable)) => json(StatusCode::BAD_REQUEST, &unreadable.response()),
        _ => response,
    }
}

pub(crate) async fn read_up_to_the_limit(mut body: Body) -> Result<Option<Bytes>, axum::Error> {
    if body.size_hint().lower() > MAX_DISCARDED_BYTES as u64 {
        return Ok(None);
    }
    let (mut kept, mut length) = (Vec::new(), 0);
    while length <= MAX_DISCARDED_BYTES
        && let Some(frame) = std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
    {
        let data = frame?.into_data().unwrap_or_default();
        length += data.len();
        if length <= MAX_MESSAGE_BYTES {
            kept.extend_from_slice(&data);
        }
    }
    Ok((length <= MAX_MESSAGE_BYTES).then(|| kept.into()))
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => IpAddr::from(address).is_loopback(),
        Some(Host::Ipv6(address)) => IpAddr::from(address).is_loopback(),
        None => false,
    })
}

async fn health(State(served): State<Served>) -> Response {
    let (status, body) = match tokio::task::block_in_place(|| served.environment.head()) {
        Ok(_) => (StatusCode::OK, serde_json::json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") })),
        Err(error) => (
            StatusCode::SERVICE_UNAVAILABLE,
            serde_json::json!({ "status": "unavailable", "error": error.to_string() }),
        ),
    };
    json(status, &body)
}

pub(crate) fn json(status: StatusCode, body: &serde_json::Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
