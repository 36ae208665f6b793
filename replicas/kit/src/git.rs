//! What the Git hosting services have in common, over the SDK's repositories.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
pub use stagehost_sdk::git::*;

use crate::{Error, Result, Time};

/// A window on a whole list.
pub const ALL: Window = Window { skip: 0, limit: 100_000 };

/// What a clone URL stands for.
#[derive(Serialize)]
pub struct Remote {
    /// As given to [`Repository::named`].
    pub repository: String,
    /// The default branch, in full.
    pub head: String,
}

/// One ref of a push. It has no `old` if it is new, and no `new` if it is deleted.
#[derive(Deserialize)]
pub struct Update {
    #[serde(rename = "ref")]
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

/// All of a commit but its tree and its parents.
pub struct Authorship {
    pub message: String,
    pub author: Signature,
    pub committer: Signature,
}

pub fn signature(name: &str, email: &str, time: Time) -> Signature {
    Signature { name: name.to_owned(), email: email.to_owned(), seconds: time.seconds(), offset: 0 }
}

impl Authorship {
    pub fn by(author: Signature, message: impl Into<String>) -> Self {
        Self { message: message.into(), committer: author.clone(), author }
    }

    /// Stores a commit of `tree`, and gives its id.
    pub fn commit(self, repository: &Repository, tree: String, parents: Vec<String>) -> Result<String> {
        let Self { message, author, committer } = self;
        Ok(repository.write_commit(&Commit { id: String::new(), tree, parents, author, committer, message })?)
    }

    /// Stores a commit on `parent` in which each path has this content, or is gone. It moves no ref.
    pub fn commit_files<'a>(
        self,
        repository: &Repository,
        parent: Option<&str>,
        files: impl IntoIterator<Item = (&'a str, Option<&'a [u8]>)>,
    ) -> Result<String> {
        let tree = tree_with(repository, parent, files)?;
        self.commit(repository, tree, parent.map(str::to_owned).into_iter().collect())
    }

    /// The commit that `base` is to move to once `head` is in it, or the paths that conflict. It moves no ref.
    pub fn merge(
        self,
        repository: &Repository,
        (base, head): (&str, &str),
        method: MergeMethod,
    ) -> Result<Result<String, Vec<String>>> {
        let merged = match method {
            MergeMethod::Rebase => repository.rebase(head, base, &self.committer)?,
            _ => repository.merge(base, head)?,
        };
        Ok(match method {
            _ if !merged.conflicts.is_empty() => Err(merged.conflicts),
            MergeMethod::Rebase => Ok(merged.id),
            MergeMethod::Squash => Ok(self.commit(repository, merged.id, vec![base.into()])?),
            MergeMethod::Merge => Ok(self.commit(repository, merged.id, vec![base.into(), head.into()])?),
        })
    }
}

/// Stores the tree of `base`, or else the empty one, with each path given this content or taken away.
pub fn tree_with<'a>(
    repository: &Repository,
    base: Option<&str>,
    files: impl IntoIterator<Item = (&'a str, Option<&'a [u8]>)>,
) -> Result<String> {
    let edit = |(path, content): (&str, Option<&[u8]>)| {
        let id = content.map(|content| repository.write_object(Kind::Blob, content)).transpose()?;
        Ok(Edit { path: path.to_owned(), id, mode: None })
    };
    Ok(repository.edit_tree(base, &files.into_iter().map(edit).collect::<Result<Vec<_>>>()?)?)
}

/// The commit that a branch is at.
pub fn branch(repository: &Repository, name: &str) -> Result<Option<String>> {
    Ok(repository.find_ref(&format!("refs/heads/{name}"))?.map(|found| found.target))
}

/// A commit is its own ancestor.
pub fn is_ancestor(repository: &Repository, ancestor: &str, of: &str) -> Result<bool> {
    Ok(repository.merge_base(ancestor, of)?.as_deref() == Some(ancestor))
}

/// The commits that `head` has and `base` lacks.
pub fn between(base: Option<&str>, head: &str) -> History {
    History {
        from: vec![head.to_owned()],
        exclude: base.map(str::to_owned).into_iter().collect(),
        ..History::default()
    }
}

/// What a client has sent as base64, which may be broken into lines.
pub fn decode_base64(field: &str, text: &str) -> Result<Vec<u8>> {
    let bare: String = text.split_whitespace().collect();
    BASE64.decode(bare).map_err(|_| Error::invalid(field, format!("{field} is not valid Base64")))
}

pub fn encode_base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

/// The files as `git diff` prints them.
pub fn unified(files: &[FileDiff]) -> String {
    let mut text = String::new();
    for FileDiff { old, new, is_binary, patch, .. } in files {
        let (Some(from), Some(to)) = (old.as_ref().or(new.as_ref()), new.as_ref().or(old.as_ref())) else { continue };
        let _ = writeln!(text, "diff --git a/{} b/{}", from.path, to.path);
        let _ = match (old, new) {
            (None, _) => writeln!(text, "new file mode {}", to.mode),
            (_, None) => writeln!(text, "deleted file mode {}", from.mode),
            _ if from.mode != to.mode => writeln!(text, "old mode {}\nnew mode {}", from.mode, to.mode),
            _ => Ok(()),
        };
        if from.path != to.path {
            let _ = writeln!(text, "rename from {}\nrename to {}", from.path, to.path);
        }
        let name = |side: &str, entry: &Option<Entry>| {
            entry.as_ref().map_or("/dev/null".to_owned(), |entry| format!("{side}/{}", entry.path))
        };
        let (before, after) = (name("a", old), name("b", new));
        let _ = match patch.as_deref() {
            Some("") => Ok(()),
            Some(hunks) => writeln!(text, "--- {before}\n+++ {after}\n{}", hunks.strip_suffix('\n').unwrap_or(hunks)),
            None if *is_binary => writeln!(text, "Binary files {before} and {after} differ"),
            None => {
                writeln!(text, "The changes to {after} are too large to show. Read the file, or fetch it with git.")
            }
        };
    }
    text
}
