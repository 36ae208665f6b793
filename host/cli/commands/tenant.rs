use anyhow::{Result, bail};

use crate::output::Answer;
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {}

pub fn execute(_: Action, _: &Options) -> Result<Answer> {
    bail!("this version has no `tenant`.")
}
