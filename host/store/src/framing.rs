//! An entry's writes as one value: for each, its key and then its value, both after their length as four
//! big-endian bytes. A deletion has the greatest length, and no value.

use crate::{Entry, Error, Result, Writes, decode};

const DELETED: u32 = u32::MAX;

pub(crate) fn pack(writes: &Writes) -> Vec<u8> {
    let mut packed = Vec::new();
    for (key, value) in writes {
        for part in [Some(key.as_bytes()), value.as_deref()] {
            // A database refuses a value long before its length stops fitting.
            packed.extend(part.map_or(DELETED, |bytes| bytes.len() as u32).to_be_bytes());
            packed.extend(part.unwrap_or_default());
        }
    }
    packed
}

pub(crate) fn unpack(seq: u64, packed: &[u8]) -> Result<Writes> {
    take_all(packed).ok_or_else(|| Error::corrupt(format!("entry {seq}"), "it is cut short"))
}

pub(crate) fn with_writes(entry: &[u8], packed: &[u8]) -> Result<(Entry, Writes)> {
    let entry: Entry = decode("journal entry", entry)?;
    unpack(entry.seq, packed).map(|writes| (entry, writes))
}

fn take_all(mut packed: &[u8]) -> Option<Writes> {
    let mut writes = Writes::new();
    while !packed.is_empty() {
        let key = String::from_utf8(take_part(&mut packed)??).ok()?;
        writes.insert(key, take_part(&mut packed)?);
    }
    Some(writes)
}

fn take_part(packed: &mut &[u8]) -> Option<Option<Vec<u8>>> {
    let length = u32::from_be_bytes(packed.split_off(..4)?.try_into().ok()?);
    if length == DELETED {
        return Some(None);
    }
    Some(Some(packed.split_off(..length as usize)?.to_vec()))
}
