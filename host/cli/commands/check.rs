use anyhow::{Result, bail};

use crate::output::Answer;
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn execute(_: Arguments, _: &Options) -> Result<Answer> {
    bail!("this version has no `check`.")
}
