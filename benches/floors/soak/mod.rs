//! One `stagehost serve --http` under a steady mix of all that it does, and whether what it holds stays flat.
//!
//! The first quarter is for warming up. The medians of the second and of the last are compared.

mod mix;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::report::{Report, is_named, percentile, size};
use crate::running::Pid;
use crate::table::{Figure, Floor, Target};

use mix::{ACTIVITIES, Activity, Site};

const SAMPLES: u32 = 1_200;
const PRINTED_SAMPLES: u32 = 20;

/// Something that the server holds.
struct Gauge {
    name: &'static str,
    read: fn(Pid) -> Option<u64>,
    figure: fn(u64) -> Figure,
    /// The greatest growth that is still flat. The counts are small, and vary with what is under way.
    flat: f64,
}

const GAUGES: [Gauge; 3] = [
    Gauge { name: "resident memory", read: Pid::resident_memory, figure: Figure::megabytes, flat: 1.05 },
    Gauge { name: "open files", read: Pid::open_files, figure: Figure::count, flat: 1.2 },
    Gauge { name: "threads", read: Pid::threads, figure: Figure::count, flat: 1.2 },
];

pub fn measure(report: &mut Report) {
    if !cfg!(target_os = "linux") || !is_named("soak") {
        return;
    }
    let length = Duration::from_secs(size("STAGEHOST_BENCH_SOAK_SECONDS", 1_200, 10).max(1));
    let names = std::env::var("STAGEHOST_BENCH_SOAK_ONLY").unwrap_or_default();
    let activities = ACTIVITIES.iter().filter(|it| names.is_empty() || names.split(',').any(|name| name == it.name));
    let (site, is_over) = (Site::start(), AtomicBool::new(false));
    let (pid, start) = (site.pid(), Instant::now());
    let cpu_before = pid.cpu_time().unwrap();
    let (samples, counts) = std::thread::scope(|scope| {
        let (site, is_over) = (&site, &is_over);
        let pace = |activity| scope.spawn(move || repeat(activity, site, start + length, is_over));
        let threads: Vec<_> = activities.map(|activity| (activity.name, pace(activity))).collect();
        let samples =
            (1..=SAMPLES).take_while(|_| threads.iter().all(|it| !it.1.is_finished()) || start.elapsed() >= length);
        let samples: Vec<_> = samples.map(|number| sample(pid, start, length, number)).collect();
        is_over.store(true, Ordering::Relaxed);
        let counts: Vec<_> = threads.into_iter().map(|(name, thread)| (name, thread.join().unwrap())).collect();
        (samples, counts)
    });

    let table = &mut report.table;
    counts.into_iter().for_each(|(name, count)| table.figure(&format!("soak: {name}, times"), Figure::count(count)));
    let share = (pid.cpu_time().unwrap() - cpu_before).div_duration_f64(start.elapsed());
    table.figure("soak: the server's share of one core", Figure::new(100.0 * share, "%").holding(pid.peak_memory()));
    let quarters: Vec<_> = samples.chunks(samples.len() / 4).collect();
    for (index, gauge) in GAUGES.iter().enumerate() {
        let median =
            |quarter: usize| (gauge.figure)(percentile(quarters[quarter].iter().map(|it| it[index]).collect(), 50));
        let floor = Floor { name: "in the second", target: Target::AtMost(gauge.flat) };
        table.compare(&format!("soak: flat {}, in the last quarter", gauge.name), floor, (median(3), median(1)));
    }
}

/// Gives how many times it was done. One that is late is not made up for.
fn repeat(activity: &Activity, site: &Site, end: Instant, is_over: &AtomicBool) -> u64 {
    let (mut clients, mut count) = (site.clients(), 0);
    while Instant::now() < end && !is_over.load(Ordering::Relaxed) {
        let next = end.min(Instant::now() + activity.period);
        count += 1;
        (activity.work)(site, &mut clients, count);
        sleep_until(next);
    }
    count
}

fn sample(pid: Pid, start: Instant, length: Duration, number: u32) -> [u64; 3] {
    sleep_until(start + length * number / SAMPLES);
    let sample = GAUGES.map(|gauge| (gauge.read)(pid).expect("the server should still be running"));
    if number.is_multiple_of(SAMPLES / PRINTED_SAMPLES) {
        let (seconds, [bytes, files, threads]) = (start.elapsed().as_secs(), sample);
        eprintln!("soak: {seconds:>5} s {:>7.1} MB {files:>4} files {threads:>4} threads", bytes as f64 / 1e6);
    }
    sample
}

fn sleep_until(time: Instant) {
    std::thread::sleep(time.saturating_duration_since(Instant::now()));
}
