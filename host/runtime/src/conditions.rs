//! What an operator can set on an environment: whether it is frozen, whether it reaches outside, its clock and its faults.

mod virtual_time;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_store::{Digest, View};

use crate::services::Faults;
use crate::state::keys;
use crate::{Environment, Error, Result, refuse};

/// Where a virtual clock starts, and the time that seeds see: 2026-01-01.
pub(crate) const EPOCH: i64 = 1_767_225_600_000;
/// The start of the year 9000, which leaves room for any deadline.
pub(crate) const LATEST: i64 = 221_845_392_000_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conditions {
    pub is_frozen: bool,
    /// It has no secrets and no outside access, as a copy has none at first.
    pub is_isolated: bool,
    /// What it was made from.
    pub origin: Option<String>,
    pub clock: Option<VirtualClock>,
    #[serde(skip_serializing_if = "Faults::is_empty")]
    pub faults: Faults,
}

/// Time that moves only when it is advanced, and random bytes that follow from the calls so far.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct VirtualClock {
    pub seed: u64,
    /// Milliseconds since the Unix epoch.
    pub now: i64,
    /// How many calls have written. Reads are not counted, so polling changes no id.
    pub writes: u64,
}

impl Conditions {
    pub(crate) fn of(view: &dyn View) -> Result<Self> {
        Ok(view.json(keys::CONDITIONS)?.unwrap_or_default())
    }

    pub(crate) fn refuse_if_frozen(&self) -> Result<()> {
        match self.is_frozen {
            true => {
                refuse("This environment is frozen: it serves reads and refuses writes until `stagehost env thaw`.")
            }
            false => Ok(()),
        }
    }

    /// Where the random bytes of the call `what` come from.
    pub(crate) fn seed_for(&self, what: impl FnOnce() -> String) -> Result<String> {
        let Some(VirtualClock { seed, writes, .. }) = self.clock else { return crate::new_seed() };
        Ok(Digest::of(format!("{seed}/{writes}/{}", what()).as_bytes()).as_str()[..32].to_owned())
    }
}

impl VirtualClock {
    pub(crate) fn new(seed: u64) -> Self {
        Self { seed, now: EPOCH, writes: 0 }
    }
}

impl Environment {
    pub fn set_frozen(self: &Arc<Self>, operator: &str, is_frozen: bool) -> Result<()> {
        self.amend(operator, if is_frozen { "env-freeze" } else { "env-thaw" }, |it| it.is_frozen = is_frozen)
    }

    pub fn set_connected(self: &Arc<Self>, operator: &str, is_connected: bool) -> Result<()> {
        let tool = if is_connected { "env-connect" } else { "env-disconnect" };
        self.amend(operator, tool, |it| it.is_isolated = !is_connected)
    }

    fn amend(self: &Arc<Self>, operator: &str, tool: &str, change: impl FnOnce(&mut Conditions)) -> Result<()> {
        let actor = crate::connection::actor_name(operator).map_err(Error::Setup)?;
        let mut commit = crate::state::Commit::begin(self, &actor, tool, stagehost_store::Origin::Operator)?;
        change(&mut commit.conditions);
        commit.save_conditions();
        commit.finish(stagehost_store::Status::Ok, json!({ "success": true }))
    }
}
