//! What a host keeps loaded between requests. Whatever is in use stays, however much that is.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Result;

pub(super) struct Cache<K, V> {
    slots: Mutex<HashMap<K, (Slot<V>, Instant)>>,
    capacity: usize,
    /// Whether something holds a part of the value, though not the value itself.
    is_in_use: fn(&V) -> bool,
}

/// Locked while its value is loaded, so that many requests load it once.
type Slot<V> = Arc<Mutex<Option<Arc<V>>>>;

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    pub(super) fn new(capacity: usize, is_in_use: fn(&V) -> bool) -> Self {
        Self { slots: Mutex::default(), capacity, is_in_use }
    }

    pub(super) fn get(&self, key: &K, load: impl FnOnce() -> Result<Arc<V>>) -> Result<Arc<V>> {
        let slot = {
            let mut slots = self.slots.lock();
            let (slot, last_used) = slots.entry(key.clone()).or_insert_with(|| (Slot::default(), Instant::now()));
            *last_used = Instant::now();
            slot.clone()
        };
        let mut value = slot.lock();
        if let Some(value) = &*value {
            return Ok(value.clone());
        }
        let loaded = load().inspect(|loaded| *value = Some(loaded.clone()));
        drop(value);
        drop(slot);
        let excess = self.slots.lock().len().saturating_sub(self.capacity);
        self.evict(excess, |_, _| true);
        loaded
    }

    /// Lets go of a value even though it is in use, unless another has taken its place.
    pub(super) fn forget(&self, key: &K, value: &Arc<V>) {
        let slot = self.slots.lock().get(key).map(|(slot, _)| slot.clone());
        drop(slot.and_then(|slot| slot.lock().take_if(|held| Arc::ptr_eq(held, value))));
    }

    /// Those that are loaded.
    pub(super) fn all(&self) -> Vec<(K, Arc<V>)> {
        let loaded = |(key, (slot, _)): (&K, &(Slot<V>, _))| Some((key.clone(), slot.try_lock()?.clone()?));
        self.slots.lock().iter().filter_map(loaded).collect()
    }

    /// Drops up to `most` of those that nothing uses and that `may_go`, given how long they have been idle. Empty
    /// slots go first, and then the longest idle.
    pub(super) fn evict(&self, most: usize, may_go: impl Fn(&K, Duration) -> bool) {
        if most == 0 {
            return;
        }
        let mut slots = self.slots.lock();
        let rank = |(key, (slot, last_used)): (&K, &(Slot<V>, Instant))| {
            let value = slot.try_lock().filter(|_| Arc::strong_count(slot) == 1)?;
            let is_spare = |value: &Arc<V>| {
                Arc::strong_count(value) == 1 && !(self.is_in_use)(value) && may_go(key, last_used.elapsed())
            };
            value.as_ref().is_none_or(is_spare).then(|| ((value.is_some(), *last_used), key.clone()))
        };
        let mut spare: Vec<_> = slots.iter().filter_map(rank).collect();
        spare.sort_unstable_by_key(|(rank, _)| *rank);
        let evicted: Vec<_> = spare.iter().take(most).map(|(_, key)| slots.remove(key)).collect();
        // Dropping one can end a child server, which nobody should queue behind.
        drop(slots);
        drop(evicted);
    }
}
