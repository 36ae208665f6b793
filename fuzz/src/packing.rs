//! Makes Git requests out of text that can be mutated: lengths, ids, compression and checksums are filled in.
//!
//! The lines before the first form feed become packet lines, and each later part an entry of the pack. `#N` stands for
//! the id of the Nth object in hexadecimal, and `%N` for its bytes. A request that starts with `!` is sent as it is.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix_hash::ObjectId;
use gix_pack::data::entry::Header;
use gix_pack::data::{Version, header};

const SHA1: gix_hash::Kind = gix_hash::Kind::Sha1;
const LONGEST_LINE: usize = 65_516;

/// The ids of its objects are added to `ids`.
pub fn request(input: &[u8], ids: &mut Vec<ObjectId>) -> Vec<u8> {
    if let Some(raw) = input.strip_prefix(b"!") {
        return raw.to_vec();
    }
    let parts: Vec<_> = input.split(|byte| *byte == b'\x0c').collect();
    let pack = if parts.len() > 1 { pack(&parts[1..], ids) } else { Vec::new() };
    let mut request = Vec::new();
    for line in parts[0].split(|byte| *byte == b'\n').map(|line| with_ids(line, ids)) {
        if !matches!(&line[..], b"0000" | b"0001") {
            write!(request, "{:04x}", line.len().min(LONGEST_LINE) + 4).unwrap();
        }
        request.extend(line.iter().take(LONGEST_LINE));
    }
    [request, pack].concat()
}

/// An entry's first letter is its kind. With any other, it is taken as it is.
fn pack(entries: &[&[u8]], ids: &mut Vec<ObjectId>) -> Vec<u8> {
    let mut pack = header::encode(Version::V2, entries.len() as u32).to_vec();
    let mut previous = 0;
    for entry in entries {
        let entry = with_ids(entry, ids);
        let base_distance = (pack.len() - std::mem::replace(&mut previous, pack.len())) as u64;
        let (header, content) = match &entry[..] {
            [b'b', content @ ..] => (Header::Blob, content),
            [b't', content @ ..] => (Header::Tree, content),
            [b'c', content @ ..] => (Header::Commit, content),
            [b'g', content @ ..] => (Header::Tag, content),
            [b'o', delta @ ..] => (Header::OfsDelta { base_distance }, delta),
            [b'r', rest @ ..] if rest.len() >= 20 => {
                (Header::RefDelta { base_id: ObjectId::from_bytes_or_panic(&rest[..20]) }, &rest[20..])
            }
            raw => {
                pack.extend(raw);
                continue;
            }
        };
        ids.extend(header.as_kind().and_then(|kind| gix_object::compute_hash(SHA1, kind, content).ok()));
        header.write_to(content.len() as u64, &mut pack).unwrap();
        let mut deflater = ZlibEncoder::new(&mut pack, Compression::none());
        deflater.write_all(content).and_then(|()| deflater.try_finish()).unwrap();
    }
    let mut hasher = gix_hash::hasher(SHA1);
    hasher.update(&pack);
    [&pack, hasher.try_finalize().unwrap().as_bytes()].concat()
}

fn with_ids(mut text: &[u8], ids: &[ObjectId]) -> Vec<u8> {
    let mut filled = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        let named = text.first().and_then(|digit| ids.get(char::from(*digit).to_digit(36)? as usize));
        match (byte, named) {
            (b'#', Some(id)) => write!(filled, "{id}").unwrap(),
            (b'%', Some(id)) => filled.extend(id.as_bytes()),
            _ => {
                filled.push(byte);
                continue;
            }
        }
        text = &text[1..];
    }
    filled
}

/// The pack in an answer, which has to be whole packet lines.
#[track_caller]
pub fn pack_in(mut answer: &[u8]) -> Vec<u8> {
    let mut pack = Vec::new();
    while !answer.is_empty() && !answer.starts_with(b"PACK") {
        let length = usize::from_str_radix(str::from_utf8(&answer[..4]).unwrap(), 16).unwrap();
        let line = answer.split_off(..length.max(4)).expect("a line is as long as it says");
        pack.extend(line[4..].strip_prefix(b"\x01").unwrap_or_default());
    }
    [&pack, answer].concat()
}
