//! How many requests each tenant has open. Streams and waits use up no quota of calls, but each holds a connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Failure;

pub(crate) struct Occupancy {
    limit: usize,
    rooms: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Occupancy {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, rooms: Mutex::default() }
    }

    pub(crate) fn enter(&self, tenant: &str) -> Result<OwnedSemaphorePermit, Failure> {
        let new = || Arc::new(Semaphore::new(self.limit));
        let room = self.rooms.lock().entry(tenant.to_owned()).or_insert_with(new).clone();
        room.try_acquire_owned().map_err(|_| {
            let why =
                format!("This tenant has {} requests and streams open, which is the limit. Close some.", self.limit);
            let details = Some(json!({ "quota": "open-requests" }).into());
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
