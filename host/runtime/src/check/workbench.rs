//! A project's components, with none of its environments, secrets or child servers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stagehost_sandbox::servers::Servers;

use crate::deployment::{Draft, Manifest};
use crate::host::Shared;
use crate::project::Project;
use crate::services::Service;
use crate::{BuiltIn, Error, Installation, Result};

/// Where processes are checked and their examples run. It writes nothing in the project.
pub struct Workbench {
    pub(crate) root: PathBuf,
    pub(crate) shared: Arc<Shared>,
    pub(crate) reactor: tokio::runtime::Handle,
    _state: tempfile::TempDir,
}

impl Workbench {
    pub fn new(root: &Path, built_ins: &'static [BuiltIn], reactor: tokio::runtime::Handle) -> Result<Self> {
        let root = std::path::absolute(root).ok().filter(|root| root.is_dir()).ok_or_else(|| {
            Error::Setup(format!("{} is not a folder. Name the project with --project.", root.display()))
        })?;
        let state =
            tempfile::tempdir().map_err(|error| Error::Setup(format!("There is no temporary folder: {error}.")))?;
        let installation = Installation::open(state.path(), None, built_ins, reactor.clone())?;
        let (library, scheduler) = (installation.library()?, installation.scheduler);
        let shared = Arc::new(Shared::new(library, scheduler, None));
        Ok(Self { root, shared, reactor, _state: state })
    }

    /// What `project` would deploy, but for its servers.
    pub(crate) fn draft(&self, project: Project, services: &[Service]) -> Result<Draft> {
        let mut draft =
            Draft::of(project, (services, true), &Manifest::default(), &self.shared.library, &Servers::new())?;
        draft.problems.retain(|problem| !Draft::is_about_serving(problem));
        Ok(draft)
    }
}
