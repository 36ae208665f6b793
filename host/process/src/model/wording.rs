//! A process as people read it.

use std::fmt;

use super::{Condition, Process, Rule, Scenario};

impl Process {
    /// Drops the prompts, the descriptions and where each part is written, none of which the engine reads.
    pub fn forget_wording(&mut self) {
        for slice in &mut self.slices {
            (slice.prompt, slice.description, slice.written) = Default::default();
            slice.jobs.iter_mut().for_each(|job| job.line = 0);
            slice.scenarios.iter_mut().for_each(|scenario| scenario.line = 0);
            slice.deadline.iter_mut().for_each(|deadline| deadline.line = 0);
        }
    }
}

impl Scenario {
    /// Its conditions, as a person would read them. Empty if it has none.
    pub fn when(&self) -> String {
        self.conditions.iter().map(Condition::to_string).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_words = |rule: &Rule| match rule {
            Rule::Compare(comparison) => comparison.to_string(),
            Rule::Model(statement) => statement.clone(),
        };
        let rules = |rules: &[Rule], joint: &str| rules.iter().map(in_words).collect::<Vec<_>>().join(joint);
        match self {
            Self::Always => out.write_str("always"),
            Self::Expression(expression) => out.write_str(expression.source()),
            Self::AllOf(all) => out.write_str(&rules(all, " and ")),
            Self::AnyOf(any) => out.write_str(&rules(any, " or ")),
        }
    }
}
