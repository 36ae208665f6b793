//! The project's folder, as far as components reach it. The files are the authority, because people edit them.

mod changes;
mod direct;
mod place;
mod reserved;
mod staging;
mod survey;
mod watcher;

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use stagehost_store::Store;

pub(crate) use changes::{Overlay, Question};
pub(crate) use direct::Position;
pub(crate) use place::Place;
pub(crate) use reserved::Access;
pub use reserved::Reserved;
pub(crate) use staging::FileChange;
pub use staging::{Staged, store_error_in};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
pub(crate) const MAX_FOLDER_ENTRIES: usize = 100_000;
const STAGED_SUFFIX: &str = ".stagehost-staged";

#[derive(Debug, Default)]
pub struct Folder {
    project: PathBuf,
    /// Held by whichever thread or process is changing files.
    lock: PathBuf,
    reserved: Reserved,
    /// With their links resolved once, since every read is checked against them.
    private: Vec<PathBuf>,
    surveys: changes::Surveys,
    is_fixed: bool,
}

impl Folder {
    pub fn new(project: &Path, lock: PathBuf, reserved: Reserved) -> Self {
        let private = reserved.really_private(project);
        Self { project: project.to_owned(), lock, private, reserved, surveys: Default::default(), is_fixed: false }
    }

    /// For one whose files never change, so that none of the system's few watchers is spent on it.
    pub fn fixed(self) -> Self {
        Self { is_fixed: true, ..self }
    }

    pub(crate) fn project(&self) -> &Path {
        &self.project
    }

    pub(crate) fn read(&self, store: &dyn Store, place: &Place) -> io::Result<Option<Vec<u8>>> {
        let place = &place.of_a_file();
        let Some(root) = self.open(place)? else { return Ok(None) };
        if root.exists(place.staged()) {
            // A write may be committed and not yet in place, and must not be missed by what it set off.
            self.settle(store, [place.clone()])?;
        }
        read(&root, place.inside())
    }

    /// The names in a folder, sorted, and whether each is a folder.
    pub(crate) fn list(&self, store: &dyn Store, place: &Place) -> io::Result<Vec<(String, bool)>> {
        let Some(root) = self.open(place)? else { return Ok(Vec::new()) };
        let mut entries = names_in(&root, place.inside())?;
        let staged = entries.iter().filter_map(|(name, _)| name.strip_suffix(STAGED_SUFFIX)?.strip_prefix('.'));
        let inside = |name| {
            format!("{}/{name}", place.path).trim_start_matches(|it| it == '/' && place.path.is_empty()).to_owned()
        };
        let staged: Vec<Place> = staged.map(|name| Place { path: inside(name), root: place.root.clone() }).collect();
        if !staged.is_empty() {
            self.settle(store, staged)?;
            entries = names_in(&root, place.inside())?;
            entries.retain(|(name, _)| !name.ends_with(STAGED_SUFFIX));
        }
        Ok(entries)
    }

    pub(crate) fn check_writable(&self, place: &Place) -> io::Result<()> {
        let Some(root) = self.open(place)? else { return Ok(()) };
        let is_a_link = |path: &Path| root.symlink_metadata(path).is_ok_and(|file| file.is_symlink());
        match Path::new(place.inside()).ancestors().any(is_a_link) {
            true => Err(denied("it is reached through a link, and links are not written through")),
            false => Ok(()),
        }
    }

    fn open(&self, place: &Place) -> io::Result<Option<Dir>> {
        unless_missing(Dir::open_ambient_dir(self.project.join(&place.root), cap_std::ambient_authority()))
    }
}

fn read(root: &Dir, path: &str) -> io::Result<Option<Vec<u8>>> {
    // Looked at before it is opened, since opening a pipe would wait for ever.
    let Some(metadata) = unless_missing(root.metadata(path))? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut content = Vec::with_capacity(metadata.len().min(MAX_FILE_BYTES) as usize + 1);
    if metadata.len() <= MAX_FILE_BYTES {
        let Some(file) = unless_missing(root.open(path))? else { return Ok(None) };
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content)?;
    }
    if metadata.len().max(content.len() as u64) > MAX_FILE_BYTES {
        let why = format!("it is larger than {} MiB, the limit for a file. Split it", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    Ok(Some(content))
}

fn names_in(root: &Dir, folder: &str) -> io::Result<Vec<(String, bool)>> {
    let mut names = Vec::new();
    for entry in unless_missing(root.read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        names.extend(
            entry.file_name().into_string().map(|name| (name, entry.file_type().is_ok_and(|kind| kind.is_dir()))),
        );
        if names.len() > MAX_FOLDER_ENTRIES {
            return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it has over {MAX_FOLDER_ENTRIES} entries")));
        }
    }
    names.sort();
    Ok(names)
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // Not the system's refusal, but that of cap-std.
        Err(error) if error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none() => {
            Err(denied("it leads out of the granted folder, by a link"))
        }
        other => other.map(Some),
    }
}

fn denied(why: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, why)
}
