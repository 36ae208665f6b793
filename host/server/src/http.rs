//! MCP over streamable HTTP at `/mcp`, and `/health`.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, ORIGIN};
use http::{HeaderMap, StatusCode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use stagehost_runtime::{Connection, ConnectionOptions, Environment, OWNER};
use tokio::net::TcpListener;
use url::{Host, Url};

use crate::handler::Handler;
use crate::{MAX_MESSAGE_BYTES, too_large};

/// Long, since an agent may wait for a person, and a session that ends forgets its actor.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(8 * 3600);

pub struct HttpServer {
    listener: TcpListener,
}

#[derive(Clone)]
struct Served {
    environment: Arc<Environment>,
    options: ConnectionOptions,
}

impl HttpServer {
    /// `address` is `HOST:PORT`, or a port alone. Nothing tells who a client is, so only loopback is allowed.
    pub async fn bind(address: &str) -> anyhow::Result<Self> {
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
        let for_handlers = served.clone();
        let handler = move || Ok(Handler::new(for_handlers.environment.clone(), for_handlers.options.clone(), None));
        let mcp = StreamableHttpService::new(
            handler,
            Arc::new(sessions),
            config.with_max_request_body_bytes(MAX_MESSAGE_BYTES),
        );
        let routes = Router::new().route_service("/mcp", mcp).route("/health", get(health));
        let routes = routes.layer(middleware::from_fn_with_state(served.clone(), admit)).with_state(served);
        // Without this, each call in a session waits 40 ms for an acknowledgement.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, routes).await?)
    }
}

async fn admit(State(served): State<Served>, mut request: Request, next: Next) -> Response {
    match check_headers(request.headers()).and_then(|()| options_for(&request, served)) {
        Ok(options) => {
            request.extensions_mut().insert(options);
            next.run(request).await
        }
        Err((status, why)) => (status, why + "\n").into_response(),
    }
}

/// Keeps out what a web page could send, and what is too large to be worth reading.
fn check_headers(headers: &HeaderMap) -> Result<(), (StatusCode, String)> {
    let header = |name| headers.get(name).map(|value: &http::HeaderValue| value.to_str().unwrap_or_default());
    if !header(HOST).is_some_and(|host| is_loopback(&format!("http://{host}")))
        || !header(ORIGIN).is_none_or(is_loopback)
    {
        let why = "The Host and Origin headers must name this machine, as 127.0.0.1 or localhost.";
        return Err((StatusCode::FORBIDDEN, why.into()));
    }
    match header(CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok()) {
        Some(length) if length > MAX_MESSAGE_BYTES => Err((StatusCode::PAYLOAD_TOO_LARGE, too_large())),
        _ => Ok(()),
    }
}

/// Who the client is. `?actor=` allows no more than `register-agent` does.
fn options_for(request: &Request, served: Served) -> Result<ConnectionOptions, (StatusCode, String)> {
    let mut options = served.options;
    options.is_fleeting = !request.headers().contains_key("mcp-session-id");
    let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    if let Some((_, actor)) = query.find(|(name, _)| name == "actor") {
        let fixed = options.actor.replace(actor.to_string()).map(|fixed| fixed.to_lowercase());
        if let Some(fixed) = fixed.filter(|fixed| fixed != OWNER && *fixed != actor.to_lowercase()) {
            return Err((
                StatusCode::FORBIDDEN,
                format!("This server acts only as {fixed}. Remove ?actor= from the URL."),
            ));
        }
        Connection::new(&served.environment, &options).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    }
    Ok(options)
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
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
