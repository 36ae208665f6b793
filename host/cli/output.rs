//! What commands print and write.
//!
//! A reader that has gone, as in `stagehost check | head`, is no error, and does not change a command's answer.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use stagehost_runtime::disk;

use crate::logging;
use crate::progress::{self, Measure, Task};

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// A command's answer, which is its exit status.
pub enum Answer {
    Yes,
    No,
}

/// Prints a result.
pub fn print(text: impl Display) -> io::Result<()> {
    let line = format!("{text}\n");
    let printed = progress::aside(|| Stdout.write_all(line.as_bytes()));
    if reader_has_gone() { Ok(()) } else { printed }
}

/// Prints what is not a result.
pub fn tell(text: impl Display) {
    match logging::is_json() {
        true => tracing::info!(target: logging::TOLD, "{text}"),
        false => drop(Stderr.write_all(format!("{text}\n").as_bytes())),
    }
}

pub fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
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

/// As in `1 entry`, `2 entries` and `3 processes`.
pub fn count(number: impl Display, noun: &str) -> String {
    match (number.to_string(), noun.strip_suffix('y')) {
        (number, _) if number == "1" => format!("1 {noun}"),
        (number, Some(stem)) => format!("{number} {stem}ies"),
        (number, None) => format!("{number} {noun}{}", if noun.ends_with('s') { "es" } else { "s" }),
    }
}

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Writes to stdout for `-`. A file's folder is made if need be, and a file is replaced only by a whole one.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let unwritable = || format!("{} cannot be written", path.display());
    if is_stdout(path) && io::stdout().is_terminal() {
        // What is written is its own sign of progress.
        return write(&mut Stdout);
    }
    let name = if is_stdout(path) { Path::new("to stdout") } else { path };
    let task = Task::measured(format_args!("Writing {}", name.display()), Measure::Bytes);
    let write_to = |out: &mut dyn Write| {
        let mut out = BufWriter::new(task.counting(out));
        write(&mut out)?;
        out.flush().with_context(unwritable)
    };
    if is_stdout(path) {
        return write_to(&mut Stdout).or_else(|error| if reader_has_gone() { Ok(()) } else { Err(error) });
    }
    let existing = path.metadata().ok();
    // A pipe or a device is written to, and never replaced.
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return write_to(&mut File::create(path).with_context(unwritable)?);
    }
    // A link stays, and its target is replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(unwritable)?;
    let folder = path.parent().with_context(unwritable)?;
    let mut file =
        disk::make_folders(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).with_context(unwritable)?;
    write_to(&mut file)?;
    existing.map_or(Ok(()), |it| file.as_file().set_permissions(it.permissions())).with_context(unwritable)?;
    file.as_file().sync_all().with_context(unwritable)?;
    file.persist(&path).with_context(unwritable)?;
    disk::sync_folder_of(&path).with_context(unwritable)
}

struct Stdout;

fn note_a_closed_pipe(error: &io::Error) {
    READER_HAS_GONE.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).inspect_err(note_a_closed_pipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().inspect_err(note_a_closed_pipe)
    }
}

/// Takes whole lines.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::aside(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
