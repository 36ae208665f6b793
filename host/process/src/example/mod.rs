//! Examples of a process: what actors do, what the outside answers, and what must come of that.

mod answers;
mod likeness;
mod steps;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::Problem;
use crate::facts::{parse_date, quote};
use crate::skill::reader::{Fields, Reader};
use crate::skill::yaml::{self, Node};
pub use answers::{Answer, Question, Response};
pub use likeness::difference;
pub use steps::{Act, Expectation, Step};

const VERSION: &str = "1";
const MOST_EXAMPLES: usize = 500;
const MOST_STEPS: usize = 500;

/// The keys that the top of a file gives to all its examples.
const SETTING: [&str; 6] = ["template", "actors", "files", "variables", "now", "answers"];

#[derive(Debug, Clone, Default)]
pub struct Example {
    pub name: String,
    pub line: usize,
    pub template: Option<String>,
    /// Each actor's roles, in lower case. Here and below, a later entry replaces an earlier one.
    pub actors: Vec<(String, Vec<String>)>,
    /// The text of each file, or `None` for one that is not to be there.
    pub files: Vec<(String, Option<String>)>,
    pub variables: Vec<(String, String)>,
    /// Where the clock starts, in milliseconds since the Unix epoch.
    pub now: Option<i64>,
    /// The first that fits is given.
    pub answers: Vec<Answer>,
    pub steps: Vec<Step>,
}

/// The examples of a file, or all that is wrong with it.
pub fn read(file: &str, text: &str) -> Result<Vec<Example>, Vec<Problem>> {
    let mut problems = Vec::new();
    let examples = read_file(&mut Reader::new(file, &mut problems), text);
    problems.sort_by_key(|problem| problem.line);
    if problems.is_empty() { Ok(examples.unwrap_or_default()) } else { Err(problems) }
}

fn read_file(reader: &mut Reader<'_, '_>, text: &str) -> Option<Vec<Example>> {
    let root = yaml::parse(reader, text)?;
    let entries = reader.map(&root, "A file of examples", "{version: 1, examples: [...]}")?;
    let version = entries.iter().find(|entry| entry.is("version"));
    let version = reader.expect(version, 1, "The file does not give its version.", "Start it with version: 1.")?;
    if version.value.text() != Some(VERSION) {
        let message = format!("This program reads examples of version {VERSION}, not {}.", version.value.to_json());
        return reader.expect(None, version.line, message, "Use a later stagehost, or write version: 1.");
    }
    let fields = reader.fields(entries, &[&["version", "before", "examples"][..], &SETTING].concat());
    let mut shared = Example::default();
    shared.add(reader, &fields, "before");
    // Not every example need ask what the whole file answers.
    shared.answers.iter_mut().for_each(|answer| answer.is_optional = true);

    let listed = fields.get("examples").and_then(Node::items).filter(|items| !items.is_empty());
    let line = fields.entry("examples").map_or(1, |entry| entry.line);
    let listed = reader.expect(
        listed,
        line,
        "The file has no examples.",
        "List them under examples, each with a name and steps.",
    )?;
    let listed = reader.at_most(listed, MOST_EXAMPLES, line, "examples");
    Some(listed.iter().filter_map(|node| read_example(reader, node, &shared)).collect())
}

fn read_example(reader: &mut Reader<'_, '_>, node: &Node, shared: &Example) -> Option<Example> {
    let entries = reader.map(node, "An example", "{name: TEXT, steps: [...]}")?;
    let fields = reader.fields(entries, &[&["name", "steps"][..], &SETTING].concat());
    let mut example = Example { line: node.line, ..shared.clone() };
    example.add(reader, &fields, "steps");
    let steps = fields.get("steps").filter(|steps| !steps.one_or_many().is_empty());
    reader.expect(steps, node.line, "This example has no steps.", "List them under steps, like - complete: SLICE.");
    let name = reader.expect(fields.get("name"), node.line, "This example has no name.", "Add name: WHAT IT SHOWS.")?;
    example.name = reader.text(name, "The name")?.to_owned();
    Some(example)
}

impl Example {
    fn add(&mut self, reader: &mut Reader<'_, '_>, fields: &Fields<'_>, steps: &str) {
        let mut map = |key, like| fields.get(key).and_then(|node| reader.map(node, key, like)).unwrap_or_default();
        let actors = map("actors", "{ann: [support]}");
        let (files, variables) = (map("files", "{data/orders.json: [...]}"), map("variables", "{NAME: VALUE}"));
        for actor in actors {
            let roles = actor.value.one_or_many().iter().filter(|role| !role.is_null());
            let roles = roles.filter_map(|role| reader.name_at(role, "A role")).map(str::to_lowercase);
            self.actors.push((actor.key.trim().to_lowercase(), roles.collect()));
        }
        for file in files {
            let text = match file.value.to_json() {
                Value::Null => None,
                value => Some(file.value.text().map_or_else(|| format!("{value:#}\n"), String::from)),
            };
            self.files.extend(read_path(reader, &file.key, file.line).map(|path| (path, text)));
        }
        for variable in variables {
            self.variables
                .extend(reader.text(&variable.value, "A variable").map(|it| (variable.key.clone(), it.into())));
        }
        if let Some(node) = fields.get("template") {
            self.template = reader.text(node, "The template").map(String::from);
        }
        self.now = fields.get("now").and_then(|node| read_time(reader, node)).or(self.now);
        self.answers.splice(..0, fields.get("answers").map(|node| answers::read(reader, node)).unwrap_or_default());
        if let Some(node) = fields.get(steps) {
            let listed = reader.at_most(node.one_or_many(), MOST_STEPS, node.line, "steps");
            self.steps.extend(listed.iter().filter_map(|step| steps::read(reader, step)));
        }
    }
}

fn read_path(reader: &mut Reader<'_, '_>, written: &str, line: usize) -> Option<String> {
    let path = written.trim().replace('\\', "/").trim_start_matches("./").to_owned();
    let is_inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(':'));
    let message = format!("{} is not a path inside the project.", quote(written));
    reader.expect(is_inside.then_some(path), line, message, "Write it like data/orders.json.")
}

fn read_time(reader: &mut Reader<'_, '_>, node: &Node) -> Option<i64> {
    let text = reader.text(node, "now")?;
    let in_utc = || {
        let time = text.parse::<jiff::civil::DateTime>().ok().or_else(|| Some(parse_date(text).ok()?.into()))?;
        jiff::tz::Offset::UTC.to_timestamp(time).ok()
    };
    let time = text.parse::<jiff::Timestamp>().ok().or_else(in_utc);
    let time = time.filter(|time| (1971..9000).contains(&jiff::tz::Offset::UTC.to_datetime(*time).year()));
    let message = format!("{} is not a date or a time from 1971 to 8999.", quote(text));
    reader.expect(time.map(|time| time.as_millisecond()), node.line, message, "Write it like 2026-06-01T09:00:00Z.")
}

/// The one of `keys` that says what kind of thing a map is.
fn sole_key<'n>(
    reader: &mut Reader<'_, '_>,
    (node, what): (&'n Node, &str),
    keys: &[&'static str],
) -> Option<(&'static str, &'n Node)> {
    let entries = reader.map(node, what, &format!("{{{}: ...}}", keys[0]))?;
    let mut found = keys.iter().filter_map(|key| Some((*key, &entries.iter().find(|entry| entry.is(key))?.value)));
    let sole = found.next().filter(|_| found.next().is_none());
    let message = format!("{what} needs exactly one of: {}.", keys.join(", "));
    reader.expect(sole, node.line, message, "Check the spelling, and start each with a dash of its own.")
}
