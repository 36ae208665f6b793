//! Finds the facts that an expression names, and what it compares them with.

use serde_json::Value;

use super::Expression;
use super::tree::{Node, Operator};
use crate::facts::decimal_to_json;
use crate::reading::{Path, Reading, Test};

/// How many of a calculation's constants are tried as values of its facts.
const NEAR_CONSTANTS: usize = 8;

impl Expression {
    /// `is_a_fact` tells whether a fact hides the name `facts` or `now`.
    pub(crate) fn reading(&self, is_a_condition: bool, is_a_fact: &dyn Fn(&str) -> bool) -> Reading {
        let mut walk = Walk { reading: Reading::default(), is_a_fact, variables: Vec::new(), constants: Vec::new() };
        match is_a_condition {
            true => walk.condition(&self.root, true),
            false => walk.value(&self.root, true),
        }
        walk.reading
    }
}

struct Walk<'a> {
    reading: Reading,
    is_a_fact: &'a dyn Fn(&str) -> bool,
    /// Those of the loops around the node.
    variables: Vec<&'a str>,
    constants: Vec<Value>,
}

impl<'a> Walk<'a> {
    fn condition(&mut self, node: &'a Node, is_certain: bool) {
        if let Some(path) = self.path(node) {
            return self.reading.add(path, Test::Equal(true.into()), is_certain);
        }
        match node {
            Node::Bool(_) => {}
            Node::Not(operand) => self.condition(operand, is_certain),
            Node::And(_) | Node::Or(_) | Node::Conditional(_) => {
                node.children().into_iter().for_each(|part| self.condition(part, false));
            }
            Node::Has(map, field) => match self.path(map) {
                Some(path) => self.presence(path, field, is_certain),
                None => self.calculation(node, is_certain),
            },
            Node::Binary(operator, sides) if self.comparison(*operator, sides, is_certain).is_some() => {}
            _ => self.calculation(node, is_certain),
        }
    }

    fn presence(&mut self, mut path: Path, field: &str, is_certain: bool) {
        let needs_the_fact = is_certain && !path.is_empty();
        path.push(field.to_owned());
        self.reading.add(path, Test::Presence, needs_the_fact);
    }

    /// `None`, with nothing noted, unless it compares a fact with a constant or with another fact.
    fn comparison(&mut self, operator: Operator, [left, right]: &[Node; 2], is_certain: bool) -> Option<()> {
        let is_ordered = match (operator, left, right) {
            (Operator::Equal | Operator::NotEqual, ..) => false,
            (Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual, ..) => true,
            (Operator::In, Node::Text(name), _) => {
                let all_facts = self.path(right).filter(Vec::is_empty)?;
                self.presence(all_facts, name, is_certain);
                return Some(());
            }
            (Operator::In, _, Node::List(items)) if !items.is_empty() => {
                let (path, items) = (self.path(left)?, items.iter().map(constant).collect::<Option<Vec<_>>>()?);
                items.into_iter().for_each(|item| self.reading.add(path.clone(), Test::Equal(item), is_certain));
                return Some(());
            }
            _ => return None,
        };
        let test = if is_ordered { Test::Order } else { Test::Equal };
        match (self.path(left), self.path(right)) {
            (Some(left), Some(right)) => self.reading.relate([left, right], is_ordered, is_certain),
            (Some(path), None) => self.reading.add(path, test(constant(right)?), is_certain),
            (None, Some(path)) => self.reading.add(path, test(constant(left)?), is_certain),
            (None, None) => return None,
        }
        Some(())
    }

    fn calculation(&mut self, node: &'a Node, is_certain: bool) {
        self.reading.is_intricate = true;
        let (first_use, first_constant) = (self.reading.uses.len(), self.constants.len());
        self.parts(node, is_certain);
        let constants = self.constants.split_off(first_constant);
        let used = self.reading.uses[first_use..].iter().filter(|it| matches!(it.test, Test::None));
        for path in used.map(|it| it.path.clone()).collect::<Vec<_>>() {
            for constant in constants.iter().take(NEAR_CONSTANTS) {
                self.reading.add(path.clone(), Test::Near(constant.clone()), false);
            }
        }
    }

    fn value(&mut self, node: &'a Node, is_certain: bool) {
        if let Some(path) = self.path(node) {
            return self.reading.add(path, Test::None, is_certain);
        }
        match (constant(node), node) {
            (Some(value), _) => self.constants.push(value),
            (_, Node::And(_) | Node::Or(_) | Node::Not(_) | Node::Has(..)) => self.condition(node, is_certain),
            (_, Node::Binary(operator, sides)) if self.comparison(*operator, sides, is_certain).is_some() => {}
            _ => self.parts(node, is_certain),
        }
    }

    fn parts(&mut self, node: &'a Node, is_certain: bool) {
        match node {
            Node::Conditional(parts) => {
                self.condition(&parts[0], is_certain);
                parts[1..].iter().for_each(|branch| self.value(branch, false));
            }
            Node::Loop(looping) => {
                self.reading.is_opaque = true;
                self.value(&looping.range, is_certain);
                self.variables.push(&looping.variable);
                node.children().into_iter().skip(1).for_each(|part| self.value(part, false));
                self.variables.pop();
            }
            _ => node.children().into_iter().for_each(|part| self.value(part, is_certain)),
        }
    }

    /// Empty for `facts` itself.
    fn path(&self, node: &Node) -> Option<Path> {
        match node {
            Node::Name(name) if self.variables.contains(&name.as_str()) => None,
            Node::Name(name) if name == "now" && !(self.is_a_fact)(name) => None,
            Node::Name(name) if name == "facts" && !(self.is_a_fact)(name) => Some(Vec::new()),
            Node::Name(name) => Some(vec![name.clone()]),
            Node::Index(operands) => {
                let [map, Node::Text(key)] = &**operands else { return None };
                self.path(map).map(|path| [path, vec![key.clone()]].concat())
            }
            _ => None,
        }
    }
}

fn constant(node: &Node) -> Option<Value> {
    Some(match node {
        Node::Null => Value::Null,
        Node::Bool(truth) => (*truth).into(),
        Node::Int(whole) => (*whole).into(),
        Node::Decimal(number) => decimal_to_json(*number),
        Node::Text(text) => text.as_str().into(),
        Node::Negate(operand) => match **operand {
            Node::Int(whole) => whole.checked_neg()?.into(),
            Node::Decimal(number) => decimal_to_json(-number),
            _ => return None,
        },
        _ => return None,
    })
}
