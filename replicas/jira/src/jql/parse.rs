//! JQL's grammar. Each parser takes the spaces that follow what it reads.

use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::Order;
use winnow::combinator::{alt, cut_err, delimited, eof, fail, not, opt, preceded, repeat, separated, terminated};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{any, none_of, take, take_while};
use winnow::{ModalResult, Parser};

use super::syntax::{Condition, Operand, Operator, Query};
use crate::bad_request;

pub const LONGEST: usize = 10_000;
pub const DEEPEST: usize = 32;
const TOO_DEEP: &str = "brackets and NOT nested no more than 32 deep";
const RESERVED: &[&str] = &["and", "or", "not", "in", "is", "empty", "null", "order", "by", "was", "changed"];

/// Its context is what was expected.
type Problem = ContextError<&'static str>;
type Parsed<T> = ModalResult<T, Problem>;

pub fn query(text: &str) -> Result<Query> {
    if text.chars().count() > LONGEST {
        return Err(bad_request(format!("Error in the JQL Query: It is longer than {LONGEST} characters.")));
    }
    let text = text.trim_start_matches('\u{feff}');
    whole.parse(text).map_err(|error| {
        let (before, rest) = text.split_at(error.offset());
        let expected = error.inner().context().next().unwrap_or(&"something else");
        let found = rest.split_whitespace().next().map_or("the end of the query".into(), |word| format!("'{word}'"));
        let (line, last) = (before.split('\n').count(), before.rsplit('\n').next().unwrap_or_default());
        let place = format!("line {line}, character {}", last.chars().count() + 1);
        bad_request(format!("Error in the JQL Query: Expecting {expected} but got {found}. ({place})"))
    })
}

fn whole(input: &mut &str) -> Parsed<Query> {
    spaces(input)?;
    let condition = opt(preceded(not(alt((eof.void(), keyword("order")))), |input: &mut &str| either(input, 0)))
        .parse_next(input)?;
    let direction = alt((keyword("asc").value(Order::Rising), keyword("desc").value(Order::Falling)));
    let keys = separated(1.., (expect("a field name", name), opt(direction)), symbol(","));
    let order: Option<_> = opt(preceded((keyword("order"), expect("'BY'", keyword("by"))), keys)).parse_next(input)?;
    expect(if order.is_some() { "',', 'ASC' or 'DESC'" } else { "either 'OR' or 'AND'" }, eof).parse_next(input)?;
    Ok(Query { condition, order: order.unwrap_or_default() })
}

fn either(input: &mut &str, depth: usize) -> Parsed<Condition> {
    let or = alt((keyword("or"), symbol("||"), symbol("|")));
    separated(1.., |input: &mut &str| both(input, depth), or).map(|parts| join(parts, Condition::Any)).parse_next(input)
}

fn both(input: &mut &str, depth: usize) -> Parsed<Condition> {
    let and = alt((keyword("and"), symbol("&&"), symbol("&")));
    separated(1.., |input: &mut &str| single(input, depth), and)
        .map(|parts| join(parts, Condition::All))
        .parse_next(input)
}

fn join(parts: Vec<Condition>, several: fn(Vec<Condition>) -> Condition) -> Condition {
    <[Condition; 1]>::try_from(parts).map_or_else(several, |[only]| only)
}

fn single(input: &mut &str, depth: usize) -> Parsed<Condition> {
    if depth > DEEPEST {
        return expect(TOO_DEEP, fail).parse_next(input);
    }
    let negated = preceded(alt((keyword("not"), symbol("!"))), |input: &mut &str| single(input, depth + 1));
    let bracketed = delimited(symbol("("), |input: &mut &str| either(input, depth + 1), expect("')'", symbol(")")));
    alt((negated.map(|inner| Condition::Not(Box::new(inner))), bracketed, clause)).parse_next(input)
}

fn clause(input: &mut &str) -> Parsed<Condition> {
    let field = expect("a field name", name).parse_next(input)?;
    let operators = "one of the operators =, !=, <, >, <=, >=, ~, !~, IN, NOT IN, IS and IS NOT";
    let operator = expect(operators, operator).parse_next(input)?;
    let items = separated(1.., expect("a value or a function", value), symbol(","));
    let list = delimited(symbol("("), items, expect("',' or ')'", symbol(")"))).map(Operand::List);
    let operand = expect("a value, a list or a function", alt((list, value))).parse_next(input)?;
    Ok(Condition::Clause { field, operator, operand })
}

fn operator(input: &mut &str) -> Parsed<Operator> {
    let signs = terminated(take_while(1..=2, ['=', '!', '<', '>', '~']), spaces);
    alt((
        signs.verify_map(|signs: &str| Operator::ALL.iter().find(|(_, symbol)| *symbol == signs).map(|(it, _)| *it)),
        keyword("in").value(Operator::In),
        (keyword("not"), keyword("in")).value(Operator::NotIn),
        (keyword("is"), keyword("not")).value(Operator::IsNot),
        keyword("is").value(Operator::Is),
    ))
    .parse_next(input)
}

fn value(input: &mut &str) -> Parsed<Operand> {
    let arguments = delimited(symbol("("), separated(0.., name, symbol(",")), expect("')'", symbol(")")));
    let named = (name, opt(arguments)).map(|(name, arguments)| match arguments {
        Some(arguments) => Operand::Function(name, arguments),
        None => Operand::Text(name),
    });
    alt((alt((keyword("empty"), keyword("null"))).value(Operand::Empty), named)).parse_next(input)
}

fn name(input: &mut &str) -> Parsed<String> {
    let bare = word.verify(|word: &str| !RESERVED.iter().any(|it| it.eq_ignore_ascii_case(word))).map(str::to_owned);
    alt((quoted('"'), quoted('\''), bare)).parse_next(input)
}

fn quoted<'a>(quote: char) -> impl Parser<&'a str, String, ErrMode<Problem>> {
    let code = take(4_usize).verify_map(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
    let escape = alt(('n'.value('\n'), 'r'.value('\r'), 't'.value('\t'), preceded('u', code), any));
    let letters = repeat(0.., alt((preceded('\\', escape), none_of([quote, '\\']))));
    delimited(quote, letters, (expect("a closing quote", quote), spaces))
}

fn word<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let is_part = |letter: char| !letter.is_whitespace() && !"=!<>~(),\"'&|".contains(letter);
    terminated(take_while(1.., is_part), spaces).parse_next(input)
}

fn keyword<'a>(wanted: &'static str) -> impl Parser<&'a str, (), ErrMode<Problem>> {
    word.verify(move |word: &str| word.eq_ignore_ascii_case(wanted)).void()
}

fn symbol<'a>(wanted: &'static str) -> impl Parser<&'a str, (), ErrMode<Problem>> {
    (wanted, spaces).void()
}

fn spaces(input: &mut &str) -> Parsed<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

/// Nothing else can stand here, so a failure ends the parse.
fn expect<'a, T>(
    what: &'static str,
    parser: impl Parser<&'a str, T, ErrMode<Problem>>,
) -> impl Parser<&'a str, T, ErrMode<Problem>> {
    cut_err(parser).context(what)
}
