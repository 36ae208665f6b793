//! Turns a kind of failure that was seen in runs into an evaluation with a blocking gate.

use records_core::{Args, Draft, Error, Records, Result, Server, Tool};
use serde_json::{Value, json};
use stagehost_sdk::files;

use crate::common::create;
use crate::projections::artifact;
use crate::side_files::{files_under, inside};
use crate::values::{count, filled, kebab, merged};

const PREVIEW_BYTES: usize = 2_000;

pub const SERVER: Server = Server {
    name: "eval-gate-authoring",
    tools: &[
        Tool::read(
            "collect_run_outputs",
            "run_root: text = context/runs, limit: integer = 20",
            "Lists the files that runs have left, last name first, with the start of each.",
            collect,
        ),
        Tool::write(
            "codify_eval",
            "category_id: text, name: text, eval_kind: text, description: text, judge?: text",
            "Creates an eval-spec artifact and a blocking gate for it.",
            codify,
        ),
        Tool::write(
            "calibrate_judge",
            "judge_id: text, eval_artifact_id?: text, agreement?: number, sample_n: integer = 0, evidence?: text",
            "Logs how far a judge agreed with reference labels, from 0 to 1.",
            calibrate,
        ),
        Tool::write(
            "bind_eval_to_runs",
            "eval_artifact_id: text, target: text, description?: text",
            "Applies an eval to a record or a set of runs, by a policy-application binding.",
            bind,
        ),
    ],
};

fn collect(_: &mut Records, args: &Args) -> Result<Value> {
    let root = inside("run_root", args.text("run_root"))?;
    let mut paths = files_under(&root)?;
    paths.retain(|path| !path.split('/').any(|name| name.starts_with('.')));
    let output = |path: &String| {
        let path = format!("{root}/{path}");
        match files::read(&path).map(Option::unwrap_or_default) {
            Ok(content) => {
                let preview = String::from_utf8_lossy(&content[..content.len().min(PREVIEW_BYTES)]);
                json!({ "path": path, "size": content.len(), "preview": preview })
            }
            Err(error) => json!({ "path": path, "unreadable": error.message }),
        }
    };
    let outputs: Vec<_> = paths.iter().rev().take(count(args, "limit")?).map(output).collect();
    Ok(json!({ "run_root": root, "count": outputs.len(), "total": paths.len(), "outputs": outputs }))
}

fn codify(records: &mut Records, args: &Args) -> Result<Value> {
    let (name, method) = (filled(args, "name")?, filled(args, "eval_kind")?);
    let spec = json!({ "name": name, "kind": "eval-spec", "produced_at": records.now() });
    let spec = merged(spec, args.pick(&["category_id", "eval_kind", "description", "judge"]));
    let eval = create(records, Draft::new("Artifact", spec), "eval.spec.created")?;
    let is_manual = ["human", "manual"].iter().any(|word| kebab(method).split('-').any(|it| it == *word));
    let gate = json!({
        "name": format!("eval-{}", name.chars().take(95).collect::<String>()), "description": args.text("description"),
        "kind": if is_manual { "manual" } else { "automated" }, "validator": format!("The {method} eval {} passes.", eval.id),
        "blocking": true, "evidence_required": true, "eval_artifact": eval.id,
    });
    let gate = create(records, Draft::new("Gate", gate), "gate.created")?;
    Ok(
        json!({ "ok": true, "artifact_id": eval.id, "artifact_path": eval.path, "gate_id": gate.id, "gate_path": gate.path }),
    )
}

fn calibrate(records: &mut Records, args: &Args) -> Result<Value> {
    let judge = filled(args, "judge_id")?;
    if args.get("agreement").and_then(Value::as_f64).is_some_and(|share| !(0.0..=1.0).contains(&share)) {
        return Err(Error::new("`agreement` is a share, from 0 to 1."));
    }
    let mut details =
        merged(args.pick(&["judge_id", "agreement", "evidence"]), json!({ "sample_n": count(args, "sample_n")? }));
    if let Some(id) = args.optional("eval_artifact_id") {
        details["eval_artifact_id"] = artifact(records, id, &["eval-spec"])?.id.into();
    }
    let (subject, summary) =
        (details["eval_artifact_id"].as_str().unwrap_or(judge), format!("Calibrated the judge {judge}"));
    let entry =
        json!({ "event_type": "eval.judge.calibrated", "subject": subject, "summary": summary, "details": details });
    Ok(merged(json!({ "ok": true, "log_id": records.log_entry(entry)?.id }), details))
}

fn bind(records: &mut Records, args: &Args) -> Result<Value> {
    let (eval, target) = (artifact(records, args.text("eval_artifact_id"), &["eval-spec"])?, filled(args, "target")?);
    // A set of runs is not a record, so only what looks like an id has to be one.
    let is_an_id = target.split_once('-').is_some_and(|(prefix, _)| ["BACK", "SCOPE", "ART", "GATE"].contains(&prefix));
    let target = if is_an_id { records.get("", target)?.id } else { target.to_owned() };
    let spec = json!({
        "type": "policy-application", "subject": eval.id, "subject_kind": "Artifact", "target": target,
        "conditions": { "enforcement_point": "eval-gate" },
    });
    let binding = create(
        records,
        Draft::new("Binding", merged(spec, args.pick(&["description"]))).slug("policy-application"),
        "eval.bound",
    )?;
    Ok(json!({ "ok": true, "id": binding.id, "binding_id": binding.id, "path": binding.path }))
}
