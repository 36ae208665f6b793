//! This program as the process that compiles a tenant's component. That is no command of its users', so clap does not
//! know of it, and neither do the completions.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use stagehost_runtime::grants::Size;
use stagehost_runtime::hosting::{CompilerCommand, compile_for_a_host};

const WORDS: &[&str] = &["tenant", "compile"];

pub fn command() -> io::Result<CompilerCommand> {
    // This is the running program even after an upgrade has replaced its file.
    let itself = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
    Ok((itself.map_or_else(std::env::current_exe, Ok)?, WORDS))
}

/// `None` unless this process was started by that command.
pub fn run_if_asked() -> Option<io::Result<()>> {
    let mut arguments = std::env::args_os().skip(1);
    let is_asked = WORDS.iter().all(|word| arguments.next().is_some_and(|given| given == *word));
    let mut number = || arguments.next().filter(|_| is_asked)?.to_str()?.parse::<u64>().ok();
    Some(compile_for_a_host(Size(number()?), Duration::from_secs(number()?)))
}
