//! Following a folder that people edit, without reading all of it on each call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Error, Result, host};

const PARTS: usize = 64;
const DIGITS: usize = 16;

/// Which files to follow. Links, and names that start with a dot, are always left out.
#[derive(Debug, Clone, Copy)]
pub struct Watch<'a> {
    /// The folder, with all that is under it.
    pub folder: &'a str,
    /// How their names end. If there are none, any will do.
    pub endings: &'a [&'a str],
    /// Paths from the folder that are left out.
    pub except: &'a [&'a str],
}

/// Stands for a set of files with their contents, in 1 KiB. Keep it in the store beside what you made of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks(String);

/// One of the 64 parts that files are spread over by [`part_of`].
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// From 0.
    pub number: usize,
    /// Every file that it has now, changed or not, with its [`mark`].
    pub files: Vec<(String, u64)>,
}

impl Watch<'_> {
    /// Whether it follows a path.
    pub fn covers(&self, path: &str) -> bool {
        let under = |folder: &str, path: &str| path.strip_prefix(folder)?.strip_prefix('/').map(str::to_owned);
        under(self.folder, path).is_some_and(|inside| {
            !inside.split('/').any(|name| name.starts_with('.'))
                && !self.except.iter().any(|left_out| *left_out == inside || under(left_out, &inside).is_some())
                && (self.endings.is_empty() || self.endings.iter().any(|ending| inside.ends_with(ending)))
        })
    }
}

impl Marks {
    /// Adds a file to the set, or takes out one that is in it.
    pub fn toggle(&mut self, path: &str, mark: u64) {
        self.change(part_of(path), |marks| marks ^ mark);
    }

    /// Takes out all the files of a part.
    pub fn clear(&mut self, part: usize) {
        self.change(part % PARTS, |_| 0);
    }

    fn change(&mut self, part: usize, change: impl FnOnce(u64) -> u64) {
        if self.0.len() != PARTS * DIGITS || !self.0.is_ascii() {
            self.0 = "0".repeat(PARTS * DIGITS);
        }
        let digits = part * DIGITS..(part + 1) * DIGITS;
        let new = change(u64::from_str_radix(&self.0[digits.clone()], 16).unwrap_or(0));
        self.0.replace_range(digits, &format!("{new:016x}"));
    }
}

/// The parts in which the files differ from `known`. It sees an edit at once, and this call's own writes too.
pub fn changes(watch: &Watch<'_>, known: &Marks) -> Result<Vec<Part>> {
    #[derive(Deserialize)]
    struct Told {
        part: usize,
        files: BTreeMap<String, String>,
    }
    let question = json!({ "endings": watch.endings, "except": watch.except, "known": known }).to_string();
    let told: Vec<Told> = serde_json::from_str(&host::files::changes(watch.folder, &question)?)?;
    let file = |(path, mark): (String, String)| {
        Ok((path, u64::from_str_radix(&mark, 16).map_err(|_| Error::new("The host gave a mark that is no number."))?))
    };
    let part =
        |told: Told| Ok(Part { number: told.part, files: told.files.into_iter().map(file).collect::<Result<_>>()? });
    told.into_iter().map(part).collect()
}

/// What stands for a file with this content: the 64-bit FNV-1a hash of the content, a zero byte and the path.
pub fn mark(path: &str, content: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for bytes in [content, &[0], path.as_bytes()] {
        for &byte in bytes {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
    hash
}

/// The part that a path belongs to.
pub fn part_of(path: &str) -> usize {
    (mark(path, &[]) >> 32) as usize % PARTS
}
