//! Advice on which of the skills in `context/skills` and which tool suits a task.

pub mod contract;
pub mod finder;
pub mod router;

use std::collections::BTreeSet;

const FOLDER: &str = "context/skills";

/// The words that carry meaning, in lower case and without a plural's `s`.
fn words(text: &str) -> BTreeSet<String> {
    const EMPTY: &str = "a an and are as at be by can do for from how i in is it its me my need of on or our please that the this to want we what with";
    let text = text.to_lowercase();
    let all = text
        .split(|it: char| !it.is_alphanumeric())
        .filter(|word| !word.is_empty() && !EMPTY.split(' ').any(|it| it == *word));
    all.map(|word| word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word).to_owned()).collect()
}

fn rounded(share: f64) -> f64 {
    (share * 100.0).round() / 100.0
}
