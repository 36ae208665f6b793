//! MCP over streamable HTTP, at `/mcp`.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use rmcp::transport::streamable_http_server::session::{SessionState, SessionStore, SessionStoreError};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stagehost_runtime::{Connection, on_a_thread};
use tokio::sync::watch;
use tokio::task::block_in_place;

use super::sessions::Session;
use super::workers::Workers;
use super::{Failure, Served, bodies, header, json};
use crate::auth::Caller;
use crate::handler::{Handler, STATELESS};
use crate::message::{self, MAX_MESSAGE_BYTES, Unreadable};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const REVISION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// How a client introduces itself is kept for as long as its session lasts.
const MAX_OPENING_BYTES: usize = 64 << 10;

tokio::task_local! {
    /// Whose request is being served. rmcp makes handlers and restores sessions without showing them the request.
    static CLIENT: (Arc<Connection>, Option<Arc<Session>>);
}

pub(super) type Transport = StreamableHttpService<Handler, Workers>;

/// Tells rmcp how the session of the request that is being served began. `Sessions` does the storing.
struct Openings;

pub(super) fn transport(workers: Arc<Workers>, stopping: watch::Sender<bool>) -> Transport {
    // Host and Origin are checked for every route.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_json_response(true);
    config.session_store = Some(Arc::new(Openings));
    let handler = move || {
        let connection = CLIENT.try_with(|(connection, _)| connection.clone()).map_err(std::io::Error::other)?;
        Ok(Handler::new(connection, Some(stopping.subscribe())))
    };
    StreamableHttpService::new(handler, workers, config.with_max_request_body_bytes(MAX_MESSAGE_BYTES))
}

pub(super) async fn serve(
    State(served): State<Arc<Served>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let named = actor_in(parts.uri.query().unwrap_or_default())?;
    let acting = caller.acting_as(named.as_deref())?;
    // Read before rmcp does, so that a bad message is refused as it is on stdio.
    let Some(bytes) = bodies::read_up_to_the_limit(body).await? else {
        return Ok(json(StatusCode::PAYLOAD_TOO_LARGE, &Unreadable::too_large(&[], &[]).response()));
    };
    let text = bytes.slice_ref(message::trim(&bytes));
    if header(&parts.headers, REVISION) >= STATELESS {
        parts.headers.remove(SESSION_ID);
    }
    let ids: Vec<_> = parts.headers.get_all(SESSION_ID).iter().map(|id| id.to_str().unwrap_or_default()).collect();
    let id = match ids[..] {
        [] => None,
        [id] => Some(id.to_owned()),
        _ => return Err(Failure::bad_request("Send one Mcp-Session-Id.")),
    };
    let opening = if id.is_none() { opening_in(&text)? } else { None };
    let (connection, session) = on_a_thread(|| {
        let _permit = opening.as_ref().map(|_| served.hosting.admit(caller.access.tenant())).transpose()?;
        let connection = Arc::new(served.connect_early(&acting, id.is_none() && opening.is_none())?);
        let session = id.as_ref().map(|id| served.sessions.resume(id, &caller, connection.clone())).transpose()?;
        Ok::<_, Failure>((session.as_ref().map_or(connection, |it| it.connection.clone()), session))
    })
    .await?;
    let mut turn = None;
    if let Some(session) = &session {
        parts.headers.insert(SESSION_ID, HeaderValue::from_str(&session.worker).map_err(Failure::internal)?);
        turn = served.sessions.turn_to_restore(session).await;
    }
    let (method, request) = (parts.method.clone(), Request::from_parts(parts, Body::from(text.clone())));
    let response = CLIENT.scope((connection.clone(), session.clone()), served.mcp.handle(request)).await.map(Body::new);
    drop(turn);
    // Only a message that has been refused is parsed twice.
    if method == Method::POST
        && response.status() == StatusCode::BAD_REQUEST
        && let Err(unreadable) = message::parse(&text)
    {
        return Ok(json(StatusCode::BAD_REQUEST, &unreadable.response()));
    }
    match (session, opening) {
        _ if !response.status().is_success() => Ok(response),
        (Some(session), _) if method == Method::DELETE => {
            on_a_thread(|| served.sessions.end(&session)).await.map(|()| response)
        }
        (Some(session), _) => Ok(response.map(|body| in_a_session(served, session, body, method == Method::GET))),
        (None, Some(opening)) if response.headers().contains_key(SESSION_ID) => {
            let id = header(response.headers(), SESSION_ID).to_owned();
            on_a_thread(|| served.sessions.begin(id, &caller, opening, connection)).await.map(|()| response)
        }
        (None, _) => Ok(response),
    }
}

/// What a call has changed in its session is stored before the client hears of it.
fn in_a_session(served: Arc<Served>, session: Arc<Session>, body: Body, is_endless: bool) -> Body {
    let stopped = served.stopped();
    let body = bodies::before_each_frame(body, move || {
        session.touch();
        if served.sessions.are_stored { block_in_place(|| served.sessions.save(&session)) } else { Ok(()) }
    });
    let stopped = async move {
        stopped.await;
        Ok(())
    };
    if is_endless { bodies::until(body, stopped) } else { body }
}

fn actor_in(query: &str) -> Result<Option<String>, Failure> {
    match &url::form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [(name, actor)] if name.eq_ignore_ascii_case("actor") => Ok(Some(actor.to_string())),
        // Ignoring a misspelt parameter would serve the client as `owner`.
        _ => Err(Failure::bad_request("The URL takes ?actor=NAME once, and no other parameter.")),
    }
}

/// The parameters of an `initialize`, if that is what the message is.
fn opening_in(text: &Bytes) -> Result<Option<Value>, Failure> {
    #[derive(Deserialize)]
    struct Message<'a> {
        method: String,
        #[serde(borrow)]
        params: &'a RawValue,
    }
    match serde_json::from_slice::<Message<'_>>(text).ok().filter(|message| message.method == "initialize") {
        Some(message) if message.params.get().len() > MAX_OPENING_BYTES => Err(Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "The parameters of initialize are larger than {} KiB, which is the limit.",
                MAX_OPENING_BYTES >> 10
            ),
        )),
        message => Ok(message.and_then(|message| serde_json::from_str(message.params.get()).ok())),
    }
}

#[async_trait::async_trait]
impl SessionStore for Openings {
    async fn load(&self, _: &str) -> Result<Option<SessionState>, SessionStoreError> {
        let opening = CLIENT.try_with(|(_, session)| session.as_ref().map(|it| it.opening.clone()))?;
        Ok(opening.map(serde_json::from_value).transpose()?.map(SessionState::new))
    }

    async fn store(&self, _: &str, _: &SessionState) -> Result<(), SessionStoreError> {
        Ok(())
    }

    async fn delete(&self, _: &str) -> Result<(), SessionStoreError> {
        Ok(())
    }
}
