//! `.env`. Its dialects agree on little, so this takes what they all mean and refuses what they read differently.

use std::collections::BTreeMap;
use std::path::Path;

use stagehost_process::Problem;
use stagehost_sandbox::Variables;

use super::DOTENV;
use crate::project::text::read_text;

/// Each line could otherwise double the one before.
const LONGEST_VALUE: usize = 1 << 20;
const SHAPE: &str = "Write NAME=value, with nothing after a closing quote but a comment.";
const UNSET: &str = "A $ in it names a variable that is not set. To keep the $, put the value between single quotes.";

/// A line that cannot be read is reported by its number alone, since it may hold a secret.
pub(in crate::project) fn read_variables(root: &Path, problems: &mut Vec<Problem>) -> Variables {
    let text = read_text(root, DOTENV).map_err(|problem| problems.push(problem)).ok().flatten().unwrap_or_default();
    parse(&text, problems)
}

fn parse(text: &str, problems: &mut Vec<Problem>) -> Variables {
    let (mut variables, mut rest, mut line) = (Variables::default(), text, 1);
    while !rest.is_empty() {
        let (read, after) = entry(rest, &variables.of_project);
        match read {
            Ok(variable) => variables.of_project.extend(variable),
            Err(fix) => problems.push(Problem::error(DOTENV, line, "this line cannot be read, and is skipped", fix)),
        }
        line += rest[..rest.len() - after.len()].matches('\n').count();
        rest = after;
    }
    variables
}

type Earlier = BTreeMap<String, String>;
/// A name and its value, nothing for a comment, or how to mend it.
type Entry = Result<Option<(String, String)>, &'static str>;

/// The entry at the start of `text`, and what follows it. A value in quotes may go on for several lines.
fn entry<'t>(text: &'t str, earlier: &Earlier) -> (Entry, &'t str) {
    let (line, next) = first_line(text);
    if is_blank_or_a_comment(line) {
        return (Ok(None), next);
    }
    let Some((before, written)) = line.split_once('=') else { return (Err(SHAPE), next) };
    let name = before.trim().strip_prefix("export ").unwrap_or(before).trim();
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter)) {
        return (Err(SHAPE), next);
    }
    let named = |value: Result<String, _>| value.map(|value| Some((name.to_owned(), value)));
    let Some(quote) = written.trim_start().chars().next().filter(|first| "'\"".contains(*first)) else {
        let comment = written.match_indices('#').find(|(at, _)| written[..*at].ends_with(char::is_whitespace));
        return (named(expand(written[..comment.map_or(written.len(), |(at, _)| at)].trim(), "$ ", earlier)), next);
    };
    let inside = &text[line.len() - written.trim_start().len() + 1..];
    let Some(end) = closing(inside, quote) else { return (Err(SHAPE), next) };
    let (value, (tail, after)) = (&inside[..end], first_line(&inside[end + 1..]));
    match quote {
        _ if !is_blank_or_a_comment(tail) => (Err(SHAPE), next),
        '\'' => (named(Ok(value.to_owned())), after),
        _ => (named(expand(value, "$\"'\\n", earlier)), after),
    }
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

fn is_blank_or_a_comment(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn closing(inside: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    inside.find(|letter| {
        let is_the_end = letter == quote && !is_escaped;
        is_escaped = quote == '"' && letter == '\\' && !is_escaped;
        is_the_end
    })
}

/// Fills in `$NAME` and `${NAME}`. A backslash stays, as in a Windows path, unless one of `escapes` follows it.
fn expand(written: &str, escapes: &str, earlier: &Earlier) -> Result<String, &'static str> {
    let (mut value, mut rest) = (String::new(), written);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        match (first, rest.chars().next()) {
            ('\\', Some(escaped)) if escapes.contains(escaped) => {
                value.push(if escaped == 'n' { '\n' } else { escaped });
                rest = &rest[1..];
            }
            ('$', Some(next)) if next == '{' || is_of_a_name(next) => {
                let bare = rest.split_at(rest.find(|letter| !is_of_a_name(letter)).unwrap_or(rest.len()));
                let (name, after) = rest.strip_prefix('{').map_or(Some(bare), |it| it.split_once('}')).ok_or(UNSET)?;
                value += &std::env::var(name).ok().or_else(|| earlier.get(name).cloned()).ok_or(UNSET)?;
                rest = after;
            }
            _ => value.push(first),
        }
        if value.len() > LONGEST_VALUE {
            return Err("With its variables filled in, the value is over 1 MiB. Shorten it.");
        }
    }
    Ok(value)
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARTS: [&str; 16] =
        ["A", "n", "é", "=", "$", "${", "}", "'", "\"", "\\", "#", " ", "\u{a0}", "\n", "\t", "export "];

    fn jumble(random: &mut fastrand::Rng) -> String {
        (0..random.usize(..24)).map(|_| PARTS[random.usize(..PARTS.len())]).collect()
    }

    #[test]
    fn any_value_in_quotes_is_read_back_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (first, second) = (jumble(&mut random).replace('\'', ""), jumble(&mut random));
            let escaped = second.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
            let (text, mut problems) = (format!("ONE='{first}' # '\nTWO = \"{escaped}\"\n"), Vec::new());
            let read = Vec::from_iter(parse(&text, &mut problems).of_project.into_values());
            assert_eq!((read, problems.len()), (vec![first, second], 0), "{text}");
        }
    }

    #[test]
    fn a_line_of_anything_is_read_or_reported_and_spares_the_next() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let start = if random.bool() { "A=" } else { "" };
            let (line, mut problems) = (format!("{start}{}", jumble(&mut random).replace('\n', "")), Vec::new());
            let mut read = parse(&format!("{line}\nLAST=1"), &mut problems).of_project;
            assert_eq!(read.remove("LAST").as_deref(), Some("1"), "{line}");
            assert_eq!(read.len() + problems.len(), usize::from(!is_blank_or_a_comment(&line)), "{line}");
            assert!(problems.iter().all(|problem| problem.line == 1), "{line}");
        }
    }
}
