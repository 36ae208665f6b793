//! Scores the record tools against the words of a task.

use std::collections::BTreeSet;

use records_core::{Args, Error, Records, Result, Server, Tool};
use serde_json::{Value, json};
use stagehost_sdk::files;

use super::{finder, rounded, words};
use crate::values::{filled, one_of, text};

/// Below this, a caller should look at the candidates itself.
const CONFIDENT: f64 = 0.5;
/// What people say, and the word that tools' names have for it.
const SYNONYMS: [(&str, &str); 12] = [
    ("workitem", "work item ticket task bug story epic backlog todo"),
    ("create", "new add file make open start record write"),
    ("record", "create new make write document"),
    ("open", "create new start begin"),
    ("transition", "move close finish done complete cancel block"),
    ("update", "change edit rename assign"),
    ("get", "show read fetch"),
    ("query", "list which find"),
    ("decision", "decide decided adr"),
    ("scope", "sprint milestone quarter"),
    ("discussion", "discuss debate"),
    ("note", "idea remember jot"),
];

pub const SERVER: Server = Server {
    name: "task-router",
    tools: &[Tool::read(
        "route_task",
        "task_description: text, allow_llm_escalation: boolean = false, scoring_mode: text = auto, intent_signals?: [text]",
        "Suggests the record tool and the skill for a task, by its words. It is advice, and calls nothing.",
        route,
    )],
};

fn route(_: &mut Records, args: &Args) -> Result<Value> {
    let task = format!("{} {}", filled(args, "task_description")?, args.texts("intent_signals").join(" "));
    let is_literal = one_of(args, "scoring_mode", &["auto", "keyword"])? == Some("keyword");
    let said = words(&task);
    let implied = SYNONYMS.iter().filter(|(_, others)| !is_literal && !words(others).is_disjoint(&said));
    let implied: BTreeSet<String> = implied.map(|(word, _)| (*word).to_owned()).collect();
    let tools = Vec::from_iter(
        crate::SERVERS.iter().flat_map(|server| server.tools.iter().map(move |tool| (server.name, tool))),
    );
    let names = Vec::from_iter(tools.iter().map(|(_, tool)| words(tool.name)));
    let mut scored = Vec::new();
    for ((server, tool), name) in tools.iter().zip(&names) {
        let weight = |word: &String| {
            if said.contains(word) {
                1.0
            } else if implied.contains(word) {
                0.9
            } else {
                0.0
            }
        };
        let named = name.iter().map(weight).sum::<f64>();
        let described = words(tool.description).intersection(&said).count() as f64 / said.len().max(1) as f64;
        // A name of one word is hit by chance too easily to count in full.
        let score = 0.8 * named / name.len().max(2) as f64 + 0.2 * described;
        scored.extend((named > 0.0).then_some((score, *server, tool.name)));
    }
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let skill = finder::matches(&task)?.into_iter().next().unwrap_or_default();
    let Some((confidence, server, tool)) = scored
        .first()
        .map(|it| (it.0, Some(it.1), Some(it.2)))
        .or(skill["confidence"].as_f64().map(|it| (it, None, None)))
    else {
        return Err(Error::new("No tool or skill matches that task. Describe it in other words."));
    };
    let name = skill["skill"]
        .as_str()
        .filter(|_| skill["confidence"].as_f64() >= Some(confidence))
        .or(server)
        .unwrap_or(text(&skill["skill"]));
    let own_process = format!("context/processes/{name}.md");
    let row =
        |(score, server, tool): &(f64, &str, &str)| json!({ "tool": tool, "server": server, "score": rounded(*score) });
    let basis =
        if confidence < CONFIDENT && args.flag("allow_llm_escalation") { "needs_llm_confirm" } else { "keyword_match" };
    Ok(json!({
        "skill": name, "skill_path": (skill["skill"] == name).then_some(&skill["path"]), "server": server, "tool": tool,
        "confidence": rounded(confidence), "routing_basis": basis, "candidate_tools": Vec::from_iter(scored.iter().take(5).map(row)),
        "process_override": files::read(&own_process)?.map(|_| &own_process),
    }))
}
