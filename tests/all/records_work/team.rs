//! Members, names, slots and sessions.

use serde_json::{Value, json};

use super::{Desk, assert_has, column};
use crate::support::assert_says;

/// With the role `ROLE-tester`, the scope `SCOPE-spring` and the AI member `finn`.
pub fn staffed() -> Desk {
    let desk = Desk::new();
    desk.record("Role", "ROLE-tester", json!({ "name": "tester", "description": "Finds: faults." }));
    desk.record("Scope", "SCOPE-spring", json!({ "name": "Spring", "kind": "sprint", "state": "active" }));
    let finn = json!({ "name": "Finn", "type": "ai-agent", "slug": "finn", "default_role": "tester", "default_seniority": "senior" });
    assert_has(
        &desk.ok("create_team_member", finn),
        json!({ "id": "TEAMMEMBER-finn", "path": "context/team-members/finn/team-member.md" }),
    );
    desk
}

#[test]
fn a_member_is_a_folder_and_each_change_is_logged_under_the_real_actor() {
    let (desk, finn) = (staffed(), json!({ "id": "finn" }));
    assert_has(
        &desk.ok("get_team_member", finn.clone()),
        json!({ "default_role": "ROLE-tester", "active": true, "email": null }),
    );
    assert_eq!(desk.ok("update_team_member", json!({ "id": "finn", "handle": "@finn" }))["updated"], json!(["handle"]));
    desk.refused("update_team_member", json!({ "id": "finn", "default_role": "ROLE-none" }), "not found");
    desk.refused("deactivate_team_member", json!({ "id": "finn", "left_at": "yesterday" }), "`left_at`");
    desk.ok("deactivate_team_member", finn.clone());
    assert_eq!(desk.ok("list_team_members", json!({})), json!([]));
    desk.ok("reactivate_team_member", finn);
    assert_eq!(column(&desk.ok("list_team_members", json!({ "role": "tester" })), "left_at"), json!([null]));
    let events = ["created", "updated", "deactivated", "reactivated"].map(|it| format!("team_member.{it}"));
    assert_eq!(desk.events(&json!("TEAMMEMBER-finn")), json!(events));
    for (slug, why) in [("finn", "already exists"), ("../x", "must be"), ("zzz", "name pool")] {
        desk.refused("create_team_member", json!({ "name": "N", "type": "ai-agent", "slug": slug }), why);
    }
}

#[test]
fn a_humans_details_stay_out_of_the_files_unless_allowed() {
    let desk = Desk::new();
    let human = json!({ "name": "Alice Müller", "type": "human", "slug": "otter", "email": "alice@example.com" });
    assert_eq!(desk.ok("create_team_member", human)["redacted"], json!(["name", "email"]));
    for file in ["team-member.md", "persona.md", "card.json"] {
        assert!(!desk.project.read(&format!("context/team-members/otter/{file}")).to_lowercase().contains("alice"));
    }
    desk.refused("update_team_member", json!({ "id": "otter", "name": "Alice" }), "allow_committed_pii");
    desk.ok("update_team_member", json!({ "id": "otter", "name": "Alice", "allow_committed_pii": true }));
    assert_eq!(desk.ok("get_team_member", json!({ "id": "otter" }))["name"], "Alice");
}

#[test]
fn a_name_is_free_until_it_is_taken_or_reserved() {
    let desk = staffed();
    desk.project.write("context/team/name-pool.yaml", "\u{feff}neutral: [Zephyr]\r\n");
    let is_free = |name: &str| desk.ok("list_available_names", json!({})).as_array().unwrap().contains(&json!(name));
    assert!(is_free("Zephyr") && !is_free("Finn"));
    assert!(is_free(desk.ok("suggest_name", json!({ "kind": "Neutral" }))["name"].as_str().unwrap()));
    desk.ok("reserve_name", json!({ "name": "zephyr", "team_member_slug": "wind" }));
    desk.refused(
        "create_team_member",
        json!({ "name": "Z", "type": "ai-agent", "slug": "zephyr" }),
        "reserved for wind",
    );
    assert!(!is_free("Zephyr"));
    desk.ok("release_name", json!({ "name": "Zephyr" }));
    assert!(is_free("Zephyr"));
}

#[test]
fn the_checks_find_what_a_hand_has_broken() {
    let desk = staffed();
    assert_has(&desk.ok("check_all_consistency", json!({})), json!({ "ok": true, "findings": [] }));
    std::fs::remove_file(desk.project.path("context/by-hand/ROLE-tester.md")).unwrap();
    std::fs::remove_file(desk.project.path("context/team-members/finn/persona.md")).unwrap();
    let found = desk.ok("check_consistency", json!({ "slug": "finn" }));
    assert_eq!(column(&found["findings"], "code"), json!(["team.dangling_ref", "team.missing_files"]));
    assert_eq!(
        desk.ok("init_memory_tree", json!({ "slug": "finn" }))["created"],
        json!(["context/team-members/finn/persona.md"])
    );

    let mut consultant = json!({ "name": "C", "type": "consultant", "slug": "guest", "engaged_for": "spring" });
    desk.refused("create_team_member", consultant.clone(), "engagement_window");
    consultant["engagement_window"] = json!({ "starts_at": "2020-01-01", "ends_at": "2020-02-01" });
    desk.ok("create_team_member", consultant);
    assert_eq!(column(&desk.ok("query_consultant_findings", json!({})), "team_member"), json!(["TEAMMEMBER-guest"]));
    desk.refused("launch_team_member", json!({ "id": "guest" }), "outside its engagement_window");
}

#[test]
fn a_slot_is_filled_once_and_closes_with_its_binding_or_its_scope() {
    let desk = staffed();
    let slot = |rank: u32| json!({ "scope": "spring", "role": "tester", "seniority": "senior", "rank": rank, "rationale": "Tests." });
    let (id, second) =
        (desk.ok("create_role_slot", slot(1))["id"].take(), desk.ok("create_role_slot", slot(2))["id"].take());
    assert_eq!(id, "SLOT-spring-tester-1");
    desk.refused("create_role_slot", slot(1), "`rank`");
    let fill = json!({ "id": id, "team_member_slug": "finn" });
    let binding = desk.ok("fill_role_slot", fill.clone())["binding_id"].take();
    desk.refused("fill_role_slot", fill, "closed");
    assert_eq!(
        column(&desk.ok("list_role_slots", json!({ "scope": "spring", "state": "filled" })), "filled_by"),
        json!(["TEAMMEMBER-finn"])
    );

    let conditions = json!({ "enforcement_point": "router", "cap_usd": 100 });
    desk.record(
        "Binding",
        "BIND-cap",
        json!({ "type": "budget-application", "subject": "ART-x", "target": "SCOPE-spring", "conditions": conditions }),
    );
    let drift = |costs: Value| {
        desk.ok("query_budget_drift", json!({ "scope_id": "spring", "actual_slot_costs": costs }))["findings"].take()
    };
    assert_eq!(
        column(&drift(json!({ "SLOT-spring-tester-1": 90, "SLOT-spring-tester-2": 40 })), "drift_pct"),
        json!([30.0])
    );
    assert_eq!(drift(json!({})), json!([]));

    desk.ok("close_role_slot", json!({ "id": id, "reason": "Done." }));
    assert_eq!(desk.events(&binding), json!(["binding.created", "binding.ended"]));
    assert_eq!(desk.ok("resolve_bindings_for", json!({ "entity_id": "TEAMMEMBER-finn" })), json!([]));
    desk.ok("transition_scope", json!({ "id": "spring", "to_state": "completed" }));
    assert_eq!(desk.ok("get_role_slot", json!({ "id": second }))["state"], "closed");
}

#[test]
fn a_launch_is_recorded_until_it_is_stopped() {
    let desk = staffed();
    let item = desk.ok("create_workitem", json!({ "title": "Test it", "assignee": "TEAMMEMBER-finn" }))["id"].take();
    let session = desk.ok("launch_workitem_assignee", json!({ "workitem_id": item, "harness": "claude" }));
    assert_has(
        &session,
        json!({ "task": "Test it", "adapter_path": ".claude/agents/finn.md", "launched_by": "ada", "model": null }),
    );
    desk.refused("launch_team_member", json!({ "id": "finn", "write_scope": ["./context/x"] }), "can_write_context");
    desk.ok("launch_team_member", json!({ "id": "finn", "task": "Other" }));
    let handle = json!({ "runtime_handle": session["runtime_handle"] });
    desk.ok("stop_team_member_runtime", handle.clone());
    desk.refused("stop_team_member_runtime", handle.clone(), "already ended");
    assert_eq!(desk.ok("get_team_member_runtime", handle)["runtime_state"], "stopped");
    assert_eq!(column(&desk.ok("list_team_member_runtimes", json!({ "active_only": true })), "task"), json!(["Other"]));
    desk.project.write("context/team/runtime-sessions.json", "{\n[");
    desk.refused("launch_team_member", json!({ "id": "finn" }), "line 2");
}

#[test]
fn the_interlocutor_has_a_model_and_can_be_exported_as_a_subagent() {
    let desk = staffed();
    assert_eq!(desk.ok("get_active_interlocutor", json!({}))["configured"], false);
    desk.ok("set_active_interlocutor", json!({ "id": "finn" }));
    assert_eq!(desk.ok("get_active_interlocutor", json!({ "scope": "SCOPE-spring" }))["interlocutor"]["name"], "Finn");
    desk.record(
        "Artifact",
        "ART-m",
        json!({ "name": "M", "kind": "model-spec", "provider": "anthropic", "family": "made-up" }),
    );
    desk.record(
        "Binding",
        "BIND-m",
        json!({ "type": "model-assignment", "subject": "ROLE-tester", "target": "ART-m" }),
    );
    let binding = desk.ok("get_interlocutor_runtime_binding", json!({ "observed_model": "another" }));
    assert_eq!(
        (&binding["model"]["model_id"], &binding["mismatch"]),
        (&json!("made-up"), &json!({ "model": true, "effort": null }))
    );

    desk.ok("export_claude_subagent", json!({ "slug": "finn", "model_policy": "resolved" }));
    assert_says(
        &desk.project.read(".claude/agents/finn.md"),
        &["name: finn\n", "'Finn: Finds: faults.'", "model: made-up\n---", "# Finn"],
    );
    desk.refused("export_claude_subagent", json!({ "slug": "finn", "output_dir": "context/workitems" }), "for records");
    desk.refused("export_claude_subagent", json!({ "slug": "finn", "output_dir": "skills/x" }), "no tool may change");
    desk.ok("create_team_member", json!({ "name": "H", "type": "human", "slug": "otter" }));
    let all = desk.ok("export_claude_subagents", json!({ "overwrite": false }));
    assert_eq!((&all["count"], column(&all["skipped"], "slug")), (&json!(0), json!(["finn"])));
}

#[test]
fn names_in_other_scripts_are_told_apart() {
    let desk = Desk::new();
    desk.project.write("context/team/name-pool.yaml", "neutral: [Глеб, Ольга]\n");
    let reserved = desk.ok("reserve_name", json!({ "name": "Ольга", "team_member_slug": "olga" }));
    assert_eq!(reserved["name"], "Ольга");
}
