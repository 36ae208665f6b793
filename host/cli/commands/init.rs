use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::example;
use crate::output::{Answer, tell};
use crate::project::{DEFAULT_ENVIRONMENT, Options};

/// A folder with any of these is a project, whose behaviour the example's settings would change.
pub(super) const PARTS_OF_A_PROJECT: [&str; 6] =
    ["stagehost.toml", "config/config.json", "skills", "connectors", "context", "data/roles.json"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to start it. A folder that is a project already gets no example
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Start context/ for work items, decisions and other records, in place of the example
    #[arg(long)]
    records: bool,
}

pub fn execute(arguments: &Arguments, options: &Options) -> Result<Answer> {
    let root = std::path::absolute(options.project.join(arguments.folder.as_deref().unwrap_or(Path::new(""))))?;
    let root: PathBuf = root.components().collect();
    let unwritable = || format!("{} cannot be written", root.display());
    let is_whole = !example::is_unfinished(&root);
    if arguments.records && is_whole && root.join("context").is_dir() {
        tell(format_args!("{} has context/ already, which is left as it is.", root.display()));
    } else if arguments.records {
        example::write_records(&root).with_context(unwritable)?;
        tell(format_args!(
            "Started context/ in {}, with schemas, state machines and settings to edit.",
            root.display()
        ));
    } else if is_whole && PARTS_OF_A_PROJECT.iter().any(|part| root.join(part).exists()) {
        tell(format_args!("{} is a project already, and is left as it is.", root.display()));
    } else {
        let made = example::write(&root).with_context(unwritable)?;
        tell(format_args!(
            "Started a project in {}, with an example process:\n  {}",
            root.display(),
            made.join("\n  ")
        ));
    }
    let settings = json!({ "mcpServers": servers(&root, options)? });
    tell("\nGive each agent the entry of its own actor, in its MCP client's settings:");
    options.report(settings.clone(), format_args!("{settings:#}"))
}

/// How a client starts each actor's server, on the environment and the database that this command was given.
fn servers(root: &Path, options: &Options) -> Result<Map<String, Value>> {
    let (program, folder) = (std::env::current_exe()?, root.to_string_lossy());
    let server = |actor: Option<&str>| {
        let mut arguments = vec!["serve", "--project", &folder];
        arguments.extend(actor.into_iter().flat_map(|actor| ["--actor", actor]));
        if options.env != DEFAULT_ENVIRONMENT {
            arguments.extend(["--env", &options.env]);
        }
        let mut server = json!({ "command": program.to_string_lossy(), "args": arguments });
        // It may hold a password, and other users can see a command's arguments.
        if let Some(url) = options.database() {
            server["env"] = json!({ "STAGEHOST_DATABASE": url });
        }
        server
    };
    let actors = Options::of(root, options.database()).open()?.environment().actors()?;
    let mut servers = Map::new();
    for actor in options.actor.clone().map_or(actors, |actor| vec![actor]) {
        // Clients put this in front of each tool's name, and allow those only so much.
        let name: String =
            actor.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).take(12).collect();
        let name = (1..)
            .map(|n| if n == 1 { name.clone() } else { format!("{name}{n}") })
            .find(|it| !servers.contains_key(it));
        servers.insert(name.unwrap_or_default(), server(Some(&actor)));
    }
    if servers.is_empty() {
        servers.insert("stagehost".into(), server(None));
    }
    Ok(servers)
}
