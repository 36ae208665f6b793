//! The project's files and variables as far as a recording tells of them. Recording and replay keep it in the same
//! way, so a line is needed only where the world has done something else, as when a person edits a file.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_sandbox::grants::Grants;
use stagehost_store::{Effect, EffectKind, View, decode, encode};

use super::content;
use super::format::Line;
use super::scratch::{OWN, Scratch};
use crate::Result;

/// What a read finds, or `None` if the recording does not tell.
pub(super) type Told<T> = Result<Option<io::Result<T>>>;

pub(super) struct Seen {
    store: Arc<Scratch>,
    pub variables: Mutex<BTreeMap<String, String>>,
}

#[derive(PartialEq)]
enum File {
    Absent,
    Holding(Vec<u8>),
    Unreadable(Value),
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Folder {
    names: BTreeSet<String>,
    failure: Value,
}

impl Seen {
    pub(super) fn new(store: Arc<Scratch>) -> Arc<Self> {
        Arc::new(Self { store, variables: Mutex::default() })
    }

    /// The line that tells what `effect` found, unless that is known.
    pub(super) fn news_of_a_read(&self, effect: &Effect, view: &dyn View) -> Result<Option<Line>> {
        let path = effect.request.as_str().unwrap_or_default().to_owned();
        let failure = effect.answer.get("failure").cloned().unwrap_or_default();
        // Any other refusal is by the grants, which decide again.
        if failure["message"].as_str().is_some_and(|message| !message.starts_with(&format!("{path}: "))) {
            return Ok(None);
        }
        if effect.kind == EffectKind::FileRead {
            let found = match content::journaled(&effect.answer, view)? {
                Some(bytes) => File::Holding(bytes),
                None if failure.is_null() => File::Absent,
                None => File::Unreadable(failure),
            };
            let is_news = self.known_file(&path)?.as_ref() != Some(&found);
            return Ok(is_news.then(|| match found {
                File::Absent => Line::File { path, content: Value::Null },
                File::Holding(bytes) => Line::File { path, content: content::of(Some(&bytes)) },
                File::Unreadable(failure) => Line::File { path, content: json!({ "failure": failure }) },
            }));
        }
        let listed = Vec::<(String, bool)>::deserialize(&effect.answer).unwrap_or_default().into_iter();
        let found = Folder { names: listed.map(|(name, is_folder)| marked(&name, is_folder)).collect(), failure };
        let known = self.known_folder(&path)?;
        if known.as_ref() == Some(&found) {
            return Ok(None);
        }
        let known = known.unwrap_or_default().names;
        let [added, removed] =
            [found.names.difference(&known), known.difference(&found.names)].map(|names| names.cloned().collect());
        Ok(Some(Line::Folder { path, added, removed, failure: found.failure }))
    }

    /// Likewise for the variables that a component with these grants was given.
    pub(super) fn news_of_variables(&self, given: &Value, grants: &Grants) -> Option<Line> {
        let known = self.variables.lock();
        let news = |name: &String| {
            let default = grants.variables.get(name).and_then(|variable| variable.default.as_deref());
            let found = given[name].as_str();
            let is_news = known.get(name).map(String::as_str).or(default) != found;
            is_news.then(|| (name.clone(), found.filter(|found| Some(*found) != default).map(str::to_owned)))
        };
        let changed: BTreeMap<_, _> = grants.variables.keys().chain(grants.secrets.keys()).filter_map(news).collect();
        (!changed.is_empty()).then_some(Line::Variables(changed))
    }

    pub(super) fn take_in(&self, line: &Line) -> Result<()> {
        match line {
            Line::File { path, content } => match content.get("failure") {
                Some(failure) => self.set_file(path, &File::Unreadable(failure.clone())),
                None => self.set_file(path, &content::bytes(content)?.map_or(File::Absent, File::Holding)),
            },
            Line::Folder { path, added, removed, failure } => {
                let mut names = self.known_folder(path)?.unwrap_or_default().names;
                names.extend(added.iter().cloned());
                removed.iter().for_each(|name| drop(names.take(name)));
                self.set_folder(path, &Folder { names, failure: failure.clone() })
            }
            Line::Variables(changed) => {
                let mut known = self.variables.lock();
                known.retain(|name, _| !changed.contains_key(name));
                known.extend(changed.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Takes in a call's write, and gives the change that it made.
    pub(super) fn write(&self, path: &str, bytes: Option<Vec<u8>>) -> Result<Value> {
        let before = self.file(path)?.and_then(io::Result::ok).flatten();
        let (edit, is_there) = (content::edit(before.as_deref(), bytes.as_deref()), bytes.is_some());
        self.set_file(path, &bytes.map_or(File::Absent, File::Holding))?;
        let (mut inner, mut is_folder) = (path, false);
        while !inner.is_empty() && (is_there || !is_folder) {
            let (parent, name) = inner.rsplit_once('/').unwrap_or(("", inner));
            if let Some(mut folder) = self.known_folder(parent)? {
                let name = marked(name, is_folder);
                if if is_there { folder.names.insert(name) } else { folder.names.remove(&name) } {
                    self.set_folder(parent, &folder)?;
                }
            }
            (inner, is_folder) = (parent, true);
        }
        Ok(edit)
    }

    pub(super) fn file(&self, path: &str) -> Told<Option<Vec<u8>>> {
        Ok(self.known_file(path)?.map(|file| match file {
            File::Absent => Ok(None),
            File::Holding(bytes) => Ok(Some(bytes)),
            File::Unreadable(failure) => Err(as_it_failed(path, &failure)),
        }))
    }

    pub(super) fn folder(&self, path: &str) -> Told<Vec<(String, bool)>> {
        let entry = |name: &String| (name.trim_end_matches('/').to_owned(), name.ends_with('/'));
        Ok(self.known_folder(path)?.map(|folder| match folder.failure {
            Value::Null => Ok(BTreeSet::from_iter(folder.names.iter().map(entry)).into_iter().collect()),
            failure => Err(as_it_failed(path, &failure)),
        }))
    }

    fn known_file(&self, path: &str) -> Result<Option<File>> {
        let Some(mut kept) = self.store.get(&format!("{OWN}file/{path}"))? else { return Ok(None) };
        Ok(Some(match kept.pop() {
            Some(b'+') => File::Holding(kept),
            Some(_) => File::Unreadable(decode(path, &kept)?),
            None => File::Absent,
        }))
    }

    fn set_file(&self, path: &str, file: &File) -> Result<()> {
        let kept = match file {
            File::Absent => Vec::new(),
            File::Holding(bytes) => [bytes, &b"+"[..]].concat(),
            File::Unreadable(failure) => [&encode(failure), &b"!"[..]].concat(),
        };
        Ok(self.store.set(format!("{OWN}file/{path}"), Some(kept))?)
    }

    fn known_folder(&self, path: &str) -> Result<Option<Folder>> {
        Ok(self.store.view().json(&format!("{OWN}folder/{path}"))?)
    }

    fn set_folder(&self, path: &str, folder: &Folder) -> Result<()> {
        Ok(self.store.set(format!("{OWN}folder/{path}"), Some(encode(folder)))?)
    }
}

fn marked(name: &str, is_folder: bool) -> String {
    format!("{name}{}", if is_folder { "/" } else { "" })
}

/// The error that the sandbox words as `failure`.
fn as_it_failed(path: &str, failure: &Value) -> io::Error {
    let kind = match failure["code"].as_str() {
        Some("denied") => io::ErrorKind::PermissionDenied,
        Some("too-large") => io::ErrorKind::FileTooLarge,
        _ => io::ErrorKind::Other,
    };
    let message = failure["message"].as_str().unwrap_or_default();
    let cause = message.strip_prefix(&format!("{path}: ")).and_then(|cause| cause.strip_suffix('.'));
    io::Error::new(kind, cause.unwrap_or(message))
}
