//! The model recommender, on made-up models.

use serde_json::{Value, json};

use super::{Desk, assert_has, column};
use crate::support::{Answer, Mock, Project, assert_says};

fn with_models(desk: Desk, status_page: &str) -> Desk {
    let price = |output: f64| json!({ "input": output / 4.0, "output": output });
    let privacy = json!({ "gdpr_eligible": true, "data_retention_days": "zero" });
    desk.record("Artifact", "ART-big", json!({
        "name": "Big", "kind": "model-spec", "provider": "north", "family": "big", "status_page_url": status_page,
        "dimensions": { "reasoning": 5, "speed": 2, "governance": 4 }, "task_suitability": { "debugging": 5 },
        "efforts_supported": ["low", "high"], "versions": [
            { "version_id": "2", "context_window": 200_000, "pricing_usd_per_1m": price(20.0), "data_privacy": privacy },
            { "version_id": "1", "lifecycle": "retired" },
        ],
    }));
    desk.record("Artifact", "ART-small", json!({
        "name": "Small", "kind": "model-spec", "provider": "south", "profile_ids": ["small"], "modalities": ["vision"],
        "dimensions": { "reasoning": 2, "speed": 5 }, "versions": [{ "version_id": "1", "pricing_usd_per_1m": price(1.0) }],
    }));
    desk
}

#[test]
fn only_recorded_models_are_ranked_and_a_missing_fact_fails_a_filter() {
    let desk = Desk::new();
    assert_eq!(desk.ok("list_models", json!({})), json!([]));
    desk.refused("get_model_for_class", json!({ "model_class": "fast" }), "No usable model");
    let desk = with_models(desk, "");
    let queries = [
        (json!({}), json!(["big-2", "small"])),
        (json!({ "S": 2 }), json!(["small", "big-2"])),
        (json!({ "R": 4, "include_retired": true }), json!(["big-2", "big-1"])),
        (json!({ "max_price_per_1m_output": 5, "include_retired": true }), json!(["small"])),
        (json!({ "gdpr_eligible": true, "data_retention_days_max": 0, "min_context_k": 200 }), json!(["big-2"])),
        (json!({ "task_class": "debugging", "require_task_suitability": true }), json!(["big-2"])),
        (json!({ "jurisdiction_country_in": ["FR"] }), json!([])),
    ];
    for (query, ids) in queries {
        assert_eq!(column(&desk.ok("query_models", query.clone()), "id"), ids, "{query}");
    }
    assert_eq!(column(&desk.ok("get_pricing", json!({})), "output_per_1m"), json!([1.0, 20.0, null]));
    assert_has(
        &desk.ok("get_profile", json!({ "model_id": "BIG-2" })),
        json!({ "provider": "north", "context_window": 200_000 }),
    );
    desk.refused("get_profile", json!({ "model_id": "famous" }), "not found");
    assert_has(
        &desk.ok("compare_models", json!({ "model_ids": ["big-2", "small"] }))["best"],
        json!({ "speed": ["small"], "breadth": [] }),
    );
    assert_eq!(desk.ok("list_task_classes", json!({})), json!([{ "task_class": "debugging", "models": 2 }]));
    assert_eq!(desk.ok("get_model_for_class", json!({ "model_class": "fast" }))["model_id"], "small");

    desk.refused("set_config", json!({ "blocked_models": ["smal"] }), "not found");
    desk.ok("set_config", json!({ "budget_tier": "low" }));
    assert_eq!(column(&desk.ok("list_models", json!({})), "id"), json!(["small"]));
    desk.ok("set_config", json!({ "blocked_models": ["small"] }));
    assert_has(&desk.ok("get_config", json!({})), json!({ "budget_tier": "low", "blocked_models": ["small"] }));
    assert_eq!(desk.ok("list_models", json!({})), json!([]));
}

#[test]
fn a_role_resolves_through_its_bindings_past_vetoes_and_ended_ones() {
    let desk = with_models(super::team::staffed(), "");
    let candidates = json!([{ "rank": 1, "model_spec": "ART-gone" }, { "rank": 2, "model_spec": "ART-big" }, { "rank": 3, "model_spec": "ART-small" }]);
    desk.record("Artifact", "ART-deep", json!({ "name": "Deep", "kind": "model-profile", "candidates": candidates }));
    let bind = |id: &str, (subject, target): (&str, &str), conditions: Value, until: Value| {
        desk.record("Binding", id, json!({ "type": "model-assignment", "subject": subject, "target": target, "conditions": conditions, "valid_until": until }));
    };
    bind(
        "BIND-role",
        ("ROLE-tester", "ART-deep"),
        json!({ "seniority": "senior", "effort_floor": "medium" }),
        Value::Null,
    );
    bind("BIND-veto", ("SCOPE-spring", "ART-big"), json!({ "blocked": true }), Value::Null);
    bind("BIND-finn", ("TEAMMEMBER-finn", "ART-small"), json!({}), json!("2020-02-01"));
    let resolve = |scope: Value, hints: Value| {
        desk.ok(
            "resolve_model",
            json!({ "role": "tester", "team_member": "finn", "scope": scope, "task_hints": hints }),
        )
    };
    assert_has(
        &resolve(Value::Null, Value::Null),
        json!({ "model_id": "big-2", "effort": "high", "layer": "role-seniority" }),
    );
    assert_eq!(resolve(json!("spring"), Value::Null)["model_id"], "small");
    assert_eq!(resolve(Value::Null, json!({ "modalities": ["vision"] }))["model_id"], "small");
    bind("BIND-finn", ("TEAMMEMBER-finn", "ART-small"), json!({}), Value::Null);
    assert_eq!(resolve(Value::Null, Value::Null)["layer"], "team-member");
    desk.refused(
        "resolve_model",
        json!({ "role": "tester", "scope": "spring", "task_hints": { "model": "big-2" } }),
        "ruled out by BIND-veto",
    );
    desk.refused("resolve_model", json!({ "role": "tester", "seniority": "junior" }), "No model can be resolved");
    let trace =
        desk.ok("explain_routing", json!({ "role": "ROLE-tester", "seniority": "senior" }))["trace"].to_string();
    assert_says(&trace, &["ART-gone, which is not among", "big-1 is ruled out by its lifecycle"]);
}

#[test]
fn a_status_page_is_asked_once_and_only_if_its_host_is_granted() {
    let page = Mock::start(|_| Answer::json(200, json!({ "status": { "indicator": "minor", "description": "Slow" } })));
    let denied = with_models(Desk::new(), &page.url("/")).ok("check_availability", json!({ "model_ids": ["big-2"] }));
    assert_says(denied[0]["detail"].as_str().unwrap(), &["connectors/records.toml"]);
    assert!(page.received().is_empty());
    let project = Project::new();
    project.write("connectors/records.toml", page.grant());
    let desk = with_models(Desk::of(project), &page.url("/"));
    assert_eq!(column(&desk.ok("check_availability", json!({})), "status"), json!(["degraded", "degraded", "unknown"]));
    assert_eq!(page.received().len(), 1);

    let plan = |capacity: Value| {
        desk.ok(
            "plan_runtime_capacity",
            json!({ "runtime_capacity": capacity, "expected_tokens": 300, "requested_parallelism": 4 }),
        )
    };
    assert_has(&plan(json!({ "remaining_tokens": 1000 })), json!({ "decision": "reduce", "parallelism": 2 }));
    assert_eq!(plan(json!({ "remaining_tokens": 300 }))["decision"], "defer");
    assert_eq!(plan(Value::Null)["decision"], "unknown");
}

#[test]
fn a_version_pin_holds_when_it_is_written_as_a_number() {
    let desk = with_models(Desk::new(), "");
    desk.record("Role", "ROLE-pinned", json!({ "name": "pinned", "description": "d" }));
    let pin = |version: u8| {
        let conditions = json!({ "version_pin": version });
        let spec = json!({ "type": "model-assignment", "subject": "ROLE-pinned", "target": "ART-big", "conditions": conditions });
        desk.record("Binding", "BIND-pin", spec);
        json!({ "role": "pinned" })
    };
    assert_eq!(desk.ok("resolve_model", pin(2))["model_id"], "big-2");
    desk.refused("resolve_model", pin(30), "No model can be resolved");
}
