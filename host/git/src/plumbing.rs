//! Sets up gix's diff and merge without a repository on disk: no work tree, attributes, filters or drivers.

use std::cell::{Cell, RefCell};
use std::io::Read;

use gix_hash::{ObjectId, oid};
use gix_object::{Data, Header, Kind};

use crate::{Error, Repository, Result, SHA1};

/// A few small trees can name each other so that they unfold into billions of files.
const MAX_TREE_BYTES: usize = 64 << 20;

/// A repository as gix's object database, for one diff or merge. What gix writes is staged.
pub(crate) struct Plumbing<'a, 'b> {
    repository: &'a Repository<'b>,
    /// Ours, which would lose its type on the way through gix.
    error: RefCell<Option<Error>>,
    tree_bytes: Cell<usize>,
}

/// Says of every tree that it is empty.
pub(crate) struct Hollow;

impl<'a, 'b> Plumbing<'a, 'b> {
    pub(crate) fn new(repository: &'a Repository<'b>) -> Self {
        Self { repository, error: RefCell::default(), tree_bytes: Cell::default() }
    }

    pub(crate) fn explain(&self, error: impl std::fmt::Display) -> Error {
        self.error.take().unwrap_or_else(|| Error::Failed(format!("The trees cannot be compared: {error}")))
    }

    fn hand_over<T>(&self, result: Result<T>) -> gix_error::Result<T> {
        result.map_err(|error| {
            self.error.borrow_mut().get_or_insert(error);
            gix_error::message("stopped by the store").into()
        })
    }
}

impl gix_object::Find for Plumbing<'_, '_> {
    fn try_find<'a>(&self, id: &oid, buffer: &'a mut Vec<u8>) -> gix_error::Result<Option<Data<'a>>> {
        let Some(object) = self.hand_over(self.repository.find(id.to_owned()))? else { return Ok(None) };
        if object.kind == Kind::Tree {
            self.tree_bytes.set(self.tree_bytes.get() + object.content.len());
        }
        if self.tree_bytes.get() > MAX_TREE_BYTES {
            let message = format!("A diff or merge may go through {} MiB of trees at most.", MAX_TREE_BYTES >> 20);
            return self.hand_over(Err(Error::TooLarge(message)));
        }
        buffer.clone_from(&object.content);
        Ok(Some(Data { kind: object.kind, object_hash: SHA1, data: buffer }))
    }
}

impl gix_object::FindHeader for Plumbing<'_, '_> {
    fn try_header(&self, id: &oid) -> gix_error::Result<Option<Header>> {
        let object = self.hand_over(self.repository.find(id.to_owned()))?;
        Ok(object.map(|object| Header { kind: object.kind, size: object.content.len() as u64 }))
    }
}

impl gix_object::Write for Plumbing<'_, '_> {
    fn write_stream(&self, kind: Kind, _: u64, from: &mut dyn Read) -> gix_error::Result<ObjectId> {
        let mut content = Vec::new();
        from.read_to_end(&mut content).map_err(gix_error::Error::from_error)?;
        self.hand_over(self.repository.stage(kind, content))
    }

    fn write_buf_with_known_id(&self, kind: Kind, from: &[u8], _: ObjectId) -> gix_error::Result<ObjectId> {
        self.write_buf(kind, from)
    }

    fn write_stream_with_known_id(
        &self,
        kind: Kind,
        size: u64,
        from: &mut dyn Read,
        _: ObjectId,
    ) -> gix_error::Result<ObjectId> {
        self.write_stream(kind, size, from)
    }
}

impl gix_object::Find for Hollow {
    fn try_find<'a>(&self, _: &oid, _: &'a mut Vec<u8>) -> gix_error::Result<Option<Data<'a>>> {
        Ok(Some(Data { kind: Kind::Tree, object_hash: SHA1, data: &[] }))
    }
}

pub(crate) fn diff_platform() -> gix_diff::blob::Platform {
    use gix_diff::blob::{Pipeline, Platform, pipeline::Mode};
    let pipeline = Pipeline::new(Default::default(), no_filters(), Vec::new(), Default::default());
    Platform::new(Default::default(), pipeline, Mode::ToGit, no_attributes())
}

pub(crate) fn merge_platform() -> gix_merge::blob::Platform {
    use gix_merge::blob::{Pipeline, Platform, pipeline::Mode};
    let pipeline = Pipeline::new(Default::default(), no_filters(), Default::default());
    Platform::new(pipeline, Mode::ToGit, no_attributes(), Vec::new(), Default::default())
}

fn no_filters() -> gix_filter::Pipeline {
    gix_filter::Pipeline::new(Default::default(), SHA1, Default::default())
}

/// It looks for attributes only in a list of blobs, which is empty, so it opens no file.
fn no_attributes() -> gix_worktree::Stack {
    let state = gix_worktree::stack::State::AttributesStack(Default::default());
    gix_worktree::Stack::new("", state, Default::default(), Vec::new(), Vec::new())
}
