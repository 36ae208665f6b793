//! The `q` parameter, as in `state = "new" AND (title ~ "cart" OR id > 7)`. It reads an item as it is shown.

use std::cmp::Ordering;

use serde_json::Value;
use stagehost_replica_kit::{Error, Result, Time};
use winnow::combinator::{alt, cut_err, delimited, preceded, repeat, separated, terminated};
use winnow::token::{any, none_of, take_while};
use winnow::{ModalResult, Parser};

const DEEPEST: usize = 16;
/// The fields that an item leaves out when it has none, where others are null.
const OPTIONAL: [&str; 4] = ["inline", "parent", "result", "message"];

#[derive(Debug, PartialEq)]
pub enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Compare(String, String, Value),
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self> {
        (|input: &mut &str| either(input, 0)).parse(text.trim()).map_err(|error| {
            let form = "FIELD OPERATOR VALUE with AND, OR and brackets. Text is in double quotes, and the operators \
                        are =, !=, ~, !~, <, <=, > and >=";
            Error::invalid("q", format!("q cannot be read at character {}. It is {form}.", error.offset() + 1))
        })
    }

    pub fn holds(&self, item: &Value) -> Result<bool> {
        let each = |parts: &[Self]| parts.iter().map(|part| part.holds(item)).collect::<Result<Vec<_>>>();
        let (field, operator, wanted) = match self {
            Self::Any(parts) => return Ok(each(parts)?.contains(&true)),
            Self::All(parts) => return Ok(!each(parts)?.contains(&false)),
            Self::Compare(field, operator, wanted) => (field, operator.as_str(), wanted),
        };
        let lower = |value: &Value| value.as_str().map(str::to_lowercase);
        let meets = |value: &&Value| match operator {
            "=" | "!=" => order(value, wanted) == Some(Ordering::Equal),
            "~" | "!~" => lower(value).zip(lower(wanted)).is_some_and(|(text, part)| text.contains(&part)),
            _ => order(value, wanted).is_some_and(|order| match order {
                Ordering::Less => operator.starts_with('<'),
                Ordering::Equal => operator.ends_with('='),
                Ordering::Greater => operator.starts_with('>'),
            }),
        };
        Ok(values_at(item, field)?.iter().any(meets) != operator.starts_with('!'))
    }
}

/// What an item has under a dotted name. A list on the way gives one for each of its elements.
pub fn values_at<'a>(item: &'a Value, field: &str) -> Result<Vec<&'a Value>> {
    field.split('.').try_fold(vec![item], |values, name| {
        let values =
            values.into_iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let unknown = || Error::invalid("q", format!("The field \"{field}\" is not supported here."));
        let may_lack = |value: &Value| value.is_null() || OPTIONAL.contains(&name);
        values
            .map(|value| if may_lack(value) { Ok(&value[name]) } else { value.get(name).ok_or_else(unknown) })
            .collect()
    })
}

fn order(value: &Value, other: &Value) -> Option<Ordering> {
    match (value, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64()?.partial_cmp(&other.as_f64()?),
        (Value::String(one), Value::String(other)) => Some(match Time::parse(one).zip(Time::parse(other)) {
            Some((one, other)) => one.cmp(&other),
            None => one.to_lowercase().cmp(&other.to_lowercase()),
        }),
        _ => (value == other).then_some(Ordering::Equal),
    }
}

fn either(input: &mut &str, depth: usize) -> ModalResult<Filter> {
    let keyword = |wanted: &'static str| word.verify(move |word: &str| word.eq_ignore_ascii_case(wanted));
    let both = separated(1.., |input: &mut &str| single(input, depth), keyword("and")).map(Filter::All);
    separated(1.., both, keyword("or")).map(Filter::Any).parse_next(input)
}

fn single(input: &mut &str, depth: usize) -> ModalResult<Filter> {
    let inner = terminated(|input: &mut &str| either(input, depth + 1), (')', spaces));
    let operator = terminated(alt(("!=", "!~", "<=", ">=", "=", "~", "<", ">")), spaces);
    let quoted =
        delimited('"', repeat(0.., alt((preceded('\\', any), none_of('"')))), ('"', spaces)).map(Value::String);
    let bare = word.verify_map(|word: &str| serde_json::from_str(word).ok().or(Time::parse(word).map(|_| word.into())));
    let compare = (word, cut_err(operator), cut_err(alt((quoted, bare))));
    let compare =
        compare.map(|(field, operator, value): (&str, &str, _)| Filter::Compare(field.into(), operator.into(), value));
    alt((preceded(('('.verify(|_| depth < DEEPEST), spaces), cut_err(inner)), compare)).parse_next(input)
}

fn word<'a>(input: &mut &'a str) -> ModalResult<&'a str> {
    terminated(take_while(1.., |letter: char| letter.is_ascii_alphanumeric() || "_.:+-".contains(letter)), spaces)
        .parse_next(input)
}

fn spaces(input: &mut &str) -> ModalResult<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A filter's text, and whether it holds for `{"n": 5}`.
    fn random(source: &mut fastrand::Rng, depth: usize) -> (String, bool) {
        if depth == 0 {
            let (other, which) = (source.i32(3..8), source.usize(..6));
            let truths = [5 == other, 5 != other, 5 < other, 5 <= other, 5 > other, 5 >= other];
            return (format!("n{} {other}", ["=", "!=", "<", "<=", ">", ">="][which]), truths[which]);
        }
        let [(a, is_a), (b, is_b), (c, is_c)] = [(); 3].map(|()| {
            let depth = source.usize(..depth);
            random(source, depth)
        });
        (format!("( {a} or {b}\tAND {c})"), is_a || (is_b && is_c))
    }

    #[test]
    fn a_filter_means_what_its_operators_say_and_one_that_is_cut_is_refused() {
        let mut source = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let (text, truth) = random(&mut source, 3);
            assert_eq!(Filter::parse(&text).unwrap().holds(&serde_json::json!({ "n": 5 })), Ok(truth), "{text}");
            assert!(Filter::parse(&text[..source.usize(..text.len())]).is_err(), "{text}");
        }
        assert!(Filter::parse(&"(".repeat(10_000)).is_err());
    }
}
