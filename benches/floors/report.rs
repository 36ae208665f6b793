//! Runs each benchmark under criterion, taking turns with its floor, and prints their medians side by side.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use criterion::Criterion;

/// How many times one side runs before the other has its turn: too few for noise to fall on one side alone, and
/// enough for the median to be taken with warm caches.
const TURN: u64 = 16;

/// Does the work once and says how long that took, leaving out its own preparation and checks.
pub trait Work: FnMut() -> Duration {}

impl<F: FnMut() -> Duration> Work for F {}

pub struct Report {
    criterion: Criterion,
    rows: Vec<[String; 6]>,
}

/// What a benchmark is held against.
#[derive(Clone, Copy)]
pub struct Floor {
    pub name: &'static str,
    /// The greatest ratio that is good enough.
    pub target: Option<f64>,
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

/// For a group that criterion does not run: whether there is no filter, or one that names it.
pub fn is_wanted(group: &str) -> bool {
    let mut filters =
        std::env::args().skip(1).filter(|it| !it.starts_with('-') && it.parse::<f64>().is_err()).peekable();
    filters.peek().is_none() || filters.any(|filter| filter.contains(group))
}

impl Report {
    pub fn new() -> Self {
        Self { criterion: Criterion::default().configure_from_args(), rows: Vec::new() }
    }

    /// Measures a floor on its own.
    pub fn alone<W: Work>(&mut self, name: &str, set_up: impl FnOnce() -> W) {
        if let Some((median, _)) = self.medians(name, || (set_up(), || Duration::ZERO)) {
            self.figure(name, median);
        }
    }

    /// `set_up` gives the subject and then its floor. It is not called for a benchmark that is filtered out.
    pub fn beside<S: Work, F: Work>(&mut self, name: &str, floor: Floor, set_up: impl FnOnce() -> (S, F)) {
        if let Some(medians) = self.medians(name, set_up) {
            self.compare(name, floor, medians);
        }
    }

    pub fn figure(&mut self, name: &str, time: Duration) {
        self.add_row(&[name, &microseconds(time)]);
    }

    /// For what is no time, and has to stay under `limit`.
    pub fn amount(&mut self, name: &str, amount: u64, limit: u64) {
        let verdict = format!("{limit}, {}", if amount < limit { "met" } else { "MISSED" });
        self.add_row(&[name, &amount.to_string(), "", "", "", &verdict]);
    }

    pub fn compare(&mut self, name: &str, floor: Floor, (subject, bare): (Duration, Duration)) {
        let ratio = subject.div_duration_f64(bare);
        let verdict = floor.target.map(|most| format!("{most}, {}", if ratio <= most { "met" } else { "MISSED" }));
        let (ratio, verdict) = (format!("{ratio:.2}"), verdict.unwrap_or_default());
        self.add_row(&[name, &microseconds(subject), floor.name, &microseconds(bare), &ratio, &verdict]);
    }

    pub fn skip(&mut self, name: &str, variable: &str) {
        self.add_row(&[name, "skipped", &format!("set {variable}")]);
    }

    pub fn print(mut self) {
        self.criterion.final_summary();
        self.rows.insert(0, ["benchmark", "median µs", "floor", "median µs", "ratio", "target"].map(String::from));
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let (names, floors) = (width(0), width(2));
        println!();
        for [name, median, floor, bare, ratio, target] in &self.rows {
            let line = format!("{name:names$}  {median:>9}  {floor:floors$}  {bare:>9}  {ratio:>5}  {target}");
            println!("{}", line.trim_end());
        }
        if cfg!(debug_assertions) {
            println!("\nThis build is not optimised, so these figures mean nothing. Run `cargo bench`.");
        }
    }

    /// Criterion is told of the subject's time alone.
    fn medians<S: Work, F: Work>(
        &mut self,
        name: &str,
        set_up: impl FnOnce() -> (S, F),
    ) -> Option<(Duration, Duration)> {
        let mut sides = LazyCell::new(|| {
            let (mut subject, mut floor) = set_up();
            // A first call compiles or loads its component.
            subject();
            floor();
            (subject, floor)
        });
        let (mut subject_times, mut floor_times) = (Vec::new(), Vec::new());
        self.criterion.bench_function(name, |bencher| {
            let (subject, floor) = &mut *sides;
            bencher.iter_custom(|iterations| {
                let first = subject_times.len();
                for done in (0..iterations).step_by(TURN as usize) {
                    let turn = 0..TURN.min(iterations - done);
                    floor_times.extend(turn.clone().map(|_| floor()));
                    subject_times.extend(turn.map(|_| subject()));
                }
                subject_times[first..].iter().sum()
            });
        });
        median(subject_times).zip(median(floor_times))
    }

    pub fn add_row(&mut self, cells: &[&str]) {
        self.rows.push(std::array::from_fn(|column| cells.get(column).copied().unwrap_or_default().to_owned()));
    }
}

fn median(mut times: Vec<Duration>) -> Option<Duration> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

fn microseconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1e6)
}
