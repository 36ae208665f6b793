//! A replay beside the same calls made live, and beside one of a tenth of the length.
//!
//! A replay is timed from the start of its process to the end. Of the live calls only the waits for answers count.

use std::time::Duration;

use serde_json::json;

use crate::client::Client;
use crate::project::{Project, new_run_id, run};
use crate::report::{Report, is_wanted, percentile, size};
use crate::running::{finish, weigh};
use crate::table::{A_TENTH, Figure, Floor, Target};

const LIVE: Floor = Floor { name: "the same, live", target: Target::AtMost(0.33) };
const RECORDING: &str = "bench.jsonl";

pub fn measure(report: &mut Report) {
    if !is_wanted("replay") {
        return;
    }
    let times = size("STAGEHOST_BENCH_REPLAY", 3_000, 20).max(10);
    compare(report, "runs of three steps", times, |client| run(client, &new_run_id()));
    let key = || json!({ "key": new_run_id() });
    compare(report, "writes to the store", 3 * times, |client| client.call("probe-count", &key()));
}

fn compare(report: &mut Report, what: &str, times: u64, work: impl Fn(&mut Client) -> Duration) {
    let project = Project::new();
    let (mut client, mut live, mut done) = (project.connect(), Duration::ZERO, 0);
    let [tenth, whole] = [times / 10, times].map(|length| {
        live += (done..length).map(|_| work(&mut client)).sum::<Duration>();
        done = length;
        finish(&mut project.command(&["record", "-o", RECORDING]));
        let mut replay = project.command(&["replay", RECORDING]);
        let peak = weigh(&mut replay);
        Figure::time(percentile((0..3).map(|_| finish(&mut replay)).collect(), 50)).holding(peak)
    });
    let name = format!("replay: {times} {what}");
    report.table.compare(&name, LIVE, (whole, Figure::time(live)));
    report.table.compare(&name, A_TENTH, (whole, tenth));
}
