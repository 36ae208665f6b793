//! A program that runs once for a component. It is started, and ended with its children, as a server is.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::child::Keeper;
use super::{Launch, Settings};
use crate::Variables;
use crate::grants::Size;
use crate::network::Unanswered;
use crate::secrets::Secrets;
use crate::waiting::finish_by;

/// How long output is awaited after the program has ended. Something that has left its group may hold the pipes.
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);

pub(crate) struct Program {
    launch: Launch,
    pub secrets: Secrets,
}

pub(crate) struct Ended {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Program {
    pub(crate) fn new(env: &BTreeMap<String, String>, project: &Path, variables: &Variables) -> Self {
        // The command stays out of the settings, where `{{NAME}}` in a caller's text would become a secret.
        let launch = Launch::new(&Settings { env: env.clone(), ..Settings::default() }, project, variables);
        Self { secrets: Secrets::named(&launch.secrets), launch }
    }

    /// Must be called inside the reactor.
    pub(crate) fn run(
        &self,
        (program, arguments): (&str, &[String]),
        input: &[u8],
        most_output: Size,
        deadline: Instant,
    ) -> Result<Ended, Unanswered> {
        let mut command = self.launch.command(program);
        let mut keeper = Keeper::lead(&mut command);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let not_started = |error: std::io::Error| Unanswered::NotSent(error.to_string());
        let mut process = command.kill_on_drop(keeper.is_none()).spawn().map_err(not_started)?;
        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let (mut status, mut stdout, mut stderr) = (None, Vec::new(), Vec::new());
        let work = async {
            let feed = async {
                // A program is free not to read its input.
                if let Some(mut pipe) = pipes.0 {
                    drop(pipe.write_all(input).await);
                }
                Ok(())
            };
            let streams = async {
                tokio::try_join!(
                    feed,
                    collect(pipes.1, &mut stdout, most_output),
                    collect(pipes.2, &mut stderr, most_output)
                )
            };
            let mut streams = std::pin::pin!(streams);
            let (ended, is_drained) = tokio::select! {
                drained = &mut streams => (drained.map(drop), true),
                _ = process.wait() => (Ok(()), false),
            };
            ended?;
            status = process.wait().await.map_err(|error| Unanswered::Lost(error.to_string()))?.code();
            if let Some(keeper) = &mut keeper {
                keeper.end_the_rest();
            }
            match is_drained {
                true => Ok(()),
                false => tokio::time::timeout(TIME_TO_DRAIN, streams).await.map_or(Ok(()), |it| it.map(drop)),
            }
        };
        let too_slow = || Unanswered::Lost("it was ended at the limit, `time` under [limits]".into());
        finish_by(deadline, work).ok_or_else(too_slow)??;
        Ok(Ended { status, stdout, stderr })
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>, most: Size) -> Result<(), Unanswered> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(bytes).await.map_err(|error| Unanswered::Lost(error.to_string()))? > 0 {
        if bytes.len() as u64 > most.0 {
            return Err(Unanswered::TooLarge(most));
        }
    }
    Ok(())
}
