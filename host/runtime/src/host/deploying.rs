//! Deploys a project's folder or a tenant's release to an environment, and notices when that is due again.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use stagehost_process::{Problem, Severity};
use stagehost_sandbox::servers::{Launch, Server};
use stagehost_store::{Digest, encode};

use super::upcoming::Stage;
use super::{Deployed, Host, Local};
use crate::conditions::Conditions;
use crate::deployment::Draft;
use crate::hosting::{Account, LOCAL, Provision, StoredSecrets};
use crate::project::{Fingerprint, Project, STATE, ServerSettings};
use crate::services::{self, template};
use crate::state::keys;
use crate::{Error, Result};

/// How long files have to stay as they are before they are read, and how often that is waited for at most.
const SETTLING: (Duration, u32) = (Duration::from_millis(25), 40);

impl Host {
    pub(super) fn deploy(&self, deployed: &mut Deployed) -> Result<()> {
        match &self.account {
            Some(account) => self.deploy_release(account, account.provision()?, deployed),
            None => self.deploy_folder(deployed),
        }
    }

    pub(super) fn deploy_folder(&self, deployed: &mut Deployed) -> Result<()> {
        // Taken first, so that a change made during the reading is noticed next time.
        (deployed.fingerprint, deployed.reports) = (Fingerprint::of(&self.root, &deployed.skills), self.reports());
        deployed.secrets = self.stored_secrets()?;
        let mut project = Project::read(&self.root).map_err(|problem| Error::Setup(problem.to_string()))?;
        let secrets = deployed.secrets.open(&self.root).unwrap_or_else(|error| {
            project.problems.push(Problem::error(STATE, 1, "the stored secrets are not set", error.to_string()));
            Default::default()
        });
        project.variables.fall_back_on(secrets);
        let (running, variables, settings) = (self.servers(), Arc::new(project.variables.clone()), &project.settings);
        let server = |(name, written): (&String, &ServerSettings)| {
            let launch = Launch::new(&written.settings, &self.root, &variables);
            let unchanged = running.get(name).filter(|server| server.launch == launch).cloned();
            (name.clone(), unchanged.unwrap_or_else(|| Server::new(name, launch, self.installation.reactor.clone())))
        };
        let servers = Arc::new(settings.servers.iter().map(server).collect());
        *self.environment.shared.local.write() =
            Local { folder: Arc::new(project.folder(&self.root)), variables, servers };
        (deployed.skills, deployed.servers) = (settings.skills.clone(), settings.servers.clone());
        deployed.syncs_skills = !settings.sync.is_empty();
        self.activate((project, &self.root), deployed, |_| {})
    }

    pub(super) fn deploy_release(
        &self,
        account: &Account,
        mut provision: Arc<Provision>,
        deployed: &mut Deployed,
    ) -> Result<()> {
        // If the tenant deployed meanwhile, this may have put an older release over another host's newer one.
        while self.deploy_provision(provision.clone(), deployed)? {
            let current = account.provision()?;
            if Arc::ptr_eq(&std::mem::replace(&mut provision, current), &provision) {
                break;
            }
        }
        Ok(())
    }

    /// Says whether it may have changed the environment.
    pub(super) fn deploy_provision(&self, provision: Arc<Provision>, deployed: &mut Deployed) -> Result<bool> {
        *self.environment.shared.local.write() = provision.local.clone();
        (deployed.servers, deployed.reports) = (provision.servers.clone(), self.reports());
        let is_settled = deployed.first_services.is_none() && provision.is_settled(&self.state(deployed)?);
        if is_settled {
            self.environment.deployment(&*self.environment.store.read()?)?;
        } else {
            let project = (provision.read()?, &*provision.root);
            provision.share.on_its_behalf(|| self.activate(project, deployed, |draft| provision.cap(draft)))?;
            let is_whole = deployed.problems.iter().all(|problem| problem.severity != Severity::Error);
            if is_whole && deployed.first_services.is_none() {
                provision.settle(self.state(deployed)?);
            }
        }
        deployed.provision = Some(provision);
        Ok(!is_settled)
    }

    /// All of the environment that has a say in what a deployment to it comes to.
    fn state(&self, deployed: &Deployed) -> Result<Digest> {
        let view = self.environment.store.read()?;
        let stored = (view.json::<Digest>(keys::DEPLOYMENT)?, view.get(keys::SERVICES)?.map(|it| Digest::of(&it)));
        Ok(Digest::of(&encode(&(stored, Conditions::of(&*view)?.is_frozen, self.is_default, &deployed.reports))))
    }

    fn activate(
        &self,
        (project, root): (Project, &Path),
        deployed: &mut Deployed,
        cap: impl FnOnce(&mut Draft),
    ) -> Result<()> {
        let (environment, template) =
            (&self.environment, project.settings.template.as_ref().filter(|_| self.is_default));
        let stored = services::stored(&*environment.store.read()?)?;
        let new = match (&stored, &deployed.first_services, template) {
            (None, None, Some(named)) => Some(template::read(root, named).map_err(|it| Error::Setup(it.to_string()))?),
            (None, first, _) => first.clone(),
            _ => None,
        };
        let (is_new, services) = (new.is_some(), new.or(stored).unwrap_or_default());
        let unapplied = template.filter(|_| !is_new).and_then(|named| template::unapplied(root, named, &services));
        let (earlier, library) = (environment.manifest()?, &environment.shared.library);
        let mut draft = Draft::of(project, (&services, is_new), &earlier, library, &self.servers())?;
        cap(&mut draft);
        let replicas = (is_new && deployed.may_put_off).then(|| draft.uncompiled_replicas(&services, library));
        let stage = match replicas.filter(|replicas| !replicas.is_empty()) {
            Some(replicas) => Stage::Compiling(environment.preview(draft.manifest.clone())?, replicas),
            None => environment.activate(&mut draft, &services).map(|()| Stage::Stored)?,
        };
        environment.shared.upcoming.reach(stage);
        deployed.problems = draft.problems.into_iter().chain(unapplied).collect();
        let errors = deployed.problems.iter().filter(|problem| problem.severity == Severity::Error);
        *environment.shared.faults.lock() = errors.map(|it| format!("{}:{}", it.file, it.line)).collect();
        Ok(())
    }

    /// Deploys its tenant's release, secrets or policy if one of them has changed.
    pub(crate) fn follow_its_tenant(&self) -> Result<()> {
        let Some(account) = &self.account else { return Ok(()) };
        let provision = self.deployed.lock().provision.clone();
        match provision.map_or(Ok(false), |provision| account.still_runs(&provision))? {
            true => Ok(()),
            false => self.deploy(&mut self.deployed.lock()),
        }
    }

    /// Whether a deployment is due that no other thread is seeing to.
    pub(crate) fn is_behind(&self) -> Result<bool> {
        let deployed = self.deployed.try_lock().filter(|_| !self.is_watched.load(Ordering::Relaxed));
        deployed.map_or(Ok(false), |deployed| self.has_changed(&deployed))
    }

    pub(crate) fn follow_changes(&self) {
        let deployed = self.deployed.lock();
        if !self.has_changed(&deployed).unwrap_or(false) {
            return;
        }
        if self.account.is_some() {
            drop(deployed);
            // Its tenant is told by its next request.
            return self.deploy(&mut self.deployed.lock()).unwrap_or_else(|error| tracing::debug!("{error}"));
        }
        // A file that is still being copied, or is removed in order to be replaced, is no news yet.
        let look = || Fingerprint::of(&self.root, &deployed.skills);
        let mut seen = look();
        for _ in 0..SETTLING.1 {
            std::thread::sleep(SETTLING.0);
            if std::mem::replace(&mut seen, look()) == seen {
                break;
            }
        }
        drop(deployed);
        if let Err(error) = self.reload() {
            tracing::warn!("{error}\nThe project as it last was keeps serving.");
            *self.environment.shared.faults.lock() = vec!["its latest change, which is not deployed".to_owned()];
            if matches!(error, Error::Store(_)) {
                // The files are not at fault, so they are tried again unchanged.
                self.deployed.lock().fingerprint = Fingerprint::default();
            }
        }
    }

    /// Also looks after the child servers, whose tools are part of a deployment.
    fn has_changed(&self, deployed: &Deployed) -> Result<bool> {
        self.servers().values().for_each(Server::tend);
        Ok(self.reports() != deployed.reports
            || match self.account.as_ref().zip(deployed.provision.as_ref()) {
                Some((account, provision)) => !account.still_runs(provision)?,
                None => {
                    Fingerprint::of(&self.root, &deployed.skills) != deployed.fingerprint
                        || self.stored_secrets()? != deployed.secrets
                }
            })
    }

    fn stored_secrets(&self) -> Result<StoredSecrets> {
        StoredSecrets::of(LOCAL, &*self.installation.control.read()?)
    }
}
