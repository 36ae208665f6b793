//! Ranks, prices and routes the models that the project's model-spec artifacts describe. It knows no others.

mod capacity;
mod preferences;
mod query;
mod roster;
pub mod routing;

use records_core::{Server, Tool};

pub const EFFORTS: [&str; 6] = ["none", "low", "medium", "high", "extra-high", "max"];

pub const SERVER: Server = Server {
    name: "model-recommender",
    tools: &[
        Tool::read(
            "list_models",
            "apply_user_filter: boolean = true",
            "Lists the models in the project's model-spec artifacts.",
            query::list,
        ),
        Tool::read(
            "get_profile",
            "model_id: text, scope: text = full",
            "Returns a model: in full, or as a summary.",
            query::profile,
        ),
        Tool::read(
            "query_models",
            "R: integer = 0, E: integer = 0, S: integer = 0, B: integer = 0, L: integer = 0, G: integer = 0, sub_R?: object, \
             sub_E?: object, sub_B?: object, min_context_k: integer = 0, max_price_per_1m_output?: number, \
             phi_hipaa_eligible?: boolean, pii_eligible?: boolean, gdpr_eligible?: boolean, training_on_customer_data?: text, \
             data_retention_days_max?: integer, jurisdiction_country_in?: [text], legal_regime_in?: [text], \
             data_residency_in?: [text], max_latency_p50_ms?: integer, lifecycle?: [text], include_retired: boolean = false, \
             task_class?: text, min_task_suitability: integer = 0, require_task_suitability: boolean = false, \
             apply_user_filter: boolean = true, include_estimated: boolean = true, limit: page = 5",
            "Ranks the models that reach these scores (1 to 5) for Reasoning, Engineering, Speed, Breadth, reLiability and Governance.",
            query::search,
        ),
        Tool::read(
            "compare_models",
            "model_ids: [text], scope: text = top_level",
            "Sets models' scores side by side: top_level, sub_dimensions, tasks, or one dimension.",
            query::compare,
        ),
        Tool::read(
            "get_pricing",
            "model_ids?: [text], sort_by: text = output_per_1m",
            "Lists recorded prices in USD, by output_per_1m, input_per_1m or value_score.",
            query::pricing,
        ),
        Tool::read("list_task_classes", "", "Lists the task classes that models have scores for.", query::task_classes),
        Tool::read(
            "get_model_for_class",
            "model_class: text, apply_user_filter: boolean = true, explain: boolean = false",
            "Picks the model for a class such as fast, standard or powerful.",
            query::for_class,
        ),
        Tool::read(
            "resolve_model",
            "role: text, seniority?: text, team_member?: text, scope?: text, task_hints?: object, explain: boolean = false",
            "Finds the model and effort for a role, by model-assignment bindings.",
            routing::resolve_model,
        ),
        Tool::read(
            "explain_routing",
            "role: text, seniority?: text, team_member?: text, scope?: text, task_hints?: object",
            "Shows each step of resolve_model, also when it finds no model.",
            routing::explain,
        ),
        Tool::read("get_config", "", "Returns the project's model preferences.", preferences::get),
        Tool::write(
            "set_config",
            "available_models?: [text], blocked_models?: [text], require_governance_min?: integer, budget_tier?: text, \
             preferred_providers?: [text], available_providers?: [text], model_classes?: object",
            "Changes the given model preferences. budget_tier is low, medium, high or any.",
            preferences::set,
        ),
        Tool::read(
            "check_availability",
            "model_ids?: [text]",
            "Asks the models' status pages, as far as their hosts are granted.",
            capacity::availability,
        ),
        Tool::read(
            "plan_runtime_capacity",
            "runtime_capacity?: object, expected_tokens: integer = 0, requested_parallelism: integer = 1, task_risk: text = normal",
            "Says how many workers of expected_tokens each fit the given remaining_tokens and max_parallelism.",
            capacity::plan,
        ),
    ],
};
