//! A component's own part of the store.

use std::collections::BTreeMap;

use stagehost_store::{Document, EffectKind, Scan, View};

use super::{Asker, Effects, Setback};

/// What a component can make again. It is no part of the environment's state.
pub const CACHE_FOLDER: &str = "cache/";
/// How a component's keys for that begin.
const CACHED: &str = "~cache/";
const MAX_KEY_BYTES: usize = 1 << 10;
const MAX_DOCUMENT_BYTES: usize = 16 << 20;
const MAX_SCAN_DOCUMENTS: usize = 10_000;

/// What a call has read from the store.
#[derive(Default)]
pub(super) struct Reads {
    pub gets: BTreeMap<String, Option<Vec<u8>>>,
    pub scans: BTreeMap<Scan, Vec<Document>>,
    /// Those that the journal does not have yet.
    pub new_gets: Vec<String>,
    pub new_scans: Vec<Scan>,
    /// The journal's head at the first read. While it stays, nothing can have changed.
    head: Option<u64>,
}

impl Reads {
    pub(super) fn still_hold(&self, view: &dyn View) -> stagehost_store::Result<bool> {
        if self.head.is_none() || self.head == Some(view.head()?) {
            return Ok(true);
        }
        for (key, value) in &self.gets {
            if view.get(key)? != *value {
                return Ok(false);
            }
        }
        for (scan, documents) in &self.scans {
            if view.scan(scan)? != *documents {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Effects {
    pub(crate) fn document(&mut self, asker: Asker<'_>, key: &str) -> Result<Option<Vec<u8>>, Setback> {
        let key = self.own_key(asker, EffectKind::StoreGet, key)?;
        self.get(&key)
    }

    pub(crate) fn set_document(&mut self, asker: Asker<'_>, key: &str, value: Option<Vec<u8>>) -> Result<(), Setback> {
        let what = (EffectKind::StoreWrite, key);
        if !key.starts_with(CACHED) {
            self.refuse_if_it_only_reads(asker, what)?;
        }
        if value.as_ref().is_some_and(|value| value.len() > MAX_DOCUMENT_BYTES) {
            let message = format!("A document may hold {} MiB at most. Split it.", MAX_DOCUMENT_BYTES >> 20);
            return Err(self.refuse(what, "too-large", message));
        }
        let key = self.own_key(asker, EffectKind::StoreWrite, key)?;
        self.put(asker, key, value)
    }

    pub(crate) fn documents(
        &mut self,
        asker: Asker<'_>,
        (start, end): (&str, Option<&str>),
        limit: usize,
        reverse: bool,
    ) -> Result<Vec<Document>, Setback> {
        if limit > MAX_SCAN_DOCUMENTS {
            let message = format!("A scan gives {MAX_SCAN_DOCUMENTS} documents at most. Page through them.");
            return Err(self.refuse((EffectKind::StoreScan, start), "too-large", message));
        }
        let area = if start.starts_with(CACHED) { CACHED } else { "" };
        let all = Scan::under(&self.own_key(asker, EffectKind::StoreScan, area)?, limit);
        let own = all.start.len();
        let start = self.own_key(asker, EffectKind::StoreScan, start)?;
        let end = match end.map(|end| (end, end.strip_prefix(area))) {
            Some((end, Some(inside))) => self.own_key(asker, EffectKind::StoreScan, end).map(|_| all.start + inside)?,
            Some((end, None)) if end < area => all.start,
            _ => all.end,
        };
        let documents = self.scan(Scan { start, end, limit, reverse })?;
        Ok(documents.into_iter().map(|(key, value)| ([area, &key[own..]].concat(), value)).collect())
    }

    fn own_key(&mut self, asker: Asker<'_>, kind: EffectKind, key: &str) -> Result<String, Setback> {
        if key.len() > MAX_KEY_BYTES {
            return Err(self.refuse(
                (kind, key),
                "too-large",
                format!("A key may have {MAX_KEY_BYTES} bytes at most."),
            ));
        }
        let (folder, key) = key.strip_prefix(CACHED).map_or(("data/", key), |key| (CACHE_FOLDER, key));
        Ok(format!("{folder}{}/{key}", asker.component.name))
    }

    pub(super) fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>, Setback> {
        if let Some(value) = self.held.documents.get(key).or_else(|| self.reads.gets.get(key)) {
            return Ok(value.clone());
        }
        let value = self.read_store(|view| view.get(key))?;
        self.traffic += key.len() + value.as_ref().map_or(0, Vec::len);
        self.reads.gets.insert(key.to_owned(), value.clone());
        self.reads.new_gets.push(key.to_owned());
        Ok(value)
    }

    pub(super) fn put(&mut self, asker: Asker<'_>, key: String, value: Option<Vec<u8>>) -> Result<(), Setback> {
        let weight = |value: &Option<Vec<u8>>| value.as_ref().map_or(0, |value| key.len() + value.len());
        let growth = weight(&value) as i64 - weight(&self.get(&key)?) as i64;
        self.traffic += weight(&value);
        let limit = asker.component.grants.limits.storage.0;
        let folder = if key.starts_with(CACHE_FOLDER) { CACHE_FOLDER } else { "usage/" };
        self.held.growth.entry([folder, &asker.component.name].concat()).or_insert((0, limit)).0 += growth;
        if !self.held.writers.contains_key(&asker.component.name) {
            self.held.writers.insert(asker.component.name.clone(), asker.component.code.digest().clone());
        }
        self.held.documents.insert(key, value);
        Ok(())
    }

    /// The stored documents with the call's own writes laid over them.
    pub(super) fn scan(&mut self, scan: Scan) -> Result<Vec<Document>, Setback> {
        if scan.start >= scan.end {
            return Ok(Vec::new());
        }
        let own: Vec<_> = self
            .held
            .documents
            .range(scan.start.clone()..scan.end.clone())
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        // Each of its own deletions may take one stored document out of the page.
        let wider = Scan { limit: scan.limit + own.iter().filter(|(_, value)| value.is_none()).count(), ..scan };
        let stored = match self.reads.scans.get(&wider) {
            Some(documents) => documents.clone(),
            None => {
                let documents = self.read_store(|view| view.scan(&wider))?;
                self.traffic += documents.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>();
                self.reads.scans.insert(wider.clone(), documents.clone());
                self.reads.new_scans.push(wider.clone());
                documents
            }
        };
        let merged: BTreeMap<_, _> = stored.into_iter().map(|(key, value)| (key, Some(value))).chain(own).collect();
        let present = merged.into_iter().filter_map(|(key, value)| Some((key, value?)));
        Ok(if wider.reverse { present.rev().take(scan.limit).collect() } else { present.take(scan.limit).collect() })
    }

    fn read_store<T>(&mut self, read: impl FnOnce(&dyn View) -> stagehost_store::Result<T>) -> Result<T, Setback> {
        let view = self.world.store.read()?;
        if self.reads.head.is_none() {
            self.reads.head = Some(view.head()?);
        }
        Ok(read(&*view)?)
    }
}
