//! The Markdown files beside a model, and which slice each belongs to.

use serde_json::Value;

use super::catalog::Names;
use super::document::Slice;
use super::lookup::text_of;
use crate::spelling::is_key;
use crate::{Facts, Problem, SourceFile, frontmatter, names};

pub struct PromptFile<'a> {
    pub path: &'a str,
    folder: &'a str,
    pub header: Header,
    pub body: &'a str,
}

/// The frontmatter keys that are read.
pub struct Header {
    pub name: Option<String>,
    pub skill_id: Option<String>,
    pub description: Option<String>,
    /// Any one of these events opens the slice.
    pub triggers: Vec<String>,
    /// The event that the body tells an agent to log.
    pub publishes: Option<String>,
}

impl Header {
    /// Reads a Markdown file into its header and its body.
    pub fn split(markdown: &str) -> (Self, &str) {
        let (yaml, body) = frontmatter::split(markdown);
        let yaml = yaml.unwrap_or_default();
        let keys: Facts = serde_saphyr::from_str(&yaml).unwrap_or_else(|_| keys_by_line(&yaml));
        let get = |key: &str| keys.get(key).or_else(|| Some(keys.iter().find(|(written, _)| is_key(written, key))?.1));
        let text = |key| get(key).map(|value| text_of(value).trim().to_owned()).filter(|text| !text.is_empty());
        // Split as text, a list gives the same events as `a | b` does, whether or not YAML could read it.
        let triggers = text("triggers_on_event").unwrap_or_default();
        let events = triggers.split(['|', ',', '\n', '[', ']', '"', '\'']).map(names::kebab);
        let triggers = events.filter(|event| !event.is_empty()).collect::<Names>().into_vec();
        let (description, publishes) = (text("description"), text("publishes_event"));
        (Self { name: text("name"), skill_id: text("skill_id"), description, triggers, publishes }, body)
    }

    /// The N and the rest of a name that starts with `slice-N-`.
    pub fn numbered(&self) -> Option<(usize, &str)> {
        let (number, rest) = self.name.as_deref()?.strip_prefix("slice-")?.split_once('-')?;
        Some((number.parse().ok()?, rest))
    }
}

/// Reads `key: value` lines, with the indented or listed lines below each, from frontmatter that is not YAML.
fn keys_by_line(yaml: &str) -> Facts {
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in yaml.lines().filter(|line| !line.trim_start().starts_with('#')) {
        match (line.split_once(':'), entries.last_mut()) {
            (Some((key, value)), _) if !line.starts_with([' ', '\t', '-']) => {
                let value = value.trim();
                let opens_a_block = value.trim_end_matches(['-', '+']).trim_matches(['|', '>']).is_empty();
                entries.push((key.trim(), if opens_a_block { Vec::new() } else { vec![value] }));
            }
            (_, Some((_, lines))) => lines.push(line.trim().trim_start_matches("- ")),
            (_, None) => {}
        }
    }
    let unquoted = |lines: Vec<&str>| Value::from(lines.join("\n").trim().trim_matches(['"', '\'']));
    entries.into_iter().map(|(key, lines)| (key.into(), unquoted(lines))).collect()
}

/// Each `FOLDER/FOLDER.md`, and after those any other Markdown file one folder down whose frontmatter has a name.
pub fn read(files: &[SourceFile]) -> Vec<PromptFile<'_>> {
    let mut prompts = Vec::new();
    let mut others = Vec::new();
    for file in files {
        let Some((folder, rest)) = file.path.split_once('/') else { continue };
        let Some((stem, extension)) = rest.rsplit_once('.') else { continue };
        if stem.contains('/') || !extension.eq_ignore_ascii_case("md") {
            continue;
        }
        let (header, body) = Header::split(&file.text);
        let prompt = PromptFile { path: &file.path, folder, header, body };
        if names::same(stem, folder) {
            prompts.push(prompt);
        } else if prompt.header.name.is_some() {
            others.push(prompt);
        }
    }
    prompts.extend(others);
    prompts
}

#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Folder,
    Name,
    Number,
}

impl Evidence {
    fn links(self, prompt: &PromptFile, slice: &Slice, position: usize) -> bool {
        let numbered = prompt.header.numbered();
        match self {
            Self::Folder => names::same(prompt.folder, &slice.name),
            Self::Name => {
                let mut own_names = prompt.header.name.as_deref().into_iter().chain(numbered.map(|(_, rest)| rest));
                own_names.any(|name| names::same(name, &slice.name))
            }
            Self::Number => numbered.is_some_and(|(number, _)| number == slice.number(position)),
        }
    }
}

/// The prompt of each slice, in the slices' order. Stronger evidence is used up for all slices before weaker.
pub fn assign<'p, 'a>(
    slices: &[Slice],
    prompts: &'p [PromptFile<'a>],
    problems: &mut Vec<Problem>,
) -> Vec<Option<&'p PromptFile<'a>>> {
    let mut assigned = vec![None; slices.len()];
    let mut unclaimed: Vec<&PromptFile> = prompts.iter().collect();
    for evidence in [Evidence::Folder, Evidence::Name, Evidence::Number] {
        for (position, (slice, own)) in
            slices.iter().zip(&mut assigned).enumerate().filter(|(_, (_, own))| own.is_none())
        {
            let Some(found) = unclaimed.iter().position(|prompt| evidence.links(prompt, slice, position)) else {
                continue;
            };
            let prompt = unclaimed.remove(found);
            *own = Some(prompt);
            if evidence == Evidence::Number {
                let name = &*slice.name;
                let message = format!("Only its number ties this prompt to the slice \"{name}\", so it may be stale.");
                let fix = format!("Check its text against the model, and move it to {name}/{name}.md.");
                problems.push(Problem::warning(prompt.path, 1, message, fix));
            }
        }
    }
    problems.extend(unclaimed.iter().map(|prompt| {
        let fix = "Delete it, or name its folder after a slice that has no prompt.";
        Problem::warning(prompt.path, 1, "This prompt belongs to no slice of the model, so it is not served.", fix)
    }));
    assigned
}
