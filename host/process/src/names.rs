//! How names that people type are compared.

/// `orderValue`, `Order Value` and `order_value` all become `order-value`.
pub fn kebab(name: &str) -> String {
    let mut kebab = String::with_capacity(name.len());
    let mut previous = '-';
    for letter in name.trim().chars() {
        let is_gap = letter.is_whitespace() || letter == '_' || letter == '-';
        let starts_a_word = previous.is_lowercase() && letter.is_uppercase();
        if (is_gap || starts_a_word) && !kebab.is_empty() && !kebab.ends_with('-') {
            kebab.push('-');
        }
        if !is_gap {
            kebab.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    kebab
}

/// Whether two names differ in nothing but letter case and punctuation.
pub fn same(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    one == other || letters(one).eq(letters(other))
}

/// ` Did you mean "x"?` if one of `known` is close to `name`, and otherwise nothing.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_NAME_WORTH_COMPARING: usize = 256;
    if name.len() > LONGEST_NAME_WORTH_COMPARING {
        return String::new();
    }
    known
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(name, candidate), candidate))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map_or_else(String::new, |(_, candidate)| format!(" Did you mean \"{candidate}\"?"))
}
