//! Turns CEL source into our own tree.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use cel::parser::{ParseErrors, PrattParser};
use rust_decimal::Decimal;

use super::tree::{Loop, LoopKind, Node, Operator};
use super::{functions, scan, text};
use crate::facts::{clip, quote};
use crate::names::did_you_mean;

const LONGEST_SOURCE: usize = 4096;
const MOST_OPERATORS: usize = 512;
const DEEPEST_BRACKETS: u16 = 16;
const DEEPEST_TREE: usize = 64;

const LOOPS: [&str; 6] = ["all", "exists", "exists_one", "existsOne", "filter", "map"];
const HAS_USAGE: &str = "has() takes one field, like has(facts.note).";

pub fn parse(source: &str) -> Result<Node, String> {
    if source.is_empty() {
        return Err("The expression is empty.".into());
    }
    if source.len() > LONGEST_SOURCE {
        return Err(format!("The expression is longer than {LONGEST_SOURCE} bytes."));
    }
    // The parser bounds how brackets nest, but not how operators chain, and it recurses over both.
    if scan::operators(source) > MOST_OPERATORS {
        return Err(format!("The expression has more than {MOST_OPERATORS} operators."));
    }
    let parsed = PrattParser::new().max_recursion_depth(DEEPEST_BRACKETS).parse(source);
    lower(&parsed.map_err(|errors| describe(&errors))?, 0)
}

fn describe(errors: &ParseErrors) -> String {
    if errors.errors.iter().any(|error| error.msg.contains("recursion limit")) {
        return format!("The expression nests brackets more than {DEEPEST_BRACKETS} deep.");
    }
    let Some(error) = errors.errors.first() else { return "Syntax error.".into() };
    if error.msg.contains("has()") {
        return HAS_USAGE.into();
    }
    // What follows "expecting" lists the grammar's tokens, which tell an author nothing.
    let reason = error.msg.trim_start_matches("Syntax error: ").split(" expecting ").next().unwrap_or_default();
    let reason = reason.replace("mismatched input", "unexpected").replace("'<EOF>'", "end");
    format!("Syntax error at column {}: {}.", error.pos.1, clip(&reason, 120))
}

fn lower(expression: &IdedExpr, depth: usize) -> Result<Node, String> {
    if depth > DEEPEST_TREE {
        return Err(format!("The expression chains more than {DEEPEST_TREE} operations."));
    }
    let child = |child| lower(child, depth + 1);
    match &expression.expr {
        Expr::Literal(literal) => lower_literal(literal),
        Expr::Ident(name) => Ok(Node::Name(name.clone())),
        Expr::Select(select) if select.test => Ok(Node::Has(Box::new(child(&select.operand)?), select.field.clone())),
        Expr::Select(select) => Ok(Node::Index(Box::new([child(&select.operand)?, Node::Text(select.field.clone())]))),
        Expr::List(list) => list.elements.iter().map(child).collect::<Result<_, _>>().map(Node::List),
        Expr::Map(map) => {
            map.entries.iter().map(|entry| lower_entry(&entry.expr, depth + 1)).collect::<Result<_, _>>().map(Node::Map)
        }
        Expr::Call(CallExpr { func_name, target, args }) => {
            lower_call(func_name, target.as_deref().into_iter().chain(args).map(child).collect::<Result<_, _>>()?)
        }
        Expr::Comprehension(comprehension) => lower_loop(comprehension, depth + 1),
        Expr::Struct(_) | Expr::Unspecified => Err(no_messages()),
    }
}

fn lower_entry(entry: &EntryExpr, depth: usize) -> Result<(Node, Node), String> {
    match entry {
        EntryExpr::MapEntry(entry) => Ok((lower(&entry.key, depth)?, lower(&entry.value, depth)?)),
        EntryExpr::StructField(_) => Err(no_messages()),
    }
}

fn no_messages() -> String {
    "There are no message types. Write a map, like {\"key\": value}.".into()
}

fn lower_literal(literal: &LiteralValue) -> Result<Node, String> {
    Ok(match literal {
        LiteralValue::Null => Node::Null,
        LiteralValue::Boolean(truth) => Node::Bool(*truth.inner()),
        LiteralValue::Int(whole) => Node::Int(*whole.inner()),
        LiteralValue::UInt(whole) => {
            i64::try_from(*whole.inner()).map_or_else(|_| Node::Decimal((*whole.inner()).into()), Node::Int)
        }
        // A double prints as the shortest text that gives it back, which is what the author wrote.
        LiteralValue::Double(double) => Node::Decimal(
            Decimal::from_str_exact(&double.inner().to_string())
                .map_err(|_| format!("The number {:e} has too many digits.", double.inner()))?,
        ),
        LiteralValue::String(text) => Node::Text(text.inner().to_owned()),
        LiteralValue::Bytes(_) => return Err("There are no bytes. Write text, without the b.".into()),
    })
}

fn lower_call(name: &str, operands: Vec<Node>) -> Result<Node, String> {
    if let Some(operator) = binary_operator(name) {
        return Ok(Node::Binary(operator, exactly(operands)?));
    }
    let only = |operands| exactly(operands).map(|operands: Box<[Node; 1]>| *operands).map(|[node]| Box::new(node));
    match name {
        operators::LOGICAL_AND => exactly(operands).map(Node::And),
        operators::LOGICAL_OR => exactly(operands).map(Node::Or),
        operators::CONDITIONAL => exactly(operands).map(Node::Conditional),
        operators::INDEX => exactly(operands).map(Node::Index),
        operators::LOGICAL_NOT => only(operands).map(Node::Not),
        operators::NEGATE => only(operands).map(Node::Negate),
        // The parser has already expanded every well-formed use of these.
        "has" => Err(HAS_USAGE.into()),
        _ if LOOPS.contains(&name) => Err(format!("Write {name}() like items.{name}(item, item > 0).")),
        _ => lower_function(name, operands),
    }
}

fn exactly<const COUNT: usize>(operands: Vec<Node>) -> Result<Box<[Node; COUNT]>, String> {
    operands.try_into().map_err(|_| "An operator lacks an operand.".into())
}

fn binary_operator(name: &str) -> Option<Operator> {
    Some(match name {
        operators::ADD => Operator::Add,
        operators::SUBSTRACT => Operator::Subtract,
        operators::MULTIPLY => Operator::Multiply,
        operators::DIVIDE => Operator::Divide,
        operators::MODULO => Operator::Remainder,
        operators::EQUALS => Operator::Equal,
        operators::NOT_EQUALS => Operator::NotEqual,
        operators::LESS => Operator::Less,
        operators::LESS_EQUALS => Operator::LessOrEqual,
        operators::GREATER => Operator::Greater,
        operators::GREATER_EQUALS => Operator::GreaterOrEqual,
        operators::IN => Operator::In,
        _ => return None,
    })
}

/// The parser expands `all` and its kin into folds. Run as folds, `map` and `filter` would copy their result
/// for every item, so this reads the loop back from the fold's step.
fn lower_loop(fold: &ComprehensionExpr, depth: usize) -> Result<Node, String> {
    let lower = |expression| lower(expression, depth);
    let collect = |step| match as_call(step) {
        Some((operators::ADD, [_, IdedExpr { expr: Expr::List(added), .. }])) if added.elements.len() == 1 => {
            lower(&added.elements[0]).map(LoopKind::Map)
        }
        Some((operators::ADD, _)) => Ok(LoopKind::ExistsOne),
        _ => Err("This kind of loop is not supported.".into()),
    };
    let (kind, test) = match as_call(&fold.loop_step) {
        Some((operators::LOGICAL_AND, [_, test])) => (LoopKind::All, lower(test)?),
        Some((operators::LOGICAL_OR, [_, test])) => (LoopKind::Exists, lower(test)?),
        Some((operators::CONDITIONAL, [test, step, _])) => (collect(step)?, lower(test)?),
        _ => (collect(&fold.loop_step)?, Node::Bool(true)),
    };
    Ok(Node::Loop(Box::new(Loop { kind, range: lower(&fold.iter_range)?, variable: fold.iter_var.clone(), test })))
}

fn as_call(expression: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let Expr::Call(call) = &expression.expr { Some((&call.func_name, &call.args)) } else { None }
}

fn lower_function(name: &str, mut operands: Vec<Node>) -> Result<Node, String> {
    let Some(function) = functions::all().find(|function| function.name == name) else {
        let known = functions::all().map(|function| function.name).chain(LOOPS).chain(["has"]);
        let hint = match name {
            "len" | "length" | "count" => " Did you mean \"size\"?".into(),
            "lower" | "toLowerCase" => " Did you mean \"lowerAscii\"?".into(),
            "upper" | "toUpperCase" => " Did you mean \"upperAscii\"?".into(),
            _ => did_you_mean(name, known),
        };
        return Err(format!("There is no function {}.{hint}", quote(name)));
    };
    if !function.arity.contains(&operands.len()) {
        return Err(format!("{name}() has the wrong number of arguments. Write it like {}.", function.usage));
    }
    if let ("matches", [_, Node::Text(pattern)]) = (name, &operands[..])
        && let Some(small) = Some(text::compile(pattern)?).filter(text::Pattern::is_small)
    {
        return Ok(Node::Matches(Box::new(operands.swap_remove(0)), small));
    }
    Ok(Node::Call(function, operands))
}
