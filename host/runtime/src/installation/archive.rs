//! A backup's format: a line with its version, and then records. A record is a letter and two parts, each after its
//! length as four big-endian bytes. The last one holds the SHA-256 of all before it.

use std::io::{self, BufRead, Read, Write};

use sha2::{Digest, Sha256};

use crate::{Error, Result};

const HEADING: &str = "stagehost-backup ";
const VERSION: u32 = 1;

/// A store's key. What follows is that store's, up to the next.
pub(super) const STORE: u8 = b'S';
/// A key and a value that the next entry wrote, and a key that it deleted.
pub(super) const WRITE: u8 = b'W';
pub(super) const DELETION: u8 = b'X';
pub(super) const ENTRY: u8 = b'E';
pub(super) const DOCUMENT: u8 = b'D';
/// A digest and its content.
pub(super) const BLOB: u8 = b'B';
const END: u8 = b'Z';

pub(super) struct Record {
    pub letter: u8,
    pub name: Vec<u8>,
    pub content: Vec<u8>,
}

pub(super) struct Writer<'a> {
    out: &'a mut dyn Write,
    sum: Sha256,
}

pub(super) struct Reader<'a, R> {
    file: &'a str,
    input: R,
    sum: Sha256,
}

impl<'a> Writer<'a> {
    pub(super) fn start(out: &'a mut dyn Write) -> Result<Self> {
        writeln!(out, "{HEADING}{VERSION}").map_err(unwritable)?;
        Ok(Self { out, sum: Sha256::new() })
    }

    pub(super) fn record(&mut self, letter: u8, name: &[u8], content: &[u8]) -> Result<()> {
        // A database refuses a value long before its length stops fitting.
        let [name_length, content_length] = [name, content].map(|part| (part.len() as u32).to_be_bytes());
        let parts: [&[u8]; 5] = [&[letter], &name_length, name, &content_length, content];
        parts.iter().for_each(|part| self.sum.update(part));
        parts.iter().try_for_each(|part| self.out.write_all(part)).map_err(unwritable)
    }

    pub(super) fn end(mut self) -> Result<()> {
        let sum = self.sum.clone().finalize();
        self.record(END, &[], &sum)
    }
}

impl<'a, R: BufRead> Reader<'a, R> {
    pub(super) fn start(file: &'a str, mut input: R) -> Result<Self> {
        let mut line = Vec::new();
        (&mut input)
            .take(64)
            .read_until(b'\n', &mut line)
            .map_err(|error| Error::Setup(format!("{file}: {error}.")))?;
        match String::from_utf8_lossy(&line).strip_prefix(HEADING).and_then(|rest| rest.trim().parse::<u32>().ok()) {
            Some(VERSION) => Ok(Self { file, input, sum: Sha256::new() }),
            Some(found) if found > VERSION => {
                Err(stagehost_store::Error::TooNew { place: file.into(), found, known: VERSION }.into())
            }
            _ => Err(Error::Setup(format!(
                "{file} is not a backup. Give a file from `stagehost backup`, uncompressed. One from `stagehost env \
                 export` is read by `stagehost env import`."
            ))),
        }
    }

    /// `None` at the end, if all that came before is as it was written.
    pub(super) fn next(&mut self) -> Result<Option<Record>> {
        let sum = self.sum.clone();
        let record = self.record().map_err(|error| self.damaged(error))?;
        if record.letter != END {
            return Ok(Some(record));
        }
        let is_whole = record.name.is_empty() && record.content[..] == sum.finalize()[..];
        match is_whole && self.input.fill_buf().is_ok_and(<[u8]>::is_empty) {
            true => Ok(None),
            false => Err(self.damaged("its checksum does not match")),
        }
    }

    /// Reads it to its end, and gives its checksum.
    pub(super) fn verify(mut self) -> Result<Vec<u8>> {
        while self.next()?.is_some() {}
        Ok(self.sum.finalize().to_vec())
    }

    pub(super) fn damaged(&self, why: impl std::fmt::Display) -> Error {
        Error::Setup(format!("{} is damaged: {why}. Use another copy of it, or an earlier backup.", self.file))
    }

    fn record(&mut self) -> io::Result<Record> {
        Ok(Record { letter: self.bytes(1)?[0], name: self.part()?, content: self.part()? })
    }

    fn part(&mut self) -> io::Result<Vec<u8>> {
        let length = self.bytes(4)?.iter().fold(0, |length, byte| length << 8 | u64::from(*byte));
        self.bytes(length)
    }

    fn bytes(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if (&mut self.input).take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(io::Error::other("it is cut short"));
        }
        self.sum.update(&bytes);
        Ok(bytes)
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::Setup(format!("The backup cannot be written: {error}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_as_written_and_any_damage_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut part = || Vec::from_iter((0..random.usize(..9)).map(|_| random.u8(..)));
            let (records, mut bytes) = ([(); 3].map(|()| (part(), part())), Vec::new());
            let mut writer = Writer::start(&mut bytes).unwrap();
            records.iter().for_each(|(name, content)| writer.record(DOCUMENT, name, content).unwrap());
            writer.end().unwrap();
            let mut reader = Reader::start("file", &bytes[..]).unwrap();
            let read = std::iter::from_fn(|| reader.next().unwrap()).map(|record| (record.name, record.content));
            assert_eq!(Vec::from_iter(read), records);

            let place = random.usize(HEADING.len() + 2..bytes.len());
            match random.u8(..3) {
                0 => bytes.truncate(place),
                1 => bytes.push(0),
                _ => bytes[place] ^= random.u8(1..),
            }
            let error = Reader::start("file", &bytes[..]).and_then(Reader::verify).unwrap_err();
            assert!(error.to_string().contains("damaged"), "{error}");
        }
    }
}
