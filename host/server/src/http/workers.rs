//! rmcp's side of each session: a task, with the streams that its client can resume.
//!
//! Left alone, that task keeps every answer for a minute and looks through them all at each message, so a busy
//! session grows and slows. Here only the latest of those that were sent are kept.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::task::{Poll, ready};

use futures_util::{Stream, stream};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionHandle, LocalSessionManager, LocalSessionManagerError as Error, SessionTransport,
};
use rmcp::transport::streamable_http_server::session::{RestoreOutcome, ServerSseMessage, SessionId, SessionManager};

/// A connection may have broken unnoticed, so one that was sent can still be asked for again.
const SENT_ANSWERS_KEPT: usize = 16;

#[derive(Default)]
pub(super) struct Workers {
    local: LocalSessionManager,
    by_id: Mutex<HashMap<SessionId, Arc<Worker>>>,
}

struct Worker {
    handle: LocalSessionHandle,
    /// The streams whose answers have been sent, oldest first.
    answered: Mutex<VecDeque<u64>>,
}

impl Workers {
    pub(super) fn has(&self, id: &str) -> bool {
        self.by_id.lock().contains_key(id)
    }

    /// If its session goes on, the next request starts it again.
    pub(super) fn end(self: &Arc<Self>, id: &str) {
        if self.has(id) {
            let (workers, id) = (self.clone(), id.into());
            tokio::spawn(async move { drop(workers.close_session(&id).await) });
        }
    }

    async fn enlist(&self, id: &SessionId) {
        // Held, so that one which is being closed is not listed.
        let started = self.local.sessions.read().await;
        if let Some(handle) = started.get(id).cloned() {
            self.by_id.lock().insert(id.clone(), Arc::new(Worker { handle, answered: Mutex::default() }));
        }
    }
}

impl Worker {
    fn has_answered(self: &Arc<Self>, stream: u64) {
        let mut answered = self.answered.lock();
        answered.push_back(stream);
        if answered.len() > SENT_ANSWERS_KEPT
            && let Some(oldest) = answered.pop_front()
        {
            let worker = self.clone();
            tokio::spawn(async move { drop(worker.handle.close_request_wise_channel(oldest).await) });
        }
    }
}

impl SessionManager for Workers {
    type Error = Error;
    type Transport = SessionTransport;

    async fn create_session(&self) -> Result<(SessionId, SessionTransport), Error> {
        self.local.create_session().await
    }

    async fn restore_session(&self, id: SessionId) -> Result<RestoreOutcome<SessionTransport>, Error> {
        self.local.restore_session(id).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Error> {
        Ok(self.has(id))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Error> {
        let handle = {
            // From both at once, or a request could find it in one and not in the other.
            let mut started = self.local.sessions.write().await;
            self.by_id.lock().remove(id);
            started.remove(id)
        };
        if let Some(handle) = handle {
            // It fails only if the task has already ended.
            let _ = handle.close().await;
        }
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        let worker = self.by_id.lock().get(id).cloned().ok_or_else(|| Error::SessionNotFound(id.clone()))?;
        let mut receiver = worker.handle.establish_request_wise_channel().await?;
        worker.handle.push_message(message, receiver.http_request_id).await?;
        Ok(stream::poll_fn(move |context| {
            let next = ready!(receiver.inner.poll_recv(context));
            let message = next.as_ref().and_then(|event| event.message.as_deref());
            if let Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) = message
                && let Some(stream) = receiver.http_request_id
            {
                worker.has_answered(stream);
            }
            Poll::Ready(next)
        }))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Error> {
        let answer = self.local.initialize_session(id, message).await?;
        // No sooner, since any other first message ends the task.
        self.enlist(id).await;
        Ok(answer)
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<(), Error> {
        self.local.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        self.local.create_standalone_stream(id).await
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        self.local.resume(id, last_event_id).await
    }
}
