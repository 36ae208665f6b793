//! Loads a folder of `SKILL.md` files.

mod facts;
mod jobs;
mod links;
mod outcomes;
pub(crate) mod reader;
mod slice;
#[cfg(test)]
mod tests;
pub(crate) mod yaml;

use crate::{Dialect, Loaded, Problem, Process, Prompt, SourceFile, frontmatter};
use reader::Reader;
use slice::Draft;
use yaml::{Entry, Node};

const MOST_SLICES: usize = 500;

/// Keys that mean nothing in an ordinary Agent Skills file.
const SLICE_ONLY_KEYS: [&str; 9] =
    ["then", "scenarios", "jobs", "facts", "not-by", "guards", "deadline", "run-as", "external"];

pub fn load(name: &str, files: &[SourceFile]) -> Loaded {
    let mut loaded = Loaded::default();
    let mut drafts = Vec::new();
    let mut unread = Vec::new();
    let skill_folders: Vec<&str> = files.iter().filter_map(|file| skill_folder(&file.path)).collect();
    for file in files {
        let mut reader = Reader::new(&file.path, &mut loaded.problems);
        let Some(folder) = skill_folder(&file.path) else {
            warn_if_stray(&mut reader, &skill_folders);
            continue;
        };
        let own_name = folder.rsplit('/').find(|part| !part.is_empty()).unwrap_or(name);
        let Some((root, body)) = read_frontmatter(&mut reader, &file.text) else {
            unread.push(own_name);
            continue;
        };
        let keys = root.entries().unwrap_or_default();
        if !keys.iter().any(|entry| entry.is("role") || entry.is("given")) {
            match read_prompt(&mut reader, keys, own_name, body) {
                Some(prompt) => add_prompt(&mut reader, &mut loaded.prompts, prompt),
                None => unread.push(own_name),
            }
        } else if drafts.len() == MOST_SLICES {
            reader.error(1, format!("The process has more than {MOST_SLICES} slices."), "Split it into processes.");
            return loaded;
        } else {
            if folder.is_empty() {
                let fix = format!("Move it to {name}/SLICE/SKILL.md, beside the other slices of its process.");
                reader.warning(1, "This slice is at the top of the process's folder.", fix);
            }
            drafts.push(slice::read(&mut reader, &root, name, own_name, body));
        }
    }
    if !drafts.is_empty() {
        links::check_fact_spellings(&drafts, files, &mut loaded.problems);
        loaded.process = Some(assemble(name, drafts, &unread, &mut loaded.problems));
    }
    loaded.problems.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
    loaded
}

fn assemble(name: &str, mut drafts: Vec<Draft<'_>>, unread: &[&str], problems: &mut Vec<Problem>) -> Process {
    links::check_names(&mut drafts, problems);
    links::resolve_not_by(&mut drafts, unread, problems);
    let externals = links::gather_externals(&drafts, problems);
    let can_start = !externals.is_empty() || drafts.iter().any(|draft| draft.slice.starts_a_run());
    if let Some(first) = drafts.first().filter(|_| !can_start && unread.is_empty()) {
        let fix = "Give one slice a role and no given, or declare an event under external.";
        problems.push(Problem::warning(first.file, 1, format!("Nothing can start a run of \"{name}\"."), fix));
    }
    let slices = drafts.into_iter().map(|draft| draft.slice).collect();
    Process { name: name.into(), dialect: Dialect::Skill, slices, externals }
}

/// The folder of a `SKILL.md` file, with its last `/`.
pub(crate) fn skill_folder(path: &str) -> Option<&str> {
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    file.eq_ignore_ascii_case("SKILL.md").then_some(folder)
}

fn warn_if_stray(reader: &mut Reader<'_, '_>, skill_folders: &[&str]) {
    let is_reference = skill_folders.iter().any(|folder| reader.file.starts_with(folder));
    if reader.file.to_ascii_lowercase().ends_with(".md") && !is_reference {
        let fix = "To make it a slice or a prompt, give it a folder of its own and call it SKILL.md.";
        reader.warning(1, "This file is ignored: it is not a SKILL.md, nor in a folder that has one.", fix);
    }
}

fn read_frontmatter<'t>(reader: &mut Reader<'_, '_>, text: &'t str) -> Option<(Node, &'t str)> {
    let (Some(source), body) = frontmatter::split(text) else {
        if text.trim_start().lines().next().is_some_and(|line| line.trim_end() == "---") {
            reader.error(1, "The frontmatter is never closed.", "Add a line of --- after its last key.");
        } else {
            let fix = "Start it with a line of ---, keys such as name and description, and another line of ---.";
            reader.error(1, "The file has no frontmatter.", fix);
        }
        return None;
    };
    let root = yaml::parse(reader, &source)?;
    if root.entries().is_none() && !root.is_null() {
        reader.error(root.line, "The frontmatter is not a map.", "Write one \"key: value\" a line.");
        return None;
    }
    Some((root, body))
}

fn read_prompt(reader: &mut Reader<'_, '_>, keys: &[Entry], folder: &str, body: &str) -> Option<Prompt> {
    if let Some(entry) = keys.iter().find(|entry| SLICE_ONLY_KEYS.iter().any(|key| entry.is(key))) {
        reader.error(
            entry.line,
            format!("\"{}\" belongs to a slice, but this file has neither role nor given.", entry.key),
            "Add role (who completes it; \"any\" for everyone) or given (the events that open it).",
        );
        return None;
    }
    let text = |key| keys.iter().find(|entry| entry.is(key)).and_then(|entry| entry.value.text()).map(str::trim);
    Some(Prompt {
        name: text("name").filter(|name| !name.is_empty()).unwrap_or(folder).into(),
        description: text("description").unwrap_or_default().into(),
        body: body.into(),
    })
}

fn add_prompt(reader: &mut Reader<'_, '_>, prompts: &mut Vec<Prompt>, prompt: Prompt) {
    if prompts.iter().any(|earlier| earlier.name == prompt.name) {
        let message = format!("This prompt is not served, as another is also called \"{}\".", prompt.name);
        reader.warning(1, message, "Rename one of them.");
    } else {
        prompts.push(prompt);
    }
}
