//! Files in a `.tar.gz`.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use records_core::{Error, Result};
use stagehost_sdk::files;

const MAX_UNPACKED_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 10_000;

/// Paths, each with its content.
pub type Members = Vec<(String, Vec<u8>)>;

pub fn pack(members: &Members, now_ms: i64) -> Result<Vec<u8>> {
    if members.len() > MAX_FILES || members.iter().map(|it| it.1.len() as u64 + 2048).sum::<u64>() > MAX_UNPACKED_BYTES
    {
        return Err(Error::new(format!("The tarball would have {}. Put less in it.", too_much())));
    }
    let mut tarball = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    let packed = members.iter().try_for_each(|(path, content)| {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime((now_ms / 1000).try_into().unwrap_or_default());
        tarball.append_data(&mut header, path, content.as_slice())
    });
    packed
        .and_then(|()| tarball.into_inner()?.finish())
        .map_err(|error| Error::new(format!("No tarball was made: {error}.")))
}

/// The plain files in the tarball at `path`. A link in it is refused.
pub fn read(path: &str) -> Result<Members> {
    let packed = files::read(path)?.ok_or_else(|| Error::new(format!("There is no file {path}.")))?;
    unpack(&packed).map_err(|error| Error::new(format!("{path} is not a usable .tar.gz file: {error}.")))
}

fn unpack(packed: &[u8]) -> io::Result<Members> {
    let mut unpacked = Vec::new();
    GzDecoder::new(packed).take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut unpacked)?;
    if unpacked.len() as u64 > MAX_UNPACKED_BYTES {
        return Err(io::Error::other(format!("it has {}", too_much())));
    }
    let mut members = Members::new();
    for entry in tar::Archive::new(unpacked.as_slice()).entries()? {
        let (mut entry, mut content) = (entry?, Vec::new());
        let (path, kind) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        } else if !kind.is_file() {
            return Err(io::Error::other(format!("{path} in it is not a plain file")));
        } else if members.len() == MAX_FILES {
            return Err(io::Error::other(format!("it has {}", too_much())));
        }
        if entry.read_to_end(&mut content)? as u64 != entry.size() {
            return Err(io::Error::other(format!("{path} in it is cut short")));
        }
        members.push((path, content));
    }
    Ok(members)
}

fn too_much() -> String {
    format!("over {MAX_FILES} files or {} MiB", MAX_UNPACKED_BYTES >> 20)
}
