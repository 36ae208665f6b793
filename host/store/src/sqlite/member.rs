//! A store's place in a folder of them. Only those that are in use keep their files open.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::Sqlite;
use super::index::Index;
use crate::{Error, Key, Result};

/// Each has five files open, and two more for each further thread that has used it at once.
const MOST_AWAKE: usize = 48;
/// After how long with no use a store closes its files.
pub(super) const WAKEFULNESS: Duration = Duration::from_millis(1_500);

pub(super) struct Member {
    pub key: Key,
    pub identity: Identity,
    pub shared: Arc<Shared>,
    pub this: Weak<Sqlite>,
}

/// What the stores of a folder have in common.
pub(super) struct Shared {
    pub index: Index,
    awake: Mutex<Vec<Weak<Sqlite>>>,
    closer: Once,
}

/// Tells a file from a later one of the same name.
#[derive(PartialEq, Eq)]
pub(super) struct Identity(u64, Option<SystemTime>);

impl Identity {
    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        let file = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(failure(path))?,
        };
        #[cfg(unix)]
        let number = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let number = 0;
        Ok(Some(Self(number, file.created().ok())))
    }
}

impl Member {
    /// Keeps it from being deleted, for as long as the result is held.
    pub(super) fn hold(&self, path: &Path) -> Result<File> {
        let check = || match Identity::of(path)? {
            Some(identity) if identity == self.identity => Ok(()),
            _ => Err(Error::Gone(self.key.name.clone())),
        };
        check()?;
        let lock = lock_of(path)?;
        lock.lock_shared().map_err(failure(path))?;
        check().map(|()| lock)
    }

    pub(super) fn has_woken(&self) {
        let mut awake = self.shared.awake.lock();
        awake.retain(|store| !store.ptr_eq(&self.this));
        awake.push(self.this.clone());
        let is_crowded = awake.len() > MOST_AWAKE;
        drop(awake);
        if is_crowded {
            self.shared.close_idle_files();
        }
        self.shared.closer.call_once(|| {
            let shared = Arc::downgrade(&self.shared);
            let close = move || {
                while let Some(()) = shared.upgrade().map(|shared| shared.close_idle_files()) {
                    std::thread::sleep(WAKEFULNESS / 4);
                }
            };
            // Without it, files are still closed when too many are open.
            drop(std::thread::Builder::new().name("files".into()).spawn(close));
        });
    }
}

impl Shared {
    pub(super) fn new(index: Index) -> Arc<Self> {
        Arc::new(Self { index, awake: Mutex::default(), closer: Once::new() })
    }

    fn close_idle_files(&self) {
        let mut awake = self.awake.lock();
        let stores: Vec<_> = awake.iter().filter_map(Weak::upgrade).collect();
        let idle_for = |store: &Sqlite| {
            let files = store.files.try_lock().filter(|files| files.lent == 0)?;
            Some(files.last_used.map_or(Duration::MAX, |time| time.elapsed()))
        };
        let mut stores: Vec<_> = stores.into_iter().map(|store| (idle_for(&store), store)).collect();
        stores.sort_by_key(|(idle, _)| *idle);
        let stays = |(place, (idle, _)): &(usize, (Option<Duration>, _))| {
            idle.is_none_or(|idle| idle < WAKEFULNESS && *place < MOST_AWAKE)
        };
        let (staying, leaving): (Vec<_>, Vec<_>) = stores.into_iter().enumerate().partition(stays);
        *awake = staying.iter().map(|(_, (_, store))| Arc::downgrade(store)).collect();
        // Closing folds the log into the database, which nobody should queue behind.
        drop(awake);
        for (_, (_, store)) in leaving.into_iter().filter(|(_, (_, store))| !store.sleep()) {
            self.awake.lock().push(Arc::downgrade(&store));
        }
    }
}

pub(super) fn lock_of(path: &Path) -> Result<File> {
    File::options().create(true).truncate(false).write(true).open(path.with_extension("lock")).map_err(failure(path))
}

pub(super) fn failure(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |error| Error::Database(format!("{}: {error}", path.display()))
}
