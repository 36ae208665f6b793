//! Finds type errors without any run's facts, by giving each operator a sample of the kinds that it will get.

use jiff::Timestamp;
use serde_json::Value;

use super::budget::Budget;
use super::tree::{Node, Operator};
use super::value::{Datum, Evaluated, Map};
use super::{Expression, operators};
use crate::Facts;
use crate::facts::quote;

impl Expression {
    /// `samples` has a value of the right kind for each fact whose kind is known.
    pub(crate) fn type_errors(&self, samples: &Facts, is_a_condition: bool) -> Vec<String> {
        let mut trial = Trial::new(samples);
        match is_a_condition {
            true => trial.test(&self.root),
            false => drop(trial.sample(&self.root)),
        }
        trial.errors
    }

    pub(super) fn sample(&self, samples: &Facts) -> Option<Value> {
        Trial::new(samples).sample(&self.root)?.to_json(&Budget::new()).ok()
    }
}

struct Trial<'a> {
    samples: &'a Facts,
    budget: Budget,
    variables: Vec<&'a str>,
    errors: Vec<String>,
}

impl<'a> Trial<'a> {
    fn new(samples: &'a Facts) -> Self {
        Self { samples, budget: Budget::new(), variables: Vec::new(), errors: Vec::new() }
    }

    fn test(&mut self, node: &'a Node) {
        if let Some(other) = self.sample(node).filter(|it| !matches!(it, Datum::Bool(_))) {
            self.errors.push(format!("It needs true or false, but gets {}.", other.kind()));
        }
    }

    /// `None` where the kind is not known.
    fn sample(&mut self, node: &'a Node) -> Option<Datum<'a>> {
        match node {
            Node::Null => None,
            Node::Bool(truth) => Some(Datum::Bool(*truth)),
            Node::Int(whole) => Some(Datum::Int(*whole)),
            Node::Decimal(number) => Some(Datum::Decimal(*number)),
            Node::Text(text) => Some(Datum::borrowed(text)),
            Node::Name(name) if self.variables.contains(&name.as_str()) => None,
            Node::Name(name) => self.fact(name).or((name == "now").then_some(Datum::Timestamp(Timestamp::UNIX_EPOCH))),
            Node::Not(_) | Node::And(_) | Node::Or(_) => {
                node.children().into_iter().for_each(|part| self.test(part));
                Some(Datum::Bool(true))
            }
            Node::Conditional(parts) => {
                self.test(&parts[0]);
                parts[1..].iter().for_each(|branch| drop(self.sample(branch)));
                None
            }
            Node::Index(operands) => self.field(operands),
            Node::Negate(operand) => self.sample(operand).and_then(|value| self.result(operators::negate(&value))),
            Node::Binary(operator, sides) => {
                let (left, right) = (self.sample(&sides[0]), self.sample(&sides[1]));
                self.operation(*operator, &left?, &right?)
            }
            Node::Call(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.sample(operand)).collect();
                let result = function.call(&operands.into_iter().collect::<Option<Vec<_>>>()?, &self.budget);
                self.result(result)
            }
            Node::Matches(subject, _) => {
                let other = self.sample(subject).filter(|it| !matches!(it, Datum::Text(_)));
                self.errors.extend(other.map(|other| format!("matches() takes text, not {}.", other.kind())));
                Some(Datum::Bool(true))
            }
            Node::Loop(looping) => {
                let other = self.sample(&looping.range).filter(|it| !matches!(it, Datum::List(_) | Datum::Map(_)));
                self.errors
                    .extend(other.map(|it| format!("Only a list or a map can be looped over, not {}.", it.kind())));
                self.variables.push(&looping.variable);
                node.children().into_iter().skip(1).for_each(|part| drop(self.sample(part)));
                self.variables.pop();
                None
            }
            Node::List(_) | Node::Map(_) | Node::Has(..) => {
                node.children().into_iter().for_each(|part| drop(self.sample(part)));
                matches!(node, Node::List(_)).then(|| Datum::list(Vec::new()))
            }
        }
    }

    fn fact(&self, name: &str) -> Option<Datum<'a>> {
        Map::Facts(self.samples).get(&Datum::borrowed(name), &self.budget).ok()?.filter(is_known)
    }

    fn field(&mut self, operands: &'a [Node; 2]) -> Option<Datum<'a>> {
        if let [Node::Name(all), Node::Text(name)] = operands
            && all == "facts"
            && self.fact(all).is_none()
        {
            return self.fact(name);
        }
        let (container, key) = (self.sample(&operands[0]), self.sample(&operands[1]));
        match (container?, &operands[1]) {
            (Datum::Map(map), Node::Text(_)) => map.get(&key?, &self.budget).ok()?.filter(is_known),
            (Datum::Map(_) | Datum::List(_), _) => None,
            (other, key) => {
                let key = if let Node::Text(key) = key { quote(key) } else { "an item".to_owned() };
                self.errors.push(format!("Cannot read {key} from {}.", other.kind()));
                None
            }
        }
    }

    fn operation(&mut self, operator: Operator, left: &Datum<'a>, right: &Datum<'a>) -> Option<Datum<'a>> {
        let are_alike = left.kind() == right.kind() || left.number().and(right.number()).is_some();
        if matches!(operator, Operator::Equal | Operator::NotEqual) && !are_alike {
            self.errors.push(format!("It compares {} with {}, and those are never equal.", left.kind(), right.kind()));
        }
        let result = operators::apply(operator, left, right, &self.budget);
        self.result(result)
    }

    /// An error that is about a sample's value, such as a division by zero, says nothing of real values.
    fn result(&mut self, result: Evaluated<'a>) -> Option<Datum<'a>> {
        const ABOUT_KINDS: [&str; 5] =
            ["Cannot compare", "Cannot work out", "Cannot negate", "() cannot take", "\"in\" looks in"];
        let is_about_kinds = |error: &&String| ABOUT_KINDS.iter().any(|words| error.contains(words));
        self.errors.extend(result.as_ref().err().filter(is_about_kinds).cloned());
        result.ok()
    }
}

fn is_known(sample: &Datum<'_>) -> bool {
    !matches!(sample, Datum::Null)
}
