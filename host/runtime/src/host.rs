//! Serves one project: deploys its folder, and again whenever that changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use stagehost_process::Problem;
use stagehost_sandbox::servers::{self, Launch, Server, Servers};
use stagehost_sandbox::{Declared, Folder, Sandbox, Variables};
use stagehost_store::{Sqlite, Store};

use crate::deployment::{Draft, Library, SERVER_PATIENCE};
use crate::environments;
use crate::project::{Fingerprint, Project, STATE, ServerSettings};
use crate::scheduler::Scheduler;
use crate::services::{self, Service, template};
use crate::{Environment, Error, Installation, Result};

pub(crate) const DEFAULT_ENVIRONMENT: &str = "default";
/// No name that a user can give.
pub(crate) const BEING_MADE: &str = "(new)";
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// How long files have to stay as they are before they are read, and how often that is waited for at most.
const SETTLING: (Duration, u32) = (Duration::from_millis(25), 40);

/// A component that comes with the binary. It has no privileges: only the grants beside it.
pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    pub grants: &'static str,
    /// Its answer to `tools.list`, so that a first start need not compile it.
    pub listing: Option<&'static str>,
    pub is_replica: bool,
}

pub struct Host {
    root: PathBuf,
    environment: Arc<Environment>,
    reactor: tokio::runtime::Handle,
    /// Held while a deployment is made.
    deployed: Mutex<Deployed>,
}

#[derive(Default)]
struct Deployed {
    skills: String,
    fingerprint: Fingerprint,
    problems: Vec<Problem>,
    /// What an environment that is being made starts with. Without any, `default` takes the settings' template.
    first_services: Option<Vec<Service>>,
    syncs_skills: bool,
    servers: BTreeMap<String, ServerSettings>,
    reports: Reports,
}

/// Each child server's tools, and why it does not start.
type Reports = Vec<(Option<Vec<Declared>>, Option<String>)>;

/// What all the environments of a host have in common.
pub(crate) struct Shared {
    pub library: Library,
    pub scheduler: Arc<Scheduler>,
    pub local: RwLock<Local>,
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
        let root = make_state_folder(root)?;
        let (name, store) = environments::open_live(&*installation.database, tenant, environment)?;
        Self::on(installation, root, (&name, store), None)
    }

    /// An environment that is gone when it is dropped, in which the starting state of another is prepared.
    pub(crate) fn in_memory(installation: &Installation, root: &Path, services: Vec<Service>) -> Result<Arc<Self>> {
        Self::on(installation, root.to_owned(), (BEING_MADE, Arc::new(Sqlite::in_memory()?)), Some(services))
    }

    fn on(
        installation: &Installation,
        root: PathBuf,
        (name, store): (&str, Arc<dyn Store>),
        first_services: Option<Vec<Service>>,
    ) -> Result<Arc<Self>> {
        let Installation { components, built_ins, reactor, scheduler, .. } = installation.clone();
        let sandbox = Sandbox::new(reactor.clone()).map_err(Error::Setup)?;
        let library = Library::new(sandbox, built_ins, components);
        let shared = Arc::new(Shared { library, scheduler, local: RwLock::default() });
        let environment = Environment::new(shared, store, Some(name));
        environment.conditions(&*environment.store.read()?)?;
        let host = Self {
            root,
            environment,
            reactor,
            deployed: Mutex::new(Deployed { skills: "skills".into(), first_services, ..Deployed::default() }),
        };
        // If the files changed meanwhile, this may have put an older reading over another process's newer one.
        for _ in 0..3 {
            let mut deployed = host.deployed.lock();
            host.deploy(&mut deployed)?;
            if Fingerprint::of(&host.root, &deployed.skills) == deployed.fingerprint {
                break;
            }
        }
        let folder = host.environment.shared.local.read().folder.clone();
        if let Err(error) = folder.recover(&*host.environment.store) {
            tracing::warn!("A file that was being written when the host stopped cannot be put in place: {error}");
        }
        Ok(Arc::new(host))
    }

    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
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

    /// Deploys the project's folder as it is now, and logs what is newly wrong with it.
    pub fn reload(&self) -> Result<()> {
        let mut deployed = self.deployed.lock();
        let known = deployed.problems.clone();
        self.deploy(&mut deployed)?;
        deployed.problems.iter().filter(|it| !known.contains(it)).for_each(|problem| tracing::warn!("{problem}"));
        Ok(())
    }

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

    fn await_servers(&self, is_wanted: impl Fn(&str) -> bool, patience: Duration) -> Result<()> {
        servers::start_all(self.servers().values().filter(|server| is_wanted(&server.name)), patience);
        if self.deployed.lock().reports == self.reports() { Ok(()) } else { self.reload() }
    }

    pub(crate) fn server_summary(&self, name: &str) -> Option<String> {
        Some(self.deployed.lock().servers.get(name)?.settings.summary())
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
        self.servers().values().for_each(|server| server.stop());
    }

    fn follow_changes(&self) {
        self.servers().values().for_each(Server::tend);
        let deployed = self.deployed.lock();
        let look = || Fingerprint::of(&self.root, &deployed.skills);
        let mut seen = look();
        if seen == deployed.fingerprint && self.reports() == deployed.reports {
            return;
        }
        // A file that is still being copied, or is removed in order to be replaced, is no news yet.
        for _ in 0..SETTLING.1 {
            std::thread::sleep(SETTLING.0);
            if std::mem::replace(&mut seen, look()) == seen {
                break;
            }
        }
        drop(deployed);
        if let Err(error) = self.reload() {
            tracing::warn!("{error}\nThe project as it last was keeps serving.");
            if matches!(error, Error::Store(_)) {
                // The files are not at fault, so they are tried again unchanged.
                self.deployed.lock().fingerprint = Fingerprint::default();
            }
        }
    }

    fn deploy(&self, deployed: &mut Deployed) -> Result<()> {
        // Taken first, so that a change made during the reading is noticed next time.
        (deployed.fingerprint, deployed.reports) = (Fingerprint::of(&self.root, &deployed.skills), self.reports());
        let project = Project::read(&self.root).map_err(|problem| Error::Setup(problem.to_string()))?;
        let (environment, shared, settings) = (&self.environment, &self.environment.shared, &project.settings);
        let (running, variables) = (self.servers(), Arc::new(project.variables.clone()));
        let server = |(name, written): (&String, &ServerSettings)| {
            let launch = Launch::new(&written.settings, &self.root, &variables);
            let unchanged = running.get(name).filter(|server| server.launch == launch).cloned();
            (name.clone(), unchanged.unwrap_or_else(|| Server::new(name, launch, self.reactor.clone())))
        };
        let servers: Arc<Servers> = Arc::new(settings.servers.iter().map(server).collect());
        *shared.local.write() =
            Local { folder: Arc::new(project.folder(&self.root)), variables, servers: servers.clone() };
        (deployed.skills, deployed.servers) = (settings.skills.clone(), settings.servers.clone());
        deployed.syncs_skills = !settings.sync.is_empty();
        let stored = services::stored(&*environment.store.read()?)?;
        let new = match (&stored, &deployed.first_services, &settings.template) {
            (None, None, Some(named)) if environment.writes_folder => {
                Some(template::read(&self.root, named).map_err(|it| Error::Setup(it.to_string()))?)
            }
            (None, first, _) => first.clone(),
            _ => None,
        };
        let (is_new, services) = (new.is_some(), new.or(stored).unwrap_or_default());
        let named = settings.template.as_ref().filter(|_| environment.writes_folder && !is_new);
        let unapplied = named.and_then(|named| template::unapplied(&self.root, named, &services));
        let mut draft = Draft::of(project, (&services, is_new), &environment.manifest()?, &shared.library, &servers)?;
        environment.activate(&mut draft, &services)?;
        deployed.problems = draft.problems.into_iter().chain(unapplied).collect();
        Ok(())
    }

    fn servers(&self) -> Arc<Servers> {
        self.environment.shared.local.read().servers.clone()
    }

    fn reports(&self) -> Reports {
        self.servers().values().map(|server| server.report()).collect()
    }
}

/// Makes the folder for a project's state, which keeps itself out of Git, and gives the project's full path.
pub(crate) fn make_state_folder(root: &Path) -> Result<PathBuf> {
    if !root.is_dir() {
        let root = root.display();
        return Err(Error::Setup(format!(
            "{root} is not a folder. Name a project, or start one with `stagehost init`."
        )));
    }
    make_folders(root).map_err(|error| Error::Setup(format!("{} cannot be made: {error}.", root.join(STATE).display())))
}

fn make_folders(root: &Path) -> std::io::Result<PathBuf> {
    let root = std::path::absolute(root)?;
    let state = root.join(STATE);
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(&state)?;
    if !state.join(".gitignore").exists() {
        std::fs::write(state.join(".gitignore"), "*\n")?;
    }
    Ok(root)
}
