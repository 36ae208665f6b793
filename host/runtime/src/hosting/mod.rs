//! Many tenants in one host process. They share one sandbox, one library and one scheduler.
//!
//! Every method blocks. Where a tenant is optional, `None` is the project in the host's own folder.

mod account;
mod bundle;
mod cache;
mod control;
mod key;
mod meter;
mod policy;
mod provision;
mod quotas;
mod releases;
mod secrets;
mod sessions;
mod tenants;
mod tokens;
mod unpacked;
mod upkeep;
mod workshop;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use stagehost_sandbox::Compiler;
use stagehost_sandbox::grants::{Size, Time};
pub use stagehost_sandbox::{OverQuota, compile_for_a_host};
use stagehost_store::{Key, Store, View, Writes};

pub(crate) use account::Account;
pub use bundle::Bundle;
pub(crate) use control::Control;
pub use key::KEY_VARIABLE;
pub use meter::Permit;
pub(crate) use meter::{Meter, Use};
pub use policy::Policy;
pub(crate) use provision::Provision;
pub use quotas::Quotas;
pub use releases::{Deployed, Release};
pub(crate) use secrets::{LOCAL, StoredSecrets};
pub use secrets::{MAX_SECRET_BYTES, SecretInfo};
pub use sessions::{Remembered, SESSION_IDLE_TIME, SessionRecord};
pub use tenants::{Tenant, Usage};
pub use tokens::{Access, TOKEN_PREFIX, Token};

use crate::{Environment, Error, Host, Installation, Result};
use cache::Cache;
use control::keys;

/// How many environments, and how many tenants, stay loaded while nothing uses them.
const IDLE_ENVIRONMENTS: usize = 256;
const IDLE_TENANTS: usize = 4_096;

pub struct Hosting {
    control: Arc<Control>,
    /// By name.
    accounts: Cache<String, Account>,
    /// By their tenant's id and their name.
    hosts: Cache<(Option<String>, String), Host>,
    /// The environments of the host's own project that it has served. Another host's folder may be another project.
    served_locally: Mutex<HashSet<String>>,
    compiler: CompilerCommand,
    origin: OnceLock<String>,
    upkeep: Once,
    this: Weak<Self>,
}

/// A program and its first arguments. With two more, a size in bytes and a time in seconds, it calls
/// [`compile_for_a_host`].
pub type CompilerCommand = (PathBuf, &'static [&'static str]);

impl Hosting {
    /// `root` is the host's own folder, which needs nothing in it.
    pub fn open(installation: &Installation, root: &Path, compiler: CompilerCommand) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            control: Arc::new(Control::new(installation.clone(), std::path::absolute(root).unwrap_or(root.into()))),
            accounts: Cache::new(IDLE_TENANTS, |account| {
                Arc::strong_count(&account.meter) > 1 || !account.meter.is_at_rest()
            }),
            hosts: Cache::new(IDLE_ENVIRONMENTS, |host| Arc::strong_count(host.environment()) > 1),
            served_locally: Mutex::default(),
            compiler,
            origin: OnceLock::new(),
            upkeep: Once::new(),
            this: this.clone(),
        })
    }

    pub fn installation(&self) -> &Installation {
        &self.control.installation
    }

    pub fn control(&self) -> &Arc<dyn Store> {
        &self.installation().control
    }

    /// Writes to the control store under its lock, with a journal entry that says what was done.
    pub fn change(&self, tool: &str, arguments: Value, writes: impl FnOnce(&dyn View) -> Result<Writes>) -> Result<()> {
        self.control.change(tool, arguments, writes)
    }

    /// It runs its tenant's current release. Ask for each request, since what is held stays loaded.
    pub fn host(&self, tenant: Option<&str>, environment: &str) -> Result<Arc<Host>> {
        self.host_of(tenant.map(|name| self.account(name)).transpose()?.as_ref(), environment)
    }

    /// The same, as soon as it can list its tools: see [`Environment::is_deployed`].
    pub fn early_host(&self, tenant: Option<&str>, environment: &str) -> Result<Arc<Host>> {
        self.load_host(tenant.map(|name| self.account(name)).transpose()?.as_ref(), environment, true)
    }

    pub fn environment(&self, tenant: Option<&str>, name: &str) -> Result<Arc<Environment>> {
        Ok(self.host(tenant, name)?.environment().clone())
    }

    /// Counts a request that is no tool call against its tenant's quotas.
    pub fn admit(&self, tenant: Option<&str>) -> Result<Permit> {
        tenant.map_or_else(|| Ok(Permit::default()), |name| self.account(name)?.meter.admit(Use::Administration))
    }

    /// Has the links in all services' results start with this, as in `https://stagehost.example.com`.
    pub fn serve_at(&self, origin: String) {
        let origin = self.origin.get_or_init(|| origin);
        self.hosts.all().iter().for_each(|(_, host)| host.environment().serve_at(origin.clone()));
    }

    /// Runs the automation and the deadlines of every tenant in the background.
    pub fn start(&self) -> Result<()> {
        let (this, scheduler) = (self.this.clone(), &self.installation().scheduler);
        scheduler.open_with(move |key: &Key| this.upgrade().map_or(Ok(None), |this| this.open_for_work(key)));
        scheduler.take_work(true);
        self.start_upkeep()
    }

    /// Lets the automation that is under way finish, for up to `grace`, and stores what has been used.
    pub fn stop(&self, grace: Duration) {
        self.installation().scheduler.stop(grace);
        self.hosts.all().iter().for_each(|(_, host)| host.stop_servers());
        if let Err(error) = self.save_usage() {
            tracing::warn!("The last second's usage is not stored: {error}");
        }
    }

    fn account(&self, name: &str) -> Result<Arc<Account>> {
        let name = tenants::checked_name(name)?;
        let load = || {
            let account = Account::load(&self.control, &name)?;
            self.installation().library()?.sandbox.compile_with(self.compiler()?);
            self.start_upkeep().map(|()| account)
        };
        let mut account = self.accounts.get(&name, load)?;
        if let Err(Error::Missing(_)) = account.standing() {
            // The name may have been made again since.
            self.accounts.forget(&name, &account);
            account = self.accounts.get(&name, load)?;
        }
        account.standing().map(|_| account)
    }

    fn host_of(&self, account: Option<&Arc<Account>>, environment: &str) -> Result<Arc<Host>> {
        let host = self.load_host(account, environment, false)?;
        host.environment().await_deployment().map(|()| host)
    }

    fn load_host(&self, account: Option<&Arc<Account>>, environment: &str, is_early: bool) -> Result<Arc<Host>> {
        let key = (account.map(|account| account.id.clone()), environment.trim().to_lowercase());
        let load = || {
            let host = match account {
                Some(account) => Host::of_a_tenant(account, environment)?,
                None if is_early => Host::open_early(self.installation(), &self.control.root, environment)?,
                None => Host::open(self.installation(), &self.control.root, None, environment)?,
            };
            self.origin.get().into_iter().for_each(|origin| host.environment().serve_at(origin.clone()));
            self.served_locally.lock().extend(account.is_none().then(|| key.1.clone()));
            Ok(host)
        };
        let host = self.hosts.get(&key, load)?;
        match host.environment().head() {
            Err(Error::Store(stagehost_store::Error::Gone(_))) => {
                self.hosts.forget(&key, &host);
                self.hosts.get(&key, load)
            }
            other => other.and_then(|_| host.follow_its_tenant()).map(|()| host),
        }
    }

    /// `None` if its work is not for this host.
    fn open_for_work(&self, Key { tenant, name, .. }: &Key) -> Result<Option<Arc<Environment>>> {
        let account = match tenant {
            None if self.served_locally.lock().contains(name) => None,
            None => return Ok(None),
            Some(id) => {
                let Some(tenant) = control::load::<String>(&*self.control.view()?, &keys::id(id))? else {
                    return Ok(None);
                };
                Some(self.account(&tenant)?)
            }
        };
        Ok(Some(self.host_of(account.as_ref(), name)?.environment().clone()))
    }

    fn compiler(&self) -> Result<Compiler> {
        let (program, arguments) = self.compiler.clone();
        let memory = setting("STAGEHOST_COMPILE_MEMORY", Size(4 << 30))?;
        Ok(Compiler {
            program,
            arguments,
            memory,
            time: setting("STAGEHOST_COMPILE_TIME", Time(Duration::from_secs(300)))?,
        })
    }
}

fn setting<T: serde::de::DeserializeOwned>(variable: &str, default: T) -> Result<T> {
    let Some(text) = std::env::var(variable).ok().filter(|text| !text.trim().is_empty()) else { return Ok(default) };
    serde_json::from_value(text.into()).map_err(|error| Error::Setup(format!("{variable}: {error}.")))
}
