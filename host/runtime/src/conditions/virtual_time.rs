//! Automation under a virtual clock. It is done one piece at a time, in an order that follows from the state, so
//! it comes to the same whichever processes and threads do it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use stagehost_process::expression::parse_duration;
use stagehost_store::{Scan, View, decode};

use super::LATEST;
use crate::scheduler::{Held, POLL_INTERVAL};
use crate::state::{each_document, keys};
use crate::work::{Work, take_and_finish};
use crate::{Environment, Error, Result, refuse};

/// At how many deadlines one advance stops, before it goes the rest of its way at once.
const MOST_STOPS: usize = 1_000;
/// How long an advance waits for work that another process has.
const PATIENCE: Duration = Duration::from_secs(60);

impl Environment {
    /// Moves a virtual clock, stopping at each deadline to fire it, so that what follows starts at that time.
    pub fn advance(self: &Arc<Self>, operator: &str, duration: &str) -> Result<()> {
        let by = parse_duration(duration).map_err(Error::Setup)?.as_millis();
        let mut left = i64::try_from(by).ok().filter(|by| (0..LATEST - self.now()).contains(by)).ok_or_else(|| {
            Error::Setup(format!("The clock cannot move by {duration}: it only goes forward, to the year 9000."))
        })?;
        for stops in 0.. {
            self.work_off_the_line(PATIENCE)?;
            if stops > 0 && left == 0 {
                break;
            }
            let next = self.first_in_line(&*self.store.read()?)?.map(|(due, _)| due - self.now());
            let step = next.filter(|wait| *wait > 0 && stops < MOST_STOPS).map_or(left, |wait| wait.min(left));
            self.move_clock(operator, step)?;
            left -= step;
        }
        Ok(())
    }

    pub(crate) fn move_clock(self: &Arc<Self>, operator: &str, milliseconds: i64) -> Result<()> {
        self.operate(operator, "env-advance", json!({ "milliseconds": milliseconds }), |commit| {
            let Some(clock) = &mut commit.conditions.clock else {
                return refuse("This environment's clock is the real one. One made with --seed has a virtual clock.");
            };
            clock.now += milliseconds;
            commit.save_conditions();
            Ok(())
        })
    }

    /// The opening whose work comes before all others', and when it is due. `None` under the real clock.
    pub(crate) fn first_in_line(&self, view: &dyn View) -> Result<Option<(i64, Work)>> {
        if !self.has_a_virtual_clock() {
            return Ok(None);
        }
        for document in each_document(view, Scan::under(keys::WORK, 4)) {
            let (key, value) = document?;
            if let work @ Work::Opening(_) = decode(&key, &value)? {
                return Ok(Some((keys::due_of(&key).unwrap_or(0), work)));
            }
        }
        Ok(None)
    }

    /// Does all the work that is due, waiting up to `patience` for each piece that is another's. Says if none is left.
    pub(crate) fn work_off_the_line(self: &Arc<Self>, patience: Duration) -> Result<bool> {
        let (mut last, mut since) = (None, Instant::now());
        loop {
            let view = self.store.read()?;
            let is_frozen = self.conditions(&*view)?.is_frozen;
            let first = self.first_in_line(&*view)?.filter(|(due, _)| *due <= self.now() && !is_frozen);
            drop(view);
            let Some((_, work)) = first else { return Ok(true) };
            if last.replace(work.clone()).as_ref() != Some(&work) {
                since = Instant::now();
            } else if since.elapsed() >= patience {
                return Ok(false);
            } else {
                std::thread::sleep(POLL_INTERVAL);
            }
            Held::reserve(self, work).map_or(Ok(()), take_and_finish)?;
        }
    }
}
