//! Serves one environment: deploys its project to it, and again whenever that changes.

mod children;
mod deploying;
mod upcoming;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use stagehost_process::Problem;
use stagehost_sandbox::servers::Servers;
use stagehost_sandbox::{Folder, Variables};
use stagehost_store::{Sqlite, Store};

use crate::deployment::{Library, SERVER_PATIENCE};
use crate::environments;
use crate::hosting::{Account, Control, Meter, Provision, StoredSecrets};
use crate::project::{Fingerprint, ServerSettings, make_state_folder};
use crate::scheduler::Scheduler;
use crate::services::Service;
use crate::{Environment, Error, Installation, Result};
use children::Reports;
use upcoming::Upcoming;

pub(crate) const DEFAULT_ENVIRONMENT: &str = "default";
/// No name that a user can give.
pub(crate) const BEING_MADE: &str = "(new)";
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// A component that comes with the binary. It has no privileges: only the grants beside it.
pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    /// The SHA-256 of `wasm`.
    pub digest: &'static str,
    pub grants: &'static str,
    /// Its answer to `tools.list`, so that a first start need not compile it.
    pub listing: Option<&'static str>,
    pub is_replica: bool,
}

pub struct Host {
    root: PathBuf,
    environment: Arc<Environment>,
    is_default: bool,
    installation: Installation,
    /// Whose releases it runs, in place of the project in `root`.
    account: Option<Arc<Account>>,
    /// A thread of its own follows the project's files.
    is_watched: AtomicBool,
    /// Held while a deployment is made.
    deployed: Mutex<Deployed>,
}

#[derive(Default)]
struct Deployed {
    skills: String,
    fingerprint: Fingerprint,
    secrets: StoredSecrets,
    /// What a tenant's environment runs.
    provision: Option<Arc<Provision>>,
    problems: Vec<Problem>,
    /// What an environment that is being made starts with. Without any, `default` takes the settings' template.
    first_services: Option<Vec<Service>>,
    /// While it is being opened for clients that list its tools first.
    may_put_off: bool,
    syncs_skills: bool,
    servers: BTreeMap<String, ServerSettings>,
    reports: Reports,
}

/// What an environment has in common with its throw-away copies.
pub(crate) struct Shared {
    pub library: Arc<Library>,
    pub scheduler: Arc<Scheduler>,
    pub local: RwLock<Local>,
    /// Where the project has errors, as it was last read.
    pub faults: Mutex<Vec<String>>,
    /// Its tenant's.
    pub meter: Option<Arc<Meter>>,
    upcoming: Upcoming,
}

impl Shared {
    pub(crate) fn new(library: Arc<Library>, scheduler: Arc<Scheduler>, meter: Option<Arc<Meter>>) -> Self {
        let (local, faults, upcoming) = Default::default();
        Self { library, scheduler, local, faults, meter, upcoming }
    }
}

/// What belongs to this machine, and so is no part of a stored deployment.
#[derive(Clone, Default)]
pub(crate) struct Local {
    pub folder: Arc<Folder>,
    pub variables: Arc<Variables>,
    pub servers: Arc<Servers>,
}

impl Host {
    /// Opens the project in `root` and deploys it. Blocks.
    pub fn open(
        installation: &Installation,
        root: &Path,
        tenant: Option<&str>,
        environment: &str,
    ) -> Result<Arc<Self>> {
        Self::of_a_folder(installation, root, tenant, environment)?.with_its_folder_deployed()
    }

    /// The same, but if seeding its services takes compiling, the deployment is finished in the background.
    pub(crate) fn open_early(installation: &Installation, root: &Path, environment: &str) -> Result<Arc<Self>> {
        let mut host = Self::of_a_folder(installation, root, None, environment)?;
        host.deployed.get_mut().may_put_off = true;
        let host = host.with_its_folder_deployed()?;
        host.deployed.lock().may_put_off = false;
        host.deploy_in_the_background().map(|()| host)
    }

    /// An environment that is gone when it is dropped, in which the starting state of another is prepared.
    pub(crate) fn in_memory(installation: &Installation, root: &Path, services: Vec<Service>) -> Result<Arc<Self>> {
        let mut host = Self::new(installation, root, (BEING_MADE, Arc::new(Sqlite::in_memory()?)), None)?;
        host.deployed.get_mut().first_services = Some(services);
        host.with_its_folder_deployed()
    }

    /// An environment of a tenant, which runs that tenant's current release.
    pub(crate) fn of_a_tenant(account: &Arc<Account>, environment: &str) -> Result<Arc<Self>> {
        let (installation, provision) = (&account.control.installation, account.provision()?);
        let (name, store) = environments::open_live(&*installation.database, Some(&account.id), environment)?;
        let host = Self::new(installation, &account.control.root, (&name, store), Some(account))?;
        host.deploy_release(account, provision, &mut host.deployed.lock())?;
        Ok(Arc::new(host))
    }

    /// As `in_memory`, with a tenant's files, which need not be those of its current release.
    pub(crate) fn workshop_of(
        account: &Arc<Account>,
        provision: Arc<Provision>,
        services: Vec<Service>,
    ) -> Result<Self> {
        let (Control { installation, root, .. }, store) = (&*account.control, Arc::new(Sqlite::in_memory()?));
        let mut host = Self::new(installation, root, (BEING_MADE, store), Some(account))?;
        host.deployed.get_mut().first_services = Some(services);
        host.deploy_provision(provision, &mut host.deployed.lock())?;
        Ok(host)
    }

    fn of_a_folder(installation: &Installation, root: &Path, tenant: Option<&str>, environment: &str) -> Result<Self> {
        let root = make_state_folder(root)?;
        let (name, store) = environments::open_live(&*installation.database, tenant, environment)?;
        Self::new(installation, &root, (&name, store), None)
    }

    fn with_its_folder_deployed(self) -> Result<Arc<Self>> {
        // If the files changed meanwhile, this may have put an older reading over another process's newer one.
        for _ in 0..3 {
            let mut deployed = self.deployed.lock();
            self.deploy_folder(&mut deployed)?;
            if Fingerprint::of(&self.root, &deployed.skills) == deployed.fingerprint {
                break;
            }
        }
        let folder = self.environment.shared.local.read().folder.clone();
        if let Err(error) = folder.recover(&*self.environment.store) {
            tracing::warn!("A file that was being written when the host stopped cannot be put in place: {error}");
        }
        Ok(Arc::new(self))
    }

    /// Nothing is deployed yet.
    fn new(
        installation: &Installation,
        root: &Path,
        (name, store): (&str, Arc<dyn Store>),
        account: Option<&Arc<Account>>,
    ) -> Result<Self> {
        let (library, scheduler) = (installation.library()?, installation.scheduler.clone());
        let shared = Shared::new(library, scheduler, account.map(|it| it.meter.clone()));
        let environment = Environment::new(Arc::new(shared), store, Some(name));
        environment.conditions(&*environment.store.read()?)?;
        Ok(Self {
            root: root.to_owned(),
            environment,
            is_default: name == DEFAULT_ENVIRONMENT,
            installation: installation.clone(),
            account: account.cloned(),
            is_watched: AtomicBool::new(false),
            deployed: Mutex::new(Deployed { skills: "skills".into(), ..Deployed::default() }),
        })
    }

    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    /// Whether it runs a tenant's releases, and not the project in its folder.
    pub fn is_a_tenants(&self) -> bool {
        self.account.is_some()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn skills_folder(&self) -> PathBuf {
        self.root.join(&self.deployed.lock().skills)
    }

    /// Whether the settings name a repository to fetch skills from.
    pub fn syncs_skills(&self) -> bool {
        self.deployed.lock().syncs_skills
    }

    /// Deploys the project as it is now, and logs what is newly wrong with it.
    pub fn reload(&self) -> Result<()> {
        let mut deployed = self.deployed.lock();
        let known = deployed.problems.clone();
        self.deploy(&mut deployed)?;
        deployed.problems.iter().filter(|it| !known.contains(it)).for_each(|problem| tracing::warn!("{problem}"));
        Ok(())
    }

    /// What is wrong with the project as it was last read.
    pub fn problems(&self) -> Vec<Problem> {
        self.deployed.lock().problems.clone()
    }

    /// Runs automation and deadlines in the background, and follows changes to the project's files.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        let manifest = self.environment.manifest()?;
        self.await_servers(|name| manifest.is_unlisted(name), SERVER_PATIENCE)?;
        self.environment.shared.scheduler.follow(&self.environment);
        self.environment.shared.scheduler.take_work(true);
        // Tenants are all followed by one thread.
        if self.account.is_some() || self.is_watched.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let host = Arc::downgrade(self);
        let watch = move || {
            while let Some(()) = host.upgrade().map(|host| host.follow_changes()) {
                std::thread::sleep(WATCH_INTERVAL);
            }
        };
        std::thread::Builder::new()
            .name("project".into())
            .spawn(watch)
            .map_err(|error| Error::Setup(error.to_string()))?;
        Ok(())
    }

    /// Lets the automation that is under way finish, for up to `grace`. The next server picks up what is left.
    pub fn stop(&self, grace: Duration) {
        self.environment.shared.scheduler.stop(grace);
        self.stop_servers();
        if let Some(Err(error)) = self.account.as_ref().map(|account| account.save_usage()) {
            tracing::warn!("The last second's usage is not stored: {error}");
        }
    }

    /// Where its project's files are.
    pub(crate) fn project_folder(&self) -> PathBuf {
        self.deployed.lock().provision.as_ref().map_or(&self.root, |provision| &provision.root).clone()
    }
}
