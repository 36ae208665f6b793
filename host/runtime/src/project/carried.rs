//! The part of a project that a tenant's deployment carries, and how such a project is read.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use stagehost_process::Problem;
use stagehost_process::spelling::AnySpelling;
use stagehost_sandbox::grants::Grants;

use super::settings::{DOTENV, LEGACY_SETTINGS, SETTINGS};
use super::{Connector, Project, STATE, Settings, connectors, files_under, parse_grants};
use crate::BuiltIn;

/// Carried whole, with their hidden files, as is whatever else a component is granted.
const FOLDERS: [&str; 2] = ["data", "context"];

impl Project {
    /// Reads a project whose settings must not lead to any other file of this machine.
    pub(crate) fn read_confined(root: &Path) -> Result<Self, Problem> {
        confined_settings(root).and_then(|_| Self::read(root))
    }
}

/// The files and the folders to carry, from `root`. Links are followed, unless they lead to what is never carried.
pub(crate) fn carried(root: &Path, built_ins: &[BuiltIn]) -> Result<Vec<PathBuf>, Problem> {
    let settings = confined_settings(root)?;
    let mut paths: Vec<PathBuf> = files_under(&root.join(&settings.skills)).chain(connectors::files(root)).collect();
    let named = [SETTINGS, LEGACY_SETTINGS].into_iter().chain(settings.template.as_deref());
    paths.extend(named.map(|name| root.join(name)).filter(|path| path.is_file()));
    let whole: BTreeSet<_> = granted(root, built_ins).chain(FOLDERS.map(PathBuf::from)).collect();
    for folder in whole.iter().map(|path| root.join(path)).filter(|path| path.exists()) {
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

/// The paths in the project that its components may open. A grant of all of it counts for nothing.
fn granted(root: &Path, built_ins: &[BuiltIn]) -> impl Iterator<Item = PathBuf> {
    let of_built_ins = built_ins.iter().filter_map(|built_in| parse_grants(built_in.name, built_in.grants).ok());
    let of_the_project = connectors::read(root, &mut Vec::new()).into_iter().filter_map(|(_, it)| match it {
        Connector::DropIn(drop_in) => drop_in.grants,
        Connector::Grants { grants, .. } => serde_json::from_value::<AnySpelling<Grants>>(grants?).ok().map(|it| it.0),
    });
    let all = of_built_ins.chain(of_the_project).map(|grants| grants.files);
    let in_use = all.filter(|files| files.required.iter().all(|name| root.join(name).is_dir()));
    let paths = in_use.flat_map(|files| files.read.into_iter().chain(files.write));
    let paths = paths.filter(|path| stays_inside(path) && !path.split('/').any(is_never_carried));
    paths.map(PathBuf::from).filter(|path| path.components().any(|part| part != Component::CurDir))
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
