//! What a process is, whichever file format it came from.

mod wording;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::expression::{Expression, Template};
use crate::facts::FactSpec;
use crate::names;
use crate::outcome::{Comparison, Formula, MappedJob};

#[derive(Debug)]
pub struct Process {
    pub name: String,
    pub dialect: Dialect,
    pub slices: Vec<Slice>,
    /// Events that the outside may publish, with the facts that each may set.
    pub externals: BTreeMap<String, Vec<FactSpec>>,
}

/// The file format, which decides the few rules in which processes differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `SKILL.md` files: the first matching scenario fires, and a fact that is not the slice's is refused.
    Skill,
    /// An outcome model: every matching scenario fires, and a fact that is not the slice's is ignored.
    OutcomeModel,
    /// An outcome model in its later form, where only the first matching scenario fires.
    LaterOutcomeModel,
}

#[derive(Debug, Default)]
pub struct Slice {
    pub name: String,
    /// Other names that `complete-slice` accepts, such as `slice-1-request-discount`.
    pub aliases: Vec<String>,
    /// The name to offer its tool and prompt under, before that is fitted to what clients accept.
    pub tool_name: String,
    pub description: String,
    pub prompt: String,
    /// Left out of tool and prompt lists.
    pub hidden: bool,
    pub kind: Kind,
    /// Who may complete an interface slice or is shown a view, in lower case. `None` is anyone.
    pub role: Option<String>,
    /// The ways in which the slice can open. An interface slice with none starts a run.
    pub triggers: Vec<Trigger>,
    /// Names of slices whose completers may not complete this one.
    pub not_by: Vec<String>,
    /// What an actor hands in.
    pub facts: Vec<FactSpec>,
    /// The facts that the slice shows and, if it is automated, the only ones that it sees. `None` is all.
    pub scope: Option<Vec<String>>,
    /// Gated tools that its actor may call while it is open. `*` matches any run of characters.
    pub allowed_tools: Vec<String>,
    /// A tool's name or pattern, and the condition that a call to it must meet.
    pub guards: Vec<(String, Expression)>,
    pub jobs: Vec<Job>,
    /// The actor that its jobs run as, in lower case.
    pub run_as: Option<String>,
    /// Never empty, except on a view: a slice that always publishes has one scenario with no condition.
    pub scenarios: Vec<Scenario>,
    pub deadline: Option<Deadline>,
    pub written: Written,
}

/// Where a slice's parts are written. Its scenarios, outcomes, jobs and deadline have lines of the same file.
#[derive(Debug, Default)]
pub struct Written {
    /// Relative to the process's folder.
    pub file: String,
    pub line: usize,
    /// Each event of `given`, with its line.
    pub given: Vec<(String, usize)>,
    pub role: usize,
    pub run_as: usize,
    pub allowed_tools: usize,
    pub guards: usize,
    /// The file of its prompt, in an outcome model.
    pub prompt: Option<String>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Waits for an actor.
    #[default]
    Interface,
    /// Shows facts to an actor, publishes nothing and never blocks.
    View,
    /// Runs in the host.
    Automated,
}

#[derive(Debug, Default)]
pub struct Trigger {
    /// Every item must be met, each by any one of its events.
    pub events: Vec<Vec<String>>,
    /// Must also hold. A rule that needs a model counts as holding here, and is asked on completion.
    pub condition: Condition,
}

#[derive(Debug, Default)]
pub struct Scenario {
    /// Unique within the slice.
    pub id: String,
    /// Events that must all be in the run for the scenario to be considered.
    pub given: Vec<String>,
    /// All must hold. With none, the scenario means "otherwise".
    pub conditions: Vec<Condition>,
    pub then: Vec<Outcome>,
    /// Facts to compute and publish with every event in `then`.
    pub set: Vec<(String, Template)>,
    pub error: Option<String>,
    pub line: usize,
}

#[derive(Debug, Default, Clone)]
pub enum Condition {
    #[default]
    Always,
    Expression(Expression),
    AllOf(Vec<Rule>),
    AnyOf(Vec<Rule>),
}

#[derive(Debug, Clone)]
pub enum Rule {
    Compare(Comparison),
    /// A statement about the facts, which a language model finds true or false.
    Model(String),
}

/// An event that a scenario publishes.
#[derive(Debug, Default)]
pub struct Outcome {
    pub event: String,
    /// The payload, in an outcome model. A `SKILL.md` event carries all that its slice set.
    pub facts: Vec<OutcomeFact>,
}

#[derive(Debug)]
pub struct OutcomeFact {
    pub name: String,
    pub calculated: Option<Formula>,
    /// Used when the fact has no value yet.
    pub default: Option<Formula>,
}

#[derive(Debug)]
pub struct Job {
    pub name: String,
    /// An outcome model's query, whose result is also shown with the slice's prompt.
    pub is_query: bool,
    /// How often a failed call is tried again.
    pub retries: u32,
    pub action: Action,
    pub line: usize,
}

#[derive(Debug)]
pub enum Action {
    Tool {
        tool: String,
        with: Template,
        keep_as: Option<String>,
    },
    Mapped(MappedJob),
    /// Asks a language model for a value for each fact in `outputs`.
    Instruction {
        text: String,
        outputs: Vec<String>,
    },
}

#[derive(Debug)]
pub struct Deadline {
    pub after_ms: i64,
    pub then: String,
    pub line: usize,
}

impl Process {
    /// Finds a slice by its name or an alias, in any letter case.
    pub fn slice(&self, name: &str) -> Option<&Slice> {
        let exact = self.slices.iter().find(|slice| slice.name == name);
        exact.or_else(|| self.slices.iter().find(|slice| slice.is_called(name)))
    }

    /// The slices that publish `event`, from a scenario or a deadline.
    pub fn owners(&self, event: &str) -> impl Iterator<Item = &Slice> {
        self.slices.iter().filter(move |slice| slice.publishes().any(|own| own == event))
    }

    /// Whether `event` is declared external, or is in any `given`.
    pub fn awaits(&self, event: &str) -> bool {
        let mut scenarios = self.slices.iter().flat_map(|slice| &slice.scenarios);
        self.externals.contains_key(event)
            || self.consumers(event).next().is_some()
            || scenarios.any(|scenario| scenario.given.iter().any(|given| given == event))
    }

    /// The slices that `event` helps to open.
    pub fn consumers(&self, event: &str) -> impl Iterator<Item = &Slice> {
        self.slices.iter().filter(move |slice| slice.listens_to().any(|given| given == event))
    }
}

impl Job {
    pub fn tool(&self) -> &str {
        match &self.action {
            Action::Tool { tool, .. } => tool,
            Action::Mapped(mapped) => &mapped.tool,
            Action::Instruction { .. } => crate::engine::MODEL_INSTRUCT,
        }
    }

    /// The facts that it sets.
    pub(crate) fn products(&self) -> Vec<&str> {
        match &self.action {
            Action::Mapped(mapped) => mapped.produces(),
            Action::Instruction { outputs, .. } => outputs.iter().map(String::as_str).collect(),
            Action::Tool { keep_as, .. } => keep_as.as_deref().into_iter().collect(),
        }
    }
}

impl Slice {
    pub fn starts_a_run(&self) -> bool {
        self.kind == Kind::Interface && self.triggers.is_empty()
    }

    pub fn is_called(&self, name: &str) -> bool {
        std::iter::once(&self.name).chain(&self.aliases).any(|own| names::same(own, name))
    }

    /// The events of its scenarios, without that of its deadline.
    pub fn outcomes(&self) -> impl Iterator<Item = &str> {
        self.scenarios.iter().flat_map(|scenario| &scenario.then).map(|outcome| outcome.event.as_str())
    }

    pub fn publishes(&self) -> impl Iterator<Item = &str> {
        self.outcomes().chain(self.deadline.iter().map(|deadline| deadline.then.as_str()))
    }

    pub fn listens_to(&self) -> impl Iterator<Item = &str> {
        self.triggers.iter().flat_map(|trigger| &trigger.events).flatten().map(String::as_str)
    }
}
