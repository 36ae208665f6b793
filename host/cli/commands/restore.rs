use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use stagehost_runtime::{Installation, Key};

use super::backup::count;
use crate::output::{Answer, print};
use crate::progress::Task;
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file from `stagehost backup`
    file: PathBuf,
    /// Let pending work go on, and freeze nothing. Give this if no host has run since the backup
    #[arg(long)]
    resume: bool,
}

pub fn execute(Arguments { file, resume }: Arguments, options: &Options) -> Result<Answer> {
    let task = Task::begin(format_args!("Restoring {}", file.display()));
    let restored = Installation::restore(&options.project, options.database(), &file, resume)?;
    drop(task);
    let tenants = options.hosting().and_then(|hosting| Ok(hosting.tenants()?));
    let tenants = tenants.context("it is restored, so do not repeat it, but its tenants cannot be listed")?;
    let (environments, snapshots) = count(&restored.stores);
    let owner = |key: &Key| tenants.iter().find(|it| key.tenant.as_ref() == Some(&it.id)).map(|it| &it.name);
    if options.json {
        let frozen = Vec::from_iter(restored.frozen.iter().map(|key| json!({ "tenant": owner(key), "env": key.name })));
        print(json!({ "environments": environments, "snapshots": snapshots, "frozen": frozen }))?;
        return Ok(Answer::Yes);
    }
    print(format_args!("Restored. Environments: {environments}. Snapshots: {snapshots}."))?;
    if !restored.frozen.is_empty() {
        print("These are frozen, since their pending work may have been done after the backup. Check, and then run:")?;
    }
    for key in &restored.frozen {
        let tenant = owner(key).map(|name| format!(" --tenant {name}")).unwrap_or_default();
        print(format_args!("  stagehost env thaw {}{tenant}", key.name))?;
    }
    Ok(Answer::Yes)
}
