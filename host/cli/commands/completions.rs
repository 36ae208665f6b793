use anyhow::Result;
use clap_complete::Shell;
use serde_json::json;

use crate::output::Answer;
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell to write a script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn execute(Arguments { shell }: Arguments, mut program: clap::Command, options: &Options) -> Result<Answer> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "stagehost", &mut script);
    let script = String::from_utf8(script)?;
    options.report(json!({ "shell": shell.to_string(), "script": script }), script.trim_end())
}
