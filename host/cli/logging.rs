//! The log on stderr, as text for people or as JSON lines for programs.

use std::sync::atomic::{AtomicBool, Ordering};

use stagehost_server::ACCESS_LOG;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{output, progress};

/// The target of what a command tells its user, which no level silences.
pub const TOLD: &str = "command";

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

pub fn start(format: Format) {
    let wanted = ["STAGEHOST_LOG", "LOG_LEVEL"].into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let wanted = wanted.unwrap_or(LevelFilter::INFO);
    let logs_calls = format == Format::Json || wanted >= LevelFilter::DEBUG;
    // Libraries are held to errors at every level, since what they log can include headers and so secrets.
    let levels = Targets::new()
        .with_default(LevelFilter::ERROR)
        .with_target("stagehost", wanted)
        .with_target(TOLD, LevelFilter::INFO)
        .with_target(progress::TARGET, if progress::is_shown() { LevelFilter::INFO } else { LevelFilter::OFF })
        .with_target(ACCESS_LOG, if logs_calls { wanted } else { LevelFilter::OFF })
        // Its errors quote a child server's URL and answers.
        .with_target("rmcp", LevelFilter::OFF);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(|| output::Stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.without_time().boxed(),
        Format::Json => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(progress::Spans).with(levels).init();
    if format == Format::Json {
        IS_JSON.store(true, Ordering::Relaxed);
        std::panic::set_hook(Box::new(|panic| tracing::error!(target: TOLD, "{panic}")));
    }
}
