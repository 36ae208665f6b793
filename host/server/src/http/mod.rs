//! The HTTP server: where it listens, what its routes share, and how it stops.

pub(crate) mod bodies;
mod connections;
mod failure;
mod mcp;
mod occupancy;
mod origins;
mod probes;
mod routes;
mod sessions;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use http::{HeaderMap, HeaderName};
use stagehost_runtime::hosting::{Access, Hosting};
use stagehost_runtime::{Connection, ConnectionOptions, Error, on_a_thread};
use tokio::net::TcpListener;
use tokio::sync::watch;

pub(crate) use failure::{Failure, json};

use crate::auth::{Acting, OAuth, OAuthOptions};
use occupancy::Occupancy;
use origins::Origins;
use routes::routes;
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
