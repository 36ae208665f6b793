//! A component's bytes, which are compiled when they are first needed.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use stagehost_store::{Digest, Error, Store};

use crate::engine::Linked;

pub struct Component {
    pub digest: Digest,
    wasm: Mutex<Wasm>,
    linked: OnceLock<Result<Linked, String>>,
}

pub(crate) enum Wasm {
    /// Only a built-in's are borrowed.
    Held(Cow<'static, [u8]>),
    Stored(Arc<dyn Store>, Digest),
}

impl Component {
    pub fn new(wasm: Cow<'static, [u8]>) -> Arc<Self> {
        Self::of(Digest::of(&wasm), Wasm::Held(wasm))
    }

    /// With the digest that the build has taken, so that a start need not read the bytes.
    pub fn built_in(digest: Digest, wasm: &'static [u8]) -> Arc<Self> {
        Self::of(digest, Wasm::Held(wasm.into()))
    }

    /// A blob of `store`, which is read only if its compiled code will not do.
    pub fn stored(digest: Digest, store: Arc<dyn Store>) -> Arc<Self> {
        Self::of(digest.clone(), Wasm::Stored(store, digest))
    }

    fn of(digest: Digest, wasm: Wasm) -> Arc<Self> {
        Arc::new(Self { digest, wasm: Mutex::new(wasm), linked: OnceLock::new() })
    }

    /// What `link` made of its bytes the first time. A failure to read them is not remembered.
    pub(crate) fn linked(&self, link: impl FnOnce(&mut Wasm) -> Result<Linked, String>) -> Result<&Linked, String> {
        if let Some(linked) = self.linked.get() {
            return linked.as_ref().map_err(Clone::clone);
        }
        let mut wasm = self.wasm.lock();
        let linked = match self.linked.get() {
            Some(linked) => linked,
            None => match (link(&mut wasm), &*wasm) {
                (Err(why), Wasm::Stored(..)) => return Err(why),
                (outcome, _) => self.linked.get_or_init(|| outcome),
            },
        };
        *wasm = Wasm::Held(Cow::default());
        linked.as_ref().map_err(Clone::clone)
    }
}

impl Wasm {
    pub(crate) fn is_built_in(&self) -> bool {
        matches!(self, Self::Held(Cow::Borrowed(_)))
    }

    pub(crate) fn bytes(&mut self) -> Result<&[u8], String> {
        match self {
            Self::Held(bytes) => Ok(bytes),
            Self::Stored(store, digest) => {
                let bytes = read(&**store, digest).map_err(|error| format!("its code cannot be read: {error}"))?;
                *self = Self::Held(bytes.into());
                self.bytes()
            }
        }
    }
}

/// Checked, since all of a user's projects find compiled code by its digest, and a store may have come from anyone.
fn read(store: &dyn Store, digest: &Digest) -> Result<Vec<u8>, Error> {
    let bytes = store.read()?.known_blob(digest)?;
    match Digest::of(&bytes) == *digest {
        true => Ok(bytes),
        false => Err(Error::corrupt(format!("blob {digest}"), "its content has another digest")),
    }
}
