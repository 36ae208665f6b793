//! Reads the ways in which a slice ends: `then`, `scenarios` and `deadline`.

use super::facts;
use super::reader::{Fields, Reader};
use super::yaml::Node;
use crate::expression::{Template, parse_duration};
use crate::{Condition, Deadline, Outcome, Scenario};

const MOST_SCENARIOS: usize = 200;
const MOST_EVENTS: usize = 200;

pub fn read_scenarios(reader: &mut Reader<'_, '_>, slice: &Fields<'_>) -> Vec<Scenario> {
    let Some(node) = slice.get("scenarios") else {
        let then = slice.get("then").map(|then| read_then(reader, then)).unwrap_or_default();
        let line = slice.entry("then").map_or(1, |then| then.line);
        return vec![Scenario { id: id(0), then, line, ..Scenario::default() }];
    };
    if let Some(then) = slice.entry("then") {
        let fix = "Move it to the end of scenarios, as \"- then: EVENT\".";
        reader.error(then.line, "A slice has either then or scenarios, not both.", fix);
    }
    let items = reader.at_most(node.one_or_many(), MOST_SCENARIOS, node.line, "scenarios");
    if items.is_empty() {
        reader.error(node.line, "scenarios is empty, so the slice could never end.", "Add one, or remove the key.");
    }
    let mut scenarios = Vec::new();
    let mut otherwise_line = None;
    for (index, item) in items.iter().enumerate() {
        let Some(entries) = reader.map(item, "A scenario", "{when: CONDITION, then: EVENT}") else { continue };
        let fields = reader.fields(entries, &["when", "then", "set", "error"]);
        if let Some(line) = otherwise_line {
            let message = format!("This scenario is never reached, as the one on line {line} has no when.");
            reader.warning(item.line, message, "Put the scenario with no when last.");
        } else if fields.get("when").is_none() {
            otherwise_line = Some(item.line);
        }
        scenarios.push(read_scenario(reader, &fields, index, item.line));
    }
    scenarios
}

fn id(index: usize) -> String {
    format!("scenario-{}", index + 1)
}

fn read_scenario(reader: &mut Reader<'_, '_>, fields: &Fields<'_>, index: usize, line: usize) -> Scenario {
    match (fields.entry("error"), fields.entry("then"), fields.entry("set")) {
        (Some(error), Some(_), _) | (Some(error), _, Some(_)) => {
            let message = "A scenario with an error publishes and sets nothing.";
            reader.error(error.line, message, "Keep either error, or then and set.");
        }
        (None, None, Some(set)) => {
            reader.warning(set.line, "These facts have no event to carry them.", "Add then: EVENT to the scenario.");
        }
        _ => {}
    }
    Scenario {
        id: id(index),
        given: Vec::new(),
        conditions: fields.get("when").and_then(|when| read_when(reader, when)).into_iter().collect(),
        then: fields.get("then").map(|then| read_then(reader, then)).unwrap_or_default(),
        set: fields.get("set").map(|set| read_set(reader, set)).unwrap_or_default(),
        error: fields.get("error").and_then(|error| reader.text(error, "The error")).map(String::from),
        line,
    }
}

fn read_when(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Condition> {
    if let Some(word @ ("otherwise" | "else")) = node.text() {
        let fix = "Leave out when: a scenario without it means otherwise.";
        reader.error(node.line, format!("\"{word}\" would be read as the name of a fact."), fix);
    }
    reader.condition(node).map(Condition::Expression)
}

fn read_then(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<Outcome> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    for item in reader.at_most(node.one_or_many(), MOST_EVENTS, node.line, "events in then") {
        let Some(event) = read_published(reader, item) else { continue };
        if outcomes.iter().any(|earlier| earlier.event == event) {
            reader.warning(item.line, format!("\"{event}\" is listed twice, and is published once."), "Keep one.");
        } else {
            outcomes.push(Outcome { event, facts: Vec::new() });
        }
    }
    outcomes
}

fn read_published(reader: &mut Reader<'_, '_>, node: &Node) -> Option<String> {
    reader.event(node).and_then(|event| reader.publishable(event, node.line))
}

fn read_set(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<(String, Template)> {
    let entries = reader.map(node, "set", "{total: \"${price * count}\"}").unwrap_or_default();
    let entries = facts::distinct(reader, entries, node.line);
    entries.into_iter().filter_map(|entry| Some((entry.key.clone(), reader.template(&entry.value)?))).collect()
}

pub fn read_deadline(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Deadline> {
    const EXAMPLE: &str = "{after: 24h, then: EVENT}";
    let entries = reader.map(node, "deadline", EXAMPLE)?;
    let fields = reader.fields(entries, &["after", "then"]);
    let fix = format!("Write it like {EXAMPLE}.");
    let after = reader.expect(fields.get("after"), node.line, "The deadline does not say after how long.", &fix);
    let then = reader.expect(fields.get("then"), node.line, "The deadline names no event.", &fix);
    let after_ms = after.and_then(|after| read_milliseconds(reader, after));
    let then = then.and_then(|then| read_published(reader, then));
    Some(Deadline { after_ms: after_ms?, then: then?, line: node.line })
}

fn read_milliseconds(reader: &mut Reader<'_, '_>, node: &Node) -> Option<i64> {
    const FIX: &str = "Write it like after: 24h.";
    let length = parse_duration(reader.text(node, "after")?).map_err(|why| reader.error(node.line, why, FIX)).ok()?;
    let milliseconds = i64::try_from(length.as_millis()).ok().filter(|milliseconds| *milliseconds > 0);
    reader.expect(milliseconds, node.line, "A deadline must be at least 1ms away.", FIX)
}
