mod process;

use anyhow::Result;
use serde_json::json;

use super::tools::Offer;
use crate::output::{Answer, print};
use crate::project::Options;
pub use process::{Daemon, Launch};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start `serve --http` in the background, and print its URL once it listens
    Start {
        /// Where to listen
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
        http: String,
        #[command(flatten)]
        offer: Offer,
    },
    /// Say whether it runs, and where. Exits with 1 if it does not
    Status,
    /// Stop it, and wait until it has gone
    Stop,
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let daemon = Daemon::of(options)?;
    let (running, answer) = match action {
        Action::Start { http, offer } => {
            let launch = Launch::new(&http, &offer, options).only_as(options.actor.as_deref());
            (Some(daemon.start(&launch)?), Answer::Yes)
        }
        Action::Status => daemon.running()?.map_or((None, Answer::No), |running| (Some(running), Answer::Yes)),
        Action::Stop => daemon.stop().map(|()| (None, Answer::Yes))?,
    };
    let log = daemon.log();
    match running {
        Some(it) if options.json => print(json!({ "running": true, "url": it.url, "pid": it.pid, "log": log }))?,
        None if options.json => print(json!({ "running": false, "log": log }))?,
        Some(it) => {
            print(format_args!("The daemon serves {} as process {}. Its log is {}.", it.url, it.pid, log.display()))?
        }
        None => print("No daemon is running.")?,
    }
    Ok(answer)
}
