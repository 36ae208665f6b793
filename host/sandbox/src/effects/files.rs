//! The granted folders, with the call's own writes and the environment's laid over them.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value, json};
use stagehost_store::{Digest, EffectKind, Scan, encode};

use super::{Asker, Effects, Setback};
use crate::folder::{Access, FileChange, MAX_FILE_BYTES, MAX_FOLDER_ENTRIES, Overlay, Place, Question, store_error_in};
use crate::grants::Missing;
use crate::{Stop, kept_file};

impl Effects {
    pub(crate) fn read_file(&mut self, asker: Asker<'_>, path: &str) -> Result<Option<Vec<u8>>, Setback> {
        let place = self.place(asker, EffectKind::FileRead, path)?;
        if let Some(change) = self.held.files.get(&place.path) {
            return Ok(change.content.clone());
        }
        if !self.world.writes_folder
            && let Some(kept) = self.get(&kept_file::key(&place.path))?
        {
            return Ok(kept_file::content(&kept).map(<[u8]>::to_vec));
        }
        self.read_from_folder(&place)
    }

    pub(crate) fn set_file(&mut self, asker: Asker<'_>, path: &str, content: Option<Vec<u8>>) -> Result<(), Setback> {
        let what = (EffectKind::FileWrite, path);
        let place = self.place(asker, EffectKind::FileWrite, path)?;
        self.refuse_if_it_only_reads(asker, what)?;
        if content.as_ref().is_some_and(|content| content.len() as u64 > MAX_FILE_BYTES) {
            let message = format!("{path} would be larger than {} MiB, the limit for a file.", MAX_FILE_BYTES >> 20);
            return Err(self.refuse(what, "too-large", message));
        }
        if self.recorded.is_none() {
            self.world.folder.check_writable(&place).map_err(|error| self.refuse_io(what, &error))?;
        }
        if !self.world.writes_folder {
            return self.put(asker, kept_file::key(&place.path), Some(kept_file::document(content.as_deref())));
        }
        let (limit, size) = (asker.component.grants.limits.storage, content.as_ref().map_or(0, Vec::len));
        let written = self.held.file_bytes.entry(asker.component.name.clone()).or_default();
        *written += size as u64;
        if *written > limit.0 {
            return Err(Stop::Storage(limit).into());
        }
        let replaces = self.read_from_folder(&place)?.map(|old| Digest::of(&old));
        let written = self.payload(content.as_deref());
        self.note(EffectKind::FileWrite, json!({ "path": place.path, "content": written }), Value::Null);
        let becomes = content.as_deref().map(Digest::of);
        self.held.files.insert(place.path.clone(), FileChange { place, replaces, becomes, content });
        Ok(())
    }

    pub(crate) fn list_folder(&mut self, asker: Asker<'_>, path: &str) -> Result<String, Setback> {
        let place = self.place(asker, EffectKind::FileList, path)?;
        if !self.folders_read.contains_key(&place.path) {
            let listed = match &self.recorded {
                Some(recorded) => recorded.folder(&place.path),
                None => self.world.folder.list(&*self.world.store, &place),
            };
            let listed = listed.map_err(|error| self.refuse_io((EffectKind::FileList, &place.path), &error))?;
            self.traffic += listed.iter().map(|(name, _)| name.len()).sum::<usize>();
            self.note(EffectKind::FileList, place.path.clone().into(), json!(listed));
            self.folders_read.insert(place.path.clone(), listed);
        }
        let mut entries: BTreeMap<String, bool> = self.folders_read[&place.path].iter().cloned().collect();
        let prefix = if place.path.is_empty() { String::new() } else { format!("{}/", place.path) };
        let mut changes: Vec<(String, bool)> = Vec::new();
        if !self.world.writes_folder {
            let kept = self.scan(Scan::under(&format!("file/{prefix}"), MAX_FOLDER_ENTRIES))?;
            changes.extend(kept.into_iter().map(|(mut key, kept)| (key.split_off("file/".len()), !kept.is_empty())));
        }
        changes.extend(self.held.files.iter().map(|(path, change)| (path.clone(), change.content.is_some())));
        for (path, is_present) in changes {
            match path.strip_prefix(&prefix).map(|inside| inside.split_once('/').ok_or(inside)) {
                Some(Ok((folder, _))) if is_present => entries.insert(folder.to_owned(), true),
                Some(Err(file)) if is_present => entries.insert(file.to_owned(), false),
                Some(Err(file)) => entries.remove(file),
                _ => None,
            };
        }
        let entry = |(name, is_folder)| json!({ "name": name, "kind": if is_folder { "folder" } else { "file" } });
        Ok(entries.into_iter().map(entry).collect::<Value>().to_string())
    }

    pub(crate) fn changed_files(&mut self, asker: Asker<'_>, path: &str, question: &str) -> Result<String, Setback> {
        let what = (EffectKind::FileChanges, path);
        let place = self.place(asker, EffectKind::FileChanges, path)?;
        let question: Question = serde_json::from_str(question).map_err(|error| {
            self.refuse(what, "invalid", format!("The question is not as the WIT has it: {error}."))
        })?;
        if let Some(told) = self.changes_told.pop_front() {
            return Ok(String::from_utf8_lossy(&told).into_owned());
        }
        if let Some(recorded) = self.recorded.clone() {
            return Err(self.refuse_io(what, &recorded.miss(format!("asks what has changed in {path}"))));
        }
        let kept = match self.world.writes_folder {
            true => Vec::new(),
            false => self.scan(Scan::under(&format!("file/{}", place.path), MAX_FOLDER_ENTRIES))?,
        };
        let kept = kept.iter().map(|(key, kept)| (&key["file/".len()..], kept_file::content(kept)));
        let held = self.held.files.iter().map(|(path, change)| (path.as_str(), change.content.as_deref()));
        let (world, overlay): (_, Overlay<'_>) = (&self.world, kept.chain(held).collect());
        let granted = (&place, asker.component.grants.files.deny.as_slice());
        let changed = world.folder.changes((&*world.store, world.writes_folder), granted, &question, &overlay);
        let told = encode(&changed.map_err(|error| self.refuse_io(what, &error))?);
        let answer = self.payload(Some(&told));
        self.note(EffectKind::FileChanges, place.path.into(), answer);
        Ok(String::from_utf8_lossy(&told).into_owned())
    }

    fn read_from_folder(&mut self, place: &Place) -> Result<Option<Vec<u8>>, Setback> {
        if let Some(content) = self.files_read.get(&place.path) {
            return Ok(content.clone());
        }
        let content = match &self.recorded {
            Some(recorded) => recorded.file(&place.path),
            None => self.world.folder.read(&*self.world.store, place),
        };
        let content = content.map_err(|error| self.refuse_io((EffectKind::FileRead, &place.path), &error))?;
        let answer = self.payload(content.as_deref());
        self.note(EffectKind::FileRead, place.path.clone().into(), answer);
        self.files_read.insert(place.path.clone(), content.clone());
        Ok(content)
    }

    /// Where `path` is, if the component may go there.
    fn place(&mut self, asker: Asker<'_>, kind: EffectKind, path: &str) -> Result<Place, Setback> {
        let (granted, writes) = (&asker.component.grants.files, kind == EffectKind::FileWrite);
        let roots = granted.write.iter().chain(granted.read.iter().filter(|_| !writes));
        let place = Place::find(path, roots).map_err(|why| self.refuse((kind, path), "invalid", why))?;
        let access = if writes { Access::Write } else { Access::Read };
        // First, so that no refusal offers a grant that would not help.
        let why = match (self.world.folder.check(path, access, &granted.deny), place) {
            (Ok(()), Some(place)) => return Ok(place),
            (Err(why), _) => format!(": {why}."),
            (Ok(()), None) => {
                let parent = path.rfind('/').map_or(".", |end| &path[..end.max(1)]);
                let is_a_folder = matches!(kind, EffectKind::FileList | EffectKind::FileChanges);
                let path = if is_a_folder && !path.is_empty() { path } else { parent };
                format!(". {}", asker.component.to_allow(Missing::Folder { path, writes }))
            }
        };
        let (name, verb) = (&asker.component.name, if writes { "write" } else { "read" });
        Err(self.refuse((kind, path), "denied", format!("{name} may not {verb} {path}{why}")))
    }

    fn refuse_io(&mut self, what: (EffectKind, &str), error: &io::Error) -> Setback {
        if let Some(error) = store_error_in(error) {
            return error.into();
        }
        // A replay is told only of files and folders that could not be read.
        self.is_opaque |= !matches!(what.0, EffectKind::FileRead | EffectKind::FileList);
        let code = match error.kind() {
            io::ErrorKind::PermissionDenied => "denied",
            io::ErrorKind::FileTooLarge => "too-large",
            _ => "failed",
        };
        self.refuse(what, code, format!("{}: {error}.", what.1))
    }
}
