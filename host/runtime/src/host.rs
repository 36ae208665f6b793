//! Serves one project: deploys its folder, and again whenever that changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use stagehost_process::Problem;
use stagehost_sandbox::{Folder, Sandbox, Variables};
use stagehost_store::Sqlite;

use crate::deployment::{Draft, Library};
use crate::project::{Fingerprint, Project, STATE};
use crate::scheduler::Scheduler;
use crate::{Environment, Error, Result};

const DEFAULT_ENVIRONMENT: &str = "default";
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// A component that comes with the binary. It has no privileges: only the grants beside it.
pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    pub grants: &'static str,
}

pub struct Host {
    root: PathBuf,
    environment: Arc<Environment>,
    /// Held while a deployment is made.
    deployed: Mutex<Deployed>,
}

#[derive(Default)]
struct Deployed {
    skills: String,
    fingerprint: Fingerprint,
    problems: Vec<Problem>,
}

/// What all the environments of a host have in common.
pub(crate) struct Shared {
    pub library: Library,
    pub scheduler: Arc<Scheduler>,
    pub local: RwLock<(Arc<Folder>, Arc<Variables>)>,
}

impl Host {
    /// Opens the project in `root` and deploys it. Blocks, and `reactor` must be a multi-threaded runtime's.
    pub fn open(
        root: &Path,
        environment: &str,
        built_ins: &'static [BuiltIn],
        reactor: tokio::runtime::Handle,
    ) -> Result<Arc<Self>> {
        if !root.is_dir() {
            return Err(Error::Setup(format!(
                "{} is not a folder. Name a project, or start one with `stagehost init`.",
                root.display()
            )));
        }
        if environment != DEFAULT_ENVIRONMENT {
            return Err(Error::Setup(format!(
                "There is no environment \"{environment}\". The only one is \"{DEFAULT_ENVIRONMENT}\"."
            )));
        }
        let (root, state) = make_state_folder(root)
            .map_err(|error| Error::Setup(format!("{} cannot be made: {error}.", root.join(STATE).display())))?;
        let library =
            Library::new(Sandbox::new(reactor.clone()).map_err(Error::Setup)?, built_ins, state.join("components.db"));
        let shared = Arc::new(Shared { library, scheduler: Scheduler::start(reactor)?, local: RwLock::default() });
        let store = Sqlite::open(&state.join("environments").join(format!("{environment}.db")))?;
        let environment = Environment::new(shared, Arc::new(store), false);
        let host = Self {
            root,
            environment,
            deployed: Mutex::new(Deployed { skills: "skills".into(), ..Deployed::default() }),
        };
        host.deploy(&mut host.deployed.lock())?;
        let folder = host.environment.shared.local.read().0.clone();
        if let Err(error) = folder.recover(&*host.environment.store) {
            tracing::warn!("A file that was being written when the host stopped cannot be put in place: {error}");
        }
        Ok(Arc::new(host))
    }

    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    /// What is wrong with the project as it was last read.
    pub fn problems(&self) -> Vec<Problem> {
        self.deployed.lock().problems.clone()
    }

    /// Runs automation and deadlines in the background, and follows changes to the project's files.
    pub fn start(self: &Arc<Self>) -> Result<()> {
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
    }

    fn follow_changes(&self) {
        let mut deployed = self.deployed.lock();
        if Fingerprint::of(&self.root, &deployed.skills) == deployed.fingerprint {
            return;
        }
        let known = deployed.problems.clone();
        match self.deploy(&mut deployed) {
            Ok(()) => deployed
                .problems
                .iter()
                .filter(|it| !known.contains(it))
                .for_each(|problem| tracing::warn!("{problem}")),
            Err(error) => {
                tracing::warn!("{error}\nThe project as it last was keeps serving.");
                if matches!(error, Error::Store(_)) {
                    // The files are not at fault, so they are tried again unchanged.
                    deployed.fingerprint = Fingerprint::default();
                }
            }
        }
    }

    fn deploy(&self, deployed: &mut Deployed) -> Result<()> {
        // Taken first, so that a change made during the reading is noticed next time.
        deployed.fingerprint = Fingerprint::of(&self.root, &deployed.skills);
        let project = Project::read(&self.root).map_err(|problem| Error::Setup(problem.to_string()))?;
        let (environment, shared) = (&self.environment, &self.environment.shared);
        *shared.local.write() = (Arc::new(project.folder(&self.root)), Arc::new(project.variables.clone()));
        deployed.skills.clone_from(&project.settings.skills);
        let draft = Draft::of(project, &environment.manifest()?, &shared.library)?;
        environment.activate(&draft)?;
        deployed.problems = draft.problems;
        Ok(())
    }
}

/// The project's full path, and the folder for its state, which keeps itself out of Git.
fn make_state_folder(root: &Path) -> std::io::Result<(PathBuf, PathBuf)> {
    let root = std::path::absolute(root)?;
    let state = root.join(STATE);
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(state.join("environments"))?;
    if !state.join(".gitignore").exists() {
        std::fs::write(state.join(".gitignore"), "*\n")?;
    }
    Ok((root, state))
}
