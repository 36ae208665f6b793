//! Making a tenant's environments, from its release and within its quotas.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_process::Problem;
use stagehost_sandbox::OverQuota;

use super::Hosting;
use super::account::Account;
use super::meter::UNTIL_SOMETHING_IS_DELETED;
use super::provision::Provision;
use crate::environments::Workshop;
use crate::host::DEFAULT_ENVIRONMENT;
use crate::services::Service;
use crate::{Environment, Environments, Host, Result};

struct OfATenant {
    hosting: Arc<Hosting>,
    account: Arc<Account>,
    provision: Arc<Provision>,
    /// The names that count against the quota until this is dropped, whether or not they have been made.
    reserved: Mutex<Vec<String>>,
}

impl Hosting {
    /// Meant for one request or command, since it keeps to the release that the tenant has now.
    pub fn environments(self: &Arc<Self>, tenant: Option<&str>) -> Result<Environments> {
        let Some(tenant) = tenant else { return Environments::of(self.installation(), &self.control.root) };
        let account = self.account(tenant)?;
        let (id, provision) = (account.id.clone(), account.provision()?);
        let workshop = OfATenant { hosting: self.clone(), account, provision, reserved: Mutex::default() };
        Ok(Environments::with(self.installation(), Some(&id), Arc::new(workshop)))
    }
}

impl Workshop for OfATenant {
    fn prepare(&self, services: Vec<Service>) -> Result<(Arc<Environment>, Vec<Problem>)> {
        let host = Host::workshop_of(&self.account, self.provision.clone(), services)?;
        Ok((host.environment().clone(), host.problems()))
    }

    fn deploy_default(&self) -> Result<()> {
        self.hosting.host_of(Some(&self.account), DEFAULT_ENVIRONMENT).map(drop)
    }

    fn folder(&self) -> &Path {
        &self.provision.root
    }

    fn admit(&self, name: &str) -> Result<()> {
        let (account, quotas) = (&self.account, self.account.meter.quotas());
        if quotas.storage.is_some() {
            account.measure().and_then(|_| account.meter.check_storage(0))?;
        }
        let Some(quota) = quotas.environments else { return Ok(()) };
        let mut being_made = account.being_made.lock();
        let mut names = account.environment_names()?;
        names.extend(being_made.iter().cloned().chain([name.to_owned()]));
        if names.len() as u64 > quota {
            let message =
                format!("This tenant has all of its quota of {quota} environments and snapshots. Delete one.");
            return Err(OverQuota { quota: "environments", message, retry_after: UNTIL_SOMETHING_IS_DELETED }.into());
        }
        being_made.insert(name.to_owned());
        self.reserved.lock().push(name.to_owned());
        Ok(())
    }
}

impl Drop for OfATenant {
    fn drop(&mut self) {
        let reserved = self.reserved.get_mut();
        self.account.being_made.lock().retain(|name| !reserved.contains(name));
    }
}
