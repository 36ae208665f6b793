//! "Fixes #1", in a description or a commit message.

/// The numbers of the issues that `text` closes, in order and each once.
///
/// An issue is `#1`, or `acme/product#1` if that is `own_path`. With `lists`, one keyword covers `#1, #2 and #3`.
pub fn closing_references(text: &str, keywords: &[&str], own_path: &str, lists: bool) -> Vec<u64> {
    let (mut numbers, mut is_closing) = (Vec::new(), false);
    let words = text.split(|letter: char| letter.is_whitespace() || ",:()".contains(letter));
    for word in words.filter(|word| !word.is_empty()) {
        let reference = word.trim_end_matches(['.', ';', '!', '?']).split_once('#');
        match reference.and_then(|(path, number)| Some((path, number.parse().ok()?))) {
            Some((path, number)) => {
                if is_closing && (path.is_empty() || path.eq_ignore_ascii_case(own_path)) && !numbers.contains(&number)
                {
                    numbers.push(number);
                }
                is_closing &= lists && !word.ends_with('.');
            }
            None if lists && ["and", "issue", "issues"].iter().any(|it| it.eq_ignore_ascii_case(word)) => {}
            None => is_closing = keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(word)),
        }
    }
    numbers
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_follows_a_keyword_is_closed() {
        let closed = |text, lists| super::closing_references(text, &["fixes"], "acme/product", lists);
        assert_eq!(closed("FIXES: #1, #2 and #3. See #4; prefixes #5", false), [1]);
        assert_eq!(closed("FIXES: #1, #2 and #3. #4 stays", true), [1, 2, 3]);
        assert_eq!(closed("fixes other/repo#1 (fixes Acme/Product#2) fixes #2", false), [2]);
    }
}
