//! The options that every command takes, and the project that they name.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use stagehost_runtime::check::Workbench;
use stagehost_runtime::hosting::Hosting;
use stagehost_runtime::replay::Replayer;
use stagehost_runtime::{BuiltIn, Connection, ConnectionOptions, Environments, Host, Installation, OWNER};

use crate::commands::tenant::COMPILE;
use crate::output::tell;

const BUILT_INS: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

/// How long a command waits for retries, and for work that another process has.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The project's folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = ".",
        env = "MCP_PROJECT_ROOT",
        hide_env_values = true
    )]
    pub project: PathBuf,
    /// The environment
    #[arg(long, global = true, value_name = "NAME", default_value = "default")]
    pub env: String,
    /// The tenant, in place of the project in the folder
    #[arg(long, global = true, value_name = "NAME")]
    pub tenant: Option<String>,
    /// Who calls. Without it you are `owner`, who has every role
    #[arg(long, global = true, value_name = "NAME")]
    pub actor: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// A PostgreSQL database to keep the state in, in place of .stagehost
    #[arg(long, global = true, value_name = "URL", env = "STAGEHOST_DATABASE", hide_env_values = true)]
    pub database: Option<String>,
    #[arg(skip)]
    installation: OnceLock<Installation>,
    #[arg(skip)]
    hosting: OnceLock<Arc<Hosting>>,
}

impl Options {
    /// Deploys the project, and reports what is wrong with it.
    pub fn open(&self) -> Result<Arc<Host>> {
        self.open_at(&self.project)
    }

    pub fn open_at(&self, root: &Path) -> Result<Arc<Host>> {
        self.open_environment(root, &self.env)
    }

    pub fn open_environment(&self, root: &Path, name: &str) -> Result<Arc<Host>> {
        let host = match root == self.project {
            true => self.hosting()?.host(self.tenant.as_deref(), name)?,
            false => Host::open(&self.installation_at(root)?, root, None, name)?,
        };
        host.problems().iter().for_each(tell);
        Ok(host)
    }

    pub fn replayer_at(&self, root: &Path) -> Result<Replayer> {
        Ok(Replayer::new(root, BUILT_INS, tokio::runtime::Handle::current())?)
    }

    pub fn environments(&self) -> Result<Environments> {
        Ok(self.hosting()?.environments(self.tenant.as_deref())?)
    }

    pub fn hosting(&self) -> Result<&Arc<Hosting>> {
        if let Some(hosting) = self.hosting.get() {
            return Ok(hosting);
        }
        // This is the running program even after an upgrade has replaced its file.
        let itself = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
        let compiler = (itself.map_or_else(std::env::current_exe, Ok)?, COMPILE);
        let opened = Hosting::open(&self.installation()?, &self.project, compiler);
        Ok(self.hosting.get_or_init(|| opened))
    }

    /// The same one each time, so that a process has one pool and one scheduler.
    pub fn installation(&self) -> Result<Installation> {
        if let Some(installation) = self.installation.get() {
            return Ok(installation.clone());
        }
        let opened = Installation::open(&self.project, self.database(), BUILT_INS, tokio::runtime::Handle::current())?;
        Ok(self.installation.get_or_init(|| opened).clone())
    }

    /// Any folder but the project's is a scratch one, which keeps its own state whatever --database says.
    pub fn installation_at(&self, root: &Path) -> Result<Installation> {
        if root == self.project {
            return self.installation();
        }
        Ok(Installation::open(root, None, BUILT_INS, tokio::runtime::Handle::current())?)
    }

    pub fn database(&self) -> Option<&str> {
        self.database.as_deref().map(str::trim).filter(|url| !url.is_empty())
    }

    pub fn workbench(&self) -> Result<Workbench> {
        anyhow::ensure!(self.tenant.is_none(), "this command reads a project's folder. Leave out --tenant.");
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

/// Lets the automation of a run finish, or says that it has not.
pub fn finish_automation(host: &Host, run: Option<&str>) -> Result<()> {
    if let Some(run) = run
        && !host.environment().finish_automation(run, PATIENCE)?
    {
        tell(format_args!(
            "Run {run} still has automation pending. It goes on under `stagehost serve`, or with the next call."
        ));
    }
    Ok(())
}
