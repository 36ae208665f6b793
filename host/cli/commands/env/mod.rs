mod diff;
mod faults;
mod prune;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{Environment, EnvironmentInfo, Problem, Sort, Start, timestamp};

use crate::output::{Answer, is_stdout, one_line, tell, write_whole};
use crate::progress::Task;
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make an environment: empty, from a template, or as a copy
    Create {
        /// What to call it
        name: String,
        /// A built-in template's id, such as software_company_default, or a file
        #[arg(long, value_name = "ID|FILE", conflicts_with = "from")]
        template: Option<String>,
        /// What to copy. The copy has no secrets and no outside access until `env connect`
        #[arg(long, value_name = "ENV|SNAPSHOT")]
        from: Option<String>,
        /// Copy it as it was after this entry of its journal
        #[arg(long, value_name = "SEQ", requires = "from")]
        at: Option<u64>,
        /// Make its clock virtual and its randomness repeatable
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
    },
    /// List the environments and snapshots
    List,
    /// Delete an environment or a snapshot. Snapshots outlive their environment
    Delete {
        /// What to delete
        #[arg(value_name = "ENV|SNAPSHOT")]
        name: String,
    },
    /// Refuse writes and pause automation, in every process
    Freeze(Named),
    /// Let a frozen environment take writes and run automation again
    Thaw(Named),
    /// Give a copy or an import its secrets and its outside access
    Connect(Named),
    /// Take away an environment's secrets and its outside access
    Disconnect(Named),
    /// Keep an environment's state under a name. It never changes
    Snapshot {
        /// The environment
        #[arg(value_name = "ENV")]
        environment: String,
        /// What to call the snapshot
        name: String,
    },
    /// Remove the start of an environment's journal, for good. Its state stays as it is
    Prune(prune::Arguments),
    /// Show how two environments or snapshots differ, and exit with 1 if they do
    Diff {
        /// The earlier one
        a: String,
        /// The later one
        b: String,
    },
    /// Have an environment's replicas fail by rule, or show the rules
    Faults(faults::Arguments),
    /// Move a virtual clock on, and fire the deadlines that it passes
    Advance {
        /// The environment
        #[arg(value_name = "ENV")]
        environment: String,
        /// Such as 90m, 24h or 3d
        #[arg(allow_hyphen_values = true)]
        duration: String,
    },
    /// Write an environment or a snapshot as a file. Equal states give equal bytes
    Export {
        /// What to write
        #[arg(value_name = "ENV|SNAPSHOT")]
        environment: String,
        /// Where to, or - for stdout
        #[arg(short, long, value_name = "FILE", default_value = "-")]
        output: PathBuf,
    },
    /// Make an environment from a file of `env export`, from MCPSystem's export or from mmc-mcp's events.db
    Import {
        /// What to call it
        name: String,
        /// What to read
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Named {
    /// The environment
    #[arg(value_name = "ENV")]
    name: String,
}

impl Action {
    /// For those that may take long, and do not show that themselves.
    fn task(&self) -> Option<Task> {
        Some(Task::begin(match self {
            Self::Create { name, .. } | Self::Snapshot { name, .. } => format!("Making {name}"),
            Self::Import { file, .. } => format!("Importing {}", file.display()),
            Self::Advance { environment, .. } => format!("Advancing {environment}"),
            Self::Prune(pruning) => format!("Pruning {}", pruning.environment),
            Self::Delete { name } => format!("Deleting {name}"),
            _ => return None,
        }))
    }
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let _task = action.task();
    let (all, operator) = (options.environments()?, options.actor());
    let made = |name: String, warnings: Vec<Problem>| (warnings.iter().for_each(tell), name).1;
    let change = |name: String, act: &dyn Fn(&Arc<Environment>) -> stagehost_runtime::Result<()>| {
        act(options.open_environment(&name)?.environment())?;
        anyhow::Ok(name)
    };
    let name = match action {
        Action::Create { name, template, from, at, seed } => {
            let start = from.as_deref().map(|from| Start::Copy(from, at)).or(template.as_deref().map(Start::Template));
            let warnings = all.create(&name, &start.unwrap_or(Start::Empty), seed)?;
            made(name, warnings)
        }
        Action::Import { name, file } => all.import(&name, &file).map(|warnings| made(name, warnings))?,
        Action::Snapshot { environment, name } => all.snapshot(&environment, &name).map(|()| name)?,
        Action::Freeze(Named { name }) => change(name, &|it| it.set_frozen(operator, true))?,
        Action::Thaw(Named { name }) => {
            let host = options.open_environment(&name)?;
            host.environment().set_frozen(operator, false)?;
            // A migration or a seed may have waited for this.
            host.reload().map(|()| name)?
        }
        Action::Connect(Named { name }) => change(name, &|it| it.set_connected(operator, true))?,
        Action::Disconnect(Named { name }) => change(name, &|it| it.set_connected(operator, false))?,
        Action::Advance { environment, duration } => change(environment, &|it| it.advance(operator, &duration))?,
        Action::Faults(arguments) => return faults::execute(arguments, options),
        Action::Prune(arguments) => return prune::execute(arguments, options),
        Action::List => {
            let all = all.list()?;
            let width = all.iter().map(|it| it.name.len()).max().unwrap_or(0);
            return options.list(json!(all), all.iter().map(|it| describe(it, width)), "There are no environments.");
        }
        Action::Diff { a, b } => return diff::execute(&all, (&a, &b), options.json),
        Action::Export { environment, output } => {
            write_whole(&output, |out| Ok(all.export(&environment, out)?))?;
            if is_stdout(&output) {
                return Ok(Answer::Yes);
            }
            return options.report(
                json!({ "exported": environment, "file": output.to_string_lossy() }),
                format_args!("Wrote {}.", output.display()),
            );
        }
        Action::Delete { name } => {
            all.delete(&name)?;
            return options.report(json!({ "deleted": name }), format_args!("Deleted {name}."));
        }
    };
    let changed = all.describe(&name)?;
    options.report(json!(changed), describe(&changed, 0))
}

fn describe(EnvironmentInfo { name, sort, services, live, conditions, .. }: &EnvironmentInfo, width: usize) -> String {
    let is_a_snapshot = *sort == Sort::Snapshot;
    let reached = |id: &String| {
        let Some(live) = live.get(id) else { return id.clone() };
        let secret = live["secret"].as_str().map(|name| format!(" with {name}")).unwrap_or_default();
        format!("{id} (live at {}{secret})", live["url"].as_str().unwrap_or_default())
    };
    let services: Vec<_> = services.iter().map(reached).collect();
    let notes = [
        Some(if services.is_empty() { "no services".to_owned() } else { services.join(", ") }),
        conditions.origin.as_ref().map(|origin| format!("from {origin}")),
        conditions.clock.map(|clock| format!("seed {}, clock at {}", clock.seed, timestamp(clock.now))),
        conditions.is_frozen.then(|| "frozen".to_owned()),
        (conditions.is_isolated && !is_a_snapshot).then(|| "not connected".to_owned()),
    ];
    let (sort, notes) = (if is_a_snapshot { "snapshot" } else { "environment" }, notes.into_iter().flatten());
    one_line(&format!("{name:width$}  {sort:11}  {}", Vec::from_iter(notes).join("; ")), usize::MAX)
}
