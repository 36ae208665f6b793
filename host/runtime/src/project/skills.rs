//! Gathers the files of each folder in `skills/`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stagehost_process::{Problem, SourceFile};

use super::files_under;
use super::text::read_text;

const MAX_FOLDER_BYTES: usize = 16 << 20;

/// What a process is loaded from. It is stored by its digest, which is how a run pins it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub name: String,
    pub files: Vec<SourceFile>,
}

pub(super) fn read(root: &Path, skills: &str, problems: &mut Vec<Problem>) -> Vec<(String, Option<Source>)> {
    let mut folders: BTreeMap<String, Option<Source>> = BTreeMap::new();
    for path in files_under(&root.join(skills)) {
        let Ok(inside) = path.strip_prefix(root.join(skills)) else { continue };
        let inside = inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let (shown, lower) = (format!("{skills}/{inside}"), inside.to_lowercase());
        if !lower.ends_with(".md") && !lower.ends_with(".json") {
            continue;
        }
        let Some((name, file)) = inside.split_once('/') else {
            let fix = format!("Move it to {skills}/PROCESS/SLICE/SKILL.md, or out of {skills}/.");
            problems.push(Problem::warning(&shown, 1, "this file belongs to no process, and is ignored", fix));
            continue;
        };
        let folder =
            folders.entry(name.to_owned()).or_insert_with(|| Some(Source { name: name.to_owned(), files: Vec::new() }));
        let Some(source) = folder else { continue };
        let is_aside =
            file.contains('/') && !is_a_slice_file(&file.to_lowercase()) || file.eq_ignore_ascii_case("readme.md");
        match read_text(root, &shown) {
            Ok(text) => source.files.extend(text.map(|text| SourceFile { path: file.to_owned(), text })),
            Err(problem) if is_aside => {
                problems.push(Problem::warning(&problem.file, problem.line, problem.message, problem.fix))
            }
            Err(problem) => {
                problems.push(problem);
                *folder = None;
            }
        }
        if folder
            .take_if(|source| source.files.iter().map(|file| file.text.len()).sum::<usize>() > MAX_FOLDER_BYTES)
            .is_some()
        {
            let message = format!("with this file, the process has more than {} MiB of text", MAX_FOLDER_BYTES >> 20);
            problems.push(Problem::error(&shown, 1, message, "Move what is not a slice out of its folder."));
        }
    }
    folders.values_mut().flatten().for_each(|source| source.files.sort_by(|one, other| one.path.cmp(&other.path)));
    folders.into_iter().collect()
}

/// `SLICE/SKILL.md`, or an outcome model's `SLICE/SLICE.md`.
fn is_a_slice_file(path: &str) -> bool {
    let mut names = path.rsplit('/');
    names
        .next()
        .and_then(|file| file.strip_suffix(".md"))
        .is_some_and(|stem| stem == "skill" || Some(stem) == names.next())
}
