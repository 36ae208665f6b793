//! Sets of facts to put to a slice's rules.

use serde_json::Value;

use super::ledger::Ledger;
use crate::Facts;
use crate::facts::quote_value;

/// How many conditions one pass over a process may evaluate, and how many cases it puts to a slice at a time.
pub(super) const MOST_EVALUATIONS: usize = 400_000;
pub(super) const MOST_CASES: usize = 4_096;

/// Facts by their place in the ledger, each with its value or with none.
#[derive(Clone, Default)]
pub(super) struct Case(pub Vec<(usize, Option<Value>)>);

/// For each fact, what it may be.
pub(super) type Choices = Vec<(usize, Vec<Option<Value>>)>;

impl Case {
    /// Every way to choose, or `most` of them. The flag says whether they are all.
    pub(super) fn all(choices: &Choices, most: usize) -> (impl Iterator<Item = Self>, bool) {
        let (picks, is_all) = combinations(choices.iter().map(|(_, values)| values.len()).collect(), most);
        let case = move |pick: Vec<usize>| {
            Self(choices.iter().zip(pick).map(|((fact, values), at)| (*fact, values[at].clone())).collect())
        };
        (picks.map(case), is_all)
    }

    pub(super) fn facts(&self, ledger: &Ledger<'_>) -> Facts {
        self.0.iter().filter_map(|(fact, value)| Some((ledger.facts[*fact].name.to_owned(), value.clone()?))).collect()
    }

    pub(super) fn only(&self, is_wanted: impl Fn(usize) -> bool) -> Self {
        Self(self.0.iter().filter(|(fact, _)| is_wanted(*fact)).cloned().collect())
    }

    /// As in `order-value is 0 and note is left out`.
    pub(super) fn in_words(&self, ledger: &Ledger<'_>) -> String {
        let one = |(fact, value): &(usize, Option<Value>)| {
            format!("{} is {}", ledger.facts[*fact].name, value.as_ref().map_or("left out".into(), quote_value))
        };
        match self.0.is_empty() {
            true => "it opens".into(),
            false => self.0.iter().map(one).collect::<Vec<_>>().join(" and "),
        }
    }
}

/// Every way to pick one item from lists of these sizes, or `most` that are spread among them. The flag says which.
pub(super) fn combinations(sizes: Vec<usize>, most: usize) -> (impl Iterator<Item = Vec<usize>>, bool) {
    let count = sizes.iter().fold(1_usize, |count, size| count.saturating_mul(*size));
    let is_all = count <= most;
    let pick = move |number: usize| {
        let mut rest = number as u64;
        let next = |size: &usize| {
            let digit = if is_all { rest } else { rest >> 33 } % *size as u64;
            // Knuth's linear congruential generator, so that a report is the same every time.
            let scattered = rest.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            rest = if is_all { rest / *size as u64 } else { scattered };
            digit as usize
        };
        std::iter::once(&1).chain(&sizes).map(next).skip(1).collect()
    };
    ((0..count.min(most)).map(pick), is_all)
}
