//! What a tool asks of the client before it can finish: a person's answer, a model's, or the client's roots.
//!
//! The tool ends its call with the questions, and is called again with the answers. So no instance waits for a person.

use std::time::Duration;

use rmcp::model::{
    ClientCapabilities, CustomRequest, InputRequests, InputRequiredResult, InputResponses, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_runtime::Answered;
use stagehost_runtime::grants::Question;

use super::seal;

const MOST_QUESTIONS: usize = 16;
const ANSWER_TIME: Duration = Duration::from_secs(600);

pub(super) struct Questions {
    /// Only those that the client can answer.
    asked: Map<String, Value>,
    state: Option<String>,
}

pub(super) enum Unaskable {
    /// The tool is at fault, or lacks the grant.
    Refused(String),
    ClientLacks(Question),
}

impl Questions {
    /// `None` if the call has come to its end.
    pub(super) fn of(answered: &Answered, context: &RequestContext<RoleServer>) -> Result<Option<Self>, Unaskable> {
        let body = &answered.reply.body;
        let tool = answered.tool.as_ref().filter(|tool| tool.declared.form.may_ask() && !answered.reply.is_error);
        let (Some(tool), Some(all)) = (tool, body.get("inputRequests")) else { return Ok(None) };
        let wrong = |why: &str| Unaskable::Refused(format!("The inputRequests of {} are wrong: {why}.", tool.name));
        let all = all.as_object().filter(|all| (1..=MOST_QUESTIONS).contains(&all.len()));
        let all = all.ok_or_else(|| wrong(&format!("they must be an object with 1 to {MOST_QUESTIONS} requests")))?;
        let (capabilities, mut asked, mut lacking) = (json!(context.client_capabilities()), Map::new(), None);
        for (key, request) in all {
            let kind = match request["method"].as_str() {
                Some("elicitation/create") => Question::Elicitation,
                Some("sampling/createMessage") => Question::Sampling,
                Some("roots/list") => Question::Roots,
                _ => return Err(wrong("a method is elicitation/create, sampling/createMessage or roots/list")),
            };
            if !tool.component.grants.client.ask.contains(&kind) {
                let (tool, component, kind) = (&tool.name, &tool.component.name, kind.name());
                return Err(Unaskable::Refused(format!(
                    "{tool} may not ask the client for {kind}. To allow it, add to connectors/{component}.toml:\n\
                     [client]\nask = [\"{kind}\"]"
                )));
            }
            if capabilities[kind.name()].is_object() {
                asked.insert(key.clone(), request.clone());
            } else {
                lacking = Some(kind);
            }
        }
        InputRequests::deserialize(&Value::from(asked.clone())).map_err(|_| wrong("one has the wrong params"))?;
        match lacking.filter(|_| asked.is_empty()) {
            Some(kind) => Err(Unaskable::ClientLacks(kind)),
            None => Ok(Some(Self { asked, state: body["requestState"].as_str().map(str::to_owned) })),
        }
    }

    /// From 2026-07-28 on, the client is handed them and calls again.
    pub(super) fn for_the_client(self, call: &str) -> InputRequiredResult {
        let state = self.state.and_then(|state| seal::seal(call, &state));
        InputRequiredResult::new(serde_json::from_value(self.asked.into()).ok(), state)
    }

    /// Before that, the server sends them as requests of its own. Gives the input for the tool's next call.
    pub(super) async fn ask(self, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let mut responses = Map::new();
        for (key, mut request) in self.asked {
            let method = request["method"].as_str().unwrap_or_default().to_owned();
            let params = request.get_mut("params").map(Value::take);
            let request = ServerRequest::CustomRequest(CustomRequest::new(&method, params));
            let sent = context.peer.send_request_with_option(request, PeerRequestOptions::with_timeout(ANSWER_TIME));
            let answer = async { sent.await?.await_response().await }.await;
            responses
                .insert(key, json!(answer.map_err(|error| format!("The client did not answer {method}: {error}"))?));
        }
        Ok(json!({ "responses": responses, "state": self.state }))
    }
}

/// The input for a tool, from a request that answers its questions.
pub(super) fn input_of(
    responses: Option<InputResponses>,
    state: Option<String>,
    call: impl FnOnce() -> String,
) -> Result<Option<Value>, ErrorData> {
    if responses.is_none() && state.is_none() {
        return Ok(None);
    }
    let responses = responses.unwrap_or_default();
    if !responses.values().all(Value::is_object) {
        return Err(ErrorData::invalid_params("Each of the inputResponses must be an object.", None));
    }
    let why = "The requestState has been changed, has run out or is another call's. Make the call again without it.";
    let state = state.map(|sealed| seal::open(&call(), &sealed).ok_or_else(|| ErrorData::invalid_params(why, None)));
    Ok(Some(json!({ "responses": responses, "state": state.transpose()? })))
}

pub(super) fn lacking(kind: Question) -> ErrorData {
    let required: ClientCapabilities = serde_json::from_value(json!({ kind.name(): {} })).unwrap_or_default();
    ErrorData::missing_required_client_capability(required)
}
