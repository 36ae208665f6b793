//! The index: a cache of the files, which each call first brings up to date.
//!
//! The host says which files differ from those that were indexed, so a call that finds none changed reads none.

mod cache;
mod postings;
mod segment;
mod sources;
pub(crate) mod terms;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stagehost_sdk::files::{self, Marks, mark, part_of};

pub(crate) use segment::Posting;
pub use sources::Unreadable;

use crate::{Error, Record, Result};
use postings::Postings;
use sources::{Row, WATCHED};

const HEAD: &str = "head";
/// An index of another version is built anew. Raise it with any change to the rows or the terms.
const VERSION: u32 = 1;
const DAMAGED: &str = "The index of the records is damaged. Call `reindex`.";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index {
    version: u32,
    /// Of the files as they were indexed.
    marks: Marks,
    pub postings: Postings,
    /// The latest time that a record has been given.
    pub last_time: i64,
    #[serde(skip)]
    has_changed: bool,
}

fn damaged() -> Error {
    Error::new(DAMAGED)
}

impl Index {
    pub(crate) fn open() -> Result<Self> {
        let stored = cache::get(HEAD)?.and_then(|head| serde_json::from_slice::<Self>(&head).ok());
        let Some(mut index) = stored.filter(|index| index.version == VERSION) else {
            let mut index = Self::default();
            return index.rebuild().map(|()| index);
        };
        index.catch_up().or_else(|error| if Self::is_damaged(&error) { index.rebuild() } else { Err(error) })?;
        Ok(index)
    }

    /// Whether `error` comes of damage, and not of another call's commit, after which the host runs this one again.
    pub(crate) fn is_damaged(error: &Error) -> bool {
        // The host repeats its answer to `get` for the whole call, but has not been asked this scan.
        let latest = || Some(cache::scan(HEAD, "heae", 1).ok()?.pop()?.1);
        error.message == DAMAGED && cache::get(HEAD).ok().flatten() == latest()
    }

    /// Reads every file again.
    pub(crate) fn rebuild(&mut self) -> Result<()> {
        let mut old: BTreeMap<_, _> = cache::all("rows/", "rows0")?.into_iter().collect();
        self.postings.clear()?;
        (self.version, self.marks, self.has_changed) = (VERSION, Marks::default(), true);
        let mut all: Vec<_> = files::changes(&WATCHED, &self.marks)?.into_iter().flat_map(|part| part.files).collect();
        all.sort_unstable();
        for (path, mark) in all {
            let (mark, rows) = sources::read(&path, mark);
            for (key, row) in self.add(&path, mark, rows)? {
                if old.remove(&key).as_ref() != Some(&row) {
                    cache::put(&key, &row)?;
                }
            }
        }
        old.keys().try_for_each(|key| cache::delete(key))?;
        self.postings.flush()
    }

    fn catch_up(&mut self) -> Result<()> {
        let mut changed = Vec::new();
        for part in files::changes(&WATCHED, &self.marks)? {
            let (mut known, mut present) = (Vec::new(), BTreeMap::from_iter(part.files));
            let mut note = |path: &str, posting| known.push((path.to_owned(), posting));
            self.postings.under(&file_term(part.number, ""), &mut note)?;
            let (same, gone): (Vec<_>, Vec<_>) =
                known.into_iter().partition(|(path, posting)| present.get(path) == Some(&posting.weight));
            gone.into_iter().try_for_each(|(_, posting)| self.remove_row(posting.row))?;
            self.marks.clear(part.number);
            for (path, posting) in same {
                if present.remove(&path).is_some() {
                    self.marks.toggle(&path, posting.weight);
                }
            }
            changed.extend(present);
            self.has_changed = true;
        }
        for (path, mark) in changed {
            let (mark, rows) = sources::read(&path, mark);
            self.add(&path, mark, rows)?.iter().try_for_each(|(key, row)| cache::put(key, row))?;
        }
        if self.has_changed { self.postings.flush() } else { Ok(()) }
    }

    /// Takes in a file that this call writes or removes.
    pub(crate) fn replace(&mut self, path: &str, content: Option<&[u8]>) -> Result<()> {
        if !WATCHED.covers(path) {
            return Ok(());
        }
        self.has_changed = true;
        let old = self.of_file(path)?;
        old.iter().take(1).for_each(|posting| self.marks.toggle(path, posting.weight));
        old.iter().try_for_each(|posting| self.remove_row(posting.row))?;
        let Some(content) = content else { return Ok(()) };
        let rows = self.add(path, mark(path, content), sources::parse(path, content))?;
        rows.iter().try_for_each(|(key, row)| cache::put(key, row))
    }

    /// Gives the rows that have to be stored.
    fn add(&mut self, path: &str, mark: u64, rows: Vec<Row>) -> Result<Vec<(String, Vec<u8>)>> {
        let (term, mut stored) = (file_term(part_of(path), path), Vec::new());
        self.marks.toggle(path, mark);
        if rows.is_empty() {
            self.postings.begin_row();
            self.postings.add(&term, mark, 0);
        }
        for row in rows {
            let key = row_key(self.postings.begin_row());
            self.postings.add(&term, mark, 0);
            let encoded = match row {
                Ok(mut record) => {
                    terms::add(&mut self.postings, &record);
                    if record.archive.is_none() {
                        record.body.clear();
                    }
                    serde_json::to_vec(&record)?
                }
                Err(unreadable) => {
                    self.postings.add(terms::UNREADABLE, 0, 0);
                    serde_json::to_vec(&unreadable)?
                }
            };
            stored.push((key, encoded));
        }
        Ok(stored)
    }

    fn remove_row(&mut self, row: u32) -> Result<()> {
        self.postings.remove_row(row);
        cache::delete(&row_key(row))
    }

    pub(crate) fn close(&mut self) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        self.postings.flush()?;
        cache::put(HEAD, &serde_json::to_vec(self)?)
    }

    fn of_file(&self, path: &str) -> Result<Vec<Posting>> {
        self.postings.of(&file_term(part_of(path), path))
    }

    pub(crate) fn record(&self, row: u32) -> Result<Record> {
        read_row(row)
    }

    pub(crate) fn unreadable(&self) -> Result<Vec<Unreadable>> {
        self.postings.of(terms::UNREADABLE)?.iter().map(|posting| read_row(posting.row)).collect()
    }
}

fn read_row<T: serde::de::DeserializeOwned>(row: u32) -> Result<T> {
    cache::get(&row_key(row))?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(damaged)
}

fn row_key(row: u32) -> String {
    format!("rows/{row:08x}")
}

fn file_term(part: usize, path: &str) -> String {
    format!("{}{part:02}{path}", terms::FILE)
}
