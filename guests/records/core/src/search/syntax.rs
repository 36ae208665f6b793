//! Queries: words, `"phrases"`, `AND`, `OR`, `NOT`, brackets, `pre*` and `title:word`. Any text is a query.

use std::iter::Peekable;

use super::words::{Field, words};

const DEEPEST: usize = 16;

#[derive(Debug, PartialEq)]
pub(super) enum Expression {
    Phrase(Phrase),
    /// All of the first, and none of the second. With no first, it matches nothing.
    All(Vec<Self>, Vec<Self>),
    Any(Vec<Self>),
}

/// Words that follow one another. There is at least one.
#[derive(Debug, PartialEq)]
pub(super) struct Phrase {
    pub words: Vec<String>,
    /// The last word may go on.
    pub is_a_prefix: bool,
    pub field: Option<Field>,
}

enum Token {
    Open,
    Close,
    And,
    Or,
    Not,
    Phrase(Phrase),
}

pub(super) fn parse(text: &str) -> Expression {
    let (mut tokens, mut all) = (tokens(text).into_iter().peekable(), Vec::new());
    while tokens.peek().is_some() {
        all.extend(alternatives(&mut tokens, 0));
    }
    Expression::All(all, Vec::new())
}

/// Up to a closing bracket. `None` if there are no words.
fn alternatives(tokens: &mut Peekable<impl Iterator<Item = Token>>, depth: usize) -> Option<Expression> {
    let (mut any, mut is_negated) = (vec![(Vec::new(), Vec::new())], false);
    while let Some(token) = tokens.next() {
        let operand = match token {
            Token::Close => break,
            Token::Open if depth < DEEPEST => alternatives(tokens, depth + 1),
            Token::Phrase(phrase) => Some(Expression::Phrase(phrase)),
            Token::Open | Token::And => None,
            Token::Or => (any.push((Vec::new(), Vec::new())), None).1,
            Token::Not => (is_negated = true, None).1,
        };
        if let Some((operand, (wanted, unwanted))) = operand.zip(any.last_mut()) {
            // With nothing before it, NOT is a word of a sentence.
            let list = if std::mem::take(&mut is_negated) && !wanted.is_empty() { unwanted } else { wanted };
            list.push(operand);
        }
    }
    any.retain(|(wanted, _)| !wanted.is_empty());
    let any: Vec<_> = any.into_iter().map(|(wanted, unwanted)| Expression::All(wanted, unwanted)).collect();
    (!any.is_empty()).then_some(Expression::Any(any))
}

fn tokens(mut text: &str) -> Vec<Token> {
    let fields = [("id:", Field::Id), ("title:", Field::Title), ("body:", Field::Body), ("spec:", Field::Spec)];
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let named =
            fields.iter().find(|(name, _)| text.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name)));
        text = named.map_or(text, |(name, _)| text[name.len()..].trim_start());
        let length = match text.chars().next() {
            None => return tokens,
            Some('(' | ')') => 1,
            Some('"') => text[1..].find('"').map_or(1, |end| end + 2 + usize::from(text[end + 2..].starts_with('*'))),
            Some(_) => text.find(|it: char| it.is_whitespace() || "()\"".contains(it)).unwrap_or(text.len()),
        };
        let written = &text[..length];
        text = &text[length..];
        let phrase = Phrase { words: words(written), is_a_prefix: written.ends_with('*'), field: named.map(|it| it.1) };
        tokens.push(match written {
            "(" => Token::Open,
            ")" => Token::Close,
            "AND" => Token::And,
            "OR" => Token::Or,
            "NOT" => Token::Not,
            _ if phrase.words.is_empty() => continue,
            _ => Token::Phrase(phrase),
        });
    }
}

impl Expression {
    /// Whether a record matches, given the words of each of its texts.
    pub(super) fn matches(&self, texts: &[(Field, Vec<String>)]) -> bool {
        match self {
            Self::Phrase(Phrase { words, is_a_prefix, field }) => {
                let last = words.len() - 1;
                let is_it = |run: &[String]| {
                    run[..last] == words[..last]
                        && (run[last] == words[last] || (*is_a_prefix && run[last].starts_with(&words[last])))
                };
                let mut searched = texts.iter().filter(|(of, _)| field.is_none_or(|field| field == *of));
                searched.any(|(_, text)| text.windows(words.len()).any(is_it))
            }
            Self::All(wanted, unwanted) => {
                !wanted.is_empty()
                    && wanted.iter().all(|it| it.matches(texts))
                    && !unwanted.iter().any(|it| it.matches(texts))
            }
            Self::Any(any) => any.iter().any(|it| it.matches(texts)),
        }
    }

    /// Whether the index alone tells which records match. It does not know where in a record a word is.
    pub(super) fn is_exact(&self) -> bool {
        match self {
            Self::Phrase(phrase) => phrase.words.len() == 1 && matches!(phrase.field, None | Some(Field::Title)),
            Self::All(wanted, unwanted) => wanted.iter().chain(unwanted).all(Self::is_exact),
            Self::Any(any) => any.iter().all(Self::is_exact),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_sqlite() {
        let texts = [(Field::Title, words("Red fox")), (Field::Body, words("pk-doctor runs; 東京都"))];
        let found =
            ["fox red", "cat OR fox runs", "fox NOT cat", "(cat OR fox) AND doc*", "title:\"red f\"*", "pk-doctor?"];
        for query in found.into_iter().chain(["京都", "fox (", "\"fox", "runs() fox", "fox OR"]) {
            assert!(parse(query).matches(&texts), "{query}");
        }
        for query in ["", "???", "\"fox red\"", "fox NOT runs", "title:runs", "doc", "cat fox OR dog", "都京"] {
            assert!(!parse(query).matches(&texts), "{query}");
        }
    }

    #[test]
    fn any_text_is_a_query() {
        let (mut random, parts) =
            (fastrand::Rng::with_seed(5), ["(", ")", "\"", "*", " ", "NOT", "OR", "é", "title:", "a"]);
        for _ in 0..20_000 {
            let query: String = (0..random.usize(..12)).map(|_| parts[random.usize(..parts.len())]).collect();
            assert!(!parse(&query).matches(&[]), "{query}");
        }
    }
}
