//! Requests that wait for something. They hold no thread meanwhile, so they end when their token does.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::request::Call;
use crate::http::Failure;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn deadline_in(seconds: f64) -> Result<Instant, Failure> {
    let patience = Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64()));
    let wrong = |_| Failure::bad_request("Argument \"wait\" is a number of seconds, from 0 to 60.");
    patience.map(|patience| Instant::now() + patience).map_err(wrong)
}

impl Call {
    /// Waits for the time of the next look. False if there is to be none.
    pub(super) async fn pause(&mut self, deadline: Instant) -> bool {
        if Instant::now() >= deadline || *self.served.stopping.borrow() {
            return false;
        }
        // A wait is not one of the tenant's calls at once.
        self.permit = None;
        sleep_until(deadline.min(Instant::now() + POLL_INTERVAL)).await;
        true
    }
}
