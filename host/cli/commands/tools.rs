use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{Connection, ConnectionOptions, Host};

use crate::output::{Answer, one_line, print, tell};
use crate::project::Options;

const LONGEST_SERVER: usize = 64;

/// What a client is offered.
#[derive(clap::Args, Default)]
pub struct Offer {
    /// Offer only the tools that match a glob, or those of one server. May be given several times
    #[arg(long, value_name = "GLOB|SERVER")]
    pub tools: Vec<String>,
    /// List only three tools, which search for, describe and call the others
    #[arg(long)]
    pub compact: bool,
}

impl Offer {
    /// Also warns of each pattern that selects nothing, which is most often a typing mistake.
    pub fn connection_options(self, host: &Host, options: &Options) -> Result<ConnectionOptions> {
        let offered = ConnectionOptions { is_compact: self.compact, ..options.connection_options(self.tools) };
        for pattern in Connection::new(host.environment(), &offered)?.idle_patterns()? {
            tell(format_args!(
                "--tools \"{pattern}\" selects no tool. `stagehost tools` lists the tools and their servers."
            ));
        }
        Ok(offered)
    }
}

pub fn execute(offer: Offer, options: &Options) -> Result<Answer> {
    let host = options.open()?;
    host.refresh_servers()?;
    let tools = Connection::new(host.environment(), &offer.connection_options(&host, options)?)?.tools()?;
    if options.json {
        print(json!(tools))?;
        return Ok(Answer::Yes);
    }
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    let server_width = tools.iter().map(|tool| tool.server.chars().count()).max().unwrap_or(0).min(LONGEST_SERVER);
    for tool in &tools {
        let first_sentence = tool.description.split_inclusive(". ").next().unwrap_or_default();
        let (server, summary) = (one_line(&tool.server, LONGEST_SERVER), one_line(first_sentence.trim(), 100));
        print(format_args!("{:width$}  {server:server_width$}  {summary}", tool.name))?;
    }
    Ok(Answer::Yes)
}
