//! What all the tenants and environments of one host process stand on.

mod archive;
mod backup;
mod restore;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_sandbox::Sandbox;
use stagehost_store::{Database, Key, OnDemand, Postgres, Sort, SqliteFolder, Store};

use crate::deployment::Library;
use crate::project::{STATE, make_state_folder};
use crate::scheduler::Scheduler;
use crate::{BuiltIn, Error, Result};

const COMPONENTS: &str = "components";

#[derive(Clone)]
pub struct Installation {
    pub database: Arc<dyn Database>,
    /// What belongs to no one environment, such as tenants and tokens. It is not made until it is first written.
    pub control: Arc<dyn Store>,
    /// Dropped-in components, as blobs. They are too large to keep in each environment.
    pub components: Arc<dyn Store>,
    pub built_ins: &'static [BuiltIn],
    pub reactor: tokio::runtime::Handle,
    pub(crate) scheduler: Arc<Scheduler>,
    library: Arc<Mutex<Option<Arc<Library>>>>,
}

impl Installation {
    /// The one in the PostgreSQL database at `url`, or else the one in the state folder of the project in `root`.
    /// `reactor` must be a multi-threaded runtime's.
    pub fn open(
        root: &Path,
        url: Option<&str>,
        built_ins: &'static [BuiltIn],
        reactor: tokio::runtime::Handle,
    ) -> Result<Self> {
        let database = connect(root, url)?;
        restore::refuse_if_half_done(&*database)?;
        let own = |name| Arc::new(OnDemand::new(database.clone(), Key::new(None, Sort::Internal, name)));
        let (control, components) = (own("control"), own(COMPONENTS));
        let scheduler = Scheduler::start(database.clone(), reactor.clone())?;
        Ok(Self { database, control, components, built_ins, reactor, scheduler, library: Arc::default() })
    }

    /// With the sandbox, which is not started for a command that needs none.
    pub(crate) fn library(&self) -> Result<Arc<Library>> {
        let mut library = self.library.lock();
        if let Some(library) = &*library {
            return Ok(library.clone());
        }
        let sandbox = Sandbox::new(self.reactor.clone()).map_err(Error::Setup)?;
        Ok(library.insert(Arc::new(Library::new(sandbox, self.built_ins, self.components.clone()))).clone())
    }
}

fn connect(root: &Path, url: Option<&str>) -> Result<Arc<dyn Database>> {
    match url {
        Some(url) => Ok(Arc::new(Postgres::connect(url)?)),
        None => Ok(Arc::new(SqliteFolder::at(&make_state_folder(root)?.join(STATE)))),
    }
}
