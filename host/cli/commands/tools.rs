use anyhow::Result;
use serde_json::json;

use crate::output::{Answer, one_line, print};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only tools whose names match. May be given several times
    #[arg(long, value_name = "GLOB")]
    tools: Vec<String>,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let host = options.open()?;
    host.refresh_servers()?;
    let tools = options.connect(&host, arguments.tools)?.tools()?;
    if options.json {
        print(json!(tools))?;
        return Ok(Answer::Yes);
    }
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    for tool in &tools {
        let first_sentence = tool.description.split_inclusive(". ").next().unwrap_or_default();
        print(format_args!("{:width$}  {}", tool.name, one_line(first_sentence.trim(), 100)))?;
    }
    Ok(Answer::Yes)
}
