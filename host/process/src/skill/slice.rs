//! Reads the frontmatter of one slice.

use wildmatch::WildMatch;

use super::facts::{self, External};
use super::reader::{Fields, Reader};
use super::yaml::Node;
use super::{jobs, outcomes};
use crate::expression::Expression;
use crate::facts::quote;
use crate::{Kind, Slice, Trigger, Written, names};

const KEYS: [&str; 14] = [
    "name",
    "description",
    "given",
    "role",
    "not-by",
    "facts",
    "allowed-tools",
    "guards",
    "jobs",
    "run-as",
    "scenarios",
    "then",
    "deadline",
    "external",
];

/// Keys that other readers of Agent Skills use, and that gate nothing here.
const FOREIGN_KEYS: [&str; 12] = [
    "license",
    "compatibility",
    "metadata",
    "version",
    "author",
    "tags",
    "title",
    "model",
    "argument-hint",
    "when-to-use",
    "user-invocable",
    "disable-model-invocation",
];

const MOST_NAMES_IN_A_LIST: usize = 200;

/// A slice, with what can be checked only against the other slices.
pub struct Draft<'f> {
    pub slice: Slice,
    pub file: &'f str,
    pub name_line: usize,
    /// As written, with their lines.
    pub not_by: Vec<(String, usize)>,
    pub externals: Vec<External>,
}

pub fn read<'f>(reader: &mut Reader<'f, '_>, root: &Node, process: &str, folder: &str, body: &str) -> Draft<'f> {
    let entries = root.entries().unwrap_or_default().iter();
    let fields = reader.fields(entries.filter(|entry| !FOREIGN_KEYS.iter().any(|key| entry.is(key))), &KEYS);
    refuse_misplaced_keys(reader, &fields);

    let name = fields.get("name").and_then(|node| reader.name_at(node, "The name")).unwrap_or(folder);
    let name_line = fields.get("name").map_or(1, |node| node.line);
    if name.contains("--") {
        let message = format!("{} has \"--\", which separates a process's name from a slice's.", quote(name));
        reader.error(name_line, message, "Use single hyphens.");
    }
    let description = fields.get("description").filter(|node| node.text() != Some("") && !node.is_null());
    let role = fields.get("role").and_then(|node| read_one_name(reader, node, "The role"));
    let allowed_tools = fields.get("allowed-tools").map(|node| read_tools(reader, node)).unwrap_or_default();
    let slice = Slice {
        name: name.into(),
        aliases: if name == folder { Vec::new() } else { vec![folder.into()] },
        tool_name: format!("{process}--{name}"),
        description: description.and_then(|node| reader.text(node, "The description")).unwrap_or_default().into(),
        prompt: body.into(),
        kind: if fields.get("role").is_some() { Kind::Interface } else { Kind::Automated },
        role: role.filter(|role| role != "any"),
        triggers: fields.get("given").and_then(|node| read_given(reader, node)).into_iter().collect(),
        facts: fields.get("facts").map(|node| facts::read(reader, node)).unwrap_or_default(),
        guards: fields.get("guards").map(|node| read_guards(reader, node, &allowed_tools)).unwrap_or_default(),
        allowed_tools,
        jobs: fields.get("jobs").map(|node| jobs::read(reader, node)).unwrap_or_default(),
        run_as: fields.get("run-as").and_then(|node| read_one_name(reader, node, "The actor in run-as")),
        scenarios: outcomes::read_scenarios(reader, &fields),
        deadline: fields.get("deadline").and_then(|node| outcomes::read_deadline(reader, node)),
        written: places(reader.file, &fields),
        ..Slice::default()
    };
    Draft {
        slice,
        file: reader.file,
        name_line,
        not_by: fields.get("not-by").map(|node| read_not_by(reader, node)).unwrap_or_default(),
        externals: fields.get("external").map(|node| facts::read_externals(reader, node)).unwrap_or_default(),
    }
}

fn places(file: &str, fields: &Fields<'_>) -> Written {
    let line = |key| fields.entry(key).map_or(1, |entry| entry.line);
    let items = fields.get("given").map_or(&[][..], Node::one_or_many);
    let alternatives = items.iter().flat_map(|item| item.entries().unwrap_or_default());
    let events = items.iter().chain(alternatives.flat_map(|any| any.value.one_or_many()));
    Written {
        file: file.into(),
        line: if fields.get("given").is_some() { line("given") } else { line("role") },
        given: events.filter_map(|event| Some((names::kebab(event.text()?), event.line))).collect(),
        role: line("role"),
        run_as: line("run-as"),
        allowed_tools: line("allowed-tools"),
        guards: line("guards"),
        prompt: None,
    }
}

fn refuse_misplaced_keys(reader: &mut Reader<'_, '_>, fields: &Fields<'_>) {
    let is_automated = fields.get("role").is_none();
    let starts_a_run = fields.get("given").is_none_or(|given| given.one_or_many().is_empty());
    let mut refuse = |keys: &[&str], reason: &str, fix: &str| {
        for entry in keys.iter().filter_map(|key| fields.entry(key)) {
            reader.error(entry.line, format!("\"{}\" {reason}", entry.key), fix);
        }
    };
    if is_automated {
        let reason = "is for an actor, but a slice with no role is automated.";
        refuse(&["facts", "not-by", "allowed-tools"], reason, "Add a role, or remove this key.");
        if starts_a_run {
            refuse(&["given"], "is empty, so this automated slice would never run.", "Name an event, or add a role.");
        }
    } else if starts_a_run {
        let reason = "needs a slice that opens, but a slice with no given only starts a run.";
        refuse(&["allowed-tools", "deadline"], reason, "Move it to a later slice, or add given.");
    }
}

fn read_one_name(reader: &mut Reader<'_, '_>, node: &Node, what: &str) -> Option<String> {
    let name = reader.name_at(node, what).map(str::to_lowercase)?;
    let message = format!("{what} must be one name.");
    reader.expect(Some(name).filter(|name| !name.contains(',')), node.line, message, "Give the actors a shared role.")
}

fn read_given(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Trigger> {
    let items = reader.at_most(node.one_or_many(), MOST_NAMES_IN_A_LIST, node.line, "items in given");
    let events: Vec<_> = items.iter().map(|item| read_alternatives(reader, item)).collect();
    (!events.is_empty()).then(|| Trigger { events, ..Trigger::default() })
}

fn read_alternatives(reader: &mut Reader<'_, '_>, item: &Node) -> Vec<String> {
    let Some(entries) = item.entries() else { return reader.event(item).into_iter().collect() };
    let any = reader.fields(entries, &["any"]).get("any").map(Node::one_or_many).filter(|events| !events.is_empty());
    let any = reader.expect(any, item.line, "This item of given names no event.", "Write it like {any: [one, other]}.");
    let any = reader.at_most(any.unwrap_or_default(), MOST_NAMES_IN_A_LIST, item.line, "events in any");
    any.iter().filter_map(|event| reader.event(event)).collect()
}

fn read_not_by(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<(String, usize)> {
    let items = reader.at_most(node.one_or_many(), MOST_NAMES_IN_A_LIST, node.line, "slices in not-by");
    items.iter().filter_map(|item| Some((reader.name_at(item, "A slice in not-by")?.into(), item.line))).collect()
}

fn read_tools(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<String> {
    let mut tools = Vec::new();
    for item in node.one_or_many() {
        let text = reader.text(item, "A tool in allowed-tools").unwrap_or_default();
        for tool in text.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|tool| !tool.is_empty()) {
            tools.extend(if tool == "*" { Some(tool) } else { reader.name(tool, item.line) });
        }
    }
    reader.at_most(&tools, MOST_NAMES_IN_A_LIST, node.line, "allowed tools").iter().map(|tool| (*tool).into()).collect()
}

fn read_guards(reader: &mut Reader<'_, '_>, node: &Node, allowed: &[String]) -> Vec<(String, Expression)> {
    let entries = reader.map(node, "guards", "{TOOL: args.amount <= 100}").unwrap_or_default();
    let covers = |pattern: &str, tool: &str| WildMatch::new_case_insensitive(pattern).matches(tool);
    let mut guards = Vec::new();
    for entry in reader.at_most(entries, MOST_NAMES_IN_A_LIST, node.line, "guards") {
        let tool = &entry.key;
        if !allowed.iter().any(|allowed| covers(allowed, tool) || covers(tool, allowed)) {
            let hint = names::did_you_mean(tool, allowed.iter().map(String::as_str));
            let message = format!("This guard is for {}, which is not in allowed-tools.{hint}", quote(tool));
            reader.error(entry.line, message, "Add the tool to allowed-tools, or correct its name.");
        }
        guards.extend(reader.condition(&entry.value).map(|guard| (tool.clone(), guard)));
    }
    guards
}
