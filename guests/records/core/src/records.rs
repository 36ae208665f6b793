//! A project's records, as one call sees them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use serde_json::Value;
use stagehost_sdk::context::{self, Context};
use stagehost_sdk::files;

use crate::index::{Index, Posting, terms};
use crate::query::keep_those_in;
use crate::settings::Settings;
use crate::{Error, Record, Result, Unreadable, document, time};

/// How many records a short id is tried against, and how many of those a refusal lists.
const MOST_CANDIDATES: usize = 200;
const CANDIDATES_SHOWN: usize = 10;

pub struct Records {
    pub(crate) index: Index,
    pub(crate) settings: OnceCell<Settings>,
    /// The schemas and state machines that have been read, by path.
    pub(crate) definitions: RefCell<BTreeMap<String, Value>>,
    pub(crate) has_written: bool,
    caller: Context,
    now: i64,
}

impl Records {
    /// Runs `work` on the records as the files now have them.
    pub fn with<T>(work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let (index, caller, now) = (Index::open()?, context::get()?, time::now());
        let (settings, definitions) = Default::default();
        let mut records = Self { index, settings, definitions, has_written: false, caller, now };
        let result = match work(&mut records) {
            Err(error) if !records.has_written && Index::is_damaged(&error) => {
                records.reindex()?;
                work(&mut records)
            }
            result => result,
        }?;
        records.index.close().map(|()| result)
    }

    pub fn reindex(&mut self) -> Result<()> {
        self.index.rebuild()
    }

    /// Who is calling. No argument can change it.
    pub fn actor(&self) -> &str {
        &self.caller.actor
    }

    /// The roles that the host has given the caller.
    pub fn roles(&self) -> &[String] {
        &self.caller.roles
    }

    pub fn now_ms(&self) -> i64 {
        self.now
    }

    pub fn now(&self) -> String {
        time::format(self.now)
    }

    pub fn today(&self) -> String {
        time::date(self.now)
    }

    /// As `find`, but it has to be there.
    pub fn get(&self, kind: &str, id: &str) -> Result<Record> {
        if let Some(record) = self.find(kind, id)? {
            return Ok(record);
        }
        let what = if kind.is_empty() { "Record" } else { kind };
        let is_its_file = |it: &Unreadable| it.path.rsplit('/').next() == Some(&format!("{id}.md"));
        Err(Error::new(match self.index.unreadable()?.into_iter().find(is_its_file) {
            Some(Unreadable { path, message, .. }) => format!("{path} cannot be read: {message}"),
            None => format!("{what} \"{id}\" not found. `search_entities` finds records by their words."),
        }))
    }

    /// The record with this id, or with an id that starts so or has these parts between hyphens, in any case.
    ///
    /// An empty kind is any kind. Several hits are an error.
    pub fn find(&self, kind: &str, id: &str) -> Result<Option<Record>> {
        let (id, is_of_the_kind) = (id.trim(), |record: &Record| kind.is_empty() || record.kind == kind);
        let mut hits = self.with_id(id)?;
        hits.retain(is_of_the_kind);
        if hits.is_empty() && !id.is_empty() {
            let mut rows = self.with_id_parts(id)?;
            if rows.len() > CANDIDATES_SHOWN && !kind.is_empty() {
                keep_those_in(&mut rows, &self.of_kind(kind)?);
            }
            hits = rows.iter().take(MOST_CANDIDATES).map(|it| self.index.record(it.row)).collect::<Result<_>>()?;
            let (run, fenced) =
                (format!("-{}-", id.to_lowercase()), |it: &Record| format!("-{}-", it.id.to_lowercase()));
            hits.retain(|hit| is_of_the_kind(hit) && fenced(hit).contains(&run));
            prefer(&mut hits, |hit| fenced(hit).starts_with(&run));
            prefer(&mut hits, |hit| fenced(hit) == run);
        }
        self.the_one(id, hits)
    }

    /// The record with exactly this id.
    pub fn exact(&self, id: &str) -> Result<Option<Record>> {
        self.the_one(id, self.with_id(id)?)
    }

    /// The record in a file.
    pub fn at_path(&self, path: &str) -> Result<Option<Record>> {
        let Some(content) = files::read(path)? else { return Ok(None) };
        document::read(path, &content).map_err(|fault| Error::new(format!("{path} cannot be read: {fault}.")))
    }

    /// A record from a list, with its body.
    pub fn whole(&self, record: Record) -> Result<Record> {
        if record.archive.is_some() || record.source.is_some() {
            return Ok(record);
        }
        let read = self.at_path(&record.path)?.filter(|read| read.id == record.id);
        read.ok_or_else(|| Error::retryable(format!("{} changed while it was being read. Call again.", record.path)))
    }

    /// The ids of a kind, or of all kinds if that is empty, in order and each with its kind.
    pub fn ids(&self, kind: &str) -> Result<Vec<(String, String)>> {
        let (mut kinds, mut ids) = (BTreeMap::new(), Vec::new());
        self.index.postings.under(terms::KIND, &mut |of, posting| {
            kinds.extend((kind.is_empty() || of == kind).then(|| (posting.row, of.to_owned())));
        })?;
        let mut note =
            |id: &str, posting: Posting| ids.extend(kinds.remove(&posting.row).map(|of| (id.to_owned(), of)));
        self.index.postings.under(terms::ID, &mut note)?;
        ids.sort_unstable();
        Ok(ids)
    }

    /// The files that cannot be read, and those that repeat the id of another, by path.
    pub fn errors(&self) -> Result<Vec<Unreadable>> {
        let mut errors = self.index.unreadable()?;
        for same in self.ids("")?.chunk_by(|one, other| one.0 == other.0).filter(|same| same.len() > 1) {
            let twins = self.with_id(&same[0].0)?;
            for twin in twins.iter().skip(1) {
                let text = files::read(&twin.path)?.unwrap_or_default();
                let is_it = |line: &str| line.contains("id:") && line.contains(&twin.id);
                let line = String::from_utf8_lossy(&text).lines().position(is_it).unwrap_or(0) + 1;
                let message = format!("line {line}: duplicate id {}, which {} has too.", twin.id, place(&twins[0]));
                errors.push(Unreadable { path: place(twin).to_owned(), line, message });
            }
        }
        errors.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(errors)
    }

    pub(crate) fn with_id(&self, id: &str) -> Result<Vec<Record>> {
        let rows = self.index.postings.of(&[terms::ID, id].concat())?;
        let mut records = rows.iter().map(|posting| self.index.record(posting.row)).collect::<Result<Vec<_>>>()?;
        records.sort_unstable_by(|one, other| place(one).cmp(place(other)));
        Ok(records)
    }

    /// The rows whose ids have each part of `id`.
    pub(crate) fn with_id_parts(&self, id: &str) -> Result<Vec<Posting>> {
        let mut rows: Option<Vec<Posting>> = None;
        // From the end, since a prefix is the part that narrows least.
        for part in id.to_lowercase().rsplit('-') {
            match &mut rows {
                Some(rows) if rows.is_empty() => break,
                Some(rows) => keep_those_in(rows, &self.index.postings.of(&[terms::ID_PART, part].concat())?),
                None => rows = Some(self.index.postings.of(&[terms::ID_PART, part].concat())?),
            }
        }
        Ok(rows.unwrap_or_default())
    }

    fn the_one(&self, id: &str, mut hits: Vec<Record>) -> Result<Option<Record>> {
        let is_one_id = hits.iter().all(|hit| hit.id == hits[0].id);
        if is_one_id {
            prefer(&mut hits, |hit| hit.archive.is_none());
        }
        if hits.len() < 2 {
            return hits.pop().map(|record| self.whole(record)).transpose();
        }
        let names = hits.iter().take(CANDIDATES_SHOWN).map(|hit| if is_one_id { place(hit) } else { &hit.id });
        let names = names.collect::<Vec<_>>().join(", ") + if hits.len() > CANDIDATES_SHOWN { " and more" } else { "" };
        Err(Error::new(match is_one_id {
            true => format!("\"{id}\" is ambiguous: it is a duplicate id, in {names}. Give each file its own."),
            false => format!("\"{id}\" is ambiguous: it matches {names}. Give the whole id."),
        }))
    }
}

/// Keeps those that `is_better`, if there are any.
fn prefer(hits: &mut Vec<Record>, is_better: impl Fn(&Record) -> bool) {
    if hits.iter().any(&is_better) {
        hits.retain(is_better);
    }
}

fn place(record: &Record) -> &str {
    record.archive.as_deref().unwrap_or(&record.path)
}
