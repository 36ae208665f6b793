//! The tools and the roles that slices name, against those that the project has.

use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::{Checker, Fault, KnownTool, Surroundings};
use crate::engine::Actor;
use crate::facts::coerce_arguments;
use crate::names::did_you_mean;
use crate::{Action, Facts, Job, Kind, Slice};

const ADD_THE_TOOL: &str =
    "Correct the name, or add the connector, server or service that has it. `stagehost tools` lists the tools.";

pub(super) fn check(checker: &mut Checker<'_>, around: &Surroundings) {
    for slice in &checker.process.slices {
        slice.jobs.iter().for_each(|job| check_job(checker, slice, job, around));
        slice.allowed_tools.iter().for_each(|pattern| check_allowed(checker, slice, pattern, around));
        check_guards(checker, slice, around);
        // With no actors, all is done as `owner`, who has every role.
        if !around.actors.is_empty() {
            check_actors(checker, slice, around);
        }
    }
}

fn check_job(checker: &mut Checker<'_>, slice: &Slice, job: &Job, around: &Surroundings) {
    let (name, at) = (job.tool(), (slice, job.line));
    let Some(tool) = around.tools.iter().find(|tool| tool.names.iter().any(|it| it == name)) else {
        return unknown_tool(checker, at, name, around);
    };
    let mapped;
    let given: Vec<(&str, Option<&Value>)> = match &job.action {
        Action::Tool { with, .. } => {
            let Some(fields) = with.fields() else { return };
            fields
        }
        Action::Mapped(job) => {
            mapped = job.arguments(&Facts::new());
            mapped.as_object().into_iter().flatten().map(|(key, _)| (key.as_str(), None)).collect()
        }
        Action::Instruction { .. } => return,
    };
    let schema = &tool.input_schema;
    for needed in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if given.iter().all(|(key, _)| *key != needed) {
            let message = format!("{name} needs the argument \"{needed}\", which this job does not give.");
            checker.find(Fault::TypeError, at, message, "Add it to the job's arguments, or correct its spelling.");
        }
    }
    for (key, value) in given {
        let (Some(value), Some(property)) = (value, schema["properties"].get(key)) else { continue };
        if let Err(why) = coerce_arguments(&json!({ "properties": { key: property } }), &mut json!({ key: value })) {
            let line = checker.line_with(&slice.written.file, job.line, &format!("{key}:"));
            let fix = "Give it a value of the type that the tool takes.";
            checker.find(Fault::TypeError, (slice, line), format!("{name} would refuse this job. {why}"), fix);
        }
    }
}

fn check_allowed(checker: &mut Checker<'_>, slice: &Slice, pattern: &str, around: &Surroundings) {
    let at = (slice, checker.line_with(&slice.written.file, slice.written.allowed_tools, pattern));
    let listed: Vec<&KnownTool> = around.matching(pattern).collect();
    if listed.is_empty() {
        return unknown_tool(checker, at, pattern, around);
    }
    if listed.iter().all(|tool| tool.is_a_job) {
        let message = format!("{pattern} runs only as a job, so no actor can call it, even while this slice is open.");
        checker.find(Fault::UnknownTool, at, message, "Move it from allowed-tools to jobs.");
    }
    let is_guarded = |tool: &KnownTool| {
        slice.guards.iter().any(|(guarded, _)| tool.matches(&WildMatch::new_case_insensitive(guarded)))
    };
    let open = listed.iter().filter(|tool| !tool.is_gated && !tool.is_a_job && (tool.writes || is_guarded(tool)));
    let open: Vec<&str> = open.map(|tool| tool.names[0].as_str()).collect();
    // A slice that lists every tool means those that are gated.
    if !open.is_empty() && pattern != "*" {
        let more = if open.len() > 3 { format!(" and {} more", open.len() - 3) } else { String::new() };
        let message = format!(
            "\"{}\" lists {}{more}, which the gate does not cover, so any actor may make that call at any time.",
            slice.name,
            open[..open.len().min(3)].join(", ")
        );
        let fix = format!("Add \"{pattern}\" to tools under [gate] in stagehost.toml.");
        checker.find(Fault::UngatedTool, at, message, &fix);
    }
}

/// A tool may take more than it declares, so only an argument that is nearly one of its own is suspect.
fn check_guards(checker: &mut Checker<'_>, slice: &Slice, around: &Surroundings) {
    for (pattern, guard) in &slice.guards {
        let declared = around.matching(pattern).filter_map(|tool| tool.input_schema["properties"].as_object());
        let declared: Vec<&str> = declared.flat_map(|properties| properties.keys()).map(String::as_str).collect();
        for used in guard.reading(true, &|_| false).uses {
            let [root, argument, ..] = &used.path[..] else { continue };
            let hint = did_you_mean(argument, declared.iter().copied());
            if root == "args" && !declared.contains(&argument.as_str()) && !hint.is_empty() {
                let line = checker.line_with(&slice.written.file, slice.written.guards, argument);
                let message = format!("{pattern} has no argument \"{argument}\".{hint}");
                checker.find(Fault::TypeError, (slice, line), message, "Correct the name in the guard.");
            }
        }
    }
}

fn unknown_tool(checker: &mut Checker<'_>, at: (&Slice, usize), name: &str, around: &Surroundings) {
    match around.server_of(name) {
        Some(server) => checker.note(at, format!("{name} is not checked, as the server {server} is not started.")),
        None => {
            let message = format!("There is no tool \"{name}\".{}", around.nearest_tool(name));
            checker.find(Fault::UnknownTool, at, message, ADD_THE_TOOL);
        }
    }
}

fn check_actors(checker: &mut Checker<'_>, slice: &Slice, around: &Surroundings) {
    let names = || around.actors.keys().map(String::as_str).chain(["owner"]);
    if let Some(actor) = slice.run_as.as_deref().filter(|actor| names().all(|known| known != *actor)) {
        // A name of its own for automation needs no entry, so only a near miss is a fault.
        let hint = did_you_mean(actor, names());
        if !hint.is_empty() {
            let fix = format!("Correct the name, or add [actors.{actor}] to stagehost.toml.");
            let message = format!("There is no actor \"{actor}\".{hint}");
            checker.find(Fault::UnknownRole, (slice, slice.written.run_as), message, &fix);
        }
    }
    let Some(role) = slice.role.as_deref().filter(|role| slice.kind != Kind::Automated && *role != "owner") else {
        return;
    };
    let (holders, at) = (around.holders(Some(role)), (slice, slice.written.role));
    if holders.is_empty() {
        let hint = did_you_mean(role, around.actors.values().flatten().map(String::as_str).chain(names()));
        let message = format!("No actor has the role \"{role}\", so \"{}\" is left to owner.{hint}", slice.name);
        let fix = "Correct the role, or give it to an actor in stagehost.toml or data/roles.json.";
        checker.find(Fault::UnknownRole, at, message, fix);
    }
    let entries: Vec<&Slice> = checker.process.slices.iter().filter(|it| it.starts_a_run()).collect();
    if let ([entry], [only]) = (&entries[..], &holders[..])
        && slice.not_by.contains(&entry.name)
        && around.holders(entry.role.as_deref()) == holders
    {
        let message = format!(
            "\"{}\" is a dead end: only {only} has its role, and not-by rules out {only}, who alone completes \"{}\".",
            slice.name, entry.name
        );
        checker.find(Fault::DeadEnd, at, message, &format!("Give the role \"{role}\" to a second actor."));
    }
}

impl Surroundings {
    fn matching(&self, pattern: &str) -> impl Iterator<Item = &KnownTool> + use<'_> {
        let pattern = WildMatch::new_case_insensitive(pattern);
        self.tools.iter().filter(move |tool| tool.matches(&pattern))
    }

    /// The child server that may have a tool of this name or pattern.
    pub fn server_of(&self, pattern: &str) -> Option<&str> {
        let start = pattern.split('*').next().unwrap_or_default();
        let may_have_it = |server: &&String| {
            let prefix = format!("{server}_");
            start.starts_with(&prefix) || (start != pattern && prefix.starts_with(start))
        };
        self.servers.iter().find(may_have_it).map(String::as_str)
    }

    /// ` Did you mean "x"?`, or nothing.
    pub fn nearest_tool(&self, name: &str) -> String {
        did_you_mean(name, self.tools.iter().flat_map(|tool| &tool.names).map(String::as_str))
    }

    fn holders(&self, role: Option<&str>) -> Vec<&String> {
        let has_it = |(name, roles): &(&String, &Vec<String>)| {
            Actor { name: (*name).clone(), roles: (*roles).clone(), has_every_role: false }.has_role(role)
        };
        self.actors.iter().filter(has_it).map(|(name, _)| name).collect()
    }
}

impl KnownTool {
    pub fn matches(&self, pattern: &WildMatch) -> bool {
        self.names.iter().any(|name| pattern.matches(name))
    }
}
