//! Changing a tree, by reading and writing only the folders on the way to each change.
//!
//! gix's editor replaces a file that is in a folder's way without a word, and cannot say what is at a path.

use std::collections::BTreeMap;

use gix_hash::ObjectId;
use gix_object::bstr::BString;
use gix_object::tree::{EntryKind, EntryMode};
use gix_object::{Kind, Tree, WriteTo, tree};
use serde::Deserialize;

use crate::checks::{check_name, check_path_size};
use crate::trees::{Item, kind_of};
use crate::{Repository, Result, SHA1, invalid, parse_id};

#[derive(Deserialize)]
pub(crate) struct Edit {
    path: String,
    id: Option<String>,
    mode: Option<String>,
}

type Folder = BTreeMap<BString, Node>;

enum Node {
    Stored(Item),
    Open(Folder),
}

impl Repository<'_> {
    pub(crate) fn edit_tree(&self, base: Option<ObjectId>, edits: &[Edit]) -> Result<ObjectId> {
        let mut root = self.open_folder(base.map_or(Ok(SHA1.empty_tree()), |base| self.tree_of(base))?)?;
        for edit in edits {
            let names: Vec<&str> = edit.path.split('/').collect();
            check_path_size(names.len(), edit.path.len())?;
            let checked = names.iter().try_for_each(|name| check_name((*name).into(), false));
            checked.map_err(|error| invalid!("{:?} is no valid path: {error}", edit.path))?;
            self.apply(&mut root, &names, edit)?;
        }
        self.keep(self.close_folder(root)?)
    }

    fn apply(&self, folder: &mut Folder, names: &[&str], edit: &Edit) -> Result<()> {
        let Some((&name, below)) = names.split_first() else { return Ok(()) };
        let (name, path) = (BString::from(name), &edit.path);
        if below.is_empty() {
            return self.apply_here(folder, name, edit);
        }
        let mut inner = match folder.remove(&name) {
            Some(Node::Open(inner)) => inner,
            Some(Node::Stored((mode, id))) if mode.is_tree() => self.open_folder(id)?,
            Some(Node::Stored(_)) => return Err(invalid!("{path:?} cannot be changed, as {name:?} is no folder.")),
            None => Folder::new(),
        };
        self.apply(&mut inner, below, edit)?;
        if !inner.is_empty() {
            // Some names, such as `.gitmodules`, may not be a folder's.
            self.check_entry(name.as_ref(), EntryKind::Tree.into(), SHA1.empty_tree())?;
            folder.insert(name, Node::Open(inner));
        }
        Ok(())
    }

    fn apply_here(&self, folder: &mut Folder, name: BString, Edit { path, id, mode }: &Edit) -> Result<()> {
        let old = folder.remove(&name).map(|node| match node {
            Node::Stored((mode, _)) => mode,
            Node::Open(_) => EntryKind::Tree.into(),
        });
        let Some(id) = id else {
            return old.map(drop).ok_or_else(|| invalid!("{path:?} cannot be removed, as it does not exist."));
        };
        let (id, kept) = (parse_id(id)?, old.filter(|mode| mode.is_blob_or_symlink()));
        let mode = mode.as_deref().map_or(Ok(kept.unwrap_or(EntryKind::Blob.into())), parse_mode)?;
        if old.is_some_and(|old| old.is_tree()) && !mode.is_tree() {
            return Err(invalid!("{path:?} is a folder. Remove it first, or choose another path."));
        }
        if !mode.is_commit() {
            self.load(id, kind_of(mode))?;
        }
        self.check_entry(name.as_ref(), mode, id)?;
        if !id.is_empty_tree() {
            folder.insert(name, Node::Stored((mode, id)));
        }
        Ok(())
    }

    fn open_folder(&self, tree: ObjectId) -> Result<Folder> {
        let object = self.load(tree, Kind::Tree)?;
        let entries = object.tree()?.entries.into_iter();
        Ok(entries.map(|entry| (entry.filename.to_owned(), Node::Stored((entry.mode, entry.oid.to_owned())))).collect())
    }

    fn close_folder(&self, folder: Folder) -> Result<ObjectId> {
        let mut entries = Vec::with_capacity(folder.len());
        for (filename, node) in folder {
            let (mode, oid) = match node {
                Node::Stored(item) => item,
                Node::Open(inner) => (EntryKind::Tree.into(), self.close_folder(inner)?),
            };
            entries.push(tree::Entry { mode, filename, oid });
        }
        entries.sort();
        self.stage_tree(&Tree { entries })
    }

    pub(crate) fn stage_tree(&self, tree: &Tree) -> Result<ObjectId> {
        let mut content = Vec::new();
        tree.write_to(&mut content).map_err(|error| invalid!("The tree cannot be written: {error}."))?;
        self.stage(Kind::Tree, content)
    }
}

fn parse_mode(mode: &str) -> Result<EntryMode> {
    Ok(EntryMode::from(match mode {
        "100644" => EntryKind::Blob,
        "100755" => EntryKind::BlobExecutable,
        "120000" => EntryKind::Link,
        "160000" => EntryKind::Commit,
        "040000" | "40000" => EntryKind::Tree,
        _ => return Err(invalid!("{mode:?} is no mode. Use 100644, 100755, 120000, 160000 or 040000.")),
    }))
}
