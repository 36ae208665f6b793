//! The server as an OAuth resource server: it takes an issuer's JWTs in place of actors' tokens.

mod keys;
mod signatures;

use std::sync::Arc;

use anyhow::ensure;
use jsonwebtoken::Validation;
use serde_json::{Value, json};
use stagehost_runtime::OWNER;
use stagehost_runtime::hosting::Access;

use super::{Caller, Proof, unauthorized};
use crate::http::Failure;
use keys::Keys;

/// RFC 9728.
pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// By how much the issuer's clock may differ.
const LEEWAY_SECONDS: u64 = 5;
/// One has every role, and the other signs the entries that nobody called for.
const RESERVED_ACTORS: [&str; 2] = [OWNER, "host"];

#[derive(Debug, Clone)]
pub struct OAuthOptions {
    pub issuer: String,
    /// By default, the public URL of `/mcp`.
    pub audience: Option<String>,
    pub jwks_url: Option<String>,
    /// A JWT needs all of them.
    pub scopes: Vec<String>,
    /// Without one, every JWT is for the server's own tenant.
    pub tenant_claim: Option<String>,
    /// Without one, every JWT is for the server's own environment.
    pub environment_claim: Option<String>,
    pub actor_claim: String,
}

pub(crate) struct OAuth {
    options: OAuthOptions,
    /// The server's public URL.
    origin: String,
    /// The server's own tenant and environment.
    place: (Option<String>, String),
    keys: Arc<Keys>,
}

impl OAuth {
    pub(crate) fn new(options: OAuthOptions, origin: String, place: (Option<String>, String)) -> anyhow::Result<Self> {
        for scope in &options.scopes {
            let is_plain = !scope.is_empty() && scope.bytes().all(|it| it.is_ascii_graphic() && !b"\"\\".contains(&it));
            ensure!(is_plain, "--oauth-scope {scope:?} is not one word without quotes. Give each scope by itself");
        }
        let _already_installed = signatures::PROVIDER.install_default();
        Ok(Self { keys: Keys::new(&options.issuer, options.jwks_url.as_deref())?, options, origin, place })
    }

    pub(crate) fn follow_keys(&self) -> impl Future<Output = ()> + use<> {
        self.keys.clone().follow()
    }

    pub(crate) fn metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": self.resource(),
            "resource_name": "Stagehost",
            "authorization_servers": [self.options.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.options.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.options.scopes);
        }
        metadata
    }

    /// What `WWW-Authenticate` has so that a client can get a JWT.
    pub(super) fn challenge(&self) -> String {
        let scopes = Some(self.options.scopes.join(" ")).filter(|scopes| !scopes.is_empty());
        let scopes = scopes.map(|scopes| format!(", scope=\"{scopes}\"")).unwrap_or_default();
        format!(", resource_metadata=\"{}{METADATA_PATH}/mcp\"{scopes}", self.origin)
    }

    pub(super) async fn verify(&self, jwt: &str) -> Result<Caller, Failure> {
        let refuse = |why: &dyn std::fmt::Display| (tracing::debug!("A JWT is refused: {why}"), unauthorized()).1;
        let header = jsonwebtoken::decode_header(jwt).map_err(|error| refuse(&error))?;
        if header.crit.is_some() {
            return Err(refuse(&"it has critical extensions"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.set_issuer(&[&self.options.issuer]);
        rules.set_audience(&[self.options.audience.clone().unwrap_or_else(|| self.resource())]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);
        let keys = self.keys.fitting(&header).await?;
        let mut outcomes = keys.iter().map(|key| jsonwebtoken::decode::<Value>(jwt, key, &rules));
        let claims = outcomes.find_map(|outcome| outcome.map_err(|error| refuse(&error)).ok()).map(|it| it.claims);
        self.caller_of(&claims.ok_or_else(|| refuse(&"no key of the issuer's passes it"))?)
    }

    fn caller_of(&self, claims: &Value) -> Result<Caller, Failure> {
        let OAuthOptions { scopes, tenant_claim, environment_claim, actor_claim, .. } = &self.options;
        let written = [&claims["scope"], &claims["scp"]].into_iter();
        let written = written.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let granted: Vec<&str> = written.filter_map(Value::as_str).flat_map(str::split_whitespace).collect();
        if let Some(lacking) = scopes.iter().find(|scope| !granted.contains(&scope.as_str())) {
            let failure = Failure::forbidden(format!("This token lacks the scope {lacking}."));
            return Err(Failure { code: Some("insufficient_scope"), ..failure });
        }
        let claim = |name: &String| {
            // A claim's own name may have dots, as a URL does.
            let nested = || name.split('.').fold(claims, |value, part| &value[part]);
            let text = claims.get(name).unwrap_or_else(nested).as_str().map(str::to_owned);
            text.ok_or_else(|| Failure::forbidden(format!("This token has no text in the claim \"{name}\".")))
        };
        let access = Access::Actor {
            tenant: tenant_claim.as_ref().map(claim).transpose()?.or_else(|| self.place.0.clone()),
            environment: environment_claim.as_ref().map(claim).transpose()?.unwrap_or_else(|| self.place.1.clone()),
            actor: claim(actor_claim)?,
        };
        match access.checked().map_err(|why| Failure::forbidden(format!("This token's claims are wrong. {why}")))? {
            Access::Actor { actor, .. } if RESERVED_ACTORS.contains(&actor.as_str()) => {
                Err(Failure::forbidden(format!("No JWT acts as {actor}. Use a token from `stagehost token create`.")))
            }
            access => Ok(Caller { access, proof: Proof::Jwt(claims["sub"].as_str().map(str::to_owned)) }),
        }
    }

    fn resource(&self) -> String {
        format!("{}/mcp", self.origin)
    }
}
