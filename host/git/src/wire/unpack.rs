//! Reads a pushed pack as it arrives, within a budget that its deltas count against too.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::sync::Arc;

use flate2::bufread::ZlibDecoder;
use gix_hash::{Hasher, ObjectId};
use gix_pack::data::entry::Header;
use gix_pack::data::{Entry, header};

use super::delta::Delta;
use crate::objects::{check_size, identify};
use crate::{Error, Object, Repository, Result, SHA1, invalid};

pub const MAX_PACK_BYTES: u64 = 128 << 20;
/// A push is one commit, so all of it is in memory at once.
pub const MAX_UNPACKED_BYTES: usize = 256 << 20;
/// What even an empty object costs to hold and to store.
const OBJECT_OVERHEAD_BYTES: usize = 256;

/// They are as they came, and nothing about them has been checked.
pub(super) type Unpacked = HashMap<ObjectId, Arc<Object>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Offset(u64),
    Id(ObjectId),
}

#[derive(Default)]
struct Unpacking {
    objects: Unpacked,
    /// Each with its own offset.
    deltas: HashMap<Base, Vec<(u64, Vec<u8>)>>,
    /// Objects that deltas may be waiting for.
    bases: Vec<(Base, Arc<Object>)>,
    bytes: usize,
}

/// Counts and hashes what is taken from the pack.
struct Source<'a> {
    input: &'a mut dyn BufRead,
    offset: u64,
    hasher: Hasher,
}

impl Repository<'_> {
    pub(super) fn unpack(&self, input: &mut dyn BufRead) -> Result<Unpacked> {
        let mut source = Source { input, offset: 0, hasher: gix_hash::hasher(SHA1) };
        let mut unpacking = match self.read_entries(&mut source) {
            _ if source.offset > MAX_PACK_BYTES => return Err(too_large("A pack may have", MAX_PACK_BYTES as usize)),
            read => read?,
        };
        let mut checksum = [0; 20];
        source.input.read_exact(&mut checksum)?;
        if !source.hasher.try_finalize().is_ok_and(|own| own.as_bytes() == checksum) {
            return Err(invalid!("The pack's checksum is wrong. Push again."));
        }
        self.resolve_deltas(&mut unpacking)?;
        // A thin pack leaves out the bases that the repository has.
        for base in unpacking.deltas.keys().copied().collect::<Vec<_>>() {
            if let Base::Id(id) = base {
                unpacking.bases.extend(self.find(id)?.map(|object| (base, object)));
                self.resolve_deltas(&mut unpacking)?;
            }
        }
        if !unpacking.deltas.is_empty() {
            return Err(invalid!("The pack has a delta whose base is missing. Fetch, and push again."));
        }
        Ok(unpacking.objects)
    }

    fn read_entries(&self, source: &mut Source<'_>) -> Result<Unpacking> {
        let (mut start, mut unpacking) = ([0; header::SIZE], Unpacking::default());
        source.read_exact(&mut start)?;
        let (_, count) = header::decode(&start).map_err(|error| invalid!("This is no pack: {error}."))?;
        let mut inflater = ZlibDecoder::new(source);
        for _ in 0..count {
            self.check_time()?;
            let offset = inflater.get_ref().offset;
            let entry = Entry::from_read(inflater.get_mut(), offset, SHA1.len_in_bytes())?;
            let length = unpacking.reserve(entry.decompressed_size)?;
            let mut content = Vec::with_capacity(length);
            (&mut inflater).take(length as u64 + 1).read_to_end(&mut content)?;
            if content.len() != length {
                return Err(invalid!("An object of the pack is not as long as it says."));
            }
            inflater = ZlibDecoder::new(inflater.into_inner());
            let base = match (entry.header.as_kind(), entry.header) {
                (Some(kind), _) => {
                    unpacking.add(offset, Object::new(kind, content))?;
                    continue;
                }
                (_, Header::RefDelta { base_id }) => Some(Base::Id(base_id)),
                (_, Header::OfsDelta { base_distance }) => offset.checked_sub(base_distance).map(Base::Offset),
                _ => None,
            };
            let base = base.ok_or_else(|| invalid!("A delta's base is before the start of the pack."))?;
            unpacking.deltas.entry(base).or_default().push((offset, content));
        }
        Ok(unpacking)
    }

    fn resolve_deltas(&self, unpacking: &mut Unpacking) -> Result<()> {
        while let Some((base, object)) = unpacking.bases.pop() {
            for (offset, delta) in unpacking.deltas.remove(&base).unwrap_or_default() {
                self.check_time()?;
                let delta = Delta::parse(&delta)?;
                unpacking.reserve(delta.result_bytes)?;
                unpacking.add(offset, Object::new(object.kind, delta.apply(&object.content)?))?;
            }
        }
        Ok(())
    }
}

impl Unpacking {
    fn reserve(&mut self, bytes: u64) -> Result<usize> {
        let bytes = check_size(bytes)?;
        self.bytes += bytes + OBJECT_OVERHEAD_BYTES;
        if self.bytes > MAX_UNPACKED_BYTES {
            Err(too_large("A push may unpack to", MAX_UNPACKED_BYTES))
        } else {
            Ok(bytes)
        }
    }

    fn add(&mut self, offset: u64, object: Arc<Object>) -> Result<()> {
        let id = identify(object.kind, &object.content)?;
        self.bases.extend([Base::Offset(offset), Base::Id(id)].map(|base| (base, object.clone())));
        self.objects.insert(id, object);
        Ok(())
    }
}

fn too_large(what: &str, limit: usize) -> Error {
    let fix = "Push the history in parts, as with `git push origin main~500:refs/heads/main`";
    Error::TooLarge(format!("{what} {} MiB at most. {fix}.", limit >> 20))
}

impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.offset > MAX_PACK_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { self.input.fill_buf() }
    }

    fn consume(&mut self, count: usize) {
        if count > 0 {
            self.hasher.update(self.input.fill_buf().ok().and_then(|held| held.get(..count)).unwrap_or_default());
            self.input.consume(count);
            self.offset += count as u64;
        }
    }
}

impl Read for Source<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
