//! A tenant's release made ready on this host, under its policy and with its secrets. Its environments share it.
//!
//! The files are unpacked into a folder, so they are read as any project's are. That folder is only a cache.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_sandbox::servers::{Launch, Server};
use stagehost_sandbox::{Share, Variables};
use stagehost_store::Digest;
use tempfile::TempDir;

use super::account::{Account, Basis};
use super::bundle::Index;
use super::releases;
use crate::deployment::Draft;
use crate::host::{Local, make_state_folder};
use crate::project::{Project, STATE, ServerSettings};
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

impl Account {
    /// Gives the folder with the files of a release. A tenant that has none has an empty project.
    fn unpack(&self, release: Option<&Digest>) -> Result<PathBuf> {
        let view = self.control.view()?;
        let index = release.map_or(Ok(Index::default()), |digest| releases::index_of(&self.id, digest, &*view))?;
        let folder = unpacked(&make_state_folder(&self.control.root)?).join(&self.id).join(index.digest().as_str());
        if index.is_unpacked_in(&folder) {
            return Ok(folder);
        }
        let scratch = self.scratch_folder()?;
        index.unpack(scratch.path(), |digest| releases::content_of(&self.id, digest, &*view))?;
        // Another process may have been quicker.
        if !index.is_unpacked_in(&folder) {
            drop(std::fs::remove_dir_all(&folder));
            let moved = std::fs::rename(scratch.path(), &folder);
            moved.or_else(
                |error| if index.is_unpacked_in(&folder) { Ok(()) } else { Err(unwritable(&folder, error)) },
            )?;
        }
        Ok(folder)
    }

    pub(super) fn scratch_folder(&self) -> Result<TempDir> {
        let parent = unpacked(&make_state_folder(&self.control.root)?).join(&self.id);
        std::fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).map_err(|it| unwritable(&parent, it))
    }
}

/// Has a folder for each tenant's id, and in that one for each release's digest.
pub(super) fn unpacked(host_root: &Path) -> PathBuf {
    host_root.join(STATE).join("deployments")
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::Setup(format!("{} cannot be written: {error}.", folder.display()))
}
