//! What is wrong with the team: in members' files, in engagements and in costs.

use records_core::{Args, Error, Query, Record, Records, Result};
use serde_json::{Value, json};
use stagehost_sdk::files;

use super::members::{MEMORY_FOLDERS, check_engagement};
use super::slots::SLOT;
use super::{MEMBER, folder_of, is_active, is_over, member};
use crate::side_files::{read_json, read_text};
use crate::values::{items, text};

const USUAL_THRESHOLD_PCT: f64 = 20.0;

fn finding(member: &Record, severity: &str, code: &str, message: &str) -> Value {
    json!({ "severity": severity, "code": format!("team.{code}"), "team_member": member.id, "path": member.path, "message": message })
}

fn findings(records: &mut Records, member: &Record, team: &[Record]) -> Result<Vec<Value>> {
    let (folder, slug, mut found) = (folder_of(member), member.text("slug"), Vec::new());
    let mut report = |severity, code, message: String| found.push(finding(member, severity, code, &message));
    for fault in records.faults(member)?.into_iter().chain(check_engagement(&member.spec).err().map(|it| it.message)) {
        report("error", "schema", fault);
    }
    if member.id != format!("TEAMMEMBER-{slug}") || !folder.ends_with(&format!("/{slug}")) {
        report("error", "slug", format!("Its id, its folder and its slug \"{slug}\" do not agree."));
    }
    if let Some(other) =
        team.iter().find(|it| it.id != member.id && it.text("name").eq_ignore_ascii_case(member.text("name")))
    {
        report("warning", "name_collision", format!("{} has the same name.", other.id));
    }
    for id in ["default_role", "engaged_for"].map(|field| member.text(field)) {
        if !id.is_empty() && records.exact(id)?.is_none() {
            report("error", "dangling_ref", format!("It names {id}, and there is no such record."));
        }
    }
    for name in items(&member.spec["relationships"]).iter().map(|relationship| text(&relationship["with"])) {
        if team.iter().all(|it| it.id != name && it.text("slug") != name) {
            report("error", "dangling_ref", format!("It has a relationship with {name}, who is not a member."));
        }
    }
    let present = files::entries(folder)?;
    let wanted = ["persona.md", "card.json"].into_iter().chain(MEMORY_FOLDERS);
    let missing: Vec<_> = wanted.filter(|name| present.iter().all(|it| it.name != *name)).collect();
    if !missing.is_empty() {
        report(
            "warning",
            "missing_files",
            format!("Its folder lacks {}. init_memory_tree adds them.", missing.join(", ")),
        );
    }
    let is_ignored =
        |file: String| Ok::<_, Error>(read_text(&file)?.is_some_and(|rules| rules.lines().any(|rule| rule == "*")));
    if !missing.contains(&"private") && !is_ignored(format!("{folder}/private/.gitignore"))? {
        report("warning", "private_not_ignored", "private/ has no .gitignore with `*`, so Git may take it.".into());
    }
    match read_json(&format!("{folder}/card.json")) {
        Ok(card) if card.get("name").is_some_and(|name| name != member.text("name")) => {
            report("warning", "stale_card", "card.json has another name than the record.".into());
        }
        Ok(_) => {}
        Err(error) => report("error", "card", error.message),
    }
    Ok(found)
}

fn verdict(checked: usize, findings: Vec<Value>) -> Value {
    let errors = findings.iter().filter(|finding| finding["severity"] == "error").count();
    let summary = json!({ "members": checked, "errors": errors, "warnings": findings.len() - errors });
    json!({ "ok": errors == 0, "summary": summary, "findings": findings })
}

pub fn one(records: &mut Records, args: &Args) -> Result<Value> {
    let (member, team) = (member(records, args.text("slug"))?, records.select(Query::of(MEMBER))?);
    let mut result = verdict(1, findings(records, &member, &team)?);
    result["slug"] = member.text("slug").into();
    Ok(result)
}

pub fn all(records: &mut Records, _: &Args) -> Result<Value> {
    let team = records.select(Query::of(MEMBER))?;
    let found = team.iter().map(|member| findings(records, member, &team)).collect::<Result<Vec<_>>>()?;
    Ok(verdict(team.len(), found.concat()))
}

pub fn consultants(records: &mut Records, _: &Args) -> Result<Value> {
    let (machine, mut found) = (records.machine("Scope")?, Vec::new());
    for member in records.select(Query::of(MEMBER).with("type", "consultant").filter(is_active))? {
        if is_over(&member, records.now_ms()) {
            found.push(finding(
                &member,
                "warning",
                "consultant.expired_but_active",
                "Its engagement_window has ended.",
            ));
        }
        if records.exact(member.text("engaged_for"))?.is_none_or(|scope| machine.is_terminal(scope.state())) {
            found.push(finding(
                &member,
                "warning",
                "consultant.scope_closed",
                "The scope that it is engaged for is closed or gone.",
            ));
        }
    }
    Ok(found.into())
}

pub fn budget_drift(records: &mut Records, args: &Args) -> Result<Value> {
    let threshold = args.get("threshold_pct").and_then(Value::as_f64).unwrap_or(USUAL_THRESHOLD_PCT);
    let scope = args.optional("scope_id").map(|id| records.get("Scope", id)).transpose()?.map(|scope| scope.id);
    let mut costs = Vec::new();
    for (id, cost) in args.get("actual_slot_costs").and_then(Value::as_object).into_iter().flatten() {
        let cost = cost
            .as_f64()
            .or_else(|| text(cost).trim().parse().ok())
            .filter(|cost: &f64| cost.is_finite() && *cost >= 0.0);
        let wrong = || Error::new(format!("`actual_slot_costs.{id}` must be an amount in USD, 0 or more."));
        costs.push((records.get(SLOT, id)?, cost.ok_or_else(wrong)?));
    }
    let (now, mut budgets) = (records.now_ms(), Vec::new());
    for budget in records.select(
        Query::of("Binding").with("type", "budget-application").filter(|it| crate::bindings::is_active(it, now)),
    )? {
        let (target, cap) = (budget.text("target"), budget.spec["conditions"]["cap_usd"].as_f64());
        let its_scope = records
            .exact(target)?
            .filter(|it| it.kind == SLOT)
            .map_or(target.to_owned(), |slot| slot.text("scope").to_owned());
        let Some(cap) = cap.filter(|_| scope.as_ref().is_none_or(|scope| *scope == its_scope)) else { continue };
        let spent = costs.iter().filter(|(slot, _)| slot.id == target || slot.text("scope") == target);
        let actual = spent.map(|(_, cost)| *cost).reduce(|sum, cost| sum + cost);
        let drift = actual.filter(|_| cap > 0.0).map(|actual| ((actual - cap) / cap * 10_000.0).round() / 100.0);
        let is_drifting = drift.map_or(actual.is_some_and(|actual| actual > cap), |drift| drift.abs() > threshold);
        budgets.push(json!({
            "binding_id": budget.id, "target": target, "budget_usd": cap, "actual_usd": actual, "drift_pct": drift, "drifting": is_drifting,
        }));
    }
    let findings: Vec<_> = budgets.iter().filter(|budget| budget["drifting"] == true).collect();
    Ok(json!({ "scope_id": scope, "threshold_pct": threshold, "budgets": budgets, "findings": findings }))
}
