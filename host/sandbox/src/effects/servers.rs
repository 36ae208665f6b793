//! A call to a child MCP server, which is one outside effect.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stagehost_store::{EffectKind, decode, encode};

use super::calls::Answer;
use super::outside::{Exchange, Intent};
use super::{Asker, Effects};
use crate::servers::{self, NoResult};
use crate::{Stop, Tool, ToolError};

impl Effects {
    pub(super) fn call_server(&mut self, tool: &Tool, arguments: &Value, deadline: Option<Instant>) -> Answer {
        let (limits, effect) = (&tool.component.grants.limits, tool.declared.effect);
        let (name, own_name) = servers::split_name(tool);
        let Some(server) = self.world.servers.get(name).cloned() else {
            return Ok(Err(ToolError::new(format!("The server {name} is no longer in the settings."))));
        };
        if !self.may_reach_outside(effect) {
            return Ok(Err(ToolError::new(self.why_not_outside(&tool.name))));
        }
        // Before the intent, so that a crash while the server starts leaves nothing in doubt.
        let is_needed = self.tape.len() <= self.requests && self.recorded.is_none();
        let started = if is_needed { server.session(deadline).map(drop) } else { Ok(()) };

        let own_deadline = Instant::now() + limits.time.0;
        let deadline = deadline.map_or(own_deadline, |outer| outer.min(own_deadline));
        let journaled = self.payload(Some(&encode(&server.secrets.scrub_value(arguments.clone()))));
        let intent = Intent {
            kind: EffectKind::Server,
            request: json!({ "server": name, "tool": own_name, "arguments": journaled }),
            summary: &format!("the call of {own_name} on the server {name}"),
            is_unrepeatable: !effect.is_repeatable(),
        };
        let mut may_try_afresh = started.is_ok();
        let answer = self.exchange(Asker { component: &tool.component, effect, deadline }, &intent, |effects| {
            let session = started.clone().and_then(|()| server.session(Some(deadline))).map_err(NoResult::not_sent);
            match session.and_then(|session| session.call(own_name, arguments, deadline)) {
                Ok(result) => {
                    let answer =
                        json!({ "result": effects.payload(Some(&encode(&server.secrets.scrub_value(result)))) });
                    Ok(Exchange { answer, was_turned_away: false, retry_after: None })
                }
                Err(NoResult { why, retry_after }) => {
                    // The next try starts the server anew, which mends one that has died or forgotten its session.
                    let retry_after = retry_after.or(std::mem::take(&mut may_try_afresh).then_some(Duration::ZERO));
                    Ok(Exchange { retry_after, ..intent.unanswered(why, |text| server.secrets.scrub_text(text))? })
                }
            }
        })?;

        if let Some(message) = answer["failure"]["message"].as_str() {
            let mut message = message.replacen("the", "The", 1);
            if Instant::now() >= own_deadline {
                self.is_opaque = true;
                message += &format!(" If it needs over {:?}, raise `timeout` under [servers.{name}].", limits.time.0);
            }
            return Ok(Err(ToolError { retryable: true, ..ToolError::new(message) }));
        }
        let result = self.content(&answer["result"])?.unwrap_or_default();
        if result.len() as u64 > limits.output.0 {
            let why = format!("{} ran, but its result is over the limit of {}.", tool.name, limits.output);
            // As a plain error, a job's `retries` would repeat a write that is known to have been done.
            return if effect.is_repeatable() {
                Ok(Err(ToolError::new(why)))
            } else {
                Err(Stop::InDoubt(why.trim_end_matches('.').to_owned()))
            };
        }
        Ok(servers::read_result(own_name, decode("result of a server", &result)?))
    }
}
