//! Rules by which replicas fail as real services do. Which calls they hit follows from the seed and the calls so far.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_process::Problem;
use stagehost_process::names::did_you_mean;
use stagehost_sandbox::grants::Time;
use stagehost_store::Digest;
use toml::Spanned;
use wildmatch::WildMatch;

use crate::project::{line_at, parse_toml, read_text};
use crate::{Environment, Error, Result};

const MAX_RULES: usize = 100;
const FIX: &str = "Correct that line; docs/rehearsal.md has the keys.";

/// Part of an environment's conditions, so its encoding is a format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Faults {
    pub seed: u64,
    pub rules: Vec<FaultRule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FaultRule {
    pub fault: Fault,
    /// A pattern for the name of the operation, as under `[gate] tools`.
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// How many of the calls that match are let through first.
    #[serde(default)]
    pub after: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<Time>,
    /// How many calls have matched.
    #[serde(default)]
    pub seen: u64,
    /// And how many of those it has hit.
    #[serde(default)]
    pub hits: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    RateLimit,
    ServerError,
    /// The request has no effect and gets no answer.
    #[serde(alias = "time-out")]
    Timeout,
    /// The request has its effect and gets no answer.
    LostAnswer,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    faults: Vec<Spanned<FaultRule>>,
}

impl Faults {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let missing = || Problem::error(&name, 1, "there is no such file", "Name a file of [[faults]].");
        let text = read_text(Path::new(""), &name).and_then(|text| text.ok_or_else(missing));
        Ok(Self::parse(&name, &text?)?)
    }

    pub(crate) fn parse(name: &str, text: &str) -> Result<Self, Problem> {
        let File { seed, faults } = parse_toml(name, text).map_err(|problem| Problem { fix: FIX.into(), ..problem })?;
        let checked = |(index, rule): (usize, Spanned<FaultRule>)| {
            let too_many = (index >= MAX_RULES).then(|| format!("there are more than {MAX_RULES} rules"));
            match too_many.or_else(|| rule.get_ref().flaw().map(String::from)) {
                Some(flaw) => Err(Problem::error(name, line_at(text.as_bytes(), rule.span().start), flaw, FIX)),
                None => Ok(FaultRule { seen: 0, hits: 0, ..rule.into_inner() }),
            }
        };
        Ok(Self { seed, rules: faults.into_iter().enumerate().map(checked).collect::<Result<_, _>>()? })
    }

    /// For rules that come from no file: with their counts at zero, or what is wrong with one.
    pub fn checked(mut self) -> Result<Self> {
        if self.rules.len() > MAX_RULES {
            return Err(Error::Setup(format!("There are more than {MAX_RULES} rules.")));
        }
        for (rule, number) in self.rules.iter_mut().zip(1..) {
            rule.flaw().map_or(Ok(()), |flaw| Err(Error::Setup(format!("In rule {number}, {flaw}."))))?;
            (rule.seen, rule.hits) = (0, 0);
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(crate) fn concern(&self, actor: &str, tool: &str) -> bool {
        self.rules.iter().any(|rule| rule.matches(actor, tool))
    }

    /// Counts a call, and gives the first rule that hits it. Later rules do not see a call that is hit.
    pub(crate) fn roll(&mut self, actor: &str, tool: &str) -> Option<FaultRule> {
        for (index, rule) in self.rules.iter_mut().enumerate().filter(|(_, rule)| rule.matches(actor, tool)) {
            rule.seen += 1;
            let [a, b, c, d, ..] = Digest::raw(format!("{}/{index}/{}", self.seed, rule.seen).as_bytes());
            let die = f64::from(u32::from_be_bytes([a, b, c, d])) / (f64::from(u32::MAX) + 1.0);
            if rule.seen > rule.after && rule.chance.is_none_or(|chance| die < chance) {
                rule.hits += 1;
                return Some(rule.clone());
            }
        }
        None
    }
}

impl FaultRule {
    /// The status that it answers with, if it answers.
    pub(crate) fn answer(&self) -> Option<u16> {
        match self.fault {
            Fault::RateLimit => Some(429),
            Fault::ServerError => Some(self.status.unwrap_or(503)),
            Fault::Timeout | Fault::LostAnswer => None,
        }
    }

    pub(crate) fn wait(&self) -> Duration {
        let usual = Duration::from_secs((self.fault == Fault::RateLimit).into());
        self.retry_after.map_or(usual, |time| time.0)
    }

    fn matches(&self, actor: &str, tool: &str) -> bool {
        self.times.is_none_or(|times| self.hits < times)
            && self.actor.as_ref().is_none_or(|wanted| wanted.trim().to_lowercase() == actor)
            && self.covers(tool)
    }

    fn covers(&self, tool: &str) -> bool {
        WildMatch::new_case_insensitive(self.tool.trim()).matches(tool)
    }

    fn flaw(&self) -> Option<&'static str> {
        if self.chance.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
            Some("chance is a number from 0 to 1, such as 0.25")
        } else if self.status.is_some_and(|status| self.fault != Fault::ServerError || !(500..600).contains(&status)) {
            Some("status is for a server-error, and is from 500 to 599")
        } else if self.retry_after.is_some() && self.answer().is_none() {
            Some("retry-after is for a rate-limit or a server-error")
        } else if self.tool.len() + self.actor.as_ref().map_or(0, String::len) > 256 {
            Some("tool and actor take more than 256 bytes")
        } else {
            None
        }
    }
}

impl Environment {
    pub fn faults(&self) -> Result<Faults> {
        Ok(self.conditions(&*self.store.read()?)?.faults)
    }

    /// Replaces the rules, and gives a warning for each that names no tool of a replica.
    pub fn set_faults(self: &Arc<Self>, operator: &str, faults: Faults) -> Result<Vec<String>> {
        let deployment = self.deployment(&*self.store.read()?)?;
        let tools = deployment.tools.values().filter(|tool| super::is_a_replica(&tool.component));
        let names: Vec<&str> = tools.map(|tool| tool.name.as_str()).collect();
        let idle = faults.rules.iter().filter(|rule| !names.iter().any(|name| rule.covers(name)));
        let warning = |rule: &FaultRule| {
            let guess = did_you_mean(&rule.tool, names.iter().copied());
            format!(
                "No tool of a replica here matches \"{}\", so it can hit only a route that has no tool.{guess}",
                rule.tool
            )
        };
        let warnings = idle.map(warning).collect();
        self.operate(operator, "env-faults", json!(faults), |commit| {
            commit.conditions.faults = faults;
            commit.save_conditions();
            Ok(warnings)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_hits_only_within_its_bounds_and_about_as_often_as_its_chance() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..50 {
            let (after, times, chance) = (random.u64(0..20), random.u64(0..600), f64::from(random.u8(0..=10)) / 10.0);
            let text = format!(
                "seed = {}\n[[faults]]\ntool = 'A*'\nfault = 'timeout'\nafter = {after}\ntimes = {times}\nchance = {chance}",
                random.u32(..)
            );
            let hits = || {
                let mut faults = Faults::parse("faults.toml", &text).unwrap();
                assert_eq!(faults.roll("qa", "b"), None);
                Vec::from_iter((0..after + 400).filter(|_| faults.roll("qa", "ab").is_some()))
            };
            let found = hits();
            assert_eq!(found, hits());
            assert!(found.len() as u64 <= times && found.iter().all(|call| *call >= after), "{text}");
            assert!((found.len() as f64 - (400.0 * chance).min(times as f64)).abs() <= 40.0, "{text}");
        }
    }
}
