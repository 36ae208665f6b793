//! Refs. Each is a document under its full name that holds an id in hexadecimal.

use gix_hash::ObjectId;
use gix_object::Kind;
use serde::Serialize;
use stagehost_store::Scan;

use crate::{Error, Repository, Result, Window, invalid, parse_id};

const MAX_REF_BYTES: usize = 1_000;
/// A clone keeps each part as a file's name, with `.lock` added.
const MAX_PART_BYTES: usize = 250;
const SHORTEST_ABBREVIATION: usize = 4;

#[derive(Serialize)]
pub(crate) struct Ref {
    name: String,
    target: String,
    peeled: String,
}

impl Repository<'_> {
    pub(crate) fn refs(&self, prefix: &str, window: Window) -> Result<Vec<Ref>> {
        let found = self.targets(prefix, window.end()?)?.into_iter().skip(window.skip);
        found.map(|(name, target)| self.describe_ref(name, target)).collect()
    }

    pub(crate) fn find_ref(&self, name: &str) -> Result<Option<Ref>> {
        self.target(name)?.map(|target| self.describe_ref(name.to_owned(), target)).transpose()
    }

    pub(crate) fn set_ref(&self, name: &str, target: Option<ObjectId>) -> Result<()> {
        check_ref_name(name)?;
        let old = self.target(name)?;
        if old == target {
            return Ok(());
        }
        match old {
            Some(_) => self.state.borrow_mut().check_move(name)?,
            None => self.check_room_for(name)?,
        }
        if let Some(target) = target {
            self.check_target(name, target)?;
            self.keep(target)?;
        }
        self.state.borrow_mut().put(format!("{}{name}", self.folder), target.map(|id| id.to_string().into_bytes()))
    }

    /// Tries what Git tries, in its order.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        let mut found = parse_id(revision).ok();
        for prefix in ["", "refs/", "refs/tags/", "refs/heads/"] {
            if found.is_none() {
                found = self.target(&format!("{prefix}{revision}"))?;
            }
        }
        found.map_or_else(|| self.expand(revision), |id| self.commit_behind(id))
    }

    pub(crate) fn target(&self, name: &str) -> Result<Option<ObjectId>> {
        if check_ref_name(name).is_err() {
            return Ok(None);
        }
        let key = format!("{}{name}", self.folder);
        self.state.borrow_mut().get(&key)?.map(|value| decode(&key, &value)).transpose()
    }

    /// The first `limit` refs that start with `prefix`.
    pub(crate) fn targets(&self, prefix: &str, limit: usize) -> Result<Vec<(String, ObjectId)>> {
        let prefix = if "refs/".starts_with(prefix) { "refs/" } else { prefix };
        if !prefix.starts_with("refs/") || prefix.len() > MAX_REF_BYTES {
            return Ok(Vec::new());
        }
        let documents = self.state.borrow_mut().scan(starting_with(format!("{}{prefix}", self.folder), limit))?;
        documents.iter().map(|(key, value)| Ok((key[self.folder.len()..].to_owned(), decode(key, value)?))).collect()
    }

    pub(crate) fn check_target(&self, name: &str, target: ObjectId) -> Result<()> {
        let kind = self.existing(target)?.kind;
        if kind != Kind::Commit && name.starts_with("refs/heads/") {
            return Err(invalid!("A branch has to name a commit, and {target} is a {kind}."));
        }
        Ok(())
    }

    /// A clone keeps refs as files, so none may be a folder of another.
    pub(crate) fn check_room_for(&self, name: &str) -> Result<()> {
        let mut other = self.targets(&format!("{name}/"), 1)?.pop().map(|(name, _)| name);
        for (end, _) in name.match_indices('/') {
            if self.target(&name[..end])?.is_some() {
                other = Some(name[..end].to_owned());
            }
        }
        other.map_or(Ok(()), |other| Err(invalid!("{name} cannot be made while {other} exists. Choose another name.")))
    }

    fn describe_ref(&self, name: String, target: ObjectId) -> Result<Ref> {
        let peeled = self.peel_ref(&name, target)?.to_string();
        Ok(Ref { name, target: target.to_string(), peeled })
    }

    pub(crate) fn peel_ref(&self, name: &str, target: ObjectId) -> Result<ObjectId> {
        if name.starts_with("refs/heads/") { Ok(target) } else { Ok(self.peel(target)?.0) }
    }

    pub(crate) fn commit_behind(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        let peeled = self.find(id)?.map(|_| self.peel(id)).transpose()?;
        Ok(peeled.filter(|(_, object)| object.kind == Kind::Commit).map(|(id, _)| id))
    }

    /// The one commit that an abbreviated id can mean.
    fn expand(&self, start: &str) -> Result<Option<ObjectId>> {
        if !(SHORTEST_ABBREVIATION..40).contains(&start.len()) || !start.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let (mut scan, mut found) = (starting_with(self.object_key(start.to_ascii_lowercase()), 1), None);
        loop {
            let Some(key) = self.state.borrow_mut().first_object(scan.clone())? else { return Ok(found) };
            match self.commit_behind(decode(&key, key.rsplit('/').next().unwrap_or_default().as_bytes())?)? {
                Some(commit) if found.is_some_and(|other| other != commit) => return Ok(None),
                commit => found = found.or(commit),
            }
            scan = scan.after(&key);
        }
    }
}

pub(crate) fn check_ref_name(name: &str) -> Result<()> {
    if name.len() > MAX_REF_BYTES || name.split('/').any(|part| part.len() > MAX_PART_BYTES) {
        return Err(invalid!("A ref's name may have {MAX_REF_BYTES} bytes, and {MAX_PART_BYTES} between slashes."));
    }
    if !name.strip_prefix("refs/").is_some_and(|rest| rest.contains('/')) {
        return Err(invalid!("{name:?} is not the full name of a ref, such as refs/heads/main."));
    }
    let checked = gix_validate::reference::branch_name(name.into());
    checked.map(drop).map_err(|error| invalid!("{name:?} cannot name a ref. {error}."))
}

fn starting_with(start: String, limit: usize) -> Scan {
    Scan { end: format!("{start}{}", char::MAX), start, limit, reverse: false }
}

fn decode(key: &str, hex: &[u8]) -> Result<ObjectId> {
    ObjectId::from_hex(hex).map_err(|error| Error::Store(stagehost_store::Error::corrupt(key, error)))
}
