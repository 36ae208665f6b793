//! Clients that each start a run as soon as their last is complete.

use std::time::{Duration, Instant};

use crate::report::{measuring_time, percentile};
use crate::table::Figure;

const ROUNDS: u32 = 3;

/// Takes a run from its start to its end, and panics unless the answer says that it is complete.
pub type Runner = Box<dyn FnMut() + Send>;

/// A server that runs a process.
pub trait Contender {
    /// With a connection of its own.
    fn client(&self) -> Runner;

    /// Of all its processes, in bytes.
    fn peak_memory(&self) -> Option<u64>;

    /// By its own records, if it keeps any.
    fn completed_runs(&self) -> Option<u64>;
}

/// Runs a second with each number of clients: the median of a few rounds, after one to warm up that is as long as all.
pub fn rates(contender: &dyn Contender, clients: &[usize]) -> Vec<Figure> {
    let (mut answered, length) = (0, measuring_time() / 2);
    let rate = |&count: &usize| {
        let mut clients: Vec<_> = (0..count).map(|_| contender.client()).collect();
        answered += round(&mut clients, length * ROUNDS).0;
        let each = (0..ROUNDS).map(|_| {
            let (runs, taken) = round(&mut clients, length);
            answered += runs;
            taken.div_f64(runs as f64)
        });
        Figure::new(percentile(each.collect(), 50).as_secs_f64().recip(), "/s").holding(contender.peak_memory())
    };
    let rates = clients.iter().map(rate).collect();
    if let Some(completed) = contender.completed_runs() {
        assert_eq!(completed, answered, "the runs that are stored as complete should be those that were answered");
    }
    rates
}

/// How many runs there were, and how long it took until the last was complete.
fn round(clients: &mut [Runner], length: Duration) -> (u64, Duration) {
    let start = Instant::now();
    let repeat = move |run: &mut Runner| (1..).find(|_| (run(), start.elapsed() >= length).1).unwrap_or(0);
    let runs = std::thread::scope(|scope| {
        let threads: Vec<_> = clients.iter_mut().map(|run| scope.spawn(move || repeat(run))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum::<u64>()
    });
    (runs, start.elapsed())
}
