mod process;

use anyhow::Result;
use serde_json::json;

use super::tools::Offer;
use crate::output::Answer;
use crate::project::Options;
use process::Record;
pub use process::{Daemon, Launch};

const NONE: &str = "No daemon is running.";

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
    let log = daemon.log();
    let report_running = |Record { url, pid, .. }| {
        options.report(
            json!({ "running": true, "url": url, "pid": pid, "log": log }),
            format_args!("The daemon serves {url} as process {pid}. Its log is {}.", log.display()),
        )
    };
    let report_gone = |text: &str| options.report(json!({ "running": false, "log": log }), text);
    match action {
        Action::Start { http, offer } => {
            report_running(daemon.start(&Launch::new(&http, &offer, options).only_as(options.actor.as_deref()))?)
        }
        Action::Status => daemon.running()?.map_or_else(|| report_gone(NONE).and(Ok(Answer::No)), report_running),
        Action::Stop => report_gone(if daemon.stop()? { "The daemon has stopped." } else { NONE }),
    }
}
