use anyhow::Result;
use serde_json::json;
use stagehost_runtime::Keep;

use crate::output::{Answer, tell};
use crate::project::Options;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("extent").required(true))]
pub struct Arguments {
    /// The environment
    #[arg(value_name = "ENV")]
    pub environment: String,
    /// Remove the entries that are older than this, such as 30d
    #[arg(long, value_name = "DURATION", group = "extent")]
    older_than: Option<String>,
    /// Remove all but this many
    #[arg(long, value_name = "N", group = "extent")]
    keep: Option<u64>,
    /// Remove those up to and including this one
    #[arg(long, value_name = "SEQ", group = "extent")]
    through: Option<u64>,
}

pub fn execute(Arguments { environment, older_than, keep, through }: Arguments, options: &Options) -> Result<Answer> {
    let by_number = keep.map_or(Keep::After(through.unwrap_or(0)), Keep::Latest);
    let keep = older_than.as_deref().map_or(by_number, Keep::Recent);
    let pruned = options.environments()?.prune(&environment, options.actor(), &keep)?;
    if let Some(seq) = pruned.stopped_by {
        tell(format_args!("Entry {seq} and all after it stay, since its call was still outside or in doubt."));
    }
    let text = match pruned.through {
        Some(seq) => {
            format!("Pruned {environment} through entry {seq}. Entries: {}. Blobs: {}.", pruned.entries, pruned.blobs)
        }
        None => format!("{environment} has nothing to prune."),
    };
    options.report(json!(pruned), text)
}
