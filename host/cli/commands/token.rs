use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::hosting::{Access, Hosting, Token};
use stagehost_runtime::{Error, OWNER, timestamp};

use crate::output::{Answer, one_line, tell};
use crate::project::{DEFAULT_ENVIRONMENT, Options};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print a new token for --tenant, --env and --actor. From the first one on, HTTP always needs a token
    Create {
        /// For the admin API of one tenant, or without --tenant of the project
        #[arg(long)]
        tenant_admin: bool,
        /// For the admin API of every tenant, and for metrics
        #[arg(long, conflicts_with = "tenant_admin")]
        operator: bool,
        /// How long it works, such as 12h or 30d. By default, until it is revoked
        #[arg(long, aliases = ["ttl", "expires-in"], value_name = "DURATION", allow_hyphen_values = true)]
        expires: Option<String>,
        /// What it is for, as `token list` will show it
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
    },
    /// List everyone's tokens, or those of --tenant. The tokens themselves are not kept
    List,
    /// Make a token stop working, on every host
    Revoke {
        /// The token, or its id from `stagehost token list`
        #[arg(value_name = "TOKEN|ID")]
        token: String,
    },
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let (hosting, tenant) = (options.hosting()?, options.tenant.as_deref());
    match action {
        Action::Create { tenant_admin, operator, expires, label } => {
            let access = access(options, tenant_admin, operator)?;
            let (secret, token) =
                hosting.create_token(access, label, expires.as_deref().map(Token::expiry_in).transpose()?)?;
            let mut described = json!(token);
            described["token"] = secret.as_str().into();
            warn_of_surprises(hosting, &token.access, options);
            options.report(described, secret)
        }
        Action::List => {
            let tokens = if tenant.is_some() { hosting.tokens_of(tenant)? } else { hosting.tokens()? };
            let if_empty = "There are no tokens. Make one with `stagehost token create`.";
            options.list(json!(tokens), tokens.iter().map(summary), if_empty)
        }
        Action::Revoke { token } => {
            let tenant = tenant.map(|name| name.trim().to_lowercase());
            let id = hosting.revoke_token(&token, |it| tenant.is_none() || it.tenant() == tenant.as_deref())?.id;
            options.report(json!({ "revoked": id }), format_args!("Revoked {id}."))
        }
    }
}

/// An option that would not narrow the token is refused, since whoever gave it expects that it does.
fn access(options: &Options, is_an_admins: bool, is_an_operators: bool) -> Result<Access> {
    let (tenant, is_narrowed) = (options.tenant.clone(), options.actor.is_some() || options.env != DEFAULT_ENVIRONMENT);
    Ok(match (is_an_admins, is_an_operators) {
        (_, true) if is_narrowed || tenant.is_some() => {
            bail!("an operator's token is for every tenant. Leave out --tenant, --env and --actor.")
        }
        (true, _) if is_narrowed => {
            bail!("a tenant-admin's token is for every environment of its tenant. Leave out --env and --actor.")
        }
        (_, true) => Access::Operator,
        (true, _) => Access::TenantAdmin { tenant },
        _ => Access::Actor { tenant, environment: options.env.clone(), actor: options.actor().to_owned() },
    })
}

fn warn_of_surprises(hosting: &Arc<Hosting>, access: &Access, options: &Options) {
    let Access::Actor { tenant, environment, .. } = access else { return };
    if options.actor.is_none() {
        tell(format_args!("Without --actor this token is {OWNER}, who has every role."));
    }
    let found = || hosting.environments(tenant.as_deref())?.describe(environment);
    if environment != DEFAULT_ENVIRONMENT && matches!(found(), Err(Error::Missing(_))) {
        tell(format_args!("There is no environment \"{environment}\" yet. The token works once there is."));
    }
}

fn summary(token: &Token) -> String {
    let (kind, place) = match &token.access {
        Access::Actor { environment, actor, .. } => ("actor", Some(format!("{actor} in {environment}"))),
        Access::TenantAdmin { .. } => ("tenant-admin", None),
        Access::Operator => ("operator", None),
    };
    let tenant = token.access.tenant().map(|name| format!("tenant {name}"));
    let verb = if token.has_expired() { "expired" } else { "expires" };
    let expiry = token.expires.map(|time| format!("{verb} {}", timestamp(time)));
    let notes: Vec<_> = [tenant, place, expiry, token.label.clone()].into_iter().flatten().collect();
    one_line(format!("{}  {kind:<12}  {}", token.id, notes.join("; ")).trim_end(), usize::MAX)
}
