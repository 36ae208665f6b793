//! Reads a project's folder. What is broken is reported and left out, and the rest still loads.

mod carried;
mod connectors;
mod servers;
mod settings;
mod skills;
mod state_folder;
mod text;
mod wasm;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use stagehost_process::Problem;
use stagehost_sandbox::{Folder, Reserved, Variables};

pub(crate) use carried::{carried, is_never_carried, stays_inside};
pub(crate) use connectors::{CONNECTORS, Connector, DropIn, read_pin};
pub use connectors::{Pin, check_connector_name, parse_grants};
pub(crate) use settings::{Gate, ServerSettings, Settings};
pub(crate) use skills::Source;
pub use state_folder::make_state_folder;
pub use text::decode_text;
pub(crate) use text::{line_at, parse_toml, read_bytes, read_text};
pub(crate) use wasm::Wasm;

use settings::{DOTENV, LEGACY_SETTINGS, ROLES, SETTINGS};

pub(crate) const STATE: &str = ".stagehost";
/// The variable in which a component that is granted it finds where skills are synced from.
const SKILL_SOURCES: &str = "STAGEHOST_SKILL_SOURCES";

/// A project as its files stood at one moment.
pub(crate) struct Project {
    pub settings: Settings,
    pub variables: Variables,
    /// Each folder in `skills/` by name, with `None` for one that could not be read whole.
    pub skills: Vec<(String, Option<Source>)>,
    pub connectors: Vec<(String, Connector)>,
    /// The names of the folders at its top, which a component may require.
    pub folders: Vec<String>,
    pub problems: Vec<Problem>,
}

/// Changes when any file that a project is read from does.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Fingerprint(Vec<Mark>, Vec<String>);

type Mark = (PathBuf, u64, Option<SystemTime>, (i64, i64));

impl Project {
    pub(crate) fn read(root: &Path) -> Result<Self, Problem> {
        let mut problems = Vec::new();
        let settings = Settings::read(root, &mut problems)?;
        let mut variables = settings::read_variables(root, &mut problems);
        if !settings.sync.is_empty() {
            variables.of_project.insert(SKILL_SOURCES.into(), serde_json::json!(settings.sync).to_string());
        }
        let skills = skills::read(root, &settings.skills, &mut problems);
        let connectors = connectors::read(root, &mut problems);
        Ok(Self { settings, variables, skills, connectors, folders: top_folders(root), problems })
    }

    /// The folder as components reach it, with the files that decide what is allowed out of their reach.
    pub(crate) fn folder(&self, root: &Path) -> Folder {
        let private = [DOTENV, STATE, SETTINGS, LEGACY_SETTINGS].map(String::from).to_vec();
        let mut protected = private.clone();
        protected.extend([ROLES, CONNECTORS, "skills", ".git", &self.settings.skills].map(String::from));
        // What a link makes into a skill or a connector is one, wherever it is kept.
        let (skills, connectors) = (root.join(&self.settings.skills), root.join(CONNECTORS));
        let files: Vec<PathBuf> = files_under(&skills).chain(connectors::files(root)).collect();
        let inside = files.iter().flat_map(|file| file.ancestors().take_while(|it| *it != skills && *it != connectors));
        let links = inside.collect::<std::collections::BTreeSet<_>>().into_iter().filter(|path| path.is_symlink());
        protected.extend(links.map(|link| link.display().to_string()));
        let reserved = Reserved { protected, private, connectors: CONNECTORS.into() };
        Folder::new(root, root.join(STATE).join("files.lock"), reserved)
    }
}

impl Fingerprint {
    pub(crate) fn of(root: &Path, skills: &str) -> Self {
        let fixed = [SETTINGS, LEGACY_SETTINGS, ROLES, DOTENV].map(|name| root.join(name));
        let files = fixed.into_iter().chain(files_under(&root.join(skills))).chain(connectors::files(root));
        let mark = |path: PathBuf| {
            let file = std::fs::metadata(&path).ok()?;
            Some((path, file.len(), file.modified().ok(), changed_at(&file)))
        };
        Self(files.filter_map(mark).collect(), top_folders(root))
    }
}

/// Sorted, and without hidden ones.
fn top_folders(root: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(root).into_iter().flatten().flatten();
    let folders = entries
        .filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && entry.path().is_dir()));
    let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

/// Unlike the time of modification, a copy cannot carry this over from its original.
#[cfg(unix)]
fn changed_at(file: &std::fs::Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_at(_: &std::fs::Metadata) -> (i64, i64) {
    (0, 0)
}

/// Sorted, and without hidden files or what build tools leave.
fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    const DEEPEST_FOLDER: usize = 6;
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_built = entry.depth() > 1 && matches!(&*name, "node_modules" | "target" | "__pycache__");
        entry.depth() == 0 || !(name.starts_with('.') || is_built)
    };
    let entries = walkdir::WalkDir::new(folder).follow_links(true).max_depth(DEEPEST_FOLDER).sort_by_file_name();
    // What cannot be looked into is passed on, so that trying to read it reports why.
    entries.into_iter().filter_entry(is_wanted).filter_map(|entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
        Err(error) => error.path().filter(|_| error.depth() > 0 && error.loop_ancestor().is_none()).map(Path::to_owned),
    })
}
