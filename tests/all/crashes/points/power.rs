//! What a power cut leaves of a folder, if no more than POSIX promises: of each file what it held when its last
//! finished sync began, and likewise of each folder's names.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Each path with its content, or `None` for a folder.
pub type Image = BTreeMap<PathBuf, Option<Arc<Vec<u8>>>>;

#[derive(Default)]
pub struct Synced {
    /// By inode, each with the `order` of its flush.
    files: HashMap<u64, (u64, Content)>,
    /// So that no inode's number is given out again.
    held: HashMap<u64, File>,
    flushes: u64,
}

/// A sync that has begun.
pub struct Flush {
    inode: u64,
    order: u64,
    content: Content,
}

enum Content {
    Bytes(Arc<Vec<u8>>),
    /// Each with its inode, and whether it is a folder.
    Names(Vec<(OsString, u64, bool)>),
}

impl Synced {
    /// Takes all that is in `path` now for synced.
    pub fn keep_all(&mut self, path: &Path) {
        self.begin(path).into_iter().for_each(|flush| self.finish(flush));
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| self.keep_all(&entry.path()));
    }

    /// The disk may have stored every folder's names unasked, and so before the files' contents.
    pub fn keep_names(&mut self, folder: &Path) {
        if folder.is_dir() {
            self.begin(folder).into_iter().for_each(|flush| self.finish(flush));
            fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| self.keep_names(&entry.path()));
        }
    }

    pub fn begin(&mut self, path: &Path) -> Option<Flush> {
        let (inode, is_a_folder) = self.hold(path)?;
        let name = |entry: fs::DirEntry| self.hold(&entry.path()).map(|it| (entry.file_name(), it.0, it.1));
        let content = match is_a_folder {
            true => Content::Names(fs::read_dir(path).ok()?.flatten().filter_map(name).collect()),
            false => Content::Bytes(Arc::new(fs::read(path).ok()?)),
        };
        self.flushes += 1;
        Some(Flush { inode, order: self.flushes, content })
    }

    pub fn finish(&mut self, Flush { inode, order, content }: Flush) {
        if self.files.get(&inode).is_none_or(|(latest, _)| *latest < order) {
            self.files.insert(inode, (order, content));
        }
    }

    pub fn image(&self, root: &Path) -> Image {
        let (mut image, mut folders) = (Image::new(), vec![(PathBuf::new(), root.metadata().unwrap().ino())]);
        while let Some((folder, inode)) = folders.pop() {
            let Some((_, Content::Names(names))) = self.files.get(&inode) else { continue };
            for (name, inode, is_a_folder) in names {
                let bytes = match self.files.get(inode) {
                    Some((_, Content::Bytes(bytes))) => bytes.clone(),
                    _ => Arc::default(),
                };
                image.insert(folder.join(name), (!is_a_folder).then_some(bytes));
                folders.extend(is_a_folder.then(|| (folder.join(name), *inode)));
            }
        }
        image
    }

    fn hold(&mut self, path: &Path) -> Option<(u64, bool)> {
        let file = File::open(path).ok()?;
        let about = file.metadata().ok()?;
        self.held.entry(about.ino()).or_insert(file);
        Some((about.ino(), about.is_dir()))
    }
}

/// All that is in `root` now.
pub fn image_of(root: &Path) -> Image {
    let mut synced = Synced::default();
    synced.keep_all(root);
    synced.image(root)
}

/// Makes `root` hold this and nothing else.
pub fn put_back(image: &Image, root: &Path) {
    for path in fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }
    for (path, bytes) in image {
        let path = root.join(path);
        bytes.as_ref().map_or_else(|| fs::create_dir(&path), |bytes| fs::write(&path, &**bytes)).unwrap();
    }
}
