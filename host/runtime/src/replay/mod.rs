//! Recordings: an environment's history as text, and its replay against today's skills and connectors.
//!
//! A replay feeds each recorded entry to the one call path, on a throw-away store. What that journals is put into
//! the form of a recording again, and compared with the line that it came from.

mod content;
mod cues;
mod divergence;
mod format;
mod lines;
mod masks;
mod performing;
mod player;
mod record;
mod redaction;
mod replayer;
mod scratch;
mod seen;
mod setting;
mod start;
mod survey;
mod transcript;
mod updating;

pub(crate) use cues::Cues;
pub use divergence::{Difference, Divergence};
pub use record::{Extent, Recorded, record};
pub use replayer::{Replayer, Verdict};

use crate::Error;

fn unwritable(error: std::io::Error) -> Error {
    Error::Setup(format!("The recording cannot be written: {error}."))
}
