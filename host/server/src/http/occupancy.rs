//! How many of something each tenant has under way on this host, where no quota of calls bounds it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Failure;

pub(crate) struct Occupancy {
    /// What is counted, as a quota's name.
    quota: &'static str,
    limit: usize,
    rooms: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Occupancy {
    pub(super) fn new(quota: &'static str, limit: usize) -> Self {
        Self { quota, limit, rooms: Mutex::default() }
    }

    pub(crate) fn enter(&self, tenant: &str) -> Result<OwnedSemaphorePermit, Failure> {
        let new = || Arc::new(Semaphore::new(self.limit));
        let room = self.rooms.lock().entry(tenant.to_owned()).or_insert_with(new).clone();
        room.try_acquire_owned().map_err(|_| {
            let why = format!("This tenant is at its limit on {}, which is {}. Let one end.", self.quota, self.limit);
            let details = Some(json!({ "quota": self.quota }).into());
            Failure {
                retry_after: Some(Duration::from_secs(1)),
                details,
                ..Failure::new(StatusCode::TOO_MANY_REQUESTS, why)
            }
        })
    }

    pub(super) fn forget_the_empty(&self) {
        self.rooms.lock().retain(|_, room| Arc::strong_count(room) > 1);
    }
}
