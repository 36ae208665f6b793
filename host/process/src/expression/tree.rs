//! A parsed expression, with every function already looked up.

use rust_decimal::Decimal;

use super::functions::Function;
use super::text::Pattern;

#[derive(Debug)]
pub enum Node {
    Null,
    Bool(bool),
    Int(i64),
    Decimal(Decimal),
    Text(String),
    Name(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    /// `a[b]`, and `a.b` as `a["b"]`.
    Index(Box<[Node; 2]>),
    Has(Box<Node>, String),
    Not(Box<Node>),
    Negate(Box<Node>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Conditional(Box<[Node; 3]>),
    Binary(Operator, Box<[Node; 2]>),
    /// `a.f(b)` is kept as `f(a, b)`.
    Call(&'static Function, Vec<Node>),
    /// `matches` with a small literal pattern, which is compiled once.
    Matches(Box<Node>, Pattern),
    Loop(Box<Loop>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

#[derive(Debug)]
pub struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    pub variable: String,
    pub test: Node,
}

#[derive(Debug)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// Gives this for each item that passes the test. `filter` gives the item itself.
    Map(Node),
}

impl Node {
    pub fn children(&self) -> Vec<&Node> {
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Decimal(_) | Self::Text(_) | Self::Name(_) => Vec::new(),
            Self::List(items) | Self::Call(_, items) => items.iter().collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Index(pair) | Self::And(pair) | Self::Or(pair) | Self::Binary(_, pair) => pair.iter().collect(),
            Self::Has(only, _) | Self::Not(only) | Self::Negate(only) | Self::Matches(only, _) => vec![&**only],
            Self::Conditional(parts) => parts.iter().collect(),
            Self::Loop(looping) => match &looping.kind {
                LoopKind::Map(result) => vec![&looping.range, &looping.test, result],
                _ => vec![&looping.range, &looping.test],
            },
        }
    }
}
