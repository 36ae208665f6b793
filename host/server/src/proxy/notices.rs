//! The streams on which a server says that its lists have changed. They are opened again for as long as it takes.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::answers::messages;
use super::message::Message;
use super::upstream::Failure;
use super::{Pauses, Proxy};

const LISTS: [&str; 3] = ["tools", "prompts", "resources"];
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

impl Proxy {
    /// Before 2026-07-28: the session's own stream.
    pub(super) async fn follow_session(self: Arc<Self>) {
        let (mut pauses, mut has_been_away) = (Pauses::default(), false);
        loop {
            let opened = Instant::now();
            match self.read_session(has_been_away).await {
                // There is no such stream, or asking again will not mend what is wrong.
                Err(Failure::Refused(status, _)) if status.is_client_error() && !is_passing(status) => return,
                _ => has_been_away = true,
            }
            pauses.forget_if_steady(opened);
            pauses.wait().await;
        }
    }

    async fn read_session(&self, has_been_away: bool) -> Result<(), Failure> {
        let session = self.live_session().await?;
        let response = self.upstream.ask(Method::GET, &session).await.inspect_err(|it| self.note(it, &session))?;
        if !response.status().is_success() {
            return Err(Failure::Refused(response.status(), String::new()));
        }
        let mut messages = messages(response).await?;
        if has_been_away {
            let capabilities = self.lifecycle.lock().await.capabilities.clone();
            self.tell_of_changes(|list| capabilities[list]["listChanged"] == true, json!({})).await;
        }
        let mut sessions = self.session.subscribe();
        let is_replaced = async { sessions.wait_for(|current| current.id != session.id).await.is_ok() };
        let read = async {
            while let Some(Ok(message)) = messages.next().await {
                self.tell(&message).await;
            }
        };
        tokio::select! {
            _ = is_replaced => Ok(()),
            () = read => Ok(()),
        }
    }

    /// From 2026-07-28 on: a request that is never answered.
    pub(super) async fn follow_subscription(self: Arc<Self>, request: Message) {
        let (mut pauses, began, mut is_acknowledged) = (Pauses::default(), Instant::now(), false);
        loop {
            let opened = Instant::now();
            let is_final = |failure: &Failure| matches!(failure, Failure::Refused(status, _) if !is_passing(*status));
            match self.read_subscription(&request, &mut is_acknowledged).await {
                Ok(Some(error)) => return self.tell(&error).await,
                Err(failure) if is_final(&failure) || (!is_acknowledged && began.elapsed() > self.patience) => {
                    return self.reply(&request, Err(failure)).await;
                }
                Err(Failure::Unreachable(_)) if !is_acknowledged => drop(self.start_server().await),
                _ => pauses.forget_if_steady(opened),
            }
            pauses.wait().await;
        }
    }

    /// Gives the server's error, if it has one. A result only means that the server is stopping.
    async fn read_subscription(&self, request: &Message, is_acknowledged: &mut bool) -> Result<Option<Value>, Failure> {
        let session = self.session_for(request).await?;
        let mut messages = messages(self.upstream.post(request, &session).await?).await?;
        while let Some(mut message) = messages.next().await.transpose()? {
            if message.get("error").is_some() {
                message["id"] = request.id().clone();
                return Ok(Some(message));
            } else if message["method"] == ACKNOWLEDGED && std::mem::replace(is_acknowledged, true) {
                let params = &message["params"];
                let is_wanted = |list: &str| params["notifications"][format!("{list}ListChanged")] == true;
                self.tell_of_changes(is_wanted, json!({ "_meta": params["_meta"] })).await;
            } else if message.get("method").is_some() {
                self.tell(&message).await;
            }
        }
        Ok(None)
    }

    /// The lists may have changed while nobody was listening.
    async fn tell_of_changes(&self, is_wanted: impl Fn(&str) -> bool, params: Value) {
        for list in LISTS {
            if is_wanted(list) {
                let method = format!("notifications/{list}/list_changed");
                self.tell(&json!({ "jsonrpc": "2.0", "method": method, "params": params })).await;
            }
        }
    }
}

/// 409 is for a stream that the server has not yet seen the end of.
fn is_passing(status: StatusCode) -> bool {
    matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS)
}
