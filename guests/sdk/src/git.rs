//! The component's own Git repositories. Their objects and refs commit with the call, like its documents.
//!
//! An id is 40 hexadecimal digits. Where a *tree* is wanted, a commit's id will do. A bad name, path or id fails
//! with the code `invalid`, and moving a ref that the project's gate covers fails with `denied`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Result, host};

/// A repository, which exists as soon as something is written to it.
#[derive(Debug, Clone)]
pub struct Repository(String);

/// The kinds of object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Kind {
    Blob,
    Tree,
    Commit,
    Tag,
}

/// A ref.
#[derive(Debug, Clone, Deserialize)]
pub struct Ref {
    /// In full, as in `refs/heads/main`.
    pub name: String,
    /// The object that it names.
    pub target: String,
    /// What that leads to if it is an annotated tag, and otherwise the same.
    pub peeled: String,
}

/// Who did something, and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Signature {
    pub name: String,
    pub email: String,
    /// Since the Unix epoch.
    pub seconds: i64,
    /// Seconds east of UTC.
    pub offset: i32,
}

/// A commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Commit {
    /// Ignored when it is written.
    pub id: String,
    pub tree: String,
    pub parents: Vec<String>,
    pub author: Signature,
    pub committer: Signature,
    pub message: String,
}

/// An annotated tag.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tag {
    pub name: String,
    pub target: String,
    pub tagger: Option<Signature>,
    pub message: String,
}

/// A file, folder or submodule in a tree.
#[derive(Debug, Clone, Deserialize)]
#[allow(missing_docs)]
pub struct Entry {
    /// From the root, and empty for the root itself.
    pub path: String,
    /// Six octal digits, as in `100644` and `040000`.
    pub mode: String,
    pub kind: Kind,
    pub id: String,
    /// In bytes, for a blob.
    pub size: Option<u64>,
}

/// A change to a tree. Folders are made as needed, and go with their last file.
#[derive(Debug, Clone, Serialize)]
pub struct Edit {
    /// From the root.
    pub path: String,
    /// `None` removes what is there, which has to exist.
    pub id: Option<String>,
    /// `None` keeps the mode of the file that is there, or else is `100644`.
    pub mode: Option<String>,
}

/// Which part of a long list is wanted.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[allow(missing_docs)]
pub struct Window {
    pub skip: usize,
    /// 100,000 at most.
    pub limit: usize,
}

/// Which commits are wanted.
#[derive(Debug, Clone, Default, Serialize)]
pub struct History {
    /// These and their ancestors,
    pub from: Vec<String>,
    /// but not these and theirs.
    pub exclude: Vec<String>,
    /// Only those that change this file or folder.
    pub path: Option<String>,
    /// Only those whose author has one of these names or addresses, in any case.
    pub authors: Vec<String>,
    /// Only those committed at or after this second.
    pub since: Option<i64>,
    /// Only those committed at or before this second.
    pub until: Option<i64>,
    /// Follows only the first parent of a merge.
    pub first_parent: bool,
}

/// How two trees differ.
#[derive(Debug, Clone, Deserialize)]
#[allow(missing_docs)]
pub struct Diff {
    /// Those in the window, by path.
    pub files: Vec<FileDiff>,
    /// This and the two below count all files.
    pub total_files: usize,
    pub additions: usize,
    pub deletions: usize,
}

/// A changed file. It has no `old` if it was added and no `new` if it was removed; their paths differ if it moved.
#[derive(Debug, Clone, Deserialize)]
#[allow(missing_docs)]
pub struct FileDiff {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    pub additions: usize,
    pub deletions: usize,
    pub is_binary: bool,
    /// Unified hunks with three lines of context, from the first `@@` on. `None` for a binary file, and for one
    /// whose patch is over 1 MiB or takes those of its window past 4 MiB.
    pub patch: Option<String>,
}

/// What a merge or a rebase comes to.
#[derive(Debug, Clone, Deserialize)]
pub struct Merged {
    /// The merged tree, which has conflict markers if there are conflicts, or the last commit that was rebased.
    pub id: String,
    /// The paths that could not be merged, sorted.
    pub conflicts: Vec<String>,
}

impl Repository {
    /// `name` is up to 100 letters, digits, `-` and `_`. A record's id is a good one, since it outlasts renaming.
    pub fn named(name: impl ToString) -> Self {
        Self(name.to_string())
    }

    /// The refs whose full names start with `prefix`, sorted by name.
    pub fn refs(&self, prefix: &str, window: Window) -> Result<Vec<Ref>> {
        self.run("refs", json!({ "prefix": prefix, "window": window }))
    }

    /// The ref with this full name. There is none if the name could not be one.
    pub fn find_ref(&self, name: &str) -> Result<Option<Ref>> {
        self.run("find-ref", json!({ "name": name }))
    }

    /// Makes, moves or, with `None`, deletes a ref. A branch has to name a commit.
    pub fn set_ref(&self, name: &str, target: Option<&str>) -> Result<()> {
        self.run("set-ref", json!({ "name": name, "target": target }))
    }

    /// The commit that a full or abbreviated id, a branch, a tag, `heads/NAME` or a full ref leads to.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.run("resolve", json!({ "revision": revision }))
    }

    /// `None` if there is no such object, or if `id` is no id. So for the three readers below.
    pub fn kind(&self, id: &str) -> Result<Option<Kind>> {
        self.run("kind", json!({ "id": id }))
    }

    /// A file's bytes.
    pub fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        Ok(host::git::read_blob(&self.0, id)?)
    }

    /// A commit.
    pub fn commit(&self, id: &str) -> Result<Option<Commit>> {
        self.run("commit", json!({ "id": id }))
    }

    /// An annotated tag.
    pub fn tag(&self, id: &str) -> Result<Option<Tag>> {
        self.run("tag", json!({ "id": id }))
    }

    /// Stores an object in Git's own encoding, which for a blob is just its bytes, and gives its id.
    pub fn write_object(&self, kind: Kind, content: &[u8]) -> Result<String> {
        Ok(host::git::write_object(&self.0, json!(kind).as_str().unwrap_or_default(), content)?)
    }

    /// Stores a commit, whose tree and parents have to exist, and gives its id.
    pub fn write_commit(&self, commit: &Commit) -> Result<String> {
        self.run("write-commit", json!(commit))
    }

    /// Stores an annotated tag, and gives its id.
    pub fn write_tag(&self, tag: &Tag) -> Result<String> {
        self.run("write-tag", json!(tag))
    }

    /// What is at `path` in a tree.
    pub fn entry(&self, tree: &str, path: &str) -> Result<Option<Entry>> {
        self.run("entry", json!({ "tree": tree, "path": path }))
    }

    /// What is in the folder at `path`, in Git's order. `None` if that is no folder.
    pub fn entries(&self, tree: &str, path: &str, recursive: bool, window: Window) -> Result<Option<Vec<Entry>>> {
        self.run("entries", json!({ "tree": tree, "path": path, "recursive": recursive, "window": window }))
    }

    /// Stores `base`, or else the empty tree, with the edits made in order, and gives the new tree's id.
    pub fn edit_tree(&self, base: Option<&str>, edits: &[Edit]) -> Result<String> {
        self.run("edit-tree", json!({ "base": base, "edits": edits }))
    }

    /// Newest first, and never a commit before one of its children.
    pub fn log(&self, history: &History, window: Window) -> Result<Vec<Commit>> {
        self.run("log", json!({ "history": history, "window": window }))
    }

    /// How many commits `log` has in all.
    pub fn count(&self, history: &History) -> Result<usize> {
        self.run("count", json!({ "history": history }))
    }

    /// The best common ancestor of two commits, if they have one.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.run("merge-base", json!({ "one": one, "other": other }))
    }

    /// From the tree `old`, or else the empty one, to `new`, with moved files found.
    pub fn diff(&self, old: Option<&str>, new: &str, window: Window) -> Result<Diff> {
        self.run("diff", json!({ "old": old, "new": new, "window": window }))
    }

    /// Merges two commits line by line as `git merge` does, and stores the tree. It moves no ref.
    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merged> {
        self.run("merge", json!({ "ours": ours, "theirs": theirs }))
    }

    /// The paths in which `merge` would find conflicts. It stores nothing, so a tool that reads may ask.
    pub fn conflicts(&self, ours: &str, theirs: &str) -> Result<Vec<String>> {
        self.run("conflicts", json!({ "ours": ours, "theirs": theirs }))
    }

    /// Makes anew on `onto` the commits of `head` that it lacks, without merges and those that come out empty.
    /// It stops at the first conflict, and moves no ref.
    pub fn rebase(&self, head: &str, onto: &str, committer: &Signature) -> Result<Merged> {
        self.run("rebase", json!({ "head": head, "onto": onto, "committer": committer }))
    }

    fn run<T: DeserializeOwned>(&self, operation: &str, arguments: Value) -> Result<T> {
        Ok(serde_json::from_str(&host::git::run(&self.0, operation, &arguments.to_string())?)?)
    }
}
