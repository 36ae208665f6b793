//! The server's side of Git's smart HTTP protocol: versions 0 and 2 to fetch, and version 0 to push.
//!
//! Nothing here writes. A push is checked and staged, and its caller decides which refs move.

mod advertisement;
mod delta;
mod fetch;
mod lines;
mod pack;
mod push;
mod selection;
mod shallow;
mod unpack;

use std::io::{BufRead, BufReader, Read};

use stagehost_store::{Document, Scan, Store};

pub use push::{Push, Update};
pub use unpack::{MAX_PACK_BYTES, MAX_UNPACKED_BYTES};

use crate::{Error, Result, State};

const AGENT: &str = concat!("agent=stagehost/", env!("CARGO_PKG_VERSION"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Fetch,
    Push,
}

/// Of the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Zero,
    Two,
}

/// What is committed, to be read outside any call.
pub struct Committed<'a>(pub &'a dyn Store);

impl Service {
    /// As URLs and media types have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fetch => "git-upload-pack",
            Self::Push => "git-receive-pack",
        }
    }
}

impl Version {
    /// `asked` is the `Git-Protocol` header.
    pub fn for_client(asked: &str) -> Self {
        if asked.split(':').any(|parameter| parameter == "version=2") { Self::Two } else { Self::Zero }
    }
}

/// A request's body without its compression. Whoever reads it bounds how much it reads.
pub fn decoded<'a>(body: impl BufRead + 'a, is_gzip: bool) -> Box<dyn BufRead + 'a> {
    if is_gzip { Box::new(BufReader::new(flate2::bufread::GzDecoder::new(body))) } else { Box::new(body) }
}

/// Reads on after a refusal, since a client that is cut off while it sends does not show the reason.
fn discard(body: &mut dyn BufRead) {
    let _ = std::io::copy(&mut body.take(4 * MAX_PACK_BYTES), &mut std::io::sink());
}

impl State for Committed<'_> {
    fn object(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        self.get(key)
    }

    fn first_object(&mut self, scan: Scan) -> Result<Option<String>> {
        Ok(self.scan(scan)?.into_iter().next().map(|(key, _)| key))
    }

    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.read()?.get(key)?)
    }

    fn scan(&mut self, scan: Scan) -> Result<Vec<Document>> {
        Ok(self.0.read()?.scan(&scan)?)
    }

    fn put(&mut self, key: String, _: Option<Vec<u8>>) -> Result<()> {
        Err(Error::Denied(format!("Only a call may write {key}.")))
    }
}
