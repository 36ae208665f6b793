//! Records in the store, and the indexes that keep a page's cost apart from the length of its list.
//!
//! A key that begins with `~` is derived from the records, and `stagehost env diff` leaves it out.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use stagehost_sdk::store::{self, Scan};

pub use crate::tables::{Tables, id_of, is_set};
use crate::{Error, Page, Paged, Result};

pub trait Record: Serialize + DeserializeOwned {
    /// Begins with its kind, as in `issues/0000000001/0000000042`.
    fn key(&self) -> String;

    /// Each index that it is in, with its place there. No other record may have the same place.
    fn places(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Rising,
    Falling,
}

/// A number as part of a key or a place, so that it sorts.
pub fn pad(number: u64) -> String {
    format!("{number:010}")
}

/// A name as part of a key or a place: in lower case, and with no `/` of its own.
pub fn part(name: &str) -> String {
    name.to_lowercase().replace('%', "%25").replace('/', "%2f")
}

/// The counter's next number, from 1.
pub fn next(counter: &str) -> Result<u64> {
    let number = last(counter)? + 1;
    raise(counter, number).map(|()| number)
}

/// Keeps a counter from giving out a number that a seed or an import has used.
pub fn raise(counter: &str, used: u64) -> Result<()> {
    Ok(store::put_json(&format!("~next/{counter}"), &used.max(last(counter)?))?)
}

fn last(counter: &str) -> Result<u64> {
    Ok(store::get_json(&format!("~next/{counter}"))?.unwrap_or(0))
}

pub fn load<R: Record>(key: &str) -> Result<Option<R>> {
    Ok(store::get_json(key)?)
}

/// Stores the record, and brings its indexes up to date.
pub fn save<R: Record>(record: &R) -> Result<()> {
    let key = record.key();
    reindex(&key, load::<R>(&key)?.map(|old| old.places()).unwrap_or_default(), record.places())?;
    Ok(store::put_json(&key, record)?)
}

pub fn remove<R: Record>(record: &R) -> Result<()> {
    let key = record.key();
    reindex(&key, load::<R>(&key)?.map(|old| old.places()).unwrap_or_default(), Vec::new())?;
    Ok(store::delete(&key)?)
}

fn reindex(key: &str, old: Vec<(String, String)>, new: Vec<(String, String)>) -> Result<()> {
    let mut growth: BTreeMap<&str, isize> = BTreeMap::new();
    for (index, place) in old.iter().filter(|it| !new.contains(it)) {
        store::delete(&format!("~in/{index}//{place}"))?;
        *growth.entry(index).or_default() -= 1;
    }
    for (index, place) in new.iter().filter(|it| !old.contains(it)) {
        store::put(&format!("~in/{index}//{place}"), key)?;
        *growth.entry(index).or_default() += 1;
    }
    for (index, growth) in growth.into_iter().filter(|(_, growth)| *growth != 0) {
        match count(index)?.saturating_add_signed(growth) {
            0 => store::delete(&format!("~count/{index}"))?,
            count => store::put_json(&format!("~count/{index}"), &count)?,
        }
    }
    Ok(())
}

/// How many records an index has.
pub fn count(index: &str) -> Result<usize> {
    Ok(store::get_json(&format!("~count/{index}"))?.unwrap_or(0))
}

/// The record at a place in an index, as a user is at its name.
pub fn find<R: Record>(index: &str, place: &str) -> Result<Option<R>> {
    store::get(&format!("~in/{index}//{place}"))?.map(|key| pointed_at(&key)).transpose()
}

/// The records whose keys start with `prefix`, which ends in `/`. They are read as they are needed.
pub fn under<R: Record>(prefix: &str, order: Order) -> impl Iterator<Item = Result<R>> + use<R> {
    documents(prefix, order, 32).map(|document| Ok(serde_json::from_slice(&document?)?))
}

/// The records of an index. They are read as they are needed, a store call each: to go through tens of thousands,
/// use `under`.
pub fn within<R: Record>(index: &str, order: Order) -> impl Iterator<Item = Result<R>> + use<R> {
    documents(&format!("~in/{index}//"), order, 32).map(|key| pointed_at(&key?))
}

/// As `within`, from the first record that comes after `place` in that order. Nothing before it is read.
pub fn after<R: Record>(index: &str, order: Order, place: &str) -> impl Iterator<Item = Result<R>> + use<R> {
    let range = match order {
        Order::Rising => (format!("~in/{index}//{place}\0"), format!("~in/{index}/0")),
        Order::Falling => (format!("~in/{index}//"), format!("~in/{index}//{place}")),
    };
    documents_between(range, order, 32).map(|key| pointed_at(&key?))
}

/// A page of an index. Only its own records are read.
pub fn page<R: Record>(index: &str, order: Order, page: Page) -> Result<Paged<R>> {
    let total = count(index)?;
    let keys = documents(&format!("~in/{index}//"), order, page.skip + page.size).skip(page.skip).take(page.size);
    let items = keys.map(|key| pointed_at(&key?)).collect::<Result<_>>()?;
    Ok(Paged { page, items, has_more: page.skip + page.size < total, total: Some(total) })
}

fn pointed_at<R: Record>(key: &[u8]) -> Result<R> {
    let key = String::from_utf8_lossy(key);
    load(&key)?.ok_or_else(|| Error::new(500, format!("An index names {key}, which is not there.")))
}

fn documents(prefix: &str, order: Order, first_batch: usize) -> impl Iterator<Item = Result<Vec<u8>>> + use<> {
    // `0` is the character after `/`.
    let end = format!("{}0", prefix.strip_suffix('/').unwrap_or(prefix));
    documents_between((prefix.to_owned(), end), order, first_batch)
}

fn documents_between(
    range: (String, String),
    order: Order,
    first_batch: usize,
) -> impl Iterator<Item = Result<Vec<u8>>> {
    const LARGEST_BATCH: usize = 2_000;
    let mut range = Some(range);
    let (mut batch, mut size) = (Vec::new().into_iter(), first_batch.clamp(1, LARGEST_BATCH));
    std::iter::from_fn(move || {
        if batch.len() == 0 {
            let (start, end) = range.take()?;
            let scan = Scan::range(&start, Some(&end));
            let found = match if order == Order::Falling { scan.reverse() } else { scan }.bytes(size as u32) {
                Ok(found) => found,
                Err(error) => return Some(Err(error.into())),
            };
            range = found.last().filter(|_| found.len() == size).map(|(last, _)| match order {
                Order::Rising => (format!("{last}\0"), end),
                Order::Falling => (start, last.clone()),
            });
            (batch, size) = (found.into_iter(), (size * 4).min(LARGEST_BATCH));
        }
        batch.next().map(|(_, document)| Ok(document))
    })
}
