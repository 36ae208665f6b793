//! Numbered rows, and for each term the rows that have it.
//!
//! A call's new rows become one small segment, and segments of a like size are merged. So a write costs about the
//! same however many rows there are, and a look-up reads a few blocks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::segment::{Posting, Segment};
use super::{cache, damaged};
use crate::Result;

/// How many segments of a like size are merged into one.
const MERGED: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Postings {
    /// Oldest first.
    segments: Vec<Segment>,
    /// Rows that are gone, but still in a segment.
    removed: BTreeSet<u32>,
    next_row: u32,
    next_segment: u32,
    /// Rows from this one on are in no segment yet.
    first_fresh_row: u32,
    #[serde(skip)]
    fresh: HashMap<String, Fresh, FixedState>,
}

#[derive(Default)]
struct Fresh {
    list: Vec<u8>,
    /// Kept apart, since more may be added to its weight.
    last: Option<Posting>,
}

impl Postings {
    pub(crate) fn rows(&self) -> usize {
        let stored: u32 = self.segments.iter().map(|segment| segment.rows).sum();
        ((stored + self.next_row - self.first_fresh_row) as usize).saturating_sub(self.removed.len())
    }

    /// Begins a row, to which `add` then gives terms.
    pub(super) fn begin_row(&mut self) -> u32 {
        self.next_row += 1;
        self.next_row - 1
    }

    /// The term's weight is `base`, and `each` more for each time that the row is given it.
    pub(super) fn add(&mut self, term: &str, base: u64, each: u64) {
        let new = Posting { row: self.next_row - 1, weight: base + each };
        match self.fresh.get_mut(term) {
            Some(Fresh { last: Some(last), .. }) if last.row == new.row => last.weight += each,
            Some(fresh) => fresh.last.replace(new).into_iter().for_each(|last| last.append_to(&mut fresh.list)),
            None => drop(self.fresh.insert(term.to_owned(), Fresh { list: Vec::new(), last: Some(new) })),
        }
    }

    pub(super) fn remove_row(&mut self, row: u32) {
        self.removed.insert(row);
    }

    /// The rows that have `term`, lowest first.
    pub(crate) fn of(&self, term: &str) -> Result<Vec<Posting>> {
        let mut found = Vec::new();
        for segment in &self.segments {
            segment.find(term, false, &mut |_, list| found.extend(self.living(list, None)))?;
        }
        found.extend(self.fresh.get(term).into_iter().flat_map(|fresh| self.living(&fresh.list, fresh.last)));
        Ok(found)
    }

    /// Visits each row of each term that starts with `prefix`, with the rest of that term.
    pub(crate) fn under(&self, prefix: &str, visit: &mut dyn FnMut(&str, Posting)) -> Result<()> {
        let mut each = |term: &str, list: &[u8], last| {
            self.living(list, last).for_each(|posting| visit(&term[prefix.len()..], posting));
        };
        for segment in &self.segments {
            segment.find(prefix, true, &mut |term, list| each(term, list, None))?;
        }
        let fresh = self.fresh.iter().filter(|(term, _)| term.starts_with(prefix));
        fresh.for_each(|(term, fresh)| each(term, &fresh.list, fresh.last));
        Ok(())
    }

    fn living(&self, list: &[u8], last: Option<Posting>) -> impl Iterator<Item = Posting> {
        Posting::each_in(list).chain(last).filter(|posting| !self.removed.contains(&posting.row))
    }

    /// Stores the fresh rows' terms.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.first_fresh_row < self.next_row {
            let mut terms: Vec<_> = std::mem::take(&mut self.fresh).into_iter().collect();
            terms.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            for (_, fresh) in &mut terms {
                fresh.last.into_iter().for_each(|last| last.append_to(&mut fresh.list));
            }
            let segment = self.add_segment(self.first_fresh_row, self.next_row - self.first_fresh_row);
            segment.write(terms.iter().map(|(term, fresh)| (term.as_str(), fresh.list.as_slice())))?;
            self.first_fresh_row = self.next_row;
        }
        if self.removed.len() > 64 + self.rows() / 8 {
            return self.merge(0);
        }
        loop {
            let level = |segment: &Segment| segment.rows.max(1).ilog(MERGED as u32);
            let newest = self.segments.last().map_or(0, level);
            match self.segments.iter().rev().take_while(|segment| level(segment) <= newest).count() {
                ..MERGED => return Ok(()),
                alike => self.merge(self.segments.len() - alike)?,
            }
        }
    }

    fn merge(&mut self, first: usize) -> Result<()> {
        let (old, mut terms) = (self.segments.split_off(first), BTreeMap::<String, Vec<u8>>::new());
        for segment in &old {
            segment.find("", true, &mut |term, list| {
                let merged = terms.entry(term.to_owned()).or_default();
                self.living(list, None).for_each(|posting| posting.append_to(merged));
            })?;
            segment.delete()?;
        }
        let first_row = old.first().ok_or_else(damaged)?.first_row;
        let removed = self.removed.split_off(&first_row).len() as u32;
        let segment = self.add_segment(first_row, old.iter().map(|it| it.rows).sum::<u32>().saturating_sub(removed));
        segment.write(terms.iter().filter(|it| !it.1.is_empty()).map(|(term, list)| (term.as_str(), list.as_slice())))
    }

    fn add_segment(&mut self, first_row: u32, rows: u32) -> Segment {
        let segment = Segment { number: self.next_segment, first_row, rows };
        self.next_segment += 1;
        self.segments.push(segment);
        segment
    }

    /// Removes every segment from the cache, also those that this does not know of.
    pub(super) fn clear(&mut self) -> Result<()> {
        *self = Self::default();
        cache::all("terms/", "terms0")?.iter().try_for_each(|(key, _)| cache::delete(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_any_changes_it_finds_what_a_plain_list_has() {
        let mut random = fastrand::Rng::with_seed(3);
        let term = |random: &mut fastrand::Rng| format!("{}{}", "é".repeat(random.usize(..3) * 70), random.u8(..200));
        let (mut postings, mut plain) = (Postings::default(), BTreeSet::<(u32, String)>::new());
        for round in 0..400 {
            for _ in 0..if round % 150 == 0 { 300 } else { random.usize(..3) } {
                let row = postings.begin_row();
                for term in (0..8).map(|_| term(&mut random)) {
                    postings.add(&term, 0, 1);
                    plain.insert((row, term));
                }
            }
            if let Some((gone, _)) = plain.iter().nth(random.usize(..plain.len())).cloned() {
                postings.remove_row(gone);
                plain.retain(|(row, _)| *row != gone);
            }
            if random.bool() {
                postings.flush().unwrap();
                postings = serde_json::from_str(&serde_json::to_string(&postings).unwrap()).unwrap();
            }
            let (wanted, mut found) = (term(&mut random), BTreeSet::new());
            let rows: Vec<_> = postings.of(&wanted).unwrap().iter().map(|posting| posting.row).collect();
            assert_eq!(rows, plain.iter().filter(|it| it.1 == wanted).map(|it| it.0).collect::<Vec<_>>());
            postings.under(&wanted, &mut |rest, it| found.extend([(it.row, format!("{wanted}{rest}"))])).unwrap();
            assert_eq!(found, plain.iter().filter(|it| it.1.starts_with(&wanted)).cloned().collect());
            assert_eq!(postings.rows(), plain.iter().map(|it| it.0).collect::<BTreeSet<_>>().len());
            assert!(postings.segments.len() < 16);
        }
    }
}
