//! Tells other hosts of commits, by `NOTIFY`. It is no part of the commit, where it would make the commits of all
//! environments wait for each other.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use super::connection::{Connection, Listener, PATIENCE, query};
use super::pool::Pool;
use crate::Hint;

/// Hints that come up within this time go out together.
const GATHERING: Duration = Duration::from_millis(5);
const RECONNECTION: Duration = Duration::from_millis(500);

pub(super) struct Hints {
    pool: Weak<Pool>,
    /// So that a process does not hear itself.
    sender: u64,
    outbox: OnceLock<SyncSender<Hint>>,
}

impl Hints {
    pub(super) fn new(pool: &Arc<Pool>) -> Self {
        Self { pool: Arc::downgrade(pool), sender: RandomState::new().hash_one(0), outbox: OnceLock::new() }
    }

    pub(super) fn tell(&self, hint: Hint) {
        let outbox = self.outbox.get_or_init(|| {
            let ((outbox, waiting), pool, sender) = (sync_channel(4_096), self.pool.clone(), self.sender);
            drop(std::thread::Builder::new().name("notify".into()).spawn(move || send(&waiting, &pool, sender)));
            outbox
        });
        drop(outbox.try_send(hint));
    }

    pub(super) fn listen(&self, hear: Box<dyn Fn(Hint) + Send + Sync>) -> bool {
        let (pool, this) = (self.pool.clone(), self.sender);
        let listener: Listener = Arc::new(move |payload| match serde_json::from_str::<(u64, Hint)>(payload) {
            Ok((sender, hint)) if sender != this => hear(hint),
            _ => {}
        });
        let keep_listening = move || {
            let mut connection: Option<Arc<Connection>> = None;
            while let Some(pool) = pool.upgrade() {
                connection = connection.filter(|it| !it.is_lost()).or_else(|| {
                    let fresh = Connection::open(&pool.settings, Some(listener.clone())).ok()?;
                    fresh.script(PATIENCE, &format!("LISTEN \"{}\"", pool.settings.schema)).ok().map(|()| fresh)
                });
                drop(pool);
                std::thread::sleep(RECONNECTION);
            }
        };
        std::thread::Builder::new().name("listen".into()).spawn(keep_listening).is_ok()
    }
}

fn send(waiting: &Receiver<Hint>, pool: &Weak<Pool>, sender: u64) {
    while let (Ok(first), Some(pool)) = (waiting.recv(), pool.upgrade()) {
        let hints: BTreeSet<_> = waiting.try_iter().take(4_096).chain([first]).collect();
        let payloads: Vec<_> = hints.iter().filter_map(|hint| serde_json::to_string(&(sender, hint)).ok()).collect();
        let notify = "SELECT pg_notify($1, payload) FROM unnest($2::text[]) payload";
        drop(pool.rows(query!(notify, pool.settings.schema.clone(), payloads)));
        std::thread::sleep(GATHERING);
    }
}
