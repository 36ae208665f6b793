//! The component's cache, or in a unit test a map that stands in for it.

#[cfg(test)]
pub(super) use in_memory::{delete, get, put, scan};
#[cfg(not(test))]
pub(super) use in_the_host::{delete, get, put, scan};

/// Every document with `start <= key < end`.
pub(super) fn all(start: &str, end: &str) -> stagehost_sdk::Result<Vec<(String, Vec<u8>)>> {
    const PAGE: u32 = 4_000;
    let mut found = scan(start, end, PAGE)?;
    let mut page = found.len();
    while let Some((last, _)) = found.last().filter(|_| page == PAGE as usize) {
        let more = scan(&format!("{last}\0"), end, PAGE)?;
        page = more.len();
        found.extend(more);
    }
    Ok(found)
}

#[cfg(not(test))]
mod in_the_host {
    use stagehost_sdk::Result;
    use stagehost_sdk::store::{self, CACHE, Scan};

    pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
        store::get(&[CACHE, key].concat())
    }

    pub fn put(key: &str, value: &[u8]) -> Result<()> {
        store::put(&[CACHE, key].concat(), value)
    }

    pub fn delete(key: &str) -> Result<()> {
        store::delete(&[CACHE, key].concat())
    }

    pub fn scan(start: &str, end: &str, limit: u32) -> Result<Vec<(String, Vec<u8>)>> {
        let found = Scan::range(&[CACHE, start].concat(), Some(&[CACHE, end].concat())).bytes(limit)?;
        Ok(found.into_iter().map(|(mut key, value)| (key.split_off(CACHE.len()), value)).collect())
    }
}

#[cfg(test)]
mod in_memory {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    use stagehost_sdk::Result;

    thread_local!(static DOCUMENTS: RefCell<BTreeMap<String, Vec<u8>>> = RefCell::default());

    pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
        Ok(DOCUMENTS.with_borrow(|all| all.get(key).cloned()))
    }

    pub fn put(key: &str, value: &[u8]) -> Result<()> {
        DOCUMENTS.with_borrow_mut(|all| all.insert(key.into(), value.into()));
        Ok(())
    }

    pub fn delete(key: &str) -> Result<()> {
        DOCUMENTS.with_borrow_mut(|all| all.remove(key));
        Ok(())
    }

    pub fn scan(start: &str, end: &str, limit: u32) -> Result<Vec<(String, Vec<u8>)>> {
        let own = |(key, value): (&String, &Vec<u8>)| (key.clone(), value.clone());
        Ok(DOCUMENTS.with_borrow(|all| all.range(start.to_owned()..end.into()).take(limit as usize).map(own).collect()))
    }
}
