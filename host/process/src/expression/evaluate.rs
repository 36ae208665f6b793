//! Walks the tree of an expression.

use jiff::Timestamp;

use super::budget::Budget;
use super::tree::{Loop, LoopKind, Node};
use super::value::{Datum, Evaluated, List, Map, find_entry, identifier};
use super::{Scope, operators, text};
use crate::facts::quote;
use crate::names::did_you_mean;

/// Finding a near name is slow, and a loop may absorb the error again and again.
const STEPS_A_SUGGESTION: usize = 100;
/// Begins what an error tells the author of the expression.
const IF_OPTIONAL: &str = " If it is optional,";

pub fn evaluate<'a>(root: &'a Node, scope: Scope<'a>, budget: &Budget) -> Evaluated<'a> {
    Evaluator { scope, budget, variables: Vec::new() }.evaluate(root)
}

/// An error as it is for someone who cannot change the expression.
pub fn without_advice(error: &str) -> &str {
    error.rsplit_once(IF_OPTIONAL).map_or(error, |(cause, _)| cause)
}

struct Evaluator<'a, 'b> {
    scope: Scope<'a>,
    budget: &'b Budget,
    /// The variables of the loops that are under way, innermost last.
    variables: Vec<(&'a str, Datum<'a>)>,
}

impl<'a> Evaluator<'a, '_> {
    fn evaluate(&mut self, node: &'a Node) -> Evaluated<'a> {
        self.budget.spend(1)?;
        match node {
            Node::Null => Ok(Datum::Null),
            Node::Bool(truth) => Ok(Datum::Bool(*truth)),
            Node::Int(whole) => Ok(Datum::Int(*whole)),
            Node::Decimal(number) => Ok(Datum::Decimal(*number)),
            Node::Text(text) => Ok(Datum::borrowed(text)),
            Node::Name(name) => self.look_up(name),
            Node::List(items) => self.each(items).map(Datum::list),
            Node::Map(entries) => self.build_map(entries),
            Node::Index(operands) => self.index(operands),
            Node::Has(map, field) => match self.evaluate(map)? {
                Datum::Map(map) => Ok(Datum::Bool(map.get(&Datum::borrowed(field), self.budget)?.is_some())),
                other => Err(format!("has() looks for {} in a map, but this is {}.", quote(field), other.kind())),
            },
            Node::Not(operand) => self.test(operand).map(|truth| Datum::Bool(!truth)),
            Node::Negate(operand) => operators::negate(&self.evaluate(operand)?),
            Node::And(operands) => self.decide(false, operands.iter(), Self::test),
            Node::Or(operands) => self.decide(true, operands.iter(), Self::test),
            Node::Conditional(operands) => {
                let [condition, if_true, if_false] = &**operands;
                let branch = if self.test(condition)? { if_true } else { if_false };
                self.evaluate(branch)
            }
            Node::Binary(operator, operands) => {
                operators::apply(*operator, &self.evaluate(&operands[0])?, &self.evaluate(&operands[1])?, self.budget)
            }
            Node::Call(function, operands) => function.call(&self.each(operands)?, self.budget),
            Node::Matches(subject, regex) => match self.evaluate(subject)? {
                Datum::Text(subject) => text::search(regex, &subject, self.budget),
                other => Err(format!("matches() takes text, not {}.", other.kind())),
            },
            Node::Loop(looping) => self.run_loop(looping),
        }
    }

    fn each(&mut self, nodes: &'a [Node]) -> Result<Vec<Datum<'a>>, String> {
        nodes.iter().map(|node| self.evaluate(node)).collect()
    }

    fn test(&mut self, node: &'a Node) -> Result<bool, String> {
        match self.evaluate(node)? {
            Datum::Bool(truth) => Ok(truth),
            other => Err(format!("Expected true or false, but found {}.", other.kind())),
        }
    }

    /// One `decisive` answer settles the result, whatever errors the other cases give.
    fn decide<Case>(
        &mut self,
        decisive: bool,
        cases: impl Iterator<Item = Case>,
        test: impl Fn(&mut Self, Case) -> Result<bool, String>,
    ) -> Evaluated<'a> {
        let mut first_error = None;
        for case in cases {
            self.budget.spend(1)?;
            match test(self, case) {
                Ok(truth) if truth == decisive => return Ok(Datum::Bool(decisive)),
                Ok(_) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(Datum::Bool(!decisive)), Err)
    }

    fn look_up(&self, name: &str) -> Evaluated<'a> {
        if let Some((_, value)) = self.variables.iter().rfind(|(own, _)| *own == name) {
            return Ok(value.clone());
        }
        // An actor chooses facts, so no fact may stand in for the arguments that a guard judges.
        if let ("args", Some(args)) = (name, self.scope.args) {
            return Datum::from_json(args);
        }
        let facts = Map::Facts(self.scope.facts);
        match (facts.get(&Datum::borrowed(name), self.budget)?, name) {
            (Some(value), _) => Ok(value),
            (None, "facts") => Ok(Datum::Map(facts)),
            (None, "now") => Timestamp::from_millisecond(self.scope.now)
                .map(Datum::Timestamp)
                .map_err(|_| "The clock is out of range.".into()),
            (None, "args") => Err("\"args\" has a value only in a guard.".into()),
            (None, _) => Err(self.missing_fact(name)?),
        }
    }

    fn missing_fact(&self, name: &str) -> Result<String, String> {
        self.budget.spend(STEPS_A_SUGGESTION * self.scope.facts.len().min(1000))?;
        let known: Vec<String> = self.scope.facts.keys().map(|own| identifier(own).collect()).collect();
        // `order-value` reads as a subtraction, whose left side is the start of a real name.
        let hyphenated = self.scope.facts.keys().position(|own| own.split_once('-').is_some_and(|own| own.0 == name));
        let hint = match hyphenated {
            Some(index) => format!(" Did you mean {}?", quote(&known[index])),
            None => did_you_mean(name, known.iter().map(String::as_str)),
        };
        let field: String = identifier(name).take(80).collect();
        Ok(format!("The fact {} has no value.{hint}{IF_OPTIONAL} test has(facts.{field}) first.", quote(name)))
    }

    fn build_map(&mut self, nodes: &'a [(Node, Node)]) -> Evaluated<'a> {
        let mut entries = Vec::with_capacity(nodes.len());
        for (key, value) in nodes {
            let key = self.evaluate(key)?;
            if !matches!(key, Datum::Text(_) | Datum::Int(_) | Datum::Bool(_)) {
                return Err(format!("A map's key cannot be {}.", key.kind()));
            }
            if find_entry(&entries, &key, self.budget)?.is_some() {
                return Err(format!("The map has the key {} twice.", quote(&key.to_text(self.budget)?)));
            }
            entries.push((key, self.evaluate(value)?));
        }
        Ok(Datum::Map(Map::Built(entries.into())))
    }

    fn index(&mut self, [container, key]: &'a [Node; 2]) -> Evaluated<'a> {
        let (container, key) = (self.evaluate(container)?, self.evaluate(key)?);
        let found = match (&container, key.number().map(Datum::narrowed)) {
            (Datum::Map(map), _) => map.get(&key, self.budget)?,
            (Datum::List(list), Some(Datum::Int(index))) => {
                let item = usize::try_from(index).ok().and_then(|index| list.get(index));
                return item.unwrap_or_else(|| Err(format!("A list of {} has no item {index}.", list.len())));
            }
            _ => None,
        };
        if let Some(value) = found {
            return Ok(value);
        }
        let key = key.to_text(self.budget)?;
        Err(match container {
            Datum::Map(Map::Facts(_)) => self.missing_fact(&key)?,
            Datum::Map(_) => format!("There is no field {}.{IF_OPTIONAL} test it with has() first.", quote(&key)),
            other => format!("Cannot read {} from {}.", quote(&key), other.kind()),
        })
    }

    fn run_loop(&mut self, looping: &'a Loop) -> Evaluated<'a> {
        let range = match self.evaluate(&looping.range)? {
            Datum::List(list) => list,
            Datum::Map(map) => List::Built(map.keys(self.budget)?.into()),
            other => return Err(format!("Only a list or a map can be looped over, not {}.", other.kind())),
        };
        let passes = |this: &mut Self, item: Evaluated<'a>| this.with(looping, item?, |this| this.test(&looping.test));
        if let LoopKind::All | LoopKind::Exists = looping.kind {
            return self.decide(matches!(looping.kind, LoopKind::Exists), range.items(), passes);
        }
        let mut kept = Vec::new();
        for item in range.items() {
            if passes(self, item.clone())? {
                kept.push(match &looping.kind {
                    LoopKind::Map(result) => self.with(looping, item?, |this| this.evaluate(result))?,
                    _ => item?,
                });
            }
        }
        Ok(if let LoopKind::ExistsOne = looping.kind { Datum::Bool(kept.len() == 1) } else { Datum::list(kept) })
    }

    fn with<T>(&mut self, looping: &'a Loop, item: Datum<'a>, body: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.push((&looping.variable, item));
        let result = body(self);
        self.variables.pop();
        result
    }
}
