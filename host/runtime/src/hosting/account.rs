//! One tenant as this host knows it, kept in step with the control store.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_sandbox::Terms;
use stagehost_store::{Digest, View};

use super::control::{Control, keys, load};
use super::meter::{self, Meter};
use super::provision::Provision;
use super::releases::History;
use super::secrets::StoredSecrets;
use super::{Policy, Quotas, Tenant, tenants};
use crate::host::DEFAULT_ENVIRONMENT;
use crate::{Result, environments};

pub(crate) struct Account {
    pub id: String,
    pub name: String,
    pub meter: Arc<Meter>,
    pub control: Arc<Control>,
    /// Held while a release is tried out.
    pub(super) deploying: Mutex<()>,
    /// The environments that threads of this process are making.
    pub(super) being_made: Mutex<BTreeSet<String>>,
    standing: Mutex<Option<Arc<Standing>>>,
    provision: Mutex<Option<Arc<Provision>>>,
}

/// What the control store said of the tenant, when its head was `head`.
pub(super) struct Standing {
    head: u64,
    pub tenant: Tenant,
    /// The same one for as long as nothing in it changes.
    pub basis: Arc<Basis>,
}

/// All that a [`Provision`] is made from.
#[derive(PartialEq)]
pub(super) struct Basis {
    pub release: Option<Digest>,
    pub policy: Policy,
    pub secrets: StoredSecrets,
}

impl Account {
    pub(super) fn load(control: &Arc<Control>, name: &str) -> Result<Arc<Self>> {
        let view = control.view()?;
        let Tenant { id, name, .. } = tenants::require(&*view, name)?;
        let (meter, (deploying, being_made, standing, provision)) = (Meter::load(&id, &*view)?, Default::default());
        Ok(Arc::new(Self { id, name, meter, control: control.clone(), deploying, being_made, standing, provision }))
    }

    /// A later tenant of the same name is another.
    pub(super) fn tenant_in(&self, view: &dyn View) -> Result<Tenant> {
        let tenant = load::<Tenant>(view, &keys::tenant(&self.name))?.filter(|tenant| tenant.id == self.id);
        tenant.ok_or_else(|| (self.meter.close(), tenants::unknown(&self.name)).1)
    }

    /// Also hands any new quotas and policy to the meter and the sandbox.
    pub(super) fn standing(&self) -> Result<Arc<Standing>> {
        let head = self.control.head()?;
        let mut known = self.standing.lock();
        if let Some(standing) = known.as_ref().filter(|standing| standing.head >= head) {
            return Ok(standing.clone());
        }
        let view = self.control.view()?;
        let (head, tenant) = (view.head()?, self.tenant_in(&*view)?);
        let basis = Arc::new(Basis {
            release: History::of(&self.id, &*view)?.releases.pop().map(|release| release.digest),
            policy: tenants::policy_of(Some(&tenant), &*view)?,
            secrets: StoredSecrets::of(&self.id, &*view)?,
        });
        drop(view);
        let basis = known.as_ref().map(|known| known.basis.clone()).filter(|known| *known == basis).unwrap_or(basis);
        let (policy, quotas) = (&basis.policy, tenant.quotas.or(basis.policy.quotas).or(Quotas::LAST_RESORT));
        if quotas.storage.is_some() && self.meter.quotas().storage != quotas.storage {
            self.measure()?;
        }
        self.meter.set_quotas(quotas);
        self.meter.share.set_terms(Terms {
            http: policy.http.clone(),
            preopens: policy.preopens,
            memory: quotas.memory,
        });
        Ok(known.insert(Arc::new(Standing { head, tenant, basis })).clone())
    }

    /// What it runs as of this moment.
    pub(crate) fn provision(&self) -> Result<Arc<Provision>> {
        let mut loaded = self.provision.lock();
        self.control.fresh_head()?;
        let basis = self.standing()?.basis.clone();
        match loaded.as_ref().filter(|provision| Arc::ptr_eq(&provision.basis, &basis)) {
            Some(provision) => Ok(provision.clone()),
            None => Ok(loaded.insert(Arc::new(Provision::load(self, basis)?)).clone()),
        }
    }

    pub(crate) fn still_runs(&self, provision: &Provision) -> Result<bool> {
        Ok(Arc::ptr_eq(&provision.basis, &self.standing()?.basis))
    }

    /// How many bytes it stores.
    pub(super) fn measure(&self) -> Result<u64> {
        let (database, mut bytes) =
            (&self.control.installation.database, History::of(&self.id, &*self.control.view()?)?.bytes);
        for key in database.list(Some(&self.id))? {
            bytes += database.size(&key)?;
        }
        self.meter.set_stored_bytes(bytes);
        Ok(bytes)
    }

    /// With its snapshots, and with `default`, which exists unasked.
    pub(super) fn environment_names(&self) -> Result<BTreeSet<String>> {
        let listed = environments::keys_of(&*self.control.installation.database, Some(&self.id))?.into_iter();
        Ok(listed.map(|key| key.name).chain([DEFAULT_ENVIRONMENT.to_owned()]).collect())
    }

    pub(crate) fn save_usage(&self) -> Result<()> {
        meter::reconcile(&self.control, std::slice::from_ref(&self.meter))
    }
}
