//! Prometheus metrics. Every label's values come from a fixed list, but for tools' names, which are capped.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};
use stagehost_runtime::observation::Call;
use stagehost_runtime::{EntryStatus, Origin};

/// Tenants choose their tools' names, so there is no end to them.
const MOST_TOOL_NAMES: usize = 500;
const LONGEST_TOOL_NAME: usize = 64;
const SECONDS: [f64; 14] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

pub(super) static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels<const N: usize> = [(&'static str, &'static str); N];
type StatusLabel = [(&'static str, u16); 1];

pub(super) struct Metrics {
    registry: Registry,
    pub calls_in_flight: Gauge,
    calls: Family<Labels<4>, Counter>,
    call_times: Family<Labels<2>, Histogram>,
    entries: Family<Labels<2>, Counter>,
    requests: Family<(Labels<2>, StatusLabel), Counter>,
    request_times: Family<Labels<1>, Histogram>,
    memory: Gauge,
    open_files: Gauge,
    tool_names: Mutex<HashSet<&'static str>>,
}

pub(crate) async fn metrics() -> Response {
    METRICS.measure_the_process();
    let mut text = String::new();
    match encode(&mut text, &METRICS.registry) {
        Ok(()) => {
            ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn times<const N: usize>() -> Family<Labels<N>, Histogram> {
    Family::new_with_constructor(|| Histogram::new(SECONDS))
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::default();
        let all = &mut registry;
        all.register("stagehost_build", "The version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        let started: Gauge = add(all, "process_start_time_seconds", "When it started", Gauge::default());
        started.set(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64);
        let mut of_linux = |name, help| match cfg!(target_os = "linux") {
            true => add(all, name, help, Gauge::default()),
            false => Gauge::default(),
        };
        Self {
            memory: of_linux("process_resident_memory_bytes", "Memory in use"),
            open_files: of_linux("process_open_fds", "Open files and sockets"),
            calls_in_flight: add(all, "stagehost_calls_in_flight", "Calls under way", Gauge::default()),
            calls: add(all, "stagehost_calls", "Calls that have ended", Family::default()),
            call_times: add(all, "stagehost_call_duration_seconds", "How long calls took", times()),
            entries: add(all, "stagehost_journal_entries", "Commits to journals", Family::default()),
            requests: add(all, "stagehost_http_requests", "HTTP requests that were answered", Family::default()),
            request_times: add(all, "stagehost_http_request_duration_seconds", "Time until a response began", times()),
            tool_names: Mutex::default(),
            registry,
        }
    }

    pub(super) fn count_call(&self, call: &Call, took: Duration) {
        let (kind, transport) = (("kind", call.kind), ("transport", call.transport.name()));
        let tool = call.tool.as_deref().map_or("(unknown)", |tool| self.label_for(tool));
        self.calls.get_or_create(&[kind, transport, ("tool", tool), ("outcome", call.outcome)]).inc();
        // It waits on purpose, for up to a minute.
        if tool != "get-next-event" {
            self.call_times.get_or_create(&[kind, transport]).observe(took.as_secs_f64());
        }
    }

    fn label_for(&self, tool: &str) -> &'static str {
        let mut names = self.tool_names.lock();
        if let Some(known) = names.get(tool) {
            return known;
        }
        let is_plain = tool.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_".contains(&letter));
        if names.len() >= MOST_TOOL_NAMES || tool.len() > LONGEST_TOOL_NAME || !is_plain {
            return "(other)";
        }
        let name: &'static str = tool.to_owned().leak();
        names.insert(name);
        name
    }

    pub(super) fn count_entry(&self, origin: Origin, status: EntryStatus) {
        let origin = match origin {
            Origin::Caller => "caller",
            Origin::Automation => "automation",
            Origin::Timer => "timer",
            Origin::Operator => "operator",
        };
        let status = match status {
            EntryStatus::Ok => "ok",
            EntryStatus::Refused => "refused",
            EntryStatus::Error => "error",
            EntryStatus::Started => "started",
            EntryStatus::Sending => "sending",
            EntryStatus::Answered => "answered",
            EntryStatus::InDoubt => "in_doubt",
        };
        self.entries.get_or_create(&[("origin", origin), ("status", status)]).inc();
    }

    pub(super) fn count_request(&self, method: &'static str, route: &'static str, status: u16, took: Duration) {
        self.requests.get_or_create(&([("method", method), ("route", route)], [("status", status)])).inc();
        self.request_times.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    fn measure_the_process(&self) {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        self.memory.set(resident.and_then(|kibibytes| kibibytes.parse::<i64>().ok()).unwrap_or(0) << 10);
        self.open_files.set(std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tool_names_past_the_cap_share_one_label() {
        let metrics = Metrics::new();
        let labels: HashSet<_> = (0..3 * MOST_TOOL_NAMES).map(|it| metrics.label_for(&format!("tool-{it}"))).collect();
        assert_eq!(labels.len(), MOST_TOOL_NAMES + 1);
        assert_eq!((metrics.label_for("tool-0"), metrics.label_for("late")), ("tool-0", "(other)"));
    }
}
