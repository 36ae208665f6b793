//! Reads a scenario's given rules or when rules into a condition.

use super::slice::SliceReader;
use crate::outcome::comparison::{Comparison, OPERATORS, Operand, orderable};
use crate::outcome::dates::Clock;
use crate::outcome::document::{self, Text};
use crate::outcome::lookup::{FactPath, text_of};
use crate::{Condition, Rule};

type Combine = fn(Vec<Rule>) -> Condition;

const LOGIC: [(&str, Combine); 2] = [("and", Condition::AllOf), ("or", Condition::AnyOf)];
const ASKS_A_MODEL: [(&str, bool); 2] = [("deterministic", false), ("llm", true)];

impl SliceReader<'_, '_> {
    /// `None` if there is no rule. Free text counts only when it stands alone: beside rules it describes them.
    pub(super) fn condition(
        &mut self,
        rules: &[document::Rule],
        logic: &Text,
        free_text: &Text,
        location: &str,
    ) -> Option<Condition> {
        if rules.is_empty() {
            return free_text.filled().map(|text| Condition::AllOf(vec![Rule::Model(text.into())]));
        }
        let combine = self.report.choose("rule logic", logic, &LOGIC).unwrap_or(Condition::AllOf);
        let rules =
            rules.iter().enumerate().filter_map(|(index, rule)| self.rule(rule, &format!("{location}[{index}]")));
        Some(combine(rules.collect()))
    }

    fn rule(&mut self, rule: &document::Rule, location: &str) -> Option<Rule> {
        if self.report.choose("evaluationMode", &rule.evaluation_mode, &ASKS_A_MODEL) != Some(true) {
            return self.comparison(rule, location).map(Rule::Compare);
        }
        if rule.llm_prompt.is_empty() {
            let fix = "Write the statement that the language model is to find true or false.";
            self.report.error(&rule.evaluation_mode, format!("{location} has no \"llmPrompt\"."), fix);
            return None;
        }
        if !rule.fact_id.is_empty() {
            // This brings the fact into scope, so that the model is shown it.
            self.operand_path(&rule.fact_id, &rule.fact_field, location);
        }
        Some(Rule::Model(rule.llm_prompt.to_string()))
    }

    fn comparison(&mut self, rule: &document::Rule, location: &str) -> Option<Comparison> {
        if rule.fact_id.is_empty() || rule.operator.is_empty() {
            let key = if rule.fact_id.is_empty() { "factId" } else { "operator" };
            let at = rule.fact_id.or(&rule.operator).or(&rule.id);
            self.report.error(at, format!("{location} has no \"{key}\"."), "Complete the rule, or remove it.");
            return None;
        }
        let subject = self.operand_path(&rule.fact_id, &rule.fact_field, location);
        let operator = self.report.choose("operator", &rule.operator, &OPERATORS)?;
        let operand = if operator.has_operand() && !rule.compare_to_fact_id.is_empty() {
            Operand::Fact(self.operand_path(&rule.compare_to_fact_id, &rule.compare_to_fact_field, location))
        } else {
            let mut text = text_of(&rule.value).into_owned();
            let clock = Clock::parse(&text);
            if clock.is_none() && Clock::is_mentioned_in(&text) {
                let message = format!("{location} compares with \"{text}\" as plain text.");
                self.report.warn(&rule.operator, message, "Use TODAY() or NOW() alone, or make it an llm rule.");
            } else if clock.is_none() && operator.orders() {
                match orderable(&text) {
                    Ok(value) => text = value,
                    Err(why) => {
                        let message = format!("{location} is never true. {why}");
                        self.report.warn(&rule.operator, message, "Compare with a number or a date.");
                    }
                }
            }
            clock.map_or_else(|| Operand::Text(text), Operand::Clock)
        };
        Some(Comparison { subject, operator, operand })
    }

    fn operand_path(&mut self, id: &Text, field: &Text, location: &str) -> FactPath {
        let fact = self.fact_with_id(id, id, location);
        self.reads.insert(&fact);
        FactPath::new(&fact, field.filled())
    }
}
