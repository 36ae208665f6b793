use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use stagehost_server::{ProxyOptions, Starter, is_on_this_machine, serve_proxy};
use url::Url;

use super::daemon::{Daemon, Launch};
use super::init::PARTS_OF_A_PROJECT;
use super::tools::Offer;
use crate::output::{Answer, tell};
use crate::project::{DEFAULT_ENVIRONMENT, Options};
use crate::timeout;

#[derive(clap::Args)]
pub struct Arguments {
    /// The server, as in http://127.0.0.1:8000/mcp
    #[arg(long)]
    url: String,
    /// A token for the server. The variable is safer, since other users can see a command's arguments
    #[arg(long, env = "STAGEHOST_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How long a request waits for a server that cannot be reached
    #[arg(long, alias = "wait", value_name = "DURATION", default_value = "20s", value_parser = timeout::at_least::<0>)]
    connect_timeout: Duration,
    /// Start the project's daemon whenever nothing listens at the URL
    #[arg(long)]
    start: bool,
    /// Never start a daemon
    #[arg(long, conflicts_with = "start")]
    no_start: bool,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let mut url = parse_url(&arguments.url)?;
    if let Some(actor) = &options.actor {
        url.query_pairs_mut().append_pair("actor", actor);
    }
    let token = arguments.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
    let token = token.map(|token| token.strip_prefix("Bearer ").unwrap_or(token).to_owned());
    if token.is_some() && url.scheme() == "http" && !is_on_this_machine(&url) {
        tell("The token will cross the network in clear. Use an https URL.");
    }
    let starter = starter(&arguments, &url, options)?;
    if token.is_none() && (options.env != DEFAULT_ENVIRONMENT || options.tenant.is_some()) {
        check_its_own(&url, starter.is_some(), options)?;
    }
    let proxy = serve_proxy(ProxyOptions { url, token, patience: arguments.connect_timeout, starter });
    tokio::runtime::Handle::current().block_on(proxy)?;
    Ok(Answer::Yes)
}

/// Takes what `serve --http` takes, too.
fn parse_url(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let text = match typed.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("http://127.0.0.1:{port}"),
        Err(_) if typed.contains("://") => typed.to_owned(),
        Err(_) => format!("http://{typed}"),
    };
    let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.context("--url must be an http or https URL, such as http://127.0.0.1:8000/mcp")?;
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    Ok(url)
}

/// A server chooses its own environment, so what was meant as a rehearsal could otherwise be real.
fn check_its_own(url: &Url, may_start: bool, options: &Options) -> Result<()> {
    let running = if is_on_this_machine(url) { Daemon::of(options)?.running()? } else { None };
    let is_its_own = match running {
        Some(running) => Url::parse(&running.url).is_ok_and(|own| own.port() == url.port()),
        None => may_start && TcpStream::connect(&*url.socket_addrs(|| None)?).is_err(),
    };
    if !is_its_own {
        bail!(
            "--env and --tenant only choose a daemon, and the server at this URL is not that one. Leave them out, use \
             another port, or use a token, which selects its tenant and environment"
        );
    }
    Ok(())
}

fn starter(arguments: &Arguments, url: &Url, options: &Options) -> Result<Option<Starter>> {
    let can_start = url.scheme() == "http" && is_on_this_machine(url) && url.path().trim_end_matches('/') == "/mcp";
    if arguments.start && !can_start {
        bail!("--start needs a URL on this machine, such as http://127.0.0.1:8000/mcp");
    }
    let is_a_project = PARTS_OF_A_PROJECT.iter().chain(&[".stagehost"]).any(|part| options.project.join(part).exists());
    if !arguments.start && (arguments.no_start || !can_start || !is_a_project) {
        return Ok(None);
    }
    let address = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let (daemon, always) = (Daemon::of(options)?, arguments.start);
    let launch = Launch::new(&address, &Offer::default(), options);
    Ok(Some(Arc::new(move |has_answered| {
        // A server that somebody else runs, or a daemon that was stopped on purpose, is theirs to start again.
        match daemon.crashed_at(&address) {
            Some(as_before) => daemon.start(&as_before).map(|_| true),
            None if always || !has_answered => daemon.start(&launch).map(|_| true),
            None => Ok(false),
        }
    })))
}
