//! What making an environment needs of a project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stagehost_process::Problem;

use crate::host::DEFAULT_ENVIRONMENT;
use crate::project::CONNECTORS;
use crate::services::Service;
use crate::{Environment, Host, Installation, Result};

pub(crate) trait Workshop: Send + Sync {
    /// An environment in memory with these services, seeded, and what is wrong with the project.
    fn prepare(&self, services: Vec<Service>) -> Result<(Arc<Environment>, Vec<Problem>)>;

    /// Makes `default` if there is none, and deploys the project to it.
    fn deploy_default(&self) -> Result<()>;

    /// Where the files are that an environment has not written itself.
    fn folder(&self) -> &Path;

    /// Whether the project may have a component of its own by this name. A file's ending counts in any letter case.
    fn has_connector(&self, name: &str) -> bool {
        let mut files = std::fs::read_dir(self.folder().join(CONNECTORS)).into_iter().flatten().flatten();
        files.any(|file| file.file_name().eq_ignore_ascii_case(format!("{name}.wasm")))
    }

    /// Refuses one more environment or snapshot, if there is no room for it.
    fn admit(&self, _name: &str) -> Result<()> {
        Ok(())
    }
}

pub(super) struct ProjectFolder {
    pub installation: Installation,
    pub root: PathBuf,
}

impl Workshop for ProjectFolder {
    fn prepare(&self, services: Vec<Service>) -> Result<(Arc<Environment>, Vec<Problem>)> {
        let host = Host::in_memory(&self.installation, &self.root, services)?;
        Ok((host.environment().clone(), host.problems()))
    }

    fn deploy_default(&self) -> Result<()> {
        Host::open(&self.installation, &self.root, None, DEFAULT_ENVIRONMENT).map(drop)
    }

    fn folder(&self) -> &Path {
        &self.root
    }
}
