//! A call as it is stored. Its encoding is a format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_process::engine::Purpose;
use stagehost_sandbox::{Tool, ToolEffect};
use stagehost_store::Digest;

use crate::deployment::Deployment;
use crate::state::OpeningId;

/// All that it takes to make a call again. It is stored for as long as the call is outside or in doubt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ComponentCall {
    pub actor: String,
    pub tool: String,
    pub arguments: Value,
    pub job: Option<Job>,
    #[serde(default)]
    pub via: Via,
    /// The run and slice that it is a job of, or that unlocked it.
    pub within: Option<(String, String)>,
    pub clock: i64,
    pub seed: String,
    pub context: Value,
    pub code: Option<Digest>,
    /// The entries that hold its effects so far.
    pub entries: Vec<u64>,
    pub doubt: Option<Doubt>,
    /// An operator has said to send the unanswered request again.
    pub may_resend: bool,
    /// It was outside when the environment was copied, and its entries stayed with the original.
    #[serde(default)]
    pub is_inherited: bool,
    /// It has depended on what its effects do not hold, so a replay is given its outcome.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_opaque: bool,
}

/// How a call has come to its tool.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Via {
    #[default]
    Tool,
    /// From the command line, which has the operators' tools too.
    Operator,
    /// By a service's HTTP API or by Git.
    Service {
        id: String,
        name: String,
        operation: String,
        effect: ToolEffect,
        http: Value,
        /// The run and slice of the connector's call that sent it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        within: Option<(String, String)>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub opening: OpeningId,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Doubt {
    pub seq: u64,
    pub why: String,
}

impl ComponentCall {
    /// What it is in a copy of its environment, which takes over only jobs.
    pub(crate) fn inherited(self) -> Option<Self> {
        self.job.as_ref()?;
        // No entry has the seq 0, but a call that has entries is known to have been outside.
        Some(Self { entries: vec![0], is_inherited: self.doubt.is_none(), may_resend: false, ..self })
    }

    /// The run and slice that have admitted the connector's call whose request this is.
    pub(super) fn admitted_by(&self) -> Option<&(String, String)> {
        if let Via::Service { within, .. } = &self.via { within.as_ref() } else { None }
    }

    pub(super) fn find_tool(&self, deployment: &Deployment) -> Option<Arc<Tool>> {
        let Via::Service { id, name, operation, effect, .. } = &self.via else {
            return deployment.tool(&self.tool).cloned();
        };
        let mut tool = crate::services::tool_of(deployment.services.get(id)?, name, operation, *effect);
        // Under the name of the tool that does the same, even if that had to be changed.
        let mut same = deployment.tools.values().filter(|it| it.component.name == tool.component.name);
        if let Some(listed) = same.find(|it| it.declared.name == tool.name) {
            tool.name.clone_from(&listed.name);
        }
        Some(Arc::new(tool))
    }
}
