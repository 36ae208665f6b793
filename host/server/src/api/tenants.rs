//! Tenants, what they use, and their deployments.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_runtime::hosting::{Bundle, Quotas};

use super::request::Call;
use super::route::{Needs, Nothing, Outcome, Route, Takes, answer};
use crate::http::Failure;

const MAX_DEPLOYMENT_BYTES: usize = 64 << 20;
const A_TENANT: &str = "The tenant: `name`, `id`, `created`, `quotas`, and the number of its `deployment`.";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /tenants", "listTenants", |call, Nothing {}| {
            answer(json!({ "tenants": call.hosting().tenants()? }))
        })
        .about("List the tenants", "Each of them, in `tenants`.")
        .needs(Needs::Operator),
        Route::new("POST /tenants", "createTenant", |call, New { name, quotas }| {
            answer(call.hosting().create_tenant(&name, quotas)?)
        })
        .about("Make a tenant", A_TENANT)
        .needs(Needs::Operator)
        .creates(),
        Route::new("GET /tenants/{tenant}", "getTenant", |call, Nothing {}| {
            answer(call.hosting().tenant(call.named_tenant())?)
        })
        .about("Describe a tenant", A_TENANT),
        Route::new("DELETE /tenants/{tenant}", "deleteTenant", |call, Nothing {}| {
            call.hosting().delete_tenant(call.named_tenant())?;
            answer(json!({ "deleted": call.tenant }))
        })
        .about("Delete a tenant, with its environments, secrets and tokens", "Its name, in `deleted`.")
        .needs(Needs::Operator),
        Route::new("PUT /tenants/{tenant}/quotas", "setQuotas", |call, NewQuotas { quotas }| {
            answer(call.hosting().set_quotas(call.named_tenant(), quotas)?)
        })
        .about("Set a tenant's quotas", A_TENANT)
        .takes(Takes::Argument("quotas"))
        .needs(Needs::Operator),
        Route::new("GET /tenants/{tenant}/usage", "getUsage", |call, Nothing {}| {
            answer(call.hosting().usage(call.named_tenant())?)
        })
        .about("Show what a tenant has used. It works over quota too", "Its usage, and the quotas that hold for it.")
        .unmetered(),
        Route::new("GET /tenants/{tenant}/deployments", "listDeployments", |call, Nothing {}| {
            answer(json!({ "deployments": call.hosting().releases(call.named_tenant())? }))
        })
        .about("List a tenant's deployments", "Each with its `number` and `digest`, in `deployments`."),
        Route::new("POST /tenants/{tenant}/deployments", "deploy", deploy)
            .about("Deploy a project's files, whole or not at all", "The `deployment`, and `warnings`.")
            .up_to(MAX_DEPLOYMENT_BYTES)
            .deploys()
            .needs(Needs::AdminsToken)
            .creates(),
        Route::new("POST /tenants/{tenant}/rollback", "rollBack", |call, Rollback { to }| {
            answer(json!({ "deployment": call.hosting_to_change()?.roll_back(call.named_tenant(), to, &call.operator())? }))
        })
        .about("Go back to an earlier deployment", "The `deployment` that is now active.")
        .needs(Needs::AdminsToken),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct New {
    /// Up to 63 letters, digits, _, - and dots.
    name: String,
    /// Any of calls, concurrency, cpu, memory, storage, environments and changes.
    #[serde(default)]
    #[schemars(with = "Option<Map<String, Value>>")]
    quotas: Quotas,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewQuotas {
    /// Any of calls, concurrency, cpu, memory, storage, environments and changes.
    #[schemars(with = "Map<String, Value>")]
    quotas: Quotas,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Project {
    /// The text of each file, by its path in the project, such as skills/refund/request/SKILL.md.
    files: BTreeMap<String, String>,
    /// The same in base64, for components and other files that are not text.
    #[serde(default)]
    binary_files: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rollback {
    /// The deployment's number. By default, the one before the active one.
    to: Option<u64>,
}

fn deploy(call: &Call, Project { files, binary_files }: Project) -> Outcome {
    let mut files: Vec<_> = files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect();
    for (path, encoded) in binary_files {
        let bytes = BASE64.decode(encoded.split_ascii_whitespace().collect::<String>());
        let bytes =
            bytes.map_err(|error| Failure::bad_request(format!("{path:?} in binaryFiles is not base64: {error}")))?;
        files.push((path, bytes));
    }
    let deployed = call.hosting_to_change()?.deploy(call.named_tenant(), Bundle::of_files(files)?, &call.operator())?;
    let warnings: Vec<_> = deployed.warnings.iter().map(ToString::to_string).collect();
    answer(json!({ "deployment": deployed.release, "warnings": warnings }))
}
