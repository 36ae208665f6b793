//! An environment as a file: one JSON object a line, in an order and an encoding that never vary.

use std::io::{BufRead, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use stagehost_process::Problem;
use stagehost_store::{Digest, View, encode};

use super::contents;
use super::scrutiny::Scrutiny;
use super::sink::Sink;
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

/// A document, a blob, or the last line, by which a damaged file is told from a whole one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blob: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    /// How many lines there were before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<VirtualClock>,
    /// Of the lines before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Digest>,
}

pub(super) fn write(view: &dyn View, out: &mut dyn Write) -> Result<()> {
    let failed = |error| Error::Setup(format!("The image cannot be written: {error}."));
    let mut emit = |line: &[u8]| out.write_all(line).and_then(|()| out.write_all(b"\n")).map_err(failed);
    let (mut lines, mut sum) = (0, Sha256::new());
    let mut write = |line: Vec<u8>| {
        lines += 1;
        sum.update(&line);
        sum.update(b"\n");
        emit(&line)
    };
    write(encode(&Heading { format: FORMAT.into(), version: VERSION }))?;
    let document = |key, value| write(encode(&Line { key: Some(key), ..Line::holding(value) }));
    let (conditions, pinned) = contents::carry(contents::current(view), document)?;
    for digest in pinned {
        write(encode(&Line { blob: Some(digest.clone()), ..Line::holding(view.known_blob(&digest)?) }))?;
    }
    emit(&encode(&Line { end: Some(lines), sha256: Some(sum.into()), clock: conditions.clock, ..Line::default() }))
}

pub(super) fn read(file: &str, mut input: impl BufRead, sink: &mut Sink<'_>, conditions: Conditions) -> Result<()> {
    let (mut scrutiny, mut sum, mut has_ended) = (Scrutiny::default(), Sha256::new(), false);
    for number in 1.. {
        let wrong = |why: String| Error::from(Problem::error(file, number, why, "Export it again."));
        let Some(text) = next_line(&mut input).map_err(wrong)? else {
            return if has_ended { Ok(()) } else { Err(wrong("it is cut short".into())) };
        };
        if has_ended {
            text.trim().is_empty().then_some(()).ok_or_else(|| wrong("this comes after the image's end".into()))?;
            continue;
        }
        let unreadable =
            |error: serde_json::Error| wrong(if error.is_eof() { "it is cut short".into() } else { error.to_string() });
        if number == 1 {
            let Heading { format, version } = serde_json::from_str(&text).map_err(unreadable)?;
            if format != FORMAT || version != VERSION {
                let why = format!("it is {format} of version {version}, and this Stagehost reads version {VERSION}");
                return Err(Problem::error(file, 1, why, "Upgrade Stagehost.").into());
            }
        } else {
            let mut line: Line = serde_json::from_str(&text).map_err(unreadable)?;
            match (line.content().map_err(wrong)?, line) {
                (Some(value), Line { key: Some(key), blob: None, end: None, .. }) => {
                    let value = scrutiny.document(&key, value).map_err(wrong)?;
                    sink.put(key, value)?;
                }
                (Some(content), Line { key: None, blob: Some(digest), end: None, .. }) => {
                    scrutiny.blob(&digest, &content).map_err(wrong)?;
                    sink.put_blob(&content)?;
                }
                (None, Line { key: None, blob: None, end: Some(lines), sha256, clock, .. }) => {
                    if lines != number as u64 - 1 {
                        return Err(wrong("lines above have been added or lost".into()));
                    } else if sha256 != Some(sum.clone().into()) {
                        return Err(wrong("a line above has been changed: their checksum is another".into()));
                    }
                    scrutiny.end(clock).map_err(wrong)?;
                    sink.put(keys::CONDITIONS.to_owned(), encode(&Conditions { clock, ..conditions.clone() }))?;
                    has_ended = true;
                }
                _ => return Err(wrong("this is no line of an image".into())),
            }
        }
        sum.update(&text);
        sum.update(b"\n");
    }
    Ok(())
}

/// Without a byte order mark and its line end, which an editor or Git may have changed.
fn next_line(input: &mut impl BufRead) -> Result<Option<String>, String> {
    let mut text = String::new();
    match input.take(MAX_LINE_BYTES).read_line(&mut text).map_err(|error| error.to_string())? as u64 {
        0 => Ok(None),
        MAX_LINE_BYTES => Err(format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20)),
        _ => Ok(Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())),
    }
}

impl Line {
    fn content(&mut self) -> Result<Option<Vec<u8>>, String> {
        match (self.text.take(), self.base64.take()) {
            (Some(_), Some(_)) => Err("it has both text and base64".into()),
            (None, Some(encoded)) => {
                BASE64.decode(encoded).map(Some).map_err(|it| format!("its base64 is wrong: {it}"))
            }
            (text, None) => Ok(text.map(String::into_bytes)),
        }
    }

    fn holding(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self { text: Some(text), ..Self::default() },
            Err(other) => Self { base64: Some(BASE64.encode(other.as_bytes())), ..Self::default() },
        }
    }
}
