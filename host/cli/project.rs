//! The options that every command takes, and the project that they name.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use stagehost_runtime::check::Workbench;
use stagehost_runtime::hosting::Hosting;
use stagehost_runtime::replay::Replayer;
use stagehost_runtime::{BuiltIn, Connection, ConnectionOptions, Environments, Host, Installation, OWNER};

use crate::compiler;
use crate::output::{Answer, print, tell};
use crate::progress::Task;

const BUILT_INS: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

pub const DEFAULT_ENVIRONMENT: &str = "default";
/// mmc-mcp's name for `STAGEHOST_PROJECT`.
pub const OLD_PROJECT_VARIABLE: &str = "MCP_PROJECT_ROOT";

/// How long a command waits for retries, and for work that another process has.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args, Default)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The project's folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value_os_t = default_project(),
        env = "STAGEHOST_PROJECT"
    )]
    pub project: PathBuf,
    /// The environment
    #[arg(long, global = true, value_name = "NAME", default_value = DEFAULT_ENVIRONMENT, env = "STAGEHOST_ENV")]
    pub env: String,
    /// The tenant, in place of the project in the folder
    #[arg(long, global = true, value_name = "NAME")]
    pub tenant: Option<String>,
    /// Who calls. Without it you are `owner`, who has every role
    #[arg(long, global = true, value_name = "NAME", env = "STAGEHOST_ACTOR")]
    pub actor: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// A PostgreSQL database to keep the state in, in place of .stagehost
    #[arg(long, global = true, value_name = "URL", env = "STAGEHOST_DATABASE", hide_env_values = true)]
    database: Option<String>,
    #[arg(skip)]
    hosting: OnceLock<Arc<Hosting>>,
}

impl Options {
    /// For the default environment of another project, whose state is in its own folder unless there is a `database`.
    pub fn of(project: &Path, database: Option<&str>) -> Self {
        let (project, database) = (project.to_owned(), database.map(str::to_owned));
        Self { project, database, env: DEFAULT_ENVIRONMENT.to_owned(), ..Self::default() }
    }

    /// Prints the result of a command that has succeeded.
    pub fn report(&self, for_programs: Value, for_people: impl Display) -> Result<Answer> {
        if self.json { print(for_programs) } else { print(for_people) }?;
        Ok(Answer::Yes)
    }

    /// The same for a list, which has a line for each item.
    pub fn list(&self, all: Value, lines: impl Iterator<Item = String>, if_empty: &str) -> Result<Answer> {
        let lines = Vec::from_iter(lines);
        if lines.is_empty() && !self.json {
            tell(if_empty);
            return Ok(Answer::Yes);
        }
        self.report(all, lines.join("\n"))
    }

    /// Deploys the project, and reports what is wrong with it.
    pub fn open(&self) -> Result<Arc<Host>> {
        self.open_environment(&self.env)
    }

    pub fn open_environment(&self, name: &str) -> Result<Arc<Host>> {
        let host = self.hosting()?.host(self.tenant.as_deref(), name)?;
        host.problems().iter().for_each(tell);
        Ok(host)
    }

    pub fn replayer(&self) -> Result<Replayer> {
        Ok(Replayer::new(&self.project, BUILT_INS, tokio::runtime::Handle::current())?)
    }

    pub fn environments(&self) -> Result<Environments> {
        Ok(self.hosting()?.environments(self.tenant.as_deref())?)
    }

    /// The same one each time, so that a process has one pool and one scheduler.
    pub fn hosting(&self) -> Result<&Arc<Hosting>> {
        if let Some(hosting) = self.hosting.get() {
            return Ok(hosting);
        }
        let reactor = tokio::runtime::Handle::current();
        let installation = Installation::open(&self.project, self.database(), BUILT_INS, reactor)?;
        let opened = Hosting::open(&installation, &self.project, compiler::command()?);
        Ok(self.hosting.get_or_init(|| opened))
    }

    pub fn database(&self) -> Option<&str> {
        self.database.as_deref().map(str::trim).filter(|url| !url.is_empty())
    }

    pub fn workbench(&self) -> Result<Workbench> {
        Ok(Workbench::new(&self.project, BUILT_INS, tokio::runtime::Handle::current())?)
    }

    pub fn actor(&self) -> &str {
        self.actor.as_deref().unwrap_or(OWNER)
    }

    pub fn connection_options(&self, tools: Vec<String>) -> ConnectionOptions {
        ConnectionOptions { actor: self.actor.clone(), tools, ..ConnectionOptions::default() }
    }

    pub fn connect(&self, host: &Host, tools: Vec<String>) -> Result<Connection> {
        Ok(Connection::new(host.environment(), &self.connection_options(tools))?)
    }
}

fn default_project() -> PathBuf {
    std::env::var_os(OLD_PROJECT_VARIABLE).unwrap_or_else(|| ".".into()).into()
}

/// Lets the automation of a run finish, or says that it has not.
pub fn finish_automation(host: &Host, run: Option<&str>) -> Result<()> {
    let Some(run) = run else { return Ok(()) };
    let _task = Task::begin(format_args!("Finishing the automation of run {run}"));
    if !host.environment().finish_automation(run, PATIENCE)? {
        tell(format_args!(
            "Run {run} still has automation pending. It goes on under `stagehost serve`, or with the next call."
        ));
    }
    Ok(())
}
