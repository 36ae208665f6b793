//! A call that has been outside when the database goes away.

use std::time::{Duration, Instant};

use super::Flight;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(10);

impl Flight {
    /// Waits out a short outage if the call has been outside, since what was answered there is known only here.
    pub(super) fn with_patience<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            match attempt() {
                Err(Error::Store(error)) if error.is_passing() && self.has_begun() && began.elapsed() < PATIENCE => {}
                outcome => return outcome,
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// A host finishes a call that has begun, so its caller must not be told to send it again.
    pub(super) fn cut_short(&self, error: Error) -> Error {
        if self.has_begun() { error.midway() } else { error }
    }

    fn has_begun(&self) -> bool {
        !self.call.entries.is_empty()
    }
}
