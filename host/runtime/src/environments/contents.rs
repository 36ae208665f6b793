//! What of an environment goes into a copy, a snapshot or an image: its state, and not its journal or deployment.

use std::collections::{BTreeMap, BTreeSet};

use stagehost_process::run::Run;
use stagehost_store::{Digest, Document, Entry, Origin, Scan, View, decode, encode};

use super::sink::{CREATE, PRUNE, Sink};
use crate::calls::ComponentCall;
use crate::conditions::Conditions;
use crate::state::{each_document, history, keys};
use crate::work::Work;
use crate::{Error, Result};

/// Every other key is about the project or the machine, and is made anew.
const FOLDERS: [&str; 14] = [
    "call/",
    "cursor/",
    "data/",
    "event/",
    "file/",
    "following/",
    "git/",
    "layout/",
    "request/",
    "run/",
    "todo/",
    "unlock/",
    "usage/",
    "work/",
];

pub(crate) type Documents<'a> = Box<dyn Iterator<Item = Result<Document>> + 'a>;

fn is_carried(key: &str) -> bool {
    key == keys::SERVICES || key == keys::CONDITIONS || FOLDERS.iter().any(|folder| key.starts_with(folder))
}

/// Whether it is one of those with which a journal begins, and which hold a state.
pub(crate) fn is_starting(entry: &Entry) -> bool {
    entry.origin == Origin::Operator && [CREATE, PRUNE].contains(&entry.tool.as_str())
}

/// Whether it is a completion's reply, which is journaled in one commit with the entry before it.
pub(crate) fn is_a_sequel(entry: &Entry) -> bool {
    entry.origin == Origin::Automation && entry.tool == crate::tools::completion::TOOL
}

/// The state as it is now, by key.
pub(crate) fn current(view: &dyn View) -> Documents<'_> {
    let all = Scan { start: String::new(), end: char::MAX.to_string(), limit: 256, reverse: false };
    Box::new(each_document(view, all))
}

/// The state as it was after the entry at `seq`, by key.
pub(super) fn at(view: &dyn View, seq: u64) -> Result<Documents<'static>> {
    let (first, head) = (view.first()?, view.head()?);
    if (1..first).contains(&seq) {
        return Err(Error::Setup(format!("--at {seq} has been pruned: the journal has {first} to {head}.")));
    }
    if !(first.max(1)..=head).contains(&seq) {
        return Err(Error::Setup(format!("--at {seq} is no entry: the journal has {first} to {head}.")));
    }
    // A large starting state takes several entries, and is whole only after the last.
    if let Some(Entry { tool, .. }) = view.entry(seq + 1)?.filter(is_starting) {
        return Err(Error::Setup(format!("--at {seq} is in the middle of its making. Give the last {tool} entry.")));
    }
    let mut state = BTreeMap::new();
    for item in history(view, 0).take((seq - first + 1) as usize) {
        state.extend(item?.1);
    }
    Ok(Box::new(state.into_iter().filter_map(|(key, value)| Some(Ok((key, value?))))))
}

/// Hands on each document that is carried, and gives the conditions and the processes that the runs have pinned.
///
/// A copy must not repeat its original's pending work, so a job that was outside is marked to end in doubt, and an
/// actor's own call is left behind.
pub(super) fn carry(
    documents: Documents<'_>,
    mut take: impl FnMut(String, Vec<u8>) -> Result<()>,
) -> Result<(Conditions, BTreeSet<Digest>)> {
    let (mut conditions, mut pinned) = (Conditions::default(), BTreeSet::new());
    for document in documents {
        let (key, mut value) = document?;
        if key == keys::CONDITIONS {
            conditions = decode(&key, &value)?;
            continue;
        } else if key.starts_with(keys::RUNS) {
            pinned.extend(decode::<Run>(&key, &value)?.process.map(|pin| pin.digest.into()));
        } else if key.starts_with(keys::CALLS) {
            let Some(call) = decode::<ComponentCall>(&key, &value)?.inherited() else { continue };
            value = encode(&call);
        } else if !is_carried(&key) || key.starts_with(keys::WORK) && matches!(decode(&key, &value)?, Work::Call(_)) {
            continue;
        }
        take(key, value)?;
    }
    Ok((conditions, pinned))
}

/// Copies `documents`, whose blobs are in `view`, under the conditions that `change` makes of theirs.
pub(super) fn copy(
    (view, documents): (&dyn View, Documents<'_>),
    sink: &mut Sink<'_>,
    change: impl FnOnce(Conditions) -> Conditions,
) -> Result<()> {
    let (conditions, pinned) = carry(documents, |key, value| sink.put(key, value))?;
    for digest in pinned {
        sink.put_blob(&view.known_blob(&digest)?)?;
    }
    sink.put(keys::CONDITIONS.to_owned(), encode(&change(conditions)))
}
