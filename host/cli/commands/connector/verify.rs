//! Tries a new version of a connector on an environment's history, before it replaces the old.

use std::io::BufReader;

use anyhow::Result;
use serde_json::json;
use stagehost_runtime::grants::Grants;
use stagehost_runtime::replay::{Extent, Replayer, Verdict};

use crate::commands::record::to_a_temporary_file;
use crate::output::{count, print, tell};
use crate::progress::Task;
use crate::project::Options;

/// Says whether the history replays, and reports where it does not.
pub(super) fn passes(environment: &str, connector: (&str, &[u8], Option<Grants>), options: &Options) -> Result<bool> {
    let name = connector.0;
    let Verdict { entries, divergence, problems, .. } = verify(environment, connector, options)?;
    let Some(divergence) = divergence else {
        tell(format_args!("The history of {environment} replays on it: {}.", count(entries, "entry")));
        return Ok(true);
    };
    problems.iter().filter(|it| it.file.contains(name)).for_each(tell);
    match options.json {
        true => print(json!({ "name": name, "added": false, "divergence": divergence }))?,
        false => print(format_args!("In {environment}, {divergence}"))?,
    }
    tell(format_args!("{name} was not added. If the change is intended, leave out --verify."));
    Ok(false)
}

fn verify(
    environment: &str,
    (name, wasm, grants): (&str, &[u8], Option<Grants>),
    options: &Options,
) -> Result<Verdict> {
    let host = options.open_environment(environment)?;
    let title = format!("the history of {environment}");
    let _task = Task::begin(format_args!("Replaying {title}"));
    let replay = |replayer: &Replayer, from| {
        let (file, recorded) = to_a_temporary_file(&host, &Extent { from })?;
        anyhow::Ok((replayer.replay(&title, &mut BufReader::new(file))?, recorded))
    };
    let candidate = options.replayer()?.with_connector(name, wasm.to_vec(), grants);
    let (mut verdict, recorded) = replay(&candidate, None)?;
    let Some(divergence) = &mut verdict.divergence else { return Ok(verdict) };

    let installed = replay(&options.replayer()?, None).ok().and_then(|(it, _)| it.divergence);
    if installed.is_none_or(|installed| installed.entry != divergence.entry) {
        return Ok(verdict);
    }
    // What an earlier version did, and the installed one does not, is not held against the next.
    match recorded.upgrades.iter().map(|(_, seq)| *seq).filter(|seq| *seq > divergence.entry).max() {
        Some(seq) => Ok(replay(&candidate, Some(seq - 1))?.0),
        None => {
            divergence.why += ", as it does with the project as it is now";
            Ok(verdict)
        }
    }
}
