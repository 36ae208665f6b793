//! The HTTP server: where it listens, which routes it has, and how it stops.

pub(crate) mod bodies;
mod connections;
mod failure;
mod mcp;
mod occupancy;
mod origins;
mod probes;
mod sessions;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use http::{HeaderMap, HeaderName};
use stagehost_runtime::hosting::{Access, Hosting};
use stagehost_runtime::{Connection, ConnectionOptions, Error, on_a_thread};
use tokio::net::TcpListener;
use tokio::sync::watch;

pub(crate) use failure::{Failure, json};

use crate::auth::{self, Acting, Caller, METADATA_PATH, OAuth, OAuthOptions};
use crate::{api, services, telemetry};
use connections::ReachedAt;
use occupancy::Occupancy;
use origins::Origins;
use sessions::Sessions;

const TIDYING_INTERVAL: Duration = Duration::from_secs(600);
/// In each such interval.
const LOOKS_FOR_IDLE_WORKERS: u32 = 60;

pub struct HttpOptions {
    /// `HOST:PORT`, a port or a URL.
    pub address: String,
    /// By which clients reach it through a proxy.
    pub public_urls: Vec<String>,
    pub oauth: Option<OAuthOptions>,
    /// Who a caller is until the first token is made.
    pub own: Acting,
    /// Whether other hosts use the database, so that sessions have to be kept there.
    pub shares_its_database: bool,
    /// For a request's headers, and for the start of its body.
    pub request_timeout: Duration,
    /// For the requests that are under way when it stops.
    pub drain_timeout: Duration,
    /// For each tenant.
    pub most_open_requests: usize,
}

pub struct HttpServer {
    listener: TcpListener,
    served: Served,
}

/// What every route has.
pub(crate) struct Served {
    pub hosting: Arc<Hosting>,
    pub options: HttpOptions,
    /// What every client is offered.
    pub offer: ConnectionOptions,
    pub own_access: Access,
    pub origins: Origins,
    pub oauth: Option<OAuth>,
    pub open_requests: Occupancy,
    /// Each is held in memory from its first byte.
    pub deployments: Occupancy,
    pub stopping: watch::Sender<bool>,
    /// Once set it stays, whatever becomes of the database.
    needs_tokens: AtomicBool,
    sessions: Sessions,
    mcp: mcp::Transport,
}

impl HttpServer {
    /// Only a server that will ask every caller for a token may be reached from other machines.
    pub async fn bind(options: HttpOptions, hosting: Arc<Hosting>) -> anyhow::Result<Self> {
        let (address, found) = resolve(&options.address).await?;
        let origins = Origins::new(&options.public_urls)?;
        let needs_tokens = options.oauth.is_some() || on_a_thread(|| hosting.needs_tokens()).await?;
        let danger =
            "without tokens anyone who reached it could act as any actor. Make one with `stagehost token create`";
        if !needs_tokens && !found.iter().all(|address| address.ip().is_loopback()) {
            bail!("{address} is not on loopback, and {danger}, or use 127.0.0.1.");
        } else if !needs_tokens && origins.public().is_some() {
            bail!("--public-url says that other machines reach this server, and {danger}.");
        }
        let listener = TcpListener::bind(&found[..])
            .await
            .with_context(|| format!("{address} cannot be listened on. Choose another port"))?;
        let local = listener.local_addr()?;
        if options.oauth.is_some() && origins.public().is_none() && !local.ip().is_loopback() {
            bail!("OAuth clients have to be told this server's URL. Give it as --public-url.");
        }
        let origin = origins.public().unwrap_or_else(|| format!("http://{local}"));
        hosting.serve_at(origin.clone());
        let Acting { tenant, environment, actor } = options.own.clone();
        let place = (tenant.clone(), environment.clone());
        let oauth = options.oauth.clone().map(|oauth| OAuth::new(oauth, origin, place)).transpose()?;
        let (workers, stopping) = (Arc::new(workers::Workers::default()), watch::Sender::new(false));
        let served = Served {
            own_access: Access::Actor { tenant, environment, actor }.checked()?,
            needs_tokens: AtomicBool::new(needs_tokens),
            sessions: Sessions::new(hosting.clone(), options.shares_its_database, workers.clone()),
            mcp: mcp::transport(workers, stopping.clone()),
            offer: ConnectionOptions::default(),
            open_requests: Occupancy::new("open-requests", options.most_open_requests),
            deployments: Occupancy::new("deployments-at-once", 1),
            hosting,
            options,
            origins,
            oauth,
            stopping,
        };
        Ok(Self { listener, served })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` ends. From then on it refuses new requests, and waits for those that are under way.
    pub async fn serve(self, offer: ConnectionOptions, stop: impl Future<Output = ()>) {
        let (listener, served) = (self.listener, Arc::new(Served { offer, ..self.served }));
        let (closing, mut tasks) = (watch::Sender::new(false), tokio::task::JoinSet::new());
        tasks.spawn(connections::accept(listener, routes(&served), served.options.request_timeout, closing.clone()));
        tasks.spawn(served.clone().keep_tidy());
        served.oauth.iter().for_each(|oauth| drop(tasks.spawn(oauth.follow_keys())));
        stop.await;
        served.stopping.send_replace(true);
        closing.send_replace(true);
        if tokio::time::timeout(served.options.drain_timeout, closing.closed()).await.is_err() {
            tracing::warn!("{} connections did not finish in time, and are cut off.", closing.receiver_count());
        }
    }
}

/// The address as it is shown, and what it stands for, IPv4 first.
async fn resolve(typed: &str) -> anyhow::Result<(String, Vec<SocketAddr>)> {
    let address = typed.trim().trim_start_matches("http://").trim_end_matches('/').trim_end_matches("/mcp");
    let port_alone = address.trim_start_matches(':').parse::<u16>().ok();
    let address = port_alone.map_or_else(|| address.to_owned(), |port| format!("127.0.0.1:{port}"));
    let found = tokio::net::lookup_host(address.clone()).await;
    let mut found: Vec<SocketAddr> =
        found.with_context(|| format!("\"{address}\" is not an address such as 127.0.0.1:3001"))?.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    Ok((address, found))
}

fn routes(served: &Arc<Served>) -> Router {
    let guarded = Router::new()
        .route("/mcp", any(mcp::serve))
        .route("/mcp/", any(mcp::serve))
        .route("/services/{*path}", any(services::serve))
        .route("/metrics", get(metrics))
        .merge(api::routes())
        .layer(middleware::from_fn_with_state(served.clone(), auth::authenticate));
    let unknown = async || Failure::not_found("Nothing is here. MCP is at /mcp, as streamable HTTP.");
    guarded
        .route("/health", get(probes::health))
        .route("/ready", get(probes::readiness))
        .route(METADATA_PATH, get(probes::resource_metadata))
        .route(&format!("{METADATA_PATH}/mcp"), get(probes::resource_metadata))
        .merge(crate::inspector::routes().method_not_allowed_fallback(unknown))
        .fallback(unknown)
        .layer(middleware::from_fn_with_state(served.clone(), admit))
        .layer(middleware::from_fn(telemetry::layer))
        .with_state(served.clone())
}

/// They are of all tenants together.
async fn metrics(Extension(caller): Extension<Caller>) -> Result<Response, Failure> {
    match caller.access == Access::Operator || caller.is_the_local_owner() {
        true => Ok(telemetry::metrics().await),
        false => Err(Failure::forbidden("Metrics need a token from `stagehost token create --operator`.")),
    }
}

/// Keeps out what a web page could send, and new work once the server is stopping.
async fn admit(State(served): State<Arc<Served>>, request: Request, next: Next) -> Response {
    let here = request.extensions().get::<ReachedAt>().map(|it| it.0);
    match served.origins.check(request.headers(), here) {
        Err(failure) => failure.into_response(),
        Ok(()) if *served.stopping.borrow() && request.uri().path() != "/health" => {
            Failure::unavailable("This server is stopping. Try again, and another will answer.").into_response()
        }
        Ok(()) => next.run(request).await,
    }
}

impl Served {
    /// Blocks. Until the answer is yes it is looked up each time, so the first token counts at once.
    pub(crate) fn needs_tokens(&self) -> Result<bool, Failure> {
        if !self.needs_tokens.load(Ordering::Relaxed) && self.hosting.needs_tokens()? {
            self.needs_tokens.store(true, Ordering::Relaxed);
        }
        Ok(self.needs_tokens.load(Ordering::Relaxed))
    }

    /// Blocks.
    pub(crate) fn connect(&self, acting: &Acting, is_fleeting: bool) -> Result<Connection, Failure> {
        let connection = self.connect_early(acting, is_fleeting)?;
        connection.home().await_deployment()?;
        Ok(connection)
    }

    /// The same for MCP, whose lists need not wait until the environment is deployed.
    fn connect_early(&self, acting: &Acting, is_fleeting: bool) -> Result<Connection, Failure> {
        let host = self.hosting.early_host(acting.tenant.as_deref(), &acting.environment);
        let host = host.map_err(|error| match error {
            // The usual words suggest the names of other environments, and a 404 would mean a lost session.
            Error::Missing(_) => Failure::forbidden(format!("There is no environment \"{}\".", acting.environment)),
            other => other.into(),
        })?;
        let options = ConnectionOptions { actor: Some(acting.actor.clone()), is_fleeting, ..self.offer.clone() };
        Ok(Connection::new(host.environment(), &options)?)
    }

    /// Ends once the server is stopping.
    pub(crate) fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { drop(stopping.wait_for(|is_stopping| *is_stopping).await) }
    }

    async fn keep_tidy(self: Arc<Self>) {
        loop {
            for _ in 0..LOOKS_FOR_IDLE_WORKERS {
                tokio::time::sleep(TIDYING_INTERVAL / LOOKS_FOR_IDLE_WORKERS).await;
                self.sessions.end_idle_workers();
            }
            let tidy = || {
                self.sessions.forget_idle();
                self.open_requests.forget_the_empty();
                self.deployments.forget_the_empty();
                self.hosting.forget_expired_sessions().and_then(|()| self.hosting.forget_dead_tokens())
            };
            if let Err(error) = on_a_thread(tidy).await {
                tracing::debug!("Old sessions and tokens stay for now: {error}");
            }
        }
    }
}

pub(crate) fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
