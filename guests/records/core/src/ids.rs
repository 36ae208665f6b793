//! New ids: `PREFIX-[YYYYMMDD_HHMM-]Token[-slug]`.

use stagehost_sdk::random;

use crate::{Error, Records, Result, time};

const ADJECTIVES: &str = include_str!("adjectives.txt");
const NOUNS: &str = include_str!("nouns.txt");
const SLUG_WORDS: usize = 6;
/// Leaves room for the rest of a file's name.
const LONGEST_SLUG: usize = 100;
const UUID_LENGTH: usize = 18;
/// After this many pairs that were taken, the noun is made of two.
const TRIES_AT_A_PAIR: usize = 2;
const MOST_TRIES: usize = 40;

/// How the project wants its ids.
#[derive(Debug, Clone, PartialEq)]
pub struct IdFormat {
    /// `word` or `uuid`.
    pub format: &'static str,
    /// `kebab`, `pascal` or `camel`.
    pub word_style: &'static str,
    pub has_time: bool,
    pub has_slug: bool,
}

/// What a token of words is made of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Allocation {
    /// An adjective and a noun.
    Pair,
    /// Two adjectives and a noun.
    DoubleAdjective,
    /// A pair and a number.
    Counted,
}

impl Allocation {
    pub fn named(name: &str) -> Result<Self> {
        match name.replace('-', "_").as_str() {
            "pair" => Ok(Self::Pair),
            "double_adjective" => Ok(Self::DoubleAdjective),
            "counted" => Ok(Self::Counted),
            _ => Err(Error::new("The argument `allocation_mode` must be pair, double_adjective or counted.")),
        }
    }

    /// How many adjectives, nouns and tokens there are.
    pub fn sizes(self) -> (usize, usize, usize) {
        let (adjectives, nouns) = (ADJECTIVES.split_ascii_whitespace().count(), NOUNS.split_ascii_whitespace().count());
        let third = match self {
            Self::Pair => 1,
            Self::DoubleAdjective => adjectives,
            Self::Counted => usize::from(u8::MAX) + 1,
        };
        (adjectives, nouns, adjectives * nouns * third)
    }
}

/// The first six words of `text`, spelled in ASCII and joined by hyphens.
pub fn slug(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars().take(1_000) {
        plain += if letter.is_alphanumeric() { deunicode::deunicode_char(letter).unwrap_or(" ") } else { " " };
        if unicode_normalization::char::is_combining_mark(letter) {
            plain.truncate(plain.trim_end().len());
        }
    }
    let words = plain.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(SLUG_WORDS).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug[..slug.len().min(LONGEST_SLUG)].trim_end_matches('-').to_owned()
}

impl Records {
    pub fn id_format(&self) -> Result<IdFormat> {
        let (file, settings) = &self.settings()?.ids;
        let one_of = |key: &str, known: &[&'static str]| {
            let is_set = |name: &&str| settings[key].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name));
            let set = if settings[key].is_null() { known.first().copied() } else { known.iter().copied().find(is_set) };
            set.ok_or_else(|| Error::new(format!("In {file}, the id's {key} must be one of: {}.", known.join(", "))))
        };
        Ok(IdFormat {
            format: one_of("format", &["word", "uuid"])?,
            word_style: one_of("word_style", &["kebab", "pascal", "camel"])?,
            has_time: settings["datetime_prefix"] == true,
            has_slug: settings["slug"] == true,
        })
    }

    /// An id whose token no record has. Nothing is reserved.
    pub fn new_id(&self, kind: &str, slug_text: &str, allocation: Allocation) -> Result<String> {
        let format = self.id_format()?;
        let prefix = self.schema(kind)?["id_prefix"].as_str().map_or(kind.to_uppercase(), str::to_owned);
        let digits: String = time::format(self.now_ms()).chars().filter(char::is_ascii_digit).collect();
        let time = if format.has_time { format!("{}_{}", &digits[..8], &digits[8..12]) } else { String::new() };
        let slug = if format.has_slug { slug(slug_text) } else { String::new() };
        for tries in 0..MOST_TRIES {
            let token = match format.format {
                "uuid" => random::uuid()?[..UUID_LENGTH].to_owned(),
                _ => words(format.word_style, allocation, tries >= TRIES_AT_A_PAIR)?,
            };
            if self.with_id_parts(&token)?.is_empty() {
                let parts = [&prefix, &time, &token, &slug].into_iter().filter(|part| !part.is_empty());
                return Ok(parts.map(String::as_str).collect::<Vec<_>>().join("-"));
            }
        }
        Err(Error::new("No unused id was found. Set the ids' format to \"uuid\"."))
    }
}

fn words(style: &str, allocation: Allocation, has_a_compound: bool) -> Result<String> {
    let pick = |list: &'static str| {
        let (all, drawn) = (list.split_ascii_whitespace().collect::<Vec<_>>(), u16::from_le_bytes(random::bytes()?));
        Ok::<_, Error>(all[usize::from(drawn) % all.len()].to_owned())
    };
    let mut words = vec![pick(ADJECTIVES)?, pick(NOUNS)?];
    if has_a_compound {
        words[1] += &pick(NOUNS)?;
    }
    match allocation {
        Allocation::Pair => {}
        Allocation::DoubleAdjective => words.insert(0, pick(ADJECTIVES)?),
        Allocation::Counted => words.push(random::bytes::<1>()?[0].to_string()),
    }
    if style == "kebab" {
        return Ok(words.join("-"));
    }
    words.iter_mut().skip(usize::from(style == "camel")).for_each(|word| word[..1].make_ascii_uppercase());
    Ok(words.concat())
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_slug_spells_any_script_in_ascii() {
        assert_eq!(slug("Fix: card form drops the ZIP code"), "fix-card-form-drops-the-zip");
        assert_eq!(slug("Größe — de\u{301}ja vu, Привет 🚀"), "grosse-deja-vu-privet");
        assert_eq!((slug("?!").as_str(), slug(&"x".repeat(999)).len()), ("", 100));
    }
}
