//! The `fields` parameter: which attributes an answer has, as in `id,project(name,leader(login))`.

use stagehost_replica_kit::{Error, Result};
use winnow::combinator::{cut_err, delimited, opt, separated};
use winnow::token::take_while;
use winnow::{ModalResult, Parser};

use crate::query::spaces;

const DEEPEST: usize = 8;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(pub Vec<(String, Fields)>);

impl Fields {
    pub fn parse(text: &str) -> Result<Self> {
        (|input: &mut &str| list(input, 1)).parse(text.trim()).map_err(|error| {
            let form = format!("names with commas between them, and brackets at most {DEEPEST} deep");
            Error::invalid(
                "fields",
                format!("fields cannot be read at character {}. It is {form}.", error.offset() + 1),
            )
        })
    }
}

fn list(input: &mut &str, depth: usize) -> ModalResult<Fields> {
    let name = take_while(1.., |letter: char| letter.is_ascii_alphanumeric() || letter == '$' || letter == '_');
    let inner =
        delimited('('.verify(|_| depth < DEEPEST), cut_err(|input: &mut &str| list(input, depth + 1)), cut_err(')'));
    let field = delimited(spaces, (name.map(str::to_owned), opt(inner).map(Option::unwrap_or_default)), spaces);
    let fields = separated(0.., field, ',').parse_next(input)?;
    opt(',').parse_next(input)?;
    Ok(Fields(fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(random_source: &mut fastrand::Rng, depth: usize) -> Fields {
        let count = random_source.usize(0..if depth < DEEPEST { 3 } else { 1 });
        Fields((0..count).map(|n| (format!("a{n}"), random(random_source, depth + 1))).collect())
    }

    fn written(Fields(fields): &Fields) -> String {
        let one = |(name, inner): &(String, Fields)| format!(" {name}({})", written(inner)).replace("()", "");
        fields.iter().map(one).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn what_is_written_is_read_back_and_a_bracket_that_is_lost_is_refused() {
        let mut source = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let fields = random(&mut source, 0);
            let text = written(&fields);
            assert_eq!(Fields::parse(&text), Ok(fields), "{text}");
            assert_eq!(Fields::parse(&text.replacen(')', "", 1)).is_err(), text.contains(')'), "{text}");
        }
        assert!(Fields::parse(&"a(".repeat(100_000)).is_err());
    }
}
