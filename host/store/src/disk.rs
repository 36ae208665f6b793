//! A name that has been made, changed or removed outlasts a power cut only once its folder has been synced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// Makes the folder and those that it is in, for good.
pub fn make_folders(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()).collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(sync_folder_of)
}

/// It is no error if the system or the folder's permissions do not allow that.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    let refusals = [ErrorKind::PermissionDenied, ErrorKind::InvalidInput, ErrorKind::Unsupported];
    match File::open(folder_of(path)).and_then(|folder| folder.sync_all()) {
        Err(error) if cfg!(not(unix)) || refusals.contains(&error.kind()) => Ok(()),
        synced => synced,
    }
}

/// Makes a file whole or not at all, with its folders. Gives [`ErrorKind::AlreadyExists`] and replaces nothing.
pub fn make_file(path: &Path, content: &[u8], #[cfg_attr(not(unix), allow(unused))] mode: u32) -> io::Result<()> {
    make_folders(folder_of(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let mut file = builder.tempfile_in(folder_of(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    sync_folder_of(path)
}

/// The system's words, if it has no room for a little more beside `path`.
pub(crate) fn lack_of_room(path: &Path) -> Option<io::Error> {
    let tried = tempfile::tempfile_in(folder_of(path)).and_then(|mut file| file.write_all(&[1; 64 << 10]));
    tried.err().filter(is_a_lack_of_room)
}

pub(crate) fn is_a_lack_of_room(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
