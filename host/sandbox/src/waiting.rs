//! Waits for a future on the thread of the call that needs it.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

/// Drives `future` on this thread, and drops it if it is still waiting at `deadline`.
///
/// Epochs stop only code that runs, so this is what ends a sleep. It is not tokio's `block_on`, inside which
/// an import could not block on a database driver or call another component.
pub(crate) fn finish_by<T>(deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(value);
        }
        std::thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}
