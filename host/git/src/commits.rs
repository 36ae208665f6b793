//! Commits and annotated tags, as components see them.

use gix_hash::ObjectId;
use gix_object::bstr::{BStr, ByteSlice};
use gix_object::{CommitRef, Kind};
use serde::{Deserialize, Serialize};

use crate::refs::check_ref_name;
use crate::{Object, Repository, Result, invalid, parse_id};

#[derive(Serialize, Deserialize)]
pub(crate) struct Commit {
    #[serde(skip_deserializing)]
    id: String,
    tree: String,
    parents: Vec<String>,
    author: Signature,
    committer: Signature,
    message: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tag {
    name: String,
    target: String,
    tagger: Option<Signature>,
    message: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub name: String,
    pub email: String,
    seconds: i64,
    offset: i32,
}

impl Repository<'_> {
    pub(crate) fn write_commit(&self, commit: &Commit) -> Result<ObjectId> {
        let mut text = format!("tree {}\n", self.tree_of(parse_id(&commit.tree)?)?);
        let mut seen = std::collections::HashSet::new();
        for parent in &commit.parents {
            let parent = parse_id(parent)?;
            if seen.insert(parent) {
                text += &format!("parent {parent}\n");
            }
        }
        let (author, committer) = (commit.author.encode()?, commit.committer.encode()?);
        text += &format!("author {author}\ncommitter {committer}\n\n{}", commit.message);
        self.write(Kind::Commit, text.into_bytes())
    }

    pub(crate) fn write_tag(&self, tag: &Tag) -> Result<ObjectId> {
        check_ref_name(&format!("refs/tags/{}", tag.name))?;
        let target = parse_id(&tag.target)?;
        let mut text = format!("object {target}\ntype {}\ntag {}\n", self.existing(target)?.kind, tag.name);
        if let Some(tagger) = &tag.tagger {
            text += &format!("tagger {}\n", tagger.encode()?);
        }
        self.write(Kind::Tag, format!("{text}\n{}", tag.message).into_bytes())
    }

    /// The commit that `id` is, or that it tags.
    pub(crate) fn commit_named(&self, id: &str) -> Result<ObjectId> {
        match self.peel(parse_id(id)?)? {
            (id, object) if object.kind == Kind::Commit => Ok(id),
            (id, object) => Err(invalid!("{id} is a {}, not a commit.", object.kind)),
        }
    }
}

impl Commit {
    pub(crate) fn of(id: ObjectId, object: &Object) -> Result<Self> {
        let commit = object.commit()?;
        Ok(Self {
            id: id.to_string(),
            tree: commit.tree().to_string(),
            parents: commit.parents().map(|parent| parent.to_string()).collect(),
            author: Signature::decode(commit.author),
            committer: Signature::decode(commit.committer),
            message: commit.message.to_string(),
        })
    }
}

impl Tag {
    pub(crate) fn of(object: &Object) -> Result<Self> {
        let tag = object.tag()?;
        let message = object.content.split_once_str("\n\n").map_or(&[][..], |(_, message)| message);
        let (name, target) = (tag.name.to_string(), tag.target().to_string());
        Ok(Self { name, target, tagger: tag.tagger.map(Signature::decode), message: message.as_bstr().to_string() })
    }
}

impl Signature {
    /// Reads one that has passed the checks.
    pub(crate) fn decode(line: &BStr) -> Self {
        let decoded = || {
            let line = line.to_str_lossy();
            let (name, rest) = line.split_once('<')?;
            let (email, time) = rest.split_once("> ")?;
            let (seconds, zone) = time.split_once(' ')?;
            let zone: i32 = zone.parse().ok()?;
            let offset = (zone / 100 * 60 + zone % 100) * 60;
            Some(Self { name: name.trim().into(), email: email.into(), seconds: seconds.parse().ok()?, offset })
        };
        decoded().unwrap_or_default()
    }

    pub(crate) fn encode(&self) -> Result<String> {
        let Self { name, email, seconds, offset } = self;
        if let Some(text) = [name, email].into_iter().find(|text| text.contains(['<', '>', '\n', '\0'])) {
            return Err(invalid!("A name or address may not hold <, >, a line break or a NUL, as {text:?} does."));
        }
        if *seconds < 0 || offset.unsigned_abs() >= 100 * 3600 {
            return Err(invalid!("Git cannot hold a time before 1970, or an offset of 100 hours or more."));
        }
        let (sign, minutes) = (if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs() / 60);
        Ok(format!("{} <{}> {seconds} {sign}{:02}{:02}", name.trim(), email.trim(), minutes / 60, minutes % 60))
    }
}

/// When it was committed.
pub(crate) fn seconds(commit: &CommitRef<'_>) -> i64 {
    let seconds = commit.committer.rsplit_str(" ").nth(1);
    seconds.and_then(|seconds| seconds.to_str().ok()?.parse().ok()).unwrap_or(0)
}
