//! Actors, roles and bindings.

use serde_json::json;

use super::{Desk, assert_has};

#[test]
fn an_actor_who_has_left_is_listed_only_on_request() {
    let desk = Desk::new();
    let id = desk.id("create_actor", json!({ "name": "Ann", "type": "human", "email": "ann@example.com" }));
    desk.ok("update_actor", json!({ "id": id, "expertise": ["rust"], "email": "" }));
    assert_has(&desk.ok("get_actor", json!({ "id": id })), json!({ "email": null, "active": true, "roles": [] }));
    assert_eq!(["rust", "go"].map(|it| desk.ids("list_actors", json!({ "expertise": it })).len()), [1, 0]);
    desk.refused("deactivate_actor", json!({ "id": id, "left_at": "yesterday" }), &["`left_at`"]);
    desk.ok("deactivate_actor", json!({ "id": id }));
    assert_eq!([true, false].map(|it| desk.ids("list_actors", json!({ "active_only": it })).len()), [0, 1]);
    assert_eq!(desk.history(&id), ["actor.created", "actor.deactivated"]);
}

#[test]
fn a_role_is_filled_by_a_binding_which_stops_when_it_is_ended() {
    let desk = Desk::new();
    let role = desk.id("create_role", json!({ "name": "qa", "description": "Tests" }));
    let triage = desk.id("create_role_template", json!({ "template": "inbox-triage" }));
    desk.ok("update_role", json!({ "id": role, "responsibilities": ["Test"] }));
    assert_eq!(desk.ok("get_role", json!({ "id": role }))["responsibilities"], json!(["Test"]));
    assert_eq!(desk.ids("list_roles", json!({ "default_scope": "project" })), [triage]);

    desk.refused("link_role_to_actor", json!({ "role_id": "ROLE-none", "actor_id": "ACTOR-a" }), &["not found"]);
    desk.refused("link_role_to_actor", json!({ "role_id": role, "actor_id": "ann" }), &["ACTOR-"]);
    let linked = desk.ok("link_role_to_actor", json!({ "role_id": role, "actor_id": "ACTOR-a" }));
    assert_eq!(linked["warnings"], json!(["The subject ACTOR-a is no record of this project."]));
    let active = || desk.ok("resolve_bindings_for", json!({ "entity_id": role }));
    assert_has(&active()[0], json!({ "id": linked["binding_id"], "type": "role-assignment", "subject": "ACTOR-a" }));

    desk.refused("end_binding", json!({ "id": role }), &["Binding", "not found"]);
    desk.ok("end_binding", json!({ "id": linked["binding_id"] }));
    assert_eq!(active(), json!([]));
    assert_eq!(desk.ids("query_bindings", json!({ "target": role, "active_only": false })).len(), 1);
}

#[test]
fn a_binding_does_not_keep_the_kind_of_an_end_that_it_no_longer_has() {
    let desk = Desk::new();
    let (item, role) = (desk.workitem("T"), desk.id("create_role", json!({ "name": "qa", "description": "Tests" })));
    let id = desk.id("create_binding", json!({ "type": "work-assignment", "subject": item, "target": item }));
    desk.ok("update_binding", json!({ "id": id, "subject": "elsewhere", "target": role }));
    let spec = desk.spec(&id);
    assert_eq!([&spec["subject_kind"], &spec["target_kind"]], [&json!(null), &json!("Role")]);
}

#[test]
fn a_binding_is_active_on_each_day_of_its_period() {
    let desk = Desk::new();
    let binding = json!({ "type": "work-assignment", "subject": "a", "target": "b", "valid_from": "2020-01-10" });
    let id = desk.id("create_binding", binding);
    desk.refused("update_binding", json!({ "id": id, "valid_until": "2020-01-09" }), &["is before"]);
    desk.ok("update_binding", json!({ "id": id, "valid_until": "2020-01-20" }));
    let active_at = |time| desk.ids("resolve_bindings_for", json!({ "entity_id": "b", "at_time": time })).len();
    assert_eq!(["2020-01-09", "2020-01-10", "2020-01-20 23:59", "2020-01-21"].map(active_at), [0, 1, 1, 0]);

    let window = |rule| json!({ "subject": "a", "target": "b", "recurrence_rule_artifact": rule });
    desk.refused("create_time_window", window("daily"), &["ART-"]);
    let id = desk.id("create_time_window", window("ART-daily"));
    assert_has(&desk.spec(&id), json!({ "type": "time-window", "conditions": { "recurrence_rule": "ART-daily" } }));
    let budget =
        json!({ "cost_policy_artifact": "ART-c", "target": "b", "enforcement_point": "router", "cap_usd": 2.5 });
    let id = desk.id("create_budget_application", budget);
    assert_has(
        &desk.spec(&id),
        json!({ "subject": "ART-c", "conditions": { "enforcement_point": "router", "cap_usd": 2.5 } }),
    );
}
