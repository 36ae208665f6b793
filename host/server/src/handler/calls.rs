//! One `tools/call` or `prompts/get`, from the request to its result.

use std::sync::Arc;

use rmcp::model::{InputRequiredResult, InputResponses, JsonObject, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use stagehost_runtime::{Answered, Exchange, Progress, ProgressListener, Reply, Transport};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Handler;
use super::questions::{self, Questions, Unaskable};
use crate::telemetry;

/// The first revision that has no sessions, and in which a server sends no requests.
pub(crate) const STATELESS: &str = "2026-07-28";
const MOST_ROUNDS: usize = 10;
/// Reports that a slow client has not taken yet. Further ones are dropped.
const MOST_REPORTS_WAITING: usize = 64;

pub(super) struct Call<'a> {
    pub is_for_a_prompt: bool,
    pub name: &'a str,
    pub arguments: Option<JsonObject>,
    pub responses: Option<InputResponses>,
    pub state: Option<String>,
}

pub(super) enum Ended {
    Answered(Answered),
    Asking(InputRequiredResult),
}

pub(super) fn revision(context: &RequestContext<RoleServer>) -> String {
    context.protocol_version().unwrap_or_default().as_str().to_owned()
}

impl Handler {
    pub(super) async fn serve_call(
        &self,
        call: Call<'_>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Ended, ErrorData> {
        let method = if call.is_for_a_prompt { "prompts/get" } else { "tools/call" };
        let (on_progress, teller) = tell_progress(context).unzip();
        let (offer, gone) =
            (self.connection.offer_version(), || ErrorData::internal_error("The client stopped waiting.", None));
        // In this order: no event is used up for a client that has cancelled, and what was sent before a hang-up is still served.
        let ended = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(gone()),
            ended = telemetry::in_a_request(method, context, self.rounds(call, on_progress, context)) => ended,
            () = self.has_hung_up() => Err(gone()),
        };
        if self.connection.offer_version() != offer {
            self.offer_changed.send_replace(());
        }
        // No report may come after the result.
        if let Some(teller) = teller {
            drop(teller.await);
        }
        ended
    }

    async fn rounds(
        &self,
        Call { is_for_a_prompt, name, arguments, responses, state }: Call<'_>,
        on_progress: Option<ProgressListener>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Ended, ErrorData> {
        let (connection, arguments) = (&self.connection, arguments.unwrap_or_default());
        let identity = || {
            let (place, mut arguments) = (connection.home().place(), Value::from(arguments.clone()));
            arguments.sort_all_objects();
            json!([place.tenant, place.environment, connection.actor(), name, arguments]).to_string()
        };
        let is_http = context.extensions.get::<http::request::Parts>().is_some();
        let transport = if is_http { Transport::Http } else { Transport::Stdio };
        let input = questions::input_of(responses, state, identity)?;
        let mut exchange = Exchange { transport, is_for_a_prompt, input, on_progress };
        let refusal = |why: String| Ok(Ended::Answered(Reply::refusal(why).into()));
        let is_stateless = || revision(context).as_str() >= STATELESS;
        for _ in 0..MOST_ROUNDS {
            let answered = connection.call_over(&exchange, name, arguments.clone().into()).await;
            exchange.input = match Questions::of(&answered, context) {
                Ok(None) => return Ok(Ended::Answered(answered)),
                Ok(Some(asked)) if is_stateless() => return Ok(Ended::Asking(asked.for_the_client(&identity()))),
                Ok(Some(asked)) => match asked.ask(context).await {
                    Ok(input) => Some(input),
                    Err(why) => return refusal(why),
                },
                Err(Unaskable::Refused(why)) => return refusal(why),
                Err(Unaskable::ClientLacks(kind)) if is_stateless() => return Err(questions::lacking(kind)),
                Err(Unaskable::ClientLacks(kind)) => {
                    return refusal(format!(
                        "{name} needs a client that offers {}, and this one does not.",
                        kind.name()
                    ));
                }
            };
        }
        refusal(format!("{name} still had questions for the client after {MOST_ROUNDS} rounds, which is the limit."))
    }
}

/// A task of its own, since a call blocks the one that makes it. It ends when the listener is dropped.
fn tell_progress(context: &RequestContext<RoleServer>) -> Option<(ProgressListener, JoinHandle<()>)> {
    let (token, peer) = (context.meta.get_progress_token()?, context.peer.clone());
    let (sender, mut reports) = mpsc::channel::<Progress>(MOST_REPORTS_WAITING);
    let teller = tokio::spawn(async move {
        let mut last = f64::NEG_INFINITY;
        while let Some(Progress { progress, total, message }) = reports.recv().await {
            // A call that runs again starts its reports again, and the protocol lets them only rise.
            if progress > last {
                last = progress;
                let mut notice = ProgressNotificationParam::new(token.clone(), progress);
                (notice.total, notice.message) = (total, message);
                drop(peer.notify_progress(notice).await);
            }
        }
    });
    let listener: ProgressListener = Arc::new(move |report| drop(sender.try_send(report)));
    Some((listener, teller))
}
