//! Decisions, discussions, artifacts, notes, scopes and gates.

use serde_json::json;

use super::{Desk, assert_has, succeed};

#[test]
fn only_another_decision_supersedes_an_accepted_one() {
    let desk = Desk::new();
    let decision = |state: &str| json!({ "title": "Use Rust", "decision": "Yes", "state": state });
    desk.refused("record_decision", decision("superseded"), &["proposed, accepted, rejected"]);
    let vague = json!({ "title": "T", "decision": "D", "alternatives": [{ "name": "Go" }] });
    assert_eq!(desk.refused("record_decision", vague, &[])["details"], json!(["alternatives.0.option: is required"]));

    let [old, new] = ["proposed", "accepted"].map(|state| desk.id("record_decision", decision(state)));
    desk.refused("supersede_decision", json!({ "old_id": old, "new_id": new }), &["accepted, rejected"]);
    desk.refused("supersede_decision", json!({ "old_id": new, "new_id": new }), &["itself"]);
    desk.ok("transition_decision", json!({ "id": old, "to_state": "accepted" }));
    desk.ok("supersede_decision", json!({ "old_id": old, "new_id": new }));
    let read = desk.ok("get_decision", json!({ "id": old }));
    assert_has(&read, json!({ "state": "superseded", "superseded_by": new, "deciders": [], "rationale": null }));
    assert!(read["decided_at"].is_string());
    assert_eq!(desk.ok("query_decisions", json!({ "state": "accepted" }))[0]["supersedes"], json!(old));
    assert_eq!(desk.history(&old), ["decision.created", "decision.transitioned", "decision.superseded"]);
    let second = desk.id("record_decision", decision("accepted"));
    let warning = desk.ok("supersede_decision", json!({ "old_id": second, "new_id": new }))["warnings"][0].to_string();
    assert!(warning.contains(&format!("no longer names {old}")), "{warning}");

    let item = desk.workitem("Port it");
    desk.ok("link_decision_to_workitem", json!({ "decision_id": new, "workitem_id": item }));
    assert_eq!(desk.spec(&new)["related_workitems"], json!([item]));
    assert_eq!(desk.spec(&item)["related_decisions"], json!([new]));
}

#[test]
fn a_discussion_keeps_its_body_its_outcomes_and_when_it_was_first_resolved() {
    let desk = Desk::new();
    let id = desk.id("open_discussion", json!({ "question": "Which?", "body": "---\nThis one." }));
    let decision = desk.id("record_decision", json!({ "title": "This", "decision": "This one" }));
    for _ in 0..2 {
        assert_eq!(desk.ok("add_outcome", json!({ "id": id, "decision_id": decision }))["outcomes"], json!([decision]));
    }
    desk.refused("add_outcome", json!({ "id": id, "decision_id": "DEC-none" }), &["not found"]);
    let closed_after = |state| {
        desk.ok("transition_discussion", json!({ "id": id, "to_state": state }));
        desk.spec(&id)["closed_at"].as_str().unwrap().to_owned()
    };
    let [first, _, second] = ["resolved", "active", "resolved"].map(closed_after);
    assert_eq!(first, second);
    assert_eq!(desk.ok("get_discussion", json!({ "id": id }))["body"], "---\nThis one.");
    assert_eq!(desk.ids("list_discussions", json!({ "state": "resolved" })), [id]);
}

#[test]
fn artifacts_are_found_by_all_their_tags_and_read_with_their_bodies() {
    let desk = Desk::new();
    let artifact = |tags| json!({ "name": "Plan", "kind": "document", "tags": tags, "description": "The text." });
    let [one, both] = [json!(["a"]), json!(["a", "b"])].map(|tags| desk.id("create_artifact", artifact(tags)));
    assert_eq!(desk.ids("query_artifacts", json!({ "tags": ["b", "a"] })), [both]);
    desk.refused("update_artifact", json!({ "id": one, "kind": "poem" }), &["known_kinds", "document"]);
    desk.ok("update_artifact", json!({ "id": one, "version": "1.10", "touch_updated_at": false }));
    assert_has(&desk.ok("get_artifact", json!({ "id": one })), json!({ "version": "1.10", "body": "The text." }));
    assert_eq!(desk.ok("get_entity", json!({ "id": one }))["updated"], json!(null));
}

#[test]
fn an_inbox_item_is_claimed_once_and_ended_by_its_holder() {
    let desk = Desk::new();
    let id = desk.id("capture_inbox_item", json!({ "title": "Help", "body": "Now", "injection_mode": "interrupt" }));
    let by = |actor: &str| json!({ "id": id, "actor": actor });
    desk.ok("claim_inbox_item", by("ann"));
    desk.refused("claim_inbox_item", by("bob"), &["claimed by ann"]);
    desk.refused("complete_inbox_item", by("bob"), &["claimed by ann"]);
    desk.ok("fail_inbox_item", json!({ "id": id, "actor": "ann", "error": "Stuck" }));
    desk.ok("claim_inbox_item", by("bob"));
    desk.ok("complete_inbox_item", json!({ "id": id, "actor": "bob", "result": { "n": 1 } }));
    desk.refused("claim_inbox_item", by("ann"), &["already completed"]);
    assert_has(&desk.spec(&id)["inbox"], json!({ "status": "completed", "claimed_by": "bob", "result": { "n": 1 } }));

    let note = desk.id("create_note", json!({ "title": "Idea", "body": "One\nTwo" }));
    assert_has(&desk.spec(&note), json!({ "body": "One\nTwo", "type": "fleeting", "state": "captured" }));
    desk.refused("claim_inbox_item", json!({ "id": note, "actor": "ann" }), &["not an inbox item"]);
    desk.ok("prepare_hook_inbox_dirs", json!({}));
    assert!(desk.project.path("tasks/failed").is_dir());
}

#[test]
fn closing_a_scope_moves_it_and_deactivates_its_consultants() {
    let desk = Desk::new();
    let backwards = json!({ "name": "S", "kind": "sprint", "starts_at": "2026-02-01", "ends_at": "2026-01-01" });
    desk.refused("create_scope", backwards, &["`ends_at` is before"]);
    let id = desk.id("create_scope", json!({ "name": "Sprint 1", "kind": "sprint" }));
    for (slug, leaves) in [("ann", true), ("bob", false)] {
        let engaged = format!("engaged_for: {id}, auto_deactivate_on_scope_close: {leaves}");
        desk.put(
            "TeamMember",
            &format!("TEAMMEMBER-{slug}"),
            &format!("{{type: consultant, name: N, slug: {slug}, {engaged}}}"),
        );
    }
    assert_eq!(desk.ok("transition_scope", json!({ "id": id, "to_state": "cancelled" }))["archived"], true);
    assert_eq!(
        [desk.spec("TEAMMEMBER-ann"), desk.spec("TEAMMEMBER-bob")].map(|it| it["active"] == false),
        [true, false]
    );
    assert!(desk.ok("get_scope", json!({ "id": id }))["path"].as_str().unwrap().starts_with("context/scopes/done/"));
    assert_eq!(desk.ids("list_scopes", json!({ "state": "cancelled", "kind": "sprint" })), [id]);
}

#[test]
fn a_gate_wants_its_evidence_and_its_role_and_is_frozen_once_evaluated() {
    let desk = Desk::new();
    let id = desk.id("create_gate_template", json!({ "template": "process-gate", "required_roles": ["ROLE-qa"] }));
    let (short, outcome) = (id.split('-').nth(2).unwrap(), |outcome: &str| json!({ "id": id, "outcome": outcome }));
    desk.refused("evaluate_gate", outcome("passed"), &["evidence"]);
    desk.refused("evaluate_gate", outcome("waived"), &["reason"]);
    let forged = json!({ "event_type": "gate.passed", "summary": "s", "actor": "qa", "subject": short });
    desk.refused("log_event", forged, &["evaluate_gate"]);
    desk.ok("update_gate", json!({ "id": id, "blocking": false }));

    desk.project.write("stagehost.toml", "[actors.tess]\nroles = [\"qa\"]\n");
    let pass = json!({ "id": short, "outcome": "passed", "evidence": "Run 7", "actor": "tess" });
    let dev = desk.project.serve(&["--actor", "dev"]);
    dev.call("evaluate_gate", pass.clone()).refused(&["ROLE-qa", "dev has none"]);
    dev.call("update_gate", json!({ "id": id, "required_roles": [] })).refused(&["ROLE-qa"]);
    assert_eq!(succeed(&desk.project.serve(&["--actor", "tess"]), "evaluate_gate", pass)["gate_id"], json!(id));

    assert_eq!(desk.ok("get_gate", json!({ "id": id }))["last_outcome"], "passed");
    desk.refused("update_gate", json!({ "id": id, "name": "other" }), &["force"]);
    desk.ok("update_gate", json!({ "id": id, "name": "other", "force": true }));
    assert_eq!(desk.history(short), ["gate.created", "gate.updated", "gate.passed", "gate.emergency-updated"]);
    assert_eq!([true, false].map(|it| desk.ids("list_gates", json!({ "blocking": it })).len()), [0, 1]);
}
