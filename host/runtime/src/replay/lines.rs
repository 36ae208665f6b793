//! Reads and writes a recording a line at a time.
//!
//! Each line ends in a check of its text and its number. So a line that was edited, added, dropped or moved is found
//! where it is, and an update changes only the lines that differ.

use std::io::{BufRead, Read, Write};

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use stagehost_process::Problem;
use stagehost_store::encode;

use super::format::{FORMAT, Heading, Line, Step, VERSION};
use super::masks::Masks;
use super::unwritable;
use crate::{Error, Result};

const MAX_LINE_BYTES: u64 = 512 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const RESTORE: &str = "Restore the file, or record it again. To accept new results, use `stagehost replay --update`.";

pub(super) struct Writer<'a> {
    out: &'a mut dyn Write,
    masks: Masks,
    number: usize,
}

pub(super) struct Reader<'a> {
    pub name: &'a str,
    /// Of the line that was read last.
    pub number: usize,
    input: &'a mut dyn BufRead,
    text: Vec<u8>,
    last_seq: u64,
    has_ended: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn start(out: &'a mut dyn Write, heading: &Heading, masks: Masks) -> Result<Self> {
        let mut writer = Self { out, masks, number: 0 };
        writer.emit(encode(heading)).map(|()| writer)
    }

    pub(super) fn write(&mut self, line: &Line) -> Result<()> {
        match line {
            Line::Step(step) => self.write_masked(step),
            other => self.write_masked(other),
        }
    }

    fn write_masked(&mut self, line: &impl Serialize) -> Result<()> {
        if self.masks.is_empty() {
            return self.emit(encode(line));
        }
        let mut value = serde_json::json!(line);
        self.masks.apply_to_line(&mut value);
        self.emit(encode(&value))
    }

    fn emit(&mut self, mut text: Vec<u8>) -> Result<()> {
        self.number += 1;
        text.pop();
        let ending = ending(self.number, &text);
        text.extend(ending.bytes().chain([b'\n']));
        self.out.write_all(&text).map_err(unwritable)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn open(name: &'a str, input: &'a mut dyn BufRead) -> Result<(Self, Heading)> {
        let mut reader = Self { name, number: 0, input, text: Vec::new(), last_seq: 0, has_ended: false };
        reader.read_line()?;
        // The version comes first, since a later one may have other checks.
        let heading: Value = serde_json::from_slice(&reader.text).unwrap_or_default();
        if !reader.text.starts_with(format!("{{\"format\":\"{FORMAT}\"").as_bytes()) && heading["format"] != FORMAT {
            return Err(reader.wrong("this is not a recording", "Name a file that `stagehost record` wrote."));
        }
        if let Some(version) = heading["version"].as_u64().filter(|version| *version > VERSION.into()) {
            let why = format!("the recording has version {version}, and this Stagehost reads up to {VERSION}");
            return Err(reader.wrong(why, "Upgrade Stagehost."));
        }
        reader.check()?;
        let heading = reader.parse()?;
        Ok((reader, heading))
    }

    /// `None` after the last line, which is given only if nothing follows it.
    pub(super) fn next(&mut self) -> Result<Option<Line>> {
        if self.has_ended {
            return Ok(None);
        }
        self.read_line()?;
        self.check()?;
        if self.text.starts_with(b"{\"seq\":") {
            let step = Step { line: self.number, ..self.parse()? };
            self.require_time(step.time)?;
            if !(self.last_seq + 1..u64::MAX / 4).contains(&step.seq) || step.took.unsigned_abs() > step.time as u64 {
                return Err(self.wrong("its seq or its time is out of order", RESTORE));
            }
            self.last_seq = step.seq;
            return Ok(Some(Line::Step(Box::new(step))));
        }
        let (line, number) = (self.parse()?, self.number);
        if let Line::Deploy(setting) = &line {
            self.require_time(setting.time)?;
        }
        self.has_ended = matches!(line, Line::End { .. });
        if self.has_ended {
            while self.read_line()? {
                if !self.text.is_empty() {
                    return Err(self.wrong("this comes after the recording's end", RESTORE));
                }
            }
            self.number = number;
        }
        Ok(Some(line))
    }

    pub(super) fn wrong(&self, why: impl Into<String>, fix: &str) -> Error {
        Problem::error(self.name, self.number, why, fix).into()
    }

    /// One that is left out reads as 0, which an update would write and no replay could read.
    fn require_time(&self, time: i64) -> Result<()> {
        if time == 0 { Err(self.wrong("it has no time", RESTORE)) } else { Ok(()) }
    }

    /// Drops a byte order mark and the line's end, which an editor or Git may have changed. Says if there was a line.
    fn read_line(&mut self) -> Result<bool> {
        self.number += 1;
        self.text.clear();
        let read = (&mut *self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.text);
        let bytes = read.map_err(|error| self.wrong(format!("it cannot be read: {error}"), "Name a recording."))?;
        if bytes as u64 == MAX_LINE_BYTES {
            return Err(self.wrong(format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20), RESTORE));
        }
        // A line that ends in the middle of a character has been cut, which its check tells.
        let is_broken = str::from_utf8(&self.text).is_err_and(|error| error.error_len().is_some());
        if is_broken || self.text.starts_with(b"{\0") {
            return Err(self.wrong("the text is not UTF-8", "Save the file as UTF-8, or restore it."));
        }
        self.text.truncate(self.text.trim_ascii_end().len());
        if self.number == 1 && self.text.starts_with(BYTE_ORDER_MARK) {
            self.text.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(bytes > 0)
    }

    /// Takes the check off the line.
    fn check(&mut self) -> Result<()> {
        let (text, found) = self.text.split_at(self.text.len().saturating_sub(ENDING_BYTES));
        let is_line = |number| found == ending(number, text).as_bytes();
        if is_line(self.number) {
            self.text.truncate(text.len());
            self.text.push(b'}');
            return Ok(());
        }
        let why = match (self.number.saturating_sub(NEARBY)..self.number + NEARBY).find(|number| is_line(*number)) {
            Some(number) => format!("this was line {number}, so lines have been added, dropped or moved"),
            None if !found.starts_with(b",\"check\"") && self.input.fill_buf().is_ok_and(<[u8]>::is_empty) => {
                "the recording is cut short here".to_owned()
            }
            None => "this line has been edited or moved, since its check is another".to_owned(),
        };
        Err(self.wrong(why, RESTORE))
    }

    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        let unreadable = |error| self.wrong(format!("this line cannot be read: {error}"), "Upgrade Stagehost.");
        serde_json::from_slice(&self.text).map_err(unreadable)
    }
}

const ENDING_BYTES: usize = r#","check":"01234567"}"#.len();
/// How far from its place a line is still known for what it was.
const NEARBY: usize = 10;

fn ending(number: usize, text: &[u8]) -> String {
    let sum = Sha256::new().chain_update((number as u64).to_be_bytes()).chain_update(text).finalize();
    format!(",\"check\":\"{:08x}\"}}", u32::from_be_bytes([sum[0], sum[1], sum[2], sum[3]]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(mut text: &[u8]) -> Result<usize> {
        let (mut reader, _) = Reader::open("a.jsonl", &mut text)?;
        while reader.next()?.is_some() {}
        Ok(reader.number)
    }

    #[test]
    fn a_line_without_its_time_is_refused() {
        for line in [r#"{"seq":1}"#, r#"{"deploy":{}}"#] {
            let (mut text, heading) = (Vec::new(), Heading { format: FORMAT.into(), version: 1, ..Heading::default() });
            Writer::start(&mut text, &heading, Masks::default()).unwrap().emit(line.into()).unwrap();
            let error = read_all(&text).unwrap_err().to_string();
            assert!(error.starts_with("a.jsonl:2: error: it has no time"), "{error}");
        }
    }

    #[test]
    fn any_damage_is_refused_with_its_line() {
        let (mut text, heading) = (Vec::new(), Heading { format: FORMAT.into(), version: 1, ..Heading::default() });
        let mut writer = Writer::start(&mut text, &heading, Masks::default()).unwrap();
        for seq in 1..20 {
            writer.write(&Line::Step(Box::new(Step { seq, time: 1, ..Step::default() }))).unwrap();
        }
        writer.write(&Line::End { pending: Vec::new() }).unwrap();
        assert_eq!(read_all(&text).unwrap(), 21);

        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2_000 {
            let (mut damaged, at) = (text.clone(), random.usize(..text.len() - 1));
            match random.u8(..3) {
                0 => damaged.truncate(at),
                1 => damaged[at] ^= 1 << random.u8(..7),
                _ => drop(damaged.remove(at)),
            }
            let line = text[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
            let lines = if text[at] == b'\n' { line..=line + 1 } else { line..=line };
            let error = read_all(&damaged).unwrap_err().to_string();
            assert!(lines.clone().any(|line| error.starts_with(&format!("a.jsonl:{line}:"))), "{lines:?}: {error}");
        }
    }
}
