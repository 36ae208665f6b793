//! The session of a revision before 2026-07-28, which is opened again when the server has lost it.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::message::Message;
use super::upstream::{Failure, SESSION_ID};
use super::{NOTICE_TIME, OWN_ID, Proxy};

#[derive(Clone, Default)]
pub(super) struct Session {
    pub id: Option<String>,
    pub revision: Option<String>,
    pub is_lost: bool,
}

/// What a new session has to be told.
#[derive(Default)]
pub(super) struct Lifecycle {
    initialize: Option<Message>,
    /// The server's, as the client was told them.
    pub capabilities: Value,
    /// Without this, a client that had narrowed itself would be `owner` again, and a test would be real.
    agent: Option<Value>,
    /// The call that pushed a test's skills.
    skills: Option<Value>,
}

impl Proxy {
    pub(super) async fn initialize(&self, request: Message) {
        let mut lifecycle = self.lifecycle.lock().await;
        let opened = self.persist(&request, || self.open(&request)).await.map(|(session, response)| {
            if let Some(result) = response.get("result") {
                let capabilities = result["capabilities"].clone();
                *lifecycle = Lifecycle { initialize: Some(request.clone()), capabilities, ..Lifecycle::default() };
                self.session.send_replace(session);
            }
            response
        });
        self.reply(&request, opened).await;
    }

    /// Passes on `notifications/initialized`. A session that has not heard it is of no use.
    pub(super) async fn confirm(&self, notice: &Message) {
        let session = self.session.borrow().clone();
        let sent = tokio::time::timeout(NOTICE_TIME, self.upstream.post(notice, &session)).await;
        if !matches!(sent, Ok(Ok(response)) if response.status().is_success()) {
            self.note(&Failure::SessionLost, &session);
        }
    }

    /// The session to send `request` in.
    pub(super) async fn session_for(&self, request: &Message) -> Result<Session, Failure> {
        match request.own_revision().filter(|_| self.session.borrow().revision.is_none()) {
            Some(revision) => Ok(Session { revision: Some(revision.to_owned()), ..Session::default() }),
            None => self.live_session().await,
        }
    }

    pub(super) async fn live_session(&self) -> Result<Session, Failure> {
        let lifecycle = self.lifecycle.lock().await;
        let session = self.session.borrow().clone();
        let Some(initialize) = lifecycle.initialize.as_ref().filter(|_| session.is_lost) else { return Ok(session) };
        let session = self.reopen(initialize, &lifecycle).await.map_err(Failure::before_sending)?;
        tracing::info!("The server had lost the session. A new one is open.");
        self.session.send_replace(session.clone());
        Ok(session)
    }

    /// Takes note of a failure in `session`, unless a new one has been opened since.
    pub(super) fn note(&self, failure: &Failure, session: &Session) {
        if matches!(failure, Failure::SessionLost) {
            self.session.send_modify(|current| current.is_lost |= current.id == session.id);
        }
    }

    /// Keeps what a call has changed about the session itself.
    pub(super) async fn remember(&self, request: &Message, response: &Value) {
        let tool = request.tool().filter(|tool| tool.starts_with("register-") && response["result"]["isError"] != true);
        let (Some(tool), Some(text)) = (tool, response["result"]["content"][0]["text"].as_str()) else { return };
        let (mut lifecycle, reply) =
            (self.lifecycle.lock().await, serde_json::from_str::<Value>(text).unwrap_or_default());
        match tool.as_str() {
            "register-agent" => {
                // From the reply, since a call that leaves `testMode` out keeps it as it was.
                let arguments = json!({ "username": reply["username"], "testMode": reply["testMode"] });
                lifecycle.agent = Some(json!({ "name": tool, "arguments": arguments }));
                lifecycle.skills.take_if(|_| reply["testMode"] != true);
            }
            "register-skills" => lifecycle.skills = Some(request.value["params"].clone()),
            _ => {}
        }
    }

    pub(super) async fn end_session(&self) {
        let session = self.session.borrow().clone();
        if session.id.is_some() && !session.is_lost {
            drop(tokio::time::timeout(NOTICE_TIME, self.upstream.ask(Method::DELETE, &session)).await);
        }
    }

    async fn open(&self, initialize: &Message) -> Result<(Session, Value), Failure> {
        let response = self.upstream.post(initialize, &Session::default()).await?;
        let id = response.headers().get(SESSION_ID).and_then(|id| id.to_str().ok()).map(str::to_owned);
        let response = self.read_answer(initialize, response).await?;
        let revision = response["result"]["protocolVersion"].as_str().map(str::to_owned);
        Ok((Session { id, revision, is_lost: false }, response))
    }

    async fn reopen(&self, initialize: &Message, lifecycle: &Lifecycle) -> Result<Session, Failure> {
        let refused = |what: &str, response: &Value| {
            let why = response["error"]["message"].as_str().or(response["result"]["content"][0]["text"].as_str());
            let advice = format!("It has lost the session, and refuses {what} in a new one. Connect again.");
            Failure::Refused(StatusCode::NOT_FOUND, format!("{advice} {}", why.unwrap_or_default()))
        };
        let (session, response) = self.open(initialize).await?;
        if session.revision != self.session.borrow().revision {
            return Err(refused("the client's revision", &response));
        }
        let initialized = Message::of(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self.upstream.post(&initialized, &session).await?;
        let calls: Vec<Message> = (lifecycle.agent.iter().chain(&lifecycle.skills))
            .map(|params| {
                Message::of(json!({ "jsonrpc": "2.0", "id": OWN_ID, "method": "tools/call", "params": params }))
            })
            .collect();
        for call in calls {
            let response = self.exchange(&call, &session).await?;
            if response.get("result").is_none_or(|result| result["isError"] == true) {
                return Err(refused(&call.tool().unwrap_or_default(), &response));
            }
        }
        Ok(session)
    }
}
