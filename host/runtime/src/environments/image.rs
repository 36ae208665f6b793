//! An environment as a file: one JSON object a line, in an order and an encoding that never vary.

use std::io::{BufRead, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use stagehost_store::{Digest, View, encode};

use super::contents::{self, is_carried};
use super::files::Sink;
use crate::conditions::{Conditions, VirtualClock};
use crate::state::keys;
use crate::{Error, Result};

pub(super) const FORMAT: &str = "stagehost-environment";
const VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

/// A document, a blob, or the last line, by which a file that was cut short is told from a whole one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blob: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<VirtualClock>,
    /// How many documents and blobs there were.
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<u64>,
}

pub(super) fn write(view: &dyn View, out: &mut dyn Write) -> Result<()> {
    let failed = |error| Error::Setup(format!("The image cannot be written: {error}."));
    let mut write = |line: Vec<u8>| out.write_all(&line).and_then(|()| out.write_all(b"\n")).map_err(failed);
    write(encode(&Heading { format: FORMAT.into(), version: VERSION }))?;
    let mut count = 0;
    let (conditions, pinned) = contents::carry(contents::current(view), |key, value| {
        count += 1;
        write(encode(&Line { key: Some(key), ..Line::holding(value) }))
    })?;
    for digest in pinned {
        count += 1;
        write(encode(&Line { blob: Some(digest.clone()), ..Line::holding(view.known_blob(&digest)?) }))?;
    }
    write(encode(&Line { end: Some(count), clock: conditions.clock, ..Line::default() }))
}

pub(super) fn read(file: &str, mut input: impl BufRead, sink: &mut Sink<'_>, conditions: Conditions) -> Result<()> {
    let mut text = String::new();
    for number in 1.. {
        let wrong = |why: String| Error::Setup(format!("{file}:{number}: error: {why}\n  fix: Export it again."));
        text.clear();
        (&mut input).take(MAX_LINE_BYTES).read_line(&mut text).map_err(|error| wrong(error.to_string()))?;
        let unreadable =
            |error: serde_json::Error| wrong(if error.is_eof() { "it is cut short".into() } else { error.to_string() });
        if number == 1 {
            let Heading { version, .. } =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(unreadable)?;
            if version > VERSION {
                return Err(Error::Setup(format!(
                    "{file} has format version {version}, and this Stagehost reads up to {VERSION}. Upgrade Stagehost."
                )));
            }
            continue;
        }
        let line: Line = serde_json::from_str(&text).map_err(unreadable)?;
        let decoded =
            line.base64.map(|encoded| BASE64.decode(encoded)).transpose().map_err(|it| wrong(it.to_string()))?;
        match (line.key, line.blob, line.text.map(String::into_bytes).or(decoded), line.end) {
            (Some(key), None, Some(value), None) if is_carried(&key) => {
                let one: contents::Documents<'_> = Box::new(std::iter::once(Ok((key, value))));
                contents::carry(one, |key, value| sink.put(key, value)).map_err(|error| wrong(error.to_string()))?;
            }
            (None, Some(digest), Some(value), None) if Digest::of(&value) == digest => sink.put_blob(&value)?,
            (None, None, None, Some(count)) if count == number - 2 => {
                return sink.put(keys::CONDITIONS.to_owned(), encode(&Conditions { clock: line.clock, ..conditions }));
            }
            (None, None, None, Some(_)) => return Err(wrong("lines have been added or lost".into())),
            _ => return Err(wrong("this is no line of an image".into())),
        }
    }
    Ok(())
}

impl Line {
    fn holding(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self { text: Some(text), ..Self::default() },
            Err(other) => Self { base64: Some(BASE64.encode(other.as_bytes())), ..Self::default() },
        }
    }
}
