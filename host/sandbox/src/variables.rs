//! Where the values of variables and secrets come from.

use std::collections::BTreeMap;

/// The host's variables: those of the process, and then those of the project's `.env`.
#[derive(Default, Clone, PartialEq)]
pub struct Variables {
    pub of_project: BTreeMap<String, String>,
    /// Has only the project's.
    pub hides_process: bool,
}

impl Variables {
    /// Adds those that the project does not set itself.
    pub fn fall_back_on(&mut self, others: BTreeMap<String, String>) {
        let is_unset = |name: &String| self.of_project.get(name).is_none_or(|value| value.trim().is_empty());
        let unset: Vec<_> = others.into_iter().filter(|(name, _)| is_unset(name)).collect();
        self.of_project.extend(unset);
    }

    /// A blank variable counts as unset, as in a `.env` that was copied from an example.
    pub fn get(&self, name: &str) -> Option<String> {
        let is_set = |value: &String| !value.trim().is_empty();
        let of_process = std::env::var(name).ok().filter(|_| !self.hides_process);
        of_process.filter(is_set).or_else(|| self.of_project.get(name).cloned().filter(is_set))
    }
}
