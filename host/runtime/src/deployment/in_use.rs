//! Things by digest, for as long as something else holds them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use stagehost_store::Digest;

pub(super) struct InUse<T>(Mutex<HashMap<Digest, Weak<T>>>);

impl<T> InUse<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn get(&self, digest: &Digest) -> Option<Arc<T>> {
        self.0.lock().get(digest)?.upgrade()
    }

    pub(super) fn insert(&self, digest: &Digest, value: Arc<T>) -> Arc<T> {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, other| other.strong_count() > 0);
        }
        all.insert(digest.clone(), Arc::downgrade(&value));
        value
    }
}
