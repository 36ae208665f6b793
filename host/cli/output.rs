//! What commands print. A reader that has gone, as in `stagehost log | head`, is no cause for a panic.

use std::fmt::Display;
use std::io::{self, Write};

use serde_json::Value;

use crate::logging;

/// A command's answer, which is its exit status.
pub enum Answer {
    Yes,
    No,
}

/// Prints a result.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Prints what is not a result.
pub fn tell(text: impl Display) {
    match logging::is_json() {
        true => tracing::info!(target: logging::TOLD, "{text}"),
        false => drop(writeln!(io::stderr(), "{text}")),
    }
}

/// One line for programs, indented for people.
pub fn print_json(value: &Value, for_programs: bool) -> io::Result<()> {
    if for_programs { print(value) } else { print(format_args!("{value:#}")) }
}

/// One line of at most `width` characters, which cannot drive the terminal whoever wrote it.
pub fn one_line(text: &str, width: usize) -> String {
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut line: String = text
        .chars()
        .take(width)
        .map(|letter| if letter.is_control() || reorders(letter) { ' ' } else { letter })
        .collect();
    if text.chars().nth(width).is_some() {
        line.push('…');
    }
    line
}

pub fn is_a_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
