//! What a component may ask of the client that calls it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    pub ask: Vec<Question>,
}

impl Client {
    pub(super) fn is_empty(&self) -> bool {
        self.ask.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Question {
    /// For its user.
    Elicitation,
    /// For its model.
    Sampling,
    /// About the folders that it works in.
    Roots,
}

impl Question {
    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }
}
