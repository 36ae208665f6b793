//! A component's reports of how far it has got. They are no effect: it learns nothing from making one.

use std::cell::RefCell;
use std::sync::Arc;

use serde::Deserialize;

const LONGEST_MESSAGE: usize = 1_000;

#[derive(Debug, Clone, Deserialize)]
pub struct Progress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// It must not block.
pub type ProgressListener = Arc<dyn Fn(Progress) + Send + Sync>;

thread_local! {
    /// A component runs on the thread of its call from start to end.
    static LISTENER: RefCell<Option<ProgressListener>> = const { RefCell::new(None) };
}

/// Has `listener` told what the components that `call` runs report.
pub fn hearing_progress<T>(listener: Option<ProgressListener>, call: impl FnOnce() -> T) -> T {
    struct Restore(Option<ProgressListener>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LISTENER.set(self.0.take());
        }
    }
    let _restore = Restore(LISTENER.replace(listener));
    call()
}

pub(crate) fn report(text: &str, scrub: impl FnOnce(String) -> String) {
    let Some(listener) = LISTENER.with_borrow(Clone::clone) else { return };
    if let Ok(report) = serde_json::from_str::<Progress>(text) {
        let message = report.message.map(|message| scrub(message).chars().take(LONGEST_MESSAGE).collect());
        listener(Progress { message, ..report });
    }
}
