use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{FaultRule, Faults};

use crate::output::{Answer, one_line, print, tell};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// The environment
    #[arg(value_name = "ENV")]
    environment: String,
    /// A TOML file of [[faults]], which replaces the rules. Without it they are shown
    file: Option<PathBuf>,
    /// Remove every rule
    #[arg(long, conflicts_with = "file")]
    clear: bool,
}

pub fn execute(Arguments { environment, file, clear }: Arguments, options: &Options) -> Result<Answer> {
    let new = file.as_deref().map(Faults::read).transpose()?.or(clear.then(Faults::default));
    let host = options.open_environment(&environment)?;
    if let Some(new) = new {
        host.environment().set_faults(options.actor(), new)?.iter().for_each(tell);
    }
    let faults = host.environment().faults()?;
    if options.json {
        print(json!(faults))?;
    } else if faults.is_empty() {
        print(format_args!("{environment} has no fault rules."))?;
    } else {
        for FaultRule { fault, tool, seen, hits, .. } in &faults.rules {
            let fault = json!(fault).as_str().unwrap_or_default().to_owned();
            print(one_line(&format!("{fault:12}  {tool}  hit {hits} of {seen} calls"), usize::MAX))?;
        }
    }
    Ok(Answer::Yes)
}
