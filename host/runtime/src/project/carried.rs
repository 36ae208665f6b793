//! The part of a project that a tenant's deployment carries, and how such a project is read.

use std::path::{Component, Path, PathBuf};

use stagehost_process::Problem;

use super::settings::{DOTENV, LEGACY_SETTINGS, SETTINGS};
use super::{Project, STATE, Settings, connectors, files_under};

/// Carried whole, with their hidden files.
const FOLDERS: [&str; 2] = ["data", "context"];

impl Project {
    /// Reads a project whose settings must not lead to any other file of this machine.
    pub(crate) fn read_confined(root: &Path) -> Result<Self, Problem> {
        confined_settings(root).and_then(|_| Self::read(root))
    }
}

/// The files and the folders to carry, from `root`. Links are followed, unless they lead to what is never carried.
pub(crate) fn carried(root: &Path) -> Result<Vec<PathBuf>, Problem> {
    let settings = confined_settings(root)?;
    let mut paths: Vec<PathBuf> = files_under(&root.join(&settings.skills)).chain(connectors::files(root)).collect();
    let named = [SETTINGS, LEGACY_SETTINGS].into_iter().chain(settings.template.as_deref());
    paths.extend(named.map(|name| root.join(name)).filter(|path| path.is_file()));
    for folder in FOLDERS.iter().map(|name| root.join(name)).filter(|folder| folder.is_dir()) {
        let is_wanted = |entry: &walkdir::DirEntry| !is_never_carried(&entry.file_name().to_string_lossy());
        for entry in walkdir::WalkDir::new(&folder).follow_links(true).into_iter().filter_entry(is_wanted) {
            let shown = |error: &walkdir::Error| error.path().unwrap_or(&folder).display().to_string();
            let unreadable = |error| Problem::error(&shown(&error), 1, format!("{error}"), "Mend or remove it.");
            paths.push(entry.map_err(unreadable)?.into_path());
        }
    }
    let private = [DOTENV, STATE].map(|name| root.join(name).canonicalize());
    let is_private = |real: PathBuf| private.iter().flatten().any(|private| real.starts_with(private));
    paths.retain(|path| !path.canonicalize().is_ok_and(is_private));
    Ok(paths.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())).collect())
}

/// Secrets, state, and what tools leave behind.
pub(crate) fn is_never_carried(name: &str) -> bool {
    let name = name.to_lowercase();
    [DOTENV, STATE, ".git", ".cache", "__pycache__"].contains(&name.as_str())
        || name.starts_with(".env.")
        || name.ends_with(".stagehost-staged")
}

/// Whether `path` stays in the folder that it starts from, if that has no links.
pub(crate) fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn confined_settings(root: &Path) -> Result<Settings, Problem> {
    let settings = Settings::read(root, &mut Vec::new())?;
    let outside = [&settings.skills].into_iter().chain(&settings.template).find(|path| !stays_inside(path));
    match outside {
        None => Ok(settings),
        Some(path) => Err(Problem::error(
            SETTINGS,
            1,
            format!("\"{path}\" is outside the project, so a deployment cannot carry it"),
            "Move it into the project, and name it from there.",
        )),
    }
}
