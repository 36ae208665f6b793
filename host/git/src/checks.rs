//! What `git fsck --strict` asks of an object, and our own limits.

use std::collections::HashSet;

use gix_hash::ObjectId;
use gix_object::Kind;
use gix_object::bstr::{BStr, ByteSlice};
use gix_object::tree::{EntryMode, EntryRef};
use gix_validate::path::component::{Mode, Options};

use crate::{Error, Object, Repository, Result, invalid, submodules};

pub(crate) const MAX_DEPTH: usize = 100;
pub(crate) const MAX_PATH_BYTES: usize = 4_000;
const MAX_ATTRIBUTES_LINE_BYTES: usize = 2_047;

impl Repository<'_> {
    pub(crate) fn check(&self, object: &Object) -> Result<()> {
        match object.kind {
            Kind::Blob => {}
            Kind::Tree => self.check_tree(object)?,
            Kind::Commit => check_commit(&object.content)?,
            Kind::Tag => check_tag(&object.content)?,
        }
        for (id, kind) in object.links()? {
            if !self.found.borrow().contains(&(id, kind)) {
                self.load(id, kind)?;
                self.found.borrow_mut().insert((id, kind));
            }
        }
        if object.kind == Kind::Commit {
            let commit = object.commit()?;
            let before = commit.parents().next().map(|parent| self.tree_of(parent)).transpose()?;
            self.check_paths(commit.tree(), before, (0, 0), &mut HashSet::new())?;
        }
        Ok(())
    }

    fn check_tree(&self, tree: &Object) -> Result<()> {
        let entries = tree.tree()?.entries;
        let mut names = HashSet::new();
        for entry in &entries {
            self.check_entry(entry.filename, entry.mode, entry.oid.to_owned())?;
            if !names.insert(entry.filename) {
                return Err(invalid!("The tree has {:?} twice.", entry.filename));
            }
        }
        if entries.is_sorted() { Ok(()) } else { Err(invalid!("The tree's entries are not in Git's order.")) }
    }

    pub(crate) fn check_entry(&self, name: &BStr, mode: EntryMode, id: ObjectId) -> Result<()> {
        check_name(name, mode.is_link())?;
        if mode != mode.normalized() {
            return Err(invalid!("{name:?} has the mode {mode:o}. Use 100644, 100755, 120000, 160000 or 40000."));
        }
        if id.is_null() {
            return Err(invalid!("{name:?} has an id of all zeros."));
        }
        // It answers for every spelling of the name that some file system takes for it.
        if check_name(name, true).is_err() {
            if !mode.is_blob() {
                return Err(invalid!("{name:?} has to be a file."));
            }
            submodules::check(&self.load(id, Kind::Blob)?.content)?;
        }
        if name.trim_end_with(|letter| letter == '.' || letter == ' ').eq_ignore_ascii_case(b".gitattributes")
            && !mode.is_link()
        {
            let is_short = |line: &[u8]| line.len() <= MAX_ATTRIBUTES_LINE_BYTES;
            if !mode.is_blob() || !self.load(id, Kind::Blob)?.content.split_str("\n").all(is_short) {
                return Err(invalid!(
                    "{name:?} has to be a file with lines of {MAX_ATTRIBUTES_LINE_BYTES} bytes at most."
                ));
            }
        }
        Ok(())
    }

    /// Looks only at the folders that differ from the tree `before`, which has passed.
    fn check_paths(
        &self,
        tree: ObjectId,
        before: Option<ObjectId>,
        (depth, bytes): (usize, usize),
        passed: &mut HashSet<(ObjectId, usize, usize)>,
    ) -> Result<()> {
        if Some(tree) == before || !passed.insert((tree, depth, bytes)) {
            return Ok(());
        }
        let (tree, before) = (self.load(tree, Kind::Tree)?, before.map(|id| self.load(id, Kind::Tree)).transpose()?);
        let before = before.as_deref().map(Object::tree).transpose()?;
        for EntryRef { mode, filename, oid } in tree.tree()?.entries {
            check_path_size(depth + 1, bytes + filename.len())?;
            if mode.is_tree() {
                let before = before.as_ref().and_then(|tree| tree.bisect_entry(filename, true));
                let below = (depth + 1, bytes + filename.len() + 1);
                self.check_paths(oid.to_owned(), before.map(|entry| entry.oid.to_owned()), below, passed)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn check_path_size(depth: usize, bytes: usize) -> Result<()> {
    if depth > MAX_DEPTH || bytes > MAX_PATH_BYTES {
        return Err(Error::TooLarge(format!("A path may have {MAX_DEPTH} parts and {MAX_PATH_BYTES} bytes at most.")));
    }
    Ok(())
}

pub(crate) fn check_name(name: &BStr, is_link: bool) -> Result<()> {
    let options = Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let check =
        |part: &[u8]| gix_validate::path::component(part.into(), is_link.then_some(Mode::Symlink), options).err();
    // `.git` may not hide before what Git takes for broken UTF-8, nor behind a backslash, a separator on Windows.
    let readable = name.utf8_chunks().next().and_then(|chunk| chunk.valid().split(['\u{fffe}', '\u{ffff}']).next());
    let parts = name.split_str("\\").chain(readable.map(str::as_bytes));
    let mut parts = parts.filter(|part| !matches!(*part, b"" | b"." | b".."));
    match check(name).or_else(|| parts.find_map(check)) {
        Some(error) => Err(invalid!("{name:?} cannot be part of a path. {error}.")),
        None if name.contains(&0) => Err(invalid!("{name:?} cannot be part of a path, as it has a NUL.")),
        None => Ok(()),
    }
}

fn check_commit(content: &[u8]) -> Result<()> {
    if content.contains(&0) {
        return Err(invalid!("A commit may not hold a NUL."));
    }
    let mut lines = header(content)?.skip(1).skip_while(|line| line.starts_with(b"parent "));
    for role in ["author ", "committer "] {
        let signature = lines.next().and_then(|line| line.strip_prefix(role.as_bytes()));
        check_signature(signature.ok_or_else(|| invalid!("The commit has no {role}line where one belongs."))?)?;
    }
    Ok(())
}

fn check_tag(content: &[u8]) -> Result<()> {
    header(content)?.nth(3).and_then(|line| line.strip_prefix(b"tagger ")).map_or(Ok(()), check_signature)
}

fn header(content: &[u8]) -> Result<impl Iterator<Item = &[u8]>> {
    let header = content.find("\n\n").map(|end| &content[..end]).or_else(|| content.strip_suffix(b"\n"));
    let header = header.filter(|header| !header.contains(&0));
    Ok(header.ok_or_else(|| invalid!("The object's header has a NUL, or does not end."))?.split_str("\n"))
}

fn check_signature(line: &[u8]) -> Result<()> {
    let is_sound = || {
        let (name, rest) = line.split_once_str(" <")?;
        let (email, time) = rest.split_once_str("> ")?;
        let (seconds, zone) = str::from_utf8(time).ok()?.split_once(' ')?;
        let zone = zone.strip_prefix(['+', '-'])?;
        let has_brackets = [name, email].iter().any(|text| text.find_byteset("<>").is_some());
        let is_time = seconds.parse::<i64>().is_ok_and(|number| number >= 0 && number.to_string() == seconds);
        Some(!has_brackets && is_time && zone.len() == 4 && zone.bytes().all(|byte| byte.is_ascii_digit()))
    };
    if is_sound() != Some(true) {
        return Err(invalid!(
            "{:?} is no signature, such as \"Ada <ada@example.com> 1767225600 +0000\".",
            line.as_bstr()
        ));
    }
    Ok(())
}
