//! Making, changing and deleting tenants.

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_store::{LONGEST_NAME, Scan, View, Writes, plain_name};

use super::control::{keys, load, stored, unwrap};
use super::{Hosting, Policy, Quotas, meter, releases};
use crate::state::each_document;
use crate::{Error, Result, new_seed, real_time};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    /// All that it owns is kept under this, which is new each time a name is made.
    pub id: String,
    pub created: i64,
    /// Its own, without the policy's.
    pub quotas: Quotas,
    /// The number of the release that it runs.
    pub deployment: Option<u64>,
}

/// Counted since the tenant was made, on all hosts.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub tenant: String,
    /// With jobs.
    pub calls: u64,
    /// For being over a quota.
    pub refused: u64,
    pub cpu_seconds: f64,
    pub storage_bytes: u64,
    pub environments: u64,
    /// Those that hold, from wherever they come.
    pub quotas: Quotas,
}

impl Hosting {
    pub fn tenant(&self, name: &str) -> Result<Tenant> {
        Ok(self.account(name)?.standing()?.tenant.clone())
    }

    pub fn tenants(&self) -> Result<Vec<Tenant>> {
        let view = self.control.view()?;
        let all = each_document(&*view, Scan::under(keys::TENANTS, 1_000));
        all.map(|document| document.and_then(|(key, bytes)| unwrap(&key, &bytes))).collect()
    }

    pub fn create_tenant(&self, name: &str, quotas: Quotas) -> Result<Tenant> {
        let name = checked_name(name)?;
        let tenant = Tenant { name: name.clone(), id: new_seed()?, created: real_time(), quotas, deployment: None };
        self.change("tenant-create", json!(tenant), |view| match view.get(&keys::tenant(&name))? {
            Some(_) => Err(Error::Setup(format!("There is a tenant \"{name}\" already. Choose another name."))),
            None => Ok(Writes::from([(keys::tenant(&name), stored(&tenant)), (keys::id(&tenant.id), stored(&name))])),
        })?;
        Ok(tenant)
    }

    /// Replaces all its own quotas.
    pub fn set_quotas(&self, name: &str, quotas: Quotas) -> Result<Tenant> {
        self.change("tenant-quota", json!({ "tenant": name, "quotas": quotas }), |view| {
            let tenant = Tenant { quotas, ..require(view, name)? };
            Ok(Writes::from([(keys::tenant(&tenant.name), stored(&tenant))]))
        })?;
        self.tenant(name)
    }

    /// The policy that holds for a tenant, or the installation's.
    pub fn policy(&self, tenant: Option<&str>) -> Result<Policy> {
        let view = self.control.view()?;
        let tenant = tenant.map(|name| require(&*view, name)).transpose()?;
        policy_of(tenant.as_ref(), &*view)
    }

    /// A tenant's own policy stands in place of the installation's. `None` takes one away.
    pub fn set_policy(&self, tenant: Option<&str>, policy: Option<Policy>) -> Result<()> {
        policy.iter().try_for_each(Policy::check)?;
        self.change("tenant-policy", json!({ "tenant": tenant }), |view| {
            let tenant = tenant.map(|name| require(view, name)).transpose()?;
            let key = tenant.map_or(keys::POLICY.into(), |tenant| keys::owned(&tenant.id, keys::POLICY));
            Ok(Writes::from([(key, policy.as_ref().and_then(stored))]))
        })
    }

    /// Counts a change that the tenant's own admin asks for against its quota of them.
    pub fn admit_change(&self, name: &str) -> Result<()> {
        self.account(name)?.meter.admit_change()
    }

    pub fn usage(&self, name: &str) -> Result<Usage> {
        let account = self.account(name)?;
        account.save_usage()?;
        let tally = meter::tally_of(&account.id, &*self.control.view()?)?;
        Ok(Usage {
            tenant: account.name.clone(),
            calls: tally.calls,
            refused: tally.refused,
            cpu_seconds: tally.cpu_micros as f64 / 1e6,
            storage_bytes: account.measure()?,
            environments: account.environment_names()?.len() as u64,
            quotas: account.meter.quotas(),
        })
    }

    /// The tenant is gone in one commit. Its stores follow, now or as soon as no host is using them.
    pub fn delete_tenant(&self, name: &str) -> Result<()> {
        self.change("tenant-delete", json!({ "tenant": name }), |view| {
            let Tenant { name, id, .. } = require(view, name)?;
            let mut gone = releases::content_keys(&id, view)?;
            for folder in [keys::owned(&id, ""), keys::secret(&id, "")] {
                for document in each_document(view, Scan::under(&folder, 256)) {
                    gone.insert(document?.0);
                }
            }
            let mut writes: Writes =
                gone.into_iter().chain([keys::tenant(&name), keys::id(&id)]).map(|key| (key, None)).collect();
            writes.insert(format!("{}{id}", keys::DELETED), stored(&real_time()));
            Ok(writes)
        })?;
        if let Err(error) = self.follow_changes().and_then(|()| self.sweep()) {
            tracing::warn!("The tenant is deleted, and a running host will remove what is left of its stores: {error}");
        }
        Ok(())
    }
}

pub(super) fn require(view: &dyn View, name: &str) -> Result<Tenant> {
    let name = checked_name(name)?;
    load(view, &keys::tenant(&name))?.ok_or_else(|| unknown(&name))
}

pub(super) fn unknown(name: &str) -> Error {
    Error::Missing(format!("There is no tenant \"{name}\". `stagehost tenant list` shows those that there are."))
}

pub(super) fn policy_of(tenant: Option<&Tenant>, view: &dyn View) -> Result<Policy> {
    match tenant.map(|tenant| load(view, &keys::owned(&tenant.id, keys::POLICY))).transpose()?.flatten() {
        Some(own) => Ok(own),
        None => Ok(load(view, keys::POLICY)?.unwrap_or_default()),
    }
}

pub(super) fn checked_name(typed: &str) -> Result<String> {
    plain_name(typed).ok_or_else(|| {
        Error::Setup(format!(
            "{typed:?} cannot be the name of a tenant. Use up to {LONGEST_NAME} letters, digits, _, - and dots, with a \
             letter or a digit first."
        ))
    })
}
