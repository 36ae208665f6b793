//! The calls that wait for a run to change. A commit wakes only those that it may concern, so its cost does not
//! depend on how many wait for other runs.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::watch;

/// By their run, or by `None` for those that any run may concern.
#[derive(Default)]
pub(crate) struct Waiters(Mutex<HashMap<Option<String>, watch::Sender<()>>>);

impl Waiters {
    pub(crate) fn join(&self, run: Option<String>) -> watch::Receiver<()> {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, waiters| waiters.receiver_count() > 0);
        }
        all.entry(run).or_default().subscribe()
    }

    pub(crate) fn are_any(&self) -> bool {
        self.0.lock().values().any(|waiters| waiters.receiver_count() > 0)
    }

    pub(crate) fn wake(&self, run: &str) {
        let all = self.0.lock();
        [None, Some(run.to_owned())].iter().filter_map(|key| all.get(key)).for_each(|it| it.send_replace(()));
    }

    pub(crate) fn wake_all(&self) {
        self.0.lock().values().for_each(|waiters| waiters.send_replace(()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_wakes_its_own_waiters_and_those_of_any_run_and_those_who_left_are_forgotten() {
        let waiters = Waiters::default();
        let waiting = [Some("a"), Some("b"), None].map(|run| waiters.join(run.map(str::to_owned)));
        (0..1_000).for_each(|run| drop(waiters.join(Some(run.to_string()))));
        assert!(waiters.0.lock().len() < 20);
        waiters.wake("a");
        assert_eq!(waiting.each_ref().map(|it| it.has_changed().unwrap()), [true, false, true]);
        waiters.wake_all();
        assert!(waiting[1].has_changed().unwrap() && waiters.are_any());
        drop(waiting);
        assert!(!waiters.are_any());
    }
}
