use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{Key, Sort};

use crate::output::{Answer, is_stdout, write_whole};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn execute(Arguments { output }: Arguments, options: &Options) -> Result<Answer> {
    let (installation, mut stores) = (options.hosting()?.installation(), Vec::new());
    write_whole(&output, |out| Ok(installation.back_up(out).map(|written| stores = written)?))?;
    let (environments, snapshots) = count(&stores);
    if is_stdout(&output) {
        return Ok(Answer::Yes);
    }
    options.report(
        json!({ "file": output.to_string_lossy(), "environments": environments, "snapshots": snapshots }),
        format_args!("Wrote {}. Environments: {environments}. Snapshots: {snapshots}.", output.display()),
    )
}

/// How many are environments, and how many snapshots.
pub(super) fn count(stores: &[Key]) -> (usize, usize) {
    [Sort::Environment, Sort::Snapshot].map(|sort| stores.iter().filter(|key| key.sort == sort).count()).into()
}
