//! Runs each benchmark under criterion, taking turns with its floor, and prints their medians side by side.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use criterion::Criterion;

use crate::table::{Figure, Floor, Table};

/// How many times one side runs before the other has its turn: too few for noise to fall on one side alone, and
/// enough for the median to be taken with warm caches.
const TURN: u64 = 16;

pub trait Work {
    /// Does the work and says how long that took, leaving out its own preparation and checks.
    fn once(&mut self) -> Duration;

    /// In bytes. It is asked for once, after all the timing.
    fn peak_memory(&mut self) -> Option<u64> {
        None
    }
}

impl<F: FnMut() -> Duration> Work for F {
    fn once(&mut self) -> Duration {
        self()
    }
}

/// Work, and how to find its peak memory.
pub struct Weighed<W, P>(pub W, pub P);

impl<W: Work, P: FnMut() -> Option<u64>> Work for Weighed<W, P> {
    fn once(&mut self) -> Duration {
        self.0.once()
    }

    fn peak_memory(&mut self) -> Option<u64> {
        self.1()
    }
}

pub struct Report {
    criterion: Criterion,
    pub table: Table,
}

pub fn time<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let outcome = work();
    (start.elapsed(), outcome)
}

/// The number in `variable`, or else the one for measuring or for a test.
pub fn size(variable: &str, measured: u64, tested: u64) -> u64 {
    match std::env::var(variable) {
        Ok(text) => text.trim().parse().unwrap_or_else(|_| panic!("{variable} should be a whole number")),
        Err(_) if std::env::args().any(|argument| argument == "--bench") => measured,
        Err(_) => tested,
    }
}

/// How long each figure is measured for.
pub fn measuring_time() -> Duration {
    Duration::from_millis(size("STAGEHOST_BENCH_MILLISECONDS", 2_000, 50).max(1))
}

/// For a group that criterion does not run: whether there is no filter, or one that names it.
pub fn is_wanted(group: &str) -> bool {
    filters().next().is_none() || is_named(group)
}

pub fn is_named(group: &str) -> bool {
    filters().any(|filter| filter.split(|it: char| !it.is_alphabetic()).any(|word| word == group))
}

fn filters() -> impl Iterator<Item = String> {
    std::env::args().skip(1).filter(|it| !it.starts_with('-') && it.parse::<f64>().is_err())
}

/// Of one or more.
pub fn percentile<T: Ord + Copy>(mut all: Vec<T>, rank: usize) -> T {
    all.sort_unstable();
    all[(all.len() * rank).div_ceil(100) - 1]
}

impl Report {
    pub fn new() -> Self {
        let criterion = Criterion::default().warm_up_time(measuring_time() / 4).measurement_time(measuring_time());
        Self { criterion: criterion.sample_size(10).nresamples(2_000).configure_from_args(), table: Table::default() }
    }

    /// Measures a floor on its own.
    pub fn alone<W: Work>(&mut self, name: &str, set_up: impl FnOnce() -> W) {
        if let Some((median, _)) = self.medians(name, || (set_up(), || Duration::ZERO)) {
            self.table.figure(name, median);
        }
    }

    /// `set_up` gives the subject and then its floor. It is not called for a benchmark that is filtered out.
    pub fn beside<S: Work, F: Work>(&mut self, name: &str, floor: Floor, set_up: impl FnOnce() -> (S, F)) {
        if let Some(medians) = self.medians(name, set_up) {
            self.table.compare(name, floor, medians);
        }
    }

    /// Criterion is told of the subject's time alone.
    fn medians<S: Work, F: Work>(&mut self, name: &str, set_up: impl FnOnce() -> (S, F)) -> Option<(Figure, Figure)> {
        let mut sides = LazyCell::new(|| {
            let (mut subject, mut floor) = set_up();
            // A first call compiles or loads its component.
            subject.once();
            floor.once();
            (subject, floor)
        });
        let (mut subject_times, mut floor_times) = (Vec::new(), Vec::new());
        self.criterion.bench_function(name, |bencher| {
            let (subject, floor) = &mut *sides;
            bencher.iter_custom(|iterations| {
                let first = subject_times.len();
                for done in (0..iterations).step_by(TURN as usize) {
                    let turn = 0..TURN.min(iterations - done);
                    floor_times.extend(turn.clone().map(|_| floor.once()));
                    subject_times.extend(turn.map(|_| subject.once()));
                }
                subject_times[first..].iter().sum()
            });
        });
        if subject_times.is_empty() {
            return None;
        }
        let (subject, floor) = &mut *sides;
        let median = |times, peak| Figure::time(percentile(times, 50)).holding(peak);
        Some((median(subject_times, subject.peak_memory()), median(floor_times, floor.peak_memory())))
    }
}
