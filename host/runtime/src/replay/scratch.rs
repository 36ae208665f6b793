//! A throw-away store for one thread. It keeps its latest writes in memory and the rest in a temporary file, so it
//! is quick for a short history and no larger in memory for a long one.

use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_store::{
    Digest, Document, Durability, Entry, Filter, Key, Lease, Result, Scan, Sqlite, Status, Store, Transaction, View,
    Writes, decode, encode,
};

const BYTES_IN_MEMORY: usize = 2 << 20;
/// What it keeps for itself sorts after every key of the state.
pub(super) const OWN: &str = "~";

#[derive(Default)]
pub(super) struct Scratch(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    recent: Writes,
    bytes: usize,
    file: Option<(Sqlite, tempfile::TempDir)>,
    head: u64,
    /// Entries that nobody has taken yet.
    fresh: Vec<(Entry, Writes)>,
    holder: Option<String>,
}

/// Its changes count at once. That is enough, since a commit appends only when it can no longer fail.
struct Open<'a>(&'a Scratch);

impl Scratch {
    pub(super) fn new() -> Arc<Self> {
        Arc::default()
    }

    pub(super) fn view(&self) -> Box<dyn View + '_> {
        Box::new(Open(self))
    }

    pub(super) fn next_seq(&self) -> u64 {
        self.0.lock().head + 1
    }

    pub(super) fn go_on_at(&self, seq: u64) {
        self.0.lock().head = seq - 1;
    }

    pub(super) fn take_entries(&self) -> Vec<(Entry, Writes)> {
        std::mem::take(&mut self.0.lock().fresh)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let kept = self.0.lock();
        kept.recent.get(key).map_or_else(|| kept.in_the_file(key), |value| Ok(value.clone()))
    }

    pub(super) fn set(&self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        let mut kept = self.0.lock();
        let weight = |value: &Option<Vec<u8>>| 100 + key.len() + value.as_ref().map_or(0, Vec::len);
        kept.bytes -= kept.recent.remove(&key).as_ref().map_or(0, weight);
        // A deletion that hides nothing would only slow down scans.
        if value.is_some() || kept.in_the_file(&key)?.is_some() {
            kept.bytes += weight(&value);
            kept.recent.insert(key, value);
        }
        if kept.bytes > BYTES_IN_MEMORY { kept.spill() } else { Ok(()) }
    }

    pub(super) fn keep<'a>(&self, digest: &'a Digest, content: &[u8]) -> Result<&'a Digest> {
        self.set(blob_key(digest), Some(content.to_vec())).map(|()| digest)
    }
}

impl Kept {
    fn in_the_file(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.file.as_ref().map_or(Ok(None), |(file, _)| file.read()?.get(key))
    }

    fn spill(&mut self) -> Result<()> {
        let (file, _) = match &self.file {
            Some(file) => file,
            None => {
                let folder = tempfile::tempdir()?;
                self.file.insert((Sqlite::open(&folder.path().join("replay.db"))?, folder))
            }
        };
        let mut transaction = file.write()?;
        transaction.apply(&self.recent)?;
        transaction.commit(Durability::Lazy)?;
        (self.recent, self.bytes) = Default::default();
        Ok(())
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Document>> {
        if scan.start >= scan.end {
            return Ok(Vec::new());
        }
        let mut range = self.recent.range::<String, _>(&scan.start..&scan.end);
        let (mut found, mut deleted) = (Writes::new(), 0);
        while found.len() - deleted < scan.limit
            && let Some((key, value)) = if scan.reverse { range.next_back() } else { range.next() }
        {
            deleted += usize::from(value.is_none());
            found.insert(key.clone(), value.clone());
        }
        if let Some((file, _)) = &self.file {
            for (key, value) in
                file.read()?.scan(&Scan { limit: scan.limit.saturating_add(deleted), ..scan.clone() })?
            {
                found.entry(key).or_insert(Some(value));
            }
        }
        let present = found.into_iter().filter_map(|(key, value)| Some((key, value?)));
        Ok(if scan.reverse { present.rev().take(scan.limit).collect() } else { present.take(scan.limit).collect() })
    }
}

fn blob_key(digest: &Digest) -> String {
    format!("{OWN}blob/{digest}")
}

fn entry_key(seq: u64) -> String {
    format!("{OWN}entry/{seq:020}")
}

impl Store for Scratch {
    fn read(&self) -> Result<Box<dyn View + '_>> {
        Ok(self.view())
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Open(self)))
    }

    fn key(&self) -> Option<&Key> {
        None
    }
}

impl View for Open<'_> {
    fn head(&self) -> Result<u64> {
        Ok(self.0.0.lock().head)
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Document>> {
        self.0.0.lock().scan(scan)
    }

    fn blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        self.0.get(&blob_key(digest))
    }

    fn digests(&self, after: &str, limit: usize) -> Result<Vec<Digest>> {
        let folder = format!("{OWN}blob/");
        let found = self.scan(&Scan::under(&folder, limit).after(&format!("{folder}{after}")))?;
        Ok(found.into_iter().map(|(mut key, _)| key.split_off(folder.len()).into()).collect())
    }

    /// Only those of calls that were outside, which are all that the call path looks back at.
    fn entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        let found = self.scan(&Scan::under(&format!("{OWN}entry/"), filter.limit).after(&entry_key(filter.after)))?;
        found.iter().map(|(key, entry)| decode(key, entry)).collect()
    }

    fn history(&self, after: u64, limit: usize) -> Result<Vec<(Entry, Writes)>> {
        Ok(self.0.0.lock().fresh.iter().filter(|(entry, _)| entry.seq > after).take(limit).cloned().collect())
    }

    fn now(&self) -> i64 {
        crate::real_time()
    }

    fn writes(&self, seq: u64) -> Result<Writes> {
        let found = self.history(seq.saturating_sub(1), 1)?.pop().filter(|(entry, _)| entry.seq == seq);
        Ok(found.unwrap_or_default().1)
    }

    /// With one thread, all work is free to be taken and stays its own.
    fn lease(&self, _: &str) -> Result<Option<Lease>> {
        Ok(self.0.0.lock().holder.clone().map(|holder| Lease { holder, until: 0 }))
    }
}

impl Transaction for Open<'_> {
    fn record(&mut self, entry: &Entry, writes: &Writes) -> Result<()> {
        if matches!(entry.status, Status::Sending | Status::Answered) {
            self.0.set(entry_key(entry.seq), Some(encode(entry)))?;
        }
        let mut kept = self.0.0.lock();
        kept.head = entry.seq;
        kept.fresh.push((entry.clone(), writes.clone()));
        Ok(())
    }

    fn apply(&mut self, writes: &Writes) -> Result<()> {
        writes.iter().try_for_each(|(key, value)| self.0.set(key.clone(), value.clone()))
    }

    fn forget(&mut self, seq: u64) -> Result<()> {
        self.0.0.lock().fresh.retain(|(entry, _)| entry.seq > seq);
        Ok(())
    }

    fn put_blob(&mut self, digest: &Digest, content: &[u8]) -> Result<()> {
        self.0.keep(digest, content).map(drop)
    }

    fn remove_blob(&mut self, digest: &Digest) -> Result<()> {
        self.0.set(blob_key(digest), None)
    }

    fn set_lease(&mut self, _: &str, lease: Option<&Lease>) -> Result<()> {
        if let Some(lease) = lease {
            self.0.0.lock().holder.get_or_insert_with(|| lease.holder.clone());
        }
        Ok(())
    }

    fn wake_by(&mut self, _: i64) -> Result<()> {
        Ok(())
    }

    fn sleep_until(&mut self, _: Option<i64>) -> Result<()> {
        Ok(())
    }

    fn commit(self: Box<Self>, _: Durability) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_reads_as_a_map_does_whether_its_documents_are_in_memory_or_not() {
        let (store, mut map, mut random) = (Scratch::new(), BTreeMap::new(), fastrand::Rng::with_seed(8));
        for round in 0..3_000 {
            let [key, start, end] = [(); 3].map(|()| format!("{:02}", random.u8(..60)));
            let value = random.bool().then(|| vec![random.u8(..)]);
            store.set(key.clone(), value.clone()).unwrap();
            map.insert(key, value);
            if round % 200 == 199 {
                store.0.lock().spill().unwrap();
            }
            assert_eq!(store.get(&start).unwrap(), map.get(&start).cloned().flatten());
            let scan = Scan { start, end, limit: random.usize(..8), reverse: random.bool() };
            let within = map.iter().filter(|(key, _)| scan.start <= **key && **key < scan.end);
            let mut expected: Vec<_> = within.filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect();
            if scan.reverse {
                expected.reverse();
            }
            expected.truncate(scan.limit);
            assert_eq!(store.view().scan(&scan).unwrap(), expected);
        }
    }
}
