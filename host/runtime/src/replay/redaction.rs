//! Masks the values of named facts and fields in a recording, so that it can be shared and still replays.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};

use jiff::ToSpan;
use serde_json::{Value, json};
use stagehost_process::names;
use stagehost_sandbox::Scrubber;

use super::format::Line;
use super::lines::{Reader, Writer};
use super::masks::{Masks, SHORTEST_NUMBER};
use super::updating::Accepting;
use super::{Divergence, Replayer, unwritable};
use crate::{Error, Result};

const NAME: &str = "the recording";

/// The values to be masked, in the order in which they were met.
#[derive(Default)]
struct Found<'a> {
    names: &'a [String],
    /// As the recording spells them.
    met: BTreeSet<String>,
    values: Vec<Value>,
    texts: BTreeSet<String>,
}

impl Replayer {
    /// Writes `recording` with the values of `names` masked. If it would then take another course, nothing is
    /// written, and this tells where.
    pub fn redact(&self, recording: &File, names: &[String], out: &mut dyn Write) -> Result<Option<Divergence>> {
        let mut found = Found { names, ..Found::default() };
        let mut input = from_the_start(recording)?;
        let (mut reader, heading) = Reader::open(NAME, &mut input)?;
        while let Some(line) = reader.next()? {
            match line {
                Line::Step(step) => found.look_in(
                    &json!([step.arguments, step.request, step.answer, step.result, step.events, step.files]),
                    false,
                ),
                Line::Document { content, .. } | Line::File { content, .. } => found.look_in(&content, false),
                Line::Variables(variables) => found.look_in(&json!(variables), false),
                Line::Services(services) => found.look_in(&json!(services), false),
                _ => {}
            }
        }
        if let Some(name) = names.iter().find(|name| !found.met.iter().any(|met| names::same(met, name))) {
            return Err(Error::Setup(format!("No fact or field in the history is called \"{name}\". Check --redact.")));
        }

        let (masked, mut input) = (temporary()?, from_the_start(recording)?);
        let (mut reader, mut buffer) = (Reader::open(NAME, &mut input)?.0, BufWriter::new(&masked));
        let mut writer = Writer::start(&mut buffer, &heading, found.masks()?)?;
        while let Some(line) = reader.next()? {
            writer.write(&line)?;
        }
        buffer.flush().map_err(unwritable)?;

        // What was worked out from the real values is worked out again from their masks. That must not hide a
        // change to the project.
        if let Some(divergence) = self.replay(NAME, &mut from_the_start(recording)?)?.divergence {
            return Ok(Some(Divergence { why: format!("even unmasked, {}", divergence.why), ..divergence }));
        }
        let reworked = temporary()?;
        let mut buffer = BufWriter::new(&reworked);
        let verdict = self.play(NAME, &mut from_the_start(&masked)?, Some((Accepting::Values, &mut buffer)))?;
        buffer.flush().map_err(unwritable)?;
        if verdict.divergence.is_none() {
            std::io::copy(&mut from_the_start(&reworked)?, out).map_err(unwritable)?;
        }
        Ok(verdict.divergence)
    }
}

fn temporary() -> Result<File> {
    tempfile::tempfile().map_err(unwritable)
}

fn from_the_start(mut file: &File) -> Result<BufReader<&File>> {
    file.rewind().map(|()| BufReader::new(file)).map_err(unwritable)
}

impl Found<'_> {
    fn look_in(&mut self, value: &Value, is_named: bool) {
        match value {
            Value::String(text) if !is_named => {
                let inside = text.trim_start_matches('\u{feff}').trim_start();
                let inside = inside.starts_with(['{', '[']).then(|| serde_json::from_str(inside).ok()).flatten();
                inside.iter().for_each(|inside| self.look_in(inside, false));
            }
            Value::String(_) | Value::Number(_) if is_named => {
                let text = text_of(value);
                if text.contains(char::is_alphanumeric) && self.texts.insert(text) {
                    self.values.push(value.clone());
                }
            }
            Value::Array(items) => match &items[..] {
                // A header.
                [Value::String(name), value @ Value::String(_)] if self.is_named(name) => self.look_in(value, true),
                _ => items.iter().for_each(|item| self.look_in(item, is_named)),
            },
            Value::Object(fields) => {
                for (name, value) in fields {
                    let is_named = self.is_named(name) || is_named;
                    self.look_in(value, is_named);
                }
            }
            _ => {}
        }
    }

    fn is_named(&mut self, name: &str) -> bool {
        let is_named = self.names.iter().any(|named| names::same(named, name));
        self.met.extend(is_named.then(|| name.to_owned()));
        is_named
    }

    fn masks(&self) -> Result<Masks> {
        let (mut words, mut numbers, mut counts) = (BTreeMap::new(), BTreeMap::new(), HashMap::new());
        for text in self.values.iter().map(text_of) {
            let count = counts.entry(mask(&text, 0)).or_insert(0);
            // A mask is none of the real values, unless its shape leaves no choice.
            let free = (*count + 1..*count + 100).find(|count| !self.texts.contains(&mask(&text, *count)));
            *count = free.unwrap_or(*count + 1);
            let mask = mask(&text, *count);
            let number = text.parse::<serde_json::Number>().and(mask.parse::<serde_json::Number>()).ok();
            if number.is_none() || text.len() >= SHORTEST_NUMBER {
                words
                    .extend(Scrubber::spellings(&text).into_iter().zip(Scrubber::spellings(&mask).into_iter().cycle()));
            }
            let Some(number) = number else { continue };
            for (name, joint) in self.met.iter().flat_map(|name| [":", ": "].map(|joint| (name, joint))) {
                let field = |quote, value| format!("\"{name}\"{joint}{quote}{value}");
                words.extend(["", "\""].map(|quote| (field(quote, &text), field(quote, &mask))));
            }
            numbers.insert(text, number.into());
        }
        let mut masks = Masks::new(None, words)?;
        masks.numbers = (self.names.to_vec(), numbers);
        Ok(masks)
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// The `count`th mask with the shape of `text`, which is all that it tells of it. So it fits the same schema.
fn mask(text: &str, mut count: u32) -> String {
    if let Some((date, rest)) = text.split_at_checked(10).filter(|(date, _)| date.as_bytes()[4] == b'-')
        && date.parse::<jiff::civil::Date>().is_ok()
    {
        let date = jiff::civil::date(2000, 1, 1).saturating_add(i64::from(count % 2_000_000).days());
        return format!(
            "{date}{}",
            rest.replace(|letter: char| letter.is_numeric(), "0").replace(char::is_lowercase, "x")
        );
    }
    let first_digit = text.find(|letter: char| letter.is_ascii_digit());
    let mut take = |base: u32, start: u32| {
        let digit = (start + count % base) % base;
        count /= base;
        digit as u8
    };
    let letters = text.char_indices().rev().map(|(at, letter)| match letter {
        '0'..='9' if Some(at) == first_digit => char::from(b'1' + take(9, 0)),
        '0'..='9' => char::from(b'0' + take(10, 0)),
        _ if letter.is_uppercase() => char::from(b'A' + take(26, 23)),
        _ if letter.is_alphanumeric() => char::from(b'a' + take(26, 23)),
        other => other,
    });
    Vec::from_iter(letters).into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_keep_the_shape_of_a_value_and_differ_from_one_another() {
        assert_eq!(mask("Ann.Lee@example.com", 1), "Xxx.Xxx@xxxxxxx.xxy");
        assert_eq!([mask("$120.50", 2), mask("1984-07-21", 3)], ["$100.02", "2000-01-04"]);
        assert_eq!(BTreeSet::from_iter((0..2_000).map(|count| mask("Zoë 7", count))).len(), 2_000);
    }
}
