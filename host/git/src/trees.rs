//! Reading trees.

use gix_hash::ObjectId;
use gix_object::Kind;
use gix_object::bstr::{BStr, BString, ByteSlice};
use gix_object::tree::{EntryKind, EntryMode};
use serde::Serialize;

use crate::checks::check_path_size;
use crate::{Repository, Result, Window, invalid};

#[derive(Serialize)]
pub(crate) struct Entry {
    path: String,
    mode: String,
    kind: String,
    id: String,
    size: Option<usize>,
}

/// What a name in a tree stands for.
pub(crate) type Item = (EntryMode, ObjectId);

impl Repository<'_> {
    /// The tree that `id` is, or that its commit has.
    pub(crate) fn tree_of(&self, id: ObjectId) -> Result<ObjectId> {
        let (id, object) = self.peel(id)?;
        match object.kind {
            Kind::Tree => Ok(id),
            Kind::Commit => Ok(object.commit()?.tree()),
            kind => Err(invalid!("{id} is a {kind}, not a tree or a commit.")),
        }
    }

    pub(crate) fn entry(&self, tree: ObjectId, path: &str) -> Result<Option<Entry>> {
        let path = path.trim_matches('/');
        self.look_up(self.tree_of(tree)?, path)?.map(|item| self.describe(path.into(), item)).transpose()
    }

    pub(crate) fn entries(
        &self,
        tree: ObjectId,
        path: &str,
        recursive: bool,
        window: Window,
    ) -> Result<Option<Vec<Entry>>> {
        let path = path.trim_matches('/');
        let Some((_, folder)) = self.look_up(self.tree_of(tree)?, path)?.filter(|(mode, _)| mode.is_tree()) else {
            return Ok(None);
        };
        let (mut waiting, mut entries) = (Vec::new(), Vec::new());
        self.push_children(path.into(), folder, &mut waiting)?;
        for index in 0..window.end()? {
            let Some((path, (mode, id))) = waiting.pop() else { break };
            if index >= window.skip {
                entries.push(self.describe(path.as_bstr(), (mode, id))?);
            }
            if recursive && mode.is_tree() {
                self.push_children(path.as_bstr(), id, &mut waiting)?;
            }
        }
        Ok(Some(entries))
    }

    pub(crate) fn look_up(&self, tree: ObjectId, path: &str) -> Result<Option<Item>> {
        let mut item: Item = (EntryKind::Tree.into(), tree);
        for name in path.split_terminator('/') {
            if !item.0.is_tree() {
                return Ok(None);
            }
            let object = self.load(item.1, Kind::Tree)?;
            let Some(entry) = object.tree()?.entries.into_iter().find(|entry| entry.filename == name) else {
                return Ok(None);
            };
            item = (entry.mode, entry.oid.to_owned());
        }
        Ok(Some(item))
    }

    pub(crate) fn describe(&self, path: &BStr, (mode, id): Item) -> Result<Entry> {
        let kind = kind_of(mode);
        let size = (kind == Kind::Blob).then(|| self.load(id, kind)).transpose()?.map(|blob| blob.content.len());
        let mode = format!("{:06o}", mode.value());
        Ok(Entry { path: path.to_string(), mode, kind: kind.to_string(), id: id.to_string(), size })
    }

    /// The first is pushed last.
    fn push_children(&self, folder: &BStr, tree: ObjectId, waiting: &mut Vec<(BString, Item)>) -> Result<()> {
        check_path_size(folder.split_str("/").count(), folder.len())?;
        let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
        for entry in self.load(tree, Kind::Tree)?.tree()?.entries.iter().rev() {
            let path = [folder.as_bytes(), separator, entry.filename].concat();
            waiting.push((path.into(), (entry.mode, entry.oid.to_owned())));
        }
        Ok(())
    }
}

pub(crate) fn kind_of(mode: EntryMode) -> Kind {
    match mode.kind() {
        EntryKind::Tree => Kind::Tree,
        EntryKind::Commit => Kind::Commit,
        EntryKind::Blob | EntryKind::BlobExecutable | EntryKind::Link => Kind::Blob,
    }
}
