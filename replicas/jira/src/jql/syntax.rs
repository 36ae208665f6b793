//! A query as it was written.

use stagehost_replica_kit::records::Order;

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub condition: Option<Condition>,
    pub order: Vec<(String, Option<Order>)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Clause { field: String, operator: Operator, operand: Operand },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Empty,
    Text(String),
    Function(String, Vec<String>),
    List(Vec<Operand>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtLeast,
    Greater,
    AtMost,
    Like,
    NotLike,
    In,
    NotIn,
    Is,
    IsNot,
}

impl Operator {
    /// Each is beside its opposite.
    pub const ALL: [(Self, &str); 12] = [
        (Self::Equal, "="),
        (Self::NotEqual, "!="),
        (Self::Less, "<"),
        (Self::AtLeast, ">="),
        (Self::Greater, ">"),
        (Self::AtMost, "<="),
        (Self::Like, "~"),
        (Self::NotLike, "!~"),
        (Self::In, "in"),
        (Self::NotIn, "not in"),
        (Self::Is, "is"),
        (Self::IsNot, "is not"),
    ];

    pub fn symbol(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1].0
    }

    pub fn is_negative(self) -> bool {
        matches!(self, Self::NotEqual | Self::NotLike | Self::NotIn | Self::IsNot)
    }

    pub fn is_an_inequality(self) -> bool {
        matches!(self, Self::Less | Self::AtLeast | Self::Greater | Self::AtMost)
    }

    /// For one that compares.
    pub fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Less => left < right,
            Self::AtLeast => left >= right,
            Self::Greater => left > right,
            Self::AtMost => left <= right,
            equality => (left == right) != equality.is_negative(),
        }
    }
}
