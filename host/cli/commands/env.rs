use anyhow::Result;

use crate::output::{Answer, print};
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make an environment
    Create {
        name: String,
        /// A built-in template's id, or a file
        #[arg(long, value_name = "ID|FILE")]
        template: Option<String>,
    },
}

pub fn execute(Action::Create { name, template }: Action, options: &Options) -> Result<Answer> {
    options.create(&name, template.as_deref())?;
    print(name)?;
    Ok(Answer::Yes)
}
