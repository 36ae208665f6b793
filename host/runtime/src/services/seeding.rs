//! Fills the stores of new services, all of them or none.

use std::sync::Arc;

use stagehost_sandbox::{Aftermath, ToolEffect};
use stagehost_store::Writes;

use super::{Service, tool_of};
use crate::deployment::Deployment;
use crate::state::{Commit, keys};
use crate::{Environment, Error, Result};

/// What seeding has come to, before it is committed.
pub(crate) struct Seeded {
    services: Vec<Service>,
    aftermaths: Vec<Aftermath>,
}

impl Environment {
    /// Runs the seed of each service that still has one and that `deployment` has a replica for.
    pub(crate) fn seed(&self, deployment: &Arc<Deployment>, services: &[Service]) -> Result<Seeded> {
        let mut seeded = Seeded { services: services.to_vec(), aftermaths: Vec::new() };
        for service in &mut seeded.services {
            let Some(component) = deployment.services.get(&service.id) else { continue };
            let Some(seed) = service.seed.take() else { continue };
            let tool = tool_of(component, "seed", &seed.operation, ToolEffect::Write);
            let (answer, aftermath) = self.ask(deployment, &tool, &seed.input)?;
            let wrong = |why| format!("{}: error: the service {} cannot be filled: {why}", seed.origin, service.id);
            answer.map_err(|error| Error::Setup(wrong(error.message)))?;
            seeded.aftermaths.push(aftermath);
        }
        Ok(seeded)
    }
}

impl Seeded {
    pub(crate) fn add_to(&self, commit: &mut Commit<'_>) -> Result<()> {
        for aftermath in &self.aftermaths {
            let writes: Writes = aftermath.writes(commit.view())?.map_err(Error::Setup)?;
            commit.writes.extend(writes);
        }
        commit.put(keys::SERVICES.to_owned(), &self.services);
        Ok(())
    }
}
