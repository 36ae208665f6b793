//! The process of a server on stdio: what it logs, and how it ends.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::instance::for_the_log;
use crate::secrets::Secrets;

/// How long a server may take to end by itself once its input is closed.
const TIME_TO_END: Duration = Duration::from_millis(500);
const LONGEST_LOG_LINE: u64 = 64 << 10;
const LAST_WORDS_BYTES: usize = 600;

/// Dropping it ends the process, and on Unix all that it has started.
pub(super) struct Child {
    process: tokio::process::Child,
    keeper: Option<Keeper>,
    logging: JoinHandle<()>,
}

/// Takes what a server writes to stderr.
#[derive(Clone)]
pub(super) struct Log {
    name: String,
    secrets: Arc<Secrets>,
    last_words: Arc<Mutex<String>>,
}

/// The input of a shell that leads the server's process group, and ends that group when this closes. The system
/// closes it however the host ends, so not even `kill -9` leaves a server behind.
pub(super) struct Keeper(std::io::PipeWriter);

impl Child {
    /// Must be called inside the reactor.
    pub(super) fn spawn(mut command: Command, log: &Log) -> std::io::Result<(Self, ChildStdout, ChildStdin)> {
        let keeper = Keeper::lead(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(keeper.is_none());
        let mut process = command.spawn()?;
        let pipes = process.stdout.take().zip(process.stdin.take()).zip(process.stderr.take());
        let ((output, input), errors) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        Ok((Self { process, keeper, logging: tokio::spawn(log.clone().follow(errors)) }, output, input))
    }

    pub(super) fn has_exited(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    /// How one that has failed to start has ended, if it has. By then the log has its last words.
    pub(super) async fn ending(&mut self) -> Option<std::process::ExitStatus> {
        drop(tokio::time::timeout(TIME_TO_END, &mut self.logging).await);
        tokio::time::timeout(TIME_TO_END, self.process.wait()).await.ok()?.ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let deadline = Instant::now() + TIME_TO_END;
        while !self.has_exited() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        if self.has_exited()
            && let Some(keeper) = &mut self.keeper
        {
            keeper.end_the_rest();
        }
    }
}

impl Keeper {
    /// Ends what a process that has itself ended has left behind, with no time to tidy up.
    pub(super) fn end_the_rest(&mut self) {
        drop(std::io::Write::write_all(&mut self.0, b"ended\n"));
    }

    /// Puts `command` in the group of a new keeper. `None` on a system that has no shell.
    #[cfg(unix)]
    pub(super) fn lead(command: &mut Command) -> Option<Self> {
        const SCRIPT: &str = "trap '' TERM; read ended || { kill -s TERM -- -$$; sleep 1; }; kill -s KILL -- -$$";
        let (reader, writer) = std::io::pipe().ok()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).current_dir("/").env_clear();
        shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let shell = shell.process_group(0).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
        command.process_group(shell.id()?.try_into().ok()?);
        Some(Self(writer))
    }

    #[cfg(not(unix))]
    pub(super) fn lead(_: &mut Command) -> Option<Self> {
        None
    }
}

impl Log {
    pub(super) fn new(name: &str, secrets: Arc<Secrets>) -> Self {
        Self { name: name.to_owned(), secrets, last_words: Arc::default() }
    }

    pub(super) fn with_last_words(&self, why: String) -> String {
        match &*self.last_words.lock() {
            words if words.is_empty() => why,
            words => format!("{why}; its last words were \"{words}\""),
        }
    }

    async fn follow(self, errors: ChildStderr) {
        let (mut errors, mut line, mut is_cut) = (BufReader::new(errors), Vec::new(), false);
        while (&mut errors).take(LONGEST_LOG_LINE).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
            let text = for_the_log(self.secrets.scrub_text(String::from_utf8_lossy(&line).into_owned()).trim());
            // The rest of a line that was cut could begin in the middle of a secret.
            let is_a_rest = std::mem::replace(&mut is_cut, !line.ends_with(b"\n"));
            line.clear();
            if !text.is_empty() && !is_a_rest {
                tracing::debug!("{}: {text}", self.name);
                let mut words = self.last_words.lock();
                let all = format!("{words} {text}");
                *words = all[all.ceil_char_boundary(all.len().saturating_sub(LAST_WORDS_BYTES))..].trim().to_owned();
            }
        }
    }
}
