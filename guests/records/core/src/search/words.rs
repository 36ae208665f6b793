//! Text as words, in any script: without case or accents, and a character a word where a script has no spaces.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Record;

/// The rest of a longer word is left out.
const LONGEST_WORD: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Id,
    Title,
    Body,
    Spec,
}

/// Visits all that a search looks at. Of the spec that is the values, and not the keys.
pub(crate) fn each_text(record: &Record, visit: &mut dyn FnMut(Field, &str)) {
    fn values(value: &Value, visit: &mut dyn FnMut(Field, &str)) {
        match value {
            Value::String(text) => visit(Field::Spec, text),
            Value::Number(number) => visit(Field::Spec, &number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| values(item, visit)),
            Value::Object(fields) => fields.values().for_each(|field| values(field, visit)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    visit(Field::Id, &record.id);
    visit(Field::Title, record.title());
    visit(Field::Body, &record.body);
    values(&record.spec, visit);
}

pub(crate) fn each_word(text: &str, visit: &mut dyn FnMut(&str)) {
    let (bytes, mut word, mut at) = (text.as_bytes(), String::new(), 0);
    // Most text is ASCII, so it is cut at ASCII's spaces and signs first, and only the rest is normalised.
    while at < bytes.len() {
        let (start, mut is_plain) = (at, true);
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' => {}
                b'A'..=b'Z' | 0x80.. => is_plain = false,
                _ => break,
            }
            at += 1;
        }
        match &text[start..at] {
            "" => {}
            run if is_plain => visit(&run[..run.len().min(LONGEST_WORD)]),
            run if run.is_ascii() => {
                word.replace_range(.., &run[..run.len().min(LONGEST_WORD)]);
                word.make_ascii_lowercase();
                visit(&word);
            }
            run => each_unicode_word(run, visit),
        }
        at += 1;
    }
}

fn each_unicode_word(run: &str, visit: &mut dyn FnMut(&str)) {
    let mut word = String::new();
    let mut end = |word: &mut String| {
        if !word.is_empty() {
            visit(&word[..word.floor_char_boundary(LONGEST_WORD)]);
            word.clear();
        }
    };
    let letters = run.nfkd().filter(|&letter| !is_an_accent(letter)).nfc().flat_map(char::to_lowercase);
    for letter in letters {
        match letter {
            _ if stands_alone(letter) => {
                end(&mut word);
                word.push(letter);
                end(&mut word);
            }
            'ς' => word.push('σ'),
            // Latin letters that do not come apart, such as ß, ø and ł.
            'À'..='ɏ' if letter.is_alphabetic() => {
                let plain = deunicode::deunicode_char(letter).unwrap_or_default().chars();
                word.extend(plain.filter(char::is_ascii_alphanumeric).flat_map(char::to_lowercase));
            }
            _ if letter.is_alphanumeric() || is_combining_mark(letter) => word.push(letter),
            _ => end(&mut word),
        }
    }
    end(&mut word);
}

/// With Hebrew's and Arabic's vowel points, soft hyphens, joiners and variation selectors.
fn is_an_accent(letter: char) -> bool {
    matches!(u32::from(letter), 0xad | 0x300..=0x36f | 0x5b0..=0x5bd | 0x64b..=0x652 | 0x200d | 0xfe00..=0xfe0f)
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese, Korean, and pictures.
fn stands_alone(letter: char) -> bool {
    matches!(u32::from(letter), 0xe00..=0x109f | 0x1780..=0x17ff | 0x2600..=0x27bf | 0x3040..=0x30fa | 0x30fc..=0x9fff
        | 0xac00..=0xd7af | 0x1f300..=0x1faff | 0x20000..=0x3ffff)
}

pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each_word(text, &mut |word| words.push(word.to_owned()));
    words
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn case_accents_and_punctuation_do_not_count() {
        assert_eq!(words("Größe—ÉTÉ e\u{301}te\u{301}, v0.23.1\nＡ_b"), words("grosse ete ete v0 23 1 a b"));
        assert_eq!(words("ПРИВЕТ, ΟΔΌΣ हिन्दी"), ["привет", "οδοσ", "हिन्दी"]);
        assert_eq!(words("API設計が🚀"), ["api", "設", "計", "が", "🚀"]);
    }
}
