//! An outcome model's JSON as it is written, in both its forms. Every key is optional and unknown keys are skipped.

mod lenient;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::names;
use lenient::flag;
pub use lenient::{List, Text};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with \"slices\"")]
pub struct Model {
    pub slices: Option<List<Slice>>,
    pub scenario_matching: Text,
    pub external_outcomes: List<Outcome>,
    pub outcome_links: List<Link>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a slice: an object with a \"name\"")]
pub struct Slice {
    pub id: Text,
    pub name: Text,
    pub index: Text,
    pub role: Text,
    #[serde(deserialize_with = "flag")]
    pub hidden: bool,
    pub facts: List<Fact>,
    pub outcomes: List<Outcome>,
    pub scenarios: List<Scenario>,
    pub queries: List<Step>,
    pub interface: Option<Interface>,
    pub automation: Option<Step>,
    pub command: Option<Step>,
    pub external_outcomes: List<Outcome>,
    pub outcome_links: List<Link>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an interface: an object with \"facts\"")]
pub struct Interface {
    pub description: Text,
    pub facts: List<Fact>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a fact: an object with an \"id\" and a \"name\"")]
pub struct Fact {
    pub id: Text,
    pub name: Text,
    pub description: Text,
    pub value_type: Text,
    #[serde(deserialize_with = "flag")]
    pub collection: bool,
    pub options: List<Value>,
    pub default_value: Value,
    #[serde(deserialize_with = "flag")]
    pub default_is_formula: bool,
    pub calculated_value: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an outcome: an object with a \"name\"")]
pub struct Outcome {
    pub id: Text,
    pub name: Text,
    pub facts: List<Fact>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a scenario: an object with \"then\" or \"error\"")]
pub struct Scenario {
    pub id: Text,
    pub given: List<Outcome>,
    pub given_business_rule: Text,
    pub given_business_rules: List<Rule>,
    pub given_business_rule_logic: Text,
    pub when_business_rule: Text,
    pub when_business_rules: List<Rule>,
    pub when_business_rule_logic: Text,
    pub then: List<Outcome>,
    pub error: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a rule: an object with a \"factId\" and an \"operator\"")]
pub struct Rule {
    pub id: Text,
    pub fact_id: Text,
    pub fact_field: Text,
    pub operator: Text,
    pub value: Value,
    pub compare_to_fact_id: Text,
    pub compare_to_fact_field: Text,
    pub evaluation_mode: Text,
    pub llm_prompt: Text,
}

/// A query, a command or an automation. Each may call a tool or instruct a language model.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a query, command or automation: an object")]
pub struct Step {
    pub id: Text,
    pub name: Text,
    pub facts: List<Fact>,
    pub outcomes: List<Outcome>,
    pub mode: Text,
    pub job_link: Option<Job>,
    pub job: Option<Job>,
    pub instruction: Text,
    pub text: Text,
    pub output_facts: List<Fact>,
}

/// A flat job, or a link whose `job` holds the tool.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a job: an object with a \"toolId\"")]
pub struct Job {
    pub job: Option<Box<Job>>,
    pub name: Text,
    pub tool_id: Text,
    pub static_params: Option<Map<String, Value>>,
    pub dynamic_params: List<Value>,
    pub input_mappings: Option<Map<String, Value>>,
    pub output_mappings: Option<Map<String, Value>>,
    pub returned_fact: Option<Fact>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a link: an object with \"type\", \"fromId\" and \"toId\"")]
pub struct Link {
    pub r#type: Text,
    pub from_id: Text,
    pub to_id: Text,
}

/// What serde_json found wrong, without the position that it appends.
pub fn reason(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(reason, _)| reason).to_owned()
}

impl Model {
    pub fn slices(&self) -> &[Slice] {
        self.slices.as_deref().unwrap_or_default()
    }

    pub fn externals(&self) -> impl Iterator<Item = &Outcome> {
        self.external_outcomes.iter().chain(self.slices().iter().flat_map(|slice| slice.external_outcomes.iter()))
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.outcome_links.iter().chain(self.slices().iter().flat_map(|slice| slice.outcome_links.iter()))
    }

    pub fn declared_facts(&self) -> impl Iterator<Item = &Fact> {
        let external = self.externals().flat_map(|outcome| outcome.facts.iter());
        self.slices().iter().flat_map(Slice::declared_facts).chain(external)
    }
}

impl Slice {
    /// The N of `slice-N-`, for the slice at `position` in the file.
    pub fn number(&self, position: usize) -> usize {
        self.index.parse().unwrap_or(position).saturating_add(1)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.queries.iter().chain(&self.command).chain(&self.automation)
    }

    pub fn interface_facts(&self) -> impl Iterator<Item = &Fact> {
        self.interface.iter().flat_map(|interface| interface.facts.iter())
    }

    pub fn command_facts(&self) -> impl Iterator<Item = &Fact> {
        self.command.iter().flat_map(|command| command.facts.iter())
    }

    /// Its `outcomes`, or its command's if it lists none.
    pub fn listed_outcomes(&self) -> &[Outcome] {
        match &self.command {
            Some(command) if self.outcomes.is_empty() => &command.outcomes,
            _ => &self.outcomes,
        }
    }

    /// The outcomes that it lists, then those of its scenarios.
    pub fn own_outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.listed_outcomes().iter().chain(self.scenarios.iter().flat_map(|scenario| scenario.then.iter()))
    }

    /// Every outcome written in it, whoever publishes that.
    pub fn mentioned_outcomes(&self) -> impl Iterator<Item = &Outcome> {
        let given = self.scenarios.iter().flat_map(|scenario| scenario.given.iter());
        self.own_outcomes().chain(given).chain(self.steps().flat_map(|step| step.outcomes.iter()))
    }

    pub fn declared_facts(&self) -> impl Iterator<Item = &Fact> {
        let of_steps = self.steps().flat_map(|step| step.facts.iter().chain(step.output_facts.iter()));
        let of_outcomes = self.mentioned_outcomes().flat_map(|outcome| outcome.facts.iter());
        let returned = self.job_layers().flat_map(|job| &job.returned_fact);
        self.facts.iter().chain(self.interface_facts()).chain(of_steps).chain(of_outcomes).chain(returned)
    }

    pub fn job_layers(&self) -> impl Iterator<Item = &Job> {
        self.steps().flat_map(|step| step.job_link.iter().chain(&step.job)).flat_map(Job::layers)
    }
}

impl Outcome {
    pub fn event(&self) -> String {
        names::kebab(&self.name)
    }
}

impl Step {
    pub fn linked_job(&self) -> Option<&Job> {
        self.job_link.as_ref().filter(|job| job.is_filled())
    }

    pub fn any_job(&self) -> Option<&Job> {
        self.linked_job().or(self.job.as_ref().filter(|job| job.is_filled()))
    }
}

impl Job {
    /// The link and the job in it. A key is read from the first that has it.
    pub fn layers(&self) -> impl Iterator<Item = &Job> {
        std::iter::successors(Some(self), |job| job.job.as_deref())
    }

    fn is_filled(&self) -> bool {
        self.layers().any(|job| job.name.or(&job.tool_id).filled().is_some())
    }
}
