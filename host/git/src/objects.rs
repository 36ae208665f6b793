//! Objects: how they are stored, read, staged and kept.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gix_hash::ObjectId;
use gix_object::bstr::ByteSlice;
use gix_object::{CommitRef, Kind, TagRef, TreeRef};

use crate::{Error, Repository, Result, SHA1, invalid, parse_id};

pub const MAX_OBJECT_BYTES: usize = 32 << 20;
const OBJECTS: &str = "/objects/";

/// Its document is a line with its kind, and for a commit its rank, followed by the content. It is not
/// compressed, since compressors do not promise the same bytes from one version to the next.
#[derive(Debug, Clone)]
pub struct Object {
    pub kind: Kind,
    pub content: Vec<u8>,
    pub(crate) rank: Rank,
}

/// Puts a commit after all of its ancestors, whatever the clocks said. It follows from the commit alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// The latest commit time of it and its ancestors.
    pub seconds: i64,
    /// The length of the longest way to a root.
    pub generation: u64,
}

/// Objects that are not in the store.
#[derive(Debug, Default)]
pub struct Staged {
    pub(crate) folder: String,
    pub(crate) objects: HashMap<ObjectId, Arc<Object>>,
}

impl Staged {
    /// From the documents of one repository's objects. `None` if there are none, or if one is no object.
    pub fn of(documents: Vec<(String, Vec<u8>)>) -> Option<Self> {
        let folder = format!("{}/", documents.first()?.0.rsplit_once(OBJECTS)?.0);
        let object = |(key, document): (String, _)| {
            Some((parse_id(key.rsplit_once(OBJECTS)?.1).ok()?, Arc::new(Object::decode(document)?)))
        };
        Some(Self { folder, objects: documents.into_iter().map(object).collect::<Option<_>>()? })
    }

    /// The documents that its objects would be stored as, under the keys that are wanted.
    pub fn documents(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (String, Vec<u8>)> {
        let keyed = self.objects.iter().map(|(id, object)| (format!("{}objects/{id}", self.folder), object));
        keyed.filter(move |(key, _)| is_wanted(key)).map(|(key, object)| (key, object.encode()))
    }

    /// Whether an object is stored under `key`.
    pub fn is_an_object(key: &str) -> bool {
        key.starts_with(crate::FOLDER) && key.split('/').nth(3) == Some("objects")
    }

    /// About as much as their documents would weigh.
    pub fn weight(&self) -> usize {
        const KEY_AND_HEADER: usize = 100;
        self.objects.values().map(|object| self.folder.len() + KEY_AND_HEADER + object.content.len()).sum()
    }
}

impl Object {
    pub(crate) fn new(kind: Kind, content: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { kind, content, rank: Rank::default() })
    }

    /// Reads the document under a key in `objects/`.
    pub fn decode(mut document: Vec<u8>) -> Option<Self> {
        let end = document.find_byte(b'\n')?;
        let mut words = str::from_utf8(&document[..end]).ok()?.split(' ');
        let kind = Kind::from_bytes(words.next()?.as_bytes()).ok()?;
        let rank = match kind {
            Kind::Commit => Rank { seconds: words.next()?.parse().ok()?, generation: words.next()?.parse().ok()? },
            _ => Rank::default(),
        };
        document.drain(..=end);
        Some(Self { kind, content: document, rank })
    }

    fn encode(&self) -> Vec<u8> {
        let header = match self.kind {
            Kind::Commit => format!("commit {} {}\n", self.rank.seconds, self.rank.generation),
            kind => format!("{kind}\n"),
        };
        [header.as_bytes(), &self.content].concat()
    }

    pub(crate) fn commit(&self) -> Result<CommitRef<'_>> {
        CommitRef::from_bytes(&self.content, SHA1).map_err(|error| invalid!("The commit is malformed: {error}."))
    }

    pub(crate) fn tree(&self) -> Result<TreeRef<'_>> {
        TreeRef::from_bytes(&self.content, SHA1).map_err(|error| invalid!("The tree is malformed: {error}."))
    }

    pub(crate) fn tag(&self) -> Result<TagRef<'_>> {
        TagRef::from_bytes(&self.content, SHA1).map_err(|error| invalid!("The tag is malformed: {error}."))
    }

    /// The objects that it names. A submodule's commit belongs to another repository.
    pub(crate) fn links(&self) -> Result<Vec<(ObjectId, Kind)>> {
        Ok(match self.kind {
            Kind::Blob => Vec::new(),
            Kind::Tree => {
                let entries = self.tree()?.entries.into_iter().filter(|entry| !entry.mode.is_commit());
                entries.map(|entry| (entry.oid.to_owned(), crate::trees::kind_of(entry.mode))).collect()
            }
            Kind::Commit => {
                let commit = self.commit()?;
                commit.parents().map(|parent| (parent, Kind::Commit)).chain([(commit.tree(), Kind::Tree)]).collect()
            }
            Kind::Tag => self.tag().map(|tag| vec![(tag.target(), tag.target_kind)])?,
        })
    }
}

impl Repository<'_> {
    /// `None` if `id` is not a blob's.
    pub fn read_blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.find_by_text(id, Kind::Blob)?.map(|(_, blob)| Arc::unwrap_or_clone(blob).content))
    }

    /// Stores an object in Git's encoding. What it names has to exist.
    pub fn write_object(&self, kind: &str, content: Vec<u8>) -> Result<String> {
        let kind = Kind::from_bytes(kind.as_bytes())
            .map_err(|_| invalid!("{kind:?} is no kind of object. Use blob, tree, commit or tag."))?;
        Ok(self.write(kind, content)?.to_string())
    }

    pub(crate) fn write(&self, kind: Kind, content: Vec<u8>) -> Result<ObjectId> {
        let id = identify(kind, &content)?;
        self.admit(id, Object::new(kind, content))?;
        self.keep(id)
    }

    /// Stages an object that comes from outside, if it is sound and all that it names is there.
    pub(crate) fn admit(&self, id: ObjectId, mut object: Arc<Object>) -> Result<()> {
        self.check(&object)?;
        if object.kind == Kind::Commit {
            Arc::make_mut(&mut object).rank = self.rank(&object)?;
        }
        self.staged.borrow_mut().objects.insert(id, object);
        Ok(())
    }

    /// Stages an object that was made here from sound parts.
    pub(crate) fn stage(&self, kind: Kind, content: Vec<u8>) -> Result<ObjectId> {
        let id = identify(kind, &content)?;
        self.staged.borrow_mut().objects.insert(id, Object::new(kind, content));
        Ok(id)
    }

    /// Stores an object and all that it needs, as far as they are only staged.
    pub(crate) fn keep(&self, root: ObjectId) -> Result<ObjectId> {
        let (mut waiting, mut seen, mut documents) = (vec![root], HashSet::new(), Vec::new());
        while let Some(id) = waiting.pop() {
            let Some(object) = self.find_staged(id).filter(|_| seen.insert(id)) else { continue };
            self.check_time()?;
            let key = self.object_key(id);
            if self.state.borrow_mut().object(&key)?.is_none() {
                waiting.extend(object.links()?.into_iter().map(|(id, _)| id));
                documents.push((key, object));
            }
        }
        for (key, object) in documents {
            self.state.borrow_mut().put(key, Some(object.encode()))?;
        }
        Ok(root)
    }

    pub(crate) fn find(&self, id: ObjectId) -> Result<Option<Arc<Object>>> {
        self.check_time()?;
        if let Some(object) = self.find_staged(id) {
            return Ok(Some(object));
        }
        let key = self.object_key(id);
        let document = self.state.borrow_mut().object(&key)?;
        let corrupt = || stagehost_store::Error::corrupt(&key, "it is no Git object").into();
        document.map(|document| Object::decode(document).map(Arc::new).ok_or_else(corrupt)).transpose()
    }

    pub(crate) fn find_by_text(&self, id: &str, kind: Kind) -> Result<Option<(ObjectId, Arc<Object>)>> {
        let Ok(id) = parse_id(id) else { return Ok(None) };
        Ok(self.find(id)?.filter(|object| object.kind == kind).map(|object| (id, object)))
    }

    pub(crate) fn existing(&self, id: ObjectId) -> Result<Arc<Object>> {
        self.find(id)?.ok_or_else(|| invalid!("The repository has no object {id}."))
    }

    pub(crate) fn load(&self, id: ObjectId, kind: Kind) -> Result<Arc<Object>> {
        match self.find(id)? {
            Some(object) if object.kind == kind => Ok(object),
            Some(object) => Err(invalid!("{id} is a {}, not a {kind}.", object.kind)),
            None => Err(invalid!("The repository has no {kind} {id}.")),
        }
    }

    /// What is at the end of a chain of annotated tags.
    pub(crate) fn peel(&self, mut id: ObjectId) -> Result<(ObjectId, Arc<Object>)> {
        loop {
            let object = self.existing(id)?;
            if object.kind != Kind::Tag {
                return Ok((id, object));
            }
            id = object.tag()?.target();
        }
    }

    pub(crate) fn object_key(&self, id: impl std::fmt::Display) -> String {
        format!("{}objects/{id}", self.folder)
    }

    /// As in Git, every repository has the empty tree.
    fn find_staged(&self, id: ObjectId) -> Option<Arc<Object>> {
        if id.is_empty_tree() {
            return Some(Object::new(Kind::Tree, Vec::new()));
        }
        self.staged.borrow().objects.get(&id).or_else(|| self.pushed?.objects.get(&id)).cloned()
    }

    fn rank(&self, commit: &Object) -> Result<Rank> {
        let commit = commit.commit()?;
        let mut rank = Rank { seconds: crate::commits::seconds(&commit), generation: 0 };
        for parent in commit.parents() {
            let parent = self.load(parent, Kind::Commit)?.rank;
            rank.seconds = rank.seconds.max(parent.seconds);
            rank.generation = rank.generation.max(parent.generation + 1);
        }
        Ok(rank)
    }
}

pub(crate) fn identify(kind: Kind, content: &[u8]) -> Result<ObjectId> {
    check_size(content.len() as u64)?;
    gix_object::compute_hash(SHA1, kind, content).map_err(|error| invalid!("The {kind} is refused: {error}."))
}

pub(crate) fn check_size(bytes: u64) -> Result<usize> {
    if bytes > MAX_OBJECT_BYTES as u64 {
        let limit = MAX_OBJECT_BYTES >> 20;
        return Err(Error::TooLarge(format!("A file or other Git object may hold {limit} MiB at most.")));
    }
    Ok(bytes as usize)
}
