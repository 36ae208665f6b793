//! Packet lines, in and out.

use std::io::{self, BufRead, BufWriter, Write};

use gix_object::bstr::ByteSlice;
use gix_packetline::blocking_io::encode;
use gix_packetline::decode::{PacketLineOrWantedSize, hex_prefix};
use gix_packetline::{Channel, PacketLineRef};

use crate::{Error, Result, invalid};

/// All the lines of one request, without its pack.
const MAX_REQUEST_BYTES: usize = 16 << 20;
const MAX_BAND_BYTES: usize = 65_515;
const MAX_MESSAGE_BYTES: usize = 2_000;

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    Text(String),
    Flush,
    Delimiter,
    /// Of the request.
    End,
}

pub(super) struct Lines<'a> {
    input: &'a mut dyn BufRead,
    bytes: usize,
}

/// Sends each write as data on the first of the side bands.
struct Band<'a>(&'a mut dyn Write);

impl<'a> Lines<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead) -> Self {
        Self { input, bytes: 0 }
    }

    pub(super) fn next(&mut self) -> Result<Line> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(Line::End);
        }
        let mut prefix = [0; 4];
        self.input.read_exact(&mut prefix)?;
        let length = match hex_prefix(&prefix) {
            Ok(PacketLineOrWantedSize::Wanted(length)) => usize::from(length),
            Ok(PacketLineOrWantedSize::Line(PacketLineRef::Flush)) => return Ok(Line::Flush),
            Ok(PacketLineOrWantedSize::Line(PacketLineRef::Delimiter)) => return Ok(Line::Delimiter),
            _ => return Err(invalid!("{:?} does not begin a packet line.", prefix.as_bstr())),
        };
        self.bytes += length;
        if self.bytes > MAX_REQUEST_BYTES {
            let limit = MAX_REQUEST_BYTES >> 20;
            return Err(Error::TooLarge(format!(
                "A request's lines may have {limit} MiB. Ask for fewer refs at once."
            )));
        }
        let mut line = vec![0; length];
        self.input.read_exact(&mut line)?;
        line.pop_if(|byte| *byte == b'\n');
        let line =
            String::from_utf8(line).map_err(|error| invalid!("{:?} is not UTF-8.", error.as_bytes().as_bstr()))?;
        Ok(Line::Text(line))
    }
}

pub(super) fn say(out: &mut dyn Write, line: impl AsRef<str>) -> io::Result<()> {
    encode::text_to_write(line.as_ref().as_bytes(), out).map(drop)
}

pub(super) fn flush(out: &mut dyn Write) -> io::Result<()> {
    encode::flush_to_write(out).map(drop)
}

pub(super) fn delimit(out: &mut dyn Write) -> io::Result<()> {
    encode::delim_to_write(out).map(drop)
}

/// A reason as one short line, which cannot drive the user's terminal.
pub(super) fn one_line(reason: impl ToString) -> String {
    let reason = reason.to_string();
    reason[..reason.floor_char_boundary(MAX_MESSAGE_BYTES)].replace(char::is_control, " ")
}

/// Sends what `write` writes: in side bands if the client reads them, which can also carry its failure.
pub(super) fn in_bands(
    out: &mut dyn Write,
    has_bands: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if !has_bands {
        return write(out);
    }
    let mut band = BufWriter::with_capacity(MAX_BAND_BYTES, Band(out));
    let written = write(&mut band).and_then(|()| Ok(band.flush()?));
    drop(band);
    if let Err(error) = &written {
        encode::band_to_write(Channel::Error, one_line(error).as_bytes(), &mut *out)?;
    }
    flush(out)?;
    written
}

impl Write for Band<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let data = &data[..data.len().min(MAX_BAND_BYTES)];
        encode::band_to_write(Channel::Data, data, &mut self.0).map(|_| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
