//! Reads `jobs`.

use serde_json::json;

use super::reader::Reader;
use super::yaml::Node;
use crate::expression::Template;
use crate::{Action, Job};

const MOST_JOBS: usize = 100;
const MOST_RETRIES: u32 = 20;

pub fn read(reader: &mut Reader<'_, '_>, node: &Node) -> Vec<Job> {
    let jobs = reader.at_most(node.one_or_many(), MOST_JOBS, node.line, "jobs");
    jobs.iter().filter_map(|job| read_job(reader, job)).collect()
}

fn read_job(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Job> {
    let entries = reader.map(node, "A job", "{tool: NAME, with: {ARGUMENT: VALUE}, as: FACT}")?;
    let fields = reader.fields(entries, &["tool", "with", "as", "retries"]);
    let tool = reader.expect(fields.get("tool"), node.line, "This job names no tool.", "Add tool: NAME.");
    let tool = tool.and_then(|tool| reader.name_at(tool, "The tool"));
    let keep_as = fields.get("as").and_then(|name| reader.name_at(name, "The fact in as")).map(String::from);
    let retries = fields.get("retries").map_or(Some(0), |retries| read_retries(reader, retries));
    let with = match fields.get("with").filter(|with| !with.is_null()) {
        Some(with) => read_arguments(reader, with),
        None => Template::parse(&json!({})).ok(),
    };
    let action = Action::Tool { tool: tool?.into(), with: with?, keep_as };
    Some(Job { name: tool?.into(), is_query: false, retries: retries?, action, line: node.line })
}

/// A map, or one expression that gives a map.
fn read_arguments(reader: &mut Reader<'_, '_>, node: &Node) -> Option<Template> {
    if !node.text().is_some_and(|text| text.starts_with("${") && text.ends_with('}')) {
        reader.map(node, "with", "{ARGUMENT: \"${fact}\"}")?;
    }
    reader.template(node)
}

fn read_retries(reader: &mut Reader<'_, '_>, node: &Node) -> Option<u32> {
    let retries = node.text().and_then(|text| text.parse().ok()).filter(|retries| *retries <= MOST_RETRIES);
    let message = format!("retries must be a whole number from 0 to {MOST_RETRIES}.");
    reader.expect(retries, node.line, message, "Write it like retries: 3.")
}
