//! Waits for the server without a runtime of the caller's. The store is called from inside other futures, where
//! tokio's own `block_on` would panic.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

use crate::{Error, Result};

/// Drives the sockets, so that they move however busy the callers' threads are.
pub(super) fn reactor() -> Result<&'static Runtime> {
    static REACTOR: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        Builder::new_multi_thread().worker_threads(threads).thread_name("postgres").enable_all().build()
    });
    REACTOR.as_ref().map_err(|error| Error::Database(error.to_string()))
}

/// `None` if it takes longer than `patience`.
pub(super) fn wait<T>(patience: Duration, future: impl Future<Output = T>) -> Option<T> {
    thread_local!(static WAKER: Waker = Arc::new(Parked(std::thread::current())).into());
    let (mut future, waker, began) = (pin!(future), WAKER.with(Waker::clone), Instant::now());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        std::thread::park_timeout(patience.checked_sub(began.elapsed())?);
    }
}

struct Parked(Thread);

impl Wake for Parked {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
