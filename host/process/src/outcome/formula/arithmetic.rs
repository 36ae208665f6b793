//! `+ - * / ( )` over facts and numbers, in exact decimals.
//!
//! A hyphen may be a minus or part of a name, so the longest name that the model declares wins.

use rust_decimal::Decimal;

use crate::Facts;
use crate::facts::parse_number;
use crate::outcome::catalog::Catalog;
use crate::outcome::lookup::{FactPath, text_of};

const MOST_TOKENS: usize = 256;
const DEEPEST_NESTING: usize = 32;
const LONGEST_NAME: usize = 128;

#[derive(Debug, Clone)]
pub enum Term {
    Number(Decimal),
    Fact(FactPath),
    Operation(Box<Term>, Operation, Box<Term>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

enum Token {
    Value(Term),
    Operation(Operation),
    Open,
    Close,
}

type Tokens = std::iter::Peekable<std::vec::IntoIter<Token>>;

/// `None` if the text is not arithmetic.
pub fn parse(text: &str, catalog: &Catalog) -> Result<Option<Term>, String> {
    let Some(tokens) = tokenise(text, catalog).filter(|tokens| is_meant(text, tokens, catalog)) else {
        return Ok(None);
    };
    if tokens.len() > MOST_TOKENS {
        return Err(format!("it has more than {MOST_TOKENS} names, numbers and signs"));
    }
    if nesting(&tokens) > DEEPEST_NESTING {
        return Err(format!("its brackets are more than {DEEPEST_NESTING} deep"));
    }
    let mut tokens = tokens.into_iter().peekable();
    Ok(sum(&mut tokens).filter(|_| tokens.next().is_none()))
}

/// Tells arithmetic from the likes of `2026-01-01`, `24/7` and `tier-1`, which would parse just as well.
fn is_meant(text: &str, tokens: &[Token], catalog: &Catalog) -> bool {
    let facts: Vec<&FactPath> = tokens
        .iter()
        .filter_map(|token| if let Token::Value(Term::Fact(path)) = token { Some(path) } else { None })
        .collect();
    let is_plain = text.contains('*') || [" + ", " - ", " / "].iter().any(|sign| text.contains(sign));
    let is_numeric = |path: &&FactPath| text.contains(&path.fact) && catalog.is_numeric(&path.fact);
    is_plain || !facts.is_empty() && (text.contains(['+', '/', '(']) || facts.iter().all(is_numeric))
}

fn nesting(tokens: &[Token]) -> usize {
    let depths = tokens.iter().scan(0_usize, |depth, token| {
        match token {
            Token::Open => *depth += 1,
            Token::Close => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn tokenise(mut text: &str, catalog: &Catalog) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let (token, rest) = match first {
            '+' => (Token::Operation(Operation::Add), &text[1..]),
            '-' => (Token::Operation(Operation::Subtract), &text[1..]),
            '*' => (Token::Operation(Operation::Multiply), &text[1..]),
            '/' => (Token::Operation(Operation::Divide), &text[1..]),
            '(' => (Token::Open, &text[1..]),
            ')' => (Token::Close, &text[1..]),
            _ => fact(text, catalog).or_else(|| number(text)).map(|(term, rest)| (Token::Value(term), rest))?,
        };
        tokens.push(token);
        text = rest.trim_start();
    }
    Some(tokens)
}

fn number(text: &str) -> Option<(Term, &str)> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len());
    Some((Term::Number(text[..end].parse().ok()?), &text[end..]))
}

fn fact<'t>(text: &'t str, catalog: &Catalog) -> Option<(Term, &'t str)> {
    let text = text.strip_prefix('@').unwrap_or(text);
    let ends = word_ends(text, &['-', ' ']);
    let (name, rest) = ends.into_iter().rev().find_map(|end| Some((catalog.called(&text[..end])?, &text[end..])))?;
    let field = rest.strip_prefix('.').and_then(|path| Some(path.split_at(word_ends(path, &['-', '.']).pop()?)));
    Some(match field {
        Some((field, rest)) => (Term::Fact(FactPath::new(name, Some(field))), rest),
        None => (Term::Fact(FactPath::new(name, None)), rest),
    })
}

/// Where each word ends in the run of words that starts `text`, with one of `joints` between each two.
fn word_ends(text: &str, joints: &[char]) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut start = 0;
    while start < LONGEST_NAME {
        let rest = &text[start..];
        let length = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        if length == 0 {
            break;
        }
        ends.push(start + length);
        if !rest[length..].starts_with(joints) {
            break;
        }
        start += length + 1;
    }
    ends
}

fn sum(tokens: &mut Tokens) -> Option<Term> {
    chain(tokens, [Operation::Add, Operation::Subtract], product)
}

fn product(tokens: &mut Tokens) -> Option<Term> {
    chain(tokens, [Operation::Multiply, Operation::Divide], factor)
}

fn chain(tokens: &mut Tokens, operations: [Operation; 2], operand: fn(&mut Tokens) -> Option<Term>) -> Option<Term> {
    let mut term = operand(tokens)?;
    let is_next = |token: &Token| matches!(token, Token::Operation(operation) if operations.contains(operation));
    while let Some(Token::Operation(operation)) = tokens.next_if(is_next) {
        term = Term::Operation(term.into(), operation, operand(tokens)?.into());
    }
    Some(term)
}

fn factor(tokens: &mut Tokens) -> Option<Term> {
    match tokens.next()? {
        Token::Value(term) => Some(term),
        Token::Operation(Operation::Subtract) => {
            Some(Term::Operation(Term::Number(Decimal::ZERO).into(), Operation::Subtract, factor(tokens)?.into()))
        }
        Token::Open => sum(tokens).filter(|_| matches!(tokens.next(), Some(Token::Close))),
        _ => None,
    }
}

impl Term {
    pub fn evaluate(&self, facts: &Facts) -> Result<Decimal, String> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Fact(path) => {
                let value = path.find(facts).ok_or_else(|| format!("\"{path}\" has no value"))?;
                parse_number(&text_of(value)).map_err(|_| format!("\"{path}\" is not a number"))
            }
            Self::Operation(left, operation, right) => {
                let (first, second) = (left.evaluate(facts)?, right.evaluate(facts)?);
                let result = match operation {
                    Operation::Add => first.checked_add(second),
                    Operation::Subtract => first.checked_sub(second),
                    Operation::Multiply => first.checked_mul(second),
                    Operation::Divide if second.is_zero() => return Err(right.division_by_zero()),
                    Operation::Divide => first.checked_div(second),
                };
                result.ok_or_else(|| "the result has more than 28 digits".into())
            }
        }
    }

    pub fn facts(&self) -> Vec<&FactPath> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Fact(path) => vec![path],
            Self::Operation(left, _, right) => [left.facts(), right.facts()].concat(),
        }
    }

    fn division_by_zero(&self) -> String {
        let names: Vec<String> = self.facts().iter().map(|path| format!("\"{path}\"")).collect();
        let cause = if names.is_empty() { String::new() } else { format!(", because of {}", names.join(" and ")) };
        format!("it divides by zero{cause}")
    }
}
