//! A tenant's release made ready on this host, under its policy and with its secrets. Its environments share it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_sandbox::servers::{Launch, Server};
use stagehost_sandbox::{Share, Variables};
use stagehost_store::Digest;

use super::account::{Account, Basis};
use crate::deployment::Draft;
use crate::host::Local;
use crate::project::{Project, ServerSettings};
use crate::{Error, Result};

/// How many states of environments are remembered to need no deployment.
const MOST_SETTLED: usize = 1_000;

pub(crate) struct Provision {
    pub root: PathBuf,
    pub local: Local,
    pub share: Arc<Share>,
    pub servers: BTreeMap<String, ServerSettings>,
    pub(super) template: Option<String>,
    pub(super) basis: Arc<Basis>,
    host_root: PathBuf,
    settled: Mutex<HashSet<Digest>>,
}

impl Provision {
    pub(super) fn load(account: &Account, basis: Arc<Basis>) -> Result<Self> {
        let secrets = basis.secrets.open(&account.control.root)?;
        let root = account.unpack(basis.release.as_ref())?;
        Self::of(account, basis, root, secrets)
    }

    pub(super) fn of(
        account: &Account,
        basis: Arc<Basis>,
        root: PathBuf,
        secrets: BTreeMap<String, String>,
    ) -> Result<Self> {
        let (project, host_root) = (read(&root, &basis)?, account.control.root.clone());
        let mut of_project = project.variables.of_project.clone();
        of_project
            .extend(basis.policy.variables.iter().filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))));
        of_project.extend(secrets.clone());
        let variables = Arc::new(Variables { of_project, hides_process: true });
        // A server's settings are the operator's, so they may name the host's variables, and it runs in the host's folder.
        let for_servers = Variables { of_project: secrets, hides_process: false };
        let server = |(name, written): (&String, &ServerSettings)| {
            let launch = Launch::new(&written.settings, &host_root, &for_servers);
            (name.clone(), Server::new(name, launch, account.control.installation.reactor.clone()))
        };
        let servers = Arc::new(project.settings.servers.iter().map(server).collect());
        let local = Local { folder: Arc::new(project.folder(&root).fixed()), variables, servers };
        let (servers, template) = (project.settings.servers, project.settings.template);
        Ok(Self {
            root,
            local,
            share: account.meter.share.clone(),
            servers,
            template,
            basis,
            host_root,
            settled: Mutex::default(),
        })
    }

    pub(crate) fn read(&self) -> Result<Project> {
        read(&self.root, &self.basis)
    }

    pub(crate) fn cap(&self, draft: &mut Draft) {
        self.basis.policy.cap_grants(draft, &self.host_root);
    }

    /// Whether deploying to an environment in this state is known to change nothing.
    pub(crate) fn is_settled(&self, state: &Digest) -> bool {
        self.settled.lock().contains(state)
    }

    pub(crate) fn settle(&self, state: Digest) {
        let mut settled = self.settled.lock();
        if settled.len() >= MOST_SETTLED {
            settled.clear();
        }
        settled.insert(state);
    }
}

fn read(root: &Path, basis: &Basis) -> Result<Project> {
    if !root.is_dir() {
        return Err(Error::Setup(format!(
            "{} has been removed while it was in use. Restart this host.",
            root.display()
        )));
    }
    let mut project = Project::read_confined(root)?;
    basis.policy.cap_servers(&mut project);
    Ok(project)
}
