//! One tenant's part of a sandbox that many share: where its components may reach, and what they are using.

mod lanes;
mod reachable;
pub(crate) mod stint;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, Mutex, RwLock};
use serde_json::{Value, json};

pub(crate) use lanes::Lanes;
pub use reachable::Reachable;

use crate::ToolError;
use crate::grants::Size;

thread_local! {
    static ON_BEHALF_OF: RefCell<Option<Arc<Share>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Share {
    terms: RwLock<Arc<Terms>>,
    cpu_micros: AtomicU64,
    memory: AtomicU64,
    /// Its calls that have a turn in the sandbox.
    pub(crate) running: AtomicU32,
    /// Those of them that have computed for long.
    long_calls: AtomicU32,
    /// Those that wait for a lane although they have not.
    short_calls_waiting: AtomicU32,
    /// When it last had several long calls.
    last_crowded: Mutex<Option<Instant>>,
    /// Only one of its calls at a time waits for a lane, so tenants take turns however many calls each has.
    queue: FairMutex<()>,
}

/// What the operator allows a tenant's components, whatever their grants say.
#[derive(Default)]
pub struct Terms {
    pub http: Reachable,
    pub preopens: bool,
    /// For all its instances together.
    pub memory: Option<Size>,
}

/// A refusal that waiting may mend.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message} Try again in {}s.", self.retry_after_seconds())]
pub struct OverQuota {
    /// As the option that sets it is called.
    pub quota: &'static str,
    pub message: String,
    pub retry_after: Duration,
}

/// The memory of one instance, which counts against its tenant until this is dropped.
pub(crate) struct MemoryClaim {
    share: Arc<Share>,
    bytes: u64,
}

impl Share {
    pub fn set_terms(&self, terms: Terms) {
        *self.terms.write() = Arc::new(terms);
    }

    pub(crate) fn terms(&self) -> Arc<Terms> {
        self.terms.read().clone()
    }

    /// Counts the guest code that `work` runs on this thread outside any call, as when a component lists its tools.
    pub fn on_its_behalf<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Share>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                ON_BEHALF_OF.set(self.0.take());
            }
        }
        let _restore = Restore(ON_BEHALF_OF.replace(Some(self.clone())));
        work()
    }

    pub(crate) fn of_this_thread() -> Option<Arc<Self>> {
        ON_BEHALF_OF.with_borrow(Clone::clone)
    }

    /// What its components have used since this was last asked.
    pub fn take_cpu_time(&self) -> Duration {
        Duration::from_micros(self.cpu_micros.swap(0, Ordering::Relaxed))
    }
}

impl OverQuota {
    pub fn retry_after_seconds(&self) -> u64 {
        (self.retry_after.as_secs_f64().ceil() as u64).max(1)
    }

    /// What a tool answers.
    pub fn body(&self) -> Value {
        let seconds = self.retry_after_seconds();
        json!({ "success": false, "error": self.to_string(), "quota": self.quota, "retryAfterSeconds": seconds })
    }
}

impl From<OverQuota> for ToolError {
    fn from(over: OverQuota) -> Self {
        Self { message: over.to_string(), retryable: true, body: over.body() }
    }
}

impl MemoryClaim {
    pub(crate) fn on(share: Arc<Share>) -> Self {
        Self { share, bytes: 0 }
    }

    pub(crate) fn grow(&mut self, bytes: u64) -> Result<(), OverQuota> {
        self.bytes += bytes;
        let total = self.share.memory.fetch_add(bytes, Ordering::Relaxed) + bytes;
        let Some(quota) = self.share.terms().memory.filter(|quota| total > quota.0) else { return Ok(()) };
        let message = format!("This tenant's running calls need more than its quota of {quota} of memory.");
        Err(OverQuota { quota: "memory", message, retry_after: Duration::from_secs(1) })
    }
}

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        self.share.memory.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
