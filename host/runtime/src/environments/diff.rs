//! How two states differ, in the terms of those who made them: records, refs, files and runs.

use std::cmp::Ordering;
use std::path::{Component, Path};

use serde::Serialize;
use serde_json::{Value, json};
use stagehost_sandbox::MAX_FILE_BYTES;
use stagehost_store::{Digest, Document, Scan, View, decode};

use crate::Result;
use crate::project::read_bytes;
use crate::services::{self, Service};
use crate::state::{each_document, keys};

const FOLDERS: [&str; 4] = ["data/", "file/", "git/", keys::RUNS];

#[derive(Debug, Serialize)]
pub struct Change {
    /// `record`, `ref`, `object`, `file`, `run` or `service`.
    pub kind: &'static str,
    /// The service or the connector that has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    pub key: String,
    /// None if it was added.
    pub before: Option<Value>,
    /// None if it was removed.
    pub after: Option<Value>,
}

/// Hands over each change, by key.
pub(super) fn compare(
    root: Option<&Path>,
    one: &dyn View,
    other: &dyn View,
    take: &mut dyn FnMut(Change) -> Result<()>,
) -> Result<()> {
    let mut report = |key: &str, before: Option<&[u8]>, after: Option<&[u8]>| {
        change(root, key, before, after)?.map_or(Ok(()), &mut *take)
    };
    report(
        keys::SERVICES,
        one.get(keys::SERVICES)?.as_deref().or(Some(b"[]")),
        other.get(keys::SERVICES)?.as_deref().or(Some(b"[]")),
    )?;
    for folder in FOLDERS {
        let [mut old, mut new] = [one, other].map(|view| each_document(view, Scan::under(folder, 256)));
        let (mut before, mut after) = (old.next().transpose()?, new.next().transpose()?);
        while let Some(order) = order(before.as_ref(), after.as_ref()) {
            let gone = if order.is_le() { std::mem::replace(&mut before, old.next().transpose()?) } else { None };
            let come = if order.is_ge() { std::mem::replace(&mut after, new.next().transpose()?) } else { None };
            if let Some((key, _)) = gone.as_ref().or(come.as_ref()).filter(|_| gone != come) {
                report(key, gone.as_ref().map(|it| &it.1[..]), come.as_ref().map(|it| &it.1[..]))?;
            }
        }
    }
    Ok(())
}

/// `None` if it is no change that is shown.
pub(super) fn change(
    root: Option<&Path>,
    key: &str,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) -> Result<Option<Change>> {
    let Some((kind, owner, name)) = classify(key) else { return Ok(None) };
    let show = |bytes: Option<&[u8]>| match bytes {
        // A mark comes before a file's content, and a file that was removed has neither.
        Some(kept) if kind == "file" => Ok(kept.get(1..).map(as_it_is)),
        None if kind == "file" => Ok(root.and_then(|root| in_the_project(root, name)).as_deref().map(as_it_is)),
        _ => bytes.map(|bytes| show(kind, key, bytes)).transpose(),
    };
    let (before, after) = (show(before)?, show(after)?);
    Ok((before != after).then(|| Change { kind, owner, key: name.to_owned(), before, after }))
}

pub(super) fn is_compared(key: &str) -> bool {
    key == keys::SERVICES || (FOLDERS.iter().any(|folder| key.starts_with(folder)) && classify(key).is_some())
}

pub(super) fn is_an_object(key: &str) -> bool {
    classify(key).is_some_and(|(kind, ..)| kind == "object")
}

fn order(before: Option<&Document>, after: Option<&Document>) -> Option<Ordering> {
    match (before, after) {
        (Some(before), Some(after)) => Some(before.0.cmp(&after.0)),
        (before, after) => before.map(|_| Ordering::Less).or(after.map(|_| Ordering::Greater)),
    }
}

/// `None` for what only follows from the rest, such as an index.
fn classify(key: &str) -> Option<(&'static str, Option<String>, &str)> {
    let Some((folder, rest)) = key.split_once('/') else { return Some(("service", None, key)) };
    let owned = || {
        rest.split_once('/').map(|(owner, name)| (Some(owner.trim_start_matches(services::PREFIX).to_owned()), name))
    };
    match folder {
        "data" => owned().filter(|(_, name)| !name.starts_with('~')).map(|(owner, name)| ("record", owner, name)),
        "git" => {
            let (owner, name) = owned()?;
            let kind = match name.split('/').nth(1)? {
                "refs" => "ref",
                "objects" => "object",
                _ => return None,
            };
            Some((kind, owner, name))
        }
        "file" => Some(("file", None, rest)),
        _ => Some(("run", None, rest)),
    }
}

fn show(kind: &str, key: &str, bytes: &[u8]) -> Result<Value> {
    Ok(match kind {
        "ref" => String::from_utf8_lossy(bytes).into(),
        // Its name is its content.
        "object" => true.into(),
        "run" => crate::tools::describe_run(&decode(key, bytes)?),
        "service" => {
            let services = decode::<Vec<Service>>(key, bytes)?.into_iter();
            services.map(|it| (it.id, json!({ "plugin": it.plugin, "live": it.live }))).collect()
        }
        _ => as_it_is(bytes),
    })
}

fn as_it_is(bytes: &[u8]) -> Value {
    let text = || str::from_utf8(bytes).ok().map(Value::from);
    let summary = || json!({ "bytes": bytes.len(), "sha256": Digest::of(bytes) });
    serde_json::from_slice(bytes).ok().or_else(text).unwrap_or_else(summary)
}

/// What an environment sees of a file that it has not written. An image chose the path, so `.env` is not read.
fn in_the_project(root: &Path, path: &str) -> Option<Vec<u8>> {
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    Path::new(path).components().all(is_plain).then(|| read_bytes(root, path, MAX_FILE_BYTES).ok())??
}
