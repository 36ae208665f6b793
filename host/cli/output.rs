//! What commands print. A reader that has gone, as in `stagehost log | head`, is no cause for a panic.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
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

/// Writes to stdout for `-`. A file that is there already is replaced only by a whole one.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let unwritable = || format!("{} cannot be written", path.display());
    let write_to = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        write(&mut out)?;
        out.flush().with_context(unwritable)
    };
    if path == Path::new("-") {
        return write_to(&mut io::stdout().lock());
    }
    let existing = path.metadata().ok();
    // A pipe or a device is written to, and never replaced.
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return write_to(&mut File::create(path).with_context(unwritable)?);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
    write_to(&mut file)?;
    existing.map_or(Ok(()), |it| file.as_file().set_permissions(it.permissions())).with_context(unwritable)?;
    file.as_file().sync_all().with_context(unwritable)?;
    file.persist(path).map(drop).with_context(unwritable)
}

pub fn is_a_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
