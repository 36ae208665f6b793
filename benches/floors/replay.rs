//! A replay beside the same calls made live, and the memory that it takes at two lengths.
//!
//! A replay is timed from the start of its process to the end. Of the live calls only the waits for answers count.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::client::Client;
use crate::project::{Project, new_run_id, run};
use crate::report::{Floor, Report, is_wanted, size, time};

const LIVE: Floor = Floor { name: "the same, live", target: Some(0.33) };
const RECORDING: &str = "bench.jsonl";

pub fn measure(report: &mut Report) {
    if !is_wanted("replay") {
        return;
    }
    let times = size("STAGEHOST_BENCH_REPLAY", 20_000, 20);
    compare(report, "runs of three steps", times, |client| run(client, &new_run_id()));
    let key = || json!({ "key": new_run_id() });
    compare(report, "writes to the store", 3 * times, |client| client.call("probe-count", &key()));
}

/// The first fifth is recorded on its own too.
fn compare(report: &mut Report, what: &str, times: u64, work: impl Fn(&mut Client) -> Duration) {
    let project = Project::new();
    let (mut client, mut live, mut done) = (project.connect(), Duration::ZERO, 0);
    let peaks = [times / 5, times].map(|length| {
        live += (done..length).map(|_| work(&mut client)).sum::<Duration>();
        done = length;
        assert!(project.command(&["record", "-o", RECORDING]).stdout(Stdio::null()).status().unwrap().success());
        (length, replay(&project))
    });
    let mut replays = [peaks[1].1.0, replay(&project).0, replay(&project).0];
    replays.sort();
    let each = |all: Duration| all / times as u32;
    report.compare(&format!("replay: each of {times} {what}"), LIVE, (each(replays[1]), each(live)));
    for (length, (_, peak)) in peaks {
        let peak = peak.map_or("unknown".to_owned(), |kibibytes| format!("{} MiB", kibibytes >> 10));
        report.add_row(&[&format!("replay: peak memory for {length} {what}"), &peak]);
    }
}

/// How long it takes, and on Linux the most memory that it has held, in KiB.
fn replay(project: &Project) -> (Duration, Option<u64>) {
    time(|| {
        let mut replay = project.command(&["replay", RECORDING]).stdout(Stdio::null()).spawn().unwrap();
        let (status, mut peak) = (format!("/proc/{}/status", replay.id()), None);
        while replay.try_wait().unwrap().is_none() {
            let status = std::fs::read_to_string(&status).unwrap_or_default();
            let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            peak = line.and_then(|line| line.split_whitespace().next()?.parse().ok()).or(peak);
            std::thread::sleep(Duration::from_millis(5));
        }
        assert!(replay.wait().unwrap().success());
        peak
    })
}
