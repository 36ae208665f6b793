//! What a rule, a formula or a template asks of the facts, in terms that both file formats share.

use serde_json::Value;

/// A fact's name as it was written, and then the keys that lead into its value.
pub(crate) type Path = Vec<String>;

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub uses: Vec<Use>,
    /// It does more than compare facts with constants, so no list of values stands for all that they can be.
    pub is_intricate: bool,
    /// It loops or takes all the facts at once, so it is not tried at all.
    pub is_opaque: bool,
}

#[derive(Debug)]
pub(crate) struct Use {
    pub path: Path,
    pub test: Test,
    /// It is evaluated whatever the other facts are, and is an error if the fact has no value.
    pub is_certain: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Test {
    /// The value is only used.
    None,
    Presence,
    Equal(Value),
    Order(Value),
    /// It is compared with another fact: by order, or else for equality.
    Against(Path, bool),
    /// This constant is in the same calculation, or is looked for in the value.
    Near(Value),
}

impl Reading {
    pub(crate) fn add(&mut self, path: Path, test: Test, is_certain: bool) {
        match path.is_empty() {
            true => self.is_opaque = true,
            false => self.uses.push(Use { path, test, is_certain }),
        }
    }

    pub(crate) fn relate(&mut self, [one, other]: [Path; 2], is_ordered: bool, is_certain: bool) {
        self.is_intricate = true;
        self.add(one.clone(), Test::Against(other.clone(), is_ordered), is_certain);
        self.add(other, Test::Against(one, is_ordered), is_certain);
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.uses.extend(other.uses);
        self.is_intricate |= other.is_intricate;
        self.is_opaque |= other.is_opaque;
        self
    }
}
