//! What a tenant may use, and the sums that tell whether it has.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use stagehost_sandbox::OverQuota;
use stagehost_sandbox::grants::{Size, Time};

const MINUTE_MS: f64 = 60_000.0;

/// One that is `None` comes from the policy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    /// Calls and jobs a minute, on all hosts together.
    pub calls: Option<u64>,
    /// Calls and jobs at once, on each host.
    pub concurrency: Option<u64>,
    /// Its components' CPU time a minute, on all hosts together.
    pub cpu: Option<Time>,
    /// Its running components' memory, on each host.
    pub memory: Option<Size>,
    /// Its environments, snapshots and deployments.
    pub storage: Option<Size>,
    /// Environments and snapshots, with `default`.
    pub environments: Option<u64>,
    /// Its admins' changes to tokens, secrets and releases a minute, on each host.
    pub changes: Option<u64>,
}

/// What has been used and not yet added to a [`Tally`] in the store.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Spent {
    pub calls: u64,
    pub refused: u64,
    pub cpu: Duration,
}

/// A tenant's totals, and its recent use, which drains away at the rate of its quotas.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    pub calls: u64,
    pub refused: u64,
    pub cpu_micros: u64,
    recent_calls: f64,
    recent_cpu_seconds: f64,
    /// When those two were last drained.
    at: i64,
}

impl Quotas {
    /// What holds where neither the tenant nor the policy says: enough that no one tenant can take a whole host.
    pub(super) const LAST_RESORT: Self = Self {
        calls: None,
        concurrency: Some(128),
        cpu: None,
        memory: Some(Size(2 << 30)),
        storage: None,
        environments: None,
        changes: Some(300),
    };

    pub fn or(self, other: Self) -> Self {
        Self {
            calls: self.calls.or(other.calls),
            concurrency: self.concurrency.or(other.concurrency),
            cpu: self.cpu.or(other.cpu),
            memory: self.memory.or(other.memory),
            storage: self.storage.or(other.storage),
            environments: self.environments.or(other.environments),
            changes: self.changes.or(other.changes),
        }
    }

    pub(super) fn has_a_rate(&self) -> bool {
        self.calls.is_some() || self.cpu.is_some()
    }
}

impl Spent {
    pub(super) fn add(&mut self, more: Self) {
        *self = Self { calls: self.calls + more.calls, refused: self.refused + more.refused, cpu: self.cpu + more.cpu };
    }
}

impl Tally {
    /// Brings it to the time `now`, and adds `spent`.
    pub(super) fn add(&mut self, spent: Spent, quotas: &Quotas, now: i64) {
        let minutes = (now - self.at).max(0) as f64 / MINUTE_MS;
        let level = |recent: f64, more: f64, quota: Option<f64>| {
            quota.map_or(0.0, |quota| (recent - quota * minutes).max(0.0) + more)
        };
        let cpu_quota = quotas.cpu.map(|quota| quota.0.as_secs_f64());
        self.recent_calls = level(self.recent_calls, spent.calls as f64, quotas.calls.map(|quota| quota as f64));
        self.recent_cpu_seconds = level(self.recent_cpu_seconds, spent.cpu.as_secs_f64(), cpu_quota);
        self.at = self.at.max(now);
        self.calls += spent.calls;
        self.refused += spent.refused;
        self.cpu_micros += spent.cpu.as_micros() as u64;
    }

    /// Refuses one more call, with the time after which both rates have room for it.
    pub(super) fn check(&self, quotas: &Quotas) -> Result<(), OverQuota> {
        let over = |quota: &'static str, amount: String, excess: f64, rate: f64| {
            let retry_after = Duration::try_from_secs_f64(60.0 * excess / rate).unwrap_or(Duration::from_secs(60));
            let message = format!("This tenant has used its quota of {amount} a minute.");
            (excess > 0.0).then_some(OverQuota { quota, message, retry_after })
        };
        let calls = quotas.calls.and_then(|quota| {
            over("calls", format!("{quota} calls"), self.recent_calls + 1.0 - quota as f64, quota as f64)
        });
        let cpu = quotas.cpu.and_then(|quota| {
            let (amount, seconds) = (format!("{} of CPU time", String::from(quota)), quota.0.as_secs_f64());
            over("cpu", amount, self.recent_cpu_seconds - seconds, seconds)
        });
        calls.into_iter().chain(cpu).max_by_key(|over| over.retry_after).map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_of_calls_beats_the_rate_and_the_retry_time_is_enough() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let rate = random.u64(1..500);
            let (quotas, mut tally, mut now) = (Quotas { calls: Some(rate), ..Quotas::default() }, Tally::default(), 0);
            for _ in 0..2_000 {
                now += random.i64(0..50);
                tally.add(Spent::default(), &quotas, now);
                match tally.check(&quotas) {
                    Ok(()) => tally.add(Spent { calls: 1, ..Spent::default() }, &quotas, now),
                    Err(over) => {
                        let mut later = tally;
                        later.add(Spent::default(), &quotas, now + 1 + over.retry_after_seconds() as i64 * 1_000);
                        assert!(later.check(&quotas).is_ok());
                    }
                }
            }
            assert!(tally.calls >= rate && tally.calls as f64 <= rate as f64 * (1.0 + now as f64 / MINUTE_MS) + 0.01);
        }
    }
}
