//! What a stopped thread is about to do to a file, read from its system call.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Create,
    Write,
    Sync,
    /// Or link.
    Rename,
    Remove,
}

/// Which of a call's arguments say what.
#[derive(Clone, Copy)]
pub enum Shape {
    /// The descriptor.
    Open(Kind, usize),
    /// The path.
    Path(Kind, usize),
    /// A folder's descriptor, with the path after it.
    At(Kind, usize),
}

const WRITE: u64 = 1;
const OPEN: u64 = 2;
const WRITE_AT: u64 = 18;
const WRITE_PARTS: u64 = 20;
const OPEN_AT: u64 = 257;
const OPEN_AT_2: u64 = 437;

/// By their numbers on x86-64.
pub const WATCHED: &[(u64, Shape)] = &[
    (WRITE, Shape::Open(Kind::Write, 0)),
    (OPEN, Shape::Path(Kind::Create, 0)),
    (WRITE_AT, Shape::Open(Kind::Write, 0)),
    (WRITE_PARTS, Shape::Open(Kind::Write, 0)),
    (40, Shape::Open(Kind::Write, 0)),  // sendfile
    (74, Shape::Open(Kind::Sync, 0)),   // fsync
    (75, Shape::Open(Kind::Sync, 0)),   // fdatasync
    (77, Shape::Open(Kind::Write, 0)),  // ftruncate
    (82, Shape::Path(Kind::Rename, 1)), // rename
    (83, Shape::Path(Kind::Create, 0)), // mkdir
    (84, Shape::Path(Kind::Remove, 0)), // rmdir
    (86, Shape::Path(Kind::Rename, 1)), // link
    (87, Shape::Path(Kind::Remove, 0)), // unlink
    (OPEN_AT, Shape::At(Kind::Create, 0)),
    (258, Shape::At(Kind::Create, 0)),  // mkdirat
    (263, Shape::At(Kind::Remove, 0)),  // unlinkat
    (264, Shape::At(Kind::Rename, 2)),  // renameat
    (265, Shape::At(Kind::Rename, 2)),  // linkat
    (275, Shape::Open(Kind::Write, 2)), // splice
    (285, Shape::Open(Kind::Write, 0)), // fallocate
    (296, Shape::Open(Kind::Write, 0)), // pwritev
    (316, Shape::At(Kind::Rename, 2)),  // renameat2
    (326, Shape::Open(Kind::Write, 2)), // copy_file_range
    (OPEN_AT_2, Shape::At(Kind::Create, 0)),
];

pub struct Operation {
    pub kind: Kind,
    /// Of a rename, the new name. Of a pipe, as in `pipe:[12]`.
    pub path: PathBuf,
    thread: i32,
    number: u64,
    arguments: [u64; 6],
}

impl Operation {
    /// `None` if it will change nothing.
    pub fn read(thread: i32, number: u64, arguments: [u64; 6]) -> Option<Self> {
        const CREATES: u64 = 0o100;
        const CURRENT_FOLDER: i32 = -100;
        let mut operation = Self { kind: Kind::Write, path: PathBuf::new(), thread, number, arguments };
        let flags = match number {
            OPEN => arguments[1],
            OPEN_AT => arguments[2],
            OPEN_AT_2 => operation.word(arguments[2]),
            _ => CREATES,
        };
        (flags & CREATES != 0).then_some(())?;
        let file = |descriptor: i32| match descriptor {
            CURRENT_FOLDER => fs::read_link(format!("/proc/{thread}/cwd")).ok(),
            _ => fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok(),
        };
        let path = |folder: i32, address: u64| {
            let bytes = operation.memory(address, 4_096);
            Some(file(folder)?.join(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next()?)).components().collect())
        };
        (operation.kind, operation.path) = match WATCHED.iter().find(|(own, _)| *own == number)?.1 {
            Shape::Open(kind, place) => (kind, file(arguments[place] as i32)?),
            Shape::Path(kind, place) => (kind, path(CURRENT_FOLDER, arguments[place])?),
            Shape::At(kind, place) => (kind, path(arguments[place] as i32, arguments[place + 1])?),
        };
        match operation.kind {
            Kind::Create if operation.path.exists() || !operation.path.parent().is_some_and(Path::exists) => None,
            Kind::Remove if !operation.path.exists() => None,
            _ => Some(operation),
        }
    }

    /// The file that a sync is for, whatever it is called by now.
    pub fn descriptor(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", self.thread, self.arguments[0] as i32).into()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let [_, address, length, ..] = self.arguments;
        let part = |at: u64| self.memory(self.word(at), self.word(at + 8));
        match self.number {
            WRITE | WRITE_AT => self.memory(address, length),
            WRITE_PARTS => (0..length).flat_map(|place| part(address + 16 * place)).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it writes the header of a commit's last frame in SQLite's log. The frame's page comes next.
    pub fn ends_a_commit(&self) -> bool {
        self.number == WRITE_AT && self.arguments[2] == 24 && self.word(self.arguments[1]) >> 32 != 0
    }

    fn word(&self, address: u64) -> u64 {
        u64::from_le_bytes(self.memory(address, 8).try_into().unwrap_or_default())
    }

    /// As much of it as there is.
    fn memory(&self, address: u64, length: u64) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        let memory = File::open(format!("/proc/{}/mem", self.thread));
        let read = memory.and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.unwrap_or(0));
        bytes
    }
}
