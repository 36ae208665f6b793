//! Tokens and secrets. Neither can be read back.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stagehost_runtime::hosting::{Access, Token};

use super::request::Call;
use super::route::{Needs, Nothing, Outcome, Route, answer};
use crate::auth::Proof;
use crate::http::Failure;

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        Route::new("GET /tokens", "listTokens", list).about(
            "List a tenant's tokens, or for an operator who names none, everyone's",
            "Each with its `id`, `kind`, `label`, `created` and `expires`, in `tokens`.",
        ),
        Route::new("POST /tokens", "createToken", create)
            .about("Make a token that can do no more than the caller's", "Its description, and this once the `token`.")
            .creates(),
        Route::new("DELETE /tokens/{id}", "revokeToken", revoke)
            .about("Revoke a token. It works over quota too", "Its id, in `revoked`.")
            .unmetered(),
        Route::new("GET /secrets", "listSecrets", |call, Nothing {}| {
            answer(json!({ "secrets": call.hosting().secrets(call.tenant.as_deref())? }))
        })
        .about("List a tenant's secrets, without their values", "Each with its `name`, in `secrets`."),
        Route::new("PUT /secrets/{name}", "setSecret", |call, Secret { name, value }| {
            if let Some(file) = call.hosting_to_change()?.set_secret(call.tenant.as_deref(), &name, &value)? {
                tracing::warn!("The key for secrets has been made in {}. Keep a copy of it.", file.display());
            }
            answer(json!({ "set": name }))
        })
        .about("Set a secret", "Its name, in `set`."),
        Route::new("DELETE /secrets/{name}", "removeSecret", |call, SecretName { name }| {
            call.hosting_to_change()?.remove_secret(call.tenant.as_deref(), &name)?;
            answer(json!({ "removed": name }))
        })
        .about("Remove a secret", "Its name, in `removed`."),
    ];
    routes.map(|route| route.needs(Needs::AdminsToken)).into()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct New {
    /// actor, which is the default, tenant-admin or operator.
    kind: Option<Kind>,
    /// For an actor's token. By default, default.
    environment: Option<String>,
    /// Required for an actor's token.
    actor: Option<String>,
    /// How long it works, such as 12h or 30d. It never outlasts the caller's own expiry.
    expires: Option<String>,
    /// What it is for.
    label: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Actor,
    TenantAdmin,
    Operator,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TokenId {
    /// The token's id.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Secret {
    /// As a connector's grants name it.
    name: String,
    /// It is encrypted, and never shown again.
    value: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SecretName {
    /// As a connector's grants name it.
    name: String,
}

fn list(call: &Call, _: Nothing) -> Outcome {
    let tokens = match is_about_everyone(call) {
        true => call.hosting().tokens()?,
        false => call.hosting().tokens_of(call.tenant.as_deref())?,
    };
    answer(json!({ "tokens": tokens }))
}

fn create(call: &Call, New { kind, environment, actor, expires, label }: New) -> Outcome {
    let tenant = call.tenant.clone();
    let access = match (kind.unwrap_or(Kind::Actor), environment, actor) {
        (Kind::Actor, environment, Some(actor)) => {
            Access::Actor { tenant, environment: environment.unwrap_or_else(|| "default".to_owned()), actor }
        }
        (Kind::Actor, _, None) => {
            return Err(Failure::bad_request("Argument \"actor\" is required for an actor's token."));
        }
        (Kind::TenantAdmin, None, None) => Access::TenantAdmin { tenant },
        (Kind::Operator, None, None) if tenant.is_none() || call.caller.access != Access::Operator => {
            Needs::Operator.check(&call.caller).map(|()| Access::Operator)?
        }
        _ => {
            return Err(Failure::bad_request(
                "Only an actor's token has an environment and an actor, and an operator's has no tenant.",
            ));
        }
    };
    let own_expiry = if let Proof::Token(own) = &call.caller.proof { own.expires } else { None };
    let expires = expires.as_deref().map(Token::expiry_in).transpose()?.into_iter().chain(own_expiry).min();
    let (secret, token) = call.hosting_to_change()?.create_token(access, label, expires)?;
    let mut described = json!(token);
    described["token"] = secret.into();
    answer(described)
}

fn revoke(call: &Call, TokenId { id }: TokenId) -> Outcome {
    let is_within_reach =
        |it: &Access| is_about_everyone(call) || (*it != Access::Operator && it.tenant() == call.tenant.as_deref());
    answer(json!({ "revoked": call.hosting().revoke_token(&id, is_within_reach)?.id }))
}

fn is_about_everyone(call: &Call) -> bool {
    call.caller.access == Access::Operator && call.tenant.is_none()
}
