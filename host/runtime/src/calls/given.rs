//! What a call came to depend on that neither the store nor its effects tell. It is journaled with the call, and a
//! replay is given it. Its encoding is a format.

use std::collections::BTreeMap;
use std::ops::Not;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_sandbox::{CallStart, Checkpoint, Effects, Kind, ToolError, World, outdated_reads};
use stagehost_store::{Digest, Effect, Writes};

use super::ending::{self, Ending};
use super::{Flight, Via};
use crate::state::Commit;
use crate::work::Next;
use crate::{Reply, Result};

/// How much of a push is journaled although no ref leads to it.
const MOST_UNKEPT_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Given {
    /// Where the host was served, which links start with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// What the connection was, where that made a difference.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_an_operators: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_fleeting: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_in_a_test: bool,
    /// For a call that would not come to the same if it were run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// What a call that was outside had read, and others have changed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Effect>,
    /// The Git objects that were pushed, by their keys. The journal has here only those that were not kept.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub objects: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Outcome {
    UnderWay,
    Result,
    Failed { message: String, retryable: bool, wait_ms: u64 },
    InDoubt(String),
}

impl Given {
    /// Null if there is nothing to tell.
    pub(crate) fn journaled(&self) -> Value {
        if *self == Self::default() { Value::Null } else { json!(self) }
    }
}

impl Outcome {
    /// A refusal is the gate's, which decides again.
    pub(super) fn of(ending: &Ending, wait: Duration) -> Option<Self> {
        Some(match ending {
            Ending::Refused(_) => return None,
            Ending::Result(_) => Self::Result,
            Ending::InDoubt(why) => Self::InDoubt(why.clone()),
            Ending::Failed(ToolError { message, retryable, .. }) => {
                Self::Failed { message: message.clone(), retryable: *retryable, wait_ms: wait.as_millis() as u64 }
            }
        })
    }
}

impl Flight {
    /// Journals what the entry that has just got its effects depends on.
    pub(super) fn note_given(&mut self, commit: &mut Commit<'_>, outcome: Option<Outcome>) -> Result<()> {
        let (call, mut given) = (&self.call, Given { outcome, ..Given::default() });
        if let Some(tool) = self.tool.as_ref().filter(|_| commit.entry.continues.is_none()) {
            given.origin = call.context["origin"].as_str().map(str::to_owned);
            let is_withheld = tool.component.kind == Kind::Job && tool.component.service.is_some();
            given.is_an_operators = match call.via {
                Via::Tool => is_withheld && call.job.is_none(),
                Via::Operator => true,
                Via::Service { .. } => false,
            };
        }
        if let Some(cues) = self.environment.cues.get() {
            // So that they are there if the call is resumed.
            commit.entry.effects.extend(cues.current().iter().flat_map(|cue| cue.given.reads.clone()));
        } else if std::mem::replace(&mut self.head, commit.entry.seq) + 1 != commit.entry.seq {
            given.reads = outdated_reads(&commit.entry.effects, commit.view())?;
        }
        commit.entry.given = given.journaled();
        Ok(())
    }

    /// Likewise for a call's last entry, once that has its writes too.
    pub(super) fn note_ending(
        &mut self,
        commit: &mut Commit<'_>,
        outcome: Option<Outcome>,
        is_opaque: bool,
    ) -> Result<()> {
        let unkept = if outcome.is_some() { self.unkept_objects(&commit.writes) } else { Some(Vec::new()) };
        let is_opaque = is_opaque || self.call.is_opaque || unkept.is_none();
        self.note_given(commit, outcome.filter(|outcome| is_opaque || matches!(outcome, Outcome::InDoubt(_))))?;
        for (key, document) in unkept.into_iter().flatten() {
            let digest = Digest::of(&document);
            commit.entry.given["objects"][key] = json!({ "blob": digest });
            commit.keep_blobs([(digest, document)])?;
        }
        Ok(())
    }

    /// The objects of the push that `writes` do not keep, since the replica has judged it by those too. `None` if
    /// they are too large.
    fn unkept_objects(&self, writes: &Writes) -> Option<Vec<(String, Vec<u8>)>> {
        let (mut objects, mut bytes) = (Vec::new(), 0);
        for (key, document) in self.pushed.iter().flat_map(|pushed| pushed.documents(|key| !writes.contains_key(key))) {
            bytes = Some(bytes + key.len() + document.len()).filter(|bytes| *bytes <= MOST_UNKEPT_BYTES)?;
            objects.push((key, document));
        }
        Some(objects)
    }

    /// Whether it is replayed, and has asked for something that was never recorded.
    pub(super) fn lacks_a_recording(&self) -> bool {
        self.environment.cues.get().is_some_and(|cues| cues.lacks_anything())
    }

    /// In a replay, makes the next entry without running the component, if the recording gives its outcome.
    pub(super) fn take_as_given(&mut self, world: &World) -> Result<Option<(Reply, Next)>> {
        let cue = self.environment.cues.get().and_then(|cues| cues.current());
        let given = cue.and_then(|cue| Some((cue.given.outcome.clone()?, cue.status, cue.result.clone())));
        let Some((outcome, status, body)) = given else { return Ok(None) };
        let mut aftermath = Effects::new(world.clone(), CallStart::default(), None).finish();
        let ending = match outcome {
            Outcome::UnderWay => {
                let (effects, blobs) = Default::default();
                self.journal(Checkpoint { status, is_a_write: false, is_opaque: true, effects, blobs })?;
                return Ok(Some(ending::withdrawn()));
            }
            Outcome::Result => Ending::Result(body),
            Outcome::InDoubt(why) => Ending::InDoubt(why),
            Outcome::Failed { message, retryable, wait_ms } => {
                aftermath.retry_after = Duration::from_millis(wait_ms);
                Ending::Failed(ToolError { message, retryable, body })
            }
        };
        aftermath.is_opaque = true;
        self.end(ending, &mut aftermath, world, false)
    }
}
