//! Markers by which an actor says that it has read the project's working contract, or needs no decision record.
//!
//! They are for a harness's hooks. No tool waits for them: a step that must happen belongs in a process.

use records_core::{Args, Error, Records, Result, Server, Tool, time};
use serde_json::{Value, json};

use crate::side_files::{read_json, read_text, sha256, write_json};
use crate::values::{filled, merged, text};

const MARKERS: &str = "context/.state/skill-gate";
/// The project's own, and then processkit's.
const CONTRACTS: [&str; 2] =
    ["context/contract.md", "context/skills/processkit/skill-gate/assets/compliance-contract.md"];
const USUAL_CONTRACT: &str = "<!-- contract v2 -->\nChange records under context/ with the record tools. Look for a skill before \
                              you begin a task. Record each decision that others will have to keep to.\n";

pub const SERVER: Server = Server {
    name: "skill-gate",
    tools: &[
        Tool::write(
            "acknowledge_contract",
            "version: text",
            "Notes for 12 hours that you have read this version of the project's contract, and returns it.",
            acknowledge,
        ),
        Tool::read(
            "check_contract_acknowledged",
            "",
            "Says whether you have acknowledged the contract as it is now.",
            check,
        ),
        Tool::write(
            "skip_decision_record",
            "reason: text, session_id?: text",
            "Notes for 24 hours why no decision record is needed.",
            skip,
        ),
    ],
};

/// Its text, and the version in the comment that it begins with.
fn contract() -> Result<(String, String)> {
    let own = CONTRACTS.iter().find_map(|path| read_text(path).transpose()).transpose()?;
    let contract = own.unwrap_or(USUAL_CONTRACT.into());
    let comment =
        contract.trim_start().strip_prefix("<!--").and_then(|rest| rest.split("-->").next()).unwrap_or_default();
    let is_a_version =
        |word: &&str| word.strip_prefix('v').is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()));
    let version = comment.split_whitespace().find(is_a_version).unwrap_or("v1").to_owned();
    Ok((contract, version))
}

/// Named by a digest, since a name or an id may have any characters.
fn marker(records: &Records, session: &str, ending: &str) -> String {
    format!("{MARKERS}/session-{}.{ending}", &sha256(json!([records.actor(), session]).to_string().as_bytes())[..16])
}

fn mark(records: &mut Records, path: &str, hours: i64, facts: Value) -> Result<Value> {
    let expires_at = time::format(records.now_ms() + hours * time::DAY / 24);
    let facts =
        merged(facts, json!({ "actor": records.actor(), "acknowledged_at": records.now(), "expires_at": expires_at }));
    write_json(records, path, facts.clone())?;
    records.write_file(format!("{MARKERS}/.gitignore"), b"*\n")?;
    Ok(merged(json!({ "ok": true, "path": path }), facts))
}

fn acknowledge(records: &mut Records, args: &Args) -> Result<Value> {
    let ((contract, version), given) = (contract()?, args.text("version").trim().to_lowercase());
    if given.trim_start_matches('v') != version[1..].to_lowercase() {
        return Err(Error::new(format!(
            "The contract has the version {version}, not {given}. Read it and acknowledge that:\n{contract}"
        )));
    }
    let facts = json!({ "contract_version": version, "contract_hash": sha256(contract.as_bytes()) });
    Ok(merged(mark(records, &marker(records, "", "ack"), 12, facts)?, json!({ "contract": contract })))
}

fn check(records: &mut Records, _: &Args) -> Result<Value> {
    let ((contract, version), marker) = (contract()?, read_json(&marker(records, "", "ack"))?);
    let (hash, is_fresh) =
        (sha256(contract.as_bytes()), time::parse(text(&marker["expires_at"])) > Some(records.now_ms()));
    let acknowledged = is_fresh && marker["contract_hash"] == hash;
    Ok(
        json!({ "acknowledged": acknowledged, "contract_version": version, "contract_hash": hash, "expires_at": marker["expires_at"] }),
    )
}

fn skip(records: &mut Records, args: &Args) -> Result<Value> {
    let facts = json!({ "reason": filled(args, "reason")?, "session_id": args.optional("session_id") });
    mark(records, &marker(records, args.text("session_id"), "decision-skip"), 24, facts)
}
