//! What a fault rule makes of a call to a replica. It is decided in the call's commit, so a replay decides the same.

use std::sync::Arc;

use serde_json::json;
use stagehost_sandbox::{ToolEffect, ToolError};
use stagehost_store::Durability;

use super::{Ending, Flight, Via};
use crate::Result;
use crate::scheduler::Held;
use crate::services::{Fault, FaultRule, is_a_replica};
use crate::state::Commit;
use crate::work::Work;

impl Flight {
    /// The rule that hits this call, if one does.
    pub(super) fn roll_for_a_fault(&self, commit: &mut Commit<'_>, ending: &Ending) -> Option<FaultRule> {
        let tool = self.tool.as_ref().filter(|tool| is_a_replica(&tool.component) && !tool.declared.operator_only)?;
        let has_run = matches!(ending, Ending::Result(_) | Ending::Failed(_));
        if !has_run || commit.conditions.is_frozen || !commit.conditions.faults.concern(&self.call.actor, &tool.name) {
            return None;
        }
        let rule = commit.conditions.faults.roll(&self.call.actor, &tool.name);
        commit.save_conditions();
        if tool.declared.effect == ToolEffect::Read && self.call.job.is_none() {
            // A read that is counted is still a read.
            commit.durability = Some(Durability::Lazy);
        }
        rule
    }

    /// Ends the call as it would end if the service were live.
    pub(super) fn suffer(&mut self, rule: &FaultRule, commit: &mut Commit<'_>) -> Result<Ending> {
        let (status, kind, message) = match (rule.fault, rule.answer()) {
            (Fault::RateLimit, _) => (429, "rate_limited", "Too many requests, by a fault rule."),
            (_, Some(status)) => (status, "service_error", "The service failed, by a fault rule."),
            (_, None) => (504, "service_error", "The service gave no answer, by a fault rule."),
        };
        // A client of the service's API has its own way to deal with silence.
        let is_by_a_tool = !matches!(self.call.via, Via::Service { .. });
        let is_unrepeatable = self.tool.as_ref().is_some_and(|tool| !tool.declared.effect.is_repeatable());
        if rule.answer().is_none() && is_by_a_tool && is_unrepeatable {
            if self.held.is_none() {
                let work = Work::Call(commit.entry.seq);
                self.held = Held::take_in(commit, work)?.map(Arc::new);
            }
            return Ok(Ending::InDoubt("its request got no answer, by a fault rule".into()));
        }
        let mut body = json!({ "error": { "type": kind, "status": status, "message": message } });
        if !is_by_a_tool {
            body["fault"] = json!(rule.fault);
        }
        Ok(Ending::Failed(ToolError { message: message.into(), retryable: matches!(status, 429 | 502..=504), body }))
    }
}
