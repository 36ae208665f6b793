//! The options of `serve --http`.

use std::time::Duration;

use stagehost_server::{Acting, HttpOptions, OAuthOptions};

use crate::project::Options;
use crate::timeout;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for --http")]
pub struct HttpArguments {
    /// The URL by which clients reach this server through a proxy, as in https://stagehost.example.com. May be given
    /// several times
    #[arg(long, value_name = "URL", env = "STAGEHOST_PUBLIC_URL", value_delimiter = ',')]
    public_url: Vec<String>,
    /// How long a request's headers may take, and its body to get going
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = timeout::at_least::<1>)]
    request_timeout: Duration,
    /// How long the requests that are under way may hold up the exit
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = timeout::at_least::<0>)]
    drain_timeout: Duration,
    /// How many requests and streams one tenant may have open on this host
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_open_requests: u32,
    /// Take this issuer's JWTs as well as tokens
    #[arg(long, value_name = "URL", env = "STAGEHOST_OAUTH_ISSUER")]
    oauth_issuer: Option<String>,
    /// What a JWT must have in `aud`. By default, the public URL with /mcp
    #[arg(long, value_name = "TEXT", env = "STAGEHOST_OAUTH_AUDIENCE", requires = "oauth_issuer")]
    oauth_audience: Option<String>,
    /// Where the issuer's keys are. By default its metadata says
    #[arg(long, value_name = "URL", env = "STAGEHOST_OAUTH_JWKS_URL", requires = "oauth_issuer")]
    oauth_jwks_url: Option<String>,
    /// A scope that a JWT must have. May be given several times
    #[arg(long, value_name = "SCOPE", env = "STAGEHOST_OAUTH_SCOPE", value_delimiter = ',', requires = "oauth_issuer")]
    oauth_scope: Vec<String>,
    /// The claim that names the tenant. Without it, every JWT is for --tenant
    #[arg(long, value_name = "CLAIM", env = "STAGEHOST_OAUTH_TENANT_CLAIM", requires = "oauth_issuer")]
    oauth_tenant_claim: Option<String>,
    /// The claim that names the environment. Without it, every JWT is for --env
    #[arg(long, value_name = "CLAIM", env = "STAGEHOST_OAUTH_ENV_CLAIM", requires = "oauth_issuer")]
    oauth_env_claim: Option<String>,
    /// The claim that names the actor. By default, sub
    #[arg(long, value_name = "CLAIM", env = "STAGEHOST_OAUTH_ACTOR_CLAIM", requires = "oauth_issuer")]
    oauth_actor_claim: Option<String>,
}

impl HttpArguments {
    pub fn at(self, address: String, options: &Options) -> HttpOptions {
        let oauth = self.oauth_issuer.map(|issuer| OAuthOptions {
            issuer,
            audience: self.oauth_audience,
            jwks_url: self.oauth_jwks_url,
            scopes: self.oauth_scope,
            tenant_claim: self.oauth_tenant_claim,
            environment_claim: self.oauth_env_claim,
            actor_claim: self.oauth_actor_claim.unwrap_or_else(|| "sub".to_owned()),
        });
        HttpOptions {
            address,
            public_urls: self.public_url,
            oauth,
            own: Acting {
                tenant: options.tenant.clone(),
                environment: options.env.clone(),
                actor: options.actor().into(),
            },
            shares_its_database: options.database().is_some(),
            request_timeout: self.request_timeout,
            most_open_requests: self.max_open_requests as usize,
            drain_timeout: self.drain_timeout,
        }
    }
}
