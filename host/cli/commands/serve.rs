use std::time::Duration;

use anyhow::Result;
use stagehost_server::{HttpServer, serve_stdio};

use super::tools::Offer;
use crate::output::{Answer, tell};
use crate::project::Options;
use crate::sync::{Winner, sync};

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
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
    sync_timeout: u64,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let reactor = tokio::runtime::Handle::current();
    let http = arguments.http.as_deref().map(|address| reactor.block_on(HttpServer::bind(address))).transpose()?;
    let host = options.open()?;
    // Not bound by --tools, which is about what the client is offered.
    let own = options.connect(&host, Vec::new())?;
    if arguments.force_sync || (host.syncs_skills() && !arguments.no_sync) {
        let winner = if arguments.force_sync { Winner::Repository } else { Winner::Local };
        sync(&host, own, winner, Duration::from_secs(arguments.sync_timeout));
    }
    host.start()?;

    if let Some(http) = &http {
        host.environment().serve_at(format!("http://{}", http.address()?));
    }
    let mut transports = tokio::task::JoinSet::new();
    let connection_options = arguments.offer.connection_options(&host, options)?;
    if arguments.stdio || http.is_none() {
        transports.spawn(serve_stdio(host.environment().clone(), connection_options.clone()));
    }
    if let Some(http) = http {
        tell(format_args!("Serving MCP at http://{}/mcp", http.address()?));
        transports.spawn(http.serve(host.environment().clone(), connection_options));
    }
    transports.spawn(asked_to_stop());
    let ended = reactor.block_on(transports.join_next());
    host.stop(GRACE);
    ended.transpose()?.transpose()?;
    Ok(Answer::Yes)
}

async fn asked_to_stop() -> Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(unix)]
    let terminated = terminate.recv();
    #[cfg(not(unix))]
    let terminated = std::future::pending::<()>();
    tokio::select! {
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
        _ = terminated => Ok(()),
    }
}
