//! Splits a Markdown file into its YAML frontmatter and its body.

/// The text between the opening and closing `---` lines, if the file starts with them, and the rest.
///
/// The frontmatter keeps the line ends before it, so a line number in it is a line number in the file.
pub fn split(text: &str) -> (Option<String>, &str) {
    let is_fence = |line: &str| line.trim_end() == "---";
    let start = text.len() - text.trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| is_fence(line)) else { return (None, text) };
    let first = start + fence.len();
    let mut end = first;
    for line in lines {
        if is_fence(line) {
            let padding = "\n".repeat(text[..first].matches('\n').count());
            return (Some(padding + &text[first..end]), text[end + line.len()..].trim());
        }
        end += line.len();
    }
    (None, text)
}
