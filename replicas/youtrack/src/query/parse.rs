//! The grammar of a search query. Each parser takes the spaces that follow what it reads.

use stagehost_replica_kit::Result;
use winnow::combinator::{alt, cut_err, delimited, not, opt, preceded, repeat, separated, terminated};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{one_of, take, take_till, take_while};
use winnow::{ModalResult, Parser};

use super::invalid;

const LONGEST: usize = 10_000;
const DEEPEST: usize = 16;
/// The attributes whose names have a space. Any other is one word, or is in braces.
const PHRASES: [&str; 14] = [
    "sort by",
    "order by",
    "issue id",
    "assigned to",
    "created by",
    "reported by",
    "resolved date",
    "tagged as",
    "relates to",
    "is required for",
    "depends on",
    "is duplicated by",
    "parent for",
    "subtask of",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Any(Vec<Node>),
    All(Vec<Node>),
    /// What stands side by side, with no `and` or `or`.
    Term(Vec<Item>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Group(Node),
    Text {
        words: String,
        is_phrase: bool,
        is_excluded: bool,
    },
    /// `#value` or `-value`.
    Single(Value),
    Filter(String, Vec<Value>),
    /// Each attribute, and whether it is `asc`, if that is said.
    Sort(Vec<(String, Option<bool>)>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Value {
    pub text: String,
    /// The end of a range.
    pub to: Option<String>,
    pub is_excluded: bool,
}

pub fn query(text: &str) -> Result<Node> {
    if text.len() > LONGEST {
        return Err(invalid(format!("The query is longer than {LONGEST} bytes.")));
    }
    let text = text.trim_start_matches('\u{feff}').trim();
    (|input: &mut &str| any(input, 0)).parse(text).map_err(|error| {
        let rest: String = text[error.offset()..].chars().take(20).collect();
        let place = if rest.is_empty() { "its end".to_owned() } else { format!("\"{rest}\"") };
        invalid(format!(
            "The query cannot be read at {place}. Close each quote, brace and bracket, give each attribute a value, \
             and nest at most {DEEPEST} deep."
        ))
    })
}

fn any(input: &mut &str, depth: usize) -> ModalResult<Node> {
    let term = |input: &mut &str| repeat(0.., |input: &mut &str| item(input, depth)).map(Node::Term).parse_next(input);
    let all = separated(1.., term, keyword("and")).map(Node::All);
    separated(1.., all, keyword("or")).map(Node::Any).parse_next(input)
}

fn item(input: &mut &str, depth: usize) -> ModalResult<Item> {
    not(alt((keyword("and"), keyword("or")))).parse_next(input)?;
    let inner = terminated(|input: &mut &str| any(input, depth + 1), symbol(')'));
    let group = preceded(symbol('(').verify(|()| depth < DEEPEST), cut_err(inner));
    let quoted = (opt('-'), preceded('"', cut_err(terminated(take_till(0.., '"'), symbol('"')))));
    let single = |(mark, text)| Item::Single(Value { text, to: None, is_excluded: mark == '-' });
    alt((
        group.map(Item::Group),
        quoted.map(|(minus, words): (_, &str)| Item::Text {
            words: words.into(),
            is_phrase: true,
            is_excluded: minus.is_some(),
        }),
        (one_of(['#', '-']), cut_err(name)).map(single),
        filter,
        name.map(|words| Item::Text { words, is_phrase: false, is_excluded: false }),
        // Between words it is only punctuation.
        symbol(',').value(Item::Text { words: String::new(), is_phrase: false, is_excluded: false }),
    ))
    .parse_next(input)
}

fn filter(input: &mut &str) -> ModalResult<Item> {
    let attribute = terminated(attribute, symbol(':')).parse_next(input)?;
    if attribute == "sort by" || attribute == "order by" {
        let direction = alt((keyword("asc").value(true), keyword("desc").value(false)));
        return cut_err(separated(1.., (self::attribute, opt(direction)), symbol(',')))
            .map(Item::Sort)
            .parse_next(input);
    }
    let value = (opt('-'), name, opt(preceded(("..", spaces), cut_err(name))));
    let value = value.map(|(minus, text, to)| Value { text, to, is_excluded: minus.is_some() });
    cut_err(separated(1.., value, symbol(','))).map(|values| Item::Filter(attribute.clone(), values)).parse_next(input)
}

/// In lower case.
fn attribute(input: &mut &str) -> ModalResult<String> {
    match PHRASES.into_iter().find(|phrase| keyword(phrase).parse_next(&mut &**input).is_ok()) {
        Some(phrase) => keyword(phrase).value(phrase.to_owned()).parse_next(input),
        None => name.map(|name| name.to_lowercase()).parse_next(input),
    }
}

/// A word, or anything in braces.
fn name(input: &mut &str) -> ModalResult<String> {
    let braced = delimited('{', cut_err(take_till(0.., '}')), cut_err('}'));
    let word = repeat(1.., preceded(not(".."), one_of(is_of_a_word))).map(|()| ()).take();
    terminated(alt((braced, word)), spaces).map(|text: &str| text.trim().to_owned()).parse_next(input)
}

fn is_of_a_word(letter: char) -> bool {
    !letter.is_whitespace() && !"(){}\",:".contains(letter)
}

fn keyword<'a>(word: &'static str) -> impl Parser<&'a str, (), ErrMode<ContextError>> {
    (take(word.len()).verify(|text: &str| text.eq_ignore_ascii_case(word)), not(one_of(is_of_a_word)), spaces).void()
}

fn symbol<'a>(mark: char) -> impl Parser<&'a str, (), ErrMode<ContextError>> {
    (mark, spaces).void()
}

pub fn spaces(input: &mut &str) -> ModalResult<()> {
    take_while(0.., |letter: char| letter.is_whitespace()).void().parse_next(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_read_or_refused_and_spaces_and_brackets_change_nothing() {
        const PIECES: [&str; 18] = [
            "State:",
            "sort by:",
            "for:",
            "{In Progress}",
            "-x",
            "#Bug",
            "\"a b\"",
            "\"",
            "(",
            ")",
            "and",
            "OR",
            ",",
            "..",
            "ü",
            "me",
            "desc",
            "{",
        ];
        let (mut random, mut read) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..5_000 {
            let pieces = Vec::from_iter((0..random.usize(..7)).filter_map(|_| random.choice(PIECES)));
            let Ok(node) = query(&pieces.join(" ")) else { continue };
            read += 1;
            let inside = Node::Any(vec![Node::All(vec![Node::Term(vec![Item::Group(node.clone())])])]);
            assert_eq!(query(&format!("( {})", pieces.join(" "))), Ok(inside), "{pieces:?}");
            if !pieces.iter().any(|piece| ["\"", "{"].contains(piece)) {
                assert_eq!(query(&pieces.join("\t\r\n ")), Ok(node), "{pieces:?}");
            }
        }
        assert!(read > 500 && query(&"(".repeat(5_000)).is_err());
    }
}
