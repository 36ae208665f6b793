//! Text search. Letter case and the common English endings make no difference.

/// What `~` looks for: every one of some phrases, of which most are a single word.
pub struct Words(Vec<Vec<Word>>);

struct Word {
    text: String,
    /// It was written with a `*` after it.
    is_a_prefix: bool,
}

impl Words {
    /// `None` if there is no word in it.
    pub fn read(query: &str) -> Option<Self> {
        let mut phrases = Vec::new();
        for (place, part) in query.split('"').enumerate() {
            let words = split(part, |letter| letter == '*').filter_map(|word| {
                let (text, is_a_prefix) = (word.trim_matches('*').to_owned(), word.ends_with('*'));
                (!text.is_empty()).then_some(Word { text, is_a_prefix })
            });
            match place % 2 {
                0 => phrases.extend(words.map(|word| vec![word])),
                _ => phrases.extend(Some(words.collect::<Vec<_>>()).filter(|phrase| !phrase.is_empty())),
            }
        }
        (!phrases.is_empty()).then_some(Self(phrases))
    }

    pub fn are_in(&self, texts: &[String]) -> bool {
        let texts: Vec<Vec<String>> = texts.iter().map(|text| split(text, |_| false).collect()).collect();
        self.0.iter().all(|phrase| {
            let mut runs = texts.iter().flat_map(|words| words.windows(phrase.len()));
            runs.any(|run| phrase.iter().zip(run).all(|(wanted, word)| wanted.matches(word)))
        })
    }
}

impl Word {
    fn matches(&self, word: &str) -> bool {
        if self.is_a_prefix { word.starts_with(&self.text) } else { stem(word) == stem(&self.text) }
    }
}

/// Scripts that put no spaces between words are searched a character at a time.
fn split(text: &str, is_kept: fn(char) -> bool) -> impl Iterator<Item = String> {
    let stands_alone = |letter: char| matches!(letter, '\u{3040}'..='\u{9fff}');
    let runs = text.split(move |letter: char| !letter.is_alphanumeric() && !is_kept(letter));
    runs.flat_map(move |run| run.split_inclusive(stands_alone)).map(str::to_lowercase)
}

fn stem(word: &str) -> &str {
    let shorten = |word: &'_ str, endings: &[&str]| {
        endings
            .iter()
            .find_map(|ending| word.strip_suffix(ending).map(str::len).filter(|left| *left >= 3))
            .unwrap_or(word.len())
    };
    let word = &word[..shorten(word, &["ing", "ed", "es", "s", "e"])];
    match word.as_bytes() {
        [.., before, last] if before == last && last.is_ascii_alphabetic() && word.len() > 3 => &word[..word.len() - 1],
        _ => word,
    }
}
