//! Reads and writes an environment's state. Every write goes through a [`Commit`], and so into the journal.

mod commit;
pub(crate) mod keys;
mod runs;
mod todo;

use stagehost_store::{Document, Entry, Scan, View, Writes};

pub(crate) use commit::Commit;
pub(crate) use runs::{OpeningId, event, events_back_from, last_event, load_run, require_run};
pub(crate) use todo::{Todo, TodoStatus};

use crate::Result;

/// Every document in the range of `scan`, fetched a page of its limit at a time.
pub(crate) fn each_document(view: &dyn View, scan: Scan) -> impl Iterator<Item = Result<Document>> {
    let (mut next, mut page) = (Some(scan), Vec::new().into_iter());
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let scan = next.take()?;
            let documents = match view.scan(&scan) {
                Ok(documents) => documents,
                Err(error) => return Some(Err(error.into())),
            };
            next = documents.last().filter(|_| documents.len() == scan.limit).map(|(key, _)| scan.after(key));
            page = documents.into_iter();
        }
        page.next().map(Ok)
    })
}

/// Each entry after `seq`, with what it wrote.
pub(crate) fn history(view: &dyn View, mut seq: u64) -> impl Iterator<Item = Result<(Entry, Writes)>> {
    let mut page = Vec::new().into_iter();
    std::iter::from_fn(move || {
        if page.len() == 0 {
            page = match view.history(seq, 64) {
                Ok(entries) => entries.into_iter(),
                Err(error) => return Some(Err(error.into())),
            };
        }
        page.next().inspect(|(entry, _)| seq = entry.seq).map(Ok)
    })
}
