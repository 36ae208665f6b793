//! Words what the visits to a slice have shown.

use super::Visits;
use crate::check::{Checker, Fault};
use crate::expression::identifier;
use crate::facts::clip;
use crate::{Dialect, Kind};

impl Visits<'_, '_> {
    pub(in crate::check) fn report(self, checker: &mut Checker<'_>) {
        let (slice, ledger, name) = (self.step.slice(), self.step.ledger, &self.step.slice().name);
        let effect = if slice.kind == Kind::Automated { "the run fails" } else { "its actor is refused" };
        for (fact, site) in &self.missing {
            let (fact, spelled) = (ledger.facts[*fact].name, identifier(ledger.facts[*fact].name).collect::<String>());
            let message = format!("A run can get to \"{name}\" with no value for \"{fact}\", and then {effect}.");
            let fix = format!("Set it on every way here, give it a default, or test has(facts.{spelled}) first.");
            let line = checker.line_of((slice, site), &spelled);
            checker.find(Fault::MissingFact, (slice, line), message, &fix);
        }
        for ((one, other), case) in &self.overlaps {
            let (first, second) = (&slice.scenarios[*one], &slice.scenarios[*other]);
            let [one, other] = [first, second].map(|it| match it.conditions.is_empty() {
                true => "the one with no rules".to_owned(),
                false => format!("`{}`", clip(&it.when(), 120)),
            });
            let (facts, line) = (case.in_words(ledger), first.line);
            let message =
                format!("Scenarios of \"{name}\" overlap: when {facts}, both {one} on line {line} and {other} fire.");
            let fix = "Narrow one of the rules, or put \"scenarioMatching\": \"first\" at the top of the model.";
            checker.find(Fault::Overlap, (slice, second.line), message, fix).example = Some(case.facts(ledger));
        }
        let Some(first) = slice.scenarios.iter().find(|it| !it.conditions.is_empty()) else { return };
        // A wrong name or type has been reported, and is why the rules could not be tried.
        if checker.has_found(&[Fault::TypeError, Fault::UnknownFact], slice) && self.gap.is_none() {
            return;
        }
        if let Some(case) = &self.gap {
            let facts = case.in_words(ledger);
            let message =
                format!("The rules of \"{name}\" have a gap: when {facts}, no scenario matches and {effect}.");
            let fix = "Widen a condition, or add a scenario with no condition for all other cases.";
            checker.find(Fault::Gap, (slice, first.line), message, fix).example = Some(case.facts(ledger));
        }
        let has_no_gap = slice.scenarios.iter().any(|it| it.conditions.is_empty());
        let may_overlap = self.step.process.dialect == Dialect::OutcomeModel && slice.scenarios.len() > 1;
        let doubt = self.doubt.or(self.is_cut_short.then_some("have too many cases, so only some were tried"));
        if let Some(why) = doubt.filter(|_| may_overlap || !(has_no_gap || self.gap.is_some())) {
            checker.note((slice, first.line), format!("The rules of \"{name}\" are beyond the analysis: they {why}."));
        }
    }
}
