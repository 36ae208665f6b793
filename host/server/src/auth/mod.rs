//! Who sent a request. Every request is judged by itself, and again for as long as it lasts.

mod credentials;
mod oauth;

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, StatusCode};
use serde_json::json;
use stagehost_runtime::OWNER;
use stagehost_runtime::hosting::{Access, TOKEN_PREFIX, Token};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

pub use oauth::OAuthOptions;
pub(crate) use oauth::{METADATA_PATH, OAuth};

use crate::git;
use crate::http::{Failure, Served, bodies};

/// How soon a stream or a wait notices that its token no longer works.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How many checks in a row may fail for an outage before it is ended anyway.
const MOST_UNANSWERED_CHECKS: u32 = 5;

/// Apart from the room for calls, so that a host that is full of those still refuses and cuts off in time.
static ROOM_FOR_LOOK_UPS: Semaphore = Semaphore::const_new(32);

#[derive(Debug, Clone)]
pub(crate) struct Caller {
    pub access: Access,
    pub proof: Proof,
}

#[derive(Debug, Clone)]
pub(crate) enum Proof {
    /// No token has been made yet, so it is the server's own actor. It may have named another, as `actor:NAME`.
    None(Option<String>),
    Token(Token),
    /// With its subject.
    Jwt(Option<String>),
}

/// The tenant, the environment and the actor of a call.
#[derive(Clone)]
pub struct Acting {
    pub tenant: Option<String>,
    pub environment: String,
    pub actor: String,
}

pub(crate) async fn authenticate(State(served): State<Arc<Served>>, mut request: Request, next: Next) -> Response {
    let is_for_a_service = request.uri().path().starts_with("/services/");
    let token: Option<Arc<str>> = match is_for_a_service {
        true => credentials::take_a_vendors(&mut request).map(Into::into),
        false => credentials::bearer(request.headers()).map(Into::into),
    };
    let is_from_git = is_for_a_service && git::is_from_git(request.uri());
    let refuse = |failure| turn_down(&served, failure, token.is_some(), is_from_git);
    let caller = match identify(&served, token.as_deref()).await {
        Ok(caller) => caller,
        Err(failure) => return refuse(failure),
    };
    let place = match caller.access.tenant().map(|tenant| served.open_requests.enter(tenant)).transpose() {
        Ok(place) => place,
        Err(failure) => return refuse(failure),
    };
    request.extensions_mut().insert(caller);
    let lapse = || until_it_lapses(served.clone(), token.clone());
    let watch = |body: axum::body::Body| bodies::until(body, lapse());
    let response = tokio::select! {
        biased;
        response = next.run(request.map(watch)) => response,
        Err(failure) = lapse() => refuse(failure),
    };
    response.map(|body| if body.size_hint().exact().is_some() { body } else { bodies::holding(watch(body), place) })
}

async fn identify(served: &Served, token: Option<&str>) -> Result<Caller, Failure> {
    match (token, &served.oauth) {
        (Some(jwt), Some(oauth)) if !jwt.starts_with(TOKEN_PREFIX) => oauth.verify(jwt).await,
        _ => {
            let look_up = || {
                if let Some(token) = token.map(|token| served.hosting.authenticate(token)).transpose()?.flatten() {
                    return Ok(Caller { access: token.access.clone(), proof: Proof::Token(token) });
                }
                // One that is meant for this server never falls back to the server's own actor.
                if token.is_some_and(|token| token.starts_with(TOKEN_PREFIX)) || served.needs_tokens()? {
                    return Err(unauthorized());
                }
                let named = token.and_then(|token| token.strip_prefix(credentials::ACTOR_PREFIX));
                Ok(Caller { access: served.own_access.clone(), proof: Proof::None(named.map(str::to_owned)) })
            };
            // A reader of SQLite waits for nobody, and is done sooner than another thread could take over from this one.
            if !served.options.shares_its_database {
                return look_up();
            }
            let _room = ROOM_FOR_LOOK_UPS.acquire().await;
            block_in_place(look_up)
        }
    }
}

/// Ends only with a failure.
async fn until_it_lapses(served: Arc<Served>, token: Option<Arc<str>>) -> Result<(), Failure> {
    let mut unanswered = 0;
    loop {
        tokio::time::sleep(RECHECK_INTERVAL).await;
        match identify(&served, token.as_deref()).await {
            Ok(_) => unanswered = 0,
            Err(failure) if failure.status.is_server_error() && unanswered < MOST_UNANSWERED_CHECKS => unanswered += 1,
            Err(failure) => return Err(failure),
        }
    }
}

/// The same for a token that is missing, wrong, expired or revoked.
fn unauthorized() -> Failure {
    let why = "This needs a token that works, as `Authorization: Bearer TOKEN`. `stagehost token create` makes one.";
    Failure::new(StatusCode::UNAUTHORIZED, why)
}

fn turn_down(served: &Served, failure: Failure, had_a_token: bool, is_from_git: bool) -> Response {
    let error = match failure.status {
        StatusCode::UNAUTHORIZED if had_a_token => Some("invalid_token"),
        _ => failure.code,
    };
    let is_a_challenge = failure.status == StatusCode::UNAUTHORIZED || error.is_some();
    let (challenge, mut response) = if is_from_git {
        (git::CHALLENGE.to_owned(), failure.into_text())
    } else {
        let error = error.map(|error| format!(", error=\"{error}\"")).unwrap_or_default();
        let discovery = served.oauth.as_ref().map(OAuth::challenge).unwrap_or_default();
        (format!("Bearer realm=\"Stagehost\"{error}{discovery}"), failure.into_response())
    };
    if let Some(challenge) = HeaderValue::from_str(&challenge).ok().filter(|_| is_a_challenge) {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

impl Caller {
    /// Who its calls are made as. A name in the request allows no more than `register-agent` does, and with a token
    /// nothing.
    pub(crate) fn acting_as(&self, named: Option<&str>) -> Result<Acting, Failure> {
        let Access::Actor { tenant, environment, actor: own } = self.access.clone() else {
            return Err(Failure::forbidden("This token is for the admin API alone. Calls need an actor's token."));
        };
        let in_the_token = if let Proof::None(named) = &self.proof { named.as_deref() } else { None };
        let actor = named.or(in_the_token).map_or_else(|| own.clone(), |name| name.trim().to_lowercase());
        match &self.proof {
            _ if actor == own => {}
            Proof::None(_) if own == OWNER => {}
            Proof::None(_) => {
                return Err(Failure::forbidden(format!(
                    "This server acts only as {own}. Name no other actor, by ?actor= or by a token."
                )));
            }
            _ => return Err(Failure::forbidden(format!("This token acts only as {own}. Name no other actor."))),
        }
        Ok(Acting { tenant, environment, actor })
    }

    /// What a session is bound to. It outlasts the token, so that a client can renew that.
    pub(crate) fn identity(&self) -> String {
        let subject = if let Proof::Jwt(subject) = &self.proof { subject.as_deref() } else { None };
        json!([self.access, subject]).to_string()
    }

    /// Whether it is `owner` on a server that needs no token yet, and so has the run of that server.
    pub(crate) fn is_the_local_owner(&self) -> bool {
        matches!(self.proof, Proof::None(_)) && self.acting_as(None).is_ok_and(|acting| acting.actor == OWNER)
    }
}
