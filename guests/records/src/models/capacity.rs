//! Whether models can take work now, and how much.

use std::collections::BTreeMap;

use records_core::{Args, Error, Records, Result};
use serde_json::{Value, json};
use stagehost_sdk::http::{Request, split_origin};

use super::roster;
use crate::values::{count, merged, one_of, text};

pub fn availability(records: &mut Records, args: &Args) -> Result<Value> {
    let (mut asked, mut rows) = (BTreeMap::new(), Vec::new());
    for model in roster::chosen(records, &args.texts("model_ids"))? {
        let page = text(&model.facts["status_page_url"]);
        let (status, detail) = asked.entry(page.to_owned()).or_insert_with(|| status_of(page)).clone();
        let row = json!({ "id": model.id, "provider": model.provider(), "status": status, "detail": detail });
        rows.push(merged(row, json!({ "status_page_url": model.facts["status_page_url"] })));
    }
    Ok(rows.into())
}

/// Only a page in Statuspage's format says anything. That another page loads tells nothing about the model.
fn status_of(page: &str) -> (&'static str, String) {
    if page.is_empty() {
        return ("unknown", "Its model-spec has no status_page_url.".into());
    }
    let answer = match Request::get(format!("{}/api/v2/status.json", split_origin(page).0)).follow_redirects().send() {
        Ok(answer) => answer.json::<Value>().ok().filter(|_| answer.is_success()).unwrap_or_default(),
        Err(error) => return ("unknown", error.message),
    };
    let status = match text(&answer["status"]["indicator"]) {
        "none" => "operational",
        "minor" | "maintenance" => "degraded",
        "major" | "critical" => "outage",
        _ => return ("unknown", "The page gives no status that a program can read.".into()),
    };
    (status, text(&answer["status"]["description"]).to_owned())
}

pub fn plan(_: &mut Records, args: &Args) -> Result<Value> {
    let (each, requested) = (count(args, "expected_tokens")? as u64, count(args, "requested_parallelism")? as u64);
    let reserve_pct = match one_of(args, "task_risk", &["low", "normal", "high", "critical"])? {
        Some("low") => 10,
        Some("high" | "critical") => 40,
        _ => 20,
    };
    let figure = |name: &str| {
        let given = args.get("runtime_capacity").and_then(|capacity| capacity.get(name)).filter(|it| !it.is_null());
        let wrong = || Error::new(format!("`runtime_capacity.{name}` must be a whole number, 0 or more."));
        given.map(|it| it.as_u64().or_else(|| text(it).trim().parse().ok()).ok_or_else(wrong)).transpose()
    };
    let (remaining, most) = (figure("remaining_tokens")?, figure("max_parallelism")?);
    let usable = remaining.map(|tokens| tokens.saturating_mul(100 - reserve_pct) / 100);
    let affordable = usable.and_then(|tokens| tokens.checked_div(each));
    let parallelism = [most, affordable].into_iter().flatten().fold(requested, u64::min);
    let decision = match parallelism {
        _ if most.or(affordable).is_none() => "unknown",
        0 => "defer",
        fewer if fewer < requested => "reduce",
        _ => "proceed",
    };
    Ok(json!({
        "decision": decision, "parallelism": parallelism, "requested_parallelism": requested,
        "usable_tokens": usable, "reserve_pct": reserve_pct,
    }))
}
