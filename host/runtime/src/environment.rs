//! One isolated world with one journal.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::json;
use stagehost_process::Process;
use stagehost_process::run::Run;
use stagehost_sandbox::{Outside, STATE_FOLDERS, Variables, World};
use stagehost_store::{Digest, Entry, Filter, Origin, Scan, Sqlite, Status, Store, View};
use tokio::sync::watch;

use crate::Result;
use crate::conditions::Conditions;
use crate::deployment::{Deployment, Manifest};
use crate::host::{BEING_MADE, DEFAULT_ENVIRONMENT, Local, Shared};
use crate::hosting::{Permit, Use};
use crate::replay::Cues;
use crate::state::{Commit, each_document, keys};
use crate::waiters::Waiters;

/// The actor of entries that nobody called for.
pub(crate) const HOST: &str = "host";

pub struct Environment {
    pub(crate) shared: Arc<Shared>,
    pub(crate) store: Arc<dyn Store>,
    /// A test session's copy, which writes no file and changes nothing outside.
    pub(crate) is_throw_away: bool,
    /// Only the local `default` environment writes the project's folder.
    pub(crate) writes_folder: bool,
    /// It only prepares the starting state of another.
    pub(crate) is_being_made: bool,
    /// The work that threads of this process have taken on.
    pub(crate) leases: Mutex<HashSet<String>>,
    /// Whose turn it is to commit a component's call, so that one which lost a race wins the next.
    turns: Mutex<HashMap<String, Arc<Mutex<()>>>>,
    deployment: Mutex<Option<Arc<Deployment>>>,
    /// The latest `seq` that this process knows of.
    head: AtomicU64,
    /// Where this process serves it over HTTP, if it does.
    pub(crate) origin: OnceLock<String>,
    /// What stands in for the outside, if it runs an example.
    pub(crate) script: OnceLock<Arc<crate::examples::Script>>,
    /// What stands in for the clock, for chance and for the outside, if it is a replay's.
    pub(crate) cues: OnceLock<Arc<Cues>>,
    /// The latest time that its virtual clock has been seen at, or 0 if its clock is the real one.
    virtual_time: AtomicI64,
    pub(crate) waiters: Waiters,
    deployment_changed: watch::Sender<()>,
}

impl Environment {
    /// One without a name is a throw-away copy.
    pub(crate) fn new(shared: Arc<Shared>, store: Arc<dyn Store>, name: Option<&str>) -> Arc<Self> {
        let environment = Arc::new(Self {
            writes_folder: name == Some(DEFAULT_ENVIRONMENT) && shared.meter.is_none(),
            shared,
            store,
            is_throw_away: name.is_none(),
            is_being_made: name == Some(BEING_MADE),
            leases: Mutex::default(),
            turns: Mutex::default(),
            deployment: Mutex::default(),
            head: AtomicU64::new(0),
            origin: OnceLock::new(),
            script: OnceLock::new(),
            cues: OnceLock::new(),
            virtual_time: AtomicI64::new(0),
            waiters: Waiters::default(),
            deployment_changed: watch::Sender::new(()),
        });
        environment.shared.scheduler.watch(&environment);
        environment
    }

    /// Has the links in its services' results start with this, as in `http://127.0.0.1:3001`.
    pub fn serve_at(&self, origin: String) {
        drop(self.origin.set(origin));
    }

    /// Oldest first.
    pub fn journal(&self, filter: &Filter) -> Result<Vec<Entry>> {
        Ok(self.store.read()?.entries(filter)?)
    }

    /// The `seq` of the latest entry.
    pub fn head(&self) -> Result<u64> {
        Ok(self.store.read()?.head()?)
    }

    /// The actors that the settings give roles to.
    pub fn actors(&self) -> Result<Vec<String>> {
        Ok(self.manifest()?.actors.keys().cloned().collect())
    }

    /// Fires when the tools or prompts may have changed.
    pub fn on_deployment(&self) -> watch::Receiver<()> {
        self.deployment_changed.subscribe()
    }

    /// Fires when `run`, or without one any run, may have changed.
    pub(crate) fn on_change(self: &Arc<Self>, run: Option<String>) -> watch::Receiver<()> {
        let changes = self.waiters.join(run);
        self.shared.scheduler.attend(self);
        changes
    }

    pub(crate) fn now(&self) -> i64 {
        if let Some(cues) = self.cues.get() {
            return cues.now();
        }
        Some(self.virtual_time.load(Ordering::Relaxed)).filter(|time| *time > 0).unwrap_or_else(crate::real_time)
    }

    pub(crate) fn has_a_virtual_clock(&self) -> bool {
        self.virtual_time.load(Ordering::Relaxed) > 0
    }

    /// Reading them is also how this process learns that another has moved the clock.
    pub(crate) fn conditions(&self, view: &dyn View) -> Result<Conditions> {
        let conditions = Conditions::of(view)?;
        self.virtual_time.fetch_max(conditions.clock.map_or(0, |clock| clock.now), Ordering::Relaxed);
        Ok(conditions)
    }

    /// Where the random bytes of the call `what` come from.
    pub(crate) fn seed_for(&self, what: impl FnOnce() -> String) -> Result<String> {
        match (self.cues.get(), self.has_a_virtual_clock()) {
            (Some(cues), _) => Ok(cues.seed()),
            (None, false) => crate::new_seed(),
            (None, true) => self.conditions(&*self.store.read()?)?.seed_for(what),
        }
    }

    /// The active deployment. It is looked up for every call, since another process may have changed it.
    pub(crate) fn deployment(&self, view: &dyn View) -> Result<Arc<Deployment>> {
        let missing = || stagehost_store::Error::corrupt("deployment", "there is none");
        let digest: Digest = view.json(keys::DEPLOYMENT)?.ok_or_else(missing)?;
        if let Some(loaded) = self.deployment.lock().as_ref().filter(|loaded| loaded.digest == digest) {
            return Ok(loaded.clone());
        }
        let loaded = self.shared.library.deployment(digest, view)?;
        *self.deployment.lock() = Some(loaded.clone());
        self.deployment_changed.send_replace(());
        Ok(loaded)
    }

    /// The deployment as the latest call found it.
    pub(crate) fn loaded_deployment(&self) -> Option<Arc<Deployment>> {
        self.deployment.lock().clone()
    }

    /// The active deployment's manifest, which is empty before the first.
    pub(crate) fn manifest(&self) -> Result<Arc<Manifest>> {
        let view = self.store.read()?;
        let Some(digest) = view.json(keys::DEPLOYMENT)? else { return Ok(Arc::default()) };
        self.shared.library.manifest(&digest, &*view)
    }

    /// The version of its process that `run` has pinned.
    pub(crate) fn process_of(&self, run: &Run, view: &dyn View) -> Result<Option<Arc<Process>>> {
        run.process.as_ref().map(|pin| self.shared.library.process(&pin.digest, view)).transpose()
    }

    /// What a component's call can reach.
    pub(crate) fn world(&self, deployment: Arc<Deployment>, outside: Outside) -> World {
        let Local { folder, variables, servers } = self.shared.local.read().clone();
        let (sandbox, store) = (self.shared.library.sandbox.clone(), self.store.clone());
        let writes_folder = self.writes_folder;
        let sealed = || Arc::new(Variables { hides_process: true, ..Variables::default() });
        let variables = if outside == Outside::NotYet { sealed() } else { variables };
        let gated_refs = deployment.manifest.gate.refs.clone();
        let share = self.shared.meter.as_ref().map(|meter| meter.share.clone());
        World {
            sandbox,
            share,
            store,
            folder,
            writes_folder,
            outside,
            variables,
            servers,
            gated_refs,
            toolbox: deployment,
        }
    }

    /// Counts something against its tenant's quotas, if it has a tenant.
    pub(crate) fn admit(&self, purpose: Use) -> Result<Permit> {
        self.shared.meter.as_ref().map_or_else(|| Ok(Permit::default()), |meter| meter.admit(purpose))
    }

    pub(crate) fn turn(&self, component: &str) -> Arc<Mutex<()>> {
        self.turns.lock().entry(component.to_owned()).or_default().clone()
    }

    /// A copy in memory with the deployment and the components' state, and with no runs or pending work.
    pub(crate) fn throw_away_copy(&self, view: &dyn View) -> Result<Arc<Self>> {
        let copy = Self::new(self.shared.clone(), Arc::new(Sqlite::in_memory()?), None);
        let deployment = self.deployment(view)?;
        let mut commit = Commit::begin(&copy, HOST, "copy", Origin::Operator)?;
        for digest in deployment.manifest.skills.values().chain([&deployment.digest]) {
            commit.keep_blobs([(digest.clone(), view.known_blob(digest)?)])?;
        }
        commit.put(keys::DEPLOYMENT.to_owned(), &deployment.digest);
        commit.conditions.is_isolated = Conditions::of(view)?.is_isolated;
        commit.save_conditions();
        for folder in STATE_FOLDERS {
            for document in each_document(view, Scan::under(folder, 1_000)) {
                let (key, value) = document?;
                commit.writes.insert(key, Some(value));
            }
        }
        commit.finish(Status::Ok, json!({ "seq": view.head()? }))?;
        Ok(copy)
    }

    /// Takes note of the journal's head, and says whether another process has moved it.
    pub(crate) fn observe(&self, head: u64) -> bool {
        let has_moved = self.head.fetch_max(head, Ordering::Relaxed) < head;
        if has_moved {
            self.waiters.wake_all();
        }
        has_moved
    }

    /// Takes note of an entry that this process is about to commit.
    pub(crate) fn expect(&self, seq: u64) {
        self.head.store(seq, Ordering::Relaxed);
    }
}
