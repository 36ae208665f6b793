//! Terms with the rows that have them, sorted and packed into blocks. A segment is written once and never changed.
//!
//! A block is stored under its last term, so one short scan finds the block of any term.

use serde::{Deserialize, Serialize};

use super::{cache, damaged};
use crate::Result;

const BLOCK_BYTES: usize = 3_000;
/// A longer term does not end a block, since keys are limited.
const LONGEST_KEY: usize = 200;
const LAST_BLOCK: &str = "\u{10ffff}";

/// A row that has a term, and a number whose meaning depends on the term.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Posting {
    pub row: u32,
    pub weight: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Segment {
    pub number: u32,
    /// Its rows run from this one to the first of the next segment.
    pub first_row: u32,
    pub rows: u32,
}

impl Posting {
    pub(super) fn append_to(self, list: &mut Vec<u8>) {
        write_number(list, self.row.into());
        write_number(list, self.weight);
    }

    pub(super) fn each_in(mut list: &[u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Some(Self { row: read_number(&mut list)? as u32, weight: read_number(&mut list)? }))
    }
}

impl Segment {
    /// `terms` are sorted, and each has its packed postings.
    pub(super) fn write<'a>(self, terms: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<()> {
        let (mut block, mut last) = (Vec::new(), "");
        for (term, list) in terms {
            // A long list gets a block to itself, so that its neighbours stay cheap to read.
            if !block.is_empty() && block.len() + list.len() > BLOCK_BYTES && last.len() <= LONGEST_KEY {
                cache::put(&self.key(last), &std::mem::take(&mut block))?;
            }
            for part in [term.as_bytes(), list] {
                write_number(&mut block, part.len() as u64);
                block.extend_from_slice(part);
            }
            last = term;
        }
        cache::put(&self.key(LAST_BLOCK), &block)
    }

    /// Visits the term `wanted`, or each that starts with it, in order.
    pub(super) fn find(self, wanted: &str, is_a_prefix: bool, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        let (mut start, mut page) = (self.key(&wanted[..wanted.floor_char_boundary(LONGEST_KEY)]), 1);
        loop {
            let blocks = cache::scan(&start, &self.end(), page)?;
            for (key, block) in &blocks {
                let mut rest = block.as_slice();
                while !rest.is_empty() {
                    let (term, list) = read_part(&mut rest).zip(read_part(&mut rest)).ok_or_else(damaged)?;
                    if term == wanted.as_bytes() && !is_a_prefix {
                        visit(wanted, list);
                        return Ok(());
                    } else if is_a_prefix && term.starts_with(wanted.as_bytes()) {
                        visit(str::from_utf8(term).map_err(|_| damaged())?, list);
                    } else if term > wanted.as_bytes() {
                        return Ok(());
                    }
                }
                if key.ends_with(LAST_BLOCK) {
                    return Ok(());
                }
            }
            (start, page) = (format!("{}\0", blocks.last().ok_or_else(damaged)?.0), (page * 4).min(1_024));
        }
    }

    pub(super) fn delete(self) -> Result<()> {
        cache::all(&self.key(""), &self.end())?.iter().try_for_each(|(key, _)| cache::delete(key))
    }

    fn key(self, term: &str) -> String {
        format!("terms/{}/{term}", self.number)
    }

    /// `0` is the character after `/`.
    fn end(self) -> String {
        format!("terms/{}0", self.number)
    }
}

fn write_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number > 0x7f {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f).checked_shl(shift)?;
        shift += 7;
        if byte < 0x80 {
            return Some(number);
        }
    }
}

fn read_part<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_number(bytes)?;
    bytes.split_off(..length as usize)
}
