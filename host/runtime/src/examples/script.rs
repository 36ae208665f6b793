//! Stands in for the outside while an example runs, and keeps track of what is asked of it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_process::engine::{MODEL_INSTRUCT, MODEL_JUDGE};
use stagehost_process::example::{Answer, Response};
use stagehost_sandbox::{Code, Installed, Replicas, Tool, ToolError};

use super::{Failure, Reached};

#[derive(Default)]
pub(crate) struct Script {
    /// Those of the step that is under way come first. Each has how often it has been given.
    answers: Mutex<Vec<(Answer, u32)>>,
    /// What has been asked and has no answer.
    unanswered: Mutex<Vec<String>>,
    pub(super) reached: Mutex<Reached>,
}

/// The environment's replicas, and the script for every other host.
struct Scripted {
    script: Arc<Script>,
    replicas: Option<Arc<dyn Replicas>>,
}

impl Script {
    /// What a call gives in place of running. `None` if its component is to run.
    pub(crate) fn result(&self, tool: &Tool, arguments: &Value) -> Option<Result<Value, ToolError>> {
        let asks_a_model = [MODEL_JUDGE, MODEL_INSTRUCT].contains(&tool.name.as_str());
        let is_outside = asks_a_model || matches!(tool.component.code, Code::Server(_));
        Some(match self.take(|answer| answer.fits_call(&tool.name, arguments)) {
            Some(Response::Result(result)) if tool.component.service.is_some() => Ok(json!({ "result": result })),
            Some(Response::Result(result)) => Ok(result),
            Some(Response::Error(why)) => Err(ToolError::new(why)),
            _ if asks_a_model => {
                let text = arguments.get("statement").unwrap_or(&arguments["instruction"]);
                Err(ToolError::new(self.miss(format!("the model is asked {text}"))))
            }
            _ if is_outside => Err(ToolError::new(self.miss(format!("{} is called with {arguments}", tool.name)))),
            _ => return None,
        })
    }

    pub(crate) fn behind(self: &Arc<Self>, replicas: Option<Arc<dyn Replicas>>) -> Arc<dyn Replicas> {
        Arc::new(Scripted { script: self.clone(), replicas })
    }

    pub(crate) fn note(&self, process: &str, matched: &[(String, String)]) {
        self.reached.lock().extend(matched.iter().map(|(slice, id)| (process.to_owned(), slice.clone(), id.clone())));
    }

    pub(super) fn add(&self, answers: &[Answer]) {
        self.answers.lock().splice(..0, answers.iter().map(|answer| (answer.clone(), 0)));
    }

    /// Takes back the `count` answers that were added last, and gives a failure for each that was not used up.
    pub(super) fn withdraw(&self, count: usize) -> Vec<Failure> {
        let withdrawn: Vec<_> = self.answers.lock().drain(..count).collect();
        let unused = withdrawn.into_iter().filter(|(it, given)| !it.is_optional && *given < it.times.unwrap_or(1));
        let failure = |(answer, given): (Answer, u32)| {
            let expected = format!("{} or more", answer.times.unwrap_or(1));
            Failure::new(answer.line, "calls that this answer fits", expected, given.to_string())
        };
        unused.map(failure).collect()
    }

    pub(super) fn take_unanswered(&self, line: usize) -> Vec<Failure> {
        let mut unanswered = std::mem::take(&mut *self.unanswered.lock());
        unanswered.dedup();
        unanswered
            .into_iter()
            .map(|what| Failure::new(line, "the outside", "only what is under answers", what))
            .collect()
    }

    fn take(&self, fits: impl Fn(&Answer) -> bool) -> Option<Response> {
        let mut answers = self.answers.lock();
        let (answer, given) =
            answers.iter_mut().find(|(it, given)| it.times.is_none_or(|most| *given < most) && fits(it))?;
        *given += 1;
        Some(answer.response.clone())
    }

    fn miss(&self, what: String) -> String {
        self.unanswered.lock().push(what);
        "the example has no answer for it".to_owned()
    }
}

impl Replicas for Scripted {
    fn all(&self) -> &[Arc<Installed>] {
        self.replicas.as_ref().map_or(&[], |replicas| replicas.all())
    }

    fn serve(
        &self,
        replica: &Installed,
        base: &str,
        request: &http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, String> {
        self.replicas.as_ref().ok_or("there is no replica")?.serve(replica, base, request)
    }

    fn serves_every_host(&self) -> bool {
        true
    }

    fn serve_other(&self, request: &http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, String> {
        let line = format!("{} {}", request.method(), request.uri());
        match self.script.take(|answer| answer.fits_request(&line, request.body())) {
            Some(Response::Http { status, headers, body }) => {
                let head = headers
                    .iter()
                    .fold(http::Response::builder().status(status), |head, (name, value)| head.header(name, value));
                head.body(body.into_bytes()).map_err(|error| format!("the example's answer is not HTTP: {error}"))
            }
            Some(Response::Error(why)) => Err(why),
            _ => Err(self
                .script
                .miss(format!("{line} {}", String::from_utf8_lossy(request.body())).trim_end().to_owned())),
        }
    }
}
