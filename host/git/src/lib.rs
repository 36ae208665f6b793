//! Git repositories whose objects and refs are documents in the store.
//!
//! Two things hold for all that is stored: it passes `git fsck --strict`, and whatever an object or a ref names is
//! stored too. So a new object is first *staged* in memory, and is *kept* with all that it needs.

mod checks;
mod commits;
mod diff;
mod edits;
mod history;
mod merge;
mod objects;
mod operations;
mod patch;
mod plumbing;
mod refs;
mod submodules;
#[cfg(test)]
mod tests;
mod trees;
pub mod wire;

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Instant;

use gix_hash::ObjectId;
use serde::Deserialize;
use stagehost_store::{Document, Scan};

pub use gix_object::Kind;
pub use objects::{MAX_OBJECT_BYTES, Object, Staged};
pub use operations::writes;

/// Where all repositories are in the state.
pub const FOLDER: &str = "git/";

const SHA1: gix_hash::Kind = gix_hash::Kind::Sha1;
const MAX_NAME_BYTES: usize = 100;
const MAX_WINDOW: usize = 100_000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The documents, as one call sees them.
pub trait State {
    /// What a key under `objects/` holds. It never changes, so the read need not be checked at the commit.
    fn object(&mut self, key: &str) -> Result<Option<Vec<u8>>>;

    /// The first key in a range under `objects/`.
    fn first_object(&mut self, scan: Scan) -> Result<Option<String>>;

    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>>;

    fn scan(&mut self, scan: Scan) -> Result<Vec<Document>>;

    fn put(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()>;

    /// Asked before a ref that exists is moved or deleted.
    fn check_move(&mut self, _name: &str) -> Result<()> {
        Ok(())
    }
}

/// One repository, for the length of one operation.
pub struct Repository<'a> {
    state: RefCell<&'a mut dyn State>,
    /// `git/{component}/{name}/`.
    folder: String,
    deadline: Instant,
    staged: RefCell<Staged>,
    /// Objects that were found to exist. One tree after another names the same files.
    found: RefCell<HashSet<(ObjectId, Kind)>>,
    /// What came with a push. It is kept only as far as the call puts it to use.
    pushed: Option<&'a Staged>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Failed(String),
    #[error("It took too long.")]
    OutOfTime,
    #[error("The request cannot be read or answered: {0}.")]
    Connection(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] stagehost_store::Error),
}

/// Which part of a long list is wanted.
#[derive(Debug, Clone, Copy, Deserialize)]
struct Window {
    skip: usize,
    limit: usize,
}

impl<'a> Repository<'a> {
    pub fn open(state: &'a mut dyn State, component: &str, name: &str, deadline: Instant) -> Result<Self> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_allowed) {
            return Err(invalid!(
                "{name:?} cannot name a repository. Use 1 to {MAX_NAME_BYTES} letters, digits, - and _."
            ));
        }
        let folder = format!("{FOLDER}{component}/{name}/");
        let (staged, found) = Default::default();
        Ok(Self { state: RefCell::new(state), folder, deadline, staged, found, pushed: None })
    }

    /// Also sees the objects of a push, if that is to this repository.
    pub fn with_pushed(self, pushed: Option<&'a Staged>) -> Self {
        Self { pushed: pushed.filter(|pushed| pushed.folder == self.folder), ..self }
    }

    fn check_time(&self) -> Result<()> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(Error::OutOfTime) }
    }
}

impl Window {
    /// How many items have to be found to fill it.
    fn end(self) -> Result<usize> {
        if self.limit > MAX_WINDOW {
            return Err(Error::TooLarge(format!("A window holds {MAX_WINDOW} items at most. Page through them.")));
        }
        Ok(self.skip.saturating_add(self.limit).min(u32::MAX as usize))
    }
}

fn parse_id(text: &str) -> Result<ObjectId> {
    ObjectId::from_hex(text.as_bytes()).map_err(|_| invalid!("{text:?} is no id, which has 40 hexadecimal digits."))
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}
use invalid;
