mod http;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use stagehost_runtime::Host;
use stagehost_server::{HttpServer, serve_stdio};
use tokio::sync::oneshot;

use super::tools::Offer;
use crate::output::{Answer, tell};
use crate::project::Options;
use crate::sync::{Winner, sync};
use crate::timeout;

/// How long automation that is under way may hold up the exit. Clients kill a server that takes much longer.
pub const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// Serve at http://ADDR/mcp in place of stdio, as in 127.0.0.1:3001
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// With --http, serve stdio as well
    #[arg(long)]
    stdio: bool,
    #[command(flatten)]
    offer: Offer,
    /// Use the skills as they are on disk, and fetch none
    #[arg(long)]
    no_sync: bool,
    /// Fetch every skill again, and let it replace local edits. Those are saved in .stagehost/sync/replaced
    #[arg(long, conflicts_with = "no_sync")]
    force_sync: bool,
    /// How long fetching skills may hold up the start
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = timeout::at_least::<1>)]
    sync_timeout: Duration,
    #[command(flatten)]
    over_http: http::HttpArguments,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let reactor = tokio::runtime::Handle::current();
    let (hosting, http) = (options.hosting()?, arguments.http.map(|address| arguments.over_http.at(address, options)));
    let http = http.map(|http| reactor.block_on(HttpServer::bind(http, hosting.clone()))).transpose()?;
    let host = hosting.early_host(options.tenant.as_deref(), &options.env)?;
    host.problems().iter().for_each(tell);
    // Not bound by --tools, which is about what the client is offered.
    let own = options.connect(&host, Vec::new())?;
    if arguments.force_sync || (host.syncs_skills() && !arguments.no_sync) {
        let winner = if arguments.force_sync { Winner::Repository } else { Winner::Local };
        host.environment().await_deployment()?;
        sync(&host, own, winner, arguments.sync_timeout);
    }
    let mut endings = tokio::task::JoinSet::new();
    if host.environment().is_deployed() {
        host.start()?;
    } else {
        endings.spawn(start_once_deployed(host.clone()));
    }

    let offer = arguments.offer.connection_options(&host, options)?;
    endings.spawn(asked_to_stop()?);
    if arguments.stdio || http.is_none() {
        endings.spawn(serve_stdio(host.environment().clone(), offer.clone()));
    }
    let (stop, stopped) = oneshot::channel::<()>();
    let mut serving = None;
    if let Some(http) = http {
        hosting.start()?;
        tell(format_args!("Serving MCP at http://{}/mcp", http.address()?));
        serving = Some(reactor.spawn(http.serve(offer, async { stopped.await.unwrap_or_default() })));
    }
    let ended = reactor.block_on(endings.join_next());
    if let Some(serving) = serving {
        let asked_again = asked_to_stop()?;
        drop(stop);
        reactor.block_on(async {
            tokio::select! {
                _ = serving => {}
                _ = asked_again => {}
            }
        });
    }
    hosting.stop(GRACE);
    ended.transpose()?.transpose()?;
    Ok(Answer::Yes)
}

/// Ends only if that fails.
async fn start_once_deployed(host: Arc<Host>) -> Result<()> {
    tokio::task::spawn_blocking(move || host.environment().await_deployment().and_then(|()| host.start())).await??;
    std::future::pending().await
}

/// It listens from now on, and not from when it is first polled.
#[cfg(unix)]
fn asked_to_stop() -> Result<impl Future<Output = Result<()>>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    })
}

#[cfg(not(unix))]
fn asked_to_stop() -> Result<impl Future<Output = Result<()>>> {
    Ok(async { Ok(tokio::signal::ctrl_c().await?) })
}
