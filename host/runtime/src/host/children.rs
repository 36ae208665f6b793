//! The child servers of a host, whose tools are part of its deployment.

use std::sync::Arc;
use std::time::Duration;

use stagehost_sandbox::Declared;
use stagehost_sandbox::servers::{self, Servers};

use super::Host;
use crate::Result;
use crate::deployment::SERVER_PATIENCE;

/// Each child server's tools, and why it does not start.
pub(super) type Reports = Vec<(Option<Vec<Declared>>, Option<String>)>;

impl Host {
    /// Starts the child servers, and deploys the tools that they have now.
    pub fn refresh_servers(&self) -> Result<()> {
        self.await_servers(|_| true, 3 * SERVER_PATIENCE)
    }

    /// The same, if `tool` may belong to a server whose tools are not known yet.
    pub fn find_server_of(&self, tool: &str) -> Result<()> {
        let manifest = self.environment.manifest()?;
        let may_have_it = |name: &str| manifest.is_unlisted(name) && tool.starts_with(&format!("{name}_"));
        self.await_servers(may_have_it, Duration::from_secs(60))
    }

    pub(super) fn await_servers(&self, is_wanted: impl Fn(&str) -> bool, patience: Duration) -> Result<()> {
        servers::start_all(self.servers().values().filter(|server| is_wanted(&server.name)), patience);
        if self.deployed.lock().reports == self.reports() { Ok(()) } else { self.reload() }
    }

    pub(crate) fn server_summary(&self, name: &str) -> Option<String> {
        Some(self.deployed.lock().servers.get(name)?.settings.summary())
    }

    pub(crate) fn stop_servers(&self) {
        self.servers().values().for_each(|server| server.stop());
    }

    pub(super) fn servers(&self) -> Arc<Servers> {
        self.environment.shared.local.read().servers.clone()
    }

    pub(super) fn reports(&self) -> Reports {
        self.servers().values().map(|server| server.report()).collect()
    }
}
