//! Agent cards, security rules and evals.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Desk, assert_has, column};
use crate::support::assert_says;

#[test]
fn a_card_is_written_sorted_and_only_where_it_may_be() {
    let desk = Desk::new();
    let body = "The card:\n\n```yaml\nname: Größe\ncapabilities: {b: 1, a: 2}\n```\n";
    let id =
        desk.ok("create_artifact", json!({ "name": "Card", "kind": "agent-card", "description": body }))["id"].take();
    assert_eq!(desk.ok("project_agent_card", json!({ "artifact_id": id, "write": false }))["written"], false);
    assert!(!desk.project.path(".well-known").exists());
    let result = desk.ok("project_agent_card", json!({ "artifact_id": id }));
    let file = desk.project.read(".well-known/agent-card.json");
    assert_eq!(file, format!("{:#}\n", json!({ "capabilities": { "a": 2, "b": 1 }, "name": "Größe" })));
    assert_eq!(result["sha256"], String::from_iter(Sha256::digest(&file).iter().map(|byte| format!("{byte:02x}"))));
    let refusals = [
        ("../card.json", "inside the project"),
        ("/card.json", "inside the project"),
        ("./Context/archives/x.json", "for records"),
        (".well-known/card.sh", ".json"),
        ("data/roles.json", "no tool may change"),
        ("public/card.json", "write = [\"public\"]"),
    ];
    for (path, why) in refusals {
        desk.refused("project_agent_card", json!({ "artifact_id": id, "output_path": path }), why);
    }
    desk.refused("project_agent_ids_rule", json!({ "artifact_id": id }), "needs agent-ids-rule");
}

#[test]
fn a_rule_becomes_json_or_a_tracing_policy_that_has_something_to_trace() {
    let desk = Desk::new();
    let kprobes = json!([{ "call": "sys_execve", "syscall": true }]);
    desk.record(
        "Artifact",
        "ART-exec",
        json!({ "name": "No exec!", "kind": "agent-ids-rule", "rule": { "severity": "high", "kprobes": kprobes } }),
    );
    desk.record("Artifact", "ART-idle", json!({ "name": "Idle", "kind": "image-provenance-policy", "policy": {} }));
    desk.ok("project_agent_ids_rule", json!({ "artifact_id": "ART-exec" }));
    assert_says(&desk.project.read("build/security/art-exec.json"), &["\"severity\": \"high\""]);
    assert_eq!(
        desk.ok("project_tetragon_tracing_policy", json!({ "artifact_id": "ART-exec" }))["policy"]["spec"],
        json!({ "kprobes": kprobes })
    );
    assert_says(
        &desk.project.read("build/security/art-exec.yaml"),
        &["kind: TracingPolicy", "name: no-exec\n", "call: sys_execve"],
    );
    assert_eq!(
        desk.events(&json!("ART-exec")),
        json!(["security.agent_ids_rule_projected", "security.tetragon_policy_projected"])
    );
    desk.refused("project_tetragon_tracing_policy", json!({ "artifact_id": "ART-idle" }), "nothing to trace");
}

#[test]
fn an_eval_has_a_blocking_gate_and_is_bound_and_calibrated() {
    let desk = Desk::new();
    desk.project.write("context/runs/1/out.txt", "first").write("context/runs/2/out.txt", "second");
    let runs = desk.ok("collect_run_outputs", json!({ "limit": 1 }));
    assert_eq!((&runs["total"], column(&runs["outputs"], "preview")), (&json!(2), json!(["second"])));
    let eval = desk.ok(
        "codify_eval",
        json!({ "category_id": "tone", "name": "Polite", "eval_kind": "llm-as-judge", "description": "Is polite." }),
    );
    assert_has(
        &desk.ok("get_gate", json!({ "id": eval["gate_id"] })),
        json!({ "blocking": true, "kind": "automated" }),
    );
    let id = &eval["artifact_id"];
    desk.refused("bind_eval_to_runs", json!({ "eval_artifact_id": id, "target": "SCOPE-none" }), "not found");
    desk.ok("bind_eval_to_runs", json!({ "eval_artifact_id": id, "target": "nightly" }));
    assert_eq!(
        column(&desk.ok("resolve_bindings_for", json!({ "entity_id": id })), "type"),
        json!(["policy-application"])
    );
    desk.refused("calibrate_judge", json!({ "judge_id": "j", "agreement": 90 }), "from 0 to 1");
    desk.ok("calibrate_judge", json!({ "judge_id": "j", "eval_artifact_id": id, "agreement": 0.9, "sample_n": 40 }));
    assert_eq!(desk.events(id), json!(["eval.spec.created", "eval.judge.calibrated"]));
}
