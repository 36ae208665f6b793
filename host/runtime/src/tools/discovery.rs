//! Tools that find and describe the others, for clients that list only once or are shown only a few.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use stagehost_process::names::did_you_mean;

use super::{Request, ToolInfo, catalog};
use crate::{Result, refuse};

const MOST_TOOLS_LISTED: usize = 100;
const USUAL_HITS: usize = 20;
const MOST_WORDS: usize = 32;
const LONGEST_SUMMARY: usize = 160;

impl Request<'_, '_> {
    pub(super) fn offered_tools(&self) -> Vec<ToolInfo> {
        catalog::list(self.connection, &self.deployment, &self.actor)
    }
}

pub(super) fn list_tools(request: &mut Request<'_, '_>) -> Result<Value> {
    let wanted = request.text("contains").unwrap_or_default().to_lowercase();
    let mut tools = request.offered_tools();
    tools.retain(|tool| [&tool.name, &tool.description].iter().any(|text| text.to_lowercase().contains(&wanted)));
    let mut reply = json!({ "total": tools.len(), "tools": tools[..tools.len().min(MOST_TOOLS_LISTED)] });
    if tools.len() > MOST_TOOLS_LISTED {
        reply["warning"] =
            format!("These are the first {MOST_TOOLS_LISTED}. Narrow the list with \"contains\".").into();
    }
    Ok(reply)
}

pub(super) fn search_tools(request: &mut Request<'_, '_>) -> Result<Value> {
    let all = request.offered_tools();
    let mut servers = BTreeMap::<&str, usize>::new();
    all.iter().for_each(|tool| *servers.entry(&tool.server).or_default() += 1);
    let server = request.text("server");
    if let Some(server) = server.filter(|wanted| !servers.keys().any(|it| it.eq_ignore_ascii_case(wanted))) {
        let known = servers.into_keys().collect::<Vec<_>>().join(", ");
        return refuse(format!("Argument \"server\": there is no \"{server}\". Use one of: {known}."));
    }
    let query = request.text("query").unwrap_or_default().to_lowercase();
    let words: Vec<&str> =
        query.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).take(MOST_WORDS).map(stem).collect();
    let of_the_server = all.iter().filter(|tool| server.is_none_or(|it| tool.server.eq_ignore_ascii_case(it)));
    let mut hits: Vec<_> = of_the_server.map(|tool| (score(tool, &query, &words), tool)).collect();
    hits.retain(|(score, _)| words.is_empty() || *score > 0);
    hits.sort_by_key(|(score, tool)| (Reverse(*score), if words.is_empty() { 0 } else { tool.name.len() }));

    let skip = request.count("skip")?.unwrap_or(0) as usize;
    let limit = request.count("limit")?.map_or(USUAL_HITS, |limit| (limit as usize).clamp(1, MOST_TOOLS_LISTED));
    let page: Vec<_> = hits.iter().skip(skip).take(limit).map(|(_, tool)| in_brief(tool)).collect();
    let mut reply = json!({ "total": hits.len(), "tools": page });
    if skip.saturating_add(limit) < hits.len() {
        reply["nextSkip"] = (skip + limit).into();
    }
    if hits.is_empty() || (words.is_empty() && server.is_none()) {
        reply["servers"] = json!(servers);
    }
    Ok(reply)
}

pub(super) fn describe_tool(request: &mut Request<'_, '_>) -> Result<Value> {
    let (name, tools) = (request.text("name").unwrap_or_default(), request.offered_tools());
    match tools.iter().find(|tool| tool.name == name) {
        Some(tool) => Ok(json!(tool)),
        None => {
            let guess = did_you_mean(name, tools.iter().map(|tool| tool.name.as_str()));
            refuse(format!(
                "{} is not offered a tool \"{name}\".{guess} Find one with search-tools.",
                request.actor.name
            ))
        }
    }
}

/// So that "issues" finds "issue".
fn stem(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)
}

fn score(tool: &ToolInfo, query: &str, words: &[&str]) -> usize {
    let [name, server, description] = [&tool.name, &tool.server, &tool.description].map(|text| text.to_lowercase());
    // A short word, such as "a", is inside almost any text.
    let has = |text: &str, word: &str| match word.len() {
        ..=2 => text.split(|it: char| !it.is_alphanumeric()).any(|it| it == word),
        _ => text.contains(word),
    };
    let of_a_word = |word: &&str| {
        [(&name, 4), (&server, 2), (&description, 1)].iter().find(|(text, _)| has(text, word)).map_or(0, |it| it.1)
    };
    if name == query { usize::MAX } else { words.iter().map(of_a_word).sum() }
}

fn in_brief(tool: &ToolInfo) -> Value {
    let sentence = tool.description.split_inclusive(". ").next().unwrap_or_default().trim();
    let summary: String = sentence.chars().take(LONGEST_SUMMARY).collect();
    json!({ "name": tool.name, "server": tool.server, "summary": summary, "readOnly": tool.read_only })
}
