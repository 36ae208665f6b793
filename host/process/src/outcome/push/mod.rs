//! Turns the argument of `register-skills` into the files of a folder, so that pushed skills load like any others.

#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::catalog::Names;
use super::document;
use super::loader::{MOST_SLICES, load_with_unknown_facts};
use super::lookup::text_of;
use super::prompts::Header;
use crate::{Facts, Severity, SourceFile};

const LONGEST_NAME: usize = 200;

/// Skills that a client pushed with `register-skills`, as the files of a process's folder.
#[derive(Debug)]
pub struct Pushed {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    /// The name in each skill's frontmatter, in the order in which they came.
    pub registered: Vec<String>,
    /// One `{sliceName, location, factId}` for each mention of an unknown fact.
    pub fact_warnings: Vec<Value>,
}

struct Skill {
    name: String,
    header_name: Option<String>,
    markdown: String,
    slice: Option<Facts>,
    hidden: bool,
}

/// With any `sliceData` the skills become an outcome model, and with none they become `SKILL.md` files.
pub fn pushed(process: &str, skills: &[Value]) -> Result<Pushed, String> {
    check_name(process).map_err(|fault| format!("The process's name {fault}"))?;
    if skills.is_empty() || skills.len() > MOST_SLICES {
        return Err(format!("\"skills\" has {} items. Send from 1 to {MOST_SLICES}.", skills.len()));
    }
    let mut seen = Names::default();
    let skills = skills.iter().enumerate().map(|(index, item)| match Skill::read(item) {
        Ok(skill) if seen.insert(&skill.name) => Ok(skill),
        Ok(skill) => Err(format!("skills[{index}]: \"{}\" is there twice. Give each skill its own name.", skill.name)),
        Err(fault) => Err(format!("skills[{index}]: {fault}")),
    });
    let skills = skills.collect::<Result<Vec<_>, _>>()?;
    let is_model = skills.iter().any(|skill| skill.slice.is_some());
    let mut pushed = if is_model { as_model(process, skills)? } else { as_skill_files(skills) };
    pushed.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(pushed)
}

fn as_skill_files(skills: Vec<Skill>) -> Pushed {
    let (files, registered) = skills
        .into_iter()
        .map(|Skill { name, header_name, markdown, .. }| {
            (SourceFile { path: format!("{name}/SKILL.md"), text: markdown }, header_name.unwrap_or(name))
        })
        .unzip();
    Pushed { files, registered, fact_warnings: Vec::new() }
}

fn as_model(process: &str, skills: Vec<Skill>) -> Result<Pushed, String> {
    let (mut slices, mut files, mut registered) = (Vec::new(), Vec::new(), Vec::new());
    for skill in skills {
        // Text with no logic is a view: it is served, and can publish nothing.
        let mut slice = skill.slice.unwrap_or_else(|| Facts::from_iter([("interface".into(), json!({}))]));
        let own_name = slice.get("name").map(|name| text_of(name).trim().to_owned());
        let name = own_name.filter(|name| !name.is_empty()).unwrap_or(skill.name);
        slice.insert("name".into(), name.as_str().into());
        if skill.hidden {
            slice.insert("hidden".into(), true.into());
        }
        slices.push(slice);
        // Punctuation plays no part in matching a folder to its slice, so none needs to reach the path.
        let folder: String = name.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '-' }).collect();
        files.push(SourceFile { path: format!("{folder}/{folder}.md"), text: skill.markdown });
        registered.push(skill.header_name.unwrap_or(name));
    }
    let model = SourceFile { path: format!("{process}.json"), text: format!("{:#}", json!({ "slices": slices })) };
    let (loaded, fact_warnings) = load_with_unknown_facts(process, &model, &files);
    if let Some(error) = loaded.problems.iter().find(|problem| problem.severity == Severity::Error) {
        return Err(format!("{} {}", error.message, error.fix));
    }
    files.push(model);
    Ok(Pushed { files, registered, fact_warnings })
}

impl Skill {
    fn read(item: &Value) -> Result<Self, String> {
        let (Some(name), Some(markdown)) = (item["name"].as_str().map(str::trim), item["markdown"].as_str()) else {
            return Err("it needs a \"name\" and a \"markdown\". Send an object with both, as text.".into());
        };
        check_name(name).map_err(|fault| format!("its name {fault}"))?;
        let slice = match &item["sliceData"] {
            Value::Null => None,
            Value::Object(slice) => {
                serde_json::from_str::<document::Slice>(&item["sliceData"].to_string()).map_err(|error| {
                    let reason = document::reason(&error);
                    format!("the sliceData of \"{name}\" has the wrong shape: {reason}. Send the slice as exported.")
                })?;
                Some(slice.clone())
            }
            _ => return Err(format!("the sliceData of \"{name}\" is no object. Send one slice, or leave it out.")),
        };
        let markdown = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let header_name = Header::split(&markdown).0.name;
        Ok(Self { name: name.into(), header_name, markdown, slice, hidden: text_of(&item["hidden"]) == "true" })
    }
}

/// A name becomes one part of a path, so it must not be able to leave its folder.
fn check_name(name: &str) -> Result<(), String> {
    let is_unsafe = |letter: char| letter.is_control() || ['/', '\\', ':'].contains(&letter);
    if name.is_empty() || name.len() > LONGEST_NAME {
        Err(format!("has {} bytes. Use from 1 to {LONGEST_NAME}.", name.len()))
    } else if name.starts_with('.') || name.contains(is_unsafe) {
        Err(format!("{name:?} cannot be a folder's. Use letters, digits and hyphens."))
    } else {
        Ok(())
    }
}
