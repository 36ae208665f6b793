//! Shares the workers among tenants. Each has a lane, and the one with the fewest workers goes next.

use std::collections::{HashMap, HashSet, VecDeque};

use stagehost_store::Key;

const WORKERS_OF_A_TENANT: usize = 32;
/// Beyond these, a tenant gets a worker only if it has none. So busy ones never keep a quiet one waiting.
const SHARED_WORKERS: usize = 64;
const MOST_WORKERS: usize = 192;

pub(super) type Tenant = Option<String>;

#[derive(Default)]
pub(super) struct Lanes {
    /// Only those with a worker, or with an environment that waits for one.
    lanes: HashMap<Tenant, Lane>,
    /// The environments that wait, or are being looked at.
    listed: HashSet<Key>,
    workers: usize,
    turns: u64,
}

#[derive(Default)]
struct Lane {
    workers: usize,
    waiting: VecDeque<Key>,
    /// When it was last served, or else first waited.
    turn: u64,
}

impl Lanes {
    pub(super) fn workers(&self) -> usize {
        self.workers
    }

    /// How many more workers the tenant could have now.
    pub(super) fn room(&self, tenant: &Tenant) -> usize {
        let its_own = self.lanes.get(tenant).map_or(0, |lane| lane.workers);
        let room = WORKERS_OF_A_TENANT.saturating_sub(its_own).min(SHARED_WORKERS.saturating_sub(self.workers));
        room.max(usize::from(its_own == 0 && self.workers < MOST_WORKERS))
    }

    /// Counts one more worker for the tenant, if there is room.
    pub(super) fn admit(&mut self, tenant: &Tenant) -> bool {
        if self.room(tenant) == 0 {
            return false;
        }
        (self.workers, self.turns) = (self.workers + 1, self.turns + 1);
        let lane = self.lanes.entry(tenant.clone()).or_default();
        (lane.workers, lane.turn) = (lane.workers + 1, self.turns);
        true
    }

    pub(super) fn leave(&mut self, tenant: &Tenant) {
        let Some(lane) = self.lanes.get_mut(tenant) else { return };
        (self.workers, lane.workers) = (self.workers - 1, lane.workers - 1);
        if lane.workers == 0 && lane.waiting.is_empty() {
            self.lanes.remove(tenant);
        }
    }

    pub(super) fn enlist(&mut self, key: &Key) {
        if self.listed.insert(key.clone()) {
            let new = || Lane { turn: self.turns, ..Lane::default() };
            self.lanes.entry(key.tenant.clone()).or_insert_with(new).waiting.push_back(key.clone());
        }
    }

    /// The environment to look at next, with a worker counted for it.
    pub(super) fn next(&mut self) -> Option<Key> {
        let waiting = self.lanes.iter().filter(|(_, lane)| !lane.waiting.is_empty());
        let tenant = waiting.min_by_key(|(_, lane)| (lane.workers, lane.turn))?.0.clone();
        self.admit(&tenant).then(|| self.lanes.get_mut(&tenant)?.waiting.pop_front())?
    }

    /// From now on it can be enlisted again.
    pub(super) fn looked_at(&mut self, key: &Key) {
        self.listed.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use stagehost_store::Sort;

    use super::*;

    fn enlist(lanes: &mut Lanes, tenant: &str, environments: usize) {
        (0..environments).for_each(|it| lanes.enlist(&Key::new(Some(tenant), Sort::Environment, &it.to_string())));
    }

    fn served(lanes: &mut Lanes) -> Vec<String> {
        std::iter::from_fn(|| lanes.next()?.tenant).collect()
    }

    #[test]
    fn a_quiet_tenant_is_served_at_once_while_busy_ones_fill_the_shared_workers() {
        let mut lanes = Lanes::default();
        ["a", "b", "c", "d"].iter().for_each(|tenant| enlist(&mut lanes, tenant, 500));
        let busy = served(&mut lanes);
        assert_eq!(busy.len(), SHARED_WORKERS);
        assert_eq!(busy.iter().filter(|tenant| *tenant == "c").count(), SHARED_WORKERS / 4);
        enlist(&mut lanes, "quiet", 2);
        assert_eq!(served(&mut lanes), ["quiet"]);
        ["a", "a"].iter().for_each(|tenant| lanes.leave(&Some(tenant.to_string())));
        assert_eq!(served(&mut lanes), ["quiet"]);
    }

    #[test]
    fn every_environment_is_served_once_however_many_tenants_wait() {
        let mut lanes = Lanes::default();
        for tenant in (0..300).chain(0..300) {
            enlist(&mut lanes, &tenant.to_string(), 3);
        }
        let mut all = Vec::new();
        while let Some(round) = Some(served(&mut lanes)).filter(|round| !round.is_empty()) {
            assert!(round.len() <= MOST_WORKERS);
            round.iter().for_each(|tenant| lanes.leave(&Some(tenant.clone())));
            all.extend(round);
        }
        assert_eq!(
            HashSet::<&String>::from_iter(&all[..300]).len(),
            300,
            "someone had two turns before another's first"
        );
        assert_eq!((all.len(), lanes.workers(), lanes.lanes.len()), (900, 0, 0));
    }
}
