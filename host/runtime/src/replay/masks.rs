//! Replaces text wherever it occurs in a recording's lines, so that they still agree with one another.

use std::borrow::Cow;
use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::{Map, Value};
use stagehost_process::names;
use stagehost_sandbox::Scrubber;

use super::content;
use crate::{Error, Result};

/// The fields of a line that hold the names of things, and no data.
const OF_THE_LINE: [&str; 8] = ["time", "origin", "tool", "status", "slice", "then", "seed", "deploy"];
const OF_AN_EVENT: [&str; 2] = ["type", "source"];
const OF_ANYTHING: [&str; 2] = ["sliceId", "sliceName"];
/// A shorter number means too many things to be replaced anywhere but under its own name.
pub(super) const SHORTEST_NUMBER: usize = 5;

#[derive(Default)]
pub(super) struct Masks {
    secrets: Option<Scrubber>,
    words: Option<(AhoCorasick, Vec<String>)>,
    /// The fields that are redacted, and what their numbers become.
    pub numbers: (Vec<String>, BTreeMap<String, Value>),
}

impl Masks {
    pub(super) fn new(secrets: Option<Scrubber>, words: BTreeMap<String, String>) -> Result<Self> {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(words.keys());
        let finder = finder.map_err(|error| Error::Setup(format!("There is too much to mask: {error}.")))?;
        let words = (!words.is_empty()).then(|| (finder, words.into_values().collect()));
        Ok(Self { secrets, words, numbers: Default::default() })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.secrets.is_none() && self.words.is_none()
    }

    pub(super) fn apply_to_line(&self, line: &mut Value) {
        for (name, value) in line.as_object_mut().into_iter().flatten() {
            match value {
                Value::Array(events) if name == "events" => {
                    for (name, value) in events.iter_mut().filter_map(Value::as_object_mut).flatten() {
                        self.apply(value, !OF_AN_EVENT.contains(&name.as_str()), false);
                    }
                }
                _ if ["seq", "continues", "took"].contains(&name.as_str()) => {}
                _ => self.apply(value, !OF_THE_LINE.contains(&name.as_str()), false),
            }
        }
    }

    /// Secrets go wherever they are, and words only if it `is_data`.
    fn apply(&self, value: &mut Value, is_data: bool, is_named: bool) {
        match value {
            Value::String(text) => self.mask_text(text, is_data),
            Value::Number(number) => {
                let digits = number.to_string();
                let mask = self.numbers.1.get(&digits).filter(|_| is_named || digits.len() >= SHORTEST_NUMBER);
                mask.into_iter().for_each(|mask| *value = mask.clone());
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item, is_data, is_named)),
            Value::Object(fields) if fields.len() == 1 && fields.contains_key("base64") => {
                let bytes = content::bytes(value).ok().flatten().unwrap_or_default();
                match self.mask(&bytes, is_data) {
                    Cow::Owned(masked) => *value = content::of(Some(&masked)),
                    Cow::Borrowed(_) => self.apply(&mut value["base64"], is_data, is_named),
                }
            }
            Value::Object(fields) => self.apply_to_fields(fields, is_data, is_named),
            _ => {}
        }
    }

    fn apply_to_fields(&self, fields: &mut Map<String, Value>, is_data: bool, is_named: bool) {
        for (mut name, mut value) in std::mem::take(fields) {
            let is_named = is_named || self.numbers.0.iter().any(|named| names::same(named, &name));
            self.apply(&mut value, is_data && !OF_ANYTHING.contains(&name.as_str()), is_named);
            let is_a_plain_name = name.chars().all(|letter| letter.is_ascii_alphabetic() || "-_".contains(letter));
            self.mask_text(&mut name, is_data && !is_a_plain_name);
            fields.insert(name, value);
        }
    }

    fn mask_text(&self, text: &mut String, is_data: bool) {
        if let Cow::Owned(masked) = self.mask(text.as_bytes(), is_data) {
            *text = String::from_utf8_lossy(&masked).into_owned();
        }
    }

    fn mask<'a>(&self, bytes: &'a [u8], is_data: bool) -> Cow<'a, [u8]> {
        let bytes = self.secrets.as_ref().map_or(Cow::Borrowed(bytes), |secrets| secrets.scrub(bytes));
        let Some((finder, masks)) = self.words.as_ref().filter(|_| is_data) else { return bytes };
        let (mut masked, mut from) = (Vec::new(), 0);
        for found in finder.find_iter(&*bytes).filter(|found| stands_alone(&bytes, found.start(), found.end())) {
            masked.extend(&bytes[from..found.start()]);
            masked.extend(masks[found.pattern().as_usize()].bytes());
            from = found.end();
        }
        if from == 0 { bytes } else { Cow::Owned([&masked, &bytes[from..]].concat()) }
    }
}

/// Whether it is no mere part of a longer word or number. What follows `\n` or `%20` starts a word too.
fn stands_alone(bytes: &[u8], start: usize, end: usize) -> bool {
    let is_joined =
        |at: usize| at > 0 && bytes.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let follows_an_escape = matches!(bytes[..start], [.., b'\\', _] | [.., b'%', _, _]);
    (!is_joined(start) || follows_an_escape) && !is_joined(end)
}
