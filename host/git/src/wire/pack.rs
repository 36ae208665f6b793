//! Writes a pack, one object at a time and without deltas.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix_hash::ObjectId;
use gix_object::Kind;
use gix_pack::data::entry::Header;
use gix_pack::data::{Version, header};

use crate::{Error, Repository, Result, SHA1};

impl Repository<'_> {
    pub(super) fn write_pack(&self, objects: &[ObjectId], out: &mut dyn Write) -> Result<()> {
        let count =
            u32::try_from(objects.len()).map_err(|_| Error::TooLarge("No pack holds so many objects.".into()))?;
        let (mut hasher, mut deflater) = (gix_hash::hasher(SHA1), ZlibEncoder::new(Vec::new(), Compression::fast()));
        let mut send = |bytes: &[u8]| {
            hasher.update(bytes);
            out.write_all(bytes)
        };
        send(&header::encode(Version::V2, count))?;
        for &id in objects {
            let object = self.existing(id)?;
            let header = match object.kind {
                Kind::Blob => Header::Blob,
                Kind::Tree => Header::Tree,
                Kind::Commit => Header::Commit,
                Kind::Tag => Header::Tag,
            };
            header.write_to(object.content.len() as u64, deflater.get_mut())?;
            deflater.write_all(&object.content)?;
            send(&deflater.reset(Vec::new())?)?;
        }
        let checksum = hasher.try_finalize().map_err(|error| Error::Failed(error.to_string()))?;
        Ok(out.write_all(checksum.as_bytes())?)
    }
}
