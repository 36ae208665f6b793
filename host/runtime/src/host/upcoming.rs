//! A start that does not wait for the replicas to compile.
//!
//! A deployment commits together with its seeds, and seeding runs the replicas. Until they are compiled, clients are
//! shown the deployment that is to come, and calls wait for it. So the journal is the same whatever is in the cache.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use stagehost_sandbox::Component;

use super::Host;
use crate::deployment::Deployment;
use crate::{Environment, Error, Result};

#[derive(Default)]
pub(crate) struct Upcoming {
    stage: Mutex<Stage>,
    has_moved: Condvar,
}

#[derive(Clone, Default)]
pub(super) enum Stage {
    #[default]
    Stored,
    /// With the replicas that it waits for.
    Compiling(Arc<Deployment>, Vec<Arc<Component>>),
    Failed(String),
}

impl Upcoming {
    pub(super) fn reach(&self, stage: Stage) {
        *self.stage.lock() = stage;
        self.has_moved.notify_all();
    }

    /// Unless another thread has deployed meanwhile.
    fn give_up(&self, why: String) {
        let mut stage = self.stage.lock();
        if matches!(*stage, Stage::Compiling(..)) {
            *stage = Stage::Failed(why);
        }
        self.has_moved.notify_all();
    }

    fn stage(&self) -> Stage {
        self.stage.lock().clone()
    }
}

impl Host {
    /// Sees to the deployment that has been put off, if one has.
    pub(super) fn deploy_in_the_background(self: &Arc<Self>) -> Result<()> {
        let Stage::Compiling(_, replicas) = self.environment.shared.upcoming.stage() else { return Ok(()) };
        let host = self.clone();
        let deploy = move || {
            let shared = &host.environment.shared;
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                // Deploying reports a failure, and holds a lock that others need meanwhile.
                replicas.iter().for_each(|replica| drop(shared.library.sandbox.prepare(replica)));
                host.reload().map_err(|error| error.to_string())
            }));
            if let Err(why) = outcome.unwrap_or_else(|_| Err("Seeding the services met an internal error.".into())) {
                shared.upcoming.give_up(why);
            }
        };
        let thread = std::thread::Builder::new().name("seeding".into()).spawn(deploy);
        thread.map(drop).map_err(|error| Error::Setup(error.to_string()))
    }
}

impl Environment {
    /// False while all that it can do is list its tools and prompts.
    pub fn is_deployed(&self) -> bool {
        matches!(*self.shared.upcoming.stage.lock(), Stage::Stored)
    }

    /// Blocks until it is deployed, or says why it cannot be.
    pub fn await_deployment(&self) -> Result<()> {
        let Upcoming { stage, has_moved } = &self.shared.upcoming;
        let mut stage = stage.lock();
        has_moved.wait_while(&mut stage, |stage| matches!(stage, Stage::Compiling(..)));
        match &*stage {
            Stage::Failed(why) => Err(Error::Setup(why.clone())),
            _ => Ok(()),
        }
    }

    /// The one whose tools and prompts a client is shown.
    pub(crate) fn offered_deployment(&self) -> Result<Arc<Deployment>> {
        match self.shared.upcoming.stage() {
            Stage::Stored => self.deployment(&*self.store.read()?),
            Stage::Compiling(deployment, _) => Ok(deployment),
            Stage::Failed(why) => Err(Error::Setup(why)),
        }
    }
}
