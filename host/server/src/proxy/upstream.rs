//! HTTP requests to the server, and what each way of failing says about whether one arrived.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::message::Message;
use super::mirrors::headers_of;
use super::session::Session;
use crate::client::{cause_of, client_for};

pub(super) const SESSION_ID: &str = "mcp-session-id";

pub(super) struct Upstream {
    client: reqwest::Client,
    url: Url,
    /// Without the parts that may be secret.
    pub shown: String,
    authorization: Option<HeaderValue>,
    has_answered: AtomicBool,
    /// Of the tools that want some of their arguments in headers.
    pub schemas: Mutex<HashMap<String, Value>>,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// No connection was made, so nothing was sent.
    Unreachable(String),
    /// The server does not know the session, and so has not acted on the request.
    SessionLost,
    /// The server has turned the request down.
    Refused(StatusCode, String),
    /// It was sent, and no answer came.
    Unanswered(String),
}

impl Upstream {
    pub(super) fn new(url: Url, token: Option<&str>) -> anyhow::Result<Self> {
        let header = token.map(|token| HeaderValue::try_from(format!("Bearer {token}"))).transpose();
        let mut authorization = header.ok().context("the token has characters that cannot be sent. Copy it again")?;
        authorization.iter_mut().for_each(|header| header.set_sensitive(true));
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self {
            client: client_for(&url)?,
            url,
            shown,
            authorization,
            has_answered: AtomicBool::new(false),
            schemas: Mutex::default(),
        })
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub(super) async fn post(&self, message: &Message, session: &Session) -> Result<Response, Failure> {
        let mut request = self.request(Method::POST, session).header(CONTENT_TYPE, "application/json");
        if message.own_revision().is_some() {
            let tool = message.value["params"]["name"].as_str().unwrap_or_default();
            let headers = headers_of(message, self.schemas.lock().get(tool));
            request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        }
        self.send(request.body(message.text.clone()), session).await
    }

    /// `GET` opens the session's stream of notifications, and `DELETE` ends the session.
    pub(super) async fn ask(&self, method: Method, session: &Session) -> Result<Response, Failure> {
        self.send(self.request(method, session), session).await
    }

    fn request(&self, method: Method, session: &Session) -> RequestBuilder {
        let mut request =
            self.client.request(method, self.url.clone()).header(ACCEPT, "application/json, text/event-stream");
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let headers = [(SESSION_ID, &session.id), ("mcp-protocol-version", &session.revision)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    async fn send(&self, request: RequestBuilder, session: &Session) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| match (error.is_connect(), error.is_builder()) {
            (true, _) => Failure::Unreachable(cause_of(&error)),
            (_, true) => Failure::Refused(StatusCode::BAD_REQUEST, cause_of(&error)),
            _ => Failure::Unanswered(cause_of(&error)),
        })?;
        self.has_answered.store(true, Ordering::Relaxed);
        if response.status() == StatusCode::NOT_FOUND && session.id.is_some() {
            return Err(Failure::SessionLost);
        }
        Ok(response)
    }
}

impl Failure {
    /// For a request of the proxy's own, which had to come before the client's.
    pub(super) fn before_sending(self) -> Self {
        match self {
            Self::Unanswered(why) => Self::Unreachable(why),
            failure => failure,
        }
    }

    pub(super) fn allows_repeating(&self, request: &Message) -> bool {
        match self {
            Self::Unreachable(_) | Self::SessionLost => true,
            Self::Refused(..) => false,
            Self::Unanswered(_) => request.is_harmless(),
        }
    }

    /// What the client is told, and whether its request may have taken effect.
    pub(super) fn explain(&self, url: &str, request: &Message) -> (String, bool) {
        let text = match self {
            Self::Unreachable(why) => format!(
                "{url} cannot be reached, so the request was not sent. Start the server with `stagehost daemon start` or \
                 `stagehost serve --http`, or check --url. The cause: {why}"
            ),
            Self::SessionLost => {
                format!("{url} keeps losing the session, so the request was not served. Try it again.")
            }
            Self::Refused(status @ StatusCode::UNAUTHORIZED, why) => {
                format!(
                    "{url} answered {status}. Give the proxy a token that it takes, in STAGEHOST_TOKEN or --token. {why}"
                )
            }
            Self::Refused(status, why) => format!("{url} answered {status}. {why}"),
            Self::Unanswered(why) if request.is_harmless() => format!("{url} gave no answer: {why}"),
            Self::Unanswered(why) => format!(
                "The call was sent to {url}, and no answer came. It may have taken effect, so it was not sent again. \
                 Look at what it would have changed before you repeat it. The cause: {why}"
            ),
        };
        (text.trim_end().to_owned(), matches!(self, Self::Unanswered(_)))
    }
}
