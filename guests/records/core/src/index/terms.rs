//! The terms under which a record is found. A word is its own term, and every other begins with a sign.

use stagehost_sdk::files::mark;

use super::postings::Postings;
use crate::Record;
use crate::search::words::{Field, each_text, each_word};

/// Then the number of the file's part and its path. The weight is the file's mark.
pub(crate) const FILE: &str = "@";
pub(crate) const ID: &str = "=";
/// Then a part of an id between hyphens, in lower case.
pub(crate) const ID_PART: &str = "#";
/// Then the kind. The weight orders records by when they were created.
pub(crate) const KIND: &str = ":";
/// Log entries. The weight orders them by when they happened.
pub(crate) const EVENT: &str = ";";
pub(crate) const UNREADABLE: &str = "!";
/// The fields that lists are most often narrowed by. Any other is compared record by record.
const FACETS: [&str; 11] =
    ["actor", "assignee", "engaged_for", "event_type", "kind", "owner", "state", "subject", "tags", "target", "type"];
const LONGEST_FACET: usize = 200;

/// A word's weight has the record's length in its low bits, and then the times that the word is there.
const LENGTH_BITS: u32 = 7;
/// And far above those, the times that it is in the title.
const TITLE_BIT: u32 = 40;
/// Lengths are kept as powers of this.
const LENGTH_STEP: f32 = 1.125;
const BYTES_A_WORD: usize = 7;

/// What a word's weight says.
pub(crate) struct Occurrences {
    pub times: u32,
    pub is_in_the_title: bool,
    /// The record has about `LENGTH_STEP` to this power words.
    pub length: usize,
}

impl Occurrences {
    pub(crate) const LENGTHS: usize = 1 << LENGTH_BITS;

    pub(crate) fn of(weight: u64) -> Self {
        let length = weight as usize % Self::LENGTHS;
        Self { times: (weight >> LENGTH_BITS) as u32, is_in_the_title: weight >> TITLE_BIT > 0, length }
    }

    pub(crate) fn words_at(length: usize) -> f32 {
        LENGTH_STEP.powi(length as i32)
    }
}

/// `None` if records are not indexed by that field or value.
pub(crate) fn facet(field: &str, value: &str) -> Option<String> {
    (FACETS.contains(&field) && value.len() <= LONGEST_FACET)
        .then(|| format!("?{field}={}", value.to_ascii_lowercase()))
}

/// Gives the row that has been begun the terms of `record`.
pub(super) fn add(postings: &mut Postings, record: &Record) {
    let mut add = |sign: &str, name: &str, weight| postings.add(&[sign, name].concat(), weight, 0);
    // Records of the same time keep their order through edits and rebuilds.
    let order = |time: i64| ((time.max(0) as u64) << 10) | (mark(&record.id, &[]) % 1_021);
    add(ID, &record.id, 0);
    record.id.to_lowercase().split('-').for_each(|part| add(ID_PART, part, 0));
    add(KIND, &record.kind, order(record.created_ms()));
    if record.kind == "LogEntry" {
        add(EVENT, "", order(record.happened_ms()));
    }
    for field in FACETS {
        record.texts(field).into_iter().filter_map(|value| facet(field, value)).for_each(|term| add("", &term, 0));
    }
    let mut bytes = 0;
    each_text(record, &mut |_, text| bytes += text.len());
    let length = ((1 + bytes / BYTES_A_WORD) as f32).log(LENGTH_STEP).min(127.0) as u64;
    each_text(record, &mut |field, text| {
        let once = (1 << LENGTH_BITS) | (u64::from(field == Field::Title) << TITLE_BIT);
        each_word(text, &mut |word| postings.add(word, length, once));
    });
}
