//! The marks of the files under one folder, kept up to date by a watcher, or else by looking at each file.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata};

use super::changes::{PARTS, Selection, mark, part_of};
use super::watcher::Watcher;
use super::{STAGED_SUFFIX, read, unless_missing};

const MAX_FILES: usize = 500_000;
/// Within this time of a change, another may leave a file's times as they are.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Survey {
    /// By path from the surveyed folder.
    pub files: BTreeMap<String, Seen>,
    pub parts: [u64; PARTS],
    /// Staged files that the last refresh came across.
    pub staged: Vec<String>,
    /// With the folder that it watches.
    watcher: Option<(Watcher, PathBuf)>,
    /// Until watching has failed once, as it does when the system has no watches left.
    may_watch: bool,
}

#[derive(Debug)]
pub(super) struct Seen {
    pub mark: u64,
    pub part: usize,
    /// `None` if it had only just been changed.
    state: Option<State>,
}

type State = (u64, Option<SystemTime>, [i64; 3]);

/// What is surveyed.
pub(super) struct Ground<'a> {
    pub folder: Dir,
    pub real: PathBuf,
    /// The folder's path from the project, with a `/` at its end.
    pub prefix: &'a str,
    pub selection: &'a Selection,
    pub is_allowed: &'a dyn Fn(&Path) -> bool,
}

impl Survey {
    pub(super) fn new() -> Self {
        Self { files: BTreeMap::new(), parts: [0; PARTS], staged: Vec::new(), watcher: None, may_watch: true }
    }

    /// With `is_thorough` it does not take the watcher's word.
    pub(super) fn refresh(&mut self, ground: &Ground<'_>, is_thorough: bool) -> io::Result<()> {
        let trusted = self.watcher.as_mut().filter(|(_, real)| !is_thorough && *real == ground.real);
        let refreshed = match trusted.and_then(|(watcher, _)| watcher.touched()) {
            Some(touched) => touched.iter().try_for_each(|path| self.update(ground, path)),
            None => {
                self.watcher = self.may_watch.then(Watcher::new).flatten().map(|it| (it, ground.real.clone()));
                self.walk(ground, "")
            }
        };
        // The events that were not dealt with are gone.
        refreshed.inspect_err(|_| self.watcher = None)
    }

    pub(super) fn take_once(&mut self, ground: &Ground<'_>) -> io::Result<()> {
        if self.files.is_empty() { self.walk(ground, "") } else { Ok(()) }
    }

    fn update(&mut self, ground: &Ground<'_>, path: &str) -> io::Result<()> {
        if !ground.selection.enters(path) {
            return Ok(());
        }
        let found = ground.folder.symlink_metadata(path).ok();
        self.forget(path);
        match found {
            Some(folder) if folder.is_dir() => return self.walk(ground, &format!("{path}/")),
            Some(file) if file.is_file() => self.see(ground, path, &file, None)?,
            _ => {}
        }
        self.take_under(&format!("{path}/"));
        Ok(())
    }

    /// Looks at everything under `top`, and reads the files that may have changed.
    fn walk(&mut self, ground: &Ground<'_>, top: &str) -> io::Result<()> {
        let (mut before, mut waiting) = (self.take_under(top), vec![top.to_owned()]);
        while let Some(folder) = waiting.pop() {
            let real = ground.real.join(&folder);
            // Before it is listed, so that nothing falls between the two.
            if self.watcher.as_mut().is_some_and(|(watcher, _)| watcher.add(&real, &folder).is_none()) {
                (self.watcher, self.may_watch) = (None, !real.is_dir());
            }
            let named = |error: io::Error| io::Error::new(error.kind(), format!("{}{folder}: {error}", ground.prefix));
            for entry in
                unless_missing(ground.folder.read_dir(format!("./{folder}"))).map_err(named)?.into_iter().flatten()
            {
                let Some((entry, Ok(name))) =
                    entry.ok().map(|entry| (entry.metadata(), entry.file_name().into_string()))
                else {
                    continue;
                };
                let path = format!("{folder}{name}");
                if let Some(name) = name.strip_suffix(STAGED_SUFFIX).and_then(|name| name.strip_prefix('.')) {
                    self.staged.push(format!("{}{folder}{name}", ground.prefix));
                }
                match entry.ok().filter(|_| ground.selection.enters(&path)) {
                    Some(folder) if folder.is_dir() => waiting.push(path + "/"),
                    Some(file) if file.is_file() => self.see(ground, &path, &file, before.remove(&path))?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn see(&mut self, ground: &Ground<'_>, path: &str, file: &Metadata, before: Option<Seen>) -> io::Result<()> {
        let state = state_of(file);
        let seen = match before.filter(|before| before.state == Some(state)) {
            Some(same) => same,
            None if !ground.selection.covers(path) || !(ground.is_allowed)(&ground.real.join(path)) => return Ok(()),
            None => {
                let is_old = state.1.is_some_and(|time| time.elapsed().is_ok_and(|age| age > COARSEST_CLOCK));
                let whole = format!("{}{path}", ground.prefix);
                let mark = match read(&ground.folder, path) {
                    Ok(Some(content)) => mark(&whole, &content),
                    Ok(None) => return Ok(()),
                    // It is listed all the same, so that the component can say why it cannot be read.
                    Err(_) => !mark(&whole, &[]),
                };
                Seen { mark, part: part_of(&whole), state: is_old.then_some(state) }
            }
        };
        self.forget(path);
        self.parts[seen.part] ^= seen.mark;
        self.files.insert(path.to_owned(), seen);
        match self.files.len() {
            ..=MAX_FILES => Ok(()),
            _ => Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it has over {MAX_FILES} such files"))),
        }
    }

    fn forget(&mut self, path: &str) -> Option<Seen> {
        self.files.remove(path).inspect(|seen| self.parts[seen.part] ^= seen.mark)
    }

    fn take_under(&mut self, folder: &str) -> BTreeMap<String, Seen> {
        let under = self.files.range(folder.to_owned()..).map(|(path, _)| path);
        let paths: Vec<_> = under.take_while(|path| path.starts_with(folder)).cloned().collect();
        paths.into_iter().filter_map(|path| self.forget(&path).map(|seen| (path, seen))).collect()
    }
}

fn state_of(file: &Metadata) -> State {
    #[cfg(unix)]
    let identity = {
        use cap_std::fs::MetadataExt;
        [file.ino() as i64, file.ctime(), file.ctime_nsec()]
    };
    #[cfg(not(unix))]
    let identity = [0; 3];
    (file.len(), file.modified().ok().map(|time| time.into_std()), identity)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn after_any_changes_a_kept_survey_is_as_a_new_one() {
        let (project, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(4));
        let (top, selection) = (project.path().join("top"), Selection::default());
        let (mut watched, mut walked) = (Survey::new(), Survey { may_watch: false, ..Survey::new() });
        let mut most = 0;
        for _ in 0..1_500 {
            let mut place =
                || (0..random.usize(..4)).fold(top.clone(), |path, _| path.join(random.u8(..3).to_string()));
            let (one, other) = (place(), place());
            // Many of these fail, as when a file is in the way of a folder.
            drop(match random.u8(..8) {
                0 => fs::remove_dir_all(&one).or_else(|_| fs::remove_file(&one)),
                1 | 2 => fs::rename(&one, &other),
                _ if one == top => Ok(()),
                _ => fs::create_dir_all(one.parent().unwrap()).and_then(|()| fs::write(&one, [random.u8(..)])),
            });
            if random.bool() && top.is_dir() {
                let folder = Dir::open_ambient_dir(&top, cap_std::ambient_authority()).unwrap();
                let ground =
                    Ground { folder, real: top.clone(), prefix: "top/", selection: &selection, is_allowed: &|_| true };
                let mut new = Survey { may_watch: false, ..Survey::new() };
                for survey in [&mut watched, &mut walked, &mut new] {
                    survey.refresh(&ground, false).unwrap();
                }
                assert_eq!((watched.parts, walked.parts), (new.parts, new.parts));
                most = most.max(new.files.len());
            }
        }
        assert!(most > 3);
    }
}
